import json
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from huggingface_hub import constants

from core.errors import InputError
from core.texts.labelled import read_labelled
from core.texts.options import ReadOptions
from orchestration.cluster.sites import ThisMachine
from orchestration.react import samples
from orchestration.react.plan import Options, make_plan

WORDS = " word" * 30
FILES = {
    "/hc3": "".join(
        json.dumps(
            {
                "question": f"q{n}",
                "human_answers": [f"h{n}{WORDS}", "Short.", f"again{n}{WORDS}"],
                "chatgpt_answers": [f"m{n}{WORDS}"] * (n % 5 > 0),
            }
        )
        + "\n"
        for n in range(200)
    ),
    "/raid": "id,adv_source_id,source_id,model,generation\n"
    + "".join(
        f"{model}{n},,q{n},{model},{model}{n}{WORDS}\n"
        for model in ("human", "mpt", "gpt2")
        for n in range(200)
    ),
    "/page": "<html>Sign in</html>",
}


class Publisher(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        name = self.path.removeprefix("/cut")
        body = FILES.get(name, "").encode()
        self.send_response(302 if name.startswith("/moved") else 200 if body else 404)
        self.send_header("Location", name.removeprefix("/moved"))
        self.send_header("Content-Length", str(len(body) + (name != self.path)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def publish(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(samples, "_PAIRS", 20)
    with HTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()

        def at(name, path):
            url = f"http://127.0.0.1:{server.server_port}{path}"
            monkeypatch.setenv(f"MITHRIDATE_{name.upper()}_URL", url)
            return server.asked

        yield at
        server.shutdown()


@pytest.mark.parametrize("name", ["hc3", "raid"])
def test_a_sample_is_pairs_from_all_over_the_file_and_is_downloaded_once(publish, name, tmp_path):
    asked = publish(name, f"/moved/{name}")
    path = samples.sample_named(Path(name))
    assert (samples.sample_named(Path(name)), asked) == (path, [f"/moved/{name}", f"/{name}"])
    assert (list(path.parent.iterdir()), path.is_relative_to(tmp_path)) == ([path], True)
    examples = read_labelled(path).examples
    assert Counter(each.label for each in examples) == {0: 20, 1: 20}
    assert set(Counter(each.group for each in examples).values()) == {2}
    assert {int(each.group[1:]) // 100 for each in examples} == {0, 1}


@pytest.mark.parametrize("path", ["/missing", "/cut/raid", "/page"])
def test_a_failed_download_is_explained_and_not_kept(publish, path, tmp_path):
    publish("raid", path)
    with pytest.raises(InputError, match=r"raid can't be downloaded .* yourself"):
        samples.sample_named(Path("raid"))
    assert not [each for each in tmp_path.rglob("*") if each.is_file()]


def test_a_run_takes_a_sample_and_the_users_own_test_file(publish, job, tmp_path):
    asked = publish("hc3", "/hc3")
    (tmp_path / "mine.csv").write_text("Essay;label\ncafé;human\nthé;ai", "cp1252")
    reading = ReadOptions("essay", encoding="cp1252")
    options = Options(
        Path("hc3"), Path("mine.csv"), None, "cpu", job.config, {"shots": 8}, reading=reading
    )
    plan = make_plan(options, tmp_path, ThisMachine().survey)
    assert len(plan.training.examples) == 8
    assert {each.text for each in plan.test.examples} == {"café", "thé"}
    assert (plan.record.reading, plan.record.is_sample) == (reading, True)
    (tmp_path / "hc3").mkdir()
    assert (samples.sample_named(Path("hc3")), asked) == (None, ["/hc3"])
