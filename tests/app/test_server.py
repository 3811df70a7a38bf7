import time

import httpx
import pytest
from starlette.testclient import TestClient, WebSocketDisconnect

from harness.browser import running_app
from shapelift.app import guard, jobs
from shapelift.app.server import create_app
from shapelift.core.images import encode_image
from shapelift.core.progress import report
from shapelift.demo.examples import astronaut, bracket


@pytest.fixture
def client():
    return TestClient(create_app(), base_url="http://127.0.0.1:8765")


def outcome(client, started):
    while "progress" in (state := client.get(f"/api/jobs/{started['job']}").json()):
        pass
    return state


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
    assert client.post("/api/sketch/vocabulary", headers=headers).status_code == status


def test_websockets_are_refused(client):
    with pytest.raises(WebSocketDisconnect), client.websocket_connect("/api/sketch/drag"):
        pass


def test_uploads_are_limited(client, monkeypatch):
    monkeypatch.setattr(guard, "MAX_UPLOAD_BYTES", 10)
    assert client.post("/api/files?name=a.obj", content=bytes(11)).status_code == 413
    assert client.post("/api/files?name=a.obj", content=iter([bytes(11)])).status_code == 411


def test_a_name_is_never_a_path(client, tmp_path):
    bracket().save(tmp_path / "a.json")
    before = (tmp_path / "a.json").read_bytes()
    named = client.post("/api/sketch/open", json={"file": str(tmp_path / "a.json")}).json()
    assert "no longer holds" in outcome(client, named)["error"]
    uploaded = client.post("/api/files", params={"name": str(tmp_path / "a.json")}, content=b"{").json()
    error = outcome(client, client.post("/api/sketch/open", json=uploaded).json())["error"]
    assert "a.json: cannot be read" in error and "/" not in error.partition(":")[0]
    assert (tmp_path / "a.json").read_bytes() == before
    assert client.get("/%2e%2e/server.py").status_code == 404


def test_a_job_can_be_cancelled(client):
    def work(_):
        for step in range(2000):
            report("Waiting", step, 2000)
            time.sleep(0.01)

    started = jobs.start(work)
    client.delete(f"/api/jobs/{started['job']}")
    assert outcome(client, started) == {"error": "Cancelled."}


def test_no_photo_stays_on_disk_when_the_app_stops_in_a_job(tmp_path):
    with (
        running_app(TMPDIR=str(tmp_path)) as (_, address),
        httpx.Client(base_url=address, trust_env=False) as client,
    ):
        uploaded = client.post("/api/files?name=me.png", content=encode_image(astronaut()), timeout=60).json()
        assert "job" in client.post("/api/sketch/open", json=uploaded, timeout=60).json()
        assert list(tmp_path.iterdir())
    assert not list(tmp_path.iterdir())
