"""Evidence that the optimum is reached. A sample may steer, but bounds hold for all rows."""

from math import exp, inf

import numpy as np

from leastwise.arrays import Array
from leastwise.solvers.curvature import DiagonalCurvature, FullCurvature, Grade
from leastwise.solvers.objective import Objective
from leastwise.solvers.passes import THINNING
from leastwise.solvers.position import Point
from leastwise.solvers.reach import reach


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
    decrement = 0.5 * float(np.vdot(gradient, curvature.solve(gradient)))
    if (sample := objective.sampled(curvature.grade)) is None:
        return decrement
    return decrement * sample[1] * (THINNING if objective.loss.coupled else 1)


def shrinkage(objective: Objective, theta: Array, curvature: FullCurvature, enough: float) -> float:
    """The most that any row's curvature can have shrunk: e for each unit that its score moved.

    A loose bound that is under `enough` saves the pass that finds a tight one.
    """
    if objective.quadratic:
        return 1.0
    data, terms = objective.data, objective.terms
    since, most = curvature.checked or (curvature.theta, 0.0)
    moved = theta - since
    # No value lies further from its mean than the root of the rows, in deviations.
    furthest = np.sqrt(data.most_variance[terms] * (data.total / data.lightest))
    loose = float((np.abs(moved @ data.mean[terms]) + np.abs(moved) @ furthest).max())
    if data.ball is not None:
        loose = min(loose, data.ball.reach(objective.widen(moved)))
    most += loose * (2 if objective.loss.coupled else 1)
    if most > 50 or exp(most) > enough:
        sample = objective.sampled(curvature.grade)
        most = reach(objective, theta - curvature.theta, sample and sample[0])
        curvature.checked = theta, most
    return exp(min(most, 50.0))


def is_fresh(objective: Objective, point: Point, curvature: FullCurvature) -> bool:
    """Whether this is the true Hessian at the point."""
    return curvature.grade is Grade.EXACT and (point.curvature is not None or objective.quadratic)
