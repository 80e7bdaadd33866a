"""From a trained target to a detector's folder."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from core.arrays import Floats, State
from core.detection.calibrating import text_digest
from core.detection.description import PROBED_VERSION, Description, read_description
from core.detection.loading import write_trained_on
from core.detection.probe import Probe
from core.models.classifier import Classifier
from core.models.files import PROBE_FILE
from core.models.generators.settings import PRIVATE
from core.models.hardware import use_threads
from core.react.atlas import ATLAS_FILE, Atlas
from core.react.probing import fit_probe
from core.react.settings import Settings
from core.react.target import Target
from core.storage import FORMAT_VERSION, atomically, remove
from core.texts.passages import split_passages
from core.texts.records import MACHINE, Example
from orchestration.progress import progress
from orchestration.react.journal import Journal
from orchestration.react.record import Record
from orchestration.run_files import DETECTOR_FOLDER


def export_detector(
    record: Record,
    folder: Path,
    model: str,
    state: State,
    training: Sequence[Example],
    journal: Journal,
) -> None:
    """Rebuild the target from its last checkpoint, and save it."""
    target = Target(model, record.settings, total_steps=1)
    target.restore_weights(state)
    use_threads(record.threads)
    remove(folder / DETECTOR_FOLDER)  # an earlier one may have been copied only in part
    with atomically(folder / DETECTOR_FOLDER) as draft:
        save_detector(target, record.settings, record.provenance(), training, journal, draft)


def save_detector(
    target: Target,
    settings: Settings,
    models: dict[str, dict[str, str]],
    training: Sequence[Example],
    journal: Journal,
    folder: Path,
) -> None:
    target.place_boundary(training)
    target.classifier.save(folder)
    probe = _probe(target.classifier, settings, training, journal)
    if probe:
        probe.write(folder / PROBE_FILE)
    machines = sum(example.label == MACHINE for example in training)
    Description(
        format_version=PROBED_VERSION if probe else FORMAT_VERSION,
        max_tokens=target.classifier.max_tokens,
        passage_words=settings.training.excerpt_words,
        humans=len(training) - machines,
        machines=machines,
        models=models,
        settings=settings.model_dump(exclude={"generator": PRIVATE}),
    ).write(folder)
    write_trained_on(folder, {text_digest(example.text) for example in training})


def probe_warnings(folder: Path) -> list[str]:
    """Of a detector that was to have a probe, and couldn't."""
    description = read_description(folder)
    was_wanted = description.settings.get("probe", {}).get("enabled")  # version 1 may not say
    if description.has_probe or not was_wanted:
        return []
    return [
        "The detector is its classifier alone, since a probe needs RoBERTa-base with "
        "target.trained_layers from 1 to 3. For a classifier alone, set probe.enabled = false and "
        "training.adversarial_epochs = 3."
    ]


def _probe(
    classifier: Classifier, settings: Settings, training: Sequence[Example], journal: Journal
) -> Probe | None:
    if not settings.probe.enabled:
        return None
    atlas = Atlas.read(ATLAS_FILE)
    if classifier.trunk_digest(atlas.depth) != atlas.encoder:
        return None

    passages = partial(split_passages, size=settings.training.excerpt_words)

    def activities(texts: list[str]) -> Iterator[Floats]:
        with progress("Fitting the probe", len(texts)) as advance:
            for text in texts:
                yield classifier.activity(passages(text), atlas.depth)
                advance(1)

    rewritten = {row.source: row.rewrite for row in journal.rewrite_rows() if row.rewrite}
    rewrites = {x: rewritten[y] for x in training for y in passages(x.text) if y in rewritten}
    return fit_probe(atlas, training, rewrites, activities, settings.probe)
