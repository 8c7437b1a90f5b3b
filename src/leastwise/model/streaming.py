"""Learns from rows as they come. Any split of the same rows gives the same model."""

from dataclasses import replace
from typing import Any

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block, Layout
from leastwise.design.schema import Lookups, Schema, has_id_name, missing_cells
from leastwise.errors import DataError, DivergenceError
from leastwise.fitting.learning import learned_scales, resume_learner, start_learner
from leastwise.fitting.problem import chosen_class_weights, raw_powers
from leastwise.inference.uncertainty import LIKELIHOOD
from leastwise.intake.columns import candidates
from leastwise.intake.piece import Input, Piece, cut
from leastwise.intake.target import (
    Target,
    as_labels,
    bad_values,
    label_array,
    refuse_bad_values,
    sorted_classes,
)
from leastwise.intake.training import check_size, refuse_column_choices
from leastwise.limits import TINY
from leastwise.losses import loss_for
from leastwise.model.fitted import Model, Online, Record, stand_in_means
from leastwise.model.growth import insert_class, move_terms, with_new_levels
from leastwise.notes import Note, counted
from leastwise.settings import Settings
from leastwise.solvers.data import NotFiniteError
from leastwise.solvers.learner import CENTRE, LOSS, LOSS_WEIGHT, Learner, Rule
from leastwise.tables import Batch, Labels

# The history of an endless stream keeps only its latest entries.
MAX_HISTORY = 10_000
# Notes that describe a finished fit, and no longer hold once the model learns on.
OUTDATED = {
    "aliased",
    "separation",
    "underdetermined",
    "not_converged",
    "weights",
    "overfit",
    "no_signal",
    "no_standard_errors",
}


