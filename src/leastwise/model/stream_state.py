"""What a stream has learned so far, and the settings that it learns under."""

from copy import copy
from dataclasses import dataclass, field
from typing import Self

from leastwise.arrays import Array
from leastwise.design.basis import Basis
from leastwise.design.schema import Schema
from leastwise.fitting.problem import chosen_class_weights
from leastwise.intake.target import Target
from leastwise.losses import loss_for
from leastwise.model.fitted import Model
from leastwise.notes import Note
from leastwise.settings import Settings
from leastwise.solvers.learner import Learner, Rule


@dataclass(kw_only=True)
class StreamState:
    """Only the learner changes in place. Every other field is replaced whole."""

    settings: Settings
    schema: Schema
    basis: Basis
    target: Target
    l2: float
    intercept: bool
    standardize: bool
    multiclass: str
    notes: list[Note]
    # The weighted sum of the target, or the weight of each class.
    y_sums: Array
    weight: float = 0.0
    rows: int = 0
    rows_used: int = 0
    # The model that the stream continues.
    before: Model | None = None
    # Set afterwards, as making one takes the `rule`.
    learner: Learner = field(init=False)

    @property
    def rule(self) -> Rule:
        settings, classes, weights = self.settings, self.target.classes, None
        if settings.class_weight is not None and classes is not None:
            weights = chosen_class_weights(settings, self.target, strict=False)
        loss = loss_for(0 if classes is None else max(len(classes), 2), self.multiclass, weights)
        return Rule(
            loss, settings.rate, self.l2, settings.batch_size, self.intercept, self.standardize
        )

    def copy(self) -> Self:
        twin = copy(self)
        twin.learner = self.learner.copy()
        return twin
