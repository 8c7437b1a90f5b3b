"""Approximations of the inverse Hessian, from a diagonal up to the whole matrix."""

from abc import ABC, abstractmethod
from collections import deque
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import TYPE_CHECKING

import numpy as np

from leastwise.arrays import Array
from leastwise.solvers.cholesky import Factor

if TYPE_CHECKING:
    from leastwise.solvers.stiffness import StiffBlock

# Past this condition number, float32 products say too little about the flattest direction.
ROUGH_CONDITION = 3e6
# The most steps that a diagonal serves: an outlier can change it though the loss hardly falls.
DIAGONAL_LIFE = 50


class Grade(IntEnum):
    DIAGONAL = 1
    # Softmax: one Gram matrix serves all pairs of classes.
    SHARED = 2
    SAMPLED = 3
    # All rows, with products in float32.
    ROUGH = 4
    EXACT = 5


class Curvature(ABC):
    grade: Grade

    @abstractmethod
    def solve(self, gradient: Array) -> Array: ...


@dataclass
class FullCurvature(Curvature):
    """One factor for each output, or one for all if they are coupled."""

    factors: list[Factor]
    # Where it was formed.
    theta: Array
    grade: Grade = Grade.EXACT
    # If given, the factors are those of M'HM for this M.
    whitener: Array | None = None
    # The matrices behind the factors, and the ridge that is in them.
    reusable: tuple[list[Array], Array] | None = None

    # A later point, and the most that any score moved from `theta` to there.
    checked: tuple[Array, float] | None = None

    def with_ridge(self, ridge: Array) -> "FullCurvature":
        assert self.reusable is not None
        matrices, changes = self.reusable[0], ridge - self.reusable[1]
        factors = [
            Factor.of(m + np.diag(change)) for m, change in zip(matrices, changes, strict=True)
        ]
        return replace(self, factors=factors)

    def solve(self, gradient: Array) -> Array:
        if self.whitener is not None:
            gradient = gradient @ self.whitener
        if len(self.factors) == 1:
            step = self.factors[0].solve(gradient.ravel()).reshape(gradient.shape)
        else:
            step = np.array([f.solve(row) for f, row in zip(self.factors, gradient, strict=True)])
        return step if self.whitener is None else step @ self.whitener.T

    @property
    def is_damped(self) -> bool:
        return any(factor.damping for factor in self.factors)

    @property
    def condition(self) -> float:
        return max(np.inf if factor.damping else factor.condition for factor in self.factors)

    def inverse_roots(self) -> list[Array]:
        """For each factor, F[output, term, :] with FF' the inverse Hessian."""
        terms = self.theta.shape[1] if self.whitener is None else len(self.whitener)
        roots = [f.inverse_root.reshape(-1, terms, len(f.upper)) for f in self.factors]
        return roots if self.whitener is None else [self.whitener @ root for root in roots]


@dataclass
class DiagonalCurvature(Curvature):
    """The Hessian's diagonal, after centring each term on its curvature-weighted mean."""

    diagonal: Array
    # None without an intercept, which is term 0.
    centre: Array | None
    grade: Grade = Grade.DIAGONAL
    stiff: "StiffBlock | None" = None

    def centred(self, gradient: Array) -> Array:
        return gradient if self.centre is None else gradient - self.centre * gradient[:, :1]

    def solve(self, gradient: Array) -> Array:
        step: Array = self.centred(gradient) / self.diagonal
        if self.stiff is not None:
            step[:, self.stiff.positions] = 0.0
        if self.centre is not None:
            step[:, 0] -= np.vecdot(self.centre, step)
        return step if self.stiff is None else step + self.stiff.solve(gradient)


@dataclass(kw_only=True)
class SharedCurvature(DiagonalCurvature):
    """A matrix over the classes times one over the terms: a factor for each axis of the first."""

    axes: Array
    factors: list[Factor]
    grade: Grade = Grade.SHARED

    def solve(self, gradient: Array) -> Array:
        along = zip(self.factors, self.axes @ gradient, strict=True)
        step: Array = self.axes.T @ np.array([factor.solve(row) for factor, row in along])
        return step


class Secants:
    """The latest steps and their changes of gradient, which correct a curvature (L-BFGS)."""

    def __init__(self, size: int = 12) -> None:
        self.pairs: deque[tuple[Array, Array, float]] = deque(maxlen=size)

    def add(self, step: Array, change: Array) -> None:
        if (bend := float(np.vdot(step, change))) > 0:
            self.pairs.append((step, change, bend))

    def solve(self, curvature: Curvature, gradient: Array) -> Array:
        if not self.pairs:
            return curvature.solve(gradient)
        gradient, shares = gradient.copy(), []
        for step, change, bend in reversed(self.pairs):
            shares.append(np.vdot(step, gradient) / bend)
            gradient -= shares[-1] * change
        result = curvature.solve(gradient)
        if curvature.grade < Grade.ROUGH:
            _, change, bend = self.pairs[-1]
            result *= bend / np.vdot(change, curvature.solve(change))
        for (step, change, bend), share in zip(self.pairs, reversed(shares), strict=True):
            result += (share - np.vdot(change, result) / bend) * step
        return result
