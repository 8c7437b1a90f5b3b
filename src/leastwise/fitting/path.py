"""What a fit at one penalty passes on to the fit at the next."""

from dataclasses import replace

from leastwise.solvers.objective import Objective
from leastwise.solvers.solution import Solution


class Path:
    def __init__(self) -> None:
        self._last: tuple[Objective, Solution] | None = None

    def start(self, objective: Objective) -> Solution | None:
        """Where to begin, if the last fit had the same terms."""
        if self._last is None or self._last[0].terms is not objective.terms:
            return None
        before, solution = self._last
        objective.sample, position = before.sample, solution.position
        if position is not None:
            position = position.with_ridge(objective.ridge, objective.ridge - before.ridge)
        return replace(solution, position=position, curvature=None)

    def record(self, objective: Objective, solution: Solution) -> None:
        self._last = objective, solution
