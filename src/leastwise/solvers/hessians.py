"""Adds the penalty to the sums of a pass, and lays them out as a Hessian or a stand-in for one."""

from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from leastwise.arrays import Array
from leastwise.solvers.cholesky import Factor
from leastwise.solvers.curvature import DiagonalCurvature, SharedCurvature
from leastwise.solvers.stiffness import LEAST_BEND
from leastwise.solvers.triangle import square

if TYPE_CHECKING:
    from leastwise.solvers.objective import Objective


def hessians_from(
    objective: "Objective", grams: list[Array], ridge: Array, scale: float, whitener: Array | None
) -> list[Array]:
    outputs, side = ridge.shape
    if scale != 1.0:
        grams = [gram * scale for gram in grams]
    if objective.loss.coupled:
        pairs = list(zip(combinations(range(outputs), 2), grams, strict=True))
        # Each class's own curvature is the sum of its couplings with the others.
        grams = [
            np.sum([gram for pair, gram in pairs if k in pair], axis=0) for k in range(outputs)
        ]
    for own, penalty in zip(grams, ridge, strict=True):
        if whitener is None:
            own.flat[:: side + 1] += penalty
        else:
            own += (whitener.T * penalty) @ whitener
    if not objective.loss.coupled:
        return grams
    hessian = np.empty((outputs, side, outputs, side))
    for k in range(outputs):
        hessian[k, :, k] = grams[k]
    for (j, k), gram in pairs:
        hessian[j, :, k] = hessian[k, :, j] = -gram
    # Adding one number to every class changes nothing. Curvature along that direction makes
    # the matrix definite and leaves steps alone; under L1 only the intercept is that free, and
    # a stiff block takes the rest out again.
    free = np.arange(
        side if objective.lasso is None or whitener is not None else int(objective.has_intercept)
    )
    level = sum(gram.diagonal()[free] for gram in grams) / outputs**2
    hessian[:, free, :, free] += np.reshape(level, (-1, 1, 1))
    return [hessian.reshape(outputs * side, -1)]


def shared_from(objective: "Objective", classes: Array, gram: Array) -> SharedCurvature:
    shares = classes.diagonal()[:, None]
    plain = diagonal_from(objective, shares * gram[0], shares * gram.diagonal())
    sizes, axes = np.linalg.eigh(classes)
    gram, ridge = square(gram, objective.terms), np.diag(objective.ridge[0])
    # The least eigenvalue is that of adding one number to every class.
    factors = [Factor.of(size * gram + ridge, damping=1e-12) for size in sizes[1:]]
    return SharedCurvature(plain.diagonal, plain.centre, axes=axes.T[1:], factors=factors)


def diagonal_from(objective: "Objective", sums: Array, squares: Array) -> DiagonalCurvature:
    total, centre = np.maximum(sums[:, :1], 1e-300), None
    sums, squares = sums[:, objective.index], squares[:, objective.index]
    if objective.has_intercept and objective.lasso is None:
        centre = sums / total
        centre[:, 0] = 0.0
        squares = np.maximum(squares - centre * sums, 1e-12 * squares)
    diagonal = squares + objective.ridge if objective.metric is None else objective.metric * total
    if objective.lasso is not None:
        np.maximum(diagonal, LEAST_BEND * objective.firmness, out=diagonal)
    diagonal[diagonal <= 0] = np.inf
    return DiagonalCurvature(diagonal, centre)
