"""The folder of a trained detector: a transformers classifier, its description and its card."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from core.errors import InputError
from core.storage import FORMAT_VERSION, read_stored

DESCRIPTION_FILE = "mithridate.json"
PROBED_VERSION = 2  # so that a release that knows no probe refuses it, rather than score without

_CARD = """\
---
library_name: transformers
pipeline_tag: text-classification
language: en
tags: [machine-generated-text-detection, mithridate]
---

# Detector of machine-generated text

Trained by Mithridate with React (Duan, Zhou and Li, "Fight Poison with Poison") on {humans} human
and {machines} machine texts. `{description}` holds the settings.

| Role | Model | Revision |
|---|---|---|
{models}

## Use

```
mithridate detect essay.txt --model THIS_FOLDER
```
```python
from transformers import pipeline

pipeline("text-classification", "THIS_FOLDER")(text, truncation=True)
```

The tokenizer normalises text as training did. Mithridate scores the whole of a long text, in
passages; the pipeline reads only its first {max_tokens} tokens.
{probe}
## Limits

It knows only texts like those it was trained on, and on other kinds of writing its probability can
call much human text machine. Mithridate gives verdicts only with a `calibration.json`.
A score is a reason to look closer,
and is no proof of who wrote a text.
"""
_PROBE = """
Mithridate's score comes from `probe.safetensors`, which reads this classifier's lower layers. The
pipeline uses the classifier's own head, so its scores differ, and are usually less accurate.
"""


class Description(BaseModel):
    format_version: int = FORMAT_VERSION
    max_tokens: int
    passage_words: int
    humans: int
    machines: int
    models: dict[str, dict[str, str]]  # role -> name and revision
    settings: dict[str, Any]

    @property
    def has_probe(self) -> bool:
        return self.format_version >= PROBED_VERSION

    def write(self, folder: Path) -> None:
        (folder / DESCRIPTION_FILE).write_text(self.model_dump_json(indent=2), encoding="utf-8")
        rows = [
            f"| {role} | `{model['name']}` | `{model['revision'] or 'unknown'}` |"
            for role, model in self.models.items()
        ]
        fields = self.model_dump() | {"models": "\n".join(rows), "description": DESCRIPTION_FILE}
        card = _CARD.format(**fields, probe=_PROBE * self.has_probe)
        (folder / "README.md").write_text(card, encoding="utf-8")


def read_description(folder: Path) -> Description:
    path = folder / DESCRIPTION_FILE
    if not path.is_file():
        raise InputError(
            f"{folder} is not a Mithridate detector: it has no {DESCRIPTION_FILE}. "
            "Name the detector folder of a finished run, such as runs/demo/detector."
        )
    return read_stored(Description, path, "Copy the detector again from its run", PROBED_VERSION)
