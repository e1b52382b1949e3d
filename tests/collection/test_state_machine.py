"""Any history gives the answers of a collection built afresh with the same pictures and marks."""

import hashlib
import shutil
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from PIL import Image

from rarefind import Collection
from rarefind.encoders import EncoderIdentity
from rarefind.estimators.feedback import regression
from tests.pictures import picture, picture_bytes

NAMES = [f"{folder}{letter}.png" for folder in ("", "x/", "y/z/") for letter in "abcd"]
names = st.sampled_from(NAMES)
seeds = st.integers(0, 15)


class TinyEncoder:
    """Few values, so that fitting a space at every step is quick."""

    identity = EncoderIdentity("tiny", "1", "", 18)
    side, batch_size, workers = 8, 4, 1
    has_texture = is_scalable = False

    def load(self):
        pass

    def encode(self, pictures):
        small = [each.resize((3, 2), Image.Resampling.BOX) for each in pictures]
        return np.array(small, np.float32).reshape(len(pictures), -1)

    def encode_views(self, pictures, scale=1.0):
        return self.encode(pictures), None


@cache
def content_of(seed):
    """Four seeds in a row are a burst."""
    return picture_bytes(seed, format="PNG", taken=f"2021:05:03 0{seed // 4}:00:0{seed % 4}")


def id_of(seed):
    return hashlib.sha256(content_of(seed)).hexdigest()[:32]


def write(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content_of(seed))


