"""Whether a linear model is best fitted from its Gram matrix, and at what precision."""

from leastwise.fitting.pca import wants_gram
from leastwise.fitting.problem import Problem
from leastwise.fitting.rowspace import fits_in_row_space
from leastwise.limits import MAX_HESSIAN_SIDE
from leastwise.loops.calls import has_loop
from leastwise.solvers.costs import Costs


def prefers_gram(problem: Problem, penalized: bool, fits: int = 1) -> bool:
    """Whether a linear model is best fitted from its Gram matrix, given how many fits share it."""
    data, settings = problem.data, problem.settings
    if data.classes or settings.descends or data.layout.width > MAX_HESSIAN_SIDE:
        return False
    rows, layout = data.source.rows, data.layout
    if settings.pca is not None:
        return wants_gram(problem)
    if settings.solver == "normal":
        return True
    if fits_in_row_space(layout, rows, layout.width):
        return False
    costs = Costs(rows, layout, problem.loss, layout.width, data.source.overhead)
    price = (costs.products / fits + costs.factoring) / costs.gradient
    return not penalized or costs.small or price < (30 if layout.sparse else 12)


def prefers_rough_gram(problem: Problem) -> bool:
    """Whether float32 products and one correcting pass beat float64 products, for a ridge fit."""
    data, settings = problem.data, problem.settings
    if data.has_gram or data.layout.sparse or not data.fast or problem.in_fold:
        return False
    plain = settings.solver == "auto" and settings.pca is None
    wide = data.layout.dense >= 64
    return plain and wide and prefers_gram(problem, True) and data.source.first(has_loop)
