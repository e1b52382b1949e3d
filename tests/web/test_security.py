import json
from collections import defaultdict
from urllib.parse import unquote

import httpx
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error

from rarefind.errors import InvalidInputError
from rarefind.web.security import Access
from tests.pictures import save_picture
from tests.systems import CAN_LINK
from tests.web.helpers import HOSTILE_NAME, TOKEN


@pytest.fixture
def stranger(survey):
    with httpx.Client(base_url=survey.address, trust_env=False) as client:
        yield client


@pytest.fixture
def spec(survey):
    return survey.api.get(f"{survey.address}/openapi.json").json()


def test_nothing_is_served_without_the_token(survey, stranger, spec, ids):
    names = defaultdict(int, key=survey.start(like=[{"id": ids["north0"]}]))
    routes = [("get", path) for path in ("/", "/docs", "/openapi.json", "/unknown")]
    for path, methods in spec["paths"].items():
        routes += [(method, path.format_map(names)) for method in methods]
    cookie = f"rarefind-{stranger.base_url.port}"
    for headers in [
        {},
        {"Authorization": "Bearer wrong"},
        {"Authorization": "Bearer"},
        {"Authorization": "Bearer é".encode()},
        {"Cookie": f"{cookie}=wrong"},
        {"Cookie": f"{cookie}="},
    ]:
        for method, path in routes:
            reply = stranger.request(method, path, headers=headers, json={"yes": [ids["north0"]]})
            assert reply.status_code == 401, (method, path, headers)
    assert stranger.get("/?token=wrong").status_code == stranger.get("/?token=").status_code == 401
    assert stranger.get("/static/%2e%2e/security.py").status_code == 404
    assert survey.photos.log_length == 0


def test_the_link_is_traded_for_a_cookie_and_a_proof_and_neither_works_alone(stranger):
    reply = stranger.get("/", params={"token": TOKEN})
    granted = dict(httpx.URL(reply.headers["location"]).params)
    assert (reply.status_code, [*granted]) == (303, ["proof"])
    assert "HttpOnly" in reply.headers["set-cookie"]
    assert TOKEN not in str(reply.headers)
    assert stranger.get("/api/v1/activity", params=granted).json()["images"] == 19

    # The cookie is what another server on this host is sent.
    for path in "/api/v1/activity", "/openapi.json":
        assert stranger.get(path).status_code == 401
    for path in "/", "/?token=", "/?token=wrong":
        reply = stranger.get(path)
        assert granted["proof"] not in reply.text + str(reply.headers)
    stranger.cookies.clear()
    assert stranger.get("/api/v1/activity", params=granted).status_code == 401


def test_only_the_owner_can_name_a_path(survey, stranger, spec, tmp_path):
    routes = [
        (method, path.format_map(defaultdict(int)))
        for path, methods in spec["paths"].items()
        for method, about in methods.items()
        if "owner" in about["tags"][0] or path.endswith("/folder")
    ]
    assert len(routes) == 11
    for headers in {}, {"X-Rarefind-Owner": TOKEN}, {"X-Rarefind-Owner": survey.access.proof}:
        for method, path in routes:
            body = {"folder": str(tmp_path)}
            reply = survey.api.request(method, survey.address + path, json=body, headers=headers)
            assert reply.status_code == 403, path
    link = stranger.get("/", params={"token": survey.access.new_ticket()}).headers["location"]
    granted = httpx.URL(link).params
    owner = {"X-Rarefind-Owner": granted["owner"]}
    wanted = {"folder": str(tmp_path), "proof": granted["proof"]}
    assert stranger.get("/api/v1/disk", params=wanted, headers=owner).json()["path"] == str(
        tmp_path
    )


def test_a_ticket_signs_in_once():
    access = Access(TOKEN)
    ticket = access.new_ticket()
    assert not access.is_token(ticket)
    assert [access.redeem(ticket), access.redeem(ticket)] == [True, False]


@pytest.mark.parametrize("token", ["", "  ", "naïve", "a\nb"])
def test_an_unusable_token_is_refused(token):
    with pytest.raises(InvalidInputError, match="token"):
        Access(token)


