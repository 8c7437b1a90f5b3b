"""What a fit at one penalty passes on to the fit at the next."""

from dataclasses import replace
from math import inf

from leastwise.arrays import Array
from leastwise.solvers.objective import Objective
from leastwise.solvers.solution import Solution, Stop


class Path:
    def __init__(self, guess: Array | None = None) -> None:
        """`guess` has coefficients for all terms, from the first penalty on much the same rows."""
        self._guess = guess
        self._last: tuple[Objective, Solution] | None = None

    def start(self, objective: Objective) -> Solution | None:
        """Where to begin, if the last fit had the same terms."""
        if self._last is None and self._guess is not None:
            return Solution(self._guess[:, objective.terms], inf, Stop.STEP_LIMIT, 0)
        if self._last is None or self._last[0].terms is not objective.terms:
            return None
        before, solution = self._last
        objective.sample, position = before.sample, solution.position
        if position is not None:
            position = position.with_ridge(objective.ridge, objective.ridge - before.ridge)
        return replace(solution, position=position, curvature=None)

    def record(self, objective: Objective, solution: Solution) -> None:
        self._last = objective, solution
