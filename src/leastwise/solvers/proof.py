"""Evidence that the optimum is reached. A sample may steer, but the bound must hold for all rows."""

from math import exp, inf

import numpy as np

from leastwise.arrays import Array
from leastwise.solvers.curvature import DiagonalCurvature, FullCurvature, Grade
from leastwise.solvers.objective import Objective, Point


def penalty_bound(objective: Objective, point: Point, curvature: DiagonalCurvature) -> float:
    """The gap if the penalty were the only curvature, which it at least is."""
    ridge = objective.ridge.copy()
    if objective.has_intercept:
        ridge[:, 0] = curvature.diagonal[:, 0]
    if not ridge.all():
        return inf
    return 0.5 * float((np.square(curvature.centred(point.gradient)) / ridge).sum())


def stale_bound(objective: Objective, gradient: Array, curvature: FullCurvature) -> float:
    """The gap, if no row's curvature had shrunk since `curvature` was formed.

    A sample's rows are among all rows, so its Hessian, not scaled up, is a lower bound.
    """
    sample = objective.sampled(curvature.grade)
    return (
        (sample[1] if sample else 1.0) * 0.5 * float(np.vdot(gradient, curvature.solve(gradient)))
    )


def shrinkage(objective: Objective, theta: Array, curvature: FullCurvature) -> float:
    """The most that any row's curvature can have shrunk: e for each unit that its score moved."""
    if objective.quadratic or theta is curvature.theta:
        return 1.0
    sample = objective.sampled(curvature.grade)
    return exp(min(objective.reach(theta - curvature.theta, sample and sample[0]), 50.0))


def is_fresh(objective: Objective, point: Point, curvature: FullCurvature) -> bool:
    """Whether this is the true Hessian at the point."""
    return curvature.grade is Grade.EXACT and (point.curvature is not None or objective.quadratic)
