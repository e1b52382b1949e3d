import csv
import io
import json
import os
import zipfile
from contextlib import suppress
from urllib.parse import quote

import fsspec
import httpx
import numpy as np
import pytest
from PIL import Image

from rarefind import Region
from rarefind.web import background, limits
from tests.pictures import picture_bytes, save_picture
from tests.systems import needs_any_name
from tests.web.helpers import BOX, upload, wait_until


def ids_of(results):
    return [result["id"] for result in results]


def test_each_view_gives_what_python_gives(survey, ids):
    key = survey.start(like=[{"id": ids["north4"]}])
    marks = {"yes": [ids["north4"], ids["south4"]], "no": [ids["north5"]], "by": "Ada"}
    assert survey.api.post(f"/searches/{key}/marks", json=marks).json() == {"saved": 3}
    search = survey.photos.concept(key)
    expected = {
        "best": search.top(60, unmarked=True),
        "teach": search.suggest(60),
        "matches": search.matches(),
        "yes": search.marked(True),
        "no": search.marked(False),
        "doubted": search.doubted(60),
    }
    for view, hits in expected.items():
        results = survey.results(key, view=view)
        assert ids_of(results) == [hit.id for hit in hits]
        assert [r["score"] for r in results] == pytest.approx([h.score for h in hits], abs=1e-4)
    assert [mark["by"] for mark in survey.api.get(f"/searches/{key}/marks").json()] == ["Ada"] * 3
    progress = survey.api.post(f"/searches/{key}/progress", json={}).json()
    assert progress["marked"] == {"yes": 2, "no": 1, "events": 2}
    assert progress["remaining"]["estimate"] == pytest.approx(search.remaining().estimate)
    assert sum(progress["histogram"]["counts"]) == len(ids) - 3


@pytest.mark.parametrize("by_event", [False, True])
def test_pages_neither_repeat_nor_skip_while_marks_change_the_order(survey, ids, by_event):
    key, seen, frames = survey.start(like=[{"id": ids["north0"]}]), [], []
    while results := survey.results(key, count=4, seen=seen, by_event=by_event):
        seen += ids_of(results)
        frames += [frame for result in results for frame in result["frames"]]
        survey.api.post(f"/searches/{key}/marks", json={"no": seen[-4:][:1], "yes": seen[-4:][3:]})
    assert sorted(frames) == sorted(ids.values())
    assert len(seen) == len(ids) - (4 if by_event else 0)


def test_a_stack_holds_only_the_frames_that_pass_the_filters(survey, ids):
    key, filters = survey.start(like=[{"id": ids["north0"]}]), {"without": [ids["north1"]]}
    first = survey.results(key, by_event=True, filters=filters)[0]
    assert sorted(first["frames"]) == sorted([ids["north0"], ids["north2"]])
    event = survey.api.post(
        f"/searches/{key}/event", json={"id": ids["north2"], "filters": filters}
    )
    assert ids_of(event.json()) == [ids["north0"], ids["north2"]]


def test_folders_are_listed_a_level_at_a_time(survey, survey_folder):
    north, south = (f"{survey_folder / site}{os.sep}" for site in ("north", "south"))
    assert survey.api.get("/folders").json() == [north, south]
    assert survey.api.get("/folders", params={"within": north}).json() == []
    assert survey.api.get("/choices").json() == {
        "cameras": ["north trap", "south trap"],
        "columns": {"habitat": ["marsh", "wood"]},
    }


def test_a_concept_keeps_its_own_filters_unless_a_request_brings_others(survey, ids):
    key = survey.start(like=[{"id": ids["north0"]}], filters={"taken_from": "2022"})
    assert {result["camera"] for result in survey.results(key)} == {"south trap"}
    assert len(survey.results(key, filters={})) == len(ids)


