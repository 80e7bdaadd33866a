"""Choosing and opening a generator backend."""

from core.errors import InputError
from core.models.generators.protocol import Generator
from core.models.generators.settings import GeneratorSettings


def choose_backend(settings: GeneratorSettings, has_gpu: bool, has_vllm: bool) -> str:
    if settings.backend == "vllm" and not (has_gpu and has_vllm):
        missing = "vLLM is not installed" if has_gpu else "there is no GPU"
        raise InputError(
            f'generator.backend is "vllm", but {missing}. Install Mithridate with its [vllm] extra '
            'on a machine with a GPU, or use backend = "transformers".'
        )
    if settings.backend != "auto":
        return settings.backend
    if settings.url:
        return "server"
    return "vllm" if has_gpu and has_vllm else "transformers"


def open_generator(folder: str, settings: GeneratorSettings, vllm_fraction: float) -> Generator:
    """Only the chosen backend is imported: a server needs no torch."""
    if settings.backend == "server":
        from core.models.generators.server_backend import ServerGenerator

        return ServerGenerator(settings)
    if settings.backend == "vllm":
        from core.models.generators.vllm_backend import VllmGenerator

        return VllmGenerator(folder, settings, memory_share=vllm_fraction)
    from core.models.generators.transformers_backend import TransformersGenerator

    return TransformersGenerator(folder, settings)
