"""The model file: JSON with a format number and a checksum. `docs/model-format.md` describes it."""

import hashlib
import json
import os
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from leastwise.arrays import Array
from leastwise.design.basis import Basis
from leastwise.design.powers import product_count
from leastwise.design.schema import Schema
from leastwise.errors import DataError
from leastwise.fitting.scales import Scales
from leastwise.intake.target import Target, label_array
from leastwise.limits import MAX_CLASSES, MAX_DEGREE, MAX_MODEL_BYTES, MAX_PRODUCT_TERMS
from leastwise.loops.online.state import NEXT_REFRESH, STATE, STATS
from leastwise.model.fitted import Model, Online, Record
from leastwise.model.saved_values import (
    array,
    check_nesting,
    count,
    optional_array,
    packed,
    term_positions,
    typed,
)
from leastwise.model.summary import Summary, strict_json
from leastwise.notes import Note
from leastwise.solvers.learner import Learner
from leastwise.tables import ColumnType, atomic_output

FORMAT = 2
MAX_NESTING = 16

_LABEL = (str, int, float, bool)
# The attributes of a model that are saved as they are.
_PLAIN = (
    "terms",
    "user_coef",
    "coef",
    "deviation",
    "typical",
    "standardize",
    "multiclass",
    "positive",
    "zero_based",
    "parameters",
)


def save_model(model: Model, path: str | os.PathLike[str], inputs: Any = ()) -> None:
    saved = strict_json(packed(_contents(model)))
    saved["checksum"] = _checksum(saved)
    lines = [
        f" {json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in saved.items()
    ]
    text = ",\n".join(lines).encode()
    parts = [b"{\n", text, b"\n}\n"]
    if sum(map(len, parts)) > MAX_MODEL_BYTES:
        raise DataError(f"The model file would pass the limit of {MAX_MODEL_BYTES:,} bytes.")
    with atomic_output(path, inputs) as file:
        file.writelines(parts)


def _contents(model: Model) -> dict[str, Any]:
    schema, basis, classes = model.schema, model.basis, model.target.classes
    labels = [
        *([] if classes is None else classes.tolist()),
        *(v for vs in schema.levels.values() for v in vs),
    ]
    for label in labels:
        if label is not None and not isinstance(label, _LABEL):
            raise DataError(
                f"The label {label!r} cannot be saved: labels must be text, numbers or Booleans."
            )
    columns = None
    if schema.columns is not None:
        columns = [
            {
                "name": name,
                "type": kind.to_dict(),
                "levels": schema.levels.get(name),
                "filled": name in schema.filled,
            }
            for name, kind in schema.columns.items()
        ]
    online = model.online and {**vars(model.online), "learner": vars(model.online.learner)}
    return {
        "format": FORMAT,
        "model": "linear" if classes is None else "logistic",
        "target": {
            "name": model.target.name,
            "type": model.target.type.to_dict(),
            "classes": None if classes is None else classes.tolist(),
            "dtype": _dtype_name(classes),
        },
        "columns": columns,
        "numeric": schema.numeric,
        "degree": schema.degree,
        "means": schema.means,
        "basis": {"origin": basis.origin, "unit": basis.unit, "shift_first": basis.shift_first},
        **{name: getattr(model, name) for name in _PLAIN},
        "scales": vars(model.scales),
        "summary": {
            **vars(model.record),
            "notes": [asdict(note) for note in model.record.notes],
        },
        "online": online,
    }


def _dtype_name(classes: Array | None) -> str | None:
    if classes is None or classes.dtype.kind not in "biufU":
        return None
    return "str" if classes.dtype.kind == "U" else classes.dtype.name


def _checksum(saved: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(saved, sort_keys=True).encode()).hexdigest()


def load_model(path: str | os.PathLike[str]) -> Model:
    name = os.fspath(path)
    try:
        with Path(path).open("rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_MODEL_BYTES:
                raise DataError(
                    f"{name} is too large for a model file: the limit is {MAX_MODEL_BYTES:,} bytes."
                )
            start = file.read(4096)
            # Refuse a data file given by mistake without reading all of it.
            saved = json.loads(start + file.read()) if b"{" in start[:64] else None
    except DataError:
        raise
    except OSError as error:
        raise DataError(f"Cannot read the model file {name}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise DataError(
            f"{name} is damaged or is not a leastwise model file: it is not valid JSON."
        ) from None
    if not isinstance(saved, dict) or type(saved.get("format")) is not int or saved["format"] < 1:
        raise DataError(f"{name} is not a leastwise model file.")
    if saved["format"] > FORMAT:
        raise DataError(
            f"{name} has format {saved['format']}, from a newer leastwise; this one reads up to "
            f"format {FORMAT}. Upgrade leastwise."
        )
    try:
        check_nesting(saved, MAX_NESTING)
        if saved.pop("checksum") != _checksum(saved):
            raise ValueError("its contents do not match its checksum")
        model = _model(saved)
        if model.coef.size <= 10_000:
            str(Summary(model))  # Every figure must be of a kind that can be shown.
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)[:200]
        raise DataError(f"The model file {name} is damaged: {cause}.") from None
    return model


