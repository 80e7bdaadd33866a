import json
import resource

import numpy as np
import pytest

from core.errors import InputError, MithridateError
from orchestration.cluster.placement import ROLES
from orchestration.react.checkpoints import Checkpoint, Checkpoints
from orchestration.react.journal import Journal, StepRow


def at(step):
    row = StepRow(step=0, epoch=0, phase="clean", target_loss=1, surrogate_loss=1, seconds=1)
    states = {role: {"x": np.full(10_000, step)} for role in ROLES}
    return Checkpoint(step, states, Journal(steps=[row] * step))


@pytest.fixture
def store(tmp_path):
    store = Checkpoints(tmp_path, keep=2, models={})
    for step in (1, 2, 3):
        store.save(at(step))
    return store


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_old_ones_are_pruned(store, tmp_path):
    assert names(tmp_path) == ["step-00000002", "step-00000003"]
    assert [state["x"][0] for state in store.latest().states.values()] == [3] * 4


def test_a_failed_write_leaves_the_previous_one(store, tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(MithridateError, match="Free some space"):
            store.save(at(4))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert names(tmp_path) == ["step-00000002", "step-00000003"]
    assert store.latest().step == 3


@pytest.mark.parametrize("name", ["manifest.json", "journal.json", "pool.safetensors"])
@pytest.mark.parametrize("content", [None, b"", b"[]", b"\xff"])
def test_a_damaged_one_is_passed_over_and_can_be_written_again(store, tmp_path, name, content):
    path = tmp_path / "step-00000003" / name
    path.unlink() if content is None else path.write_bytes(content)
    assert store.latest().step == 2
    store.save(at(3))
    assert store.latest().step == 3
    assert (tmp_path / "step-00000002").exists()


def test_a_newer_format_is_refused_and_left_alone(store, tmp_path):
    path = tmp_path / "step-00000003/manifest.json"
    path.write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        store.latest()
    assert path.exists()
