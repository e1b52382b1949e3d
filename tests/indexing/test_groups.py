"""Looking only around what changed finds the groups that looking at everything does."""

import numpy as np

from rarefind.indexing import groups
from rarefind.indexing.groups import ChangedGroups, frame_groups
from tests.pictures import save_picture

DIRECTORIES = ["a", "a/1", "a/2", "a/3", "b/1", "b/2"]


def test_just_the_groups_that_differ_are_due(photos, tmp_path, monkeypatch):
    monkeypatch.setattr(groups, "SMALL_FOLDER", 3)
    rng, store, root = np.random.default_rng(0), photos._store, tmp_path / "in"
    before = {}
    for _ in range(60):
        for seed in rng.integers(0, 30, 3).tolist():
            path = root / rng.choice(DIRECTORIES) / f"{rng.integers(6)}.jpg"
            if path.exists() and seed % 2:
                path.unlink()
            else:
                save_picture(path, seed, camera=f"camera {seed % 3 // 2}")
        photos.index(root)
        everything = store.images.by_folder_and_kind(store.images.snapshot().present_rows)
        now, changed = frame_groups(everything), ChangedGroups(store, whole=False)
        new = {*map(frozenset, now.values())} - {*map(frozenset, before.values())}
        assert {*map(frozenset, changed.due)} == new
        changed.settle(set(), set())
        assert store.views.compared_groups() == now.keys()
        before = now
    assert not ChangedGroups(store, whole=False).groups
