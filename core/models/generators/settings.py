"""Which chat model rewrites, and how it is reached."""

from typing import Literal, Self

from pydantic import Field, model_validator

from core.settings import Section

# Detectors and results get shared, and how to reach a private server shouldn't go with them.
PRIVATE = {"url", "api_key_variable"}


class GeneratorSettings(Section):
    model: str = Field(default="meta-llama/Llama-3.2-3B-Instruct", min_length=1)
    backend: Literal["auto", "transformers", "vllm", "server"] = "auto"
    temperature: float = Field(default=0.7, gt=0)
    top_p: float = Field(default=0.9, gt=0, le=1)
    max_new_tokens: int = Field(default=512, ge=8)
    max_prompt_tokens: int = Field(default=4096, ge=64)
    batch_size: int = Field(default=2, ge=1)
    fast_decoding: bool = False
    url: str = Field(default="", pattern=r"^(https?://[^\s/@?#]+(/[^\s?#]*)?)?$")
    connections: int = Field(default=4, ge=1)
    api_key_variable: str = ""
    timeout_seconds: float = Field(default=120, gt=0)
    retries: int = Field(default=3, ge=0, le=10)

    @model_validator(mode="after")
    def _server_is_named(self) -> Self:
        if self.backend != "auto" and bool(self.url) != (self.backend == "server"):
            raise ValueError('backend = "server" needs a url, and the other backends take none')
        return self