class Stream:
    """One call's work on a copy of the model's state, so that an error changes nothing."""

    def __init__(self, model: Model | None, settings: Settings, given: Input) -> None:
        self.settings, self.given, self.before = settings, given, model
        if isinstance(settings.class_weight, str):
            raise DataError(
                'class_weight="balanced" needs all the rows. Give the weights as a dict.'
            )
        if model is None:
            self._begin()
        else:
            self._resume(model)

    def _begin(self) -> None:
        settings, given = self.settings, self.given
        if settings.chooses_penalty or settings.missing == "fill":
            name = 'missing="fill"' if settings.missing == "fill" else "Choosing l2"
            raise DataError(
                f"{name} needs all the rows. Use fit first; partial_fit continues from it."
            )
        self.notes: list[Note] = []
        self.schema = self._first_schema()
        self.basis, self.l2 = raw_powers(self.schema), float(settings.l2)  # type: ignore[arg-type]
        sparse = given.layout is not None and given.layout.sparse > 0
        self.standardize = (
            not sparse if isinstance(settings.standardize, str) else settings.standardize
        )
        if settings.rate is not None and self.standardize:
            raise DataError(
                "A numeric learning_rate needs fixed scales, which a stream does not have. Use "
                'standardize=False (--no-standardize), learning_rate="auto", or fit first.'
            )
        self.target = Target(
            given.target, given.target_type, label_array([]) if settings.logistic else None
        )
        self.intercept, self.multiclass = settings.fit_intercept, settings.multiclass
        dense = 0 if sparse else self.schema.first_level - 1
        check_size(self.schema, 0, given.layout or Layout(dense, 0, None, 0.0))
        self.learner = Learner.fresh(1, self.schema.width, dense, self.rule)
        self.learner.running_penalty = True
        self.rows = self.rows_used = 0
        self.y_sums, self.weight = np.zeros(0 if settings.logistic else 1), 0.0

    def _first_schema(self) -> Schema:
        table, settings = self.given.table, self.settings
        if table is None:
            refuse_column_choices(settings)
            assert self.given.layout is not None
            return Schema(self.given.layout.width - 1, degree=settings.degree)
        columns = {}
        for name in candidates(table, self.given, settings):
            # Only a column's name may rule it out, as the values seen depend on the split.
            if (
                settings.features is None
                and has_id_name(name)
                and name not in (settings.categorical or ())
            ):
                message = (
                    f"Column {name!r} was left out: it is an ID. Name it in features "
                    "(--features) to keep it."
                )
                self.notes.append(Note("column_ignored", message, (name,), warns=False))
            elif name in table.problems:
                raise table.problems[name]
            elif table.types[name].kind == "text":
                raise DataError(f"Column {name!r} is free text. Leave it out with drop (--drop).")
            else:
                columns[name] = table.types[name]
        if not columns:
            raise DataError("There is no column to fit on.")
        levels: dict[str, list[Any]] = {
            name: [] for name, kind in columns.items() if kind.kind == "category"
        }
        numeric = len(columns) - len(levels)
        return Schema(numeric, columns, levels, [], settings.degree, np.zeros(numeric))

    def _resume(self, model: Model) -> None:
        settings, record = self.settings, model.record
        if record.l1 or record.explained is not None:
            raise DataError(
                f"A model with {'l1' if record.l1 else 'pca'} cannot learn online. Use fit on "
                "all the rows."
            )
        self.schema, self.basis, self.target = model.schema, model.basis, model.target
        self.standardize, self.intercept, self.multiclass = (
            model.standardize,
            model.has_intercept,
            model.multiclass,
        )
        self.l2 = record.l2 if settings.chooses_penalty else float(settings.l2)  # type: ignore[arg-type]
        self.notes = [note for note in record.notes if note.kind not in OUTDATED]
        self.rows, self.rows_used, self.weight = record.rows, record.rows_used, model.scales.total
        self.y_sums, online = model.typical * self.weight, model.online
        wanted = (settings.rate is None, self.l2, settings.batch_size)
        if online is not None and (online.auto, online.l2, online.batch_size) == wanted:
            self.learner = online.learner.copy()
            return
        schema, given = self.schema, self.given.layout
        sparse = schema.width - schema.first_level
        layout = Layout(schema.first_level - 1, sparse, (), 0.0)
        if given is not None and given.sparse and schema.width == given.width:
            layout = given
        self.learner = start_learner(
            model.scales, self.basis, layout, model.terms, self.rule, self.weight
        )
        resume_learner(self.learner, model.coef, model.scales)

    @property
    def rule(self) -> Rule:
        settings, classes, weights = self.settings, self.target.classes, None
        if settings.class_weight is not None and classes is not None:
            weights = chosen_class_weights(settings, self.target, strict=False)
        loss = loss_for(0 if classes is None else max(len(classes), 2), self.multiclass, weights)
        return Rule(
            loss, settings.rate, self.l2, settings.batch_size, self.intercept, self.standardize
        )

    def add_classes(self, labels: list[Any]) -> None:
        assert self.target.classes is not None
        for label in labels:
            if self.target.index_of([label])[0] < 0:
                self._add_class(label)

    def _add_class(self, label: Any) -> None:
        assert self.target.classes is not None
        known = self.target.classes.tolist()
        classes = sorted_classes([*known, label], self.given)
        self.target = replace(self.target, classes=classes)
        place = int(self.target.index_of([label])[0])
        self.y_sums = np.insert(self.y_sums, place, 0.0)
        insert_class(self.learner, len(known), place, self.multiclass)

    def _add_levels(self, batch: Batch, usable: Array) -> None:
        for name in self.schema.levels:
            labels = cut(batch.columns[name], usable)
            assert isinstance(labels, Labels)
            if (grown := with_new_levels(self.schema, name, labels)) is not None:
                self.schema, moved = grown
                self.basis = move_terms(self.learner, self.basis, moved, self.schema.width, self.l2)

    def _block(self, piece: Piece, usable: Array) -> tuple[Block, Array]:
        """The piece's terms, and which rows can be learned from."""
        if isinstance(piece.x, Block):
            return piece.x.as_float(), usable
        settings, schema = self.settings, self.schema
        for name in schema.columns or ():
            fills = name in schema.filled or (name in schema.levels and settings.missing == "fill")
            if not fills and (gaps := missing_cells(piece.x.columns[name]) & usable).any():
                if settings.missing == "error":
                    row = self.given.locate(piece.start + int(gaps.argmax()))
                    raise DataError(f'Column {name!r} has no value in {row}, and missing="error".')
                usable = usable & ~gaps
        self._add_levels(piece.x, usable)
        if not all(self.schema.levels.values()):
            return Block(np.zeros((piece.rows, schema.first_product - 1)), None, usable), usable
        lookups = Lookups(schema.columns, self.schema.levels)
        has_gaps = bool(schema.filled) or not usable.all()
        # The learner reads row by row.
        dense, codes, _ = self.schema.encode(piece.x, lookups, gaps=has_gaps, order="C")
        return Block(dense, codes, usable), usable

    def learn(self, piece: Piece) -> list[tuple[Array, Array | None]]:
        """Learn from a piece. Returns runs of scores from before each row, with their classes."""
        assert piece.y is not None
        refuse_bad_values(
            bad_values(piece, isinstance(piece.x, Batch)), self.given.target, self.given.locate
        )
        usable = ~missing_cells(piece.y)
        if piece.weights is not None:
            usable &= piece.weights > 0
        block, usable = self._block(piece, usable)
        used = int(np.count_nonzero(usable))
        self.rows, self.rows_used = self.rows + piece.rows, self.rows_used + used
        weights = piece.weights
        if used < piece.rows:
            weights = usable * (1.0 if weights is None else weights)
        forecasts, start = [], 0
        while start < piece.rows:
            stop, y = piece.rows, self._encode(piece)
            if self.target.classes is not None and len(fresh := np.flatnonzero(usable & (y < 0))):
                # A class joins at its first row, wherever the rows happen to be split.
                stop = int(fresh[0])
            if stop > start:
                rows = Block(block.dense, block.sparse, np.where(usable, y, 0), weights).take(
                    slice(start, stop)
                )
                forecasts.append((self._learn(self.basis.apply(rows)), self.target.classes))
            if stop < piece.rows:
                labels = as_labels(cut(piece.y, slice(stop, stop + 1)))  # type: ignore[arg-type]
                self._add_class(labels.levels[labels.codes[0]])
            start = stop
        return forecasts

    def _encode(self, piece: Piece) -> Array:
        assert piece.y is not None
        target = (
            self.target
            if self.target.classes is not None
            else replace(self.target, type=self.given.target_type)
        )
        return target.encode(piece.y)

    def _learn(self, block: Block) -> Array:
        rule = self.rule
        if not self.target.class_count and self.target.classes is not None:
            rule = replace(rule, loss=loss_for(2, self.multiclass))
        if block.dense.shape[1] > self.learner.dense:
            block = block.sparsified()
        try:
            forecasts = self.learner.learn(block, rule)
        except DivergenceError:
            stored = block.dense if block.sparse is None or block.dense.size else block.sparse.data
            if np.isfinite(stored).all():
                raise
            raise NotFiniteError from None
        if not np.isfinite(forecasts.sum() + self.learner.stats[CENTRE].sum()):
            raise NotFiniteError
        weights = block.weigh(np.ones(len(block)))
        self.weight += float(weights.sum())
        if self.target.classes is None:
            self.y_sums = self.y_sums + weights @ block.y
        elif len(self.y_sums):
            self.y_sums = self.y_sums + np.bincount(block.y, weights, len(self.y_sums))
        return forecasts

    def model(self) -> Model | None:
        """None until a row has been learned."""
        if not self.rows_used:
            return None
        learner, schema, basis, before = self.learner, self.schema, self.basis, self.before
        coef, scales = learner.coefficients(self.rule), learned_scales(learner, basis)
        scales.total = self.weight
        if not np.isfinite(coef).all():
            raise NotFiniteError
        if len(tiny := np.flatnonzero((scales.mean != 0) & (np.abs(scales.mean) < TINY))):
            name = schema.term_names[tiny[0]]
            raise DataError(
                f"The values of {name!r} are too small to learn from online. Rescale them."
            )
        if schema.columns is not None:
            schema = replace(schema, means=stand_in_means(schema, basis, scales))
        terms = schema.terms(self.intercept, "none")
        terms = terms[~np.isin(terms, learner.frozen)] if len(learner.frozen) else terms
        running = before is not None and before.record.solver == "stream"
        costs = (
            before.record.history["cost"][-MAX_HISTORY:] if before is not None and running else []
        )
        if learner.state[LOSS_WEIGHT]:
            costs = [*costs, float(learner.state[LOSS] / learner.state[LOSS_WEIGHT])]
        notes = [note for note in self.notes if note.kind != "rows_dropped"]
        if lost := self.rows - self.rows_used:
            message = (
                f"Did not learn from {counted(lost, 'row')}, for missing values or a weight of 0."
            )
            grew = before is None or lost > before.record.rows - before.record.rows_used
            notes.append(Note("rows_dropped", message, warns=grew and schema.columns is not None))
        stats: dict[str, float | None] = dict.fromkeys(LIKELIHOOD)
        stats["running_loss"] = costs[-1] if costs else None
        steps = 1 + (before.record.steps if before is not None and running else 0)
        record = Record(
            self.rows,
            self.rows_used,
            False,
            steps,
            "stream",
            self.l2,
            0.0,
            stats,
            notes,
            {"cost": costs},
        )
        deviation = scales.deviation * (1.0 if basis.unit is None else basis.unit)
        if basis.shift_first and before is not None:
            deviation[: schema.first_level] = before.deviation[: schema.first_level]
        return Model(
            schema,
            basis,
            self.target,
            coef,
            basis.to_user(coef),
            terms,
            scales,
            deviation,
            self.y_sums / self.weight,
            record,
            self.standardize,
            self.multiclass,
            online=Online(learner, self.settings.rate is None, self.l2, self.settings.batch_size),
            zero_based=self.given.zero_based,
        )
