"""`mithridate evaluate` from end to end, in this process."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from huggingface_hub import constants
from pydantic import BaseModel

from core.detection.calibrating import text_digest
from core.detection.loading import is_detector
from core.detection.zero_shot import ZeroShot
from core.errors import InputError, MithridateError, in_brief
from core.evaluation.attacks.catalogue import Attack
from core.evaluation.operation import Apply, Operation, key_of
from core.evaluation.plugins import PluginAttack, PluginScoring, is_plugin
from core.evaluation.rows import Outcome
from core.evaluation.scorers import (
    ForeignScoring,
    SavedScoring,
    ZeroShotScoring,
    describe_classifier,
)
from core.evaluation.settings import PRESETS, Settings
from core.models import hub
from core.models.hardware import gpu_memory
from core.settings import default_preset, layered, preset_named, read_overrides
from core.storage import FORMAT_VERSION, write_text
from core.texts.options import USUAL, ReadOptions, column_key
from orchestration.commands import as_failure
from orchestration.evaluation import evaluate_outputs
from orchestration.evaluation.bench import Bench, Layout, lay_out
from orchestration.evaluation.inputs import MOST_PARTS, USUAL_COLUMNS, Labelled
from orchestration.evaluation.store import Store, identity
from orchestration.evaluation.trial import Asking, Need, trial
from orchestration.progress import progress, say
from orchestration.run_files import CACHE_FOLDER, METRICS_FILE, RECORD_FILE
from orchestration.run_folder import claim, read_record
from orchestration.scoring.options import Choice


@dataclass(frozen=True)
class Options:
    test: Path
    out: Path
    choice: Choice
    machine_label: str | None = None
    train: Path | None = None
    shots: int = 0
    seed: int = 66
    attacks: Sequence[str] = ()
    attack_config: Path | None = None
    by: Sequence[str] = ()
    test_texts: int = 0
    attacked_texts: int = 0
    cache: Path | None = None
    reading: ReadOptions = USUAL


class Record(BaseModel):
    format_version: int = FORMAT_VERSION
    evaluation: str  # a digest of the detector and the texts, so that none overwrites another
    # What it has results for. A later command may add more.
    attacks: list[str] = []  # digests too
    columns: list[str] = []


def evaluate(options: Options) -> tuple[dict[str, Any], str]:
    """The figures, and the same as tables."""
    hub.quieten()
    if options.shots and not options.train:
        raise InputError("--shots samples the --train file. Give one.")
    if options.choice.config and not options.choice.method:
        raise InputError("--config is for a --method. The attacks' settings go in --attack-config.")
    with claim(options.out, resume=True):
        scorer, trained_on = _detector(options)
        earlier = read_record(Record, options.out)
        if not (options.out / METRICS_FILE).exists():
            earlier = None
        asked, kept = list(map(column_key, options.by)), earlier.columns if earlier else []
        test = Labelled.read(options.test, options.reading, [*asked, *kept])
        columns = list(dict.fromkeys([*_columns(test, asked), *kept]))
        others = replace(options.reading, is_lenient=True)
        train = Labelled.read(options.train, others) if options.train else None
        shots = [train.cases[x] for x in train.shots(options.shots, options.seed)] if train else []
        trained_on |= {text_digest(each.text) for each in shots}
        sizes = (options.test_texts, options.attacked_texts)
        layout = Layout(options.attacks, _attack_settings(options), *sizes, columns, others)
        bench = lay_out(layout, test, train, trained_on)

        digest = key_of(identity(scorer), bench.digest(), [(x.text, x.label) for x in shots])
        record = Record(evaluation=digest, attacks=sorted(bench.attack_keys()), columns=columns)
        if earlier:
            _check_nothing_is_lost(earlier, record, options.out)
        else:
            _write(options.out, Record(evaluation=digest))
        provenance = scorer.provenance() | bench.provenance()
        try:
            outcome = _conduct(trial(bench, scorer, shots), options, bench)
            metrics, tables = evaluate_outputs.write(options.out, outcome, columns, provenance)
            _write(options.out, record)
        except (KeyboardInterrupt, OSError) as error:
            raise as_failure(error, "To continue, repeat the command.") from None
    return metrics, tables


def _detector(options: Options) -> tuple[Operation, set[str]]:
    """With the digests of the texts that it was trained or calibrated on."""
    choice = options.choice
    names = [str(each) for each in (choice.model, choice.method) if each]
    plugin = next(filter(is_plugin, names), "")
    if plugin or not choice.method:  # a preset is then for the attacks alone
        choice = replace(choice, preset=None)
    is_foreign = bool(choice.model and not plugin and not is_detector(choice.model))
    if options.machine_label is not None and not is_foreign:
        raise InputError("--machine-label is for a --model that is someone else's classifier.")
    scorer: Operation
    if plugin or is_foreign:
        if len(given := [name for name, value in vars(choice).items() if value]) > 1:
            raise InputError(f"--{given[1]} doesn't apply to {names[0]}. Drop one.")
        if plugin:
            scorer = PluginScoring.of(plugin, Path())
        else:
            scorer = ForeignScoring.of(describe_classifier(names[0]), options.machine_label)
        return scorer, set()
    recipe = choice.recipe()
    if isinstance(recipe, ZeroShot):
        return ZeroShotScoring.of(recipe), set()
    return SavedScoring.of("the detector", recipe), recipe.fitted_on()


def _columns(test: Labelled, asked: list[str]) -> list[str]:
    def values(column: str) -> set[str]:
        return {x.columns[column] for x in test.cases.values() if column in x.columns}

    for column in asked:
        if not values(column):
            raise InputError(f"{test.path} has no column named {column}, for --by.")
        if len(values(column)) > MOST_PARTS:
            raise InputError(f"The column {column} has over {MOST_PARTS} values. Choose another.")
    return asked or [each for each in USUAL_COLUMNS if 1 < len(values(each)) <= MOST_PARTS]


def _attack_settings(options: Options) -> Settings:
    preset = preset_named(PRESETS, options.choice.preset or default_preset(gpu_memory()))
    given = read_overrides(options.attack_config) if options.attack_config else {}
    return layered(Settings, preset, given)


def _check_nothing_is_lost(earlier: Record, now: Record, out: Path) -> None:
    if earlier.evaluation != now.evaluation:
        raise InputError(
            f"{out} holds the results for another detector or other texts. Choose another --out."
        )
    if not set(earlier.attacks) <= set(now.attacks):
        raise InputError(
            f"{out} holds the results of other attacks, which this would lose. "
            "Name those as well, or choose another --out."
        )


def _write(out: Path, record: Record) -> None:
    write_text(out / RECORD_FILE, record.model_dump_json(indent=2))


def _conduct(asking: Asking[Outcome], options: Options, bench: Bench) -> Outcome:
    # Attacked texts are kept apart from the scores, since every detector can use them.
    cache = options.cache or Path(constants.HF_ASSETS_CACHE, "mithridate", "attacks")
    scores, attacks = Store(options.out / CACHE_FOLDER), Store(cache)
    if any(isinstance(each, Operation) and each.key for each in bench.attacks):
        say(f"Attacked texts are kept in {cache}.")
    operations: dict[str, Operation] = {}

    @lru_cache(maxsize=1)  # one set of models at a time
    def opened(name: str) -> Apply:
        return operations[name].open()

    def meet(need: Need) -> list[Any]:
        operation = operations.setdefault(identity(need.operation), need.operation)
        is_attack = isinstance(operation, Attack | PluginAttack)
        store = attacks if is_attack else scores
        if missing := store.missing(operation, need.texts):
            if operation.server:
                say(f"Texts will be sent to {operation.server.url} to be rewritten.")
            title = f"Attacking with {operation.title}" if is_attack else "Scoring"
            with progress(title, len(missing)) as advance:
                for batch in operation.batches(missing):
                    try:
                        answers = opened(identity(operation))(batch)
                    except (RuntimeError, MemoryError) as error:  # as when memory runs out
                        raise MithridateError(f"{title} raised {in_brief(error)}.") from None
                    store.put(operation, batch, answers)
                    advance(len(batch))
        return store.get(operation, need.texts)

    try:
        needs = next(asking)
        while True:
            needs = asking.send(list(map(meet, needs)))
    except StopIteration as ended:
        outcome: Outcome = ended.value
        return outcome
