"""Passes that read a large block once, where NumPy would read it twice or more.

Dense loops walk four stretches of rows side by side, which keeps more of memory in flight.
Empty `weights` stand for ones.
"""

import numpy as np
from numba import types

from leastwise.arrays import Array
from leastwise.solvers.compiled import FLAG, NUMBER, VECTOR, compiled, given, row_loss

_ONE = np.uint64(1)
_VALUES = given(types.f8)
_DENSE = (given(types.f8, 2),)
_CSR = (_VALUES, given(types.u4), given(types.u8))


@compiled(NUMBER(*_DENSE, _VALUES, _VALUES, _VALUES, FLAG, VECTOR, VECTOR))
def dense_gradient(
    x: Array, coef: Array, y: Array, weights: Array, squared: bool, gradient: Array, slopes: Array
) -> float:
    """Add to `gradient`, write each row's slope, and return the weighted loss."""
    (rows, width), total, pulls = x.shape, 0.0, np.empty(4)
    stretch, last, theta, into = (rows + 3) // 4, rows - 1, coef[1:], gradient[1:]
    for i in range(stretch):
        a, b = x[i], x[min(i + stretch, last)]
        c, d = x[min(i + 2 * stretch, last)], x[min(i + 3 * stretch, last)]
        p = q = r = s = coef[0]
        for j in range(width):
            p += a[j] * theta[j]
            q += b[j] * theta[j]
            r += c[j] * theta[j]
            s += d[j] * theta[j]
        pulls[0], pulls[1], pulls[2], pulls[3] = p, q, r, s
        for k in range(4):
            row, score, pulls[k] = i + k * stretch, pulls[k], 0.0
            if row < rows and (weight := weights[row] if len(weights) else 1.0):
                loss, slopes[row] = row_loss(squared, score, y[row], True)
                total += weight * loss
                pulls[k] = weight * slopes[row]
        p, q, r, s = pulls[0], pulls[1], pulls[2], pulls[3]
        gradient[0] += p + q + r + s
        for j in range(width):
            into[j] += p * a[j] + q * b[j] + r * c[j] + s * d[j]
    return total


# Reordered sums would be vectorized with gathers, which are slower than plain loads.
@compiled(NUMBER(*_CSR, _VALUES, _VALUES, _VALUES, FLAG, VECTOR, VECTOR), reorder=False)
def sparse_gradient(
    data: Array,
    indices: Array,
    indptr: Array,
    coef: Array,
    y: Array,
    weights: Array,
    squared: bool,
    gradient: Array,
    slopes: Array,
) -> float:
    # A coefficient and its slope share a cache line, so each entry misses the cache only once.
    total, paired = 0.0, np.empty((len(coef) - 1, 2))
    for j in range(len(paired)):
        paired[j, 0], paired[j, 1] = coef[1 + j], 0.0
    for row in range(len(y)):
        if weight := weights[row] if len(weights) else 1.0:
            # Two running sums halve the wait for each addition.
            score, other, at, end = coef[0], 0.0, indptr[row], indptr[row + 1]
            while at + _ONE < end:
                score += data[at] * paired[indices[at], 0]
                other += data[at + _ONE] * paired[indices[at + _ONE], 0]
                at += _ONE + _ONE
            score += other + (data[at] * paired[indices[at], 0] if at < end else 0.0)
            loss, slopes[row] = row_loss(squared, score, y[row], True)
            total += weight * loss
            pull = weight * slopes[row]
            gradient[0] += pull
            for at in range(indptr[row], indptr[row + 1]):
                paired[indices[at], 1] += pull * data[at]
    for j in range(len(paired)):
        gradient[1 + j] += paired[j, 1]
    return total


@compiled(types.void(*_DENSE, _VALUES, types.f8[:, ::1]))
def dense_sums(x: Array, weights: Array, totals: Array) -> None:
    """Add each column's weighted sum to `totals[0]`, and that of its square to `totals[1]`."""
    (rows, width), sums, squares, shares = x.shape, totals[0], totals[1], np.empty(4)
    stretch, last = (rows + 3) // 4, rows - 1
    for i in range(stretch):
        a, b = x[i], x[min(i + stretch, last)]
        c, d = x[min(i + 2 * stretch, last)], x[min(i + 3 * stretch, last)]
        for k in range(4):
            row = i + k * stretch
            shares[k] = 0.0 if row >= rows else weights[row] if len(weights) else 1.0
        p, q, r, s = shares[0], shares[1], shares[2], shares[3]
        for j in range(width):
            e, f, g, h = p * a[j], q * b[j], r * c[j], s * d[j]
            sums[j] += e + f + g + h
            squares[j] += e * a[j] + f * b[j] + g * c[j] + h * d[j]


@compiled(types.void(*_CSR, _VALUES, types.f8[:, ::1]))
def sparse_sums(data: Array, indices: Array, indptr: Array, weights: Array, totals: Array) -> None:
    """As `dense_sums`, but with a row of `totals` for each column, so both share a cache line."""
    for row in range(len(indptr) - 1):
        weight = weights[row] if len(weights) else 1.0
        for at in range(indptr[row], indptr[row + 1]):
            column, value = indices[at], data[at]
            totals[column, 0] += weight * value
            totals[column, 1] += weight * value * value
