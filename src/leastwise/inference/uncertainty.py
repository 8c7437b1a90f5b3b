"""Standard errors and the likelihood figures of a fit, by R's conventions."""

from math import log, pi
from typing import Any

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block
from leastwise.fitting.fit import Fit
from leastwise.fitting.problem import Problem
from leastwise.solvers.curvature import FullCurvature
from leastwise.solvers.objective import Objective
from leastwise.solvers.triangle import square

LIKELIHOOD = ("deviance", "null_deviance", "log_likelihood", "aic")


def is_reweighted(problem: Problem) -> bool:
    """Whether the weights are no counts, so that the objective is no likelihood."""
    return not problem.counts or problem.loss.class_weights is not None


def residual_freedom(problem: Problem, fit: Fit) -> float | None:
    if fit.objective is None:
        return None
    outputs = problem.loss.outputs - 1 if problem.loss.coupled else 1
    return problem.size - len(fit.objective.terms) * outputs


def standard_errors(problem: Problem, fit: Fit) -> Array | None:
    """For all terms, in the user's units, NaN where there is none. Softmax: against class 0."""
    objective, curvature = fit.objective, fit.solution.curvature
    if objective is None or not len(objective.terms) or not isinstance(curvature, FullCurvature):
        return None
    coupled, terms = objective.loss.coupled, objective.terms
    freedom = problem.size - len(terms)
    reweighted = is_reweighted(problem)
    if freedom <= 0 and (reweighted or not problem.data.classes):
        return None
    roots = curvature.inverse_roots()
    meats = _meat(problem, objective, fit.coef) if reweighted else [None] * len(roots)
    errors = []
    for root, meat in zip(roots, meats, strict=True):
        if meat is not None:
            flat = root.reshape(-1, root.shape[2])
            meat = flat.T @ meat @ flat
        for rows in root - root[0] if coupled else root:
            # Each column of `rows` is one independent source of error in the coefficients.
            sources = problem.basis.to_user(objective.widen(rows.T))
            # Dividing by the largest keeps the squares in range, whatever the units.
            size = np.maximum(np.abs(sources).max(axis=0), 1e-300)
            sources /= size
            other = sources if meat is None else meat @ sources
            errors.append(size * np.sqrt(np.einsum("ij,ij->j", sources, other)))
    factor = 1.0 if problem.data.classes else 2 * fit.loss / freedom
    if reweighted:
        factor = problem.size / freedom
    result = np.full((len(errors), problem.data.layout.width), np.nan)
    free = (objective.ridge == 0) if objective.penalized else True
    result[:, terms] = np.where(free, np.array(errors)[:, terms] * factor**0.5, np.nan)
    return result


def _meat(problem: Problem, objective: Objective, coef: Array) -> list[Array | None]:
    """The sum of each row's gradient times itself. A whole-number weight is that many rows."""
    loss, counts, outputs = objective.loss, problem.counts, objective.loss.outputs
    pairs = [(j, k) for j in range(outputs) for k in range(j, outputs) if loss.coupled or j == k]

    def statistic(block: Block) -> tuple[Any, ...]:
        slope = loss.pointwise(block.matvec(coef), block.y)[1]
        if loss.class_weights is not None:
            slope *= loss.class_weights[block.y]
        if block.weights is not None:
            slope *= np.sqrt(block.weights) if counts else block.weights
        # A Gram matrix takes no negative weights, so the two signs go apart.
        products = [slope[j] * slope[k] for j, k in pairs]
        return tuple(
            (block.gram(np.maximum(p, 0)), None if j == k else block.gram(np.maximum(-p, 0)))
            for p, (j, k) in zip(products, pairs, strict=True)
        )

    layout, blocks = problem.data.layout, {}
    for (j, k), (plus, minus) in zip(pairs, problem.data.source.run(statistic), strict=True):
        gram = layout.gram(plus) - (0.0 if minus is None else layout.gram(minus))
        blocks[j, k] = blocks[k, j] = square(gram, objective.terms)
    if not loss.coupled:
        return [blocks[k, k] for k in range(outputs)]
    return [np.block([[blocks[j, k] for k in range(outputs)] for j in range(outputs)])]


def null_loss(problem: Problem) -> float:
    """The loss of predicting the mean; without an intercept, of a score of 0."""
    terms = np.arange(int(problem.settings.fit_intercept))
    ridge = np.zeros((problem.loss.outputs, len(terms)))
    return Objective(problem.data, problem.loss, terms, ridge).null_value()


def fit_statistics(problem: Problem, fit: Fit, null: float) -> dict[str, float | None]:
    deviance, null_deviance = 2 * fit.loss, 2 * null
    size, freedom = problem.size, residual_freedom(problem, fit)
    stats: dict[str, float | None] = {"deviance": deviance, "null_deviance": null_deviance}
    if problem.data.classes:
        likelihood: float | None = -fit.loss
        parameters = None if freedom is None else size - freedom
    else:
        likelihood = (
            -size / 2 * (log(2 * pi * deviance / size) + 1) if deviance / size > 0 else None
        )
        parameters = None if freedom is None else size - freedom + 1
    stats["log_likelihood"] = likelihood
    stats["aic"] = (
        None if likelihood is None or parameters is None else 2 * (parameters - likelihood)
    )
    one_vs_rest = problem.loss.outputs > 1 and not problem.loss.coupled
    if is_reweighted(problem) or one_vs_rest:
        stats = dict.fromkeys(LIKELIHOOD)
    stats["df_residual"] = freedom if freedom is None else round(freedom)
    if problem.data.classes:
        return stats
    unexplained = deviance / null_deviance if null_deviance > 0 else None
    stats["r_squared"] = None if unexplained is None else 1 - unexplained
    stats |= dict.fromkeys(("adjusted_r_squared", "residual_standard_error", "f_statistic"))
    if freedom is not None and freedom > 0:
        null_freedom = size - problem.settings.fit_intercept
        stats["residual_standard_error"] = (deviance / freedom) ** 0.5
        if unexplained is not None:
            stats["adjusted_r_squared"] = 1 - unexplained * null_freedom / freedom
        if unexplained and null_freedom > freedom and problem.counts:
            stats["f_statistic"] = (
                max(1 / unexplained - 1, 0.0) * freedom / (null_freedom - freedom)
            )
    return stats
