"""Learns from rows as they come. Any split of the same rows gives the same model."""

from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block
from leastwise.design.schema import Lookups, Schema, missing_cells
from leastwise.errors import DataError, DivergenceError
from leastwise.intake.piece import Input, Piece, cut
from leastwise.intake.target import as_labels, bad_values, refuse_bad_values
from leastwise.loops.online.state import CENTRE
from leastwise.losses import loss_for
from leastwise.model.fitted import Model
from leastwise.model.growth import add_class, add_levels
from leastwise.model.stream_result import model_of
from leastwise.model.stream_start import starting_state
from leastwise.settings import Settings
from leastwise.solvers.data import NotFiniteError
from leastwise.tables import Batch, Column, Labels


class Stream:
    """One call's work on a copy of the model's state, so that an error changes nothing."""

    def __init__(self, model: Model | None, settings: Settings, given: Input) -> None:
        self._given, self._state = given, starting_state(model, settings, given)

    @property
    def schema(self) -> Schema:
        return self._state.schema

    @property
    def classes(self) -> Array | None:
        return self._state.target.classes

    def copy(self) -> Self:
        twin = copy(self)
        twin._state = self._state.copy()
        return twin

    def model(self) -> Model | None:
        """None until a row has been learned."""
        return model_of(self._state, self._given.zero_based)

    def add_classes(self, labels: list[Any]) -> None:
        for label in labels:
            if self._state.target.index_of([label])[0] < 0:
                add_class(self._state, label, self._given)

    def learn(self, piece: Piece) -> list[tuple[Array, Array | None]]:
        """Learn from a piece. Returns runs of scores from before each row, with their classes."""
        assert piece.y is not None
        state, given = self._state, self._given
        refuse_bad_values(bad_values(piece, isinstance(piece.x, Batch)), given.target, given.locate)
        usable = self._usable_rows(piece)
        block = piece.x.as_float() if isinstance(piece.x, Block) else self._block(piece.x, usable)
        used = int(np.count_nonzero(usable))
        state.rows += piece.rows
        state.rows_used += used
        weights = piece.weights
        if used < piece.rows:
            weights = usable * (1.0 if weights is None else weights)
        forecasts, start = [], 0
        while start < piece.rows:
            stop, y = piece.rows, self._encoded(piece.y)
            if self.classes is not None and len(fresh := np.flatnonzero(usable & (y < 0))):
                # A class joins at its first row, wherever the rows happen to be split.
                stop = int(fresh[0])
            if stop > start:
                rows = Block(block.dense, block.sparse, np.where(usable, y, 0), weights)
                scores = self._learn(state.basis.apply(rows.take(slice(start, stop))))
                forecasts.append((scores, self.classes))
            if stop < piece.rows:
                labels = as_labels(cut(piece.y, slice(stop, stop + 1)))  # type: ignore[arg-type]
                add_class(state, labels.levels[labels.codes[0]], given)
            start = stop
        return forecasts

    def _usable_rows(self, piece: Piece) -> Array:
        """The rows that can be learned from. The others are only predicted."""
        assert piece.y is not None
        usable: Array = ~missing_cells(piece.y)
        if piece.weights is not None:
            usable &= piece.weights > 0
        if isinstance(piece.x, Block):
            return usable
        missing, schema = self._state.settings.missing, self.schema
        for name in schema.columns or ():
            fills = name in schema.filled or (name in schema.levels and missing == "fill")
            if not fills and (gaps := missing_cells(piece.x.columns[name]) & usable).any():
                if missing == "error":
                    row = self._given.locate(piece.start + int(gaps.argmax()))
                    raise DataError(f'Column {name!r} has no value in {row}, and missing="error".')
                usable &= ~gaps
        return usable

    def _block(self, batch: Batch, usable: Array) -> Block:
        """The batch's terms, once the schema has grown to hold the levels of its usable rows."""
        for name in self.schema.levels:
            labels = cut(batch.columns[name], usable)
            assert isinstance(labels, Labels)
            add_levels(self._state, name, labels)
        schema = self.schema
        if not all(schema.levels.values()):
            return Block(np.zeros((batch.rows, schema.first_product - 1)), None, usable)
        lookups = Lookups(schema.columns, schema.levels)
        gaps = bool(schema.filled) or not usable.all()
        # The learner reads row by row.
        dense, codes, _ = schema.encode(batch, lookups, gaps=gaps, order="C")
        return Block(dense, codes, usable)

    def _encoded(self, y: Column) -> Array:
        target = self._state.target
        if target.classes is None:
            target = replace(target, type=self._given.target_type)
        return target.encode(y)

    def _learn(self, block: Block) -> Array:
        state, rule = self._state, self._state.rule
        if not state.target.class_count and state.target.classes is not None:
            rule = replace(rule, loss=loss_for(2, state.multiclass))
        if block.dense.shape[1] > state.learner.dense:
            block = block.sparsified()
        try:
            forecasts = state.learner.learn(block, rule)
        except DivergenceError:
            stored = block.dense if block.sparse is None or block.dense.size else block.sparse.data
            if np.isfinite(stored).all():
                raise
            raise NotFiniteError from None
        if not np.isfinite(forecasts.sum() + state.learner.stats[CENTRE].sum()):
            raise NotFiniteError
        weights = block.weigh(np.ones(len(block)))
        state.weight += float(weights.sum())
        if state.target.classes is None:
            state.y_sums = state.y_sums + weights @ block.y
        elif len(state.y_sums):
            state.y_sums = state.y_sums + np.bincount(block.y, weights, len(state.y_sums))
        return forecasts
