"""What the endpoints take and give, as OpenAPI describes it."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from core.detection.results import Span, Verdict


class Texts(BaseModel):
    model_config = ConfigDict(extra="forbid")

    texts: list[str] = Field(min_length=1, fail_fast=True, description="Each is judged apart.")
    ids: list[str] = Field(
        [], fail_fast=True, description="Optional: one for each text. Default: its index."
    )

    @model_validator(mode="after")
    def _one_id_each(self) -> Self:
        if self.ids and len(self.ids) != len(self.texts):
            raise ValueError("there must be one id for each text")
        return self


class Record(BaseModel):
    """A line of the command's JSON Lines."""

    id: str
    verdict: Verdict = Field(description="A reason to look closer, and never proof.")
    score: float | None = Field(description="Higher for machine. Null if there is none.")
    probability: float | None = Field(description="Null for a zero-shot method.")
    p_value: float | None = Field(description="The share of human texts that score as high.")
    words: int = Field(description="How many were scored.")
    spans: list[Span] = Field(description="Offsets count Unicode code points, not UTF-16 units.")
    notes: list[str] = Field(description="If it is undecided, the first says why.")
    parts: dict[str, Any] = Field(description="What the score is made of.")
    format_version: int
    detector: str = Field(description="Its fingerprint.")
    calibration: str = Field("", description="Its fingerprint. Absent if there is none.")
    method: str = Field("", description="Absent for a trained detector.")
    models: dict[str, Any] = Field({}, description="Names and revisions, by role.")


class Answer(BaseModel):
    results: list[Record] = Field(description="In the order of the texts.")
    summary: str = Field(description="How many were flagged, and how many chance would flag.")


class Refusal(BaseModel):
    detail: str = Field(description="The cause, and the cure.")


_REFUSALS = {
    400: "An unknown Host, or a body that can't be parsed.",
    401: "The token is missing or wrong.",
    403: "Posted by another site's page.",
    408: "The body arrived too slowly.",
    413: "Too many bytes, texts or characters.",
    422: "The request or the file can't be used.",
    429: "Too much is waiting. Retry-After says how many seconds to leave.",
    500: "Scoring failed. The server's log says where.",
    503: "The server is stopping.",
}
RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {
        "model": Answer,
        "description": "The results; or with Accept: text/html, their report.",
        "content": {"text/html": {"schema": {"type": "string"}}},
    },
    **{status: {"model": Refusal, "description": why} for status, why in _REFUSALS.items()},
}
FILE_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}
