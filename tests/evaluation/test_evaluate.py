import json

import numpy as np
import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from rarefind import Collection, RarefindError
from rarefind.cli.evaluate import evaluate as evaluate_command
from rarefind.evaluation import evaluate, report
from rarefind.evaluation.concepts import KERNEL

NAMES = ["heron", "lynx", r"$\cost$", "owl", "stoat"]


@pytest.fixture
def photos(tmp_path):
    """Five clear concepts of 30 images, one with too few marks, and 50 unmarked images."""
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(200, 12))
    vectors[:150] += 6 * np.eye(12)[np.arange(150) // 30]
    ids = [f"image-{row}" for row in range(200)]
    with Collection(tmp_path / "photos", "external") as collection:
        collection.add_vectors(ids, vectors)
        for number, name in enumerate(NAMES):
            collection.search(like=ids[30 * number]).save(name).mark(yes=ids[30 * number :][:30])
        collection.search(like=ids[0]).save("barely").mark(yes=ids[:2])
        yield collection


def run(*arguments):
    app = typer.Typer()
    app.command()(evaluate_command)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_the_command_prints_both_tables_and_writes_plots(photos, tmp_path):
    result = run("--collection", photos.path, "--plots", tmp_path / "plots")
    assert "5 concepts on 150 images" in result.stdout
    assert f"{KERNEL}  " in result.stdout
    assert "unseen classes" in result.stdout
    assert "Too few marks to measure: barely" in result.stderr
    assert [Image.open(path).format for path in (tmp_path / "plots").iterdir()] == ["PNG"] * 3


def test_json_holds_the_figures_of_the_concepts_asked_for(photos):
    summary = json.loads(run("lynx", "--all-images", "--json", "--collection", photos.path).stdout)
    assert (summary["images"], summary["concepts"]) == (200, ["lynx"])
    assert summary["classifiers"][KERNEL]["average_precision"]["lynx"] > 0.95
    assert sum(each["share_won"] for each in summary["classifiers"].values()) == pytest.approx(1)
    assert summary["precision_at_20"] == {}


def test_labels_that_mean_nothing_score_near_chance(photos):
    rng = np.random.default_rng(1)
    photos.search(like=photos.ids[0]).save("noise").mark(
        yes=rng.permutation(photos.ids)[:40].tolist()
    )
    summary = evaluate(photos, ["noise"], all_images=True).summary()
    assert all(each["map"] < 0.4 for each in summary["classifiers"].values())


def test_a_sample_of_a_large_collection_keeps_the_rare_concepts(photos, monkeypatch):
    monkeypatch.setattr(report, "MOST_IMAGES", 20)
    photos.concept("barely").mark(yes=photos.ids[2:4])
    split = evaluate(photos, ["barely"], all_images=True).classifiers.split
    assert len(split.train.labels) + len(split.test.labels) == 20
    assert split.train.labels.sum() == split.test.labels.sum() == 2


def test_what_cannot_be_evaluated_says_why(photos):
    with pytest.raises(RarefindError, match="4 yes marks"):
        evaluate(photos, ["barely"])
    with pytest.raises(RarefindError, match="linx"):
        evaluate(photos, ["linx"])
    for name in NAMES[1:]:
        photos.concept(name).delete()
    with pytest.raises(RarefindError, match="--all-images"):
        evaluate(photos)


def test_halves_share_each_concept_and_never_an_event():
    events = np.arange(300) // 3
    labels = np.column_stack([events < 2, events % 10 == 5])
    training = report.halve(labels, events, np.random.default_rng(0))
    assert not set(events[training]) & set(events[~training])
    assert labels[training].sum(axis=0).tolist() == [3, 15]
    assert training.sum() == 150
