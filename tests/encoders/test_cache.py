"""Builds and downloads, when processes race or die."""

import errno
import hashlib
import json
import os
import re
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from rarefind.encoders import load_encoder, session
from rarefind.encoders.cache import cached
from rarefind.encoders.checkpoint import Checkpoint
from rarefind.errors import EncoderError

COMMIT = "c0ffee" + "0" * 34
ENCODE = """
import sys
from PIL import Image
from rarefind.encoders import load_encoder, session
from rarefind.errors import RarefindError
try:
    print(load_encoder(sys.argv[1]).encode([Image.new("RGB", (9, 9), "red")])[0].tolist())
except RarefindError as error:
    sys.exit(f"{type(error).__name__}: {error}")
"""


def test_rivals_build_once(own_cache):
    builds, start = [], threading.Barrier(4)

    def build(folder):
        builds.append(folder)
        (folder / "graph").write_text("whole")

    def fetch(_):
        start.wait()
        return (cached("model", build) / "graph").read_text()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fetch, range(4))) == ["whole"] * 4
    assert len(builds) == 1


def test_a_killed_build_leaves_nothing_that_is_taken_for_whole(own_cache):
    script = (
        "import os; from rarefind.encoders.cache import cached;"
        "cached('model', lambda folder: ((folder / 'half').touch(), os.kill(os.getpid(), 9)))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode in (-9, 9)
    folder = cached("model", lambda folder: (folder / "whole").touch())
    assert [path.name for path in folder.iterdir()] == ["whole"]
    assert not list(own_cache.rglob("half"))


def test_a_full_disk_is_explained_and_the_room_given_back(own_cache):
    def build(folder):
        (folder / "half").touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(EncoderError, match=r"No space left.*RAREFIND_CACHE"):
        cached("model", build)
    assert not list(own_cache.rglob("half"))


def test_a_damaged_build_says_what_to_delete(dinov2, own_cache):
    load_encoder(str(dinov2)).load()
    [weights] = own_cache.rglob("int8/weights")
    weights.write_bytes(b"")
    with pytest.raises(EncoderError, match=f"{re.escape(str(weights.parent))}.*Delete that"):
        load_encoder(str(dinov2)).load()


class Hub(BaseHTTPRequestHandler):
    """Serves the folder `server.model` as "owner/tiny", by Hugging Face's protocol."""

    def do_GET(self):
        server = self.server
        server.requests.append(self.path)
        if status := server.refusal(self.path):
            self.send_error(status)
            return
        if self.path.startswith("/api/models/owner/tiny/"):
            files = [{"rfilename": path.name} for path in server.model.iterdir()]
            body = json.dumps({"id": "owner/tiny", "sha": COMMIT, "siblings": files}).encode()
        elif self.path.startswith("/owner/tiny/resolve/"):
            body = (server.model / self.path.rpartition("/")[2]).read_bytes()
        else:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.command == "HEAD":
            return
        if server.victim and self.path.endswith(".safetensors"):
            self.wfile.write(body[: len(body) // 2])
            server.victim.kill()
        else:
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(dinov2):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.model, server.requests, server.victim = dinov2, [], None
        server.refusal = lambda path: None
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def start(tmp_path, own_cache, monkeypatch):
    """Encode a picture in a new process, with an empty model cache and the hub at `port`."""
    monkeypatch.setenv("RAREFIND_RUNTIME", "onnx-float32")

    def process(name, port):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("HF_")}
        environment |= {"HF_HOME": str(tmp_path / "hf"), "HF_ENDPOINT": f"http://127.0.0.1:{port}"}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [sys.executable, "-c", ENCODE, name]
        return subprocess.Popen(command, env=environment, text=True, **pipes)

    return process


def test_a_download_survives_a_kill_and_a_rival_and_is_then_used_offline(hub, start, dinov2):
    hub.victim = start("owner/tiny", hub.server_port)
    hub.victim.communicate()
    assert hub.victim.returncode in (-9, 1)
    hub.victim = None

    rivals = [start("owner/tiny", hub.server_port) for _ in range(2)]
    answers = [rival.communicate()[0] for rival in rivals]
    hub.requests.clear()
    answers.append(start("owner/tiny", hub.server_port).communicate()[0])

    assert hub.requests == []
    [expected] = load_encoder(str(dinov2)).encode([Image.new("RGB", (9, 9), "red")])
    np.testing.assert_array_equal([json.loads(answer) for answer in answers], [expected] * 3)


def test_a_misspelt_hub_name_is_not_found(hub, start):
    _, message = start("owner/tinny", hub.server_port).communicate()
    assert message.startswith("NotFoundError: owner/tinny is neither")


@pytest.mark.parametrize(("name", "blocked"), [("siglip2", "/"), ("owner/tiny", "/resolve/")])
def test_a_proxys_refusal_is_not_blamed_on_the_name(hub, start, name, blocked):
    hub.refusal = lambda path: blocked in path and 403
    _, message = start(name, hub.server_port).communicate()
    assert "a proxy or firewall" in message
    assert "Check the name" not in message


def test_a_busy_hub_is_asked_again(hub, start):
    refusals = iter([429])
    hub.refusal = lambda path: next(refusals, None)
    assert len(json.loads(start("owner/tiny", hub.server_port).communicate()[0])) == 64


def test_a_missing_visual_cpp_runtime_is_explained_before_the_download(monkeypatch):
    monkeypatch.setattr(session, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.setattr(Checkpoint, "file", lambda *_: pytest.fail("the model was asked for"))
    with pytest.raises(EncoderError, match=r"Visual C\+\+ runtime, from https"):
        load_encoder("siglip2").load()


def test_a_model_that_takes_no_pictures_is_refused_before_its_weights(hub, start):
    (hub.model / "preprocessor_config.json").unlink()
    _, message = start("owner/tiny", hub.server_port).communicate()
    assert "has no preprocessor_config.json" in message
    assert not any("safetensors" in request for request in hub.requests)


def test_without_a_network_the_advice_given_works(start, dinov2):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        port = deaf.getsockname()[1]
        _, message = start("dinov2", port).communicate(timeout=30)
        assert "config.json, preprocessor_config.json, model.safetensors" in message
        assert "https://huggingface.co/facebook/dinov2-small/tree/ed25f3a" in message
        assert message.count("\n") == 1

        os.renames(dinov2, message.partition("put them in ")[2].rstrip(".\n"))
        assert len(json.loads(start("dinov2", port).communicate()[0])) == 64
