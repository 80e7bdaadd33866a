"""The options that choose a way of scoring."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from core.detection.calibration import DEFAULT_RATE
from core.detection.settings import METHODS
from core.errors import InputError
from orchestration.cluster.placement import Cluster

if TYPE_CHECKING:
    from core.detection.loading import Saved
    from core.detection.zero_shot import ZeroShot

Inputs = Annotated[
    list[Path], Argument(help="Text, docx or PDF files, tables, folders, or - for standard input.")
]
Model = Annotated[
    Path | None,
    Option(help="A trained or calibrated detector's folder. Default: the built-in one."),
]
Method = Annotated[str | None, Option(help=f"One of {', '.join(METHODS)}.")]
Scorer = Annotated[str | None, Option(help="A causal model: its name on the hub, or a folder.")]
Performer = Annotated[str | None, Option(help="The scorer's twin, for binoculars.")]
Filler = Annotated[str | None, Option(help="A T5, for d3m and detectgpt.")]
Perturbations = Annotated[int | None, Option(help="For each text. Default: 100.")]
Rate = Annotated[
    float | None, Option(help="The share of human texts that may be flagged. Default: 0.01.")
]
Threshold = Annotated[
    float | None, Option(help="In place of --fpr: say machine from this probability up.")
]

Cutoff = tuple[float, float | None]  # the false-positive rate, and the threshold


def cutoff(fpr: float | None, threshold: float | None) -> Cutoff:
    if fpr is not None and threshold is not None:
        raise InputError("--fpr and --threshold don't go together. Drop one.")
    return DEFAULT_RATE if fpr is None else fpr, threshold


@dataclass(frozen=True)
class Choice:
    """What the user asked for. When resuming, None means as before."""

    model: Path | None = None
    method: str | None = None
    preset: str | None = None
    config: Path | None = None
    scorer: str | None = None
    performer: str | None = None
    filler: str | None = None
    perturbations: int | None = None
    default_method: str | None = None  # or else the built-in detector

    def recipe(
        self, before: "ZeroShot | None" = None, cluster: Cluster | None = None
    ) -> "ZeroShot | Saved":
        # Imported here so that --help needs no torch.
        from core.detection.loading import load_saved
        from core.detection.zero_shot import ZeroShot, preset_for
        from core.models.hub import quieten

        quieten()
        method = self.method or (before.method if before else self.default_method)
        if self.model or not (self.method or self.default_method):
            given = [name for name, value in vars(self).items() if value is not None]
            if others := [name for name in given if name != "model"]:
                whom = (
                    "a --model, which keeps its own settings"
                    if self.model
                    else "the built-in detector"
                )
                cure = "Drop one." if self.model else "Name a --method."
                raise InputError(f"--{others[0]} doesn't apply to {whom}. {cure}")
            return load_saved(self.model)
        assert method
        overrides: dict[str, dict[str, Any]] = {"scorer": {}, "filler": {}, "perturbations": {}}
        for section, name, value in (
            ("scorer", "model", self.scorer),
            ("scorer", "performer", self.performer),
            ("filler", "model", self.filler),
            ("perturbations", "count", self.perturbations),
        ):
            if value is not None:
                overrides[section][name] = value
        preset = self.preset
        if cluster and not (preset or before):
            preset = preset_for(cluster.gpu_sizes, cluster.has_bf16)
        return ZeroShot.choose(method, preset, self.config, overrides, before)
