"""The result of one fit, before inference."""

from dataclasses import dataclass, field

import numpy as np

from leastwise.arrays import Array
from leastwise.notes import Note
from leastwise.settings import Settings
from leastwise.solvers.learner import Learner
from leastwise.solvers.objective import Objective
from leastwise.solvers.solution import Solution, Stop


@dataclass
class Fit:
    # Coefficients for all of a block's terms, in the problem's basis; one row per output.
    coef: Array
    # The terms to report, in order. Aliased ones are among them, baselines are not.
    terms: Array
    # The weighted loss, without the penalty.
    loss: float
    solution: Solution
    notes: list[Note] = field(default_factory=list)
    # Given only if standard errors are valid: the objective whose curvature the solution holds.
    objective: Objective | None = None
    # The share of variance in each principal component.
    explained: Array | None = None
    learner: Learner | None = None
    # Whether it had to be found on the standardized scale, whatever the settings say.
    standardized: bool = False

    @staticmethod
    def of(objective: Objective, solution: Solution, terms: Array | None = None) -> "Fit":
        theta = solution.theta
        loss = max(solution.value - objective.penalty(theta), 0.0)
        reported = objective.terms if terms is None else terms
        return Fit(np.array(objective.widen(theta)), reported, loss, solution)


def convergence_note(fit: Fit, settings: Settings) -> list[Note]:
    solution = fit.solution
    if solution.stop is Stop.STALLED:
        message = (
            "Rounding stopped the fit before the optimum could be confirmed: the terms are nearly "
            "collinear, or hold extreme values. Drop or rescale some, or add l2 (--l2)."
        )
    elif solution.stop is Stop.STEP_LIMIT and settings.tol != 0:
        advice = "Raise max_iter (--max-iter)"
        if settings.descends:
            rate = ', try learning_rate="auto"' if settings.rate else ""
            advice += f'{rate}, or use solver="auto" for the exact optimum'
        unit = "passes" if settings.solver == "online" else "steps"
        message = (
            f"The fit stopped at its limit of {solution.steps:,} {unit}, short of the "
            f"optimum. {advice}."
        )
    else:
        return []
    return [Note("not_converged", message)]
