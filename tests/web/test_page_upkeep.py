"""The everyday jobs, with no terminal after the first command."""

import csv
import os
import shutil
import ssl
import subprocess
import threading
import zipfile
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pyarrow.parquet
import pytest
from playwright.sync_api import expect

from rarefind import Collection
from rarefind.web.security import Access
from tests.encoders.conftest import dinov2, make_dinov2, own_cache  # noqa: F401 (fixtures)
from tests.encoders.test_cache import Hub
from tests.pictures import save_picture
from tests.web.helpers import (
    TOKEN,
    button,
    choose_path,
    click,
    downloaded,
    exported_rows,
    press,
    ranked,
    saved,
    started,
    wait_until,
)


@contextmanager
def running(server):
    with server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


class FaultyHub(Hub):
    """Holds the weights back until `go_on`."""

    def end_headers(self):
        super().end_headers()
        if self.command == "GET" and self.path.endswith(".safetensors"):
            self.server.go_on.wait()


def test_a_first_run_asks_for_a_folder_and_survives_a_failed_download(
    request, folder, tmp_path, visit
):
    with running(ThreadingHTTPServer(("127.0.0.1", 0), FaultyHub)) as hub:
        hub.model, hub.requests, hub.victim = request.getfixturevalue("dinov2"), [], None
        hub.is_down, hub.go_on = False, threading.Event()
        hub.refusal = lambda path: hub.is_down and 403
        request.addfinalizer(hub.go_on.set)
        env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        env |= {
            "HF_HOME": str(tmp_path / "hf"),
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        }
        env |= {"RAREFIND_RUNTIME": "onnx-float32", "HOME": str(tmp_path)}
        path = tmp_path / "new.rarefind"
        with started("--encoder", "owner/tiny", "-c", path, env=env):
            hub.is_down = True
        with started("-c", path, env=env) as server:
            page = visit(server)
            button(page, "pictures").click()
            expect(page.get_by_text("3 pictures here")).to_be_visible()
            button(page, "Add this folder").click()
            expect(page.get_by_role("dialog")).to_be_hidden()
            wait_until(lambda: server.api.get("/activity").json()["indexing"]["error"])
            expect(page.get_by_text("Cannot download owner/tiny")).to_be_visible()
            hub.is_down = False
            button(page, "Try again").click()
            expect(page.get_by_role("heading", name="Downloading the model")).to_be_visible()
            hub.go_on.set()
            expect(page.locator(".tile")).to_have_count(6)


def test_a_folder_is_tiled_relinked_and_dropped(serve, photos, tmp_path, visit):
    save_picture((card := tmp_path.resolve() / "card") / "a.jpg", 1, size=(1200, 800))
    photos.index(card)
    cost = photos.tile_cost()
    served = serve(photos.path)
    page = visit(served, "collection")
    button(page, "Tiles").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"up to {cost.tiles} tiles")
    button(page, "Add tiles").click()
    expect(page.locator(".statistics")).to_contain_text(f"{cost.tiles}regions")
    disk = card.rename(card.with_name("disk"))
    button(page, "Relink").click()
    choose_path(page, disk, "Relink")
    expect(page.get_by_role("group", name="disk")).to_contain_text("with tiles")
    button(page, "Drop").click()
    button(page.get_by_role("dialog"), "Drop").click()
    expect(page.get_by_text("No folder has been added")).to_be_visible()
    assert (served.wait_for("indexing")["images"], os.listdir(disk)) == (0, ["a.jpg"])


def test_a_folder_without_pictures_can_be_dropped(serve, photos, tmp_path):
    (empty := tmp_path / "empty").mkdir()
    served = serve(photos.path)
    assert served.as_owner("/indexed-folders", folder="empty").status_code == 422
    served.as_owner("/indexed-folders", folder=f'"{empty}"').raise_for_status()
    assert served.as_owner("/indexed-folders/drop", folder=str(empty)).json() == 0
    assert served.api.get("/indexed-folders").json() == []


def test_an_import_is_previewed_first(survey, ids, tmp_path, visit):
    (table := tmp_path / "labels.csv").write_text("file,species\nnorth4.jpg,lynx\nother.jpg,fox\n")
    page = visit(survey, "collection")
    button(page, "Import").click()
    choose_path(page, table, "Preview")
    preview = page.get_by_role("dialog", name="Import labels.csv?")
    expect(preview).to_contain_text("New1 markConceptslynxPassed over1 unknown picture: other.jpg")
    assert (survey.photos.log_length, survey.photos.concepts()) == (0, [])
    button(preview, "Import").click()
    expect(page.get_by_role("heading", name="The latest import")).to_be_visible()
    assert survey.photos.concept("lynx").marks == {ids["north4"]: True}


def test_an_import_asks_what_it_cannot_know_and_is_undone(survey, ids, tmp_path, visit):
    (table := tmp_path / "labels.csv").write_text(
        "file,Tier,Zahl\nnorth4.jpg,lynx,2\nsouth4.jpg,lynx,0\nTotal,,2\n"
    )
    page = visit(survey, "collection")
    button(page, "Import").click()
    choose_path(page, table, "Preview")
    for answer in "A concept for each value of 'Tier'", "Yes, go by 'Zahl'":
        page.get_by_label(answer).check()
        question = page.get_by_role("dialog", name="One question").last
        expect(question).not_to_contain_text("--")
        button(question, "Continue").click()
    preview = page.get_by_role("dialog", name="Import labels.csv?")
    expect(preview).to_contain_text("New2 marksConceptslynxLeft outline 4: it sums up")
    button(preview, "Import").click()
    button(page, "Undo this import").click()
    undo = page.get_by_role("dialog", name="Undo this import?")
    expect(undo).to_contain_text("Marks taken back2Concepts deletedlynx")
    assert survey.photos.concept("lynx").marks == {ids["north4"]: True, ids["south4"]: False}
    button(undo, "Undo").click()
    expect(page.get_by_text("It was undone.")).to_be_visible()
    assert survey.photos.concepts() == []


