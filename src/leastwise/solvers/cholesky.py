"""Triangular factors of symmetric matrices, straight from LAPACK to keep small fits quick."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import numpy as np

from leastwise.arrays import Array
from leastwise.caching import cached_property
from leastwise.sources.threads import all_blas_threads

PARALLEL_SIDE = 2500
_AS_THEY_ARE = nullcontext()


@cache
def lapack() -> Any:
    """Imported late: predicting needs no SciPy."""
    from scipy.linalg import lapack

    return lapack


def blas_threads_for(side: int) -> AbstractContextManager[None]:
    """All of them for work on a large square matrix; else as many as there are now."""
    return all_blas_threads() if side >= PARALLEL_SIDE else _AS_THEY_ARE


def upper_factor(matrix: Array) -> Array | None:
    """R with R'R = matrix, or None if the matrix is not positive definite."""
    with blas_threads_for(len(matrix)):
        upper, failed = lapack().dpotrf(matrix.T)
    return None if failed else upper


def inverse(upper: Array) -> Array:
    inverted: Array = lapack().dtrtri(upper)[0] if upper.size else upper
    return inverted


def norms_of(matrix: Array) -> Array:
    """The roots of the diagonal, with 1 for an empty term."""
    norms: Array = np.sqrt(matrix.diagonal())
    norms[norms == 0] = 1.0
    return norms


class Factor:
    """R with R'R = A. If A is singular to rounding, A's diagonal is raised until it is not."""

    def __init__(self, upper: Array, damping: float = 0.0) -> None:
        self.upper, self.damping = upper, damping

    @staticmethod
    def of(matrix: Array, damping: float = 0.0) -> "Factor":
        while True:
            damped = matrix
            if damping:
                damped = matrix.copy()
                damped.flat[:: len(matrix) + 1] += damping * norms_of(matrix) ** 2
            if (upper := upper_factor(damped)) is not None:
                return Factor(upper, damping)
            if damping > 1e3:
                raise FloatingPointError("the curvature is not finite")
            damping = max(100 * damping, 1e-14)

    def solve(self, vector: Array) -> Array:
        solution: Array = lapack().dpotrs(self.upper, vector)[0] if vector.size else vector
        return solution

    @cached_property
    def condition(self) -> float:
        """An estimate for A scaled to a unit diagonal: units alone cost Cholesky no digits."""
        upper = self.upper
        if not upper.size:
            return 1.0
        scaled = upper / np.sqrt(np.einsum("ij,ij->j", upper, upper))
        # The largest eigenvalue of a correlation matrix is mostly near the root of its side.
        reciprocal = lapack().dpocon(scaled, len(upper) ** 0.5)[0]
        return float(1 / reciprocal) if reciprocal > 0 else np.inf

    @cached_property
    def inverse_root(self) -> Array:
        """F with FF' the inverse of A."""
        return inverse(self.upper)
