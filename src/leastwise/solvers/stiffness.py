"""Stiff terms: huge for their penalty, and nearly collinear.

The times of a start and an end are such, and so are the columns of one huge row. What lies between
them is lost both to a diagonal curvature and to a Gram matrix, so they get a curvature of their
own, formed on an orthonormal basis.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from leastwise.arrays import EPSILON, Array
from leastwise.caching import cached_property
from leastwise.solvers.active_set import StiffParabola
from leastwise.solvers.cholesky import Factor
from leastwise.solvers.curvature import FullCurvature
from leastwise.solvers.data import Data
from leastwise.solvers.triangle import triangle_among
from leastwise.solvers.whitening import Whitening

if TYPE_CHECKING:
    from leastwise.solvers.objective import Objective

MAX_STIFF_TERMS = 1000
# Of more sparse terms than this, a Gram matrix could outweigh the data.
FEW_SPARSE_TERMS = 200
# A heavy term's squares are this many times its penalty and, among many, the typical term's.
OVER_PENALTY, OVER_TYPICAL = 1e6, 1e4
# Once some term's squares are this many times its residual's on the others, the next are stiff too.
FIRST_INFLATION, NEXT_INFLATION = 1e4, 1e2
# Up to this condition number, a Gram matrix serves stiff terms well enough.
GRAM_CONDITION = 1e10
# A direction with under this share of its terms' curvature is mostly rounding.
DAMPING = 1e-22
# A term whose rows have lost all curvature gets this share of its firmness, so that it still moves.
LEAST_BEND = 1e-8


def _relative_heft(objective: "Objective") -> Array:
    """The typical term's is 1, and the intercept's 0."""
    heft = objective.heft * (objective.terms > 0)
    relative: Array = heft / np.median(heft[heft > 0])
    return relative


def outweighs_penalty(objective: "Objective", times: float) -> Array:
    """For each term, whether it is a number whose squares are this many times its firmness."""
    layout, terms = objective.data.layout, objective.terms
    heavy: Array = objective.data.moments.squares[terms] > times * objective.firmness
    # Indicators of levels are either exactly collinear, or far from it.
    return heavy & (terms > 0) & (terms <= (layout.dense if layout.sizes else np.inf))


def _examined(objective: "Objective") -> Array:
    """If any term is heavy: the intercept, and all numbers or, of many, the heaviest."""
    if not len(heavy := np.flatnonzero(outweighs_penalty(objective, OVER_PENALTY))):
        return heavy
    outputs = objective.loss.outputs if objective.loss.coupled else 1
    most = min(MAX_STIFF_TERMS, 3 * MAX_STIFF_TERMS // outputs, objective.data.moments.rows // 2)
    few = min(most, FEW_SPARSE_TERMS) if objective.data.layout.sparse else most
    if len(chosen := np.flatnonzero(outweighs_penalty(objective, 0.0))) > few:
        heft = _relative_heft(objective)
        heavy = heavy[heft[heavy] > OVER_TYPICAL]
        chosen = np.sort(heavy[np.argsort(-heft[heavy])[:most]])
    return np.insert(chosen, 0, 0) if objective.has_intercept else chosen


def hides_slopes(objective: "Objective", slopes: Array, value: float) -> bool:
    """Whether terms that drown their penalty, but were too many to examine, still pull at it."""
    firmness = objective.firmness
    if not (drowning := outweighs_penalty(objective, 100 / EPSILON) & (firmness > 0)).any():
        return False
    drowning[_examined(objective)] = False
    return bool((np.square(slopes) > 1e-6 * value * firmness)[:, drowning].any())


def _nearly_collinear(data: Data, terms: Array) -> Array:
    """For each term, whether others explain it nearly. Exact copies count with their originals."""
    norms = np.sqrt(data.moments.squares[terms])
    found = triangle_among(data, terms, blur=8 * EPSILON * norms)
    inflation, kept = np.zeros(len(terms)), np.isin(terms, found.terms)
    inflation[kept] = np.square(found.factor.inverse_root * norms[kept, None]).sum(axis=1)
    stiff = inflation > (NEXT_INFLATION if inflation.max() > FIRST_INFLATION else np.inf)
    for term, partners in found.aliased.items():
        if stiff[np.isin(terms, partners)].any():
            stiff |= np.isin(terms, [term, *partners])
    return stiff


@dataclass
class StiffBlock:
    """The Hessian among the stiff terms, which are at these positions."""

    positions: Array
    curvature: FullCurvature
    # The inverse of the curvature's whitener.
    basis: Array
    # The share of the objective that rounding alone seems to leave as a gap.
    noise: float
    # Softmax: for each term, the curvature of adding one number to every class.
    level: Array | None

    def solve(self, gradient: Array) -> Array:
        step = np.zeros(gradient.shape)
        step[:, self.positions] = self.curvature.solve(gradient[:, self.positions])
        return step

    @cached_property
    def parabolas(self) -> list[tuple[StiffParabola, Array]]:
        """For each factor, its parabola and where its coefficients lie in a flattened theta."""
        factors, (outputs, terms) = self.curvature.factors, self.curvature.theta.shape
        places = (terms * np.arange(outputs)[:, None] + self.positions).reshape(len(factors), -1)
        return [
            (StiffParabola(self._root(factor.upper)), own)
            for factor, own in zip(factors, places, strict=True)
        ]

    def _root(self, upper: Array) -> Array:
        root: Array = upper.reshape(len(upper), -1, len(self.basis)) @ self.basis
        if self.level is not None:
            # The loss is flat along the level, where any damping would keep L1 from its zeros.
            classes = root.shape[1]
            along = np.repeat(np.diag(np.sqrt(self.level / classes))[:, None], classes, axis=1)
            root = np.concatenate([root - root.mean(axis=1, keepdims=True), along])
        return root.reshape(len(root), -1)


@dataclass
class Stiffness:
    positions: Array
    whitening: Whitening

    @staticmethod
    def of(objective: "Objective") -> "Stiffness | None":
        if objective.metric is not None or len(examined := _examined(objective)) < 2:
            return None
        data, terms = objective.data, objective.terms[examined]
        if (key := terms.tobytes()) not in data.nearly_collinear:
            data.nearly_collinear[key] = _nearly_collinear(data, terms)
        stiff = data.nearly_collinear[key]
        if objective.loss.coupled:
            # An outlier between two classes ties their coefficients as it would tie two terms.
            stiff = stiff | (_relative_heft(objective)[examined] > OVER_TYPICAL**2)
        if not stiff.any():
            return None
        positions = examined[stiff | (terms == 0)]
        terms = objective.terms[positions]
        ridge = objective.ridge.mean(axis=0)[positions] + DAMPING * data.moments.squares[terms]
        return Stiffness(positions, Whitening.of(data, terms, ridge, objective.heft[positions]))

    def block(self, objective: "Objective", theta: Array, squares: Array) -> StiffBlock:
        """Their curvature at `theta`, where the Hessian's diagonal is `squares`."""
        positions, whitener = self.positions, self.whitening.whitener
        squares = squares[:, positions]
        damping = DAMPING * squares + LEAST_BEND * objective.firmness[positions]
        hessians = objective.whitened_hessians(theta, positions, whitener, damping)
        factors = [Factor.of(hessian, damping=1e-13) for hessian in hessians]
        curvature = FullCurvature(factors, theta, whitener=whitener)
        variances = np.square(np.concatenate(curvature.inverse_roots())).sum(axis=2)
        noise = EPSILON**2 * float((variances * squares).sum(axis=1).max())
        level = None
        if objective.loss.coupled:
            held = objective.ridge[:, positions] + damping
            level = np.where(objective.terms[positions] > 0, held, squares).mean(axis=0)
        return StiffBlock(positions, curvature, self.whitening.inverse, noise, level)
