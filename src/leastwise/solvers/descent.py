"""What batch and online descent share: their scale, their stopping test and their failure."""

from dataclasses import dataclass, replace
from math import floor, log10

import numpy as np

from leastwise.arrays import Array
from leastwise.caching import cached_property
from leastwise.errors import DivergenceError
from leastwise.solvers.curvature import Grade
from leastwise.solvers.newton import solve_newton
from leastwise.solvers.objective import Objective
from leastwise.solvers.reach import UNFINISHED, felt_reach
from leastwise.solvers.solution import Control


@dataclass
class Standardization:
    """Descent sees each fitted term as `(x - centre) / scale`; the intercept has 0 and 1."""

    centre: Array
    scale: Array

    def to_theta(self, standardized: Array) -> Array:
        theta: Array = standardized / self.scale
        theta[:, 0] -= theta @ self.centre
        return theta

    def gradient(self, gradient: Array) -> Array:
        standardized: Array = (gradient - gradient[:, :1] * self.centre) / self.scale
        return standardized


class Finish:
    """Says when descent is within `tol` of the optimum. Slow progress alone does not show that."""

    def __init__(self, objective: Objective, tol: float, start_value: float) -> None:
        costs = objective.costs
        affordable = costs.small or (costs.hessian_fits and costs.passes(Grade.EXACT) < 50)
        self.grade = Grade.EXACT if affordable else Grade.DIAGONAL
        self.objective, self.tol, self.previous = objective, tol, start_value
        # A fit that has removed nearly all of the loss is done, though a perfect one never ends.
        self.floor = tol**2 * 1e-4 * objective.null_value() + objective.floor
        self.next_check = 0
        # Nothing real is to be gained from a term that varies only by rounding.
        terms = objective.terms
        constant = (objective.data.variance[terms] == 0) & (terms > 0) & objective.has_intercept
        self.stiffened = replace(objective, ridge=objective.ridge + constant * objective.total)

    def reached(self, step: int, theta: Array, value: float) -> bool:
        allowed = self.tol * value + self.floor
        slow, self.previous = abs(self.previous - value) <= 3 * allowed, value
        if not self.tol or not slow or step < self.next_check:
            return False
        self.next_check = step + 1 + step // 8
        gradient = self.objective.at(theta).gradient
        move = self.stiffened.curvature(theta, self.grade).solve(gradient)
        gap = 0.5 * float(np.vdot(gradient, move))
        if gap > allowed * (1.0 if self.grade is Grade.EXACT else 0.1):
            return False
        if (layout := self.objective.data.layout).sizes is not None:
            move = move * (self.objective.terms <= layout.dense)  # A level is never an outlier.
        held_back = felt_reach(self.objective, theta, move) >= UNFINISHED
        return not held_back or value - self.lowest <= 2 * allowed

    @cached_property
    def lowest(self) -> float:
        """Where Newton's method gets to, since its first step says little if it is held back."""
        return solve_newton(self.stiffened, Control(50, None)).value


def diverged(rate: float, safe_rate: float) -> DivergenceError:
    """The error for a rate that blew up. It offers 1 or 3 times a power of ten."""
    safe_rate = min(safe_rate, rate / 3) if safe_rate > 0 else rate / 1000
    exponent = floor(log10(safe_rate))
    suggested = float(f"{3 if safe_rate >= 3 * 10.0**exponent else 1}e{exponent}")
    return DivergenceError(
        f"gradient descent diverged at learning rate {rate:g}: its steps overshoot, and the cost "
        f'grows. Use learning_rate={suggested:g} (--learning-rate), or "auto".',
        suggested,
    )
