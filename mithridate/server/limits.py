"""How much the server takes on."""

from dataclasses import dataclass

from core.texts.records import MAX_DOCUMENT_BYTES


@dataclass(frozen=True)
class Limits:
    body_bytes: int = 32 << 20
    unpacked_bytes: int = MAX_DOCUMENT_BYTES
    texts: int = 2_000  # of one request
    characters: int = 4_000_000  # of one request: a long novel
    requests: int = 64  # at once, from their first byte to their answer
    held_bytes: int = 256 << 20  # of all their bodies
    slowest: int = 20_000  # bytes a second
    patience: float = 10  # seconds for which a body may stall, or lag behind that rate
    retry_seconds: int = 5

    @property
    def too_large(self) -> str:
        return (
            f"That is more than the server takes: {self.body_bytes >> 20} MiB, {self.texts:,} "
            f"texts or {self.characters:,} characters. Split it, or use `mithridate detect`."
        )
