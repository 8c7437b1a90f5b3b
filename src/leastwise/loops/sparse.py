"""Passes that read a CSR block once.

Each column has a pair of values on one cache line, so that an entry misses the cache only once.
"""

import numpy as np
from numba import types

from leastwise.arrays import Array
from leastwise.loops.jit import FLAG, NUMBER, VALUES, VECTOR, compiled, given, inlined
from leastwise.loops.lanes import lane, prefetch_once, repeated, side_by_side, total
from leastwise.loops.losses import weighted_losses
from leastwise.loops.padding import LANES
from leastwise.loops.rows import four_of, put_four

_CSR = (VALUES, given(types.u4), given(types.u8))
_ONE, _TWO, _FOUR = np.uint64(1), np.uint64(2), np.uint64(4)
_AHEAD = np.uint64(512)


@inlined
def _score(data: Array, indices: Array, indptr: Array, row: int, pairs: Array) -> float:
    if row >= len(indptr) - 1:
        return 0.0
    # Two running sums halve the wait for each addition.
    score, other, at, end = 0.0, 0.0, indptr[row], indptr[row + 1]
    while at + _ONE < end:
        score += data[at] * pairs[_TWO * indices[at]]
        other += data[at + _ONE] * pairs[_TWO * indices[at + _ONE]]
        at += _TWO
    return score + other + (data[at] * pairs[_TWO * indices[at]] if at < end else 0.0)


@inlined
def _add_entry(value: float, column: int, share: float, squares: bool, pairs: Array) -> None:
    if squares:
        pairs[_TWO * column] += share * value * value
    pairs[_TWO * column + _ONE] += share * value


@inlined
def _add_row(
    data: Array, indices: Array, indptr: Array, row: int, share: float, squares: bool, pairs: Array
) -> None:
    """Add the row times `share` to the second of each pair, and perhaps its square to the first."""
    at, end = indptr[row], indptr[row + 1]
    while at + _FOUR + _FOUR <= end:
        # A load may have to wait for the address of every earlier store, so these come first.
        a, b, c, d = indices[at], indices[at + _ONE], indices[at + _TWO], indices[at + _TWO + _ONE]
        at += _FOUR
        e, f, g, h = indices[at], indices[at + _ONE], indices[at + _TWO], indices[at + _TWO + _ONE]
        at -= _FOUR
        prefetch_once(data, at + _AHEAD)
        prefetch_once(indices, at + _AHEAD)
        for column in (a, b, c, d, e, f, g, h):
            _add_entry(data[at], column, share, squares, pairs)
            at += _ONE
    for rest in range(at, end):
        _add_entry(data[rest], indices[rest], share, squares, pairs)


@compiled(types.UniTuple(NUMBER, 2)(*_CSR, VALUES, VALUES, FLAG, NUMBER, VECTOR, VECTOR))
def gradient(
    data: Array,
    indices: Array,
    indptr: Array,
    y: Array,
    weights: Array,
    squared: bool,
    intercept: float,
    pairs: Array,
    slopes: Array,
) -> tuple[float, float]:
    """Return the weighted loss and the intercept's slope. Add each column's to its pair.

    A pair begins with the coefficient. `slopes` is filled unless it is empty.
    """
    count, losses, level = len(y), repeated(0.0), repeated(0.0)
    for row in range(0, count, LANES):
        rows = row, row + 1, row + 2, row + 3
        scores = side_by_side(
            _score(data, indices, indptr, row, pairs),
            _score(data, indices, indptr, row + 1, pairs),
            _score(data, indices, indptr, row + 2, pairs),
            _score(data, indices, indptr, row + 3, pairs),
        )
        loss, slope, pull = weighted_losses(
            squared, intercept + scores, four_of(y, rows, count), four_of(weights, rows, count)
        )
        losses += loss
        level += pull
        put_four(slopes, rows, slope)
        for number in range(min(LANES, count - row)):
            _add_row(data, indices, indptr, row + number, lane(pull, number), False, pairs)
    return total(losses), total(level)


@compiled(types.void(*_CSR, given(types.i8), VALUES, VECTOR))
def column_sums(
    data: Array, indices: Array, indptr: Array, chosen: Array, weights: Array, pairs: Array
) -> None:
    """Add the `chosen` rows' weighted sum of each column's square, then its own, to its pair."""
    for row in chosen:
        _add_row(data, indices, indptr, row, weights[row] if len(weights) else 1.0, True, pairs)
