"""The generator's actor."""

from typing import Any

from actors.messages import Message, RewriteTexts, WriteTwins
from actors.service import Service
from core.arrays import State
from core.models.generators.backends import open_generator
from core.react.rewriter import Rewriter


class GeneratorService(Service):
    def load(self, state: State | None) -> None:
        setup = self.setup
        generator = open_generator(setup.folder, setup.settings.generator, setup.vllm_fraction)
        self.rewriter = Rewriter(generator, setup.settings)

    def state(self) -> State:
        return {}  # every request brings its own seed

    def answer(self, message: Message[Any]) -> Any:
        match message:
            case RewriteTexts():
                return self.rewriter.rewrite(message.texts, message.anchors, message.seed)
            case WriteTwins():
                return self.rewriter.twins(message.texts, message.seed)
        return super().answer(message)
