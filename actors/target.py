"""The target's actor. No message gets a probability out of it."""

from typing import TYPE_CHECKING, Any

from actors.learner import LearnerService
from actors.messages import Harden, Label, Message

if TYPE_CHECKING:
    from core.react.target import Target


class TargetService(LearnerService):
    learner: "Target"

    def build(self) -> "Target":
        from core.react.target import Target

        return Target(self.setup.folder, self.setup.settings, self.setup.total_steps)

    def answer(self, message: Message[Any]) -> Any:
        match message:
            case Label():
                return self.learner.label(message.rewrites)
            case Harden():
                return self.learner.harden(message.texts, message.labels, message.rewrites)
        return super().answer(message)
