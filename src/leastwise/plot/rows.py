"""One pass over the rows: the metrics of them all, and a sample that is small enough to draw."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block
from leastwise.errors import DataError
from leastwise.estimators.estimator import Estimator
from leastwise.inference.metrics import EXACT_RANKS, Judge
from leastwise.intake.piece import Piece
from leastwise.model import evaluating, new_rows
from leastwise.model.fitted import Model
from leastwise.notes import Note
from leastwise.sources.source import merge

SAMPLE_ROWS = 100_000
SAMPLE_SCORES = 2_000_000
MAX_DOTS = 1500


@dataclass
class Scored:
    """Rows as a model sees them. The arrays are of a sample, in random order, one row a column."""

    model: Model
    rows: int
    # The judge's tally of all the rows.
    tally: tuple[Any, ...]
    is_training: bool
    notes: list[Note]
    y: Array
    weights: Array
    scores: Array
    # Empty unless the model has just one or two columns, all numbers.
    features: Array

    @cached_property
    def metrics(self) -> dict[str, Any]:
        return self.model.judge().metrics(self.tally)

    @property
    def ranks_all_rows(self) -> bool:
        return self.tally[3] is not None or len(self.y) == self.rows

    @cached_property
    def rankings(self) -> Any:
        """One for two classes, else one for each; of the sample, if all rows are too many."""
        return self.tally[3] or self.model.judge().tally(self.scores, self.y, self.weights)[3]


def drawable_columns(model: Model) -> int:
    """1 or 2 if the model's columns can be the axes of a plot, else 0."""
    schema = model.schema
    return schema.numeric if schema.numeric <= 2 and not schema.levels else 0


def require(condition: object, plot: str, needs: str) -> None:
    if not condition:
        raise DataError(f"{plot} needs {needs}.")


def score_rows(estimator: Estimator, X: Any, y: Any = None, weights: Any = None) -> Scored:
    """`X` may be the result of an earlier call, so that many plots share one pass."""
    if isinstance(X, Scored):
        return X
    model = estimator._fitted()
    y = model.target.name if y is None else y
    with new_rows.opened_for(model, estimator, X, y, weights) as given:
        total, outputs = given.pieces.rows, len(model.coef)
        judge = model.judge(ranks=outputs == 1 or total * outputs <= EXACT_RANKS)
        share = min(SAMPLE_ROWS, SAMPLE_SCORES // outputs) / max(total, 1)
        measure = partial(_measure, model, judge, share, estimator.seed)
        (complete, patched), _, notes = evaluating.measure_labelled(
            model, given, estimator.missing, measure
        )
        is_training = complete is not None and _is_training(
            model, complete[0], complete[1], weights is None
        )
    if is_training:
        notes = []  # The model's own notes say what became of these rows.
    else:
        complete = merge(complete, patched)
    tally, _, samples = complete
    sample = np.hstack(samples)
    if not sample.shape[1]:
        raise DataError("Too few of the rows have a target to plot. Pass only those that do.")
    sample = sample[1:, np.argsort(sample[0])]
    scores, features = sample[2 : 2 + outputs], sample[2 + outputs :]
    return Scored(
        model, tally[0], tally, is_training, notes, sample[0], sample[1], scores, features
    )


def _measure(
    model: Model, judge: Judge, share: float, seed: int, labelled: evaluating.Labelled
) -> tuple[Any, Any]:
    """A tally, weighted sums and a sample: of the complete rows, and of those with gaps.

    A fit drops rows with gaps, so they are kept apart until it is known whose rows these are.
    """
    piece, scores, y, usable, unknown = labelled
    weight = np.ones(piece.rows) if piece.weights is None else piece.weights
    draw = np.random.default_rng([seed, piece.start]).random(piece.rows)
    columns = [draw[None], y[None], weight[None], scores, _features(model, piece)]

    def part(rows: Array) -> tuple[Any, ...] | None:
        if not rows.any():
            return None
        drawn, live = rows & (draw < share), weight * rows
        sums = np.array([live.sum(), *(scores @ live)])
        sample = np.vstack([column[:, drawn] for column in columns])
        return labelled.tally(judge, rows), sums, [sample]

    gaps = np.logical_or.reduce([np.zeros(piece.rows, bool), *unknown.values()])
    return part(usable & ~gaps), part(usable & gaps)


def _features(model: Model, piece: Piece) -> Array:
    if not (count := drawable_columns(model)):
        return np.empty((0, piece.rows))
    if isinstance(piece.x, Block):
        return piece.x.densified().dense[:, :count].T
    return np.array([piece.x.columns[name] for name in model.schema.numeric_names], float)


def _is_training(model: Model, tally: tuple[Any, ...], sums: Array, unweighted: bool) -> bool:
    """A model keeps no rows, but it knows their count, their mean target and their mean score."""
    if tally[0] != model.record.rows_used:
        return False
    if unweighted and model.scales.total != tally[0]:
        # Without the fit's weights the means cannot match. Doubt must not pass for a test.
        return True
    if model.target.classes is None:
        total, around, squares = tally[1]
        size = np.sqrt(squares / total) + 1e-6 * abs(model.typical[0])
        return bool(abs(around / total) <= 1e-6 * size)
    shares = tally[2][0].sum(axis=1) / sums[0]
    if not np.allclose(shares[: len(model.typical)], model.typical, rtol=0, atol=1e-9):
        return False
    if model.record.solver == "stream":
        return True  # Its running means of the columns need not be exact.
    # A stratified half has the same count and shares, but not the same columns.
    mean_scores = model.coef[:, 0] + model.coef[:, 1:] @ model.scales.mean[1:]
    return np.allclose(sums[1:] / sums[0], mean_scores, rtol=1e-5, atol=1e-5)
