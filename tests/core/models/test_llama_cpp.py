"""A real OpenAI-compatible server."""

import shutil
import subprocess
from contextlib import suppress
from dataclasses import replace

import httpx
import pytest
import tomli_w
from pyarrow import parquet

from core.errors import InputError, MithridateError
from core.models.generators.protocol import Request
from core.models.generators.server_backend import ServerGenerator
from core.models.generators.settings import GeneratorSettings
from core.texts.passages import opening
from orchestration.react.demo import demo_examples
from tests.support import gguf_file, tiny
from tests.support.runs import Run, free_port, wait_until

KEY = "open-sesame"
QUESTION = Request("Answer briefly.", "What is the capital of France?", 40, 1)


@pytest.fixture(scope="module")
def served(root, smol, tmp_path_factory):
    program = shutil.which("llama-server", path=root / ".tools/llama/bin") or shutil.which(
        "llama-server"
    )
    if not program:
        pytest.skip("llama-server is missing: `make test` installs it where there is micromamba")
    model = tmp_path_factory.mktemp("llama") / "smol.gguf"
    gguf_file.convert(smol, model)
    port = free_port()
    command = [program, "-m", model, "--host", "127.0.0.1", "--port", str(port), "--api-key", KEY]
    with subprocess.Popen(
        [*command, "-c", "4096", "-t", "2"], stderr=subprocess.DEVNULL
    ) as process:

        def ready():
            assert process.poll() is None
            with suppress(httpx.TransportError):
                return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

        try:
            wait_until(ready, pause=0.2)
            yield {"url": f"http://127.0.0.1:{port}/v1", "api_key_variable": "LLAMA_KEY"}
        finally:
            process.kill()


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("LLAMA_KEY", KEY)


def test_answers_come_back_in_order(served):
    generator = ServerGenerator(GeneratorSettings(**served, temperature=0.1))
    answer, cut = generator.complete([QUESTION, replace(QUESTION, max_tokens=2)])
    assert "Paris" in answer.text
    assert (answer.cut_off, cut.cut_off) == (False, True)


def test_a_time_out_and_a_missing_key(served):
    hasty = ServerGenerator(GeneratorSettings(**served, timeout_seconds=0.001, retries=1))
    with pytest.raises(MithridateError, match=r"failed 2 times \(\w+Timeout"):
        hasty.complete([QUESTION])
    with pytest.raises(InputError, match="HTTP 401"):
        ServerGenerator(GeneratorSettings(url=served["url"])).complete([QUESTION])


@pytest.mark.slow
def test_a_whole_run_through_the_server(served, folders, tmp_path):
    rows = [
        replace(row, text=opening(row.text, 15), label=n % 2, group=str(n))
        for n, row in enumerate(demo_examples()[:10])
    ]
    changes = tiny.overrides(
        folders,
        generator={**served, "backend": "auto", "model": "smol"},
        training={"clean_epochs": 1, "adversarial_epochs": 1},
    )
    (tmp_path / "server.toml").write_text(tomli_w.dumps(changes))
    train = tiny.write_examples(tmp_path / "train.jsonl", rows)
    with Run(tmp_path, "--train", train, "--shots", 4, "--config", "server.toml") as run:
        run.finish()
    out = tmp_path / "runs/train"
    assert sum(map(bool, parquet.read_table(out / "rewrites.parquet")["rewrite"].to_pylist())) >= 2
    assert not any(KEY.encode() in path.read_bytes() for path in out.rglob("*.*"))
    assert served["url"] not in (out / "detector/mithridate.json").read_text()
