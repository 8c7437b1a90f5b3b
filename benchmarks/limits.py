"""What the hardware allows: one read of the data, and the arithmetic of its Gram matrix."""

import timeit
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from scipy import sparse

from benchmarks.environment import cores

LARGE = 32 << 20  # Smaller inputs sit in cache, where call overhead is the limit.


def _best(call):
    return min(timeit.repeat(call, number=1, repeat=3))


@cache
def multiply_rate(dtype):
    """Floating-point operations per second in a large matrix product."""
    square = np.ones((1536, 1536), dtype)
    return 2 * len(square) ** 3 / _best(lambda: square @ square)


def _read_seconds(arrays):
    # The maximum of integers is vectorized and releases the GIL, so memory is what bounds it.
    words = [array.ravel("K").view(np.uint32) for array in arrays]
    parts = [part for array in words for part in np.array_split(array, cores())]
    with ThreadPoolExecutor(cores()) as pool:
        return _best(lambda: list(pool.map(np.max, parts)))


def limits(X):
    """Seconds for each floor that applies to X."""
    arrays = [X.data, X.indices] if sparse.issparse(X) else [X]
    if not isinstance(arrays[0], np.ndarray) or arrays[0].nbytes < LARGE:
        return {}
    floors = {"one read of the data": _read_seconds(arrays)}
    if not sparse.issparse(X):
        short, long = sorted(X.shape)
        floors["the Gram's arithmetic"] = long * short * (short + 1) / multiply_rate(X.dtype)
    return floors
