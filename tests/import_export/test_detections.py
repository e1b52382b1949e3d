import csv
import json
import shutil
import zipfile
from datetime import datetime, timedelta
from itertools import count

import pytest
from typer.testing import CliRunner

from rarefind import Collection
from rarefind.cli import app
from rarefind.errors import InvalidInputError, NotFoundError
from tests.pictures import save_picture

DAWN = datetime(2024, 5, 1, 6)
# Seconds after dawn. A frame every 20 minutes is one long visit; so is a pause of just 30.
FOXES = {
    "north/card1": [0, 2, 1200, 2400],
    "north/card2": [4200, 6001],
    "south": [10, 90000],
}


@pytest.fixture
def traps(tmp_path):
    root, seeds = tmp_path.resolve() / "traps", count()
    for folder, times in FOXES.items():
        for seconds in times:
            taken = f"{DAWN + timedelta(seconds=seconds):%Y:%m:%d %H:%M:%S}"
            save_picture(root / folder / f"fox{seconds}.jpg", next(seeds), taken=taken)
    save_picture(root / "south/walker.jpg", next(seeds), taken="2024:05:01 06:05:00")
    save_picture(root / "west/grass.jpg", next(seeds), taken="2024:05:03 12:00:00")
    return root


def name_pictures(photos, root):
    """Each concept's pictures are named after it, and no unmarked one is a match."""
    for name in "fox", "walker":
        files = sorted(root.rglob(f"{name}*"))
        known = {each.name for each in photos.concepts()}
        search = photos.concept(name) if name in known else photos.search(like=files[0]).save(name)
        search.mark(yes=files, by="ann")
        search.set_cutoff(100)


@pytest.fixture
def photos(tmp_path, traps):
    with Collection(tmp_path / "traps.rarefind", "classic") as photos:
        photos.index(traps)
        name_pictures(photos, traps)
        yield photos