def answers_of(photos):
    concept = photos.concept("thing")
    return {
        "scores": dict(zip(photos.ids, concept.scores().tolist(), strict=True)),
        "matches": {hit.id: hit.probability for hit in concept.matches()},
        "tags": {hit.id for hit in photos.tags()["thing"]},
        "suggested": [hit.id for hit in concept.suggest(3)],
        "count": [concept.remaining().estimate, concept.cutoff],
        "events": {info.id: info.event for info in photos.describe(photos.ids)},
    }


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.home = Path(tempfile.mkdtemp()).resolve()
        self.root = self.home / "pictures"
        self.root.mkdir()
        self.photos = self.new_collection("collection")
        self.on_disk, self.indexed, self.marks, self.count = {}, {}, {}, 0

    def teardown(self):
        self.photos.close()
        shutil.rmtree(self.home)

    def new_collection(self, name):
        photos = Collection(self.home / name)
        photos.search(like=picture(0)).save("thing")
        return photos

    def new_path(self, name):
        self.count += 1
        return self.home / f"{name}{self.count}"

    def pick(self, data, files):
        return data.draw(st.sampled_from(sorted(files)))

    @initialize(order=st.permutations(range(8)))
    def begin(self, order):
        for name, seed in zip(NAMES, order, strict=False):
            self.add_or_edit(name, seed)
        self.index()

    @rule(name=names, seed=seeds)
    def add_or_edit(self, name, seed):
        write(self.root / name, seed)
        self.on_disk[name] = seed

    @precondition(lambda self: self.on_disk)
    @rule(data=st.data(), target_name=names)
    def move(self, data, target_name):
        name = self.pick(data, self.on_disk)
        (self.root / target_name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).replace(self.root / target_name)
        self.on_disk[target_name] = self.on_disk.pop(name)

    @precondition(lambda self: self.on_disk)
    @rule(data=st.data())
    def delete(self, data):
        name = self.pick(data, self.on_disk)
        (self.root / name).unlink()
        del self.on_disk[name]

    @rule()
    def index(self):
        self.photos.index(self.root)
        self.indexed = dict(self.on_disk)

    @rule()
    def index_a_wrong_folder_and_drop_it(self):
        wrong = self.new_path("wrong")
        for seed in range(20, 24):
            write(wrong / f"{seed}.png", seed)
        self.photos.index(wrong)
        self.photos.concept("thing").top()
        self.photos.drop(wrong)

    @precondition(lambda self: self.indexed and self.indexed == self.on_disk)
    @rule()
    def relink(self):
        old, self.root = self.root, self.root.rename(self.new_path("pictures"))
        self.photos.relink(old, self.root)

    @precondition(lambda self: self.indexed)
    @rule(data=st.data(), answer=st.sampled_from(["yes", "no", "clear"]))
    def mark(self, data, answer):
        name = self.pick(data, self.indexed)
        self.photos.concept("thing").mark(**{answer: self.root / name})
        self.marks[self.indexed[name]] = {"yes": True, "no": False}.get(answer), "results"

    @precondition(lambda self: self.indexed)
    @rule(data=st.data(), answer=st.booleans())
    def import_labels(self, data, answer):
        seed = self.indexed[self.pick(data, self.indexed)]
        table = self.home / "labels.csv"
        table.write_text(f"id,concept,relevant\n{id_of(seed)},thing,{answer}\n")
        if self.photos.import_labels(table).added:
            self.marks[seed] = answer, "import"

    @precondition(lambda self: self.indexed)
    @rule(data=st.data())
    def damage_and_check_from_elsewhere(self, data):
        name = self.pick(data, self.indexed)
        if self.on_disk.get(name) == self.indexed[name] and self.on_disk == self.indexed:
            self.index()
            row = self.photos._store.images.row_of(id_of(self.indexed[name]))
            with (self.photos.path / "images" / "00000.f16").open("r+b") as file:
                file.seek(row * 2 * 18)
                file.write(b"\x01\x3c" * 9)
            self.reopen(without_cache=True)
            self.photos.concept("thing").top()
            with Collection(self.photos.path) as other:
                assert other.check().rebuilt == 1
            self.photos.refresh()

    @rule(without_cache=st.booleans())
    def reopen(self, without_cache):
        self.photos.close()
        if without_cache:
            shutil.rmtree(self.photos.path / "cache", ignore_errors=True)
        self.photos = Collection(self.photos.path)

    @rule()
    def back_up_and_restore(self):
        self.photos.backup(backup := self.new_path("backup"))
        self.photos.close()
        self.photos = Collection.restore(backup, self.new_path("collection"))

    @invariant()
    def agrees_with_the_model(self):
        photos, concept = self.photos, self.photos.concept("thing")
        files = {path: info.id for info in photos.describe(photos.ids) for path in info.paths}
        assert files == {str(self.root / name): id_of(seed) for name, seed in self.indexed.items()}
        marks = {id_of(seed): yes for seed, (yes, _) in self.marks.items() if yes is not None}
        assert concept.marks == marks
        assert {hit.id for hit in concept.top()} == {i for i in photos.ids if marks.get(i, True)}

    @invariant()
    def agrees_with_a_fresh_collection(self):
        home = self.new_path("fresh")
        marks = {seed: mark for seed, mark in sorted(self.marks.items()) if mark[0] is not None}
        for name, seed in self.indexed.items():
            write(home / "pictures" / name, seed)
        # A mark outlives its picture, so that one has to come and go here too.
        for seed in (gone := marks.keys() - self.indexed.values()):
            write(home / "gone" / f"{seed}.png", seed)
        with self.new_collection(home / "collection") as fresh:
            fresh.index(home)
            for seed, (yes, origin) in marks.items():
                fresh.concept("thing").mark(**{"yes" if yes else "no": id_of(seed)}, origin=origin)
            if gone:
                fresh.drop(home / "gone")
            expected, found = answers_of(fresh), answers_of(self.photos)
        for name in "scores", "matches", "count":
            assert found.pop(name) == pytest.approx(expected.pop(name), abs=1e-4), name
        assert found == expected
        shutil.rmtree(home)


@pytest.fixture(autouse=True)
def small_scale(monkeypatch):
    for module in "rarefind.collection", "rarefind.catalog.encoder":
        monkeypatch.setattr(f"{module}.load_encoder", lambda *_: TinyEncoder())
    monkeypatch.setattr(regression, "IMAGES_FOR_EACH_PSEUDO_POSITIVE", 4)


TestMachine = Machine.TestCase
TestMachine.settings = settings(max_examples=15, stateful_step_count=20)
