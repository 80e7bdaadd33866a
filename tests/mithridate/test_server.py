"""The server on a real loopback socket."""

import _thread
import gzip
import json
import logging
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import quote

import httpx
import pytest
import torch
from typer.testing import CliRunner

from core.d3m.score import Chunk, Subject, Values
from core.detection.calibration import Calibration
from core.detection.loading import load_saved
from core.detection.method import Method
from core.detection.results import Scored
from core.detection.verdicts import Rule
from core.detection.zero_shot import ZeroShot
from core.errors import InputError
from mithridate.cli import app
from mithridate.server.address import TOKEN_VARIABLE, listen, token_for
from mithridate.server.limits import Limits
from mithridate.server.running import serving
from mithridate.server.schema import Answer
from mithridate.server.scoring import ScoringQueue
from orchestration.progress import redirect_remarks
from tests.support.documents import docx_bytes, pdf_bytes
from tests.support.zero_shot import SENTENCES, TEXT

TOKEN = "a-token-for-these-tests"
SMALL = Limits(body_bytes=2000, texts=3, characters=600, requests=2, held_bytes=3000)
RULE = Rule(Calibration(fingerprint="", provenance={}, scores={20: list(range(199))}), True)


class Scripted(Method):
    """Flags a text that says "machine", fails on "crash", and stays on "wait" until let go."""

    section_words = 39

    def __init__(self):
        self.seen, self.let_go = [], threading.Event()

    def _begin(self, text, normalised):
        self.seen.append(normalised.split()[0])
        if "crash" in text:
            raise ValueError(text)
        if "wait" in text:
            assert self.let_go.wait(60)
        return Scored(250.0 if "machine" in text else 5.0, len(normalised.split()), 0.5)


def until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


@contextmanager
def started(method, token=None, limits=SMALL):
    """A client, with the server's log as its `log`."""
    log = []
    with (
        ThreadPoolExecutor() as threads,
        redirect_remarks(log.append),
        listen("127.0.0.1", 0) as ear,
    ):
        url = f"http://127.0.0.1:{ear.getsockname()[1]}"
        with (
            serving(ear, method, RULE, {"detector": "scripted"}, token, limits) as queue,
            httpx.Client(base_url=url, trust_env=False, timeout=60) as client,
        ):
            threads.submit(queue.work)
            client.log, client.queue = log, queue
            yield client


@pytest.fixture(scope="module")
def method():
    return Scripted()


@pytest.fixture(scope="module")
def server(method):
    with started(method) as client:
        yield client


@pytest.fixture
def client(server, method):
    method.seen.clear()
    method.let_go.clear()
    yield server
    method.let_go.set()
    assert detect(server, TEXT).status_code == 200  # whatever was done to it


def detect(client, *texts, **headers):
    return client.post("/v1/detect", json={"texts": texts}, headers=headers)


def upload(client, name, content):
    return client.post("/v1/detect-file", content=content, headers={"File-Name": quote(name)})


def begin(client, body):
    """A request whose connection is the test's to stall or to close."""
    connection = socket.create_connection(("127.0.0.1", client.base_url.port), 60)
    head = "POST /v1/detect HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
    return connection


@pytest.fixture
def as_a_process(monkeypatch):
    """Undoes what `serve` does to its process. One thread is far quicker on busy cores."""
    monkeypatch.setenv(TOKEN_VARIABLE, TOKEN)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    handlers = {each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)}
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    yield
    torch.set_num_threads(threads)
    logging.disable(logging.NOTSET)
    for each, handler in handlers.items():
        signal.signal(each, handler)


