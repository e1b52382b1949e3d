import functools
import os
import stat
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from rarefind.errors import InvalidInputError
from rarefind.media import sources, walk
from tests.pictures import save_picture
from tests.scenes import save_clip, visit


def status(**fields):
    return SimpleNamespace(**{"st_size": 1, "st_mtime_ns": 2, "st_ctime_ns": 3} | fields)


def names(photos):
    return sorted(os.path.basename(image.paths[0]) for image in photos.describe(photos.ids))


def test_a_time_far_in_the_future_is_indexed_once(photos, folder):
    os.utime(folder / "0.jpg", (0, 10_413_792_000))  # The year 2300.
    assert photos.index(folder).added == photos.index(folder).unchanged == 6


def test_a_time_in_1601_fits_the_catalog():
    assert abs(sources.local_stamp(status(st_mtime_ns=-11_644_473_600 * 10**9))[1]) < 2**63


def test_windows_time_created_is_no_part_of_a_stamp(monkeypatch):
    monkeypatch.setattr(sources, "sys", SimpleNamespace(platform="win32"))
    assert sources.local_stamp(status(st_ctime_ns=0)) == sources.local_stamp(status())


@pytest.fixture
def flags(monkeypatch):
    """Gives names the attributes of Windows, or the flags of macOS."""
    given, add = {}, walk._add_entry

    def add_flagged(listing, entry):
        if fields := given.get(os.fsdecode(entry.name)):
            kinds = {name: getattr(entry, name) for name in ("name", "is_file", "is_dir")}
            entry = SimpleNamespace(**kinds, stat=lambda **_: status(**fields))
        add(listing, entry)

    monkeypatch.setattr(walk, "_add_entry", add_flagged)
    return given


@pytest.mark.parametrize("hidden", [{"st_file_attributes": 2}, {"st_flags": stat.UF_HIDDEN}])
def test_what_the_system_hides_is_passed_over(photos, folder, flags, hidden):
    flags.update({"inner": hidden, "0.jpg": hidden})
    photos.index(folder)
    assert names(photos) == ["1.jpg", "2.jpg"]


@pytest.mark.parametrize("cloud", [{"st_file_attributes": 0x400000}, {"st_flags": 0x40000000}])
def test_a_placeholder_is_not_read_but_its_image_stays(photos, folder, flags, cloud):
    flags["0.jpg"] = cloud
    assert "only in the cloud" in photos.index(folder).skipped[0].reason
    flags.clear()
    assert photos.index().added == 1
    flags["0.jpg"] = cloud
    (folder / "1.jpg").rename(folder / ".1.jpg.icloud")
    report = photos.index()
    assert (report.unchanged, report.skipped, len(photos)) == (6, [], 6)


@pytest.mark.parametrize("named", ["", "Photos Library.photoslibrary"])
def test_only_a_librarys_originals_are_indexed(photos, tmp_path, named):
    paths = [
        "Photos Library.photoslibrary/originals/0/a.jpg",
        "Photos Library.photoslibrary/resources/derivatives/masters/0/preview.jpg",
        "Photos Library.photoslibrary/cover.jpg",
        "Lightroom Library.lrlibrary/4f2a/originals/2021/b.jpg",
        "Lightroom Library.lrlibrary/4f2a/previews/preview.jpg",
        "Catalog Smart Previews.lrdata/0/preview.jpg",
    ]
    for seed, path in enumerate(paths):
        save_picture(tmp_path / "in" / path, seed)
    photos.index(tmp_path / "in" / named)
    assert names(photos) == (["a.jpg"] if named else ["a.jpg", "b.jpg"])


def test_a_web_servers_folder_is_indexed(photos, folder):
    save_clip(folder / "a b.mp4", visit(1, 4, arrival=1))
    handler = functools.partial(SimpleHTTPRequestHandler, directory=folder.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}/{folder.name}"
            report = photos.index(url)
            assert (report.added, report.skipped) == (9, [])
            assert photos.thumbnail(f"{url}/inner/3.jpg").startswith(b"\xff\xd8")
            assert photos.index().unchanged == 7
        finally:
            server.shutdown()


def test_a_urls_host_reaches_its_file_system():
    import fsspec

    class Hosted(fsspec.AbstractFileSystem):
        _get_kwargs_from_urls = staticmethod(lambda url: {"host": url.split("/")[2]})

    fsspec.register_implementation("hosted", Hosted, clobber=True)
    with sources.remote("hosted://archive/scans") as file_system:
        assert file_system.storage_options["host"] == "archive"


def test_a_password_in_a_url_is_refused_and_not_repeated(photos):
    with pytest.raises(InvalidInputError, match="password") as refusal:
        photos.index("ftp://me:secret@127.0.0.1/scans")
    assert "secret" not in str(refusal.value)
