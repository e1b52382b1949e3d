"""The path that large collections take, made to start at a small size."""

import subprocess
import sys

import numpy as np
import pytest

from rarefind import Collection
from rarefind.ranking import score_sample
from rarefind.retrieval import candidates, members
from tests.ranking.world import World, ids, rows

COUNT = 24_576


@pytest.fixture(scope="module")
def world():
    return World(count=COUNT + 3000, concepts=60)


@pytest.fixture
def large(monkeypatch, world, collect):
    monkeypatch.setattr(members, "MOST_VALUES_HELD", 1_000_000)
    monkeypatch.setattr(candidates, "SEGMENT_ROWS", 8192)
    return collect(world.vectors[:COUNT])


@pytest.fixture
def read(monkeypatch):
    """A list that gains the number of rows in each read of the stored vectors."""
    from rarefind.store import Vectors

    counts, original = [], Vectors.__getitem__

    def counting(self, which):
        vectors = original(self, which)
        counts.append(len(vectors))
        return vectors

    monkeypatch.setattr(Vectors, "__getitem__", counting)
    return counts


def recall(search, allowed=slice(None)):
    hits, scores = search.top(100, unmarked=True), search.scores()
    assert [hit.score for hit in hits] == pytest.approx(scores[rows(hits)], abs=1e-4)
    scores[[int(image) for image in search.marks]] = -np.inf
    return np.count_nonzero(scores[rows(hits)] >= np.sort(scores[allowed])[-100])


def test_few_rows_are_read_and_the_best_are_found(world, large, read):
    several_looks = large.search(like=[world.example(concept) for concept in range(5)])
    several_looks.mark(yes=ids(np.flatnonzero(world.labels < 5)[:40]))
    marked = world.answer(large.search(vector=world.text(1)), 1, 3)
    for search in large.search(vector=world.text(0)), large.search(like="0"), marked, several_looks:
        read.clear()
        search.top(100)
        assert sum(read) < COUNT / 4
        assert recall(search) >= 98


@pytest.mark.parametrize("step", [3, 7])
def test_a_wide_or_narrow_filter_is_obeyed_and_changes_no_score(world, large, step):
    kept = np.arange(0, COUNT, step)
    with large._changing():
        large._store.metadata.set((row, "site", "a") for row in kept.tolist())
    search = large.search(vector=world.text(2), where={"site": "a"})
    assert set(rows(search.top(100))) <= set(kept)
    assert recall(search, kept) >= 98
    assert np.array_equal(search.scores(), search.filtered().scores())


def test_new_images_are_found_without_encoding_the_old_again(world, large, read):
    with Collection(large.path) as other:
        other.add_vectors(ids(range(COUNT, COUNT + 3000)), world.vectors[COUNT:])
    assert sum(read) < 4000
    large.refresh()
    assert large.search(vector=world.vectors[-1]).top(1)[0].id == str(COUNT + 2999)
    assert recall(large.search(vector=world.text(3))) >= 98


def test_missing_images_never_appear(world, large):
    search = large.search(vector=world.text(0))
    gone = [hit.id for hit in search.top(50)]
    with large._changing(), large._store.database.writing():
        large._store.database.run_many("UPDATE images SET present = 0 WHERE id = ?", zip(gone))
        large._store.settings.advance_version()
    assert len(search.top(100)) == 100
    assert not {hit.id for hit in search.top(100) + search.suggest() + search.matches()} & set(gone)


@pytest.mark.parametrize("name", ["space-whole", "rotation-whole", "images-0001"])
def test_a_damaged_file_is_rebuilt(world, large, name):
    before = large.search(vector=world.text(0)).top(50)
    path = large.path / "cache" / "ranking" / f"{name}.npz"
    path.write_bytes(path.read_bytes()[:-999])
    with Collection(large.path) as reopened:
        assert reopened.search(vector=world.text(0)).top(50) == before


def test_matches_and_counts_agree_with_exact_scoring(world, large, monkeypatch):
    search = world.answer(large.search(vector=world.text(1)), 1, 5).save("thing")
    found, exact = set(rows(search.matches())), set(rows(large.tags()["thing"]))
    assert found <= exact
    assert len(found) >= 0.99 * len(exact) > 200
    estimate = search.remaining().estimate
    assert sum(search.histogram().counts) == pytest.approx(COUNT - 50, abs=40)
    monkeypatch.setattr(score_sample, "BEST_DEPTH", COUNT)
    with Collection(large.path) as all_scored:
        assert estimate == pytest.approx(all_scored.concept("thing").remaining().estimate, rel=0.1)


def test_a_search_does_not_import_the_slow_libraries(filled):
    script = (
        "import sys, rarefind; search = rarefind.Collection(sys.argv[1]).search(like='0');"
        "search.top(); search.suggest(); search.remaining();"
        "sys.exit(' '.join({'sklearn', 'scipy', 'faiss'} & sys.modules.keys()) or None)"
    )
    subprocess.run([sys.executable, "-c", script, filled.path], check=True)
