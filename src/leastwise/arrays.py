"""Array aliases and constants that every package shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

EPSILON = 2.0**-52


def count_codes(codes: Array, levels: int) -> Array:
    """How many codes are -1, for a missing value, and then how many are each level."""
    if levels > 3 or len(codes) < 4096:
        return np.bincount(np.add(codes, 1, dtype=np.intp), minlength=1 + levels)
    # With so few counters, each of `bincount`'s additions would wait for the one before.
    counts = [np.count_nonzero(codes == level) for level in range(levels)]
    return np.array([len(codes) - sum(counts), *counts])
