"""A fitted model. It holds no training rows."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from leastwise.arrays import Array
from leastwise.caching import cached_property
from leastwise.design.basis import Basis
from leastwise.design.block import Block
from leastwise.design.schema import Lookups, Schema
from leastwise.fitting.scales import Scales
from leastwise.inference.metrics import Judge
from leastwise.intake.target import Target
from leastwise.notes import Note
from leastwise.solvers.learner import Learner
from leastwise.tables import Batch


@dataclass
class Record:
    """What is known of the fit, beyond what predicting needs."""

    rows: int
    rows_used: int
    converged: bool
    steps: int
    solver: str
    l2: float
    l1: float
    stats: dict[str, float | None]
    notes: list[Note]
    history: dict[str, list[Any]]
    # For all terms, NaN where there is none; for softmax, each class against the first.
    errors: Array | None = None
    # Whether softmax classes are reported against the first.
    contrasts: bool = False
    cv_results: dict[str, Any] | None = None
    explained: Array | None = None
    training: dict[str, Any] | None = None
    held_out: dict[str, Any] | None = None


@dataclass
class Online:
    """A learner, and the settings that its state was built for."""

    learner: Learner
    auto: bool
    l2: float
    batch_size: int


@dataclass
class Model:
    schema: Schema
    basis: Basis
    target: Target
    # For all terms, one row per output: in the basis, and in the user's units.
    coef: Array
    user_coef: Array
    # The terms that are reported, in order.
    terms: Array
    scales: Scales
    # Each term's deviation in the user's units.
    deviation: Array
    # The training mean of y, or each class's share.
    typical: Array
    record: Record
    standardize: bool
    multiclass: str = "softmax"
    positive: int = 1
    zero_based: bool | None = None
    online: Online | None = None
    parameters: dict[str, Any] = field(default_factory=dict)

    @property
    def has_intercept(self) -> bool:
        return bool(self.terms[0] == 0)

    @property
    def slopes(self) -> Array:
        """The reported terms other than the intercept."""
        return self.terms[int(self.has_intercept) :]

    @property
    def selected(self) -> Array:
        """The slopes that are not 0 for every output."""
        kept: Array = self.slopes[self.coef[:, self.slopes].any(axis=0)]
        return kept

    @property
    def baselines(self) -> Array:
        """The levels that are not reported, as the others are measured against them."""
        unreported = np.ones(self.schema.width, bool)
        unreported[: self.schema.first_level] = unreported[self.terms] = False
        return np.flatnonzero(unreported)

    @cached_property
    def lookups(self) -> Lookups:
        return Lookups(self.schema.columns, self.schema.levels)

    def judge(self, ranks: bool = True) -> Judge:
        return Judge(self.typical, self.target.class_count, self.multiclass, self.positive, ranks)

    def block_scores(self, block: Block) -> Array:
        block = block if block.is_float else block.as_float()
        return (self.basis.apply(block) if self.basis.changes_blocks else block).matvec(self.coef)

    def scores(self, x: Batch | Block) -> tuple[Array, dict[str, Array]]:
        """One row of scores per output; and by column, the cells that had to be stood in for."""
        if isinstance(x, Block):
            return self.block_scores(x), {}
        dense, codes, unknown = self.schema.encode(x, self.lookups)
        block = Block(dense, codes, np.empty(x.rows))
        pieces = block.pieces(max(256, 2**20 // self.schema.first_level))
        scores = np.hstack([self.block_scores(piece) for piece in pieces])
        for name, rows in unknown.items():
            if (span := self.schema.spans.get(name)) is not None:
                # These rows were coded as the first level; they get the average effect instead.
                effects = self.coef[:, span.start : span.stop]
                average = effects @ self.scales.mean[span.start : span.stop]
                scores[:, rows] += (average - effects[:, 0])[:, None]
        return scores, unknown


def stand_in_means(schema: Schema, basis: Basis, scales: Scales) -> Array:
    """What replaces a missing number. A filled column keeps the value it was fitted with."""
    means = numeric_means(schema, basis, scales)
    if schema.means is None or not schema.filled:
        return means
    return np.where(np.isin(schema.numeric_names, schema.filled), schema.means, means)


def numeric_means(schema: Schema, basis: Basis, scales: Scales) -> Array:
    """Each numeric column's training mean, in the user's units."""
    numbers = slice(1, 1 + schema.numeric)
    means: Array = scales.mean[numbers] * (1.0 if basis.unit is None else basis.unit[numbers])
    return means if basis.origin is None else means + basis.origin[numbers]
