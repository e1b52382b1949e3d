import io
import shutil
from datetime import datetime

import numpy as np
import pytest
from PIL import Image

from rarefind import Collection, Region
from rarefind.media import clips
from rarefind.media.load import PICTURES_AT_ONCE
from rarefind.media.picture import Size
from rarefind.media.place import START
from tests.pictures import picture, save_picture
from tests.scenes import WALK, frame, frame_bytes, save_clip, visit


def difference(first, second):
    first, second = (np.asarray(image.resize((32, 24)), float) for image in (first, second))
    return np.abs(first - second).mean()


def times(photos, clip):
    return [image.place.time for image in photos.describe(photos.parts(clip))]


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("a.MOV", "libx265"),
        ("a.avi", "mjpeg"),
        ("a.avi", "libx264"),
        ("a.mts", "libx264"),
        ("a.mpg", "mpeg2video"),
        ("a.mkv", "mpeg4"),
    ],
)
def test_a_thing_that_shows_for_a_second_is_found_with_its_time(photos, tmp_path, name, codec):
    frames = visit(1, 12, arrival=7.2, rate=25, banner=True)
    clip = save_clip(tmp_path / "in" / name, frames, 25, codec)
    report = photos.index(clip.parent)
    assert (report.added, report.skipped) == (3, [])
    (hit,) = photos.search(like=frame_bytes(1, 0, [WALK[1]], banner=True)).top(1)
    assert (hit.path, hit.page) == (str(clip.resolve()), None)
    assert 7.2 <= hit.time < 8.2
    shown = Image.open(io.BytesIO(photos.thumbnail(hit.id)))
    assert shown.convert("L").getpixel((int(0.35 * 320), int(0.7 * 240))) < 50
    assert photos.event(hit.id) == photos.parts(clip)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {"g": "25"}),
        ("a.avi", "libx264", {"g": "20", "bf": "0"}),
        ("a.avi", "mpeg4", {"g": "25"}),
        ("a.mts", "libx264", {"g": "12", "x264-params": "open-gop=1:interlaced=1"}),
        ("a.mov", "libx265", {"x265-params": "log-level=none:keyint=25"}),
    ],
)
def test_near_key_frames_are_enough(photos, tmp_path, monkeypatch, name, codec, options):
    clip = save_clip(tmp_path / name, visit(1, 8, arrival=4.1, rate=25), 25, codec, **options)
    photos.index(clip)
    empty, animal, empty_again = photos.parts(clip)
    assert 4.1 <= times(photos, clip)[1] < 5.1
    for image, animals in (empty, []), (animal, [WALK[1]]), (empty_again, []):
        assert difference(photos.picture(image), frame(1, 0, animals)) < 2
    assert photos.search(like=frame_bytes(1, 0, [WALK[1]])).top(1)[0].id == animal

    packets, decode = [], clips._Clip._decode
    monkeypatch.setattr(clips._Clip, "_decode", lambda c, p: packets.append(p) or decode(c, p))
    with clip.open("rb") as file:
        assert len(list(clips.clip_pictures(file, Size(8), START))) == 3
    assert len(list(filter(None, packets))) < 8 * 25 / 3


def test_a_stream_without_whole_key_frames_is_decoded_in_full(photos, tmp_path):
    options = {"x264-params": "intra-refresh=1:keyint=10:scenecut=0"}
    photos.index(clip := save_clip(tmp_path / "a.mp4", visit(1, 6, arrival=3.2), **options))
    assert any(3.2 <= time < 4.2 for time in times(photos, clip))


def test_a_small_or_faint_thing_is_no_repeat(photos, tmp_path):
    scene = frame(1, 0).resize((1280, 720))
    small, faint = scene.copy(), np.array(scene)
    small.paste("black", (600, 300, 616, 316))
    faint[300:400, 500:650] -= 20
    frames = [each for each in (scene, small, scene, Image.fromarray(faint)) for _ in range(2)]
    photos.index(clip := save_clip(tmp_path / "a.mp4", frames, rate=2))
    assert times(photos, clip) == [0, 1, 2, 3]


@pytest.mark.parametrize("turn", [90, 180, -90])
def test_a_turned_clip_comes_upright(photos, tmp_path, turn):
    stored = picture(1, (160, 96))
    photos.index(clip := save_clip(tmp_path / "a.mov", [stored] * 3, turn=turn))
    upright, (image,) = stored.rotate(turn, expand=True), photos.describe(clip)
    assert (image.width, image.height) == upright.size
    assert difference(photos.picture(clip), upright) < 4


def test_each_clip_is_an_event_with_its_own_date(photos, tmp_path):
    started = {"creation_time": "2022-03-04T05:06:07Z"}
    dated = save_clip(tmp_path / "in/a.mp4", visit(1, 5, arrival=2), metadata=started)
    for arrival in 1, 3:
        save_clip(tmp_path / f"in/{arrival}.mp4", visit(1, 5, arrival))
    photos.index(dated.parent)
    assert len({image.event for image in photos.describe(photos.ids)}) == 3
    taken = [image.taken for image in photos.describe(photos.parts(dated))]
    assert taken == [datetime(2022, 3, 4, 5, 6, second) for second in (7, 9, 10)]


