"""The coordinates that solvers work in, and the way back to the user's units."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache
from itertools import product
from math import comb, prod
from typing import Any

import numpy as np

from leastwise.arrays import Array
from leastwise.caching import cached_property
from leastwise.design import powers
from leastwise.design.block import Block
from leastwise.design.extended import power_of_two_above, two_sum
from leastwise.design.sparse import Codes, Sparse

# A column this many deviations from zero would lose three digits in an uncentred Gram matrix.
FAR = 30.0
# Squares of values beyond this, or under its inverse, leave float32's range when added up.
EXTREME = 2.0**40
PROBE_ROWS = 128


@dataclass(frozen=True)
class Basis:
    """Each term is `(x - origin) / unit`; most columns need neither, and are left untouched.

    `origin` and `unit` have one entry per term, the intercept included. Units are powers of two,
    so dividing by them is exact. Products of the first `numeric` columns end the dense part. With
    `shift_first` they are products of the shifted columns, and have no shift of their own.
    """

    numeric: int = 0
    degree: int = 1
    origin: Array | None = None
    unit: Array | None = None
    shift_first: bool = False
    # Where the products start among the terms.
    first_product: int = 0

    @property
    def changes_blocks(self) -> bool:
        return self.degree > 1 or self.origin is not None or self.unit is not None

    @property
    def product_count(self) -> int:
        return powers.product_count(self.numeric, self.degree)

    def apply(self, block: Block) -> Block:
        if self.shift_first:
            return self._expand(self._shift(block))
        return self._shift(self._expand(block))

    def apply_extended(self, block: Block) -> tuple[Block, Array | float]:
        """`apply`, and what rounding took from its dense part."""
        if not self.changes_blocks:
            return block, 0.0
        high, low = block.dense, np.zeros_like(block.dense)
        if self.degree > 1 and not self.shift_first:
            high, low = powers.expand_extended(high, low, self.numeric, self.degree)
        span = slice(1, 1 + high.shape[1])
        if self.origin is not None:
            high, lost = two_sum(high, -self.origin[span])
            low = low + lost
        if self.unit is not None:
            high, low = high / self.unit[span], low / self.unit[span]
        if self.shift_first:
            high, low = powers.expand_extended(high, low, self.numeric, self.degree)
        return block.with_terms(high, self._shift_sparse(block.sparse)), low

    def _expand(self, block: Block) -> Block:
        if self.degree == 1:
            return block
        with np.errstate(over="ignore", invalid="ignore"):
            dense = powers.expand(block.dense, self.numeric, self.degree)
        return block.with_terms(dense, block.sparse)

    def _shift(self, block: Block) -> Block:
        dense, span = block.dense, slice(1, 1 + block.dense.shape[1])
        if self.origin is not None:
            dense = dense - self.origin[span]
        if self.unit is not None:
            dense = dense / self.unit[span]
        return block.with_terms(dense, self._shift_sparse(block.sparse))

    def _shift_sparse(self, part: Sparse | None) -> Sparse | None:
        if part is None or isinstance(part, Codes):
            return part
        if self.origin is not None:
            # A column far from zero has hardly any zeros, so this adds few entries.
            origin, rows = self.origin[-part.width :], len(part.indptr) - 1
            far = np.flatnonzero(origin)
            bounds = np.arange(rows + 1) * len(far)
            shift = Sparse(np.tile(origin[far], rows), np.tile(far, rows), bounds, part.width)
            part = Sparse.of(part.matrix - shift.matrix)
        if self.unit is not None:
            part = part.with_data(part.data / self.unit[-part.width :][part.indices])
        return part

    def to_user(self, coef: Array) -> Array:
        """Coefficients, one row per output, on raw columns and raw powers."""
        if self.shift_first:
            terms, raw_terms, factors = self._rounded_expansion
            return np.array(
                [np.bincount(raw_terms, factors * row[terms], len(row)) for row in coef]
            )
        user: Array = coef.copy() if self.unit is None else coef / self.unit
        if self.origin is not None:
            user[:, 0] -= user @ self.origin
        return user

    def unsigned(self) -> "Basis":
        """A basis whose `to_user` adds sizes, to show how much cancels in this one's."""
        return self if self.origin is None else replace(self, origin=-np.abs(self.origin))

    def to_user_exactly(self, high: Array, low: Array) -> Array:
        """`to_user` for one output in extended precision, rounded only at the end."""
        if self.origin is None:
            return self.to_user((high + low)[None]).ravel()
        coef = [Fraction(h) + Fraction(lo) for h, lo in zip(high, low, strict=True)]
        user = [Fraction(0)] * len(coef)
        for term, raw_term, factor in self._expansion(Fraction):
            user[raw_term] += factor * coef[term]
        return np.array([float(value) for value in user])

    @cached_property
    def _factors(self) -> dict[int, tuple[int, ...]]:
        """The terms that are multiplied to give each product of shifted columns."""
        if not self.shift_first:
            return {}
        listed = enumerate(powers.products(self.numeric, self.degree), self.first_product)
        return {term: tuple(1 + j for j in factors) for term, factors in listed}

    @cached_property
    def _rounded_expansion(self) -> tuple[Array, ...]:
        return tuple(np.array(part) for part in zip(*self._expansion(float), strict=True))

    def _expansion(self, number: Callable[[float], Any]) -> list[tuple[int, int, Any]]:
        """(term, raw term, factor): every term's binomial expansion, in this kind of number."""
        origin = self.origin
        assert origin is not None
        unit = np.ones(len(origin)) if self.unit is None else self.unit

        @cache
        def binomial(column: int, power: int) -> list[tuple[tuple[int, ...], Any]]:
            slope = 1 / number(unit[column])
            offset = -number(origin[column]) * slope
            return [
                ((column,) * kept, comb(power, kept) * offset ** (power - kept) * slope**kept)
                for kept in range(power + 1)
            ]

        term_of = {(): 0} | {factors: term for term, factors in self._factors.items()}
        entries = [(0, 0, number(1))]
        for term in range(1, len(origin)):
            counted = Counter(self._factors.get(term, (term,)))
            for choice in product(*[binomial(*factor) for factor in counted.items()]):
                columns, shares = zip(*choice, strict=True)
                if factor := prod(shares):
                    raw: tuple[int, ...] = sum(columns, ())
                    entries.append((term, raw[0] if len(raw) == 1 else term_of[raw], factor))
        return entries

    def rounding(self, norms: Array, total: float, precision: Array) -> Array:
        """How far the input's own rounding can move each term, as a norm over the rows."""
        offset = 0.0 if self.origin is None else np.abs(self.origin) * total**0.5
        blur: Array = precision * (norms + (offset if self.unit is None else offset / self.unit))
        for term, factors in self._factors.items():
            blur[term] = norms[term] * sum(blur[j] / norms[j] for j in factors if norms[j])
        return blur


