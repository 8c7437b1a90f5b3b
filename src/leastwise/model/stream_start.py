"""The state in which a stream starts: afresh, or from an earlier model."""

from typing import Any

import numpy as np

from leastwise.design.block import Layout
from leastwise.design.schema import Schema, has_id_name
from leastwise.errors import DataError
from leastwise.fitting.learning import resume_learner, start_learner
from leastwise.fitting.problem import raw_powers
from leastwise.intake.columns import candidates
from leastwise.intake.piece import Input
from leastwise.intake.target import Target, label_array
from leastwise.intake.training import check_size, refuse_column_choices
from leastwise.model.fitted import Model
from leastwise.model.stream_state import StreamState
from leastwise.notes import Note
from leastwise.settings import Settings
from leastwise.solvers.learner import Learner, Rule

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


def starting_state(model: Model | None, settings: Settings, given: Input) -> StreamState:
    if isinstance(settings.class_weight, str):
        raise DataError('class_weight="balanced" needs all the rows. Give the weights as a dict.')
    return _fresh(settings, given) if model is None else _resumed(model, settings, given)


def _fresh(settings: Settings, given: Input) -> StreamState:
    if settings.chooses_penalty or settings.missing == "fill":
        name = 'missing="fill"' if settings.missing == "fill" else "Choosing l2"
        raise DataError(f"{name} needs all the rows. Use fit first; partial_fit continues from it.")
    schema, notes = _first_schema(settings, given)
    sparse = given.layout is not None and given.layout.sparse > 0
    standardize = not sparse if isinstance(settings.standardize, str) else settings.standardize
    if settings.rate is not None and standardize:
        raise DataError(
            "A numeric learning_rate needs fixed scales, which a stream does not have. Use "
            'standardize=False (--no-standardize), learning_rate="auto", or fit first.'
        )
    dense = 0 if sparse else schema.first_level - 1
    check_size(schema, 0, given.layout or Layout(dense, 0, None, 0.0))
    classes = label_array([]) if settings.logistic else None
    state = StreamState(
        settings=settings,
        schema=schema,
        basis=raw_powers(schema),
        target=Target(given.target, given.target_type, classes),
        l2=float(settings.l2),  # type: ignore[arg-type]
        intercept=settings.fit_intercept,
        standardize=standardize,
        multiclass=settings.multiclass,
        notes=notes,
        y_sums=np.zeros(0 if settings.logistic else 1),
    )
    state.learner = Learner.fresh(1, schema.width, dense, state.rule)
    state.learner.running_penalty = True
    return state


def _first_schema(settings: Settings, given: Input) -> tuple[Schema, list[Note]]:
    table = given.table
    if table is None:
        refuse_column_choices(settings)
        assert given.layout is not None
        return Schema(given.layout.width - 1, degree=settings.degree), []
    columns, notes = {}, []
    for name in candidates(table, given, settings):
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
            notes.append(Note("column_ignored", message, (name,), warns=False))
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
    return Schema(numeric, columns, levels, [], settings.degree, np.zeros(numeric)), notes


def _resumed(model: Model, settings: Settings, given: Input) -> StreamState:
    record, online = model.record, model.online
    if record.l1 or record.explained is not None:
        raise DataError(
            f"A model with {'l1' if record.l1 else 'pca'} cannot learn online. Use fit on "
            "all the rows."
        )
    state = StreamState(
        settings=settings,
        schema=model.schema,
        basis=model.basis,
        target=model.target,
        l2=record.l2 if settings.chooses_penalty else float(settings.l2),  # type: ignore[arg-type]
        intercept=model.has_intercept,
        standardize=model.standardize,
        multiclass=model.multiclass,
        notes=[note for note in record.notes if note.kind not in OUTDATED],
        y_sums=model.typical * model.scales.total,
        weight=model.scales.total,
        rows=record.rows,
        rows_used=record.rows_used,
        before=model,
    )
    wanted = (settings.rate is None, state.l2, settings.batch_size)
    if online is not None and (online.auto, online.l2, online.batch_size) == wanted:
        state.learner = online.learner.copy()
    else:
        state.learner = _learner_at(model, state.rule, given.layout)
    return state


def _learner_at(model: Model, rule: Rule, given: Layout | None) -> Learner:
    """A new learner that starts from the model's coefficients."""
    schema, scales = model.schema, model.scales
    layout = Layout(schema.first_level - 1, schema.width - schema.first_level, (), 0.0)
    if given is not None and given.sparse and schema.width == given.width:
        layout = given
    learner = start_learner(scales, model.basis, layout, model.terms, rule, scales.total)
    resume_learner(learner, model.coef, scales)
    return learner
