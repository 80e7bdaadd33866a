"""Which texts each step trains on. It depends on the seed alone, so any step can be replayed."""

from collections.abc import Sequence
from dataclasses import replace

from core.react.records import Anchors
from core.react.settings import Settings
from core.seeds import derive_seed
from core.texts.passages import split_passages
from core.texts.records import HUMAN, MACHINE, Example
from core.texts.splits import sample_per_label, shuffled


def draw_pairs(examples: Sequence[Example], count: int, seed: int) -> list[Anchors]:
    """Up to `count` of a human and a machine text."""
    sample = sample_per_label(examples, count, seed)
    humans = [each.text for each in sample if each.label == HUMAN]
    machines = [each.text for each in sample if each.label == MACHINE]
    return [Anchors(*pair) for pair in zip(humans, machines, strict=False)]


class Schedule:
    def __init__(self, examples: Sequence[Example], settings: Settings) -> None:
        training = settings.training
        self.examples = list(examples)
        self._settings = settings
        self.steps_per_epoch = -(-len(examples) // training.batch_size)
        self.clean_steps = training.clean_epochs * self.steps_per_epoch
        self.total_steps = self.clean_steps + training.adversarial_epochs * self.steps_per_epoch
        self._steps_per_round = max(training.round_size // training.batch_size, 1)
        self._epochs: dict[int, list[Example]] = {}

    def batch(self, step: int) -> list[Example]:
        epoch, place = divmod(step, self.steps_per_epoch)
        if epoch not in self._epochs:
            self._epochs[epoch] = [self._excerpt(each, epoch) for each in self._order(epoch)]
        size = self._settings.training.batch_size
        return self._epochs[epoch][place * size : (place + 1) * size]

    def round_at(self, step: int) -> range:
        """The steps whose texts are rewritten together at `step`: none, if it is inside a round."""
        if step < self.clean_steps or (step - self.clean_steps) % self._steps_per_round:
            return range(0)
        return range(step, min(step + self._steps_per_round, self.total_steps))

    def random_pairs(self, step: int) -> list[Anchors]:
        """The human and machine samples of the `examples` strategy."""
        seed = derive_seed(self._settings.seed, "pairs", step)
        return draw_pairs(self.examples, self._settings.prompt.pairs, seed)

    def _order(self, epoch: int) -> list[Example]:
        order = shuffled(self.examples, derive_seed(self._settings.seed, epoch))
        if not self._settings.training.balanced_batches:
            return order
        places = {}
        for label in (MACHINE, HUMAN):
            alike = [each for each in order if each.label == label]
            places.update({each: (rank + 0.5) / len(alike) for rank, each in enumerate(alike)})
        return sorted(places, key=places.__getitem__)

    def _excerpt(self, example: Example, epoch: int) -> Example:
        """Each epoch takes the text's next passage, so steps are short and little goes unread."""
        passages = split_passages(example.text, self._settings.training.excerpt_words)
        return replace(example, text=passages[(derive_seed(example.text) + epoch) % len(passages)])
