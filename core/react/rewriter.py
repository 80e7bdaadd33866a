"""The generator's part: rewrites and twins, passage by passage, through the gate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from core.models.generators.protocol import Completion, Generator, Request
from core.react import gate, prompt
from core.react.records import Anchors, Rewrite
from core.react.settings import Settings
from core.seeds import derive_seed
from core.texts.passages import opening, split_passages

_MIN_REWRITTEN = 0.6  # of a text's words; passages that never pass are left out
_MIN_TWIN_LENGTH = 0.75
_TWIN_PASSAGE_WORDS = 80  # what a small model will write before it stops by itself
_MIN_TWIN_TOPIC = 0.08  # a twin shares its subject with its source, not its content


@dataclass
class _Passage:
    owner: int  # the text that it came from
    source: str
    answer: str | None = None
    refusals: list[str] = field(default_factory=list)


class Rewriter:
    def __init__(self, generator: Generator, settings: Settings) -> None:
        self._generator = generator
        self._settings = settings

    def rewrite(self, texts: Sequence[str], anchors: Sequence[Anchors], seed: int) -> list[Rewrite]:
        """Rewrite each text in the style of the human anchors, and unlike the machine ones."""
        settings, count_tokens = self._settings, self._generator.count_tokens
        passages = []
        for owner, text in enumerate(texts):
            for passage in split_passages(text, settings.prompt.passage_words):
                # An answer can't be longer than this, so more of the source is of no use.
                source = prompt.shorten(passage, settings.generator.max_new_tokens, count_tokens)
                passages.append(_Passage(owner, source))
        size = settings.prompt.anchor_words
        system = prompt.system_turn(
            [Anchors(opening(pair.human, size), opening(pair.machine, size)) for pair in anchors],
            max(count_tokens(prompt.rewrite_request(passage.source, 0)) for passage in passages),
            settings.generator.max_prompt_tokens,
            count_tokens,
        )
        instruction = " ".join([system, *prompt.REQUESTS])

        def rule(answer: Completion, source: str) -> gate.Ruling:
            return gate.judge(gate.tidy(answer), source, instruction, settings.gate)

        self._answer(passages, system, prompt.rewrite_request, rule, seed)
        return _assemble(passages, len(texts), _MIN_REWRITTEN)

    def twins(self, texts: Sequence[str], seed: int) -> list[Rewrite]:
        """A new text for each, on the same topic and of the same length."""
        passages = [
            _Passage(owner, source)
            for owner, text in enumerate(texts)
            for source in split_passages(text, _TWIN_PASSAGE_WORDS)
        ]
        rules = self._settings.gate
        rules = rules.model_copy(
            update={
                "min_shared_topic": min(rules.min_shared_topic, _MIN_TWIN_TOPIC),
                "min_length": _MIN_TWIN_LENGTH if rules.min_length else 0,
            }
        )

        def rule(answer: Completion, source: str) -> gate.Ruling:
            text = opening(gate.tidy(answer), len(source.split()))
            return gate.judge(text, source, prompt.WRITER, rules)

        self._answer(passages, prompt.WRITER, prompt.twin_request, rule, seed)
        return _assemble(passages, len(texts), _MIN_TWIN_LENGTH)

    def _answer(
        self,
        passages: list[_Passage],
        system: str,
        ask: Callable[[str, int], str],
        rule: Callable[[Completion, str], gate.Ruling],
        seed: int,
    ) -> None:
        """Ask for every passage, then again for those refused, a bounded number of times."""
        for attempt in range(self._settings.gate.attempts):
            waiting = {at: passage for at, passage in enumerate(passages) if not passage.answer}
            requests = [
                Request(
                    system,
                    ask(each.source, attempt),
                    self._room(each),
                    derive_seed(seed, at, attempt),
                )
                for at, each in waiting.items()
            ]
            if not requests:
                return
            answers = self._generator.complete(requests)
            for passage, answer in zip(waiting.values(), answers, strict=True):
                ruling = rule(answer, passage.source)
                if ruling.refusal:
                    passage.refusals.append(ruling.refusal)
                else:
                    passage.answer = ruling.text

    def _room(self, passage: _Passage) -> int:
        """Tokens for an answer and its preamble. One runaway row would hold up its whole batch."""
        room = int(1.3 * self._generator.count_tokens(passage.source)) + 16
        return min(room, self._settings.generator.max_new_tokens)


def _assemble(passages: list[_Passage], texts: int, min_share: float) -> list[Rewrite]:
    by_text: list[list[_Passage]] = [[] for _ in range(texts)]
    for passage in passages:
        by_text[passage.owner].append(passage)
    rewrites = []
    for parts in by_text:
        words = sum(len(part.source.split()) for part in parts)
        answered = sum(len(part.source.split()) for part in parts if part.answer)
        text = " ".join(part.answer for part in parts if part.answer)
        refusals = tuple(reason for part in parts for reason in part.refusals)
        rewrites.append(Rewrite(text if answered >= min_share * words else None, refusals))
    return rewrites
