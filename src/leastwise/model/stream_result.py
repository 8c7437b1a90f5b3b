"""The model that a stream's state amounts to."""

from dataclasses import replace

import numpy as np

from leastwise.errors import DataError
from leastwise.fitting.learning import learned_scales
from leastwise.inference.uncertainty import LIKELIHOOD
from leastwise.limits import TINY
from leastwise.loops.online.state import LOSS, LOSS_WEIGHT
from leastwise.model.fitted import Model, Online, Record, stand_in_means
from leastwise.model.stream_state import StreamState
from leastwise.notes import Note, counted
from leastwise.solvers.data import NotFiniteError

# The history of an endless stream keeps only its latest entries.
MAX_HISTORY = 10_000


def model_of(state: StreamState, zero_based: bool | None) -> Model | None:
    """None until a row has been learned."""
    if not state.rows_used:
        return None
    learner, schema, basis, before = state.learner, state.schema, state.basis, state.before
    coef, scales = learner.coefficients(state.rule), learned_scales(learner, basis)
    scales.total = state.weight
    if not np.isfinite(coef).all():
        raise NotFiniteError
    if len(tiny := np.flatnonzero((scales.mean != 0) & (np.abs(scales.mean) < TINY))):
        name = schema.term_names[tiny[0]]
        raise DataError(f"The values of {name!r} are too small to learn from online. Rescale them.")
    if schema.columns is not None:
        schema = replace(schema, means=stand_in_means(schema, basis, scales))
    terms = schema.terms(state.intercept, "none")
    terms = terms[~np.isin(terms, learner.frozen)] if len(learner.frozen) else terms
    deviation = scales.deviation * (1.0 if basis.unit is None else basis.unit)
    if basis.shift_first and before is not None:
        deviation[: schema.first_level] = before.deviation[: schema.first_level]
    return Model(
        schema,
        basis,
        state.target,
        coef,
        basis.to_user(coef),
        terms,
        scales,
        deviation,
        state.y_sums / state.weight,
        _record(state),
        state.standardize,
        state.multiclass,
        online=Online(learner, state.settings.rate is None, state.l2, state.settings.batch_size),
        zero_based=zero_based,
    )


def _record(state: StreamState) -> Record:
    costs, steps = [], 1
    if state.before is not None and (earlier := state.before.record).solver == "stream":
        costs, steps = earlier.history["cost"][-MAX_HISTORY:], earlier.steps + 1
    if weight := state.learner.state[LOSS_WEIGHT]:
        costs = [*costs, float(state.learner.state[LOSS] / weight)]
    stats: dict[str, float | None] = dict.fromkeys(LIKELIHOOD)
    stats["running_loss"] = costs[-1] if costs else None
    notes, history = _notes(state), {"cost": costs}
    return Record(
        state.rows, state.rows_used, False, steps, "stream", state.l2, 0.0, stats, notes, history
    )


def _notes(state: StreamState) -> list[Note]:
    before = state.before
    notes = [note for note in state.notes if note.kind != "rows_dropped"]
    if lost := state.rows - state.rows_used:
        message = f"Did not learn from {counted(lost, 'row')}, for missing values or a weight of 0."
        grew = before is None or lost > before.record.rows - before.record.rows_used
        notes.append(Note("rows_dropped", message, warns=grew and state.schema.columns is not None))
    return notes
