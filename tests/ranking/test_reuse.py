"""Concept files, tags, and their commands."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file
from typer.testing import CliRunner

from rarefind.cli import app
from rarefind.errors import ConflictError, EncoderError, InvalidInputError, NotFoundError
from rarefind.retrieval import shards
from tests.ranking.world import rows


@pytest.fixture
def concept_file(world, filled, tmp_path):
    search = world.answer(filled.search(vector=world.text(2)), 2, 4).save("heron")
    search.write(tmp_path / "heron.concept")
    return tmp_path / "heron.concept"


def test_a_concept_finds_its_matches_in_another_collection(world, collect, concept_file):
    labels = np.arange(1200) % 30
    search = collect(world.pictures(labels)).load_concept(concept_file)
    found = rows(search.matches())
    assert (search.name, search.marks) == ("heron", {})
    assert 2 * np.sum(labels[found] == 2) / (len(found) + 40) > 0.85


def test_a_concept_file_is_never_overwritten_unasked(filled, concept_file):
    before = concept_file.read_bytes()
    with pytest.raises(ConflictError):
        filled.search(like="0").write(concept_file)
    assert concept_file.read_bytes() == before


def test_files_that_cannot_be_used_are_refused(collect, filled, photos, concept_file, tmp_path):
    for other in photos, collect(np.eye(5)):
        with pytest.raises(EncoderError, match="another encoder"):
            other.load_concept(concept_file)
    with pytest.raises(ConflictError, match="heron"):
        filled.load_concept(concept_file)
    with pytest.raises(NotFoundError):
        filled.load_concept(tmp_path / "absent")
    with pytest.raises(InvalidInputError):
        filled.load_concept(tmp_path)

    (tmp_path / "cut").write_bytes(concept_file.read_bytes()[:-100])
    save_file({"weights": np.zeros(3)}, tmp_path / "model")
    for name in "cut", "model":
        with pytest.raises(InvalidInputError, match="not a concept file"):
            filled.load_concept(tmp_path / name)
    assert [concept.name for concept in filled.concepts()] == ["heron"]


def test_tags_are_each_concepts_matches(world, filled, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_ROWS", 700)
    assert filled.tags() == {}
    for concept in range(3):
        world.answer(filled.search(vector=world.text(concept)), concept, 2).save(f"c{concept}")
    tags = filled.tags()
    assert list(tags) == ["c0", "c1", "c2"]
    for name, hits in tags.items():
        assert set(rows(hits)) == set(rows(filled.concept(name).matches()))
        assert len(hits) > 20


def test_commands(filled, concept_file, tmp_path):
    def run(*arguments):
        result = CliRunner().invoke(app, [*map(str, arguments), "--collection", str(filled.path)])
        assert result.exit_code == 0, result.exception
        return result.stdout

    remaining = filled.concept("heron").remaining()
    assert json.loads(run("remaining", "heron", "--json")) == vars(remaining)
    assert f"{remaining.low} to {remaining.high}" in run("remaining", "heron")
    assert "Nothing was changed" in run("learn")
    run("save", "heron", tmp_path / "copy")
    assert "egret" in run("load", tmp_path / "copy", "--name", "egret")
    run("search", "--concept", "egret", "--estimator", "gmm-subspace")
    assert filled.concept("egret").estimator == "gmm-subspace"
    assert run("suggest", "heron", "--doubted").split() == [
        hit.id for hit in filled.concept("heron").doubted(10)
    ]
