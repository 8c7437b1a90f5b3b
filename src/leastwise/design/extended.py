"""Arithmetic beyond float64: a value is the unevaluated sum of a high and a low part."""

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block

# Two slices of this many bits multiply, and add up over MAX_SUMMANDS, with no rounding.
SLICE_BITS = 19
MAX_SUMMANDS = 2**14


def two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """The rounded sum, and exactly what rounding lost."""
    total = a + b
    share = total - a
    return total, (a - (total - share)) + (b - share)


def two_product(a: Array, b: Array) -> tuple[Array, Array]:
    """The rounded product, and exactly what rounding lost."""
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    product = a * b
    return product, ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low


def _halves(a: Array) -> tuple[Array, Array]:
    spread = a * (2.0**27 + 1)
    high = spread - (spread - a)
    return high, a - high


def power_of_two_above(values: Array) -> Array:
    powers: Array = np.ldexp(1.0, np.frexp(values)[1])
    return powers


def _slices(values: Array, bound: Array, low: Array | float = 0.0) -> list[Array]:
    """Cut values under `bound`, a power of two, into two short slices and the rest."""
    slices = []
    for bits in (SLICE_BITS, 2 * SLICE_BITS):
        pivot = bound * (1.5 * 2.0 ** (52 - bits))
        slices.append((values + pivot) - pivot)
        values = values - slices[-1]
    return [*slices, values + low]


def _combine(first: Array, second: Array, third: Array) -> tuple[Array, Array]:
    """Add the nine products of two sliced factors. The three largest are exact."""
    middle, lost = two_sum(first[1], second[0])
    high, low = two_sum(first[0], middle)
    return high, low + lost + (first[2] + second[1] + second[2] + third.sum(axis=0))


class SlicedBlock:
    """A block whose products carry about 90 bits, at the cost of a few ordinary ones."""

    def __init__(self, block: Block, dense_low: Array | float) -> None:
        largest = [np.ones(1), np.abs(block.dense).max(axis=0)]
        sparse = block.sparse
        if sparse is not None:
            largest.append(np.zeros(sparse.width))
            np.maximum.at(largest[2], sparse.indices, np.abs(sparse.data))
        self.bound = power_of_two_above(np.concatenate(largest))
        edge = 1 + block.dense.shape[1]
        self.slices = [
            block.with_terms(dense, None)
            for dense in _slices(block.dense, self.bound[1:edge], dense_low)
        ]
        if sparse is not None:
            data = _slices(sparse.data, self.bound[edge:][sparse.indices])
            for piece, values in zip(self.slices, data, strict=True):
                piece.sparse = sparse.with_data(values)

    def matvec(self, high: Array, low: Array) -> tuple[Array, Array]:
        bound = power_of_two_above(np.abs(high * self.bound).max()) / self.bound
        coef = np.array(_slices(high, bound, low))
        first = self.slices[0].matvec(coef)
        coef[:, 0] = 0.0  # The intercept's ones lie wholly in the first slice.
        return _combine(first, *(piece.matvec(coef) for piece in self.slices[1:]))

    def rmatvec(self, high: Array, low: Array) -> tuple[Array, Array]:
        values = np.array(_slices(high, power_of_two_above(np.abs(high).max()), low))
        first, second, third = (piece.rmatvec(values) for piece in self.slices)
        second[:, 0] = third[:, 0] = 0.0
        return _combine(first, second, third)


class ExtendedSum:
    """A statistic that merges without losing its low part."""

    def __init__(self, high: Array, low: Array) -> None:
        self.high, self.low = high, low

    def __add__(self, other: "ExtendedSum") -> "ExtendedSum":
        high, lost = two_sum(self.high, other.high)
        return ExtendedSum(high, lost + self.low + other.low)
