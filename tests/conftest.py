from pathlib import Path
from types import SimpleNamespace

import pytest
import tomli_w
from hypothesis import settings

from core.models import hub
from tests.support import tiny, zero_shot
from tests.support.runs import Run
from tests.support.s3 import serve_s3

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
hub.quieten()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture go to the same process."""
    for item in items:
        group = "finished" if "finished" in item.fixturenames else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))
    items.sort(
        key=lambda item: (
            "finished" not in item.fixturenames,
            not {"hosts", "source"} & {*item.fixturenames},
        )
    )


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parent.parent


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    return tiny.build_models(tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="session")
def smol():
    return hub.fetch(hub.describe("HuggingFaceTB/SmolLM2-135M-Instruct", "model"), "model")


@pytest.fixture(scope="session")
def t5():
    return hub.fetch(hub.describe("google-t5/t5-small", "model"), "model")


@pytest.fixture(scope="session")
def scorers(tmp_path_factory):
    return zero_shot.build_models(tmp_path_factory.mktemp("scorers"))


@pytest.fixture(scope="session")
def s3(root, tmp_path_factory):
    with serve_s3(root, tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(scope="session")
def job(folders, tmp_path_factory):
    """A tiny job that saves at every step."""
    folder = tmp_path_factory.mktemp("job")
    recovery = {"checkpoint_seconds": 0, "max_restarts": 5, "reply_seconds": 10}
    config = folder / "tiny.toml"
    config.write_text(tomli_w.dumps(tiny.overrides(folders, recovery=recovery)))
    train = tiny.write_examples(folder / "train.jsonl", tiny.examples(40))
    arguments = ["--train", train, "--shots", 24, "--preset", "cpu", "--config", config]
    return SimpleNamespace(folder=folder, config=config, train=train, arguments=arguments, steps=72)


@pytest.fixture(scope="session")
def finished(job):
    """That job, run on real Ray without interruption."""
    out, home = job.folder / "out", job.folder / "home"
    home.mkdir()
    with Run(job.folder, *job.arguments, "--out", out, HOME=str(home)) as run:
        run.wait_for(lambda: any(out.glob("checkpoints/step-*")))
        sockets = [each for process in run.processes() for each in process.net_connections()]
        run.finish()
    weights = (out / "detector/model.safetensors").read_bytes()
    return SimpleNamespace(out=out, run=run, sockets=sockets, home=home, weights=weights)
