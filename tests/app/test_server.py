import mimetypes
import threading

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.testclient import TestClient, WebSocketDisconnect

import shapelift
from harness.app_requests import Requests
from harness.browser import running_app
from shapelift.app import guard, jobs
from shapelift.app.files import file_name
from shapelift.app.server import create_app
from shapelift.app.store import Store, store
from shapelift.demo.examples import astronaut, bracket


@pytest.fixture
def client():
    return TestClient(create_app(), base_url="http://127.0.0.1:8765")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"host": "localhost:8765", "origin": "http://localhost:8765"}, 200),
        ({"host": "shop.example"}, 403),
        ({"host": "localhost.shop.example"}, 403),
        ({"origin": "http://shop.example"}, 403),
        ({"origin": "http://127.0.0.1:9999"}, 403),
        ({"origin": "null"}, 403),
    ],
)
def test_only_our_own_page_is_answered(client, headers, status):
    assert client.post("/api/upload-limit", headers=headers).status_code == status


def test_websockets_are_refused(client):
    with pytest.raises(WebSocketDisconnect), client.websocket_connect("/api/sketch/drag"):
        pass


def test_uploads_are_limited(client, monkeypatch):
    monkeypatch.setattr(guard, "MAX_UPLOAD_BYTES", 10)
    assert client.post("/api/files?name=a.obj", content=bytes(11)).status_code == 413
    assert client.post("/api/files?name=a.obj", content=iter([bytes(11)])).status_code == 411


def test_scripts_and_styles_have_their_types_whatever_the_system_says():
    for extension in (".js", ".css"):
        mimetypes.add_type("text/plain", extension)
    client = TestClient(create_app(), base_url="http://127.0.0.1:8765")
    assert client.get("/main.js").headers["content-type"].startswith("text/javascript")
    assert client.get("/styles/layout.css").headers["content-type"].startswith("text/css")


def test_a_name_is_never_a_path(client, tmp_path):
    bracket().save(tmp_path / "a.json")
    before = (tmp_path / "a.json").read_bytes()
    with pytest.raises(RuntimeError, match="no longer holds"):
        Requests(client).run("sketch/open", key=str(tmp_path / "a.json"))
    key = client.post("/api/files", params={"name": str(tmp_path / "a.json")}, content=b"{").json()
    with pytest.raises(RuntimeError, match=r"^[^/]*a\.json: cannot be read"):
        Requests(client).run("sketch/open", key=key)
    assert (tmp_path / "a.json").read_bytes() == before
    assert client.get("/%2e%2e/server.py").status_code == 404


@given(st.text())
def test_any_name_becomes_one_that_a_folder_can_hold(name):
    assert not set(file_name(name)) & set("/\\\0") and file_name(name)[0] != "."
    assert len(file_name(200 * name).encode()) <= 200


def test_a_value_of_the_wrong_kind_names_its_option(client):
    reply = client.post("/api/mesh/remesh", json={"key": "", "base": 2.5}).json()
    assert reply["option"] == "base" and "integer" in reply["error"]


def test_a_job_can_be_cancelled(client):
    asked = threading.Event()
    key = jobs.start(lambda _: [asked.wait() for _ in shapelift.track(range(2), "Waiting")])
    job = store.get(key, jobs.Job)
    client.delete(f"/api/jobs/{key}")
    asked.set()
    assert job.ended.wait(60) and job.outcome == {"error": "Cancelled."}


def test_what_a_page_holds_is_never_evicted_and_the_rest_goes():
    held = Store()
    shown, replaced = held.add("shown"), held.add("replaced")
    held.hold("page", {shown, replaced})
    held.hold("page", {shown})
    closed = []
    for number in range(50):
        closed.append(held.add(number))
        held.hold(f"tab {number}", {closed[-1]})
        held.release(f"tab {number}")
    held.discard(shown)
    assert held.hold("page", {shown, replaced, closed[0], closed[-1]}) == {replaced, closed[0]}


def test_no_photo_stays_on_disk_when_the_app_stops_in_a_job(tmp_path):
    with (
        running_app(TMPDIR=str(tmp_path)) as (_, address),
        httpx.Client(base_url=address, trust_env=False, timeout=120) as client,
    ):
        key = client.post("/api/files?name=me.png", content=shapelift.encode_image(astronaut())).json()
        assert client.post("/api/face/open", json={"keys": [key]}).is_success
        assert list(tmp_path.iterdir())
    assert not list(tmp_path.iterdir())
