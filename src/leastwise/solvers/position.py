"""Where a search stands: a point, and what is known there of the curvature."""

from dataclasses import dataclass

import numpy as np

from leastwise.arrays import Array
from leastwise.solvers.curvature import Curvature, FullCurvature, Secants


@dataclass(slots=True)
class Point:
    """The objective without its L1 part, at `theta`. It has a curvature if one was formed here."""

    theta: Array
    value: float
    gradient: Array
    curvature: Curvature | None = None


@dataclass(slots=True)
class Position:
    point: Point
    curvature: Curvature
    secants: Secants

    def with_ridge(self, ridge: Array, change: Array) -> "Position | None":
        """The same under another penalty, with no pass over the rows; None if that needs one."""
        point, before, secants = self.point, self.curvature, Secants()
        if not (isinstance(before, FullCurvature) and before.reusable):
            return None
        curvature, pull = before.with_ridge(ridge), change * point.theta
        for step, gradient_change, _ in self.secants.pairs:
            secants.add(step, gradient_change + change * step)
        value = point.value + 0.5 * float(np.vdot(pull, point.theta))
        moved = Point(point.theta, value, point.gradient + pull, point.curvature and curvature)
        return Position(moved, curvature, secants)
