"""The four actors, as the driver sees them: typed calls, and recovery when one is lost."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Generic, TypeVar

from actors.messages import Message, Snapshot, Start
from actors.parties import SERVICES
from actors.service import Setup
from core.arrays import State
from core.errors import MithridateError
from core.models.generators.server_backend import longest_request_seconds
from core.react.settings import RecoverySettings
from orchestration.cluster.reservations import Planner
from orchestration.progress import say
from orchestration.session import ray

R = TypeVar("R")
Fetchers = Mapping[str, Callable[[], str]]  # each puts a role's model in a folder on its node

_TICK_SECONDS = 0.5
_MIN_START_SECONDS = 120  # importing torch and loading a model isn't a hang
_DOWNLOAD_SECONDS = 4 * 3600


class ActorLostError(Exception):
    def __init__(self, role: str, hung: bool) -> None:
        super().__init__(f"The {role} {'stopped answering' if hung else 'died'}")
        self.hung = hung


class Pending(Generic[R]):
    """The answer to a message, on its way."""

    def __init__(
        self, role: str, reference: Any, patience: float, has_node: Callable[[], bool] | None = None
    ) -> None:
        self._role, self._reference, self._patience = role, reference, patience
        self._has_node = has_node

    def result(self) -> R:
        # Counted in ticks and not by the clock, so that a suspended laptop isn't a hung actor.
        for _ in range(int(self._patience / _TICK_SECONDS) + 1):
            try:
                reply: R = ray.get(self._reference, timeout=_TICK_SECONDS)
            except ray.exceptions.GetTimeoutError:
                if self._has_node and not self._has_node():  # Ray would wait for another for ever
                    raise ActorLostError(self._role, hung=False) from None
                continue
            except ray.exceptions.RayTaskError as error:
                raise _explain(self._role, error.cause) from None
            except ray.exceptions.RayError as error:
                raise ActorLostError(self._role, hung=False) from error
            return reply
        raise ActorLostError(self._role, hung=True)


def _explain(role: str, cause: BaseException) -> MithridateError:
    if isinstance(cause, MithridateError):
        return cause
    problem = f"The {role} failed ({type(cause).__name__}: {str(cause)[:500]})."
    if "memory" in problem.lower():
        problem += " Free some memory, or start a new run with a smaller batch_size or model."
    return MithridateError(problem)


class Member:
    def __init__(self, role: str, setup: Setup, options: Mapping[str, Any], patience: float):
        if role == "generator" and setup.settings.generator.backend == "server":
            # Or a stalled server would be taken for a hung actor.
            patience += longest_request_seconds(setup.settings.generator)
        self._role, self._patience = role, patience
        remote: Any = ray.remote(SERVICES[role])
        self.actor = remote.options(**options).remote(setup)

    def fetch_model(self, fetch: Callable[[], str], has_node: Callable[[], bool]) -> Pending[None]:
        return Pending(
            self._role, self.actor.fetch_model.remote(fetch), _DOWNLOAD_SECONDS, has_node
        )

    def send(self, message: Message[R]) -> Pending[R]:
        """Messages to one actor are handled in the order that they were sent."""
        floor = _MIN_START_SECONDS if isinstance(message, Start) else 0
        return Pending(self._role, self.actor.handle.remote(message), max(self._patience, floor))

    def ask(self, message: Message[R]) -> R:
        return self.send(message).result()


class Team:
    def __init__(self, planner: Planner, fetchers: Fetchers, patience: float) -> None:
        """Returns once there is room for all four."""
        self._reservation, placement = planner.reserve()
        self._shares, self._fetchers, self._patience = placement.shares, fetchers, patience
        self._members: dict[str, Member] = {}

    def __getitem__(self, role: str) -> Member:
        return self._members[role]

    def start(self, setups: Mapping[str, Setup], step: int, states: Mapping[str, State]) -> None:
        """Start those of `setups` that aren't running yet, side by side."""
        loading: list[Pending[None]] = []
        for role, setup in setups.items():
            if role not in self._members:
                setup = replace(setup, vllm_fraction=self._shares[role].vllm_fraction)
                options = self._reservation.options(role, setup.threads)
                self._members[role] = Member(role, setup, options, self._patience)
                if role in self._fetchers:
                    fetch = self._fetchers[role]
                    loading.append(self[role].fetch_model(fetch, self._reservation.is_held))
                loading.append(self[role].send(Start(step, states.get(role))))
                # vLLM sizes its cache by watching the GPU's free memory, so it must load alone.
                if role == "generator" and setup.settings.generator.backend == "vllm":
                    _wait_for(loading)
        _wait_for(loading)

    def snapshot(self, step: int) -> dict[str, State]:
        asked = {role: member.send(Snapshot(step)) for role, member in self._members.items()}
        return {role: state.result() for role, state in asked.items()}

    def dismiss(self) -> None:
        for member in self._members.values():
            ray.kill(member.actor)
        self._reservation.release()


def _wait_for(replies: list[Pending[None]]) -> None:
    while replies:
        replies.pop(0).result()


def supervise(
    work: Callable[[Team], R], planner: Planner, fetchers: Fetchers, settings: RecoverySettings
) -> R:
    """Call `work`, which starts from the last checkpoint, with a new team after every loss."""
    patience, restarts = settings.reply_seconds, 0
    while True:
        team = Team(planner, fetchers, patience)
        try:
            return work(team)
        except ActorLostError as lost:
            if restarts == settings.max_restarts:
                cure = (
                    "Raise recovery.reply_seconds."
                    if lost.hung
                    else "Is memory running out, or a node failing?"
                )
                raise MithridateError(f"{lost}, after {restarts} restarts. {cure}") from None
            restarts += 1
            patience *= 2 if lost.hung else 1  # it may only have been slow
            say(f"{lost}. Back to the last checkpoint ({restarts} of {settings.max_restarts}).")
        finally:
            team.dismiss()
