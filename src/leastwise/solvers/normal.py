"""Least squares by the normal equation, refined as far as the problem's condition asks."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from leastwise.arrays import EPSILON, Array
from leastwise.design.basis import Basis
from leastwise.design.block import Block, block_rows
from leastwise.design.extended import MAX_SUMMANDS, ExtendedSum, SlicedBlock, two_product, two_sum
from leastwise.solvers.cholesky import Factor, upper_factor
from leastwise.solvers.curvature import ROUGH_CONDITION, FullCurvature, Grade
from leastwise.solvers.data import Gram
from leastwise.solvers.objective import Objective
from leastwise.solvers.solution import Solution, Stop
from leastwise.solvers.triangle import square
from leastwise.sources import Source

# Past this condition number a plain correction is worth a pass; past the next, an extended one.
REFINE = 1e5
REFINE_EXTENDED = 1e9
# Up to this many values, extended precision is so cheap that any doubt is enough.
FEW_VALUES = 2**13


@dataclass
class Original:
    """The rows as the user gave them, before `basis` rounded anything."""

    source: Source[Block]
    basis: Basis


def solve_normal(objective: Objective, factor: Factor, original: Original | None) -> Solution:
    """`factor` is that of X'WX plus the penalty. `original` allows extended precision."""
    data, terms = objective.data, objective.terms
    gram = data.gram
    xy = gram.xy[terms]
    theta = factor.solve(xy)
    value = 0.5 * max(gram.yy - float(theta @ xy), 0.0)
    # The Gram matrix gives the cost as a difference, which cancels when the fit is close.
    cancelled = value < 1e-5 * float(np.square(theta) @ gram.xx.diagonal()[terms])
    if objective.has_intercept:
        theta[0] += data.y_origin
    solution = Solution(theta[None], value, Stop.CONVERGED, 1, FullCurvature([factor], theta[None]))

    def plain_slope(high: Array, low: Array) -> tuple[float, Array]:
        point = objective.at((high + low)[None])
        return point.value, point.gradient[0]

    if original is not None and _needs_extended(objective, factor, theta, original.basis):
        _refine(solution, factor, lambda high, low: _extended_slope(objective, original, high, low))
    elif cancelled or factor.condition > REFINE:
        _refine(solution, factor, plain_slope, enough=1e-12)
        solution.low = None
    return solution


def rough_start(objective: Objective, gram: Gram) -> Solution | None:
    """A start for Newton from a float32 Gram matrix, unless that lost too many digits."""
    terms, matrix = objective.terms, square(gram.xx, objective.terms) + np.diag(objective.ridge[0])
    if not np.isfinite(matrix.trace() + gram.xy.sum()) or (upper := upper_factor(matrix)) is None:
        return None
    if (factor := Factor(upper)).condition > ROUGH_CONDITION:
        return None
    theta = factor.solve(gram.xy[terms])[None]
    theta[0, 0] += objective.data.y_origin
    return Solution(theta, np.inf, Stop.STEP_LIMIT, 0, FullCurvature([factor], theta, Grade.ROUGH))


def _needs_extended(objective: Objective, factor: Factor, theta: Array, basis: Basis) -> bool:
    if factor.condition > REFINE_EXTENDED:
        # Redundant levels under a light penalty are ill-conditioned only in name.
        return factor.condition > 1e14 or not (objective.penalized and objective.data.layout.sparse)
    few = objective.data.source.rows * len(theta) <= FEW_VALUES
    if objective.penalized or not (few or basis.shift_first):
        return False
    # How much of each reported coefficient cancels, within the solve and on the way back.
    norms = np.sqrt(objective.data.gram.xx.diagonal()[objective.terms])
    sizes = np.abs(theta * norms).max(initial=0.0) / norms if few else np.abs(theta)
    reach = basis.unsigned().to_user(objective.widen(sizes[None]))[0, objective.terms]
    reported = np.abs(basis.to_user(objective.widen(theta[None]))[0, objective.terms])
    return bool((factor.condition * reach > (1e4 if few else 1e8) * reported).any())


def _refine(
    solution: Solution,
    factor: Factor,
    slope_at: Callable[[Array, Array], tuple[float, Array]],
    enough: float = 1e-22,
) -> None:
    """Correct the coefficients until the error left is `enough` times their size."""
    high, low, previous = solution.theta[0], np.zeros_like(solution.theta[0]), np.inf
    norms = np.linalg.norm(factor.upper, axis=0)
    contraction = min(0.5, EPSILON * factor.condition)
    for _ in range(12):
        solution.value, slope = slope_at(high, low)
        step = factor.solve(slope)
        gain = 0.5 * float(step @ slope)
        if gain > 0.25 * previous:
            break  # Only rounding is left.
        high, low = two_sum(high, low - step)
        solution.value, previous = max(solution.value - gain, 0.0), gain
        if contraction * np.linalg.norm(step * norms) <= enough * np.linalg.norm(high * norms):
            break
    solution.theta, solution.low = high[None], low[None]


def _extended_slope(
    objective: Objective, original: Original, high: Array, low: Array
) -> tuple[float, Array]:
    basis = original.basis
    coef_high, coef_low = objective.widen(np.array([high, low]))

    def statistic(raw: Block) -> tuple[float, ExtendedSum]:
        sliced = SlicedBlock(*basis.apply_extended(raw))
        fitted, fitted_low = sliced.matvec(coef_high, coef_low)
        residual, lost = two_sum(fitted, -raw.y)
        residual, residual_low = two_sum(residual, lost + fitted_low)
        weighted, weighted_low = residual, residual_low
        if raw.weights is not None:
            weighted, lost = two_product(residual, raw.weights)
            weighted_low = lost + residual_low * raw.weights
        return float(weighted @ residual), ExtendedSum(*sliced.rmatvec(weighted, weighted_low))

    rows = min(MAX_SUMMANDS, block_rows(8 * objective.data.layout.dense))
    squares, slope = original.source.split(rows).run(statistic)
    pull, terms = objective.ridge[0] * high, objective.terms
    return 0.5 * (squares + float(pull @ high)), (slope.high[terms] + pull) + slope.low[terms]
