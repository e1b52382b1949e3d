import json
from datetime import datetime, timedelta

import pytest
from typer.testing import CliRunner

from rarefind import Collection
from rarefind.cli import app
from rarefind.errors import InvalidInputError, NotFoundError
from tests.pictures import save_picture

RECORDED = datetime(2000, 1, 1, 12)
HOUR = timedelta(hours=1)
NAMES = ["north/a.jpg", "north/card/b.jpg", "north2/c.jpg"]


@pytest.fixture
def root(photos, tmp_path):
    root = tmp_path.resolve() / "traps"
    for seed, name in enumerate(NAMES):
        save_picture(root / name, seed, taken=f"{RECORDED:%Y:%m:%d %H:%M:%S}")
    save_picture(root / "north/undated.jpg", 9)
    photos.index(root)
    return root


def hours(photos, root, names=NAMES):
    return [(each.taken - RECORDED) / HOUR for each in photos.describe([root / n for n in names])]


def test_a_correction_holds_wherever_a_date_is_used(photos, root):
    content, true = (root / NAMES[0]).read_bytes(), datetime(2024, 5, 1, 6, 30)
    search = photos.search(like=root / NAMES[0]).save("fox")
    search.mark(yes=root / NAMES[0])
    assert not search.filtered(taken_from="2024").top(9)
    assert photos.set_clock(root / NAMES[0], true).seconds == (true - RECORDED).total_seconds()
    assert len(search.filtered(taken_from="2024").top(9)) == 2
    assert len(search.filtered(taken_to="2000").top(9)) == 1
    assert search.to_arrow(marked=True)["date"].to_pylist() == [true]
    assert [each.start for each in photos.detections(only_marked=True)] == [true]
    with Collection(photos.path) as again:
        assert [i.taken for i in again.describe([root / NAMES[0], root / "north/undated.jpg"])] == [
            true,
            None,
        ]
    assert (root / NAMES[0]).read_bytes() == content


def test_the_innermost_folder_decides_and_each_can_be_taken_back(photos, root):
    for _ in range(2):
        photos.shift_clock(root / "north", HOUR)
    assert hours(photos, root) == [1, 1, 0]
    photos.set_clock(root / NAMES[1], RECORDED - 2 * HOUR)
    assert hours(photos, root) == [1, -2, 0]
    photos.reset_clock(root / "north")
    assert hours(photos, root) == [0, -2, 0]
    with pytest.raises(NotFoundError, match="no correction"):
        photos.reset_clock(root / "north")


def test_a_correction_holds_for_later_files_and_follows_its_folder(photos, root):
    photos.shift_clock(root / "north", HOUR)
    save_picture(root / "north/later/d.jpg", 5, taken="2000:01:01 14:00:00")
    photos.index(root)
    assert hours(photos, root, ["north/later/d.jpg"]) == [3]
    (root / "north").rename(root / "top")
    photos.index(root)
    assert hours(photos, root, ["top/a.jpg", "north2/c.jpg"]) == [1, 0]
    moved = root.rename(root.with_name("moved"))
    photos.relink(root, moved)
    assert hours(photos, moved, ["top/a.jpg", "north2/c.jpg"]) == [1, 0]
    assert len(photos.clocks()) == 1


def test_a_refused_correction_changes_nothing(photos, root):
    photos.shift_clock(root / "north", HOUR)
    photos.shift_clock(root / "north/card", 2 * HOUR)
    for image, taken, problem in [
        ("north/undated.jpg", RECORDED, "has no date"),
        (NAMES[2], RECORDED, "is not in"),
        (NAMES[1], RECORDED, "another folder"),
        (NAMES[0], datetime(24, 5, 1), "200 years"),
    ]:
        with pytest.raises(InvalidInputError, match=problem):
            photos.set_clock(root / image, taken, root / "north")
    assert hours(photos, root) == [1, 2, 0]


def test_the_command(photos, root):
    def clock(*arguments):
        command = ["clock", *map(str, arguments), "-c", str(photos.path)]
        return CliRunner().invoke(app, command, catch_exceptions=False).stdout

    assert "-1d1h30m" in clock(root / "north2", "--shift", "-25h30m")
    assert "+2h" in clock("--picture", root / NAMES[1], "--taken", "2000-01-01 14:00")
    photos.refresh()
    assert hours(photos, root) == [0, 2, -25.5]
    assert [
        each["seconds"] for each in json.loads(clock(root / "north2", "--reset", "--json"))
    ] == [7200]
    for wrong in ["--shift", "1"], ["--shift", "1h", "--reset"], []:
        with pytest.raises(InvalidInputError):
            clock(root / "north", *wrong)
