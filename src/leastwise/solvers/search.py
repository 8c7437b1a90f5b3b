"""The loop of safeguarded Newton. Between Hessians, L-BFGS corrections keep the steps good."""

from dataclasses import replace
from math import inf

import numpy as np

from leastwise.arrays import Array
from leastwise.solvers.curvature import Curvature, DiagonalCurvature, Grade, Secants
from leastwise.solvers.linesearch import line_search
from leastwise.solvers.objective import Objective
from leastwise.solvers.position import Point, Position
from leastwise.solvers.solution import Control, Solution, Stop
from leastwise.solvers.steering import Progress, Steering
from leastwise.solvers.stopping import Stopping

TOLERANCE = 1e-10
MATRIX_FREE_TOLERANCE = 1e-8


class Search:
    # Whether stopping needs proof. The fit of a sample, which is only a start, needs none.
    proven = True

    def __init__(self, objective: Objective, control: Control, exact: bool) -> None:
        self.objective, self.control = objective, control
        self.steering = Steering(objective, exact)
        self.stopping = Stopping(self.steering, control.tol is not None)

    def begin(self, theta: Array, curvature: Curvature | None = None) -> Position:
        steering = self.steering
        if steering.grade in (Grade.SHARED, Grade.SAMPLED) and curvature is None:
            steering.sample()
        wanted = steering.grade if curvature is None or steering.always else None
        point = self.objective.at(self._balanced(theta), wanted)
        if (curvature := point.curvature or curvature) is None:
            raise FloatingPointError("the objective is not finite at the start")
        return Position(point, curvature, Secants())

    def run(self, start: Position) -> Solution:
        objective, control, steering = self.objective, self.control, self.steering
        stopping = self.stopping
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
            step = self._balanced(-secants.solve(curvature, point.gradient))
            gap = -0.5 * float(np.vdot(step, point.gradient))
            if control.tol is None:
                loose = isinstance(curvature, DiagonalCurvature) and not steering.exact
                tol = MATRIX_FREE_TOLERANCE if loose else TOLERANCE
            allowed = tol * point.value + objective.floor if tol else -1.0
            progress = Progress(
                gap, allowed, gap / previous_gap if previous_gap > 0 else 1.0, steps
            )
            if stopping.runaway_below is not None and point.value < stopping.runaway_below:
                return Solution(
                    point.theta, point.value, Stop.RUNAWAY, steps, direction=point.theta
                )
            if gap <= allowed:
                stop = (
                    stopping.judge(point, curvature, step, progress)
                    if self.proven
                    else Stop.CONVERGED
                )
                if stop is Stop.RUNAWAY:
                    return Solution(point.theta, point.value, stop, steps, direction=step)
                if stop is Stop.CONVERGED and self.proven and stopping.is_blind(curvature):
                    stop = Stop.STALLED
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
                    secants.pairs.clear()
                    previous_gap = inf
                    continue
            if steps == max_iter:
                return Solution(point.theta, point.value, Stop.STEP_LIMIT, steps, curvature)
            age += 1
            grade: Grade | None = Grade.EXACT
            if not steering.always and not stopping.is_near(step, progress):
                grade = steering.next_grade(
                    progress, age, formed_at - point.value > 0.01 * point.value
                )
            if objective.quadratic and curvature.grade is Grade.EXACT:
                grade = None
            reached = line_search(objective, point, step, grade, curvature.grade)
            if reached is None and tol:
                if self._recover(point, curvature, secants):
                    continue
                stop = stopping.on_estimate(point, curvature) if gap <= allowed else Stop.STALLED
                return Solution(point.theta, point.value, stop, steps, curvature)
            reached = reached or replace(point)
            if not steering.always:
                secants.add(reached.theta - point.theta, reached.gradient - point.gradient)
            point, previous_gap, steps = reached, gap, steps + 1
            if control.stops_at(point.theta, point.value / objective.total):
                return Solution(point.theta, point.value, Stop.REQUESTED, steps, curvature)
            if point.curvature is not None:
                steering.whiten_if_due(point, point.curvature, steps)

    def _balanced(self, theta: Array) -> Array:
        """Softmax coefficients sum to zero at the optimum, and no step would mend a drift."""
        return theta - theta.mean(axis=0) if self.objective.loss.coupled else theta

    def _recover(self, point: Point, curvature: Curvature, secants: Secants) -> bool:
        """No step helped. Try again without secants, then with a better curvature."""
        if secants.pairs:
            secants.pairs.clear()
            return True
        finest = Grade.EXACT if self.objective.costs.hessian_fits else curvature.grade
        if point.curvature is None or curvature.grade is not finest:
            self.steering.reform(point, finest)
            return True
        return self.steering.whiten(point, curvature)
