"""What every solver returns, and how its steps are watched."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from leastwise.arrays import Array
from leastwise.solvers.curvature import Curvature
from leastwise.solvers.position import Position


class Stop(Enum):
    CONVERGED = auto()
    STEP_LIMIT = auto()
    # No step lowers the cost, yet the optimum is not proven.
    STALLED = auto()
    # The cost falls for ever along `direction`: the classes look separated.
    RUNAWAY = auto()
    REQUESTED = auto()


@dataclass
class Control:
    """`on_step` gets the coefficients and the cost after each step; True stops the solver."""

    max_iter: int | None = None
    tol: float | None = None
    on_step: Callable[[Array, float], bool] | None = None

    def limits(self, max_iter: int, tol: float) -> tuple[int, float]:
        """The user's step limit and tolerance, or else the solver's own."""
        return self.max_iter or max_iter, tol if self.tol is None else self.tol

    def stops_at(self, theta: Array, cost: float) -> bool:
        return self.on_step is not None and self.on_step(theta, cost)


@dataclass
class Solution:
    # One row per output, one column per fitted term.
    theta: Array
    # The objective: the weighted loss plus the penalty.
    value: float
    stop: Stop
    steps: int
    curvature: Curvature | None = None
    direction: Array | None = None
    # What float64 could not hold of `theta`, after refinement in extended precision.
    low: Array | None = None
    # The last point that Newton evaluated, from which a fit at another penalty can go on.
    position: Position | None = None
