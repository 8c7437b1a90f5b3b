"""The safeguard of Newton's method: a step is shortened until it lowers the objective."""

from collections.abc import Callable
from math import isfinite
from typing import TypeVar

import numpy as np

from leastwise.arrays import Array
from leastwise.solvers.curvature import Grade
from leastwise.solvers.objective import Objective
from leastwise.solvers.position import Point

Found = TypeVar("Found")

# A slope that keeps this share, though a longer step failed, shows a wall ahead.
UNBENT = 0.9


def up_to_the_wall(
    low: float,
    high: float,
    slope: float,
    trial: Found,
    look: Callable[[float], tuple[Found, float]],
) -> Found:
    """Bisect for a length at which the slope, which `look` gives with its trial, has begun to ease.

    An outlier on its own side has no curvature until a step all but crosses it over. Short of that
    wall, the next step would run into it again.
    """
    while low < (middle := 0.5 * (low + high)) < high:
        found, there = look(middle)
        if not there <= 0:
            high = middle
            continue
        low, trial = middle, found
        if there > UNBENT * slope:
            break
    return trial


def line_search(
    objective: Objective, point: Point, step: Array, grade: Grade | None, usual: Grade
) -> Point | None:
    """A point along `step` that is lower, or None if rounding hides every gain.

    It has a curvature of this `grade`. At a wall it needs one, if only of the `usual` grade.
    """
    slope, length, too_long = float(np.vdot(step, point.gradient)), 1.0, 1.0

    def look(length: float, grade: Grade | None = None) -> tuple[Point, float]:
        trial = objective.at(point.theta + length * step, grade)
        return trial, float(np.vdot(step, trial.gradient))

    if not slope < 0:
        return None
    for attempt in range(40):
        trial, trial_slope = look(length, None if attempt else grade)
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
            if attempt and trial_slope < UNBENT * slope and not unclear:
                trial, grade = up_to_the_wall(length, too_long, slope, trial, look), grade or usual
            if attempt and grade is not None:
                trial.curvature = objective.curvature(trial.theta, grade)
            return trial
        share = 0.5 * length * slope / (length * slope + gain) if isfinite(gain) else 0.0
        length, too_long = length * min(0.5, max(0.02, share)), length
    return None
