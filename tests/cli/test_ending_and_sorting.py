import json

import pytest

from rarefind import Collection
from tests.ranking.world import World, ids


@pytest.fixture
def world(tmp_path):
    world = World(count=600, concepts=12)
    with Collection(tmp_path / "collection", "external") as photos:
        photos.add_vectors(ids(range(600)), world.vectors)
        world.answer(photos.search(vector=world.text(0)).save("lynx"), 0, 4)
        photos.search(vector=world.text(1)).save("fox")
    return world


def test_a_count_waits_for_evidence(rarefind, world):
    assert rarefind("remaining", "fox").out.startswith(b"It is too early to count")
    assert b"90% interval" in rarefind("remaining", "lynx").out


def test_an_audit_is_drawn_answered_reported_and_sets_a_cutoff(rarefind, world, tmp_path):
    drawn = rarefind("audit", "lynx").out.decode().split()
    assert len(drawn) == 100
    assert rarefind("audit", "lynx").out.decode().split() == drawn
    assert rarefind("audit", "lynx", "--report", tmp_path / "early.txt").code == 1
    answers = [("--yes" if world.labels[int(image)] == 0 else "--no", image) for image in drawn]
    assert not rarefind("mark", "lynx", *(word for answer in answers for word in answer)).code
    accuracy = json.loads(rarefind("audit", "lynx", "--json", "--report", tmp_path / "a.txt").out)
    assert accuracy["total"]["low"] <= (world.labels == 0).sum() <= accuracy["total"]["high"]
    assert "Recall" in (tmp_path / "a.txt").read_text(encoding="utf-8")
    assert rarefind("cutoff", "lynx", "--recall", 0.95).out.startswith(b"The cutoff is")


def test_a_sorting_is_made_answered_changed_and_exported(rarefind, world, tmp_path):
    table = rarefind("sort", "species", "lynx", "fox", "hare").out.decode()
    assert [line.split()[-1] for line in table.splitlines()[1:]] == [
        "lynx",
        "fox",
        "hare",
        "(unsorted)",
    ]
    first, second = (
        h["id"] for h in json.loads(rarefind("sort", "species", "--suggest", 2, "--json").out)
    )
    assert not rarefind("label", "species", first, second, "--as", "hare").code
    assert "not a class" in rarefind("label", "species", first, "--as", "wolf").err
    assert "Give one of" in rarefind("label", "species", first).err
    counts = json.loads(rarefind("sort", "species", "--merge", "hare", "fox", "--json").out)
    assert [(each["name"], each["named"]) for each in counts[1:]] == [("fox", 2), (None, 0)]
    assert "Exported 600 images" in rarefind("sort", "species", "--to", tmp_path / "all.csv").err


def test_an_overview_lists_every_image_once(rarefind, world):
    groups = json.loads(rarefind("overview", "-n", 7, "--json").out)
    assert (len(groups), sum(len(group["ids"]) for group in groups)) == (7, 600)
