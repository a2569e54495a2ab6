"""Seeds for each part of a training, from the one that the user gave."""

import hashlib
import os
from numbers import Integral


def seed_for(seed: int, purpose: str, index: int = 0) -> int:
    return int.from_bytes(hashlib.sha256(f"{seed} {purpose} {index}".encode()).digest()[:8])


def checked_seed(random_state: int | None) -> int:
    """``None`` stands for a new seed each time."""
    if random_state is None:
        return int.from_bytes(os.urandom(4))
    if not (isinstance(random_state, Integral) and 0 <= random_state < 2**32):
        raise ValueError(f"random_state must be a whole number from 0 to {2**32 - 1}, not {random_state!r}")
    return int(random_state)
