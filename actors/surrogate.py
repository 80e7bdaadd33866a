"""The surrogate's actor."""

from typing import TYPE_CHECKING, Any

from actors.learner import LearnerService
from actors.messages import Direction, Imitate, Message, Rate

if TYPE_CHECKING:
    from core.react.surrogate import Surrogate


class SurrogateService(LearnerService):
    learner: "Surrogate"

    def build(self) -> "Surrogate":
        from core.react.surrogate import Surrogate

        return Surrogate(self.setup.folder, self.setup.settings, self.setup.total_steps)

    def answer(self, message: Message[Any]) -> Any:
        match message:
            case Direction():
                return self.learner.classifier.direction()
            case Rate():
                return self.learner.classifier.inspect(message.texts)
            case Imitate():
                return self.learner.imitate(message.rewrites, message.labels)
        return super().answer(message)
