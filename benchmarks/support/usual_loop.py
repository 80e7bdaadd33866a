"""D3M as research code runs it: transformers in fp32, 20 fills at a time, then a pass for each."""

import re
from typing import Any

import spacy
import torch
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from core.d3m.density import density
from core.d3m.masking import Edit, Pass, Passage, apply_edits, random_mask
from core.d3m.score import Chunk, Subject, Tally, Values
from core.detection.zero_shot import ZeroShot
from core.models.scorer import Tokens
from core.models.tagger import PIPELINE, Tag
from core.seeds import derive_seed

_SENTINEL = re.compile(r"<extra_id_\d+>")


class UsualLoop:
    def __init__(self, recipe: ZeroShot) -> None:
        folders = recipe.fetch()
        self._recipe, self._pipeline = recipe, spacy.load(PIPELINE)
        self._scorer: Any = AutoModelForCausalLM.from_pretrained(
            folders["scorer"], dtype=torch.float32
        )
        self._filler: Any = AutoModelForSeq2SeqLM.from_pretrained(
            folders["filler"], dtype=torch.float32
        )
        self._tokenizers: dict[str, Any] = {
            role: AutoTokenizer.from_pretrained(folder) for role, folder in folders.items()
        }

    @torch.inference_mode()
    def score(self, subject: Subject) -> float:
        """The `cpu` preset's statistic, with a mask for each perturbation, each read whole."""
        text, tally = subject.passage, Tally(subject)
        torch.manual_seed(derive_seed(text))
        own, own_density = self._read(text), self._density(text)
        for index, numbers in enumerate(subject.settings.perturbations.chunks()):
            qualities, densities = [], []
            for edits in self._perturb(Passage(text), len(numbers)):
                edited, places = apply_edits(text, edits)
                new = self._read(edited)
                gains = [
                    max(_cost(*own, edit.start, edit.end) - _cost(*new, *place), 0)
                    for edit, place in zip(edits, places, strict=True)
                    if edit.start
                ]
                qualities.append(-sum(gains) / max(len(gains), 1))
                densities.append(self._density(edited))
            values = Values(0.0, qualities), Values(own_density, densities)
            tally.add(index, Chunk(*values, [0.0] * len(numbers)))
        assert tally.result and tally.result.score is not None
        return tally.result.score

    def _perturb(self, passage: Passage, count: int) -> list[list[Edit]]:
        tokenizer, settings = self._tokenizers["filler"], self._recipe.settings
        done: list[list[Edit]] = []
        while len(done) < count:
            seeds = torch.randint(1 << 30, [count - len(done)]).tolist()
            masks = [random_mask(len(passage.words), settings.perturbations, n) for n in seeds]
            at_once = settings.perturbations.model_copy(update={"spans_per_pass": len(masks[0])})
            questions = [passage.passes(mask, at_once)[0] for mask in masks]
            answers = self._filler.generate(
                **tokenizer(list(map(_spelled, questions)), padding=True, return_tensors="pt"),
                max_length=150,
                do_sample=True,
                top_k=settings.filler.top_k,
                eos_token_id=tokenizer.convert_tokens_to_ids(f"<extra_id_{len(masks[0])}>"),
            )
            for question, answer in zip(questions, tokenizer.batch_decode(answers), strict=True):
                fills = [each.strip() for each in _SENTINEL.split(answer)[1:-1]]
                if len(fills) == len(question.places) and all(fills):
                    pairs = zip(question.places, fills, strict=True)
                    done.append([Edit(*place, fill) for place, fill in pairs])
        return done

    def _read(self, text: str) -> tuple[Tokens, torch.Tensor]:
        encoded = self._tokenizers["scorer"](text, return_offsets_mapping=True)
        ids = torch.tensor(encoded.input_ids)
        logits = self._scorer(ids[None]).logits[0, :-1]
        ranks = (logits > logits.gather(-1, ids[1:, None])).sum(-1) + 1
        return Tokens(encoded.input_ids, [end for _, end in encoded.offset_mapping]), ranks

    def _density(self, text: str) -> float:
        tags = [Tag(t.lower_, t.is_stop, bool(t.ent_type), t.pos_) for t in self._pipeline(text)]
        return density(tags, self._recipe.keywords)


def _spelled(question: Pass) -> str:
    sentinels = (f"<extra_id_{number}>" for number in range(len(question.places)))
    return " ".join(word or next(sentinels) for word in question.gapped)


def _cost(tokens: Tokens, ranks: torch.Tensor, start: int, end: int) -> float:
    first, last = tokens.covering(start, end)
    return float(ranks[first - 1 : last - 1].float().mean().log())
