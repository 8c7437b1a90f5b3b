"""Safeguarded Newton, with curvature that is only as good as the problem needs.

A sample may give the start and steer. Between Hessians, L-BFGS corrections keep the steps good.
"""

from dataclasses import replace
from functools import partial
from math import inf, log
from typing import Any, cast

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block
from leastwise.solvers.curvature import Curvature, DiagonalCurvature, FullCurvature, Grade, Secants
from leastwise.solvers.discriminant import discriminant
from leastwise.solvers.linesearch import line_search
from leastwise.solvers.objective import Objective
from leastwise.solvers.position import Point, Position
from leastwise.solvers.proof import is_fresh, penalty_bound, shrinkage, stale_bound
from leastwise.solvers.solution import Control, Solution, Stop
from leastwise.solvers.steering import Progress, Steering
from leastwise.sources import Source

TOLERANCE = 1e-10
MATRIX_FREE_TOLERANCE = 1e-8
# A last Newton step of this size leaves an error of about its square.
LAST_STEP = 1e-5
# Standard errors come from the Hessian before the last step, so that step must be shorter.
LAST_STEP_FOR_INFERENCE = 2e-8
# One far outlier can make the gap look small while a coefficient still has far to go.
LAST_STEP_WITHOUT_HESSIAN = 1e-4


def solve_newton(
    objective: Objective,
    control: Control,
    *,
    exact: bool = False,
    inference: bool = False,
    thrifty: bool = False,
    runaway_below: float | None = None,
    warm: Solution | None = None,
) -> Solution:
    """Minimize a smooth objective.

    An `exact` search ends on the full Hessian, as a small one does unless it is `thrifty`. With
    `runaway_below`, a loss that low or a step that never shrinks stops it.
    """
    costs = objective.costs
    search = _Search(objective, control, exact or (costs.tiny if thrifty else costs.small))
    search.runaway_below = runaway_below
    if inference:
        search.last_step = LAST_STEP_FOR_INFERENCE
    if warm is None:
        return search.run(search.begin_cold())
    return search.run(warm.position or search.begin(warm.theta, warm.curvature))


def _samples_well(steering: Steering) -> bool:
    """Whether a still smaller sample can steer: it needs enough rows of its rarest class."""
    objective = steering.objective
    if steering.always or objective.data.layout.sparse:
        return False
    rarest = 1.0 if objective.quadratic else objective.class_totals.min() / objective.total
    return bool(steering.sample_rows * rarest >= 8 * len(objective.terms))


def _fit_sample(rough: Objective, tol: float, source: Source[Block]) -> Array | None:
    """None if the sample lacks a class."""
    rough.data.source = source
    if not rough.data.total > 0 or (not rough.quadratic and rough.class_totals.min() <= 0):
        return None
    search = _Search(rough, Control(12, tol), exact=False)
    steering, search.proven = search.steering, False
    if rough.loss.coupled and not rough.costs.small:
        steering.grade = Grade.SHARED
    elif _samples_well(steering):
        steering.grade = Grade.SAMPLED
    return search.run(search.begin_cold()).theta


