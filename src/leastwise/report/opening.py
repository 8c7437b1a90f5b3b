"""The report's first sentences: what was fitted, how well it predicts, and what matters."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from leastwise.model.display_solvers import DESCENTS, counted_steps
from leastwise.model.fitted import Model
from leastwise.notes import counted, listed
from leastwise.plot.effects import influential_columns
from leastwise.plot.style import number
from leastwise.report.evidence import Evidence

MAX_NOTES = 20
METHODS = {**DESCENTS, "stream": "online learning"}


def percent(share: float | None) -> str:
    if share is None:
        return number(None)
    # A model that makes mistakes must not be rounded up to 100%.
    return "over 99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def quoted(name: object) -> str:
    text = str(name)
    return f"“{text if len(text) <= 80 else text[:79] + '…'}”"


def what_was_fitted(evidence: Evidence) -> str:
    model, record = evidence.model, evidence.model.record
    classes, target = model.target.classes, quoted(model.target.name)
    if classes is None:
        aim = f"A linear regression predicts {target}"
    elif len(classes) <= 2:
        positive = quoted(classes[model.positive])
        aim = f"A logistic regression gives the chance that {target} is {positive}"
    else:
        aim = f"A logistic regression predicts {target} ({len(classes):,} classes)"
    rows = counted(record.rows_used, "row")
    if record.rows_used != record.rows:
        rows = f"{record.rows_used:,} of {counted(record.rows, 'row')}"
    extras = []
    if model.schema.degree > 1:
        extras.append(f"terms up to degree {model.schema.degree}")
    if record.explained is not None:
        extras.append(counted(len(record.explained), "principal component"))
    sizes = {"l2": record.l2, "l1": record.l1}
    if penalties := [f"{name} = {size:.3g}" for name, size in sizes.items() if size]:
        chosen = ", chosen by cross-validation" if record.cv_results else ""
        extras.append(f"the penalty {' and '.join(penalties)}{chosen}")
    method = f" by {METHODS[record.solver]}" if record.solver in METHODS else ""
    return (
        f"{aim} from {counted(model.schema.column_count, 'column')}. It was fitted to "
        f"{rows}{method}{', with ' + listed(extras) if extras else ''}."
    )


def _against_baseline(metrics: dict[str, Any]) -> str:
    baseline = metrics["baseline"]
    if "rmse" in metrics:
        text = (
            f"it typically misses by {number(metrics['rmse'])} (RMSE), against "
            f"{number(baseline['rmse'])} for always guessing the mean."
        )
        if (share := metrics["r_squared"]) is not None and share > 0:
            text += f" It explains {percent(share)} of the variance."
        return text
    text = (
        f"it picks the right class {percent(metrics['accuracy'])} of the time, against "
        f"{percent(baseline['accuracy'])} for always guessing the most common one."
    )
    return text if metrics["auc"] is None else f"{text} Its AUC is {metrics['auc']:.3f}."


def how_well(evidence: Evidence) -> str:
    rows = evidence.rows
    if not rows.is_training:
        where = f"On the {counted(rows.rows, 'row')} given for this report"
        return f"{where} {_against_baseline(rows.metrics)}"
    if evidence.folds is not None:
        return f"On held-out rows {_against_baseline(evidence.folds)}"
    return f"On the rows it learned from {_against_baseline(rows.metrics)}"


def _beats_baseline(metrics: dict[str, Any]) -> bool:
    key = "rmse" if "rmse" in metrics else "log_loss"
    return bool(metrics[key] < metrics["baseline"][key])


def _effect(model: Model, name: str) -> str:
    """One numeric column's coefficient in words, where it can be read alone."""
    schema = model.schema
    if name in schema.levels or len(model.coef) > 1:
        return ""
    term = 1 + schema.numeric_names.index(name)
    slope = float(model.user_coef[0, term])
    unit = "year" if schema.columns and schema.columns[name].kind == "date" else "unit"
    others = "With the other columns fixed, each" if schema.column_count > 1 else "Each"
    start = f"{others} extra {unit} of {quoted(name)}"
    if model.target.classes is None:
        change = "adds {} to" if slope > 0 else "takes {} from"
        return f"{start} {change.format(number(abs(slope)))} the prediction."
    slope *= 1 if model.positive else -1
    if not 0.01 < abs(slope) < 5:
        # The column's own unit is too small or too large a step to picture.
        slope *= model.deviation[term]
        start = f"{others} extra {number(model.deviation[term])} {unit}s of {quoted(name)}"
    if abs(slope) > 20:
        return ""
    return f"{start} multiplies the odds by {number(np.exp(slope))}."


def what_matters(evidence: Evidence) -> str:
    model = evidence.model
    if not _beats_baseline(evidence.held_out or evidence.rows.metrics):
        return "The model does no better than the baseline, so no column can be said to matter."
    if model.schema.degree > 1:
        return "Powers and products of a column overlap, so no coefficient can be read alone."
    columns = [(name, size) for name, size in influential_columns(model) if size > 0]
    if not columns:
        return "No column moves the predictions."
    first, *others = [name for name, size in columns[:3] if size >= 0.1 * columns[0][1]]
    text = f"{quoted(first)} moves the predictions most"
    text += f", followed by {listed(map(quoted, others))}." if others else "."
    effect = _effect(model, first)
    return effect if effect and model.schema.column_count == 1 else f"{text} {effect}".strip()


def cautions(evidence: Evidence) -> list[str]:
    notes = sorted(evidence.notes, key=lambda note: not note.warns)
    found = [note.message for note in notes[:MAX_NOTES]]
    if len(notes) > MAX_NOTES:
        found.append(f"The model's summary has {counted(len(notes) - MAX_NOTES, 'more note')}.")
    if not evidence.rows.is_training:
        found.append(
            "These rows are not the training set, so they count as held out. If the model "
            "learned from some of them, the figures flatter it."
        )
    elif evidence.folds is None:
        found.append(
            f"There are no held-out figures, as {evidence.obstacle}. Expect new rows to be "
            "predicted less well, and make a report on some to find out."
        )
    elif evidence.folds.get("penalty_chosen_on_folds"):
        found.append("The penalty was chosen on the same folds, which flatters them a little.")
    kinds, record = {note.kind for note in notes}, evidence.model.record
    if not record.converged and record.solver != "stream" and "not_converged" not in kinds:
        found.append(f"The fit was stopped after {counted(record.steps, 'step')}, unconverged.")
    return [*found, "The effects are associations in this data, and need not be causes."]


def sweep_verdict(sweep: Mapping[str, Any]) -> str:
    span = partial(counted_steps, sweep["solver"])
    text = f"Descent ran for {span(sweep['steps'])} at {counted(len(sweep['curves']), 'rate')}."
    best = next((c for c in sweep["curves"] if c["rate"] == sweep["recommended"]), None)
    if best is None:
        return f"{text} Every one diverged: try smaller rates, or standardize the columns."
    if best["steps_to_optimum"] is None:
        return f"{text} None reached the optimum, but {best['rate']:g} came closest."
    steps = span(best["steps_to_optimum"])
    return f"{text} The best is {best['rate']:g}, which reaches the optimum in {steps}."
