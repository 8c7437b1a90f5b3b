"""Rough prices, in seconds of one core, that decide which curvature is worth forming.

They depend on the data's shape alone, so the choice is the same on every machine.
"""

from dataclasses import dataclass

from leastwise.design.block import Layout
from leastwise.limits import MAX_HESSIAN_SIDE
from leastwise.losses import Loss
from leastwise.solvers.curvature import Grade

# A problem is small if a whole Hessian takes no longer than this.
SMALL = 0.02


@dataclass
class Costs:
    rows: int
    layout: Layout
    loss: Loss
    terms: int
    overhead: float

    def __post_init__(self) -> None:
        layout, outputs = self.layout, self.loss.outputs
        dense, stored = layout.dense, layout.stored_per_row
        passes = 1.0 if outputs == 1 else 2 + outputs / 5
        per_row = 0.5e-9 * dense * passes + (2e-9 * stored + 20e-9) * outputs
        self.gradient = self.overhead + self.rows * per_row + 2e-8 * self.terms * outputs

        gram_row = 3e-11 * dense**2 + 0.8e-9 * dense + 0.5e-9 * dense * stored + 5e-9
        if layout.sizes is not None:
            gram_row += 1e-9 * stored**2
        elif stored > 0.05 * layout.sparse:
            gram_row += 3e-11 * layout.sparse**2 + 3e-9 * layout.sparse
        else:
            gram_row += 15e-9 * stored**2
        coupled = self.loss.coupled
        self.products = self.rows * gram_row * (outputs * (outputs - 1) / 2 if coupled else outputs)
        self.side = self.terms * (outputs if coupled else 1)
        factors = 1 if coupled else outputs
        self.factoring = factors * (1.1e-11 * self.side**3 + 1.5e-8 * self.side**2)
        self.hessian_fits = factors * self.side**2 <= MAX_HESSIAN_SIDE**2

    @property
    def small(self) -> bool:
        return self.products + self.factoring < SMALL

    @property
    def tiny(self) -> bool:
        return self.products + self.factoring < SMALL / 40

    def passes(self, grade: Grade, share: float = 1.0) -> float:
        """What curvature of this grade costs, in gradient passes."""
        if grade is Grade.DIAGONAL:
            return 1.5
        products = self.products * (1.0 if grade is Grade.EXACT or self.layout.sparse else 0.55)
        if grade is Grade.SHARED:
            outputs = self.loss.outputs
            gram = self.products / (outputs * (outputs - 1) / 2) + self.gradient
            return (gram * (share or 1.0) + self.factoring / outputs**2) / self.gradient
        if grade is Grade.SAMPLED:
            products = share * (products * (0.3 if self.loss.coupled else 1.0) + self.gradient)
        return (products + self.factoring) / self.gradient