class _Search:
    runaway_below: float | None = None
    # Whether stopping needs proof. The fit of a sample, which is only a start, needs none.
    proven = True

    def __init__(self, objective: Objective, control: Control, exact: bool) -> None:
        self.objective, self.control, self.exact = objective, control, exact
        self.steering = Steering(objective, exact)
        self.last_step = LAST_STEP if exact else LAST_STEP_WITHOUT_HESSIAN

    def begin_cold(self) -> Position:
        objective = self.objective
        small = objective.costs.small and not self.steering.sample_rows
        if small and (theta := discriminant(objective)) is not None:
            start = self.begin(theta)
            # Outliers can make it worse than guessing, which loses log(2) a row.
            if start.point.value < log(2) * objective.total:
                return start
        if (theta := self._from_sample()) is not None:
            start = self.begin(theta)
            # A sample with few rows of some class can do worse than no fit at all.
            if start.point.value < objective.null_value():
                return start
        return self.begin(objective.null_theta())

    def _from_sample(self) -> Array | None:
        objective, steering = self.objective, self.steering
        data, terms = objective.data, objective.terms
        if steering.sample_rows < 30 * len(terms) or steering.grade is Grade.DIAGONAL:
            return None
        sample, stands_for = steering.sample() or (data, 1.0)
        # A light ridge keeps the sample's fit finite where it happens to separate.
        prior = np.where(data.spread[terms] > 0, 0.01 * data.variance[terms], 1.0)
        if data.layout.sizes:
            prior[terms > data.layout.dense] = 0.5
        ridge = objective.ridge / stands_for + prior * (objective.total / data.moments.rows)
        # The sample's optimum is itself about this far from the true one.
        tol = 0.2 * objective.ridge.size / steering.sample_rows
        # Only the shape of the data goes with the job, which may travel to where the rows are.
        bare = replace(sample, source=cast(Any, None))
        rough = Objective(bare, objective.loss, terms, ridge)
        return sample.source.locally(partial(_fit_sample, rough, tol))

    def begin(self, theta: Array, curvature: Curvature | None = None) -> Position:
        steering = self.steering
        if steering.grade in (Grade.SHARED, Grade.SAMPLED) and curvature is None:
            steering.sample()
        wanted = steering.grade if curvature is None or steering.always else None
        point = self.objective.at(theta, wanted)
        if (curvature := point.curvature or curvature) is None:
            raise FloatingPointError("the objective is not finite at the start")
        return Position(point, curvature, Secants())

    def run(self, start: Position) -> Solution:
        objective, control, steering = self.objective, self.control, self.steering
        point, curvature, secants = start.point, start.curvature, start.secants
        steering.grade = max(steering.grade, min(curvature.grade, Grade.ROUGH))
        max_iter, tol = control.limits(5000 if steering.grade < Grade.SAMPLED else 200, TOLERANCE)
        steps, age, formed_at, previous_gap = 0, 0, point.value, inf
        while True:
            if point.curvature is not None and point.curvature is not curvature:
                curvature, age, formed_at = point.curvature, 0, point.value
                steering.grade = max(steering.grade, min(curvature.grade, Grade.ROUGH))
                if curvature.grade > Grade.SHARED:
                    secants.pairs.clear()
            step = -secants.solve(curvature, point.gradient)
            gap = -0.5 * float(np.vdot(step, point.gradient))
            if control.tol is None:
                loose = isinstance(curvature, DiagonalCurvature) and not self.exact
                tol = MATRIX_FREE_TOLERANCE if loose else TOLERANCE
            allowed = tol * point.value + objective.floor if tol else -1.0
            progress = Progress(
                gap, allowed, gap / previous_gap if previous_gap > 0 else 1.0, steps
            )
            if self.runaway_below is not None and point.value < self.runaway_below:
                return Solution(
                    point.theta, point.value, Stop.RUNAWAY, steps, direction=point.theta
                )
            if gap <= allowed:
                stop = (
                    self._judge(point, curvature, step, progress) if self.proven else Stop.CONVERGED
                )
                if stop is Stop.RUNAWAY:
                    return Solution(point.theta, point.value, stop, steps, direction=step)
                if stop is not None:
                    theta, value = point.theta + step, max(point.value - gap, 0.0)
                    if steps < max_iter:
                        control.stops_at(theta, value / objective.total)
                    return Solution(
                        theta,
                        value,
                        stop,
                        min(steps + 1, max_iter),
                        curvature,
                        position=Position(point, curvature, secants),
                    )
                if point.curvature is not None and point.curvature is not curvature:
                    previous_gap = inf
                    continue
            if steps == max_iter:
                return Solution(point.theta, point.value, Stop.STEP_LIMIT, steps, curvature)
            age += 1
            grade: Grade | None = Grade.EXACT
            if not steering.always and not self._about_to_end(step, progress):
                grade = steering.next_grade(
                    progress, age, formed_at - point.value > 0.01 * point.value
                )
            if objective.quadratic and curvature.grade is Grade.EXACT:
                grade = None
            reached = line_search(objective, point, step, grade)
            if reached is None and tol:
                if self._recover(point, curvature, secants):
                    continue
                stop = Stop.CONVERGED if gap <= allowed else Stop.STALLED
                return Solution(point.theta, point.value, stop, steps, curvature)
            reached = reached or replace(point)
            if not steering.always:
                secants.add(reached.theta - point.theta, reached.gradient - point.gradient)
            point, previous_gap, steps = reached, gap, steps + 1
            if control.stops_at(point.theta, point.value / objective.total):
                return Solution(point.theta, point.value, Stop.REQUESTED, steps, curvature)
            if steps % 12 == 0 and point.curvature is not None:
                self._whiten(point, point.curvature)

    def _about_to_end(self, step: Array, progress: Progress) -> bool:
        """Whether the next point should be the last, so that its pass should form the Hessian."""
        if not (self.exact and progress.steps and progress.gap * progress.rate <= progress.allowed):
            return False
        # Too early wastes a Hessian, and too late only a pass.
        caution = min(max(self.steering.price(Grade.EXACT) / 2, 1.0), 3.0)
        coming = self.objective.size(step) * max(progress.rate, 0.0) ** 0.5
        return bool(caution * coming <= self.last_step)

    def _recover(self, point: Point, curvature: Curvature, secants: Secants) -> bool:
        """No step helped. Try again without secants, then with a better curvature."""
        if secants.pairs:
            secants.pairs.clear()
            return True
        finest = Grade.EXACT if self.objective.costs.hessian_fits else curvature.grade
        if point.curvature is None or curvature.grade is not finest:
            self._reform(point, finest)
            return True
        return self._whiten(point, curvature)

    def _reform(self, point: Point, grade: Grade) -> None:
        point.curvature = self.objective.curvature(point.theta, grade)

    def _whiten(self, point: Point, curvature: Curvature) -> bool:
        """Form the point's Hessian anew, on orthonormal terms, if it is too ill-conditioned."""
        if not (
            isinstance(curvature, FullCurvature) and self.objective.whiten(curvature.condition)
        ):
            return False
        self.steering.grade = Grade.EXACT
        self._reform(point, Grade.EXACT)
        return True

    def _judge(
        self, point: Point, curvature: Curvature, step: Array, progress: Progress
    ) -> Stop | None:
        """The estimated gap is small. Stop, or go on, perhaps giving the point a new curvature."""
        objective, allowed, own_tol = self.objective, progress.allowed, self.control.tol is not None
        if isinstance(curvature, DiagonalCurvature) and not self.exact:
            # With little or no penalty there is no bound, only an estimate far below the need.
            settled = progress.gap <= 1e-7 * allowed + objective.floor
            return (
                Stop.CONVERGED
                if settled or penalty_bound(objective, point, curvature) <= allowed
                else None
            )
        size = objective.size(step)
        short, slow = size <= self.last_step or own_tol, progress.rate > 0.25
        if isinstance(curvature, FullCurvature) and is_fresh(objective, point, curvature):
            if self._whiten(point, curvature):
                return None
            if short and (size < 1e-3 or self.runaway_below is None):
                return Stop.CONVERGED
            return self._stagnant(step) if progress.rate > 0.2 else None
        if self.exact or not isinstance(curvature, FullCurvature):
            if short or slow:
                self._reform(point, Grade.EXACT)
            return None
        bound = stale_bound(objective, point.gradient, curvature)
        if short and bound <= allowed:
            bound *= shrinkage(objective, point.theta, curvature, allowed / max(bound, 1e-300))
            if bound <= allowed:
                return Stop.CONVERGED
            if progress.steps_to(progress.gap * allowed / bound) > self.steering.price(
                curvature.grade
            ):
                self._reform(point, curvature.grade)
        elif progress.rate > 0.7:
            self._reform(point, Grade.EXACT)
        return None

    def _stagnant(self, step: Array) -> Stop | None:
        """Newton has stopped gaining: either on rounding, or on rows that it can push for ever."""
        reach = 0.0 if self.objective.quadratic else self.objective.reach(step)
        if reach < 0.01:
            return Stop.CONVERGED
        return Stop.RUNAWAY if reach > 0.5 and self.runaway_below is not None else None
