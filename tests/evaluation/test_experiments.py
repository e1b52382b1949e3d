import shutil

import numpy as np
import pytest
from sklearn.svm import SVC

from benchmarks.papers import data as datasets
from benchmarks.papers import gmm_subspace
from rarefind.evaluation.concepts import (
    KERNEL,
    METHODS,
    ConceptComparison,
    Labelled,
    Split,
    one_by_one,
    rbf_svm,
)
from rarefind.evaluation.retrieval import (
    EUCLIDEAN,
    LEARNERS,
    LOG_IMAGES,
    SEMANTIC,
    UNSEEN_CLASSES,
    UNSEEN_IMAGES,
    Gallery,
    SimulatedLog,
    compare_metrics,
)


def write_features(folder, part, vectors):
    """As distributed: no header, a trailing space, and Windows line ends."""
    path = folder / "NUS-WIDE-Lite_features" / f"Normalized_CH_Lite_{part}.dat"
    path.parent.mkdir(exist_ok=True)
    np.savetxt(path, vectors, fmt="%.4f", newline=" \r\n")


def test_the_shared_kernel_gives_libsvms_own_scores():
    X = np.random.default_rng(0).normal(scale=3, size=(120, 4))
    whole = Labelled(X, X[:, :2] > 2)
    split = Split(["a", "b"], whole[:60], whole[60:])
    np.testing.assert_allclose(rbf_svm(split).scores, one_by_one(SVC())(split).scores, atol=1e-5)


def test_the_simulated_log_is_the_papers():
    classes = np.arange(5000) // 100
    log = SimulatedLog.draw(classes[:, None] == np.arange(50), seed=0)
    logged = classes[log.rows]
    assert np.unique(logged, return_counts=True)[1].tolist() == [20] * 30
    assert (len(log.similar), len(log.dissimilar)) == (60 * 45, 600 * 580 // 2)
    assert not np.diff(logged[log.similar]).any()
    assert np.diff(logged[log.dissimilar]).all()
    rows = [log.galleries[name].rows for name in (LOG_IMAGES, UNSEEN_IMAGES, UNSEEN_CLASSES)]
    assert sorted(np.concatenate(rows)) == list(range(5000))
    assert set(classes[rows[1]]) == set(logged) == set(range(50)) - set(classes[rows[2]])


def test_a_query_does_not_retrieve_itself():
    classes = np.arange(120) // 6
    gallery = Gallery.draw(
        np.arange(120), classes[:, None] == np.arange(20), np.random.default_rng(0)
    )
    curves = gallery.curves(classes[:, None].astype(float))
    assert (curves.precision_at(10), curves.recall[0]) == (0.5, 1)


def test_paper_1s_command_runs_on_nus_wide_lites_layout(tmp_path, capsys):
    rng = np.random.default_rng(0)
    folder = tmp_path / "nus-wide-lite"
    (folder / "NUS-WIDE-Lite_groundtruth").mkdir(parents=True)
    for part in ("Train", "Test"):
        labels = rng.random((150, 2)) < 0.1
        for name, column in zip(["fish", "whales"], labels.T, strict=True):
            path = folder / "NUS-WIDE-Lite_groundtruth" / f"Lite_Labels_{name}_{part}.txt"
            np.savetxt(path, column, fmt="%d")
        write_features(folder, part, rng.normal(size=(150, 4)) + 9 * np.tile(labels, 2))
    gmm_subspace.main([str(tmp_path), "--sets", "nus-wide-lite", "--out", str(tmp_path / "out")])
    assert "| MAP, Logistic regression | 1.000 |" in (tmp_path / "out/tables.md").read_text()
    assert (tmp_path / "out/nus-wide-lite-ch64-roc.png").exists()


def test_nus_wide_lites_real_labels_line_up_with_feature_rows(data, tmp_path):
    for path in (data / "nus-wide-lite").rglob("Lite_Labels_*"):
        shutil.copy(path, tmp_path)
    for part in ("Train", "Test"):
        sky = np.loadtxt(tmp_path / f"Lite_Labels_sky_{part}.txt")
        write_features(tmp_path, part, np.column_stack([sky, -sky]))
    ((name, split),) = datasets.nus_wide(tmp_path)
    assert (name, split.train.labels.shape, split.test.labels.shape) == (
        "CH64",
        (27807, 81),
        (27808, 81),
    )
    np.testing.assert_array_equal(
        split.test.vectors[:, 0], split.test.labels[:, split.concepts.index("sky")]
    )

    write_features(tmp_path, "Test", np.zeros((5, 2)))
    with pytest.raises(SystemExit, match="5 rows for 27808 labels"):
        list(datasets.nus_wide(tmp_path))


def test_the_kernel_form_is_level_with_libsvm_on_scenes_common_labels(data):
    methods = {name: METHODS[name] for name in (KERNEL, "LibSVM (RBF)")}
    comparison = ConceptComparison(datasets.scene(data / "scene"), methods)
    ours, theirs = map(comparison.mean_average_precision, methods)
    assert ours > 0.97 * theirs > 0.8


def test_a_semantic_subspace_beats_euclidean_on_unseen_photos(data):
    photos = datasets.Photos(data / "corel5k")
    photos.rows = photos.rows[::2]
    X = photos.descriptors()["SSL510"]
    X = (X - X.mean(axis=0)) / np.maximum(X.std(axis=0), 1e-9)
    log = SimulatedLog.draw(photos.labels("label")[1], seed=7)
    curves = compare_metrics(X, log, {name: LEARNERS[name] for name in (SEMANTIC, EUCLIDEAN)})
    ours, theirs = (each.precision_at(20) for each in curves[UNSEEN_IMAGES].values())
    assert ours > 1.3 * theirs
