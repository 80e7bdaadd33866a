"""A test set with its attacks, as `evaluate` and `experiment` both name them."""

import difflib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from core.detection.calibrating import text_digest
from core.errors import InputError
from core.evaluation.attacks.catalogue import ATTACKS, Attack, is_attack, spelled
from core.evaluation.continuing import Continuation
from core.evaluation.operation import key_of
from core.evaluation.plugins import PluginAttack, is_plugin
from core.evaluation.rows import Case
from core.evaluation.settings import Settings
from core.models import hub
from core.texts.options import USUAL, ReadOptions
from core.texts.records import HUMAN
from orchestration.evaluation.inputs import AttackFile, Labelled, read_attacks, sample_of

AnyAttack = Annotated[Attack | PluginAttack | AttackFile, Field(discriminator="kind")]


class Bench(BaseModel):
    cases: list[Case]
    source: Continuation | None = None  # if so, the cases are human texts for it to continue
    attacks: list[AnyAttack] = []
    attacked_texts: int = 0  # of each label, for each attack; 0 is all
    attack_humans: bool = True

    def digest(self) -> str:
        """Of the clean texts."""
        return key_of([(x.text, x.label) for x in self.cases], self.source and self.source.key)

    def attack_keys(self) -> set[str]:
        return {key_of(each.title, each.key, self.attacked_texts) for each in self.attacks}

    def provenance(self) -> dict[str, Any]:
        source = {"source": self.source.provenance()} if self.source else {}
        return source | {"attacks_by": {each.title: each.provenance() for each in self.attacks}}


def attack_file(spec: str, data: Path) -> tuple[str, Path] | None:
    """The name, if it is given one as in NAME=FILE, and the file. None if it is no file."""
    if is_attack(spec) or is_plugin(spec):
        return None
    name, has_name, file = spec.partition("=")
    if has_name and "/" not in name and not (data / spec).exists():
        return spelled(name), data / Path(file).expanduser()
    if (data / spec).exists() or Path(spec.partition("@")[0]).suffix or "/" in spec:
        return "", data / spec
    similar = difflib.get_close_matches(spelled(spec).partition("@")[0], ATTACKS, n=1)
    raise InputError(
        f"There is no attack or file {spec!r}. {f'Did you mean {similar[0]}? ' if similar else ''}"
        f"Give a file, a module:object, or one of {', '.join(ATTACKS)}."
    )


@dataclass(frozen=True)
class Layout:
    """What the user said of a bench, apart from its files."""

    attacks: Sequence[str]
    settings: Settings
    test_texts: int = 0
    attacked_texts: int = 0
    columns: Sequence[str] = ()
    reading: ReadOptions = USUAL  # of attack files
    data: Path = Path()  # where those are
    code: Path | None = Path()  # where plug-ins are
    describe: hub.Describe = hub.describe
    attack_humans: bool = True


def lay_out(
    layout: Layout,
    test: Labelled,
    train: Labelled | None,
    trained_on: Collection[str],
    source: str = "",
) -> Bench:
    """Test texts whose digests are in `trained_on` are left out."""
    cases, continuation = test.unseen(trained_on), None
    if source:
        continuation = Continuation.of(layout.describe(source, "sources", None), layout.settings)
        fewest = layout.settings.source.min_words
        cases = [each for each in cases if each.label == HUMAN and len(each.text.split()) >= fewest]
        if not (cases := cases[: layout.test_texts // 2 or None]):
            raise InputError(f"{test.path} has no human text of {fewest} words to continue.")
    else:
        cases = sample_of(cases, layout.test_texts, test.path)

    limit, examples = layout.attacked_texts or layout.test_texts // 2, list((train or test).cases)
    attacks: list[AnyAttack] = []
    for spec in dict.fromkeys(layout.attacks):
        if found := attack_file(spec, layout.data):
            if source:
                raise InputError(f"The file {spec} can't hold attacks on texts yet to be written.")
            name, path = found
            files = read_attacks(path, name, layout.reading, layout.columns, test, cases, limit)
            attacks += [_unseen(each, trained_on) for each in files]
        elif is_plugin(spec):
            attacks.append(PluginAttack.of(spec, layout.code))
        else:
            attacks.append(Attack.of(spec, layout.settings, examples, layout.describe))
    for title, count in Counter(each.title for each in attacks).items():
        if count > 1:
            raise InputError(f"Two attacks are named {title}. Name a file's as in NAME=FILE.")
    return Bench(
        cases=cases,
        source=continuation,
        attacks=attacks,
        attacked_texts=limit,
        attack_humans=layout.attack_humans,
    )


def _unseen(file: AttackFile, trained_on: Collection[str]) -> AttackFile:
    kept = [x for x in file.cases if not trained_on or text_digest(x.text) not in trained_on]
    return file.model_copy(update={"cases": kept})
