"""Frames with the same pixels are different shots, but a corrected date does not make one."""

from tests.pictures import save_picture


def shoot(folder, second):
    return save_picture(folder / f"stuck{second}.jpg", 9, taken=f"2021:05:01 10:00:{second:02}")


def test_a_mark_stays_with_its_frame_of_a_stuck_camera(photos, folder):
    marked, *_ = [shoot(folder, second) for second in range(3)]
    photos.index(folder)
    (search := photos.search(like=marked)).mark(yes=marked)
    marks = search.marks
    marked.unlink()
    shoot(folder, 3)
    assert (photos.index(folder).missing, search.marks) == (1, marks)


def test_each_frame_keeps_its_own_mark_when_all_are_tagged_and_renamed(photos, folder):
    frames = [shoot(folder, second) for second in range(3)]
    photos.index(folder)
    (search := photos.search(like=frames[0])).mark(yes=frames[0], no=frames[1])
    for second, frame in enumerate(frames):
        frame.unlink()
        save_picture(folder / f"x{second}.jpg", 9, taken=f"2021:05:01 10:00:0{second}", caption="x")
    photos.index(folder)
    yes, no = photos.describe([folder / "x0.jpg", folder / "x1.jpg"])
    assert search.marks == {yes.id: True, no.id: False}


def test_a_mark_follows_a_frame_that_is_given_a_new_date_and_name(photos, folder):
    photos.index(before := shoot(folder, 0), folder)
    (search := photos.search(like=before)).mark(yes=before)
    before.unlink()
    photos.index(after := shoot(folder, 30), folder)
    assert search.marks == {photos.describe(after)[0].id: True}
