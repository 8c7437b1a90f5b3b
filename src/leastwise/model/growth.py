"""Makes room in a stream's model for classes and levels that appear late."""

from dataclasses import replace
from typing import Any

import numpy as np

from leastwise.arrays import Array
from leastwise.design.basis import Basis
from leastwise.design.schema import Schema
from leastwise.errors import DataError
from leastwise.intake.piece import Input
from leastwise.intake.target import Tally, sorted_classes
from leastwise.limits import MAX_LEVELS
from leastwise.loops.online.state import PENALTY, STEP
from leastwise.model.stream_state import StreamState
from leastwise.solvers.learner import Learner
from leastwise.tables import Labels, match_levels
from leastwise.tables.levels import final_levels

_PER_OUTPUT = ("coef", "lag", "pending")


def add_class(state: StreamState, label: Any, given: Input) -> None:
    assert state.target.classes is not None
    known = state.target.classes.tolist()
    state.target = replace(state.target, classes=sorted_classes([*known, label], given))
    place = int(state.target.index_of([label])[0])
    state.y_sums = np.insert(state.y_sums, place, 0.0)
    _insert_class(state.learner, len(known), place, state.multiclass)


def add_levels(state: StreamState, name: str, labels: Labels) -> None:
    if (grown := _with_new_levels(state.schema, name, labels)) is not None:
        state.schema, moved = grown
        state.basis = _move_terms(state.learner, state.basis, moved, state.schema.width, state.l2)


def _insert_class(learner: Learner, known: int, place: int, multiclass: str) -> None:
    """Add a class at `place` among the `known` ones, leaving their odds as they are."""
    for name in _PER_OUTPUT:
        values = getattr(learner, name)
        if known == 1 and place == 0:
            values = -values  # The lone class was the negative one, and no longer is.
        elif known == 2:
            values = np.vstack([-values, values]) / (2 if multiclass == "softmax" else 1)
        setattr(learner, name, np.insert(values, place, 0.0, axis=0) if known > 1 else values)
    learner.rejuvenate()


def _with_new_levels(schema: Schema, name: str, labels: Labels) -> tuple[Schema, Array] | None:
    """If a column has new levels: the schema that holds them, and where each old term went."""
    assert schema.columns is not None
    old, tally, kind = schema.levels[name], Tally.of(labels), schema.columns[name]
    named, seen = [level for level in old if level is not None], tally.present()
    places = match_levels(kind, named, seen)
    fresh = [level for level, place in zip(seen, places, strict=True) if place < 0]
    gap = None in old or tally.missing > 0
    if not fresh and gap == (None in old):
        return None
    if len(named) + len(fresh) > MAX_LEVELS:
        raise DataError(f"Column {name!r} has over {MAX_LEVELS:,} levels, which is the limit.")
    levels = [*final_levels([*named, *fresh], kind.ordered)[0], *([None] if gap else [])]
    span, position = schema.spans[name], {level: k for k, level in enumerate(levels)}
    moved = np.arange(schema.width)
    moved[span.stop :] += len(levels) - len(old)
    moved[span.start : span.stop] = [span.start + position[level] for level in old]
    return replace(schema, levels=schema.levels | {name: levels}), moved


def _move_terms(learner: Learner, basis: Basis, moved: Array, width: int, l2: float) -> Basis:
    """Spread the learner's terms over a wider schema, and return the basis to match."""

    def widened(values: Array, fill: Any) -> Array:
        wide = np.empty((*values.shape[:-1], width))
        wide[:], wide[..., moved] = fill, values
        return wide

    for name in _PER_OUTPUT:
        setattr(learner, name, widened(getattr(learner, name), 0.0))
    unseen = np.zeros((len(learner.stats), 1))
    unseen[STEP], unseen[PENALTY] = 1.0, l2
    learner.stats, learner.frozen = widened(learner.stats, unseen), moved[learner.frozen]
    origin = None if basis.origin is None else widened(basis.origin, 0.0)
    return replace(
        basis, origin=origin, unit=None if basis.unit is None else widened(basis.unit, 1.0)
    )