def test_a_long_clip_is_read_in_stretches_and_a_stopped_run_resumes(photos, tmp_path, encoded):
    count = 2 * PICTURES_AT_ONCE + 9
    clip = save_clip(tmp_path / "a.mp4", map(picture, range(count)), rate=1, g="20")

    def stop(progress):
        if progress.stage == "encoding" and progress.total is None:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        photos.index(clip, progress=stop)
    assert len(photos) == 2 * PICTURES_AT_ONCE
    assert photos.index(clip).added == 9
    assert (times(photos, clip), len(encoded)) == (list(range(count)), count)
    assert difference(photos.picture(photos.ids[77]), picture(77)) < 6
    assert len({image.event for image in photos.describe(photos.ids)}) == 2


def test_frames_follow_their_file(photos, tmp_path, encoded):
    root = tmp_path / "in"
    clip = save_clip(root / "card/a.mp4", visit(1, 5, arrival=2))
    save_picture(root / "other.jpg", 1)
    photos.index(root)
    _, animal, _ = photos.parts(clip)
    search = photos.search(like=animal).save("animal")
    search.mark(yes=animal)
    assert len(photos.search(like=animal, folder=root / "card").top()) == 3

    copy = shutil.copy(clip, root / "copy.mp4")
    assert photos.index().copies == 1
    assert len(photos.describe(animal)[0].paths) == 2
    copy.unlink()
    away = clip.rename(tmp_path / "away.mp4")
    assert (photos.index().missing, len(photos), photos.status().missing) == (3, 1, 3)
    away.rename(root / "card/b.mp4")
    assert (photos.index().moved, len(photos)) == (1, 4)
    root.rename(moved := tmp_path / "moved")
    assert photos.relink(root, moved).relinked == 2
    assert photos.picture(animal).size == (320, 240)
    assert photos.drop(moved / "card") == 3
    photos.index(moved / "card")
    assert ([hit.time for hit in search.marked(True)], len(encoded)) == ([2], 4)


def test_editing_a_clips_tags_keeps_the_marks_on_its_frames(photos, tmp_path):
    clip = save_clip(tmp_path / "in/a.mp4", visit(1, 5, arrival=2))
    photos.index(clip.parent)
    search = photos.search(like=clip).save("animal")
    search.mark(yes=photos.parts(clip)[1])
    save_clip(clip, visit(1, 5, arrival=2), metadata={"title": "A fox"})
    assert photos.index().missing == 0
    assert search.marks == {photos.parts(clip)[1]: True}


def test_a_clip_or_a_part_of_a_frame_is_an_example(photos, tmp_path):
    clip = save_clip(tmp_path / "a.mp4", [picture(1)] * 10 + [picture(2)] * 10)
    for seed in range(1, 9):
        save_picture(tmp_path / f"in/{seed}.jpg", seed)
    photos.index(tmp_path / "in")

    def best(like, count):
        hits = photos.search(like=like, folder=tmp_path / "in").top(count)
        return {hit.path[-5] for hit in hits}

    def examples(like):
        return photos.browser.info(photos.search(like=like).save().key, 9).examples

    assert len(examples(clip)) == len(examples(clip.read_bytes())) == 2
    photos.index(clip)
    assert [example.id for example in examples(clip)] == photos.parts(clip)
    assert best(Region(photos.parts(clip)[1], (0, 0, 1, 1)), 1) == {"2"}
    assert "a.mp4, 0:01.0" in photos.search(like=clip).top()._repr_html_()


def test_frames_get_close_ups(tmp_path):
    walking = [frame(1, shot, [place]) for shot, place in enumerate(WALK)]
    clip = save_clip(tmp_path / "a.mp4", [frame(1, 9), *walking], rate=1)
    with Collection(tmp_path / "traps", "dinov2") as photos:
        assert photos.index(clip).close_ups >= len(WALK)
        boxes = {hit.time: hit.box for hit in photos.search(like=clip).top()}
    for time, (x, y) in enumerate(WALK, 1):
        left, top, right, bottom = boxes[time]
        assert left < x < right < left + 0.6
        assert top < y < bottom


def test_a_clip_that_is_cut_short_gives_what_it_has_and_says_so(photos, tmp_path):
    clip = save_clip(tmp_path / "a.avi", map(picture, range(20)), rate=1, codec="mjpeg")
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size * 6 // 10])
    ((_, reason),) = photos.index(clip).skipped
    assert 5 < len(photos) < 15
    assert "incomplete after 0:" in reason
    assert [each.reason for each in photos.status().skipped] == [reason]


def test_tags_that_are_no_utf_8_are_harmless(photos, tmp_path):
    clip = save_clip(tmp_path / "a.avi", [picture(1)], codec="mjpeg", metadata={"title": "cafe!"})
    clip.write_bytes(clip.read_bytes().replace(b"cafe!", b"caf\xe9\xff"))
    assert photos.index(clip).added == 1


def test_a_playlist_named_as_a_clip_opens_no_other_file(photos, tmp_path):
    save_clip(tmp_path / "other.mp4", [picture(1)])
    (listing := tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    assert "not a supported video" in photos.index(listing).skipped[0].reason


@pytest.mark.parametrize("limit", ["MAX_HOURS", "MAX_FRAME_PIXELS"])
def test_an_absurd_clip_is_refused_from_its_header(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(clips, limit, 0)
    clip = save_clip(tmp_path / "a.mp4", [picture(1)] * 3)
    with clip.open("rb") as file, pytest.raises(ValueError, match="the limit of"):
        next(clips.clip_pictures(file, Size(32), START))
