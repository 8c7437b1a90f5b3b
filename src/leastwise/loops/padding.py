"""Working arrays whose rows are whole, aligned lanes.

A loop takes a row of data four values at a time, and its last four reach back over some that it
has had. A working row has unused places to match, just before its last few values.
"""

from functools import lru_cache

import numpy as np

from leastwise.arrays import Array

LANES = 4


def wide_enough(dense: Array) -> Array:
    """The rows in C order, and behind columns of zeros if they are too short for the lanes."""
    if not 0 < dense.shape[1] < LANES:
        return np.ascontiguousarray(dense)
    wide = np.zeros((len(dense), LANES))
    wide[:, -dense.shape[1] :] = dense
    return wide


@lru_cache(maxsize=8)
def places(width: int) -> Array:
    """Where each column lies in a working row."""
    columns = np.arange(width)
    columns[width - width % LANES :] += -width % LANES
    return columns


def padded_zeros(rows: int, width: int) -> Array:
    width += -width % LANES
    space = np.zeros(rows * width + 8)
    start = -space.__array_interface__["data"][0] % 64 // 8
    return space[start : start + rows * width].reshape(rows, width)


def padded(values: Array) -> Array:
    copy = padded_zeros(*values.shape)
    copy[:, places(values.shape[1])] = values
    return copy