def test_an_earlier_import_is_undone_from_the_list(survey, ids, tmp_path, visit):
    (table := tmp_path / "plots.csv").write_text("file,plot\nnorth4.jpg,7\n")
    survey.photos.import_metadata(table)
    page = visit(survey, "collection")
    for name in "Import", "Earlier imports", "Undo plots.csv":
        button(page, name).click()
    button(page.get_by_role("dialog", name="Undo this import?"), "Undo").click()
    expect(page.get_by_text("The import was undone.")).to_be_visible()
    assert "plot" not in survey.photos.describe(ids["north4"])[0].metadata


def test_every_export_is_on_the_page(survey, search, ids, tmp_path, visit):
    search.save("lynx").mark(yes=ids["north4"])
    survey.photos.search(like=ids["south4"]).save("hare").mark(yes=ids["south4"])
    page = visit(survey, "collection")
    with open(downloaded(page, button(page, "Export the log")), encoding="utf-8") as log:
        assert len(list(csv.DictReader(log))) == 2
    vectors = downloaded(page, button(page, "Export the vectors"))
    assert len(pyarrow.parquet.read_table(vectors)) == len(ids)
    button(page, "Export all concepts").click()
    assert [row["concept"] for row in exported_rows(page)] == ["hare", "lynx"]
    button(page, "Export all concepts").click()
    page.get_by_label("Copies in a folder").check()
    button(page, "Choose the folder").click()
    choose_path(page, tmp_path / "out", "Export here")
    expect(page.get_by_text("Exported 2 files")).to_be_visible()
    assert (tmp_path / "out" / "hare" / "south4.jpg").is_file()
    page.get_by_role("link", name="Concepts").click()
    button(page, "Export lynx").click()
    file = downloaded(page, button(page, "Concept file"))
    assert survey.photos.load_concept(file, "copy").top(1)[0].id == search.top(1)[0].id


def test_a_backup_is_restored_and_the_later_state_is_kept(survey, search, ids, tmp_path, visit):
    search.save("lynx").mark(yes=ids["north4"])
    page = visit(survey, "collection", expected="400|net::ERR_")
    backup = shutil.copy(downloaded(page, button(page, "Back up")), tmp_path / "backup.zip")
    assert zipfile.is_zipfile(backup)
    search.mark(no=ids["north4"])
    survey.photos.close()
    button(page, "Restore").click()
    choose_path(page, __file__, "Restore")
    expect(page.get_by_text("is not a rarefind backup")).to_be_visible()
    choose_path(page, backup, "Restore")
    expect(page.get_by_text("The backup is restored")).to_be_visible()
    assert survey.answers("lynx")[ids["north4"]][0] is True
    with Collection(*tmp_path.glob("* until *"), create=False) as earlier:
        assert earlier.concept("lynx").marks == {ids["north4"]: False}


def test_a_teammate_is_offered_no_path(survey, visit):
    page = visit(survey, "collection", name="Bo")
    button(page, "Export all concepts").click()
    expect(page.get_by_label("Copies in a folder")).to_have_count(0)
    for name in "Add a folder", "Relink", "Drop", "Import", "Restore":
        expect(button(page, name)).to_have_count(0)


class Proxy(BaseHTTPRequestHandler):
    """Passes requests on with their Host, as nginx is told to."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = [*self.headers.items(), ("X-Forwarded-Proto", "https")]
        request = httpx.Request(
            self.command, self.server.target + self.path, headers=headers, content=body
        )
        reply = self.server.transport.handle_request(request)
        self.send_response_only(reply.status_code)
        for name, value in reply.headers.multi_items():
            if name not in ("transfer-encoding", "content-length"):
                self.send_header(name, value)
        self.send_header("Content-Length", len(reply.read()))
        self.end_headers()
        self.wfile.write(reply.content)

    do_POST = do_GET


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl for a certificate")
def test_a_job_is_done_behind_an_https_proxy(serve, survey, search, ids, tmp_path, visit):
    name, pem = "photos.localhost", tmp_path / "proxy.pem"  # Browsers take it for loopback.
    command = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN={name}".split()
    subprocess.run([*command, "-keyout", pem, "-out", pem], check=True, capture_output=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(pem)
    served = serve(survey.photos.path, access=Access(TOKEN, names=[name]))
    proxy = ThreadingHTTPServer(("127.0.0.1", 0), Proxy)
    proxy.socket = tls.wrap_socket(proxy.socket, server_side=True, do_handshake_on_connect=False)
    proxy.target, proxy.transport = served.address, httpx.HTTPTransport()
    with running(proxy):
        outside = replace(served, address=f"https://{name}:{proxy.server_port}")
        page = visit(outside, f"search/{search.key}", name="Bo")
        ranked(page)
        page.locator(".tile img.loaded").first.wait_for()
        click(page, ids["south4"], "Yes")
        saved(page)
        press(page, "e")
        assert [row["by"] for row in exported_rows(page)] == ["Bo"]
        assert [cookie["secure"] for cookie in page.context.cookies()] == [True]
        page.close()


def test_a_browser_that_has_only_the_cookie_is_asked_for_the_token(survey, visit):
    page = visit(survey, "concepts", expected="401")
    expect(page.get_by_text("No concepts yet")).to_be_visible()
    assert page.url == f"{survey.address}/#/concepts"
    page.evaluate("localStorage.clear()")
    page.reload()
    page.get_by_label("Token").fill(TOKEN)
    button(page, "Sign in").click()
    expect(page.get_by_text("No concepts yet")).to_be_visible()