def _schema(saved: dict[str, Any]) -> Schema:
    schema = Schema(
        count(saved["numeric"], 0, len(array(saved["deviation"], None, gaps=True))),
        degree=count(saved["degree"], 1, MAX_DEGREE),
    )
    count(product_count(schema.numeric, schema.degree), 0, MAX_PRODUCT_TERMS)
    if saved["columns"] is None:
        return schema
    schema.columns, schema.means = {}, array(saved["means"], schema.numeric)
    for column in typed(saved["columns"], list):
        name, kind = typed(column["name"], str), ColumnType.from_dict(column["type"])
        if name in schema.columns or kind.kind == "text":
            raise ValueError(f"column {name!r} is not valid")
        schema.columns[name] = kind
        if kind.kind == "category":
            schema.levels[name] = [
                typed(level, *_LABEL, None) for level in typed(column["levels"], list)
            ]
            count(len(schema.levels[name]), 1, len(set(schema.levels[name])))
        elif column["filled"]:
            schema.filled.append(name)
    count(schema.column_count, len(schema.columns), len(schema.columns))
    return schema


def _target(saved: dict[str, Any]) -> Target:
    target = Target(typed(saved["name"], str), ColumnType.from_dict(saved["type"]))
    if saved["classes"] is not None:
        labels = [typed(label, *_LABEL) for label in typed(saved["classes"], list)]
        count(len(labels), 1, min(len(set(labels)), MAX_CLASSES))
        if saved["dtype"] not in (
            None,
            "bool",
            "str",
            *(np.dtype(code).name for code in "bhilBHILefd"),
        ):
            raise ValueError("the classes have an unknown dtype")
        target.classes = label_array(labels, saved["dtype"] and np.dtype(saved["dtype"]))
    return target


def _record(saved: dict[str, Any], outputs: int, width: int) -> Record:
    record = Record(**saved)
    for name in ("rows", "rows_used", "steps"):
        count(getattr(record, name), 0, 2**63)
    record.l2, record.l1 = array([record.l2, record.l1], 2).tolist()
    typed(record.converged, bool), typed(record.contrasts, bool), typed(record.solver, str)
    for value in typed(record.stats, dict).values():
        typed(value, int, float, None)
    array(record.history["cost"], None, gaps=True)
    record.notes = [
        Note(
            typed(n["kind"], str),
            typed(n["message"], str),
            tuple(typed(t, str) for t in n["terms"]),
            bool(n["warns"]),
        )
        for n in typed(saved["notes"], list)
    ]
    record.errors = optional_array(record.errors, outputs, width, gaps=True)
    record.explained = optional_array(record.explained, None)
    if (results := record.cv_results) is not None:
        size = len(array(results["l2"], None, gaps=True))
        record.cv_results = {
            **{
                key: array(results[key], size, gaps=True)
                for key in ("l2", "l1", "mean_score", "standard_error")
            },
            "fold_scores": array(results["fold_scores"], size, None, gaps=True),
            "path": {name: array(path, size, gaps=True) for name, path in results["path"].items()},
        }
    return record


def _online(saved: dict[str, Any], outputs: int, schema: Schema, version: int) -> Online:
    state, width = saved["learner"], schema.width
    # The compiled loop checks no bounds, so the dense part must be one that blocks can have.
    if state["dense"] not in (
        schema.first_level - 1,
        *(() if schema.levels or schema.degree > 1 else (0,)),
    ):
        raise ValueError("the online state does not fit the columns")
    learner = Learner(
        array(state["coef"], outputs, width),
        array(state["lag"], outputs, width),
        array(state["pending"], outputs, width),
        array(state["stats"], len(STATS), width),
        array(state["state"], len(STATE)),
        typed(state["dense"], int),
        term_positions(state["frozen"], width),
        typed(state["running_penalty"], bool),
    )
    if version == 1:
        learner.state[NEXT_REFRESH] = 0.0  # It holds no pace, which the next row then works out.
    return Online(
        learner, typed(saved["auto"], bool), float(saved["l2"]), typed(saved["batch_size"], int)
    )


def _model(saved: dict[str, Any]) -> Model:
    schema, target, given = _schema(saved), _target(saved["target"]), saved["scales"]
    width, classes = schema.width, target.class_count
    outputs = classes if classes > 2 else 1
    origin, unit = (optional_array(saved["basis"][name], width) for name in ("origin", "unit"))
    shift_first = typed(saved["basis"]["shift_first"], bool)
    if (unit is not None and (unit <= 0).any()) or (shift_first and origin is None):
        raise ValueError("the basis is not valid")
    arrays = {field.name: array(given[field.name], width) for field in fields(Scales)[2:]}
    arrays["indicator"] = arrays["indicator"].astype(bool)
    if saved["multiclass"] not in ("softmax", "ovr") or not len(
        terms := term_positions(saved["terms"], width)
    ):
        raise ValueError("the kind of model is not valid")
    return Model(
        schema,
        Basis(schema.numeric, schema.degree, origin, unit, shift_first, schema.first_product),
        target,
        array(saved["coef"], outputs, width),
        array(saved["user_coef"], outputs, width),
        terms,
        Scales(count(given["rows"], 1, 2**63), float(array([given["total"]], 1)[0]), **arrays),
        array(saved["deviation"], width, gaps=True),
        array(saved["typical"], max(classes, 1)),
        _record(saved["summary"], outputs, width),
        typed(saved["standardize"], bool),
        saved["multiclass"],
        count(saved["positive"], 0, max(classes - 1, 1) if classes != 1 else 0),
        typed(saved["zero_based"], bool, None),
        (saved["online"] and _online(saved["online"], outputs, schema, saved["format"])) or None,
        typed(saved["parameters"], dict),
    )
