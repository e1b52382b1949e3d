import io
import shutil
import sys

import httpx
import numpy as np
import pytest
import s3fs
from PIL import Image

from rarefind import Collection
from rarefind.errors import NotFoundError, RarefindError
from rarefind.media import sources
from tests.cluster.servers import LOOPBACK, free_ports, is_listening, running, seaweedfs, wait_until
from tests.pictures import picture, picture_bytes
from tests.scenes import frame_bytes, walk

COUNT = 1050  # More than one page of a listing.


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    if not (program := shutil.which("weed")):
        pytest.skip("needs SeaweedFS (weed) on PATH")
    with (
        seaweedfs(program, tmp_path_factory.mktemp("s3")) as environment,
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in environment.items():
            patch.setenv(name, value)
        s3 = s3fs.S3FileSystem(use_listings_cache=False)
        s3.mkdir("survey")
        pictures = {f"survey/site/{seed}.jpg": picture_bytes(seed) for seed in range(COUNT)}
        others = {"survey/a b+é/broken.jpg": b"text", "survey/.hidden/1.jpg": picture_bytes(9999)}
        s3.pipe(pictures | others, batch_size=16)
        yield s3
        s3fs.S3FileSystem.clear_instance_cache()


@pytest.fixture(scope="module")
def indexed(bucket, tmp_path_factory):
    with Collection(tmp_path_factory.mktemp("remote"), "classic") as collection:
        collection.index("s3://survey")
        yield collection


@pytest.fixture
def downloads(monkeypatch):
    keys, call = [], s3fs.S3FileSystem._call_s3

    def recording(self, method, *args, **options):
        if method == "get_object":
            keys.append(options["Key"])
        return call(self, method, *args, **options)

    monkeypatch.setattr(s3fs.S3FileSystem, "_call_s3", recording)
    return keys


def test_a_bucket_is_indexed_searched_and_shown(indexed):
    assert len(indexed) == COUNT
    assert [path for path, _ in indexed.status().skipped] == ["s3://survey/a b+é/broken.jpg"]
    best = indexed.search(like=picture_bytes(7), folder="s3://survey/site").top(1)[0]
    assert best.path == "s3://survey/site/7.jpg"
    assert Image.open(io.BytesIO(indexed.thumbnail(best.id, 48))).size == (48, 32)


def test_the_server_shows_a_buckets_pictures(indexed, tmp_path):
    (port,) = free_ports(1)
    command = [sys.executable, "-m", "rarefind", "serve", "--no-browser", "--port", str(port)]
    command += ["--token", "secret", "--collection", indexed.path]
    image = {"id": indexed.describe("s3://survey/site/8.jpg")[0].id}
    with (
        running(command, tmp_path),
        httpx.Client(
            base_url=f"http://{LOOPBACK}:{port}/api/v1",
            headers={"Authorization": "Bearer secret"},
            timeout=60,
            trust_env=False,
        ) as api,
    ):
        wait_until(lambda: is_listening(port))
        assert api.get("/images/file", params=image).content == picture_bytes(8)
        shown = Image.open(io.BytesIO(api.get("/images/picture", params=image).content))
    assert np.abs(np.asarray(shown, int) - np.asarray(picture(8))).mean() < 8


def test_a_second_run_downloads_only_what_changed(bucket, indexed, downloads):
    assert (indexed.index("s3://survey/").unchanged, downloads) == (COUNT, [])
    bucket.pipe("survey/site/1.jpg", picture_bytes(5000))
    bucket.rm_file("survey/site/2.jpg")
    report = indexed.index()
    assert (report.added, report.missing, set(downloads)) == (1, 1, {"site/1.jpg"})


def test_a_buckets_frames_get_close_ups(bucket, downloads, tmp_path):
    bucket.mkdir("traps")
    shots = enumerate(walk(3, empty=4))
    bucket.pipe({f"traps/{shot}.jpg": frame_bytes(1, shot, animals) for shot, animals in shots})
    with Collection(tmp_path / "traps", "dinov2") as photos:
        assert photos.index("s3://traps").close_ups == 3
    assert len(downloads) == 7 + 3


def test_a_public_bucket_needs_no_keys(bucket, photos, monkeypatch):
    bucket.mkdir("public")
    bucket.pipe("public/1.jpg", picture_bytes(1))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")  # So that a signed request would fail.
    monkeypatch.setattr(sources, "_has_aws_keys", lambda: False)
    s3fs.S3FileSystem.clear_instance_cache()
    assert photos.index("s3://public").added == 1
    s3fs.S3FileSystem.clear_instance_cache()


def test_a_wrong_bucket_or_key_changes_nothing(indexed, monkeypatch):
    before = len(indexed)
    with pytest.raises(NotFoundError, match="s3://typo"):
        indexed.index("s3://typo")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    s3fs.S3FileSystem.clear_instance_cache()
    with pytest.raises(RarefindError, match="Cannot reach s3://survey"):
        indexed.index("s3://survey")
    s3fs.S3FileSystem.clear_instance_cache()
    assert len(indexed) == before
