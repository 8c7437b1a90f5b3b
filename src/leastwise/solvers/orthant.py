"""The L1 penalty where no Hessian will do: L-BFGS within one orthant at a time."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Array
from leastwise.solvers.curvature import DIAGONAL_LIFE, DiagonalCurvature, Grade
from leastwise.solvers.linesearch import UNBENT, up_to_the_wall
from leastwise.solvers.objective import GramObjective, Objective
from leastwise.solvers.orthant_step import History, excess_slope, orthant_step
from leastwise.solvers.patience import WARY_MARGIN, Patience
from leastwise.solvers.position import Point
from leastwise.solvers.reach import UNFINISHED, felt_reach
from leastwise.solvers.solution import Control, Solution, Stop
from leastwise.solvers.stiffness import StiffBlock, hides_slopes

TOLERANCE = 1e-8
# The rounding of stiff terms can keep a search moving that gains nothing.
MAX_IDLE_STEPS = 1000
# A term that only an outlier on the wrong side holds has next to no curvature, and so a vast step.
LENGTHS = [*0.5 ** np.arange(8), *0.1 ** np.arange(3, 31)]


class _Trial(NamedTuple):
    point: Point
    value: float
    at_wall: bool = False


def solve_orthant(objective: Objective, control: Control, point: Point, steps: int) -> Solution:
    lasso = objective.lasso
    assert lasso is not None
    if isinstance(objective, GramObjective) and objective.stiffness is not None:
        objective = objective.on_rows()
        point = objective.at(point.theta)
    max_iter, tol = control.limits(5000, TOLERANCE)
    value = point.value + float(np.vdot(lasso, np.abs(point.theta)))
    history: History = []
    values, formed_at, patience = [value], np.inf, Patience()
    while steps < max_iter:
        aged = not objective.quadratic and steps % DIAGONAL_LIFE == 0
        if fresh := aged or formed_at - value > 0.01 * value:
            curvature, formed_at = objective.curvature(point.theta, Grade.DIAGONAL), value
        assert isinstance(curvature, DiagonalCurvature)
        excess, stiff = excess_slope(point.theta, point.gradient, lasso), curvature.stiff
        step = orthant_step(point, lasso, excess, curvature, history)
        gap = -0.5 * _slope_along(step, point, lasso, excess, stiff)
        floor = objective.floor + (min(stiff.noise, tol) * value if stiff else 0.0)
        # The estimate is no bound, so it must be far under the need, and progress must have ended.
        ended = values[-min(len(values), 6)] - value <= 0.1 * tol * value or gap <= objective.floor
        wary = patience.lasts(steps, value, tol * value) and ended
        if tol and stiff and steps > patience.gained_at + MAX_IDLE_STEPS:
            return Solution(point.theta, value, Stop.STALLED, steps)
        plain = _without_stiff(excess, stiff)
        margin = WARY_MARGIN if wary and (np.abs(plain) > lasso)[lasso > 0].any() else 0.01
        settled = bool(tol) and ended and gap <= margin * tol * value + floor
        settled = settled and _most_at_stake(objective, point.theta, plain) <= tol * value + floor
        # Only curvature from this very point shows whether an outlier holds the step back.
        trusted = (fresh and not history) or (settled and objective.quadratic and not stiff)
        done = settled and trusted and felt_reach(objective, point.theta, step) < UNFINISHED
        found = None
        if not done and (trusted or not settled):
            found = _search(objective, point, value, step, excess, stiff)
        if found is None and trusted:
            near = gap <= tol * value + objective.floor
            done = done or (near and felt_reach(objective, point.theta, step) < UNFINISHED)
            done = done and not hides_slopes(objective, excess, value)
            return Solution(point.theta, value, Stop.CONVERGED if done else Stop.STALLED, steps)
        if found is None:
            history, formed_at = [], np.inf
            continue
        trial, value, at_wall = found
        changes = trial.theta - point.theta, trial.gradient - point.gradient
        history, point, steps = [*history[-9:], changes], trial, steps + 1
        values.append(value)
        if at_wall:
            history, formed_at = [], np.inf
        if control.stops_at(point.theta, value / objective.total):
            return Solution(point.theta, value, Stop.REQUESTED, steps)
    return Solution(point.theta, value, Stop.STEP_LIMIT, steps)


def _most_at_stake(objective: Objective, theta: Array, excess: Array) -> float:
    """What one coefficient could gain on its way to zero, if other terms can take its place.

    Along such a flat direction the estimate, which assumes curvature, falls far short.
    """
    rounding = 0.0 if objective.stiffness is None else objective.score_rounding(theta).sum()
    return float((excess * theta * (objective.terms > 0)).max() - rounding)


def _without_stiff(excess: Array, stiff: StiffBlock | None) -> Array:
    """The slopes of stiff terms are mostly rounding. Their block's step speaks for them."""
    if stiff is not None:
        excess = excess.copy()
        excess[:, stiff.positions] = 0.0
    return excess


def _slope_along(
    step: Array, point: Point, lasso: Array, excess: Array, stiff: StiffBlock | None
) -> float:
    """The change that the step would make if the smooth part were straight."""
    if stiff is None:
        return float(np.vdot(step, excess))
    changes, own, theta = step * excess, np.s_[:, stiff.positions], point.theta
    penalty = lasso[own] * (np.abs(theta[own] + step[own]) - np.abs(theta[own]))
    changes[own] = step[own] * point.gradient[own] + penalty
    return float(changes.sum())


def _search(
    objective: Objective,
    point: Point,
    value: float,
    step: Array,
    excess: Array,
    stiff: StiffBlock | None,
) -> _Trial | None:
    """A lower point along the step. A coefficient stops at zero, unless stiff."""
    lasso = objective.lasso
    assert lasso is not None
    signs = np.sign(np.where(point.theta == 0, -excess, point.theta)) * (lasso > 0)
    blur = 1e-12
    if stiff is not None:
        signs[:, stiff.positions], blur = 0.0, max(blur, stiff.noise**0.5)

    def look(length: float) -> tuple[_Trial, float]:
        there = point.theta + length * step
        stopped = there * signs < 0
        there[stopped] = 0.0
        trial, heading = objective.at(there), np.where(stopped, 0.0, step)
        slope = np.vdot(trial.gradient + lasso * np.sign(there), heading)
        return _Trial(trial, trial.value + float(np.vdot(lasso, np.abs(there)))), float(slope)

    for too_long, length in pairwise([1.0, *LENGTHS]):
        trial, slope = look(length)
        moved = trial.point.theta - point.theta
        promised = _slope_along(moved, point, lasso, excess, stiff)
        if trial.value < value + 1e-4 * min(promised, 0.0):
            if length == 1 or objective.quadratic or slope >= UNBENT * promised / length:
                return trial
            nearer = up_to_the_wall(length, too_long, slope, trial, look)
            return nearer._replace(at_wall=True) if nearer.value <= trial.value else trial
        # Where the gain is lost in rounding, a slope that still falls shows it.
        unclear = trial.value <= value * (1 + blur)
        if unclear and promised + np.vdot(trial.point.gradient - point.gradient, moved) < 0:
            return trial
    return None
