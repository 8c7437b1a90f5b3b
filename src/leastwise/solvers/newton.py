"""Safeguarded Newton, with curvature that is only as good as the problem needs.

A sample may give the start and steer. Between Hessians, L-BFGS corrections keep the steps good.
Convergence is declared only on a bound that holds for all the rows.
"""

from dataclasses import replace
from math import exp, inf, log

import numpy as np

from leastwise.arrays import Array
from leastwise.solvers.costs import Costs
from leastwise.solvers.curvature import Curvature, DiagonalCurvature, FullCurvature, Grade, Secants
from leastwise.solvers.data import Data
from leastwise.solvers.objective import Objective, Point
from leastwise.solvers.solution import Control, Solution, Stop

TOLERANCE = 1e-10
MATRIX_FREE_TOLERANCE = 1e-8
SAMPLE_ROWS_PER_TERM = 300
# A last Newton step of this size leaves an error of about its square.
LAST_STEP = 1e-5
# Standard errors come from the Hessian before the last step, so that step must be shorter.
LAST_STEP_FOR_INFERENCE = 2e-8


def solve_newton(
    objective: Objective,
    control: Control,
    *,
    exact: bool = False,
    inference: bool = False,
    runaway_below: float | None = None,
    warm: Solution | None = None,
) -> Solution:
    """Minimize a smooth objective. `exact` ends on the full Hessian, as small problems always do.

    With `runaway_below`, a loss that low or a step that never shrinks stops the solver.
    """
    data = objective.data
    costs = Costs(data.source.rows, data.layout, objective.loss, len(objective.terms))
    exact = exact or inference or costs.small
    search = _Search(objective, costs, exact)
    search.last_step = LAST_STEP_FOR_INFERENCE if inference else LAST_STEP
    search.runaway_below = runaway_below
    if warm is None:
        return search.run(*search.cold_start(), control)
    return search.run(warm.theta, warm.curvature, control)


def sample_for(objective: Objective) -> tuple[Data, float] | None:
    """The sample that Newton would start from, if the data are tall enough for one."""
    data = objective.data
    costs = Costs(data.source.rows, data.layout, objective.loss, len(objective.terms))
    rows = _Search(objective, costs, True).sample_rows
    return data.sample(rows) if rows else None


