import json

import numpy as np
import pytest


@pytest.fixture
def sources(photos, folder, tmp_path):
    """A file for each kind of import, which is also a table for the first three."""
    photos.index(folder)
    (table := tmp_path / "table.csv").write_text("search,image,label,relevant\n1,0.jpg,fox,yes\n")
    detections = [{"bbox": [0.1, 0.1, 0.5, 0.5], "conf": 0.9, "category": "1"}]
    boxes = tmp_path / "boxes.json"
    boxes.write_text(json.dumps({"images": [{"file": "0.jpg", "detections": detections}]}))
    np.save(vectors := tmp_path / "vectors.npy", photos.vectors()[:2])
    photos.search(like=photos.ids[0]).write(concept := tmp_path / "fox.concept")
    tables = dict.fromkeys(["labels", "log", "metadata"], table)
    return tables | {"boxes": boxes, "vectors": vectors, "concept": concept}


@pytest.mark.parametrize("kind", ["labels", "log", "metadata", "boxes", "vectors", "concept"])
def test_a_preview_reports_the_import_and_changes_nothing(photos, sources, kind):
    def state():
        return photos.status(), photos.describe(photos.ids), photos.browser.summaries()

    do_import, before = getattr(photos, f"import_{kind}"), state()
    preview = do_import(sources[kind], preview=True)
    assert (state(), preview.added > 0) == (before, True)
    assert do_import(sources[kind]) == preview
    assert state() != before


@pytest.mark.parametrize("kind", ["labels", "log", "metadata", "boxes", "vectors", "concept"])
def test_any_import_is_undone_and_can_be_done_again(photos, sources, kind):
    def state():
        counts = [each for each in photos._store.marks.counts().values() if any(each)]
        metadata = [image.metadata for image in photos.describe(first_ids)]
        return [(each.name, each.yes) for each in photos.concepts()], counts, metadata

    first_ids = photos.ids
    do_import, before = getattr(photos, f"import_{kind}"), state()
    number, after = do_import(sources[kind]).number, state()
    preview = photos.undo_import(preview=True)
    assert state() == after
    assert photos.undo_import(number) == preview
    assert (state(), [each.undone for each in photos.imports()]) == (before, [True])
    assert [kind in line for line in preview.remains] == [True] * (kind in ("boxes", "vectors"))
    do_import(sources[kind])
    assert state() == after
