import os
import subprocess
import sys

import psutil
import pytest

from actors import messages
from actors.service import OutOfStepError, Setup
from core.errors import MithridateError
from core.react.settings import RecoverySettings, Settings
from orchestration.cluster.machine import this_machine
from orchestration.cluster.placement import TrainingRequest
from orchestration.cluster.reservations import Planner
from orchestration.react.team import supervise
from orchestration.session import local_ray, ray


@pytest.fixture(scope="module")
def planner():
    with local_ray(1, 0):
        yield Planner(this_machine, TrainingRequest({}, False, 1))


def start_pool(team):
    team.start({"pool": Setup(Settings(), texts=["a"])}, 5, {})
    return team["pool"]


def test_restarts_are_bounded(planner):
    teams = []

    def work(team):
        teams.append(team)
        pool = start_pool(team)
        ray.kill(pool.actor)
        for _ in range(10_000):  # it may answer for a moment
            pool.ask(messages.Snapshot(5))

    with pytest.raises(MithridateError, match="The pool died, after 2 restarts"):
        supervise(work, planner, {}, RecoverySettings(max_restarts=2))
    assert len(teams) == 3


def test_a_hung_actor_is_ended_and_the_team_starts_again(planner, capsys):
    hung = []

    def work(team):
        pool = start_pool(team)
        if not hung:
            hung.append(
                psutil.Process(ray.get(pool.actor.__ray_call__.remote(lambda _: os.getpid())))
            )
            hung[0].suspend()
        return pool.ask(messages.Snapshot(5))

    assert supervise(work, planner, {}, RecoverySettings(reply_seconds=2))
    said = capsys.readouterr().err
    assert "The pool stopped answering. Back to the last checkpoint (1 of 3)" in said
    hung[0].wait(30)


def test_an_actor_s_own_error_arrives_as_itself(planner):
    with pytest.raises(OutOfStepError, match="refused Snapshot for step 4"):
        supervise(
            lambda team: start_pool(team).ask(messages.Snapshot(4)), planner, {}, RecoverySettings()
        )


def test_importing_ray_first_is_refused():
    variables = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    code = "import ray, orchestration.session as ours; ours.local_ray(1, 0).__enter__()"
    done = subprocess.run([sys.executable, "-c", code], env=variables, capture_output=True)
    assert b"Import orchestration.session before ray" in done.stderr
