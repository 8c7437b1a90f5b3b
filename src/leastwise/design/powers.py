"""Products of numeric columns: their order, their names and their values."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations_with_replacement
from math import comb

import numpy as np

from leastwise.arrays import Array
from leastwise.design.extended import two_product


def product_count(columns: int, degree: int) -> int:
    return comb(columns + degree, degree) - 1 - columns


@lru_cache(maxsize=8)
def products(columns: int, degree: int) -> tuple[tuple[int, ...], ...]:
    """The factors of each product: by degree, then as a dictionary would order them."""
    return tuple(
        factors
        for order in range(2, degree + 1)
        for factors in combinations_with_replacement(range(columns), order)
    )


def product_name(factors: Sequence[int], names: Sequence[str]) -> str:
    powers = Counter(factors).items()
    return "*".join(names[j] if power == 1 else f"{names[j]}^{power}" for j, power in powers)


@lru_cache(maxsize=8)
def _recipe(columns: int, degree: int, width: int) -> list[tuple[int, slice, slice]]:
    """Steps (column, from, to): a column times a run of terms gives a run one degree higher."""
    steps, starts, end, position = [], list(range(columns)), columns, width
    for _ in range(degree - 1):
        for column, start in enumerate(starts):
            steps.append((column, slice(start, end), slice(position, position + end - start)))
            starts[column], position = position, position + end - start
        end = position
    return steps


def _widened(dense: Array, columns: int, degree: int) -> Array:
    terms = np.empty((dense.shape[1] + product_count(columns, degree), len(dense)))
    terms[: dense.shape[1]] = dense.T
    return terms


def expand(dense: Array, columns: int, degree: int) -> Array:
    """Append the products of the first `columns` columns."""
    terms = _widened(dense, columns, degree)
    for column, source, target in _recipe(columns, degree, dense.shape[1]):
        np.multiply(terms[source], terms[column], out=terms[target])
    return terms.T


def expand_extended(high: Array, low: Array, columns: int, degree: int) -> tuple[Array, Array]:
    highs, lows = _widened(high, columns, degree), _widened(low, columns, degree)
    for column, source, target in _recipe(columns, degree, high.shape[1]):
        highs[target], lost = two_product(highs[source], highs[column])
        lows[target] = lost + highs[source] * lows[column] + lows[source] * highs[column]
    return highs.T, lows.T
