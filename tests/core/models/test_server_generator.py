"""Failures that a real server can't be made to show on demand."""

import json
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from core.errors import InputError, MithridateError
from core.models.generators import server_backend
from core.models.generators.protocol import Completion, Request
from core.models.generators.settings import GeneratorSettings

OK = (200, json.dumps({"choices": [{"message": {"content": "Hi."}, "finish_reason": "stop"}]}))


@pytest.fixture
def server(monkeypatch):
    state = SimpleNamespace(script=[], seen=[], pauses=[])
    over = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            payload = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            state.seen.append((self.path, self.headers["Authorization"], payload["seed"]))
            status, body = state.script.pop(0)
            if body == "hang":
                over.wait()
                return
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.send_header("Retry-After", "9999" if status == 429 else "")
            self.end_headers()
            with suppress(ConnectionError):
                while body == "trickle" and not over.wait(0.05):
                    self.wfile.write(b" ")
                self.wfile.write(body.encode())

    def ask(*script, **settings):
        state.script = list(script)
        settings = {"url": f"http://127.0.0.1:{http.server_port}/v1/", **settings}
        generator = server_backend.ServerGenerator(GeneratorSettings(**settings))
        return generator.complete([Request("system", "user", 8, 7)])[0]

    monkeypatch.setattr(server_backend, "sleep", state.pauses.append)
    state.ask = ask
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()
        yield state
        over.set()
        http.shutdown()


def test_passing_faults_are_retried_after_growing_pauses(server):
    assert server.ask((503, ""), (500, ""), (429, ""), OK) == Completion("Hi.")
    assert server.pauses == [0.5, 1, 30]
    assert server.seen == [("/v1/chat/completions", None, 7)] * 4


@pytest.mark.parametrize("fault", ["hang", "trickle"])
def test_time_outs_are_retried_a_bounded_number_of_times(server, fault):
    with pytest.raises(MithridateError, match=r"failed 2 times \(ReadTimeout\)"):
        server.ask((200, fault), (200, fault), OK, retries=1, timeout_seconds=0.3)


def test_a_server_that_is_down(server):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(MithridateError, match="Check that it is running"):
            server.ask(url=f"http://127.0.0.1:{unheard.getsockname()[1]}/v1")


@pytest.mark.parametrize(
    "body", ["", '{"choices": []}', '{"choices": [{"message": {"content": null}}]}']
)
def test_empty_replies_are_left_to_the_gate(server, body):
    assert server.ask((200, body)) == Completion("")


@pytest.mark.parametrize(
    "reply", [(401, "bad key sesame"), (307, ""), (200, "<html>"), (200, "[]")]
)
def test_a_wrong_address_or_key_is_not_retried_and_the_key_is_not_shown(server, monkeypatch, reply):
    monkeypatch.setenv("MY_KEY", "sesame")
    with pytest.raises(InputError, match=r"generator\.url") as caught:
        server.ask(reply, api_key_variable="MY_KEY")
    assert server.seen == [("/v1/chat/completions", "Bearer sesame", 7)]
    assert "sesame" not in str(caught.value)


def test_no_key_or_proxy_is_taken_from_the_environment_unasked(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sesame")
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{unheard.getsockname()[1]}")
        assert server.ask(OK) == Completion("Hi.")
    assert server.seen[0][1] is None


def test_a_mistyped_address(server):
    with pytest.raises(InputError, match="not an address"):
        server.ask(url="http://127.0.0.1:PORT/v1")