def test_other_sites_are_refused_even_with_the_token(survey, ids):
    marks = f"/searches/{survey.start(like=[{'id': ids['north0']}])}/marks"
    for headers in [
        {"Origin": "https://other.invalid"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "other.invalid"},
        {"Host": "other.invalid", "Origin": "http://other.invalid"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ]:
        assert (
            survey.api.post(marks, json={"yes": [ids["north0"]]}, headers=headers).status_code
            == 403
        )
        assert survey.api.get("/collection", headers=headers).status_code == 403
    assert survey.photos.log_length == 0
    assert survey.api.get("/collection", headers={"Origin": survey.address}).status_code == 200
    assert survey.api.get(survey.address + "/", headers={"Sec-Fetch-Site": "cross-site"}).is_success


@pytest.mark.parametrize(
    ("header", "on_loopback", "on_all_addresses"),
    [
        ("localhost:9000", True, True),
        ("[::1]:8377", True, True),
        ("Proxy.invalid", True, True),
        ("192.0.2.7:8377", False, True),
        ("localhost.other.invalid", False, False),
        ("other.invalid@localhost", False, False),
        ("localhost/other", False, False),
        ("localhost:port", False, False),
        ("[", False, False),
        ("", False, False),
    ],
)
def test_which_hosts_are_known(header, on_loopback, on_all_addresses):
    known = [
        Access(TOKEN, host, ["proxy.invalid"]).knows_host(header)
        for host in ("127.0.0.1", "0.0.0.0")
    ]
    assert known == [on_loopback, on_all_addresses]


def test_a_path_is_never_taken_for_an_id_or_a_folder(survey, ids, survey_folder, tmp_path):
    search = f"/searches/{survey.start(like=[{'id': ids['north0']}])}"
    private = save_picture(tmp_path / "private" / "secret.jpg", 77)
    api, indexed = survey.api, survey_folder / "north" / "north0.jpg"
    for path in map(str, (private, indexed, private.with_name("absent.jpg"))):
        replies = [
            api.get("/images/picture", params={"id": path}),
            api.get("/images/file", params={"id": path}),
            api.post("/searches", json={"like": [{"id": path}]}),
            api.post("/searches", json={"like": [{"id": path, "box": [0, 0, 1, 1]}]}),
            *(api.post(f"{search}/marks", json={kind: [path]}) for kind in ("yes", "no", "clear")),
            api.post(f"{search}/marks", json={"boxes": {path: [0, 0, 1, 1]}}),
            api.post(f"{search}/event", json={"id": path}),
            api.post(f"{search}/results", json={"seen": [path]}),
            api.post(f"{search}/results", json={"filters": {"without": [path]}}),
            api.get(f"{search}/export", params={"filters": json.dumps({"without": [path]})}),
        ]
        assert {(r.status_code, r.json()["detail"][:19]) for r in replies} == {
            (404, "No image has the id")
        }
    if CAN_LINK:
        (tmp_path / "link").symlink_to(survey_folder)
    for folder in (f"{private.parent}/", f"{tmp_path}/link/", f"{survey_folder}/north/../", "~/"):
        assert api.get("/folders", params={"within": folder}).status_code == 404
        assert api.post("/images/browse", json={"filters": {"folder": folder}}).status_code == 404
    assert api.get(f"{search}/export", params={"format": "copies"}).status_code == 422
    assert survey.photos.log_length == 0


def test_an_imported_path_that_is_no_picture_is_not_served(serve, photos, tmp_path):
    (tmp_path / "notes.jpg").write_text("private")
    photos.add_vectors(["a"], [[1] * photos.status().dimensions], [tmp_path / "notes.jpg"])
    reply = serve(photos.path).api.get("/images/file?id=a")
    assert (reply.status_code, "private" in reply.text) == (400, False)


def test_names_stay_text_in_headers(survey, ids):
    image = ids[HOSTILE_NAME.removesuffix(".jpg")]
    reply = survey.api.get("/images/file", params={"id": image})
    assert reply.headers["content-type"] == "application/octet-stream"
    assert reply.headers["x-content-type-options"] == "nosniff"
    kind, _, name = reply.headers["content-disposition"].partition("; filename*=UTF-8''")
    assert (kind, unquote(name), set(name) & set("<>\"'; ")) == ("attachment", HOSTILE_NAME, set())
    key = survey.start(like=[{"id": image}])
    survey.api.patch(f"/searches/{key}", json={"name": '../é"; x=1'})
    disposition = survey.api.get(f"/searches/{key}/export").headers["content-disposition"]
    assert disposition == "attachment; filename*=UTF-8''.._%C3%A9%22%3B%20x%3D1.csv"


def test_schemathesis_finds_no_server_error(survey, spec, ids):
    """Most requests name a real search and real images, so that they get past the first check."""
    key = survey.start(like=[{"id": ids["north0"]}])
    schema = schemathesis.openapi.from_dict(spec)
    schema.config.generation.update(modes=list(schemathesis.GenerationMode))
    known, statuses = list(ids.values()), set()

    def with_real_ids(value, name=None):
        if isinstance(value, dict):
            return {field: with_real_ids(each, field) for field, each in value.items()}
        if isinstance(value, list):
            return [with_real_ids(each, name) for each in value]
        is_id = name in ("id", "yes", "no", "clear", "seen", "without") and isinstance(value, str)
        return known[len(value) % len(known)] if is_id and len(value) % 4 != 3 else value

    def check(case):
        if "key" in (case.path_parameters or {}) and len(str(case.path_parameters["key"])) % 4 != 3:
            case.path_parameters["key"] = key
        case.body, case.query = with_real_ids(case.body), with_real_ids(case.query)
        headers = {"Authorization": f"Bearer {TOKEN}"}
        reply = case.call_and_validate(
            base_url=survey.address, headers=headers, checks=[not_a_server_error]
        )
        statuses.add(reply.status_code)

    quick = settings(max_examples=20, phases=[Phase.generate], suppress_health_check=HealthCheck)
    for operation in (found.ok() for found in schema.get_all_operations()):
        for mode in schemathesis.GenerationMode:
            if mode.is_positive or operation.body or operation.query:
                quick(given(operation.as_strategy(generation_mode=mode))(check))()
    assert {200, 404, 422} <= statuses
