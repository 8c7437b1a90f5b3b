"""Regression on principal components."""

from typing import Any

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block
from leastwise.errors import DataError
from leastwise.fitting.problem import Problem
from leastwise.fitting.reduction import Reduction
from leastwise.fitting.rowspace import RowSpace, fits_in_row_space
from leastwise.limits import MAX_HESSIAN_SIDE
from leastwise.settings import is_whole
from leastwise.solvers.cholesky import lapack
from leastwise.solvers.data import Gram
from leastwise.solvers.triangle import square

# With more terms than this, a few components are found faster without the Gram matrix.
LANCZOS_TERMS = 3000


def wants_gram(problem: Problem) -> bool:
    layout, wanted = problem.data.layout, problem.settings.pca
    if fits_in_row_space(layout, problem.data.source.rows, layout.width):
        return False
    few = is_whole(wanted) and wanted is not None and wanted < layout.width / 20
    return layout.width <= (LANCZOS_TERMS if few else MAX_HESSIAN_SIDE)


def _without_rounding(sizes: Array, axes: Array) -> tuple[Array, Array]:
    return np.where(sizes > 1e-14 * sizes.max(), sizes, 0.0), axes


def _eigenpairs(scatter: Array, varies: Array | bool) -> tuple[Array, Array]:
    """In rising order, with sizes of exactly 0 past the rank."""
    norms = np.sqrt(np.maximum(scatter.diagonal(), 0.0)) * varies
    scatter *= np.outer(norms > 0, norms > 0)
    if norms.max() <= 1e3 * norms.min(initial=np.inf, where=norms > 0):
        return _without_rounding(*np.linalg.eigh(scatter))
    # Mixed units would drown the small components, unless we work from the matrix's root.
    unit = np.where(norms > 0, norms, 1.0)
    factor, pivots, rank, _ = lapack().dpstrf(scatter / np.outer(unit, unit), tol=1e-13)
    root = np.triu(factor[:rank])[:, np.argsort(pivots)] * unit
    order = np.argsort(-norms)
    _, roots, axes = np.linalg.svd(root[:, order], full_matrices=False)
    return np.square(roots)[::-1], axes[::-1][:, np.argsort(order)].T


class Components(Reduction):
    # One row per component.
    axes: Array

    @classmethod
    def of(cls, outer: Problem, terms: Array) -> "Components":
        data, wanted = outer.data, outer.settings.pca
        assert wanted is not None
        gram = data.gram if data.has_gram or wants_gram(outer) else None
        self = cls(outer, terms)
        if is_whole(wanted) and wanted > len(self.terms):
            raise DataError(
                f"pca={wanted} asks for more components than the {len(self.terms)} terms."
            )
        squares = data.variance[self.terms] + (data.mean[self.terms] - self.centre) ** 2
        total = data.total * float((squares / self.scale**2).sum())
        space = None
        if gram is not None:
            sums = gram.xx[0, self.terms]
            scatter = square(gram.xx, self.terms) - np.outer(self.centre, sums)
            sizes, axes = _eigenpairs(scatter / np.outer(self.scale, self.scale), squares > 0)
        elif fits_in_row_space(data.layout, data.moments.rows, len(terms)) and (
            space := RowSpace.of(outer, terms)
        ):
            sizes, axes = _eigenpairs(space.problem.data.gram.xx[1:, 1:], True)
        else:
            sizes, axes = _without_rounding(*self._lanczos(wanted))
        sizes, axes = sizes[::-1], axes.T[::-1]
        count = (
            int(wanted)
            if is_whole(wanted)
            else 1
            + int(
                np.searchsorted(
                    sizes.cumsum(), wanted * total * (1 - 1e-12) if wanted < 1 else np.inf
                )
            )
        )
        count = min(count, int(np.count_nonzero(sizes)))
        if not count:
            raise DataError("pca needs columns that vary, but every one is constant.")
        axes = axes[:count] if space is None else space.standardized(axes[:count])
        self.axes = axes * np.sign(axes[np.arange(count), np.abs(axes).argmax(axis=1)])[:, None]
        self.explained = sizes[:count] / total

        projection = self.restore(np.eye(1 + count))
        scores = projection[1:]

        def project(block: Block) -> Block:
            return block.with_terms(block.matvec(scores).T, None)

        from_gram = gram is not None and not data.classes and not outer.settings.descends
        small = count <= data.layout.dense / 5 or count * data.source.rows <= 2**21
        self.pose(data.source.map(project, keep=small and not from_gram), count)
        if from_gram and gram is not None:
            projected = Gram(
                gram.rows, projection @ gram.xx @ projection.T, projection @ gram.xy, gram.yy
            )
            self.problem.data.gram = projected
        return self

    def standardized(self, coef: Array) -> Array:
        slopes: Array = coef @ self.axes
        return slopes

    def _lanczos(self, wanted: float) -> Any:
        from scipy.sparse.linalg import LinearOperator, eigsh

        data, size = self.outer.data, len(self.terms)
        if not is_whole(wanted) or wanted >= min(size, MAX_HESSIAN_SIDE / 10):
            raise DataError(
                f"With {size:,} terms, pca must be a number of components under "
                f"{MAX_HESSIAN_SIDE // 10:,}."
            )

        def scatter(vector: Array) -> Array:
            self.axes = vector.reshape(1, -1)
            coef = self.restore(np.array([[0.0, 1.0]]))
            product = data.source.run(lambda block: block.rmatvec(block.weigh(block.matvec(coef))))[
                0
            ]
            return (product[self.terms] - self.centre * product[0]) / self.scale  # type: ignore[no-any-return]

        start = np.random.default_rng(data.seed).normal(size=size)
        return eigsh(LinearOperator((size, size), scatter, dtype=float), int(wanted), v0=start)
