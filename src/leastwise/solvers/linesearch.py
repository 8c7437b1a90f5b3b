"""The safeguard of Newton's method: a step is shortened until it lowers the objective."""

from math import isfinite

import numpy as np

from leastwise.arrays import Array
from leastwise.solvers.curvature import Grade
from leastwise.solvers.objective import Objective
from leastwise.solvers.position import Point


def line_search(
    objective: Objective, point: Point, step: Array, grade: Grade | None
) -> Point | None:
    """A point along `step` that is lower, or None if rounding hides every gain."""
    slope, length = float(np.vdot(step, point.gradient)), 1.0
    if not slope < 0:
        return None
    for attempt in range(40):
        trial = objective.at(point.theta + length * step, None if attempt else grade)
        trial_slope = float(np.vdot(step, trial.gradient))
        if objective.quadratic and trial_slope > slope and isfinite(trial.value):
            # A parabola's lowest point needs no further pass; L-BFGS is then conjugate gradients.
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
        if gain >= -1e-4 * length * slope or unclear or (trial_slope <= 0 and isfinite(gain)):
            if gain == 0 and np.array_equal(trial.theta, point.theta):
                return None
            if attempt and grade is not None:
                trial.curvature = objective.curvature(trial.theta, grade)
            return trial
        share = 0.5 * length * slope / (length * slope + gain) if isfinite(gain) else 0.0
        length *= min(0.5, max(0.02, share))
    return None
