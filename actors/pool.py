"""The pool's actor. A score's version is the step, since the surrogate changes at every one."""

from typing import Any

from actors.messages import AddRewrites, ChooseAnchors, Message, Shortlist
from actors.service import Service
from core.arrays import State


class PoolService(Service):
    def load(self, state: State | None) -> None:
        import faiss

        from core.react.pool import Pool

        faiss.omp_set_num_threads(1)  # two queries are no work for a team of threads
        self.pool = Pool(self.setup.texts, self.setup.settings.pool)
        if state:
            self.pool.restore(state)

    def state(self) -> State:
        return self.pool.state()

    def answer(self, message: Message[Any]) -> Any:
        match message:
            case Shortlist():
                entries = self.pool.candidates(message.direction, message.step)
                return {entry: self.pool.texts[entry] for entry in entries}
            case ChooseAnchors():
                self.pool.record(message.entries, message.margins, message.features, message.step)
                return self.pool.anchors(message.step)
            case AddRewrites():
                return self.pool.add(message.rewrites, message.features, message.step)
        return super().answer(message)