class _Search:
    def __init__(self, objective: Objective, costs: Costs, exact: bool) -> None:
        self.objective, self.costs, self.exact = objective, costs, exact
        self.last_step, self.runaway_below = LAST_STEP, None
        self.quadratic = not objective.data.classes
        self.sample_rows = self._sample_rows()
        self.share = self.sample_rows / costs.rows
        self.grade = self._first_grade()

    runaway_below: float | None

    def _sample_rows(self) -> float:
        """0 if the data are not tall enough for a sample to tell much."""
        costs, objective = self.costs, self.objective
        if costs.small and costs.gradient < 1e-3:
            return 0.0
        rows = float(SAMPLE_ROWS_PER_TERM * costs.terms)
        if not self.quadratic:
            shares = objective.class_totals / objective.total
            rows *= max(1.0, 0.3 / len(shares) / max(shares.min(), 1e-9))
        rows = min(max(rows, 2000), costs.rows / (4 if costs.passes(Grade.ROUGH) > 8 else 10))
        # A sample of a file larger than memory must itself stay small.
        rows = min(rows, 2**24 / max(costs.layout.dense + costs.layout.stored_per_row, 1.0))
        return rows if rows >= 8 * costs.terms and costs.hessian_fits else 0.0

    def _first_grade(self) -> Grade:
        costs = self.costs
        if not costs.hessian_fits or self.objective.metric is not None:
            return Grade.DIAGONAL
        if costs.small or costs.passes(Grade.EXACT) < 1.5:
            return Grade.EXACT
        # A sample misses rare levels and words, whose curvature then has to come from all rows.
        sampled = self.sample_rows and not costs.layout.sparse
        grade = Grade.SAMPLED if sampled else Grade.EXACT if costs.layout.sparse else Grade.ROUGH
        affordable = self.exact or costs.passes(grade, self.share) < (
            15 if costs.layout.sparse else 60
        )
        return grade if affordable else Grade.DIAGONAL

    def _draw_sample(self) -> None:
        if self.objective.sample is None:
            self.objective.sample = self.objective.data.sample(self.sample_rows)

    def cold_start(self) -> tuple[Array, Curvature | None]:
        objective, start = self.objective, self.objective.null_theta()
        if self.sample_rows < 30 * self.costs.terms or self.grade is Grade.DIAGONAL:
            return start, None
        self._draw_sample()
        assert objective.sample is not None
        sample, stands_for = objective.sample
        # A light ridge keeps the sample's fit finite where it happens to separate.
        data, terms = objective.data, objective.terms
        prior = np.where(data.spread[terms] > 0, data.variance[terms], 1.0) * 0.01
        prior[terms > data.layout.dense] = (
            0.5 if data.layout.sizes else prior[terms > data.layout.dense]
        )
        ridge = objective.ridge / stands_for + prior * (objective.total / data.moments.rows)
        rough = Objective(sample, objective.loss, terms, ridge)
        if not sample.total > 0 or (not self.quadratic and rough.class_totals.min() <= 0):
            return start, None
        costs = replace(self.costs, rows=int(self.sample_rows))
        search = _Search(rough, costs, exact=False)
        # The sample's optimum is itself this far from the true one.
        noise = start.size / self.sample_rows
        return search.run(*search.cold_start(), Control(12, 0.05 * noise), proven=False).theta, None

    def run(
        self, theta: Array, curvature: Curvature | None, control: Control, proven: bool = True
    ) -> Solution:
        objective, secants = self.objective, Secants()
        if self.grade is Grade.SAMPLED:
            self._draw_sample()
        always = self.grade is Grade.EXACT and self.costs.passes(Grade.EXACT) < 1.0
        point = objective.at(theta, self.grade if curvature is None or always else None)
        max_iter, tol = control.limits(5000 if self.grade is Grade.DIAGONAL else 200, TOLERANCE)
        steps, age, formed_at, previous_gap = 0, 0, point.value, inf
        while True:
            if point.curvature is not None:
                curvature, age, formed_at = point.curvature, 0, point.value
                self.grade = max(self.grade, min(curvature.grade, Grade.ROUGH))
                if curvature.grade is not Grade.DIAGONAL:
                    secants.pairs.clear()
            assert curvature is not None
            step = -secants.solve(curvature, point.gradient)
            gap = -0.5 * float(np.vdot(step, point.gradient))
            allowed = tol * point.value + objective.floor if tol else -1.0
            rate = gap / previous_gap if previous_gap > 0 else 1.0
            if self.runaway_below is not None and point.value < self.runaway_below:
                return Solution(
                    point.theta, point.value, Stop.RUNAWAY, steps, direction=point.theta
                )
            if gap <= allowed:
                stop = Stop.CONVERGED
                if proven:
                    verdict = self._judge(point, curvature, step, gap, allowed, rate, control)
                    if isinstance(verdict, Curvature):
                        point.curvature, previous_gap = verdict, inf
                        continue
                    stop = verdict  # type: ignore[assignment]
                if stop is Stop.RUNAWAY:
                    return Solution(point.theta, point.value, stop, steps, direction=step)
                if stop is not None:
                    theta, value = point.theta + step, max(point.value - gap, 0.0)
                    if steps < max_iter:
                        control.stops_at(theta, value / objective.total)
                    return Solution(theta, value, stop, min(steps + 1, max_iter), curvature)
            if steps == max_iter:
                return Solution(point.theta, point.value, Stop.STEP_LIMIT, steps, curvature)
            age += 1
            if always:
                grade: Grade | None = Grade.EXACT
            else:
                drifted = formed_at - point.value + gap > 0.01 * point.value
                grade = self._next_grade(curvature, step, gap, allowed, rate, age, steps, drifted)
            reached = line_search(objective, point, step, grade, self.quadratic)
            if reached is None and tol:
                if secants.pairs:
                    secants.pairs.clear()
                    continue
                finest = Grade.EXACT if self.costs.hessian_fits else Grade.DIAGONAL
                if point.curvature is None or curvature.grade is not finest:
                    point.curvature = objective.curvature(point.theta, finest)
                    continue
                if self._whitened(point, curvature):
                    continue
                stop = Stop.CONVERGED if gap <= allowed else Stop.STALLED
                return Solution(point.theta, point.value, stop, steps, curvature)
            reached = reached or replace(point, curvature=None)
            if not always:
                secants.add(reached.theta - point.theta, reached.gradient - point.gradient)
            point, previous_gap, steps = reached, gap, steps + 1
            if control.stops_at(point.theta, point.value / objective.total):
                return Solution(point.theta, point.value, Stop.REQUESTED, steps, curvature)
            if steps % 12 == 0 and point.curvature is not None:
                self._whitened(point, point.curvature)

    def _whitened(self, point: Point, curvature: Curvature) -> bool:
        """Form the point's Hessian anew, on orthonormal terms, if it is too ill-conditioned."""
        if not isinstance(curvature, FullCurvature) or not self.objective.whiten(
            curvature.condition
        ):
            return False
        self.grade = Grade.EXACT
        point.curvature = self.objective.curvature(point.theta, Grade.EXACT)
        return True

    def _judge(
        self,
        point: Point,
        curvature: Curvature,
        step: Array,
        gap: float,
        allowed: float,
        rate: float,
        control: Control,
    ) -> Stop | Curvature | None:
        """The estimated gap is small. Stop, look again with a better curvature, or go on."""
        objective = self.objective
        if isinstance(curvature, DiagonalCurvature):
            if control.tol is None:
                allowed *= MATRIX_FREE_TOLERANCE / TOLERANCE
            # With little or no penalty there is no bound, only an estimate far below the need.
            settled = gap <= 1e-7 * allowed + objective.floor
            return (
                Stop.CONVERGED
                if settled or self._penalty_bound(point, curvature) <= allowed
                else None
            )
        assert isinstance(curvature, FullCurvature)
        size = float(np.abs(step * objective.spread).max(initial=0.0))
        fresh = curvature.grade is Grade.EXACT and (point.curvature is not None or self.quadratic)
        if fresh and self._whitened(point, curvature):
            return point.curvature
        if self.exact or fresh:
            short = size <= (self.last_step if self.exact else 1e-4) or control.tol is not None
            if not fresh:
                return (
                    objective.curvature(point.theta, Grade.EXACT) if short or rate > 0.25 else None
                )
            if short and (size < 1e-3 or self.runaway_below is None):
                return Stop.CONVERGED
            if rate < 0.2:
                return None
            # Newton has stopped gaining: either on rounding, or on rows it can push for ever.
            reach = 0.0 if self.quadratic else objective.reach(step)
            if reach < 0.01:
                return Stop.CONVERGED
            return Stop.RUNAWAY if reach > 0.5 and self.runaway_below is not None else None
        data, stands_for = objective.data, 1.0
        if curvature.grade is Grade.SAMPLED and objective.sample is not None:
            data, stands_for = objective.sample
        # The sample's rows are among all rows, so its Hessian, unscaled, is a lower bound.
        bound = stands_for * 0.5 * float(np.vdot(point.gradient, curvature.solve(point.gradient)))
        if rate < 0.5 and (bound > allowed or (size > 1e-4 and control.tol is None)):
            return None
        # A row's curvature shrinks by at most e for each unit that its score has moved since.
        moved = 0.0 if self.quadratic else objective.reach(point.theta - curvature.theta, data)
        if bound * exp(min(moved, 50.0)) <= allowed and (size <= 1e-4 or control.tol is not None):
            return Stop.CONVERGED
        if rate >= 0.5:
            return objective.curvature(point.theta, Grade.EXACT)
        return objective.curvature(point.theta, curvature.grade) if moved > 2 else None

    def _penalty_bound(self, point: Point, curvature: DiagonalCurvature) -> float:
        """The gap if the penalty were the only curvature, which it at least is."""
        ridge = self.objective.ridge.copy()
        if self.objective.has_intercept:
            ridge[:, 0] = curvature.diagonal[:, 0]
        if not ridge.all():
            return inf
        return 0.5 * float((np.square(curvature.centred(point.gradient)) / ridge).sum())

    def _next_grade(
        self,
        curvature: Curvature,
        step: Array,
        gap: float,
        allowed: float,
        rate: float,
        age: int,
        steps: int,
        drifted: bool,
    ) -> Grade | None:
        """The curvature to form with the next gradient, if it should save more than it costs."""
        costs, grade = self.costs, self.grade
        if self.quadratic and curvature.grade is Grade.EXACT:
            return None
        if self.exact and steps and gap * rate <= allowed:
            size = float(np.abs(step * self.objective.spread).max(initial=0.0))
            if size * rate**0.5 <= 0.5 * self.last_step:
                return Grade.EXACT
        target = max(allowed, 1e-300) * (1e-4 if self.exact else 1.0)
        remaining = (
            inf if rate >= 0.9 else 0.0 if rate <= 0 else log(target / max(gap, 1e-300)) / log(rate)
        )
        if grade < Grade.ROUGH and costs.hessian_fits and self.objective.metric is None:
            whole = costs.passes(Grade.ROUGH)
            if steps >= max(5.0, whole) and remaining > whole + 4:
                return Grade.ROUGH
        price = costs.passes(grade, self.share)
        useful = not self.quadratic and (drifted or grade >= Grade.ROUGH)
        return grade if useful and age >= max(2.0, price / 2) and remaining > price + 4 else None


