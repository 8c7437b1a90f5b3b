"""The R of a QR decomposition, for the price of a Gram matrix, and the terms that are aliased.

Cholesky gives R where the terms are well conditioned. A suspect term, one that earlier terms
nearly explain, has lost its digits in the Gram matrix. So further passes form its residual from
the rows themselves, and only those residuals go through a blocked QR.
"""

from dataclasses import dataclass, field
from itertools import pairwise, product

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block, block_rows
from leastwise.solvers.cholesky import Factor, inverse, lapack, norms_of, upper_factor
from leastwise.solvers.data import Data

# A term is suspect if rounding in the Gram matrix is magnified this much on the way to R.
SUSPECT = 1e7


@dataclass
class Triangle:
    terms: Array
    factor: Factor
    # For each term that was left out, the earlier ones that it is a combination of.
    aliased: dict[int, Array] = field(default_factory=dict)


def _upper_of(rows: Array) -> Array:
    return np.asarray(np.linalg.qr(rows, mode="r"))


class _Stacked:
    """The R factor of a run of rows."""

    def __init__(self, rows: Array) -> None:
        self.upper = _upper_of(rows)

    def __add__(self, other: "_Stacked") -> "_Stacked":
        return _Stacked(np.vstack([self.upper, other.upper]))


def square(matrix: Array, positions: Array) -> Array:
    """A copy of these rows and columns."""
    if len(positions) > 200 and len(breaks := 1 + np.flatnonzero(np.diff(positions) != 1)) < 16:
        # Long runs copy several times faster as slices.
        runs = [
            (slice(a, b), slice(positions[a], positions[a] + b - a))
            for a, b in pairwise([0, *breaks, len(positions)])
        ]
        part = np.empty((len(positions), len(positions)))
        for (rows, from_rows), (columns, from_columns) in product(runs, runs):
            part[rows, columns] = matrix[from_rows, from_columns]
        return part
    return matrix.take(positions, axis=0).take(positions, axis=1)


def plain_factor(gram: Array, blur: Array | None) -> Factor | None:
    """Cholesky's factor, if it shows that no term is suspect."""
    if (upper := upper_factor(gram)) is None:
        return None
    factor = Factor(upper)
    if blur is None:
        # With no term to drop and no error to report, refinement can make up for much more.
        return factor if factor.condition < 1e4 * SUSPECT else None
    blurred = float(np.square(blur) @ (1 / gram.diagonal()))
    return factor if factor.condition * max(1 / SUSPECT, 100 * blurred) < 1 else None


def triangle(
    data: Data, terms: Array, ridge: Array | None = None, blur: Array | None = None
) -> Triangle:
    """Factor X'WX + diag(ridge) over `terms`.

    `blur` is how far rounding may have moved each term. A term whose residual on the earlier
    ones is within their blur is aliased; without `blur`, none is.
    """
    gram = square(data.gram.xx, terms)
    if ridge is not None:
        gram.flat[:: len(terms) + 1] += ridge
    if (factor := plain_factor(gram, blur)) is not None:
        return Triangle(terms, factor)
    norms = norms_of(gram)
    # From here on, terms have length 1.
    gram /= norms
    gram /= norms[:, None]
    unit_blur = np.zeros(len(terms)) if blur is None else blur / norms
    directions = inverse(Factor.of(gram, damping=1e-11).upper)
    suspect = np.einsum("ij,ij->j", directions, directions) > SUSPECT
    suspect |= unit_blur @ np.abs(directions) > 0.5
    sound, suspects = np.flatnonzero(~suspect), np.flatnonzero(suspect)
    factor = Factor.of(square(gram, sound))
    if not len(suspects):
        return Triangle(terms, Factor(factor.upper * norms))

    residuals = _Residuals(data, terms, norms, ridge)
    recipes = np.zeros((len(suspects), len(terms)))
    recipes[np.arange(len(suspects)), suspects] = 1.0
    recipes[:, sound] = -factor.solve(gram[np.ix_(sound, suspects)]).T
    for _ in range(4):
        slopes, lengths = residuals.slopes_and_lengths(recipes)
        correction = factor.solve(slopes[:, sound].T).T
        recipes[:, sound] -= correction
        noise = np.abs(recipes) @ unit_blur
        if (np.abs(correction).sum(axis=1) <= np.maximum(1e-3 * lengths, 0.3 * noise)).all():
            break
    explained = -factor.upper @ recipes[:, sound].T
    by_later_terms = np.linalg.norm(explained * (sound[:, None] > suspects), axis=0)
    gone = (np.hypot(lengths, by_later_terms) <= noise) & (blur is not None)
    aliased = {
        int(terms[position]): terms[_partners(recipe[:position], limit)]
        for position, recipe, limit in zip(suspects[gone], recipes[gone], noise[gone], strict=True)
    }
    kept, upper = sound, factor.upper
    if not gone.all():
        rest = residuals.upper(recipes[~gone])
        upper = np.block([[upper, explained[:, ~gone]], [np.zeros((len(rest), len(sound))), rest]])
        kept = np.concatenate([sound, suspects[~gone]])
        upper, kept = _upper_of(upper[:, np.argsort(kept)]), np.sort(kept)
        if blur is not None:
            first = int(np.searchsorted(kept, suspects[~gone][0]))
            upper, kept, late = _drop_in_order(upper, kept, unit_blur, first)
            aliased |= {
                int(terms[position]): terms[partners] for position, partners in late.items()
            }
    return Triangle(terms[kept], Factor(np.asfortranarray(upper * norms[kept])), aliased)


