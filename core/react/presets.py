"""React's named presets."""

from collections.abc import Mapping

from core.react.settings import Settings
from core.settings import Overrides, layered, merge

_CPU: Overrides = {
    "target": {"learning_rate": 3e-5, "trained_layers": 3, "max_tokens": 256},
    # The generator is shown only an anchor's opening, so the surrogate judges only that.
    "surrogate": {"max_tokens": 48},
    "training": {
        "adversarial_epochs": 1,
        "round_size": 32,
        "excerpt_words": 120,
        "balanced_batches": True,
        "schedule": "linear",
        "max_gradient_norm": 1.0,
        "boundary": 0.75,
        "precision": "auto",
    },
    "generator": {
        "model": "HuggingFaceTB/SmolLM2-135M-Instruct",
        "batch_size": 128,
        "fast_decoding": True,
    },
    "prompt": {"anchor_words": 30, "passage_words": 40},
    "gate": {"attempts": 4},
    "pool": {"exact": False},
    "probe": {"enabled": True},
    "recovery": {"reply_seconds": 300},
}
_GPU: Overrides = {
    "training": {"adversarial_epochs": 3},
    "generator": {"model": "HuggingFaceTB/SmolLM2-1.7B-Instruct", "batch_size": 32},
    "recovery": {"reply_seconds": 900},  # vLLM compiles its kernels as it starts
}
PRESETS: Mapping[str, Overrides] = {"paper": {}, "cpu": _CPU, "gpu": merge(_CPU, _GPU)}


def resolve(*layers: Overrides) -> Settings:
    """The paper's settings under each layer in turn."""
    return layered(Settings, *layers)
