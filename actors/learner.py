"""What the surrogate's and the target's actors share."""

from typing import TYPE_CHECKING, Any

from actors.messages import Fit, Message
from actors.service import Service
from core.arrays import State

if TYPE_CHECKING:
    from core.react.learner import Learner


class LearnerService(Service):
    learner: "Learner"

    def build(self) -> "Learner":
        raise NotImplementedError

    def handle(self, message: Message[Any]) -> Any:
        from core.models.hardware import use_threads

        threads = self.setup.threads
        use_threads(max(threads // 2, 1) if message.shares_cores else threads)
        return super().handle(message)

    def load(self, state: State | None) -> None:
        self.learner = self.build()
        if state:
            self.learner.restore(state)

    def state(self) -> State:
        return self.learner.state()

    def expected_step(self) -> int:
        return self.learner.steps

    def answer(self, message: Message[Any]) -> Any:
        if isinstance(message, Fit):
            return self.learner.fit(message.texts, message.labels)
        return super().answer(message)
