"""The L1 penalty with too many terms in use for a Hessian: L-BFGS within one orthant at a time."""

import numpy as np

from leastwise.arrays import Array
from leastwise.solvers.curvature import DiagonalCurvature, Grade, Secants
from leastwise.solvers.objective import Objective
from leastwise.solvers.patience import WARY_MARGIN, Patience
from leastwise.solvers.position import Point
from leastwise.solvers.reach import UNFINISHED, felt_reach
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
    values, formed_at, diagonal, patience = [value], np.inf, np.empty(0), Patience()
    while steps < max_iter:
        if fresh := formed_at - value > 0.01 * value:
            curvature = objective.curvature(point.theta, Grade.DIAGONAL)
            assert isinstance(curvature, DiagonalCurvature)
            formed_at, diagonal = value, curvature.diagonal.ravel()
        excess = excess_slope(point.theta, point.gradient, lasso)
        step = _direction(point.theta, excess, diagonal, history)
        gap = -0.5 * float(np.vdot(step, excess))
        # The estimate is no bound, so it must be far under the need, and progress must have ended.
        ended = values[-min(len(values), 6)] - value <= 0.1 * tol * value or gap <= objective.floor
        wary = patience.lasts(steps, value, tol * value) and ended
        margin = WARY_MARGIN if wary and (np.abs(excess) > lasso)[lasso > 0].any() else 0.01
        settled = bool(tol) and ended and gap <= margin * tol * value + objective.floor
        # Only curvature from this very point shows whether an outlier holds the step back.
        trusted = (fresh and not history) or (settled and objective.quadratic)
        if settled and trusted and felt_reach(objective, point.theta, step) < UNFINISHED:
            return Solution(point.theta, value, Stop.CONVERGED, steps)
        found = None if settled and not trusted else _search(objective, point, value, step, excess)
        if found is None and trusted:
            near = gap <= tol * value + objective.floor
            done = near and felt_reach(objective, point.theta, step) < UNFINISHED
            return Solution(point.theta, value, Stop.CONVERGED if done else Stop.STALLED, steps)
        if found is None:
            history, formed_at = [], np.inf
            continue
        trial, value = found
        changes = (trial.theta - point.theta).ravel(), (trial.gradient - point.gradient).ravel()
        history, point, steps = [*history[-9:], changes], trial, steps + 1
        values.append(value)
        if control.stops_at(point.theta, value / objective.total):
            return Solution(point.theta, value, Stop.REQUESTED, steps)
    return Solution(point.theta, value, Stop.STEP_LIMIT, steps)


def _direction(
    theta: Array, excess: Array, diagonal: Array, history: list[tuple[Array, Array]]
) -> Array:
    """Only the coefficients that can move take part, in the secants too."""
    moving = np.flatnonzero((theta != 0) | (excess != 0))
    slope, secants, step = excess.take(moving), Secants(), np.zeros(theta.shape)
    for moved, change in history:
        secants.add(moved[None, moving], change[None, moving])
    own = -secants.solve(DiagonalCurvature(diagonal[None, moving], None), slope[None])[0]
    own[(theta.take(moving) == 0) & (own * slope > 0)] = 0.0
    step.put(moving, own)
    return step


def _search(
    objective: Objective, point: Point, value: float, step: Array, excess: Array
) -> tuple[Point, float] | None:
    """A lower point along the step, with its value. A coefficient stops at zero."""
    lasso = objective.lasso
    assert lasso is not None
    signs = np.sign(np.where(point.theta == 0, -excess, point.theta)) * (lasso > 0)
    for length in 0.5 ** np.arange(30):
        there = point.theta + length * step
        there[there * signs < 0] = 0.0
        trial, moved = objective.at(there), there - point.theta
        trial_value = trial.value + float(np.vdot(lasso, np.abs(there)))
        if trial_value < value + 1e-4 * min(float(np.vdot(excess, moved)), 0.0):
            return trial, trial_value
        # Where the gain is lost in rounding, a slope that still falls shows it.
        unclear = trial_value <= value * (1 + 1e-12)
        if unclear and np.vdot(trial.gradient + lasso * signs, moved) < 0:
            return trial, trial_value
    return None
