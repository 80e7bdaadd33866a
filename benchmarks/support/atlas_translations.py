"""Back-translations of some of the atlas's texts, which show how rewording moves a text."""

import json
from collections.abc import Sequence

from benchmarks.support.built_in_data import Sample
from benchmarks.support.readings import FOLDER
from core.evaluation.attacks.catalogue import Attack
from core.evaluation.operation import key_of
from core.evaluation.settings import PRESETS, Settings
from core.seeds import derive_seed
from core.settings import layered
from core.storage import write_text
from core.texts.preparing import prepare

# People's texts are translated too, or translation itself would be learned as a sign of a machine.
_COUNTS = {"chat": 96, "human": 48}
_AT_ONCE = 48


def _translate(texts: list[str]) -> list[str | None]:
    attack = Attack.of("back-translation", layered(Settings, PRESETS["cpu"]), [])
    if not (path := FOLDER / f"attacked-{key_of(attack.key, texts)}.json").exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        write_text(path, json.dumps(attack.open()(texts)))
    return [text and prepare(text).normalised for text in json.loads(path.read_bytes())]


def back_translated(samples: Sequence[Sample]) -> dict[int, str]:
    """By the place of each one's source among the samples."""
    order = sorted(range(len(samples)), key=lambda at: derive_seed("drift", samples[at].fitted))
    found: dict[int, str] = {}
    for kind, count in _COUNTS.items():
        places = [at for at in order if samples[at].kind == kind][:count]
        for part in (places[first : first + _AT_ONCE] for first in range(0, count, _AT_ONCE)):
            pairs = zip(part, _translate([samples[at].fitted for at in part]), strict=True)
            found |= {at: text for at, text in pairs if text}
    return found
