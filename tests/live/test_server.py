"""`qpsvm playground`, and what its server refuses."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
OPENING = json.dumps({"ask": "opening"})


def start(*words):
    command = [sys.executable, "-m", "qpsvm", "playground", "--no-browser", "--port", "0", *words]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@pytest.fixture(scope="module")
def address():
    with start(EXAMPLES / "textbook.csv", "--form", "li-soft", "--lam", "1/3") as process:
        yield urlsplit(process.stdout.readline().strip())
        process.terminate()


def request(address, method, path, body=None, **headers):
    headers = {"Content-Type": "application/json"} | {
        name.replace("_", "-"): value for name, value in headers.items()
    }
    with closing(HTTPConnection(address.netloc)) as connection:
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers


def test_it_opens_on_the_file_and_the_formulation(address):
    assert address.hostname == "127.0.0.1"
    status, body, _ = request(address, "POST", "/ask", OPENING, Origin=f"http://{address.netloc}")
    state = json.loads(body)["state"]
    assert status == 200
    assert state["points"] == [[0, 0, 0], [2, 2, 0], [2, 0, 1], [3, 0, 1]]
    assert (state["form"]["name"], state["form"]["lam"]) == ("li-soft", "1/3")


def test_the_page_may_load_nothing_from_elsewhere(address):
    status, _, headers = request(address, "GET", "/", Host=f"localhost:{address.port}")
    assert status == 200
    assert "default-src 'self'" in headers["Content-Security-Policy"]


@pytest.mark.parametrize(("method", "path"), [("GET", "/"), ("POST", "/ask")])
@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example:{}"},
        {"Host": "127.0.0.1.other.example:{}", "Origin": "http://127.0.0.1.other.example:{}"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
    ids=str,
)
def test_other_hosts_and_origins_are_refused(address, method, path, headers):
    headers = {name: value.format(address.port) for name, value in headers.items()}
    assert request(address, method, path, **headers)[0] == 403


@pytest.mark.parametrize(
    "path", ["/../server.py", "/%2e%2e/server.py", "/web/app.js", f"/{__file__}"]
)
def test_no_file_is_read_by_its_name(address, path):
    assert request(address, "GET", path)[0] == 404


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Content_Length": str(10**7)}, 413),
        ({"Content_Length": "9" * 5000}, 413),
        ({"Content_Length": "-1"}, 411),
        ({"Content_Type": "text/plain"}, 415),
    ],
)
def test_a_request_of_the_wrong_size_or_kind_is_not_read(address, headers, status):
    assert request(address, "POST", "/ask", **headers)[0] == status


@pytest.mark.parametrize(
    "body", [b"", b"\xff", b"[" * 100_000, b"null", b'{"ask": "exec"}'], ids=len
)
def test_nonsense_gets_a_sentence(address, body):
    assert "cannot take this" in json.loads(request(address, "POST", "/ask", body)[1])["refusal"]


@pytest.mark.slow(keep=0)
@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_ctrl_c_ends_it_quietly():
    with start() as process:
        assert request(urlsplit(process.stdout.readline().strip()), "GET", "/")[0] == 200
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 0


def test_a_port_in_use_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        ran = cli("playground", "--no-browser", "--port", port)
    assert ran.status == 2
    assert f"Cannot listen on port {port}" in ran.err


@pytest.mark.parametrize("option", ["--base=1", "--base=0", "--no-header"])
def test_an_option_on_reading_needs_a_file(cli, option):
    ran = cli("playground", option, "--no-browser")
    assert ran.status == 2
    assert "needs a file" in ran.err


@pytest.mark.slow(keep=0)
def test_more_than_two_features_are_refused_with_what_to_do(cli, tmp_path):
    (tmp_path / "wide.csv").write_text("a,b,c,label\n0,1,2,x\n3,5,4,y\n")
    ran = cli("playground", tmp_path / "wide.csv", "--no-browser")
    assert ran.status == 2
    assert "has 3 features. Keep two" in ran.err