def test_name_conflict_delete_and_undo(survey, ids):
    first, second = (survey.start(like=[{"id": ids[name]}]) for name in ("north0", "south0"))
    survey.api.post(f"/searches/{first}/marks", json={"yes": [ids["north0"]]})
    survey.api.patch(f"/searches/{first}", json={"name": "lynx"}).raise_for_status()
    taken = survey.api.patch(f"/searches/{second}", json={"name": "lynx"})
    assert (taken.status_code, "already a concept" in taken.json()["detail"]) == (409, True)
    assert survey.api.delete("/searches/lynx").status_code == 204
    assert survey.api.get("/searches").json() == []
    survey.api.patch(f"/searches/{first}", json={"name": "lynx"}).raise_for_status()
    assert survey.photos.concept("lynx").marks == {ids["north0"]: True}


def test_a_bad_mark_saves_none_of_its_request(survey, ids):
    key = survey.start(like=[{"id": ids["north0"]}])
    for marks, status in [
        ({"yes": [ids["north1"]], "no": ["unknown"]}, 404),
        ({"yes": [ids["north1"]], "no": [ids["north1"]]}, 400),
        ({"yes": [ids["north1"]], "boxes": {ids["north1"]: [0.5, 0.5, 0.2, 0.9]}}, 400),
        ({"yess": [ids["north1"]]}, 422),
    ]:
        assert survey.api.post(f"/searches/{key}/marks", json=marks).status_code == status
    assert survey.photos.log_length == 0


def test_uploads_and_parts_of_pictures_search_as_in_python(survey, ids, survey_folder):
    content = (survey_folder / "south" / "south5.jpg").read_bytes()
    key = survey.start(like=[{**upload(content), "box": BOX}])
    (best,) = survey.results(key, count=1)
    assert (best["id"], best["box"]) == (ids["south5"], pytest.approx(BOX))
    expected = survey.photos.search(like=Region(content, BOX)).top(1)[0].score
    assert best["score"] == pytest.approx(expected, abs=1e-4)
    preview = Image.open(io.BytesIO(survey.api.get(f"/searches/{key}/examples/0").content))
    assert preview.size == (150, 100)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({}, "Give a text"),
        ({"text": "a lynx"}, "text"),
        ({"text": "x" * 10_000}, "cannot read text"),  # It is not too long for HTTP.
        ({"like": [upload(b"<html>")]}, "not a supported picture"),
        ({"like": [upload(b"")]}, "cannot be used"),
        ({"like": [upload(picture_bytes(1))], "filters": {"taken_to": "May"}}, "not a date"),
    ],
)
def test_a_bad_query_is_explained(survey, query, cause):
    reply = survey.api.post("/searches", json=query)
    assert reply.status_code == 400
    assert cause in reply.json()["detail"]