def rows_of(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def visits(photos, **options):
    return [(each.station, len(each.frames)) for each in photos.detections("fox", **options)]


def run(photos, *arguments):
    command = [*map(str, arguments), "-c", str(photos.path)]
    return CliRunner().invoke(app, command, catch_exceptions=False)


def test_a_detection_ends_when_more_than_the_gap_has_passed_since_its_last_frame(photos, tmp_path):
    result = run(photos, "export", "--detections", "--to", tmp_path / "out.csv")
    assert "5 detections" in result.stderr
    assert [list(row.values())[:5] for row in rows_of(tmp_path / "out.csv")] == [
        ["north", "fox", "2024-05-01 06:00:00", "2024-05-01 07:10:00", "5"],
        ["north", "fox", "2024-05-01 07:40:01", "2024-05-01 07:40:01", "1"],
        ["south", "fox", "2024-05-01 06:00:10", "2024-05-01 06:00:10", "1"],
        ["south", "fox", "2024-05-02 07:00:00", "2024-05-02 07:00:00", "1"],
        ["south", "walker", "2024-05-01 06:05:00", "2024-05-01 06:05:00", "1"],
    ]
    run(photos, "export", "fox", "--detections", "--gap", 0, "--to", tmp_path / "all.csv")
    assert len(rows_of(tmp_path / "all.csv")) == 8


def test_the_models_detections_are_told_from_peoples(photos, tmp_path):
    photos.concept("walker").set_cutoff(-100)
    report = photos.export_detections(tmp_path / "out.csv", "walker")
    by_person = [row for row in rows_of(tmp_path / "out.csv") if row["decided_by"] == "person"]
    assert (report.count, report.unchecked) == (5, 4)
    assert [(row["frames"], row["marked"], row["path"][-10:]) for row in by_person] == [
        ("2", "1", "walker.jpg")
    ]
    assert len(photos.detections("walker", only_marked=True)) == 1


def test_a_station_is_a_column_or_a_level(photos, write):
    assert visits(photos, station=2, gap=60) == [
        ("card1", 4),
        ("card2", 2),
        ("south", 1),
        ("south", 1),
    ]
    assert visits(photos, station=0, gap=60) == [("traps", 7), ("traps", 1)]
    photos.import_metadata(write("path,Station\nsouth/fox10.jpg,north\n"))
    assert visits(photos, gap=60) == [("north", 7), ("south", 1)]
    with pytest.raises(NotFoundError, match="no metadata column named 'site'"):
        photos.detections(station="site")


def test_folders_of_one_name_are_not_one_station(tmp_path):
    with Collection(tmp_path / "c", "classic") as photos:
        for seed, site in enumerate(["a", "b"]):
            save_picture(tmp_path / site / "DCIM/fox.jpg", seed, taken="2024:05:01 06:00:00")
            photos.index(tmp_path / site)
        photos.search(like=photos.ids[0]).save("fox").mark(yes=photos.ids)
        assert visits(photos) == [("a/DCIM", 1), ("b/DCIM", 1)]


def test_a_copy_among_favourites_stays_at_its_station(photos, traps):
    before = visits(photos)
    (traps / "best").mkdir()
    for path in [*traps.glob("north/card1/*"), traps / "south/fox10.jpg"]:
        shutil.copy(path, traps / "best")
    photos.index(traps)
    assert visits(photos) == before


def test_undated_frames_are_neither_dropped_nor_joined_unasked(photos, traps, tmp_path):
    for seed in 50, 51:
        save_picture(traps / f"south/fox-undated{seed}.jpg", seed)
    photos.index(traps)
    name_pictures(photos, traps)
    result = run(photos, "export", "fox", "--detections", "--to", tmp_path / "out.csv")
    assert "2 of them have no date" in result.stderr
    undated = [row for row in rows_of(tmp_path / "out.csv") if not row["start"]]
    assert [(row["station"], row["frames"]) for row in undated] == [("south", "1")] * 2
    assert visits(photos, undated="folder")[-3:] == [("south", 1), ("south", 1), ("south", 2)]
    report = photos.export_detections(tmp_path / "r.csv", "fox", format="camtrapr")
    assert (report.count, [why for _, why in report.skipped]) == (4, ["it has no date"] * 2)


@pytest.mark.parametrize("gap", [-1, float("nan"), float("inf")])
def test_an_absurd_gap_is_refused(photos, gap):
    with pytest.raises(InvalidInputError, match="gap"):
        photos.detections(gap=gap)


@pytest.mark.parametrize(
    "options",
    [
        ["fox", "--gap", "5"],
        ["--detections", "--by-event"],
        ["--detections", "--marked", "no"],
        ["--detections", "--format", "camtrap-dp"],
        ["--all", "--doubt", "0.1"],
        ["fox", "--all-but", "walker"],
    ],
)
def test_an_option_that_would_do_nothing_is_refused(photos, tmp_path, options):
    with pytest.raises(InvalidInputError):
        run(photos, "export", *options, "--to", tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()


def test_camtraprs_deltas_run_from_the_last_frame(photos, traps, tmp_path):
    photos.export_detections(tmp_path / "out.csv", "fox", format="camtrapr")
    first, second, _, last = rows_of(tmp_path / "out.csv")
    assert first == {
        "Station": "north",
        "Species": "fox",
        "DateTimeOriginal": "2024-05-01 06:00:00",
        "Date": "2024-05-01",
        "Time": "06:00:00",
        **{f"delta.time.{unit}": "0" for unit in ("secs", "mins", "hours", "days")},
        "Directory": str(traps / "north" / "card1"),
        "FileName": "fox0.jpg",
        "n_images": "5",
    }
    assert second["delta.time.secs"] == "1801"
    assert list(last.values())[5:9] == ["89990", "1499.8", "25", "1"]


@pytest.fixture
def details():
    spell = {"latitude": 51.5, "longitude": -0.25, "start": "2024-05-01", "end": "2024-05-03"}
    return {
        "title": "Wood",
        "contact": "Ann",
        "sampling_design": "targeted",
        "capture_method": ["activityDetection"],
        "individual_animals": False,
        "time_zone": "Europe/London",
        "species": {"fox": "Vulpes vulpes", "walker": "Human"},
        "deployments": [spell | {"station": name} for name in ("north", "south", "west")],
    }


def test_a_package_lists_every_file_and_each_detection(photos, details, tmp_path):
    south = details["deployments"][1]
    details["deployments"].append(south | {"start": "2024-05-02"})
    south["end"] = "2024-05-01"
    out = tmp_path / "package"
    assert photos.export_detections(out, survey=details).count == 5
    deployments, media, observations = (
        rows_of(out / f"{name}.csv") for name in ("deployments", "media", "observations")
    )
    assert [(row["deploymentID"], row["deploymentEnd"]) for row in deployments][1:3] == [
        ("south#1", "2024-05-01T23:59:59+01:00"),
        ("south#2", "2024-05-03T23:59:59+01:00"),
    ]
    assert len(media) == len(photos)
    assert {row["mediaID"] for row in observations} == {"", *photos.ids}
    assert len({row["observationID"] for row in observations}) == len(observations)
    events = [row for row in observations if row["observationLevel"] == "event"]
    assert [(e["deploymentID"], e["observationType"], e["scientificName"]) for e in events] == [
        *[("north#1", "animal", "Vulpes vulpes")] * 2,
        ("south#1", "animal", "Vulpes vulpes"),
        ("south#2", "animal", "Vulpes vulpes"),
        ("south#1", "human", ""),
    ]
    assert (events[0]["eventEnd"], events[0]["count"]) == ("2024-05-01T07:10:00+01:00", "")
    assert observations[-1]["observationType"] == "unclassified"
    descriptor = json.loads((out / "datapackage.json").read_text("utf-8"))
    assert descriptor["taxonomic"] == [{"scientificName": "Vulpes vulpes"}]
    assert descriptor["spatial"]["coordinates"] == [[-0.25, 51.5]]
    photos.export_all(out / "media")
    assert all((out / row["filePath"]).is_file() for row in media)


def test_a_package_has_the_columns_of_the_standards_own(photos, details, data, tmp_path):
    photos.export_detections(tmp_path / "package.zip", survey=details)
    with zipfile.ZipFile(tmp_path / "package.zip") as archive:
        for name in "deployments.csv", "media.csv", "observations.csv":
            header = next(csv.reader(archive.read(name).decode().splitlines()))
            assert header == list(rows_of(data / "other-tools/camtrap-dp" / name)[0])


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"station": "nort"}, "north has no deployment"),
        ({"latitude": 151}, "deployments 1 latitude"),
        ({"start": ""}, "north needs a start and an end"),
        ({"start": "2024-06-01"}, "north ends before it starts"),
        ({"start": "2024-05-01 06:00:01"}, "fox0.jpg was taken at .* in no deployment"),
        ({"station": "south"}, "overlap"),
    ],
)
def test_a_package_invents_nothing(photos, details, tmp_path, change, problem):
    details["deployments"][0] |= change
    with pytest.raises(InvalidInputError, match=problem):
        photos.export_detections(tmp_path / "package", survey=details)
    assert not (tmp_path / "package").exists()


def test_the_command_writes_a_form_and_reads_it_once_it_is_filled_in(photos, tmp_path):
    form, out = tmp_path / "survey.toml", tmp_path / "package"
    command = "export", "--detections", "--survey", form, "--to", out
    with pytest.raises(InvalidInputError, match="Fill in"):
        run(photos, *command)
    with pytest.raises(InvalidInputError, match="title is empty"):
        run(photos, *command)
    text = form.read_text("utf-8").replace("= false", "= true").replace('[""]', '["timeLapse"]')
    for answer in "Wood", "Ann", "targeted", "no", "-06:00", "Vulpes vulpes", "human":
        text = text.replace('= ""', f'= "{answer}"', 1)
    form.write_text(text.replace('itude = ""', "itude = 9.5"), "utf-8-sig")
    run(photos, *command)
    north = rows_of(out / "deployments.csv")[0]
    assert (north["latitude"], north["deploymentEnd"]) == ("9.5", "2024-05-01T07:40:01-06:00")
    assert "start and end came from the pictures" in north["deploymentComments"]
