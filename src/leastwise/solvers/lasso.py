"""The L1 penalty: proximal Newton on a working set, each step solved exactly by active sets."""

import numpy as np

from leastwise.arrays import Array
from leastwise.solvers.active_set import Parabola, minimize
from leastwise.solvers.doubt import Doubt
from leastwise.solvers.objective import GramObjective, Objective
from leastwise.solvers.orthant import solve_orthant
from leastwise.solvers.orthant_step import excess_slope
from leastwise.solvers.position import Point
from leastwise.solvers.reach import UNFINISHED, felt_reach
from leastwise.solvers.solution import Control, Solution, Stop
from leastwise.solvers.steering import Steering

TOLERANCE = 1e-10
# A larger working set makes its Hessian dearer than going without one.
MAX_WORKING_SET = 3000
MAX_SPARSE_WORKING_SET = 300


def solve_lasso(objective: Objective, control: Control, warm: Solution | None = None) -> Solution:
    doubt = Doubt(objective)
    solution = _proximal_newton(objective, control, warm, doubt)
    if not doubt.raised or solution.stop is Stop.REQUESTED:
        return solution
    point = objective.at(solution.theta)
    if (solution.stop is Stop.CONVERGED and doubt.is_dispelled(point)) or not doubt.is_founded:
        return solution
    return solve_orthant(objective, control, point, solution.steps)


def _proximal_newton(
    objective: Objective, control: Control, warm: Solution | None, doubt: Doubt
) -> Solution:
    """Stops when no zero wants to move and the Newton step on the rest gains nothing."""
    lasso = objective.lasso
    assert lasso is not None
    max_iter, tol = control.limits(200, TOLERANCE)
    point = objective.at(objective.null_theta() if warm is None else warm.theta)
    value = point.value + float(np.vdot(lasso, np.abs(point.theta)))
    if warm is not None and not objective.is_fair_start(value):
        return _proximal_newton(objective, control, None, doubt)
    layout = objective.data.layout
    unpenalized = (objective.total * value) ** 0.5  # The scale of the intercept's slope.
    limit = MAX_WORKING_SET
    if layout.sparse and not layout.sizes and not objective.costs.small:
        limit = MAX_SPARSE_WORKING_SET
    if layout.sparse or isinstance(objective, GramObjective) or objective.costs.tiny:
        objective.sample = None
    else:
        Steering(objective, exact=False).sample()
    working, hessians, previous_gap, reusable = np.empty(0, np.intp), [], np.inf, False
    for steps in range(max_iter):
        excess = np.abs(excess_slope(point.theta, point.gradient, lasso))
        if steps and tol and (excess <= 1e-11 * np.where(lasso > 0, lasso, unpenalized)).all():
            return Solution(point.theta, value, Stop.CONVERGED, steps)
        wanted, complete = _working_set(objective, point, excess.max(axis=0))
        if not len(wanted):
            control.stops_at(point.theta, value / objective.total)
            return Solution(point.theta, value, Stop.CONVERGED, steps + 1)
        # Of the terms that want to move, perhaps a quarter will end up in use.
        likely = 0 if limit == MAX_WORKING_SET else int(np.count_nonzero(excess)) // 4
        if max(likely, len(wanted)) * (len(lasso) if objective.loss.coupled else 1) > limit:
            doubt.raised = False  # It concerned the Hessians, which are left behind.
            return solve_orthant(objective, control, point, steps)
        if not (reusable and np.isin(wanted, working).all()):
            working, hessians = wanted, objective.hessians_among(point.theta, wanted)
            doubt.consider(hessians, working)
        if doubt.prevails_at(steps):
            return Solution(point.theta, value, Stop.STALLED, steps)
        target = point.theta.copy()
        parts = [
            part[:, working].reshape(len(hessians), -1) for part in (point.gradient, target, lasso)
        ]
        solved = [
            minimize(*problem) for problem in zip(map(Parabola, hessians), *parts, strict=True)
        ]
        target[:, working] = np.reshape(solved, (len(target), -1))
        step = target - point.theta
        gap = -float(
            np.vdot(point.gradient, step) + np.vdot(lasso, np.abs(target) - np.abs(point.theta))
        )
        size = objective.size(step)
        short = size <= (1e-8 if reusable or objective.sample else 1e-5) or control.tol
        # A sample's Hessian, not scaled up, is a lower bound on that of all rows.
        bound = abs(gap) * (objective.sample[1] if objective.sample else 1.0)
        near = tol and complete and bound <= tol * value + objective.floor
        stagnant = near and not short and gap > 0.9 * previous_gap
        if (near and short) or (stagnant and felt_reach(objective, point.theta, step) < UNFINISHED):
            value = max(value - 0.5 * gap, 0.0)
            control.stops_at(target, value / objective.total)
            return Solution(target, value, Stop.CONVERGED, steps + 1)
        for length in 0.5 ** np.arange(30):
            trial = objective.at(target if length == 1 else point.theta + length * step)
            trial_value = trial.value + float(np.vdot(lasso, np.abs(trial.theta)))
            # A step on the true Hessian of a parabola needs no check, and rounding could fail one.
            sure = gap < 1e-9 * value or (objective.quadratic and not objective.sample)
            if sure or trial_value <= value - 1e-4 * length * gap + 1e-11 * value:
                break
        else:
            if objective.sample is None:
                return Solution(point.theta, value, Stop.STALLED, steps)
            trial, trial_value = point, value
        reusable = objective.quadratic or bool(size < 0.05 and gap < 0.05 * previous_gap)
        if objective.sample and (length < 1 or (steps > 2 and gap > 0.3 * previous_gap)):
            objective.sample, reusable = None, False  # It steers badly.
        point, value, previous_gap = trial, trial_value, gap
        if control.stops_at(point.theta, value / objective.total):
            return Solution(point.theta, value, Stop.REQUESTED, steps + 1)
    return Solution(point.theta, value, Stop.STEP_LIMIT, max_iter)


def _working_set(objective: Objective, point: Point, urge: Array) -> tuple[Array, bool]:
    """The terms in use and those that most want to be, and whether that is all who want to."""
    assert objective.lasso is not None
    used = ((point.theta != 0) | (objective.lasso == 0)).any(axis=0)
    eager = np.flatnonzero((urge > 0) & ~used)
    room = max(100, int(np.count_nonzero(used)))
    complete = len(eager) <= room
    if not complete:
        eager = eager[np.argsort(-urge[eager] / objective.spread[eager])[:room]]
    used[eager] = True
    return np.flatnonzero(used), complete
