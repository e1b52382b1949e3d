import os
import time

import pytest

from rarefind.errors import UnreadableImageError
from rarefind.media import isolation, load
from rarefind.media.isolation import Allowance, isolated, note_progress
from tests.pictures import save_document


def crash():
    yield "before"
    os.abort()


def spin():
    yield "before"
    sum(range(10**14))  # Holds the interpreter's lock, as native code may.


def swell():
    yield "before"
    held = []
    while len(held) < 100:
        held.append(b"x" * 2**24)
        note_progress()
        time.sleep(0.01)


def plod():
    for _ in range(8):
        print("chatter")
        time.sleep(0.3)
        note_progress()
    yield os.getpid()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(isolation, "USUAL", Allowance(seconds=1.5, gigabytes=0.6))


@pytest.mark.parametrize(("work", "fault"), [(crash, "crashed"), (spin, "hung"), (swell, "memory")])
def test_a_decoder_that_fails_costs_only_its_call(impatient, work, fault):
    results = isolated(work)
    assert next(results) == "before"
    with pytest.raises(UnreadableImageError, match=fault):
        next(results)
    assert list(isolated(range, 3)) == [0, 1, 2]


def test_slow_work_that_makes_progress_is_no_hang(impatient):
    assert list(isolated(plod)) != [os.getpid()]


def crash_on_page_3(*arguments):
    for number, found in enumerate(load._in_file(*arguments), 1):
        if number == 3:
            os.abort()
        yield found


def test_a_crash_keeps_earlier_pages_and_other_files_and_check_tries_again(
    photos, folder, monkeypatch
):
    save_document(folder / "a.pdf", range(10, 14))
    with monkeypatch.context() as patch:
        patch.setattr(load, "_in_file", crash_on_page_3)
        ((_, reason),) = photos.index(folder).skipped
    assert (len(photos), reason) == (8, "after page 2: damaged or too complex: the decoder crashed")
    assert photos.index().added == 0
    photos.check()
    assert (photos.index().added, photos.status().skipped) == (2, [])
