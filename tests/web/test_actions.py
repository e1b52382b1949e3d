"""Marks as keyed actions, which are done once and change only what their user saw."""

import csv
import io
import secrets

import pytest

from tests.web.helpers import BOX

OTHER_BOX = (0.1, 0.1, 0.3, 0.4)


@pytest.fixture
def act(survey, search):
    def mark(by, seen=None, **marks):
        action = marks.setdefault("action", f"a{secrets.token_hex(8)}")
        reply = survey.mark(search.key, by=by, seen=seen or {}, **marks)
        return action, [kept["id"] for kept in reply["left"]]

    return mark


@pytest.fixture
def undo(survey, search):
    def take_back(action):
        body = {"undoes": action, "action": f"undo-{action}"}
        reply = survey.api.post(f"/searches/{search.key}/undo", json=body).raise_for_status()
        return [kept["id"] for kept in reply.json()["left"]]

    return take_back


def test_an_action_that_is_sent_again_is_not_done_again(survey, search, ids, act, undo):
    a, b = ids["north4"], ids["north5"]
    first, _ = act("Ada", yes=[a])
    rest, left = act("Bo", no=[a, b], origin="rest")
    act("Ada", {b: rest}, yes=[b])
    assert act("Bo", no=[a, b], origin="rest", action=rest) == (rest, left) == (rest, [a])
    undo(first)
    act("Bo", no=[a])
    undo(first)
    assert survey.answers(search.key) == {a: (False, "Bo"), b: (True, "Ada")}


def test_undo_brings_back_what_was_replaced_with_its_author(survey, search, ids, act, undo):
    image = ids["south5"]
    search.mark(yes=image, by="Ada", boxes={image: OTHER_BOX}, origin="suggestions")
    (before,) = survey.api.get(f"/searches/{search.key}/marks").json()
    second, _ = act("Bo", {image: before["version"]}, no=[image])
    third, _ = act("Bo", {image: second}, clear=[image])
    assert (undo(third), survey.answers(search.key)) == ([], {image: (False, "Bo")})
    assert undo(second) == []
    (after,) = survey.api.get(f"/searches/{search.key}/marks").json()
    assert after | {"time": None} == before | {"time": None}


@pytest.mark.parametrize("order", [("Ada", "Bo"), ("Bo", "Ada")])
def test_an_answer_that_two_gave_lasts_until_both_take_it_back(
    survey, search, ids, act, undo, order
):
    image = ids["north4"]
    actions = {name: act(name, yes=[image])[0] for name in ("Ada", "Bo")}
    assert survey.answers(search.key) == {image: (True, "Ada")}
    undo(actions[order[0]])
    assert survey.answers(search.key) == {image: (True, order[1])}
    undo(actions[order[1]])
    assert search.marks == {}


def test_every_box_and_its_author_are_exported(survey, search, ids):
    image = ids["south5"]
    survey.mark(search.key, yes=[image], boxes={image: [BOX, OTHER_BOX]}, by="Ada")
    address = f"/searches/{search.key}/export?images=yes"
    (row,) = csv.DictReader(io.StringIO(survey.api.get(address).text))
    assert (row["by"], row["boxes"]) == ("Ada", str([*BOX, *OTHER_BOX]))
    annotations = survey.api.get(f"{address}&format=coco").json()["annotations"]
    assert [(each["bbox"], each["by"]) for each in annotations] == [
        ([300, 100, 150, 100], "Ada"),
        ([60, 40, 120, 120], "Ada"),
    ]


def test_a_box_on_an_offline_picture_keeps_its_answer(photos, folder):
    photos.index(folder)
    search, image = photos.search(like=photos.ids[0]), photos.ids[1]
    folder.rename(folder.with_name("unplugged"))
    search.mark(yes=image, boxes={image: BOX})
    assert search.marked(True)[0].boxes == (BOX,)
