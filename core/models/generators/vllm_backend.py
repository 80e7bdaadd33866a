"""A chat model run by vLLM, in this process."""

import os
from collections.abc import Sequence

from core.models.generators.protocol import Completion, Request
from core.models.generators.settings import GeneratorSettings


class VllmGenerator:
    def __init__(self, folder: str, settings: GeneratorSettings, memory_share: float) -> None:
        # vLLM reads these as it is imported. An engine in another process could outlive the run.
        os.environ["VLLM_ENABLE_V1_MULTIPROCESSING"] = "0"
        os.environ["VLLM_NO_USAGE_STATS"] = "1"
        os.environ["VLLM_HOST_IP"] = "127.0.0.1"
        from vllm import LLM

        self._settings = settings
        self._engine = LLM(
            folder,
            dtype="auto",
            max_model_len=settings.max_prompt_tokens + settings.max_new_tokens,
            gpu_memory_utilization=memory_share,
            enable_prefix_caching=True,
        )

    def count_tokens(self, text: str) -> int:
        return len(self._engine.get_tokenizer().encode(text, add_special_tokens=False))

    def complete(self, requests: Sequence[Request]) -> list[Completion]:
        from vllm import SamplingParams

        sampling = [
            SamplingParams(
                temperature=self._settings.temperature,
                top_p=self._settings.top_p,
                max_tokens=request.max_tokens,
                seed=request.seed,
            )
            for request in requests
        ]
        conversations = [request.conversation for request in requests]
        results = self._engine.chat(conversations, sampling, use_tqdm=False)
        outputs = [result.outputs[0] for result in results]
        return [Completion(output.text, output.finish_reason == "length") for output in outputs]
