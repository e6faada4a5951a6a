import logging
import socket
import ssl
from contextlib import ExitStack, suppress

import httpx
import pytest

from nirdp.daemon import events
from nirdp.daemon.api import bodies, transport
from nirdp.daemon.api.app import ENDPOINTS

TOKEN = "a-token-of-proper-length"


def connect(daemon):
    return socket.create_connection((daemon.base_url.host, daemon.base_url.port), timeout=30)


def is_closed(connection):
    with suppress(ConnectionError):
        return connection.recv(1) == b""
    return True


def test_by_default_only_http_is_on_and_on_loopback(daemon):
    assert daemon.server.url.startswith("http://127.0.0.1:")
    assert daemon.server.modbus_port is None


def test_a_page_of_another_site_can_neither_measure_nor_read(daemon):
    port = daemon.base_url.port
    for headers in [
        {"Host": f"other.example:{port}"},
        {"Host": f"localhost.other.example:{port}"},
        {"Host": f"other.example:{port}", "Origin": f"http://other.example:{port}"},
        {"Origin": "https://other.example"},
        {"Origin": f"http://127.0.0.1:{port + 1}"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
    ]:
        for method in ("GET", "POST", "OPTIONS"):
            assert daemon.request(method, "/v1/measurements", headers=headers).status_code == 403
    own = {"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}
    assert daemon.post("/v1/measurements", headers=own).json()["id"] == 1
    link = daemon.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    assert "frame-ancestors 'none'" in link.headers["content-security-policy"]


def test_with_a_token_every_route_with_data_needs_it_and_no_log_has_it(start, home, caplog):
    caplog.set_level(logging.DEBUG, "nirdp")
    (home / "token").write_text(f"{TOKEN}\r\n", "utf-8-sig")
    daemon = start('[daemon]\ntoken_file = "token"\nnames = ["Box.example"]')
    open_paths = set()
    for endpoint in ENDPOINTS:
        path = endpoint.path.replace(":int", "").format_map(
            {"reading_id": 1, "calibration_id": 1, "draft_id": 1, "number": 1, "name": "api.js"}
        )
        if daemon.request(endpoint.method, path).status_code != 401:
            open_paths.add(path)
    assert open_paths == {"/", "/page/api.js", "/healthz", "/openapi.json"}
    assert daemon.get(f"/v1/status?token={TOKEN}").status_code == 401
    for wrong in (f"Bearer {TOKEN}x", "Bearer", f"Basic {TOKEN}", b"Bearer \xe9"):
        assert daemon.get("/v1/status", headers={"Authorization": wrong}).status_code == 401
    daemon.headers = {"Authorization": f"Bearer {TOKEN}", "Host": "box.example"}
    assert daemon.measure()["id"] == 1
    assert "Reading 1" in caplog.text
    assert TOKEN not in caplog.text + (home / "daemon.json").read_text()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ('[daemon]\nhost = "0.0.0.0"', "needs a token"),
        ('[daemon]\nhost = ""', "needs a token"),
        ('[daemon]\nnames = ["proxy.example"]', "needs a token"),
        ('[daemon]\ntoken_file = "empty"', "20 or more"),
        ('[daemon]\ntoken_file = "missing"', "Cannot read"),
        ('[daemon]\ncertificate_file = "empty"', "for TLS"),
        ("[daemon]\nprot = 1", "prot"),
        ('[daemon.modbus]\nhost = "0.0.0.0"', "clients"),
        ('[daemon.modbus]\nclients = ["plc"]', "plc"),
        ('[daemon.mqtt]\nhost = "127.0.0.1"\ntopic = "a/#"', "topic"),
        ("[daemon.interval]\nseconds = 0", "seconds"),
    ],
)
def test_unsafe_or_wrong_settings_stop_it_before_it_listens(
    nirdp, home, monkeypatch, settings, words
):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("nirdp.daemon.logs.log_to_stderr", lambda: None)
    monkeypatch.setattr("nirdp.daemon.memory.keep_heap_small", lambda: None)
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("It listened."))
    (home / "empty").touch()
    (home / "settings.toml").write_text(settings)
    outcome = nirdp("serve", "--device", "sim")
    assert outcome.code == 1
    assert words in outcome.err


def test_tls_and_a_command_through_it(start, certificate, home, nirdp):
    (home / "token").write_text(TOKEN)
    url = start(
        '[daemon]\ncertificate_file = "cert.pem"\nkey_file = "key.pem"\ntoken_file = "token"'
    ).server.url
    trusting = ssl.create_default_context(cafile=certificate)
    assert url.startswith("https:")
    assert httpx.get(f"{url}/healthz", verify=trusting, trust_env=False).status_code == 200
    assert nirdp("measure", "--format", "json").records[0]["status"] == "ok"


def test_bodies_are_limited_whether_or_not_they_say_their_size(daemon, monkeypatch):
    large = b" " * (bodies.MAX_JSON_BYTES + 1)
    assert daemon.post("/v1/measurements", content=large).status_code == 413
    assert daemon.post("/v1/measurements", content=iter([large])).status_code == 413
    with connect(daemon) as connection:
        connection.sendall(
            b"POST /v1/predictions HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999\r\n\r\n"
        )
        assert connection.recv(99).startswith(b"HTTP/1.1 413")
    monkeypatch.setattr(bodies, "MAX_HELD_BYTES", len(large) - 1)
    assert daemon.post("/v1/predictions", content=large).status_code == 503
    monkeypatch.setattr(bodies, "BODY_S", 0.05)
    with connect(daemon) as connection:
        connection.sendall(
            b"POST /v1/measurements HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n"
        )
        assert connection.recv(99).startswith(b"HTTP/1.1 408")
    assert daemon.get("/v1/measurements").json()["items"] == []


def test_streams_are_limited_and_a_closed_one_frees_its_place(daemon, monkeypatch, until):
    monkeypatch.setattr(events, "MAX_STREAMS", 2)
    with ExitStack() as opened:
        codes = [
            opened.enter_context(daemon.stream("GET", "/v1/events")).status_code for _ in "abc"
        ]
    assert codes == [200, 200, 503]
    until(lambda: len(daemon.server.daemon.events) == 0)


def test_connections_are_limited(daemon, monkeypatch):
    monkeypatch.setattr(transport, "MAX_CONNECTIONS", 1)
    daemon.get("/healthz")
    with connect(daemon) as second:
        assert is_closed(second)
    assert daemon.get("/healthz").status_code == 200


def test_a_connection_that_never_finishes_its_request_is_closed(daemon, monkeypatch):
    monkeypatch.setattr(transport, "IDLE_S", 0.05)
    with connect(daemon) as connection:
        connection.sendall(b"GET /healthz HT")
        assert is_closed(connection)


def test_endless_headers_are_cut_off(daemon, monkeypatch):
    monkeypatch.setattr(transport, "IDLE_S", 3600)
    with connect(daemon) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nX: " + b"x" * transport.MAX_HEADER_BYTES)
        assert is_closed(connection)
