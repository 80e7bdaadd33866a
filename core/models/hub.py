"""Finding models, and pinning them to a revision, before any long work starts."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import hf_hub_download, snapshot_download, try_to_load_from_cache
from huggingface_hub.errors import GatedRepoError
from huggingface_hub.utils.tqdm import enable_progress_bars

from core.errors import InputError
from core.models.files import OLD_WEIGHTS, OTHER_FILES, WEIGHTS, Locate, folder_digest
from core.models.hardware import uses_bf16
from core.settings import Precision


@dataclass(frozen=True)
class Model:
    name: str
    revision: str  # a commit on the hub, or a digest of a local folder
    parameters: int

    @property
    def is_folder(self) -> bool:
        return len(self.revision) == 64  # a commit has 40 digits

    def provenance(self) -> dict[str, str]:
        return {"name": self.name, "revision": self.revision}

    def weight_bytes(self, precision: Precision, has_bf16: bool) -> int:
        return self.parameters * (2 if uses_bf16(precision, has_bf16) else 4)


def provenance_of(models: Mapping[str, Model]) -> dict[str, dict[str, str]]:
    return {role: model.provenance() for role, model in models.items()}


GATED = "is gated."
Describe = Callable[[str, str, str | None], Model]


def quieten() -> None:
    """Silence transformers' loading bars, and its report that a new head is new."""
    logging: Any = transformers.logging
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    if sys.stderr.isatty():
        enable_progress_bars()  # for downloads


@contextmanager
def _explained(name: str, setting: str) -> Iterator[None]:
    """`setting` names the model: an option, a key of a settings file, or nothing."""
    place = (
        setting
        if setting.startswith("--")
        else f"{setting} in a --config file (for an attack, --attack-config)"
    )
    try:
        yield
    except GatedRepoError:
        raise InputError(
            f"The model {name} {GATED} Ask for access at https://huggingface.co/{name} and run "
            f"`hf auth login`, or choose another with {place}."
        ) from None
    except Exception as error:  # the hub lets its HTTP library's own errors through
        cause = str(error.__cause__ or error).strip().partition("\n")[0] or type(error).__name__
        cure = (
            "Check its name and your connection. If it is gated or private, get access and run "
            f"`hf auth login`. Or name another model, or a folder that holds one, with {place}."
            if setting
            else "It is downloaded once, from huggingface.co: check your connection."
        )
        raise InputError(f"The model {name} can't be loaded ({cause}). {cure}") from None


def describe(name: str, setting: str, revision: str | None = None) -> Model:
    """Look a model up without downloading its weights."""
    with _explained(name, setting):
        folder = Path(name)
        if folder.is_dir():
            revision = folder_digest(folder)
        else:
            folder = Path(hf_hub_download(name, "config.json", revision=revision)).parent
            revision = folder.name
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        builder: Any = transformers.AutoModel
        with torch.device("meta"):
            network = builder.from_config(config)
        return Model(name, revision, network.num_parameters())


def _downloaded(model: Model) -> Path | None:
    """Its folder if it is all here already, so that scoring asks nothing of the network."""
    names = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")
    paths = [try_to_load_from_cache(model.name, name, revision=model.revision) for name in names]
    return Path(str(paths[0])).parent if all(isinstance(each, str) for each in paths) else None


def _download(model: Model, patterns: list[str]) -> Path:
    return Path(
        snapshot_download(
            model.name, revision=model.revision, allow_patterns=patterns, ignore_patterns=["*/*"]
        )
    )


def fetch(
    model: Model, setting: str, locate: Locate = str, weights: bool = True, frozen: bool = False
) -> str:
    """A local folder with the model's files. One for `load_frozen` may have the old format."""
    folder = Path(locate(model.name))
    with _explained(model.name, setting):
        is_local = folder.is_dir()
        if not is_local:
            folder = _downloaded(model) or _download(model, OTHER_FILES + [WEIGHTS] * weights)
        if (weights or is_local) and not any(folder.glob(WEIGHTS)):
            if frozen and not is_local:
                _download(model, [OLD_WEIGHTS])
            if not (frozen and any(folder.glob(OLD_WEIGHTS))):
                raise ValueError("it has no weights in safetensors")
        return str(folder.resolve())