def line_search(
    objective: Objective, point: Point, step: Array, grade: Grade | None, quadratic: bool = False
) -> Point | None:
    """A point along `step` that is lower, or None if rounding hides every gain."""
    slope, length = float(np.vdot(step, point.gradient)), 1.0
    if not slope < 0:
        return None
    for attempt in range(40):
        trial = objective.at(point.theta + length * step, None if attempt else grade)
        trial_slope = float(np.vdot(step, trial.gradient))
        if quadratic and trial_slope > slope and np.isfinite(trial.value):
            # A parabola's lowest point needs no further pass. This makes L-BFGS conjugate gradients.
            share = slope / (slope - trial_slope)
            value = trial.value - 0.5 * (1 - share) * length * trial_slope
            if trial.value > 2 * point.value:
                value = point.value + 0.5 * share * length * slope
            gradient = point.gradient + share * (trial.gradient - point.gradient)
            return Point(
                point.theta + share * length * step, max(value, 0.0), gradient, trial.curvature
            )
        gain = point.value - trial.value
        # Where the value is lost in rounding, the slope still shows whether the step helped.
        unclear = abs(gain) <= 1e-10 * point.value and trial_slope <= -0.8 * slope
        if gain >= -1e-4 * length * slope or unclear or (trial_slope <= 0 and np.isfinite(gain)):
            if np.array_equal(trial.theta, point.theta):
                return None
            if attempt and grade is not None:
                trial.curvature = objective.curvature(trial.theta, grade)
            return trial
        share = 0.5 * length * slope / (length * slope + gain) if np.isfinite(gain) else 0.0
        length *= min(0.5, max(0.02, share))
    return None
