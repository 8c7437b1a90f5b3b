"""The L1 penalty with too many terms in use for a Hessian: L-BFGS within one orthant at a time."""

import numpy as np

from leastwise.arrays import Array
from leastwise.solvers.curvature import DiagonalCurvature, Grade, Secants
from leastwise.solvers.objective import Objective
from leastwise.solvers.position import Point
from leastwise.solvers.solution import Control, Solution, Stop

TOLERANCE = 1e-8


def excess_slope(theta: Array, gradient: Array, lasso: Array) -> Array:
    """The subgradient of least size. It is zero everywhere exactly at the optimum."""
    at_zero = gradient - np.clip(gradient, -lasso, lasso)
    excess: Array = np.where(theta == 0, at_zero, gradient + lasso * np.sign(theta))
    return excess


def solve_orthant(objective: Objective, control: Control, point: Point, steps: int) -> Solution:
    lasso = objective.lasso
    assert lasso is not None
    max_iter, tol = control.limits(5000, TOLERANCE)
    value = point.value + float(np.vdot(lasso, np.abs(point.theta)))
    history: list[tuple[Array, Array]] = []
    values, formed_at, diagonal = [value], np.inf, np.empty(0)
    while steps < max_iter:
        if formed_at - value > 0.01 * value:
            curvature = objective.curvature(point.theta, Grade.DIAGONAL)
            assert isinstance(curvature, DiagonalCurvature)
            formed_at, diagonal = value, curvature.diagonal.ravel()
        theta = point.theta.ravel()
        excess = excess_slope(point.theta, point.gradient, lasso).ravel()
        # Only the coefficients that can move take part, in the secants too.
        moving = np.flatnonzero((theta != 0) | (excess != 0))
        slope, here, secants = excess[moving], theta[moving], Secants()
        for moved, change in history:
            secants.add(moved[None, moving], change[None, moving])
        step = -secants.solve(DiagonalCurvature(diagonal[None, moving], None), slope[None])[0]
        step[(here == 0) & (step * slope > 0)] = 0.0
        gap = -0.5 * float(step @ slope)
        # The estimate is no bound, so it must be far under the need, and progress must have ended.
        ended = values[-min(len(values), 6)] - value <= 0.1 * tol * value
        if (
            tol
            and gap <= 0.01 * tol * value + objective.floor
            and (ended or gap <= objective.floor)
        ):
            return Solution(point.theta, value, Stop.CONVERGED, steps)
        signs = np.where(here == 0, -np.sign(slope), np.sign(here)) * (lasso.ravel()[moving] > 0)
        for length in 0.5 ** np.arange(30):
            there = here + length * step
            there[there * signs < 0] = 0.0
            candidate = theta.copy()
            candidate[moving] = there
            trial = objective.at(candidate.reshape(lasso.shape))
            trial_value = trial.value + float(np.vdot(lasso, np.abs(trial.theta)))
            if trial_value < value + 1e-4 * min(float(slope @ (there - here)), 0.0):
                break
        else:
            if history:
                history.clear()
                continue
            stop = Stop.CONVERGED if gap <= tol * value + objective.floor else Stop.STALLED
            return Solution(point.theta, value, stop, steps)
        history = [*history[-9:], (candidate - theta, (trial.gradient - point.gradient).ravel())]
        point, value, steps = trial, trial_value, steps + 1
        values.append(value)
        if control.stops_at(point.theta, value / objective.total):
            return Solution(point.theta, value, Stop.REQUESTED, steps)
    return Solution(point.theta, value, Stop.STEP_LIMIT, steps)
