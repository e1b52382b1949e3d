"""Any order of file changes, marks, imports and reopening agrees with a plain model."""

import hashlib
import shutil
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from rarefind import Collection
from rarefind.encoders import load_encoder
from tests.pictures import picture, picture_bytes

names = st.sampled_from(["a.png", "b.png", "x/a.png", "x/b.png", "y/z/c.png"])
seeds = st.integers(0, 5)


def id_of(seed):
    return hashlib.sha256(picture_bytes(seed, format="PNG")).hexdigest()[:32]


@cache
def vector_of(seed):
    return load_encoder("classic").encode([picture(seed)])[0].astype(np.float16)


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.home = Path(tempfile.mkdtemp()).resolve()
        self.root = self.home / "pictures"
        self.root.mkdir()
        self.photos = Collection(self.home / "collection", "classic")
        self.photos.search(like=picture(0)).save("thing")
        self.on_disk, self.indexed, self.marks = {}, {}, {}

    def teardown(self):
        self.photos.close()
        shutil.rmtree(self.home)

    def path(self, name):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        return self.root / name

    def pick(self, data, files):
        return data.draw(st.sampled_from(sorted(files)))

    @rule(name=names, seed=seeds)
    def add_or_edit(self, name, seed):
        self.path(name).write_bytes(picture_bytes(seed, format="PNG"))
        self.on_disk[name] = seed

    @precondition(lambda self: self.on_disk)
    @rule(data=st.data(), target_name=names)
    def move(self, data, target_name):
        name = self.pick(data, self.on_disk)
        self.path(name).replace(self.path(target_name))
        self.on_disk[target_name] = self.on_disk.pop(name)

    @precondition(lambda self: self.on_disk)
    @rule(data=st.data())
    def delete(self, data):
        name = self.pick(data, self.on_disk)
        self.path(name).unlink()
        del self.on_disk[name]

    @rule()
    def index(self):
        self.photos.index(self.root)
        self.indexed = dict(self.on_disk)

    @precondition(lambda self: self.indexed)
    @rule(data=st.data(), answer=st.sampled_from(["yes", "no", "clear"]))
    def mark(self, data, answer):
        name = self.pick(data, self.indexed)
        self.photos.concept("thing").mark(**{answer: self.root / name})
        self.marks[id_of(self.indexed[name])] = {"yes": True, "no": False}.get(answer)

    @precondition(lambda self: self.indexed)
    @rule(data=st.data(), answer=st.booleans())
    def import_labels(self, data, answer):
        image = id_of(self.indexed[self.pick(data, self.indexed)])
        (self.home / "labels.csv").write_text(f"id,concept,relevant\n{image},thing,{answer}\n")
        self.photos.import_labels(self.home / "labels.csv")
        self.marks[image] = answer

    @rule()
    def reopen(self):
        self.photos.close()
        self.photos = Collection(self.home / "collection")

    @invariant()
    def agrees_with_the_model(self):
        photos, concept = self.photos, self.photos.concept("thing")
        files = {path: info.id for info in photos.describe(photos.ids) for path in info.paths}
        assert files == {str(self.root / name): id_of(seed) for name, seed in self.indexed.items()}
        for seed in self.indexed.values():
            assert np.array_equal(photos.vectors(id_of(seed))[0], vector_of(seed))
        assert concept.marks == {i: mark for i, mark in self.marks.items() if mark is not None}
        shown = {image for image in photos.ids if self.marks.get(image) is not False}
        assert {hit.id for hit in concept.top()} == shown


TestMachine = Machine.TestCase
TestMachine.settings = settings(max_examples=15, stateful_step_count=30)