def test_exports_follow_the_cutoff_the_filters_and_the_choices(survey, ids):
    key = survey.start(like=[{"id": ids["north0"]}])
    survey.api.post(f"/searches/{key}/marks", json={"yes": [ids["north0"]], "no": [ids["south8"]]})

    def exported(**wanted):
        reply = survey.api.get(f"/searches/{key}/export", params=wanted).raise_for_status()
        return {row["id"] for row in csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig")))}

    survey.api.patch(f"/searches/{key}", json={"cutoff": -100})
    assert exported() == set(ids.values()) - {ids["south8"]}
    assert len(exported(by_event=True)) == len(ids) - 5
    marsh = exported(filters=json.dumps({"where": {"habitat": ["marsh"]}}))
    assert marsh == {ids["north7"], ids["north8"], ids["south7"]}
    assert exported(images="yes", negatives=True) == {ids["north0"], ids["south8"]}


def test_a_large_zip_streams_whole_and_a_failure_is_the_reply(serve, photos, tmp_path):
    files = [
        save_picture(tmp_path / "big" / f"{n}.png", n, size=(900, 600), format="PNG")
        for n in range(4)
    ]
    photos.index(tmp_path / "big")
    search = photos.search(like=files[0])
    search.mark(yes=files)
    api, address = serve(photos.path).api, f"/searches/{search.key}/export?format=zip"
    with api.stream("GET", address) as abandoned:
        assert abandoned.status_code == 200
    content = api.get(address).content
    assert len(content) > 500_000
    assert zipfile.ZipFile(io.BytesIO(content)).read("search/3.png") == files[3].read_bytes()
    (tmp_path / "big").rename(tmp_path / "unplugged")
    failure = api.get(address)
    assert (failure.status_code, "offline" in failure.json()["detail"]) == (404, True)


@pytest.mark.parametrize("format", ["TIFF", "HEIF"])
def test_pictures_that_browsers_cannot_show_come_as_jpeg(serve, photos, tmp_path, format):
    from pillow_heif import register_heif_opener

    register_heif_opener()
    file = save_picture(tmp_path / "in" / f"a.{format.lower()}", 1, size=(960, 640), format=format)
    photos.index(file.parent)
    api, wanted = serve(photos.path).api, {"id": photos.ids[0]}
    for size, expected in ("small", (480, 320)), ("large", (960, 640)):
        reply = api.get("/images/picture", params={**wanted, "size": size})
        picture = Image.open(io.BytesIO(reply.content))
        assert (picture.format, picture.size) == ("JPEG", expected)
    assert api.get("/images/file", params=wanted).content == file.read_bytes()


def test_pictures_at_urls_are_shown_filtered_and_downloaded(serve, photos, request):
    bucket = fsspec.filesystem("memory")
    bucket.pipe({f"/served/{site}/1.jpg": picture_bytes(n) for n, site in enumerate("ab")})
    request.addfinalizer(lambda: bucket.rm("/served", recursive=True))
    photos.add_vectors(
        ["a", "b"],
        np.eye(2, photos.status().dimensions),
        [f"memory://served/{site}/1.jpg" for site in "ab"],
    )
    api = serve(photos.path).api
    assert api.get("/folders").json() == ["memory://served/a/", "memory://served/b/"]
    found = api.post("/images/browse", json={"filters": {"folder": "memory://served/b/"}}).json()
    assert ids_of(found) == ["b"]
    assert Image.open(io.BytesIO(api.get("/images/picture?id=b").content)).size == (96, 64)
    assert api.get("/images/file?id=b").content == picture_bytes(1)


@needs_any_name
def test_names_that_are_not_utf8_survive(serve, photos, tmp_path):
    root = tmp_path.resolve() / "old"
    save_picture(root / "plain" / "b.jpg", 2)
    file = save_picture(root / os.fsdecode(b"caf\xe9") / os.fsdecode(b"\xe9t\xe9.jpg"), 1)
    photos.index(root)
    api = serve(photos.path).api
    body = json.dumps({"filters": {"folder": api.get("/folders").json()[0]}})
    reply = api.post("/images/browse", content=body, headers={"Content-Type": "application/json"})
    (image,) = reply.json()
    assert image["paths"] == [str(file)]
    assert api.get("/images/file", params={"id": image["id"]}).content == file.read_bytes()


def test_a_backup_takes_the_place_of_a_collection_in_use(survey, search, ids, tmp_path):
    search.save("lynx").mark(yes=ids["north4"])
    survey.photos.backup(tmp_path / "backup.zip")
    search.mark(no=ids["north4"])
    survey.results("lynx")
    survey.photos.close()
    assert survey.as_owner("/restore", path=str(tmp_path / "backup.zip")).status_code == 202

    def notice():
        with suppress(httpx.TransportError):
            return survey.api.get("/session").json()["notice"]

    wait_until(notice)
    assert notice().startswith("The backup is restored")
    assert survey.answers("lynx")[ids["north4"]][0] is True


def test_bodies_past_their_limits_are_refused_with_the_limit(survey, ids, monkeypatch):
    key, large = survey.start(like=[{"id": ids["north0"]}]), "x" * limits.BODY_BYTES
    marks, as_json = f"/searches/{key}/marks", {"Content-Type": "application/json"}
    replies = [
        survey.api.post(marks, json={"yes": [large]}),
        survey.api.post(marks, content=iter([large.encode()] * 2), headers=as_json),
    ]
    padded = picture_bytes(1) + bytes(limits.BODY_BYTES)
    assert survey.api.post("/searches", json={"like": [upload(padded)]}).status_code == 201
    monkeypatch.setattr(limits, "UPLOAD_BYTES", limits.BODY_BYTES)
    replies.append(survey.api.post("/searches", json={"like": [upload(padded)]}))
    for reply in replies:
        assert (reply.status_code, "at most 4 MB" in reply.json()["detail"]) == (413, True)
    too_many = survey.api.post(marks, json={"no": ["a"] * (limits.IDS + 1)})
    assert (too_many.status_code, str(limits.IDS) in too_many.json()["detail"]) == (422, True)


def test_indexing_runs_in_the_background_and_again_on_request(serve, photos, folder):
    for second in range(2):
        save_picture(folder / f"burst{second}.jpg", 20, taken=f"2021:05:01 10:00:0{second}")
    (folder / "layers.psd").touch()
    served = serve(photos.path, [folder])
    assert served.wait_for("indexing")["images"] == 8
    assert len(served.results(served.start(like=[upload(picture_bytes(1))]), by_event=True)) == 7
    (skipped,) = served.api.get("/collection").json()["skipped"]
    assert (skipped["paths"], "PNG" in skipped["reason"]) == ([str(folder / "layers.psd")], True)
    save_picture(folder / "new.jpg", 30)
    assert served.api.post("/indexing").json()["running"]
    wait_until(lambda: served.api.get("/activity").json()["images"] == 9)


def test_a_failure_of_indexing_is_reported(serve, photos, tmp_path):
    activity = serve(photos.path, [tmp_path / "gone"]).wait_for("indexing")
    assert "There is no folder" in activity["indexing"]["error"]


def test_learning_starts_once_the_log_has_grown(serve, photos, folder, monkeypatch):
    monkeypatch.setattr(background, "QUIET_SECONDS", 0.05)
    monkeypatch.setattr(background, "LEARN_AFTER_MARKS", 5)
    photos.index(folder)
    served = serve(photos.path)
    assert served.api.get("/collection").json()["learning"] is None
    photos.search(like=photos.ids[0]).mark(yes=photos.ids[:2], no=photos.ids[2:])
    wait_until(lambda: served.api.get("/collection").json()["learning"])
    assert served.api.get("/collection").json()["learning"]["marks"] == 6


def test_what_a_deleted_search_taught_is_forgotten(serve, learned, monkeypatch):
    monkeypatch.setattr(background, "QUIET_SECONDS", 0.05)
    served, taught = serve(learned.path), learned._store.models.tokens()
    served.api.delete(f"/searches/{served.api.get('/searches').json()[0]['key']}")
    wait_until(lambda: taught[0] not in learned._store.models.tokens())
    assert learned.last_learning()[1].searches == 23


def test_new_filters_do_not_bring_a_deleted_concept_back(survey, search):
    search.save("lynx").delete()
    place = f"/searches/{search.key}"
    changed = survey.api.patch(place, json={"filters": {"camera": "north trap"}}).json()
    assert (changed["deleted"], changed["filters"]) == (True, {"camera": "north trap"})
    assert survey.api.patch(place, json={"deleted": False}).json()["name"] == "lynx"


@pytest.mark.parametrize("name", ["a/b", "a/marks", "100%", "a%2Fb", "héron ?"])
def test_any_name_can_be_fetched(survey, ids, name):
    key, place = survey.start(like=[{"id": ids["north0"]}]), f"/searches/{quote(name, safe='')}"
    survey.api.patch(f"/searches/{key}", json={"name": name})
    assert survey.api.get(place).json()["key"] == key
    assert survey.api.get(f"{place}/marks").json() == []
