"""A chunk of perturbations: a function of the passage, the settings and the chunk's number."""

from collections import defaultdict

from core.d3m.masking import Edit, Passage, even_mask, mask_number, random_mask
from core.detection.settings import Settings
from core.errors import UnscorableError
from core.models.filler import Filler
from core.seeds import derive_seed


def perturb(filler: Filler, text: str, chunk: int, settings: Settings) -> list[list[Edit]]:
    passage, masking = Passage(text), settings.perturbations
    words, seed = len(passage.words), derive_seed(settings.seed, text)
    numbers = masking.chunks()[chunk]
    sharing = defaultdict(list)
    for number in numbers:
        sharing[mask_number(number, masking)].append(number)
    # Each question to T5, with the perturbations that are waiting for its answer.
    questions = [
        (question, waiting)
        for number, waiting in sharing.items()
        for question in passage.passes(
            even_mask(words, masking, seed, number)
            if masking.masks
            else random_mask(words, masking, derive_seed(seed, "mask", number)),
            masking,
        )
    ]
    edits: dict[int, list[Edit]] = {number: [] for number in numbers}
    for attempt in range(settings.filler.attempts):
        answers = filler.fill(
            [question.gapped for question, _ in questions],
            [
                [derive_seed(seed, number, question.places[0][0], attempt) for number in waiting]
                for question, waiting in questions
            ],
        )
        unanswered = []
        for (question, waiting), samples in zip(questions, answers, strict=True):
            failed = []
            for number, fills in zip(waiting, samples, strict=True):
                if fills is None:
                    failed.append(number)
                else:
                    places = zip(question.places, fills, strict=True)
                    edits[number] += [Edit(*place, fill) for place, fill in places]
            if failed:
                # T5 loses count in a long answer, so after a second failure it is asked for less.
                parts = question.halves() if attempt else [question]
                unanswered += [(part, failed) for part in parts]
        if not (questions := unanswered):
            return [sorted(edits[number], key=lambda edit: edit.start) for number in numbers]
    raise UnscorableError(
        f"the filler dropped a sentinel {settings.filler.attempts} times running: "
        "the text may not be English prose"
    )