def triangle_among(
    data: Data, terms: Array, ridge: Array | None = None, blur: Array | None = None
) -> Triangle:
    """As `triangle`, at the cost of these terms alone."""
    chosen = np.union1d(terms, [0])
    if data.has_gram or len(chosen) >= 0.9 * data.layout.width:
        return triangle(data, terms, ridge, blur)
    found = triangle(data.among(chosen, keep=False), np.searchsorted(chosen, terms), ridge, blur)
    aliased = {int(chosen[term]): chosen[partners] for term, partners in found.aliased.items()}
    return Triangle(chosen[found.terms], found.factor, aliased)


def _drop_in_order(
    upper: Array, kept: Array, blur: Array, position: int
) -> tuple[Array, Array, dict[int, Array]]:
    """From `position` on, take each column that earlier ones explain to rounding out of R."""
    dropped = {}
    while position < len(kept):
        recipe = _solve_upper(upper[:position, :position], upper[:position, position])
        limit = blur[kept[position]] + np.abs(recipe) @ blur[kept[:position]]
        if abs(upper[position, position]) > limit:
            position += 1
            continue
        dropped[int(kept[position])] = kept[_partners(recipe, limit)]
        upper, kept = np.delete(upper, position, axis=1), np.delete(kept, position)
        upper[position:-1, position:] = _upper_of(upper[position:, position:])
        upper = upper[:-1]
    return upper, kept, dropped


def _solve_upper(upper: Array, vector: Array) -> Array:
    solution: Array = lapack().dtrtrs(upper, vector)[0] if vector.size else vector
    return solution


def _partners(recipe: Array, noise: float) -> Array:
    size = np.abs(recipe)
    return np.flatnonzero(size > min(max(1e-7, 100 * noise), 0.1 * size.max(initial=0.0)))


class _Residuals:
    """Passes over combinations of terms. The penalty counts as extra rows."""

    def __init__(self, data: Data, terms: Array, norms: Array, ridge: Array | None) -> None:
        self.data, self.terms, self.norms = data, terms, norms
        self.ridge = np.zeros(len(terms)) if ridge is None else ridge / norms**2

    def _coefficients(self, recipes: Array) -> Array:
        coef = np.zeros((len(recipes), self.data.layout.width))
        coef[:, self.terms] = recipes / self.norms
        return coef

    def slopes_and_lengths(self, recipes: Array) -> tuple[Array, Array]:
        coef = self._coefficients(recipes)

        def statistic(block: Block) -> tuple[Array, Array]:
            residuals = block.matvec(coef)
            weighted = block.weigh(residuals)
            return block.rmatvec(weighted), np.einsum("ij,ij->i", weighted, residuals)

        slopes, squares = self.data.source.split(block_rows(len(coef))).run(statistic)
        slopes = slopes[:, self.terms] / self.norms + recipes * self.ridge
        return slopes, np.sqrt(squares + np.square(recipes) @ self.ridge)

    def upper(self, recipes: Array) -> Array:
        coef = self._coefficients(recipes)

        def statistic(block: Block) -> _Stacked:
            root = 1.0 if block.weights is None else np.sqrt(block.weights)
            return _Stacked((block.matvec(coef) * root).T)

        stacked = self.data.source.split(block_rows(len(coef))).run(statistic)
        return (stacked + _Stacked((recipes * np.sqrt(self.ridge)).T)).upper
