import numpy as np
import pytest

from actors import messages
from actors.pool import PoolService
from actors.service import OutOfStepError, Setup
from actors.target import TargetService
from core.errors import HopelessRunError
from tests.support import tiny


def fit(step):
    return messages.Fit(step, ["oak1 oak2", "tin1"], [0, 1])


@pytest.fixture
def target(folders):
    service = TargetService(Setup(tiny.settings(folders), folders["target"], total_steps=10))
    service.handle(messages.Start(0, None))
    return service


def test_a_repeat_gets_the_same_answer_and_is_not_applied(target):
    message = fit(0)
    assert target.handle(message) == target.handle(message)
    assert target.learner.steps == 1


@pytest.mark.parametrize(
    "message",
    [
        fit(0),
        fit(1),
        fit(3),
        messages.Label(1, ["a"]),
        messages.Snapshot(1),
        messages.Start(2, None),
    ],
)
def test_stale_and_early_messages_are_refused_and_do_no_harm(target, message):
    target.handle(fit(0))
    target.handle(fit(1))
    with pytest.raises(OutOfStepError):
        target.handle(message)
    target.handle(fit(2))
    assert target.learner.steps == 3


def test_the_target_is_asked_once_a_step(target):
    target.handle(messages.Label(0, ["oak1"]))
    with pytest.raises(OutOfStepError):
        target.handle(messages.Label(0, ["oak2"]))


def test_a_rewrite_joins_the_pool_once(folders):
    service = PoolService(Setup(tiny.settings(folders), texts=["a"]))
    service.handle(messages.Start(0, None))
    first, second = (messages.AddRewrites(n, [f"r{n}"], np.ones((1, 4), "f")) for n in (3, 4))
    for message in (first, first, second):
        service.handle(message)
    with pytest.raises(OutOfStepError):
        service.handle(first)
    assert service.pool.texts == ["a", "r3", "r4"]


def test_a_state_from_another_step_is_refused(target):
    state = target.handle(messages.Snapshot(0))
    with pytest.raises(OutOfStepError):
        TargetService(target.setup).handle(messages.Start(4, state))


def test_nothing_can_be_saved_after_a_failed_step(target):
    target.learner.classifier.network.classifier.dense.bias.data.fill_(np.nan)
    for message in (fit(0), messages.Snapshot(1)):
        with pytest.raises(HopelessRunError, match="not finite at step 0"):
            target.handle(message)
