"""The fan-out on real Ray, with a method that misbehaves on request."""

import time
from contextlib import contextmanager

import psutil
import pytest

from actors.scoring import pack
from core.detection.settings import Settings, TaskSettings
from core.errors import InputError
from core.settings import layered
from orchestration.cluster.placement import GIB, Cluster, Node, ScoringRequest
from orchestration.cluster.reservations import Planner
from orchestration.cluster.task_pool import TaskPool
from orchestration.scoring.fan_out import fan_out
from orchestration.session import local_ray
from tests.support.runs import wait_until
from tests.support.unruly import Unruly

MACHINE = Cluster((Node(2, 64 * GIB, 2, 24 * GIB),), private=True)


@pytest.fixture(scope="module", autouse=True)
def ray():
    with local_ray(2, 2):
        yield


@pytest.fixture
def method(tmp_path):
    return Unruly(tmp_path, Settings())


@contextmanager
def pool_of(method, workers=2, on_gpu=False):
    pool = TaskPool(
        Planner(lambda: MACHINE, ScoringRequest(0, on_gpu, 9, 9, workers)), pack(method, str)
    )
    try:
        pool.fill()
        yield pool
    finally:
        pool.close()


def scores(method, texts, workers=2, on_gpu=False, steps=1, **limits):
    with pool_of(method, workers, on_gpu) as pool:
        finished = list(fan_out(enumerate(texts), pool, TaskSettings(**limits), len(texts), steps))
    assert sorted(position for position, _ in finished) == list(range(len(texts)))
    return [scored for _, scored in sorted(finished, key=lambda each: each[0])]


def test_one_text_uses_every_worker_and_each_loads_once_even_after_idling(method):
    with pool_of(method) as pool:
        time.sleep(2.5)  # Ray ends idle workers after a second
        list(fan_out([(0, "slow 0")], pool, TaskSettings(), 1, 11))
        list(fan_out(enumerate(f"text{n}" for n in range(20)), pool, TaskSettings()))
    assert len({line.split()[-1] for line in method.lines("slow 0")}) == 2
    assert len(method.lines("load")) == 2
    for line in method.lines("load"):  # and their memory is given back
        wait_until(lambda line=line: not psutil.pid_exists(int(line.split()[-1])))


@pytest.mark.parametrize("stop_error", [0, 0.17])
def test_scores_depend_on_neither_workers_nor_order(tmp_path, stop_error):
    method = Unruly(tmp_path, layered(Settings, {"perturbations": {"stop_error": stop_error}}))
    texts = ["slow 1", "", *(f"text{n}" for n in range(8))]
    alone = scores(method, texts, workers=1)
    tasks = len(method.lines("text")) + len(method.lines("slow"))
    assert tasks == sum(1 + each.parts["perturbations"] // 10 for each in alone if each.parts)
    assert (tasks < 9 * 11) == bool(stop_error)
    assert scores(method, texts[::-1], steps=11)[::-1] == alone == list(map(method.score, texts))


def test_texts_are_read_only_as_workers_fall_free(method):
    read = []
    texts = ((read.append(n) or n, f"text{n}") for n in range(40))
    with pool_of(method) as pool:
        for done, _ in enumerate(fan_out(texts, pool, TaskSettings())):
            assert len(read) <= done + 4
    assert len(read) == 40


def test_a_model_s_fault_stops_the_run(method):
    with pytest.raises(InputError, match=r"^The model is damaged\.$"):
        scores(method, ["refuse begin"])


@pytest.mark.parametrize("steps", [1, 11])
def test_a_text_that_kills_its_worker_gets_a_note_and_a_retry_changes_nothing(method, steps):
    texts = ["die 3", "raise begin", "die 2 once", *"abcd"]
    died, raised, *others = scores(method, texts, steps=steps, attempts=2)
    assert (died.score, died.failed) == (None, True)
    assert died.notes == ("given up at attempt 2: its worker died",)
    assert "raised ValueError (no good)" in raised.notes[0]
    assert len(method.lines("die 3 at 3")) == len(method.lines("die 2 once at 2")) == 2
    assert others == list(map(method.score, texts[2:]))


def test_a_text_that_hangs_or_freezes_its_worker_gets_a_note(method):
    hung, frozen, fine = scores(method, ["hang 0", "freeze begin", "fine"], attempts=1, seconds=3)
    assert hung.notes == frozen.notes
    assert "its worker hung" in hung.notes[0]
    assert fine == method.score("fine")
    for line in method.lines("hang 0 at 0") + method.lines("freeze"):
        wait_until(lambda line=line: not psutil.pid_exists(int(line.split()[-1])))


def test_a_worker_keeps_its_models_and_its_gpu_and_its_successor_takes_that_gpu(method):
    """Ray is told of two GPUs. The method stands in for CUDA, which a "stick" leaves stuck."""
    texts = ["text", "slow 1", "stick 4 once", "slow 2", "slow 3"]
    with pool_of(method, on_gpu=True) as pool:
        finished = dict(fan_out(enumerate(texts), pool, TaskSettings()))
        pool.fill()
    assert finished == dict(enumerate(map(method.score, texts)))
    seated = {pid: gpu for *_, gpu, pid in map(str.split, method.lines("load"))}
    assert len(seated) == 3
    del seated[method.lines("stick 4 once at 4")[0].split()[-1]]
    assert sorted(seated.values()) == ["gpu=0", "gpu=1"]
