import signal

import pytest

from orchestration.commands import InterruptedRunError, deferred_interrupts
from orchestration.react.team import ActorLostError


def test_ctrl_c_on_a_hung_actor_stops_the_run_and_does_not_restart_it():
    with pytest.raises(InterruptedRunError, match="without saving"), deferred_interrupts():
        signal.raise_signal(signal.SIGINT)
        raise ActorLostError("target", hung=True)


def test_the_second_ctrl_c_acts_at_once():
    with deferred_interrupts() as asked:
        signal.raise_signal(signal.SIGINT)
        assert asked.is_set()
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
