"""Machine texts in other words, by React's generator, for the built-in detector to be fitted on."""

import json
from dataclasses import replace

from benchmarks.support.built_in_data import Sample
from benchmarks.support.readings import FOLDER
from core.models import hub
from core.models.generators.backends import open_generator
from core.react.presets import PRESETS, resolve
from core.react.rewriter import Rewriter
from core.storage import write_text
from core.texts.passages import opening

_EVERY, _WORDS, _SEED = 7, 80, 66


def rewritten(samples: list[Sample]) -> list[Sample]:
    sources = [each for each in samples if each.kind != "human"][::_EVERY]
    if not (path := FOLDER / "rewrites.json").exists():
        settings = resolve(PRESETS["cpu"], {"gate": {"attempts": 2}})
        folder = hub.fetch(hub.describe(settings.generator.model, ""), "")
        rewriter = Rewriter(open_generator(folder, settings.generator, 0), settings)
        rewrites = rewriter.rewrite([opening(each.fitted, _WORDS) for each in sources], [], _SEED)
        FOLDER.mkdir(parents=True, exist_ok=True)
        write_text(path, json.dumps([each.text for each in rewrites]))
    pairs = zip(sources, json.loads(path.read_bytes()), strict=True)
    return [replace(source, kind="chat", whole=text) for source, text in pairs if text]
