"""Every random choice is seeded by the run's seed and the choice's place in the run.

So a resumed or repeated step draws what it would have drawn the first time.
"""

import hashlib


def derive_seed(*place: int | str) -> int:
    """A seed of 31 bits, which every generator backend accepts."""
    return int.from_bytes(hashlib.sha256(repr(place).encode()).digest()[:4], "big") >> 1