def test_32_clients_get_the_command_s_answers_and_ctrl_c_is_clean(root, tmp_path, as_a_process):
    model = shutil.copytree(root / "tests/stored/v1/detector", tmp_path / "detector")
    scores = {20: [n / 50 - 2 for n in range(199)]}
    fingerprint = load_saved(model).fingerprint
    Calibration(fingerprint=fingerprint, provenance={}, scores=scores).write(model)
    texts = [" ".join([*SENTENCES[: 1 + n % 5], *[f"tin{n % 20}"] * (n // 5)]) for n in range(32)]
    rows = [json.dumps({"id": str(n), "text": text}) for n, text in enumerate(texts)]
    (tmp_path / "in.jsonl").write_text("\n".join(rows))
    options = ["--model", str(model), "--fpr", "0.5"]
    done = CliRunner().invoke(
        app, ["detect", str(tmp_path / "in.jsonl"), *options, "--format=jsonl"]
    )
    expected = list(map(json.loads, done.stdout.splitlines()))
    assert len({each["score"] for each in expected}) > 16 and any(x["spans"] for x in expected)

    log, together = [], threading.Barrier(32)

    def ask(client, number):
        together.wait(60)
        return client.post("/v1/detect", json={"texts": [texts[number]], "ids": [str(number)]})

    def ask_all():
        url = until(lambda: [x.split()[2] for x in log if x.startswith("Serving")])[0]
        try:
            headers = {"Authorization": f"Bearer {TOKEN}"}
            with httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as client:
                return list(threads.map(ask, [client] * 32, range(32)))
        finally:
            _thread.interrupt_main()

    with ThreadPoolExecutor(33) as threads, redirect_remarks(log.append):
        answers = threads.submit(ask_all)
        served = CliRunner().invoke(app, ["serve", *options, "--port", "0"], catch_exceptions=False)
    assert [each.json()["results"] for each in answers.result()] == [[x] for x in expected]
    assert (served.exit_code, served.output, log[-1]) == (0, "", "Stopped.")
    assert log[0].startswith("Serving at http://127.0.0.1:") and TOKEN not in "".join(log)


def test_the_schema_describes_the_answer(client):
    answer = detect(client, TEXT, TEXT + " A machine.", "").json()
    assert Answer.model_validate(answer).model_dump(exclude_unset=True) == answer
    verdicts = [(each["id"], each["verdict"]) for each in answer["results"]]
    assert verdicts == [("0", "human"), ("1", "machine"), ("2", "undecided")]
    assert list(client.get("/openapi.json").json()["paths"]) == ["/v1/detect", "/v1/detect-file"]


def test_a_file_gets_its_text_s_answer_and_a_table_one_for_each_row(client):
    [pasted] = detect(client, TEXT).json()["results"]
    assert upload(client, "é 1.txt", TEXT).json()["results"] == [pasted | {"id": "é 1.txt"}]
    rows = upload(client, "a.csv", "id,text\n007,One.\nb,Two more.").json()["results"]
    assert [(each["id"], each["words"]) for each in rows] == [("007", 1), ("b", 2)]


def test_word_and_pdf_files_are_read_but_not_unpacked_past_the_limit():
    with started(Scripted(), limits=Limits(unpacked_bytes=100_000)) as client:
        [pasted] = detect(client, TEXT).json()["results"]
        for name, content in (("a.docx", docx_bytes([TEXT])), ("a.pdf", pdf_bytes([TEXT]))):
            [read] = upload(client, name, content).json()["results"]
            assert (read["verdict"], read["words"]) == ("human", pasted["words"])
        swollen = upload(client, "a.csv.gz", gzip.compress(b"text\n" + b"a" * 200_000))
        assert (swollen.status_code, "more than" in swollen.json()["detail"]) == (422, True)


def test_a_lone_surrogate_is_answered(client):
    body = json.dumps({"texts": [TEXT + "\ud800"], "ids": ["\udfff"]})
    headers = {"Content-Type": "application/json"}
    answer = client.post("/v1/detect", content=body, headers=headers)
    assert answer.json()["results"][0]["id"] == "\udfff"


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ('{"texts": ["secret"', 422),
        ('{"text": "secret"}', 422),
        ('{"texts": []}', 422),
        ('{"texts": ["secret", 1]}', 422),
        ('{"texts": ["secret"], "ids": ["a", "b"]}', 422),
        ('{"texts": ["secret"], "\\ud800": 1}', 422),
        (b"\xff secret", 400),
        ("[" * 1999, (400, 422)),  # by the depth at which Python's parser gives up
        ('{"texts": ["a", "b", "c", "secret"]}', 413),
        (json.dumps({"texts": ["secret " * 100]}), 413),
        (" " * 2001, 413),
        ([b" " * 700] * 3, 413),  # in chunks, with no length given
        ('{"texts": ["crash secret"]}', 500),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_is_refused_and_never_quoted(client, body, status):
    body = iter(body) if isinstance(body, list) else body
    answer = client.post("/v1/detect", content=body, headers={"Content-Type": "application/json"})
    assert answer.status_code in (status if isinstance(status, tuple) else [status])
    assert "secret" not in answer.json()["detail"]


def test_the_log_has_no_text_or_name_even_in_a_traceback(client, caplog):
    client.log.clear()
    assert upload(client, "secret.docx", "secret").status_code == 422
    assert upload(client, "secret.exe", "secret").status_code == 422
    assert client.get("/secret?secret").status_code == 404
    assert upload(client, "secret.txt", "crash secret").status_code == 500
    until(lambda: any("/v1/detect-file 500" in line for line in client.log))
    log = "\n".join(client.log) + caplog.text
    assert "ValueError" in log and "(another path) 404" in log and "secret" not in log


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9"}, 200),
        ({"Host": "[::1]"}, 200),
        ({"Host": "localhost.example"}, 400),
        ({"Host": "["}, 400),
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
        ({"Host": "localhost:9", "Origin": "http://localhost:8"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_other_names_and_other_sites_are_refused(client, headers, status):
    assert detect(client, TEXT, **headers).status_code == status


def test_any_address_but_loopback_takes_a_token(monkeypatch):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
    assert [token_for(each) for each in ("127.0.0.1", "::1")] == [None, None]
    assert len({token_for(each) for each in ("0.0.0.0", "::", "192.0.2.1")} - {None}) == 3
    monkeypatch.setenv(TOKEN_VARIABLE, "")
    with pytest.raises(InputError, match="16 or more"):
        token_for("0.0.0.0")


def test_the_token_is_checked_and_a_stalled_body_is_cut_off():
    with started(Scripted(), TOKEN, Limits(patience=0.2, slowest=1)) as client:
        assert detect(client, TEXT).status_code == 401
        for wrong in (f"Bearer {TOKEN}x", f"Basic {TOKEN}", b"Bearer \xff"):
            assert detect(client, TEXT, Authorization=wrong).status_code == 401
        assert client.get("/", headers={"Host": "proxy.example"}).status_code == 200
        with socket.create_connection(("127.0.0.1", client.base_url.port), 60) as slow:
            head = f"POST /v1/detect HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {TOKEN}\r\n"
            slow.sendall(f"{head}Content-Length: 9000\r\n\r\n".encode() + b" " * 1000)
            assert slow.makefile("rb").read().startswith(b"HTTP/1.1 408")


def test_a_full_queue_says_429_and_a_client_that_leaves_frees_its_place(client, method):
    with begin(client, '{"texts": ["wait"]}') as first:
        until(lambda: method.seen)
        with begin(client, '{"texts": ["abandoned"]}'):
            until(lambda: len(client.queue._jobs) == 2)
            refused = detect(client, "refused")
            assert (refused.status_code, refused.headers["Retry-After"]) == (429, "5")
        until(lambda: any("dropped" in line for line in client.log))
        method.let_go.set()
        assert first.recv(12) == b"HTTP/1.1 200"
    assert detect(client, "last").status_code == 200
    assert method.seen == ["wait", "last"]


def test_bodies_may_not_fill_the_memory_together(client, method):
    with begin(client, '{"texts": ["wait"]}'.ljust(1900)) as first:
        until(lambda: method.seen)
        assert upload(client, "a.txt", " " * 1900).status_code == 429
        method.let_go.set()
        assert first.recv(12) == b"HTTP/1.1 200"


def test_those_still_waiting_are_told_when_it_stops():
    method = Scripted()
    with started(method) as client, begin(client, '{"texts": ["wait"]}') as waiting:
        until(lambda: method.seen)
        client.queue.close()
        method.let_go.set()
        assert waiting.recv(12) == b"HTTP/1.1 503"


def drain(queue, last):
    last.add_done_callback(lambda _: queue.close())
    queue.work()
    return last.result()


def test_requests_take_turns():
    queue = ScoringQueue(method := Scripted())
    many = queue.submit(["many1", "many2", "many3"])
    queue.submit(["few1", "few2"])
    drain(queue, many)
    assert method.seen == ["few1", "many1", "few2", "many2", "many3"]


def test_a_long_text_gives_way_between_sections_and_is_dropped_there():
    class Interrupted(Scripted):
        def _begin(self, text, normalised):
            if not self.seen:
                queue.submit(["short"])
            if len(self.seen) == 2:
                book.cancel()
            return super()._begin(text, normalised)

    queue = ScoringQueue(method := Interrupted())
    book, other = queue.submit(["book " * 39 * 5]), queue.submit(["other " * 39 * 5])
    assert drain(queue, other) == [Scripted().score("other " * 39 * 5)]
    assert method.seen == ["book", "short", "book", *["other"] * 5]


def test_so_does_a_text_that_is_perturbed(scorers):
    chosen = {"scorer": {"model": scorers["scorer"]}, "perturbations": {"count": 100}}
    settings = ZeroShot.choose("log-prob", "cpu", None, chosen).settings

    class Perturbing(Scripted):
        section_words = 0

        def _begin(self, text, normalised):
            return Subject(text, 9, settings) if text == TEXT else super()._begin(text, normalised)

        def _chunk(self, subject, index):
            if not self.seen:
                queue.submit(["short"])
            self.seen.append(index)
            return Chunk(Values(0, [index]), None, [0])

    queue = ScoringQueue(method := Perturbing())
    [scored] = drain(queue, queue.submit([TEXT]))
    assert method.seen[:3] == [0, "short", 1] and scored == method.score(TEXT)


def test_a_taken_port_is_explained_before_anything_heavy_is_imported(client):
    command = [sys.executable, "-X", "importtime", "-m", "mithridate", "serve", "--port"]
    port = str(client.base_url.port)
    done = subprocess.run([*command, port], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, f"Port {port} is taken" in done.stderr) == (2, True)
    assert not imported & {"torch", "fastapi", "ray"}
