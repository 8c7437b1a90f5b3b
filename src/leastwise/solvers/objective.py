"""The one objective: a weighted loss over the rows, plus a penalty on each coefficient."""

from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np

from leastwise.arrays import EPSILON, Array
from leastwise.caching import cached_property
from leastwise.design.block import Block, block_rows
from leastwise.losses import Loss, Squared, weighted_sum
from leastwise.solvers.cholesky import Factor
from leastwise.solvers.costs import Costs
from leastwise.solvers.curvature import (
    ROUGH_CONDITION,
    Curvature,
    FullCurvature,
    Grade,
)
from leastwise.solvers.data import Data
from leastwise.solvers.hessians import diagonal_from, hessians_from, shared_from
from leastwise.solvers.passes import loss_and_gradient, second_order
from leastwise.solvers.position import Point
from leastwise.solvers.stiffness import GRAM_CONDITION, Stiffness
from leastwise.solvers.triangle import square
from leastwise.solvers.whitening import Whitening
from leastwise.sources import Source

# Hessians up to this size are kept, for the next penalty on a path.
MAX_REUSED_TERMS = 2000


@dataclass
class Objective:
    data: Data
    loss: Loss
    # The terms that have a coefficient; the intercept, if there is one, comes first.
    terms: Array
    # Penalties for each output and term: ridge / 2 * theta^2 + lasso * |theta|.
    ridge: Array
    lasso: Array | None = None
    # A sample to take curvature from, and how many rows each of its own stands for.
    sample: tuple[Data, float] | None = None
    # In place of the Hessian's diagonal. Steps from zero then end at the least norm in it.
    metric: Array | None = None
    whitener: Array | None = None

    @cached_property
    def has_intercept(self) -> bool:
        return len(self.terms) > 0 and self.terms[0] == 0

    @property
    def quadratic(self) -> bool:
        return not self.data.classes

    @cached_property
    def costs(self) -> Costs:
        source = self.data.source
        return Costs(source.rows, self.data.layout, self.loss, len(self.terms), source.overhead)

    @cached_property
    def penalized(self) -> bool:
        return self.lasso is not None or bool(self.ridge.any())

    @cached_property
    def index(self) -> Array | slice:
        """Picks the fitted terms from all of a block's."""
        terms, width = self.terms, self.data.layout.width
        return slice(None) if len(terms) == width and (terms == np.arange(width)).all() else terms

    @cached_property
    def class_totals(self) -> Array:
        weights = self.loss.class_weights
        return self.data.moments.y_sums * (1.0 if weights is None else weights)

    @cached_property
    def total(self) -> float:
        """The sum of the weights: the objective divided by this is the cost."""
        return self.data.total if self.loss.class_weights is None else self.class_totals.sum()

    @cached_property
    def floor(self) -> float:
        """A change in the objective that is only rounding, even for a perfect fit."""
        if self.data.classes:
            return 1e-24 * self.total
        squares = float(self.data.moments.y_sums[1])
        return 1e-26 * squares + 1e-30 * self.data.y_origin**2 * self.total

    @cached_property
    def spread(self) -> Array:
        """Turns coefficients into standardized ones, in deviations of y for a linear model."""
        spread: Array = self.data.spread[self.terms]
        if self.data.classes:
            return spread
        return spread / (float(self.data.moments.y_sums[1] / self.total) ** 0.5 or 1.0)

    @cached_property
    def stiffness(self) -> Stiffness | None:
        return Stiffness.of(self)

    @property
    def is_too_stiff_for_gram(self) -> bool:
        return self.stiffness is not None and self.stiffness.whitening.condition > GRAM_CONDITION

    @cached_property
    def firmness(self) -> Array:
        """For each term, about the curvature that a direction needs to overcome the penalty."""
        lasso = 0.0 if self.lasso is None else self.lasso[0] ** 2 / max(self.null_value(), 1e-300)
        firmness: Array = self.ridge.min(axis=0) + lasso
        return firmness

    @cached_property
    def heft(self) -> Array:
        """Each term's squares for its firmness, if it has any, which no rescaling changes."""
        firmness = self.firmness
        heft: Array = self.data.moments.squares[self.terms] / np.where(firmness, firmness, 1)
        return heft

    def widen(self, theta: Array) -> Array:
        """Coefficients for all of a block's terms."""
        if isinstance(self.index, slice):
            return theta
        coef = np.zeros((len(theta), self.data.layout.width))
        coef[:, self.terms] = theta
        return coef

    def null_theta(self) -> Array:
        """The best model that has only an intercept."""
        theta = np.zeros((self.loss.outputs, len(self.terms)))
        if self.has_intercept and self.data.classes:
            theta[:, 0] = self.loss.null_scores(np.maximum(self.class_totals / self.total, 1e-12))
        elif self.has_intercept:
            theta[0, 0] = self.data.y_origin + self.data.moments.y_sums[0] / self.total
        return theta

    def null_value(self) -> float:
        """The objective at `null_theta`, which needs no pass."""
        classes = self.data.classes
        if not classes:
            total, squares = self.data.moments.y_sums
            return 0.5 * max(float(squares - self.has_intercept * total**2 / self.total), 0.0)
        scores = np.repeat(self.widen(self.null_theta())[:, :1], classes, axis=1)
        return weighted_sum(self.loss.pointwise(scores, np.arange(classes))[0], self.class_totals)

    def is_fair_start(self, value: float) -> bool:
        """A fit of other rows can misjudge an outlier so far that no curvature leads back."""
        return self.quadratic or value <= self.null_value()

    def size(self, step: Array) -> float:
        """The largest change that a step makes to a standardized coefficient."""
        return float(np.maximum.reduce(np.abs(step * self.spread), axis=None, initial=0.0))

    def score_rounding(self, theta: Array) -> Array:
        """For each output, the norm over the rows of the rounding in its scores."""
        rounding: Array = EPSILON * np.abs(theta) @ np.sqrt(self.data.moments.squares[self.terms])
        return rounding

    def penalty(self, theta: Array) -> float:
        smooth = 0.5 * float(np.vdot(self.ridge * theta, theta))
        return smooth if self.lasso is None else smooth + float(np.vdot(self.lasso, np.abs(theta)))

    def value(self, theta: Array) -> float:
        return self._pass(self.data.source, theta, None)[0] + self.penalty(theta)

    def at(self, theta: Array, grade: Grade | None = None) -> Point:
        """Value and gradient in one pass, and with them the curvature of this grade."""
        flat = grade is Grade.DIAGONAL and self._bends_alike(theta)
        fused = None if flat or self.sampled(grade) else grade
        if flat and (class_sums := self.data.moments.class_sums) is not None:
            scores = np.repeat(self.widen(theta)[:, :1], len(class_sums), axis=1)
            losses, slopes = self.loss.pointwise(scores, np.arange(len(class_sums)))
            value = weighted_sum(losses, self.class_totals)
            gradient = (slopes @ class_sums)[:, self.index]
        else:
            value, gradient, second = self._pass(self.data.source, theta, fused)
        if flat:
            second = self._diagonal_from_moments(theta)
        pull = self.ridge * theta
        point = Point(theta, value + 0.5 * float(np.vdot(pull, theta)), gradient + pull)
        if grade is not None and isfinite(point.value):
            point.curvature = self.curvature(theta, grade, second)
        return point

    def _bends_alike(self, theta: Array) -> bool:
        """Whether the loss has one curvature in all rows, as it does with only an intercept."""
        sloped = not self.quadratic and theta[:, int(self.has_intercept) :].any()
        return not sloped and self.loss.class_weights is None

    def _diagonal_from_moments(self, theta: Array) -> list[tuple[Array, Array]]:
        loss, moments, y = self.loss, self.data.moments, np.zeros(1, int)
        bends = loss.curvature(loss.pointwise(self.widen(theta)[:, :1].copy(), y)[1], y)
        shares = [1.0 if bend is None else bend[0] for bend in bends]
        return [(share * moments.sums, share * moments.squares) for share in shares]

    def sampled(self, grade: Grade | None) -> tuple[Data, float] | None:
        if self.sample is None:
            return None
        dense = not self.data.layout.sparse
        return self.sample if grade is Grade.SAMPLED or (grade is Grade.SHARED and dense) else None

    def _pass(
        self,
        source: Source[Block],
        theta: Array,
        grade: Grade | None,
        only: Array | None = None,
        whitening: Array | None = None,
    ) -> tuple[float, Array, Any]:
        """Curvature is over `only` these terms, or over the combinations in `whitening` of them."""
        loss, coef, fast = self.loss, self.widen(theta), self.data.fast
        if self.whitener is not None and grade is Grade.EXACT and only is None:
            whitening = self.widen(self.whitener.T)
        if whitening is not None:
            source = source.split(block_rows(len(whitening)))
        elif fast and grade is None:
            source = source.coarse()
        if len(coef) > 16 and whitening is None:
            source = source.split(max(block_rows(len(coef)), self.data.layout.sparse))

        def statistic(block: Block) -> tuple[float, Array, Any]:
            value, gradient, slope = loss_and_gradient(block, loss, coef, fast, grade is not None)
            second = None
            if grade is not None:
                basis = block if only is None else block.select(only)
                if whitening is not None:
                    basis = block.with_terms(basis.matvec(whitening).T, None)
                second = second_order(loss, block, slope, grade, basis, fast)
            return value, gradient, second

        value, gradient, second = source.run(statistic)
        return value, gradient[:, self.index], second

    def curvature(self, theta: Array, grade: Grade, second: Any = None) -> Curvature:
        """Curvature of this grade, or a finer one where rounding would spoil it."""
        data, scale = self.sampled(grade) or (self.data, 1.0)
        if second is None:
            second = self._pass(data.source, theta, grade)[2]
        if grade is Grade.DIAGONAL:
            sums, squares = (np.array(part) for part in zip(*second, strict=True))
            diagonal = diagonal_from(self, sums, squares)
            if self.stiffness is not None:
                diagonal.stiff = self.stiffness.block(self, theta, squares[:, self.index])
            return diagonal
        if grade is Grade.SHARED:
            return shared_from(
                self, second[0] / second[0].trace(), data.layout.gram(second[1]) * scale
            )
        whitener = self.whitener if grade is Grade.EXACT else None
        if whitener is None:
            grams = [data.layout.gram(pieces) for pieces in second]
            if not isinstance(self.index, slice):
                grams = [square(gram, self.terms) for gram in grams]
        else:
            grams = [pieces[2] for pieces in second]
        matrices = hessians_from(self, grams, self.ridge, scale, whitener)
        full = FullCurvature([Factor.of(matrix) for matrix in matrices], theta, grade, whitener)
        if whitener is None and not self.loss.coupled and len(self.terms) <= MAX_REUSED_TERMS:
            full.reusable = (matrices, self.ridge)
        if grade is not Grade.EXACT and full.condition > (
            1e11 if data.layout.sparse else ROUGH_CONDITION
        ):
            return self.curvature(theta, Grade.EXACT)
        return full

    def whiten(self, condition: float) -> bool:
        """From now on form Hessians on orthonormal terms, if this one lost too many digits."""
        affordable = self.data.source.rows * len(self.terms) ** 2 < 2e10
        if self.whitener is not None or condition < (1e9 if affordable else 1e14):
            return False
        found = Whitening.of(self.data, self.terms, self.ridge.mean(axis=0), self.heft)
        if found.condition < 1e-4 * min(condition, 1e15):
            return False  # The terms are sound; it is the fit that is running away.
        if found.condition > 1e29:
            return False  # They are singular, so whitening would only magnify rounding.
        self.whitener = found.whitener
        return True

    def hessians_among(self, theta: Array, positions: Array) -> list[Array]:
        """The Hessian's blocks for some of the terms, at their cost alone; from any sample."""
        terms, layout, only = self.terms[positions], self.data.layout, None
        if len(terms) < 0.7 * layout.width:
            only = np.sort(terms[terms > 0])
            layout, terms = layout.among(only), np.searchsorted(only, terms, side="right")
        data, scale = self.sample or (self.data, 1.0)
        second = self._pass(data.source, theta, Grade.EXACT, only)[2]
        grams = [square(layout.gram(pieces), terms) for pieces in second]
        return hessians_from(self, grams, self.ridge[:, positions], scale, None)

    def whitened_hessians(
        self, theta: Array, positions: Array, whitener: Array, damping: Array
    ) -> list[Array]:
        """M'HM for this M, and H's blocks for some of the terms, given in rising order."""
        terms = self.terms[positions]
        whitening = whitener.T if terms[0] == 0 else np.insert(whitener.T, 0, 0.0, axis=1)
        second = self._pass(self.data.source, theta, Grade.EXACT, terms[terms > 0], whitening)[2]
        ridge = self.ridge[:, positions] + damping
        return hessians_from(self, [pieces[2] for pieces in second], ridge, 1.0, whitener)


class GramObjective(Objective):
    """The squared loss from a Gram matrix, with no pass over the rows."""

    def at(self, theta: Array, grade: Grade | None = None) -> Point:
        assert isinstance(self.loss, Squared)
        assert grade is None
        gram, coef = self.data.gram, self.widen(theta)[0].copy()
        coef[0] -= self.data.y_origin
        slope, pull = gram.xx @ coef - gram.xy, self.ridge * theta
        value = max(gram.yy + float(coef @ (slope - gram.xy)), 0.0) + float(np.vdot(pull, theta))
        return Point(theta, 0.5 * value, slope[self.index] + pull)

    def on_rows(self) -> Objective:
        objective = Objective(self.data, self.loss, self.terms, self.ridge, self.lasso)
        objective.stiffness = self.stiffness
        return objective

    def hessians_among(self, theta: Array, positions: Array) -> list[Array]:
        gram = square(self.data.gram.xx, self.terms[positions])
        return hessians_from(self, [gram], self.ridge[:, positions], 1.0, None)
