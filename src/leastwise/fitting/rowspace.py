"""Wide data: an L2 or least-norm answer lies in the span of the rows, which is far smaller."""

import operator
from functools import reduce
from typing import Any

import numpy as np

from leastwise.arrays import EPSILON, Array
from leastwise.design.block import BLOCK_VALUES, Block, Layout
from leastwise.fitting.problem import Problem
from leastwise.fitting.reduction import Reduction
from leastwise.solvers.cholesky import PARALLEL_SIDE, blas_threads_for, lapack
from leastwise.sources import LocalSource, Source, Threads
from leastwise.sources.source import Largest

MAX_ROWS, MAX_SPARSE_ROWS = 6000, 1000
# The most values that are copied for a singular value decomposition.
MAX_COPIED = 2**26


def fits_in_row_space(layout: Layout, rows: int, terms: int, needed: bool = False) -> bool:
    """Whether the row space is the quickest way or, if `needed`, a possible one."""
    if needed:
        return rows <= MAX_ROWS
    return terms > max(1.5 * rows, 300) and rows <= (MAX_SPARSE_ROWS if layout.sparse else MAX_ROWS)


def _kernel(
    block: Block, centre: Array, inverse_scale: Array, intercept: bool, threads: Threads
) -> Array:
    """ZZ' for the standardized rows Z, a few columns at a time. Both vectors span all terms."""
    rows, width = block.dense.shape
    step = max(512, BLOCK_VALUES // rows)

    def product(number: int) -> Array:
        span = slice(1 + number * step, 1 + min((number + 1) * step, width))
        columns = block.dense[:, span.start - 1 : span.stop - 1] - centre[span]
        columns *= inverse_scale[span]
        square: Array = columns @ columns.T
        return square

    count = max(1, -(-width // step))
    if rows < PARALLEL_SIDE:
        kernel: Array = threads.fold(product, count, operator.iadd)
    else:
        with blas_threads_for(rows):
            kernel = reduce(operator.iadd, map(product, range(count)))
    if (part := block.sparse) is not None:
        scaled = part.with_data(part.data * inverse_scale[1 + width :][part.indices])
        products = (scaled.matrix @ scaled.transposed).toarray()
        if intercept:
            share = block.weigh(np.ones(rows))
            share /= share.sum()
            products -= share @ products
            products -= (products @ share)[:, None]
        kernel += products
    return kernel


def is_even(rows: Source[Block], inverse_scale: Array) -> bool:
    """Whether no value is so large that the rounding of its sums would swamp the typical one."""

    def over_typical(block: Block) -> Largest:
        edge, part = 1 + block.dense.shape[1], block.sparse
        sizes = np.abs(block.dense * inverse_scale[1:edge]).ravel()
        if part is not None:
            sizes = np.append(sizes, np.abs(part.data * inverse_scale[edge:][part.indices]))
        sizes = sizes[sizes > 0]
        return Largest(sizes.max() / np.median(sizes) if len(sizes) else 0.0)

    return rows.run(over_typical) * len(inverse_scale) <= 1e12


class RowSpace(Reduction):
    """Pivoted Cholesky of ZZ' gives the rows' coordinates; a careful SVD stands in if it must."""

    axes: Array | None = None
    lower: Array
    pivots: Array
    rows: Source[Block]
    count: int

    @classmethod
    def of(cls, outer: Problem, terms: Array) -> "RowSpace | None":
        self = cls(outer, terms)
        if outer.data.moments.rows <= outer.settings.fit_intercept:
            return None
        width, intercept = outer.data.layout.width, outer.settings.fit_intercept
        centre, inverse_scale = np.zeros(width), np.zeros(width)
        centre[self.terms], inverse_scale[self.terms] = self.centre, 1 / self.scale
        self.rows = outer.data.source.map(Block.live).gathered()

        def factored(here: LocalSource[Block]) -> tuple[Any, ...]:
            block = next(here.scan())
            kernel = _kernel(block, centre, inverse_scale, intercept, here.threads)
            noise = 1e-7 * kernel.diagonal().max()
            with blas_threads_for(len(kernel)):
                found = lapack().dpstrf(kernel.T, tol=noise, lower=True, overwrite_a=True)
            return *found[:3], block.y, block.weights

        factor, pivots, rank, y, weights = self.rows.locally(factored)  # type: ignore[arg-type]
        pivots, rows, wanted = pivots - 1, len(y), self.terms
        if rank == rows - intercept and rank:
            features = np.empty((rows, rank))
            features[pivots] = np.tril(factor[:, :rank])
            self.lower, self.pivots = features[pivots[:rank]], pivots[:rank]
        elif rows * width <= MAX_COPIED and is_even(self.rows, inverse_scale):
            # Squaring may have hidden directions that are small but real.
            def decompose(block: Block) -> tuple[Array, Array]:
                terms = (block.densified().dense[:, wanted - 1] - centre[wanted]) * inverse_scale[
                    wanted
                ]
                left, sizes, right = np.linalg.svd(terms, full_matrices=False)
                real = max(1, np.count_nonzero(sizes > sizes[0] * EPSILON * max(terms.shape) * 8))
                return left[:, :real] * sizes[:real], right[:real]

            features, self.axes = self.rows.run(decompose)
        else:
            return None
        self.pose(
            LocalSource.of([Block(features, None, y, weights)], rows, Threads()), features.shape[1]
        )
        self.count = rows
        return self

    def standardized(self, coef: Array) -> Array:
        if self.axes is not None:
            return coef @ self.axes
        shares = np.zeros((len(coef), self.count))
        shares[:, self.pivots] = lapack().dtrtrs(self.lower.T, coef.T)[0].T
        sums = self.rows.run(lambda block: block.rmatvec(shares))
        slopes: Array = (sums[:, self.terms] - sums[:, :1] * self.centre) / self.scale
        return slopes
