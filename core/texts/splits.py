"""Seeded choices of texts. None depends on the order of the rows."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

from core.seeds import derive_seed
from core.texts.records import Example

_Example = TypeVar("_Example", bound=Example)


def shuffled(examples: Iterable[Example], seed: int) -> list[Example]:
    return sorted(examples, key=lambda example: (derive_seed(seed, example.text), example.text))


def sample_per_label(examples: Sequence[Example], count: int, seed: int) -> list[Example]:
    """Up to `count` texts of each label. A larger sample contains every smaller one."""
    return first_per_label(shuffled(examples, seed), count)


def first_per_label(examples: Iterable[_Example], count: int) -> list[_Example]:
    taken: Counter[int] = Counter()
    sample = []
    for example in examples:
        taken[example.label] += 1
        if taken[example.label] <= count:
            sample.append(example)
    return sample


def hold_out(
    examples: Sequence[Example], share: float, keep: int, seed: int
) -> tuple[list[Example], list[Example]]:
    """Split into (training, held out) by whole groups.

    About `share` of each label is held out, as far as that leaves `keep` of each to train on.
    """
    groups: dict[str, list[Example]] = defaultdict(list)
    for example in shuffled(examples, derive_seed(seed, "hold out")):
        groups[example.group].append(example)
    totals = Counter(example.label for example in examples)
    held: Counter[int] = Counter()
    training: list[Example] = []
    held_out: list[Example] = []
    # A group that is larger than the share by itself is the last resort.
    for group in sorted(groups.values(), key=lambda group: len(group) > share * len(examples)):
        counts = Counter(example.label for example in group)
        wanted = any(held[label] < max(1, round(share * totals[label])) for label in counts)
        spare = all(totals[label] - held[label] - counts[label] >= keep for label in counts)
        if wanted and spare:
            held += counts
            held_out += group
        else:
            training += group
    return training, held_out