def probe(block: Block) -> tuple[Array | None, Array | None]:
    """An origin and a unit for the columns that need them, judged from a few rows."""
    width, step = block.layout.width, max(1, len(block) // PROBE_ROWS)
    if block.sparse is None or isinstance(block.sparse, Codes):
        terms, rows = np.arange(1, 1 + block.dense.shape[1]), block.dense[::step]
    else:
        few = block.take(np.arange(0, len(block), step))
        assert few.sparse is not None
        terms = 1 + np.flatnonzero(np.bincount(few.sparse.indices) > len(few) / 8)
        rows = few.select(terms).densified().dense
    low, high = np.minimum.reduce(rows), np.maximum.reduce(rows)
    size = np.maximum(high, -low)
    if not np.isfinite(size).all():
        return None, None  # The first full pass names the cell.
    # A range is about four deviations; a run of ones is only an indicator.
    far = (size / (FAR / 4) > high - low) & (low != 1.0)
    extreme = (size > EXTREME) | ((size < 1 / EXTREME) & (size > 0))
    origin = unit = None
    if far.any():
        origin = np.zeros(width)
        origin[terms[far]] = np.sort(rows[:, far], axis=0)[len(rows) // 2]
    if extreme.any():
        unit = np.ones(width)
        unit[terms[extreme]] = power_of_two_above(size[extreme] / 2)
    return origin, unit
