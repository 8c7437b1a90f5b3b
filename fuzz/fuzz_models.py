"""Mutate saved models at random: loading and using one must end in a result or a DataError."""

import contextlib
import copy
import hashlib
import json
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from driver import fuzz, mutated
from scipy import sparse

from leastwise import (
    DataError,
    DivergenceError,
    FitWarning,
    LinearRegression,
    LogisticRegression,
    load,
)
from leastwise.model import saved_values

VALUES = [
    *(None, True, False, 0, 1, 2, 3, -1, 31, 10**6, 2**63, 10**400),
    *(0.0, 0.5, -1.5, 1e308, -1e308, 5e-324, float("nan"), float("inf")),
    *("", "1", "x0", "age", "cv", "auto", "ovr", "stream", "\x1b[2J", "\ud800", "[/b]", "w" * 3000),
    *("number", "category", "date", "text", "bool", "float16", "uint8", "<f8", "<i8", "|u1"),
    *([], [[]], [None], [0], ["a"], [[1, 2], [3]], {}, {"a": 1}),
]
TOKENS = [*'{}[],:"\\-.e0 \0', "null", "NaN", "1e999", "9" * 5000, "[" * 2000, "\ufeff"]
PARAMETERS = sorted(LogisticRegression().get_params())


def make_models(folder):
    """The text of each kind of saved model, with rows that it can predict and learn from."""
    rng, rows = np.random.default_rng(0), 80
    X = rng.normal(size=(rows, 3))
    number, three = X.sum(axis=1) + rng.normal(size=rows), rng.integers(0, 3, rows)
    two, text = number > 0, np.array(["ash", "elm", "oak"])[three]
    table = pd.DataFrame(
        {
            "age": np.where(rng.random(rows) < 0.1, np.nan, 40 + X[:, 0]),
            "city": rng.choice(np.array(["Lima", "Oslo", "Pune", None]), rows, p=[0.3] * 3 + [0.1]),
            "member": X[:, 1] > 0,
            "rank": rng.integers(1, 4, rows),
            "day": pd.date_range("2020-01-01", periods=rows),
        }
    )
    words = sparse.csr_array(X * (X > 0))
    fits = [
        (LinearRegression().fit, X, number),
        (LinearRegression(degree=3).fit, X[:, :2] + 2000, number),
        (LinearRegression(pca=2, fit_intercept=False).fit, X, number),
        (LinearRegression(l1=[1, 10], missing="fill", degree=2).fit, table, number),
        (LinearRegression(solver="batch", max_iter=3).fit, X, number),
        (LinearRegression(solver="online", batch_size=7, max_iter=2).fit, table, number),
        (LinearRegression().partial_fit, words, number),
        (LogisticRegression(positive=False, class_weight={True: 2}).fit, X, two),
        (LogisticRegression(categorical=["rank"]).fit, table, text),
        (LogisticRegression(multiclass="ovr", l2=[1, 10]).fit, words, three),
        (LogisticRegression(l2=1).partial_fit, table, text),
        (LogisticRegression().partial_fit, X, np.zeros(rows, int)),
        (lambda X, y: LogisticRegression().fit(X, y, held_out=True), table, two),
        (lambda X, y: LinearRegression().fit(X, y, held_out=True), np.c_[X, X], number),
    ]
    models = []
    for fit, data, y in fits:
        model = fit(data, y)
        for longest in (saved_values.LONGEST_SPELLED, 2):  # As it is, and with its arrays packed.
            with mock.patch.object(saved_values, "LONGEST_SPELLED", longest):
                model.save(folder / "model.json")
            models.append(((folder / "model.json").read_bytes(), data[:12], y[:12]))
    return models


def pick(rng, node):
    """A container within `node`, and one of its keys."""
    while True:
        keys = list(node) if isinstance(node, dict) else range(len(node))
        large = [key for key in keys if isinstance(node[key], dict) and len(node[key]) > 3]
        key = rng.choice(large if large and rng.random() < 0.3 else keys)
        if not (isinstance(node[key], dict | list) and node[key] and rng.random() < 0.8):
            return node, key
        node = node[key]


def mutate_structure(rng, saved, donor):
    node, key = pick(rng, saved)
    value, action = node[key], rng.randrange(9)
    if action == 0:
        del node[key]
    elif action == 1 and isinstance(value, list) and value:
        node[key] = rng.choice([value[:-1], value[::-1], [*value, value[0]], [value]])
    elif action == 2 and isinstance(value, int | float) and abs(value) < 1e300:
        node[key] = rng.choice([value + 1, value - 1, -value, value * 1e200, str(value)])
    elif action == 3:
        section = rng.choice(list(donor))
        saved[section] = donor[section]
    elif action == 4:
        source, other = pick(rng, donor)
        node[key] = copy.deepcopy(source[other])
    elif action == 5 and isinstance(saved.get("parameters"), dict):
        saved["parameters"][rng.choice(PARAMETERS)] = copy.deepcopy(rng.choice(VALUES))
    else:
        node[key] = copy.deepcopy(rng.choice(VALUES))


def signed(saved):
    """With a checksum that matches, so that the checks behind it are reached."""
    saved.pop("checksum", None)
    checksum = hashlib.sha256(json.dumps(saved, sort_keys=True).encode()).hexdigest()
    return json.dumps({**saved, "checksum": checksum}).encode()


def damage(rng, text, donor):
    if rng.random() < 0.25:
        text = mutated(rng, text, TOKENS, edits=[1, 1, 2, 6], cuts=[0, 1, 1, 5, 10**6])
        with contextlib.suppress(ValueError, RecursionError, AttributeError, TypeError):
            return signed(json.loads(text)) if rng.random() < 0.8 else text
        return text
    saved = json.loads(text)
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        mutate_structure(rng, saved, json.loads(donor))
    return signed(saved)


def run_case(models, rng, folder):
    text, X, y = rng.choice(models)
    path = folder / "case.json"
    path.write_bytes(damage(rng, text, rng.choice(models)[0]))
    try:
        model = load(path)
    except DataError:
        return "refused"
    summary = model.summary()
    uses = [
        lambda: model.predict(X),
        lambda: getattr(model, "predict_proba", model.predict)(X),
        lambda: model.evaluate(X, y),
        lambda: (model.coef_, model.standardized_coef_, model.term_names_, repr(model)),
        lambda: json.dumps(summary.to_dict(), allow_nan=False),
        lambda: (str(summary).encode(), summary._repr_html_().encode()),
        lambda: model.save(folder / "again.json"),
        lambda: model.partial_fit(X, y).predict(X),
    ]
    for use in uses:
        with contextlib.suppress(DataError, DivergenceError):
            use()
    return "loaded"


if __name__ == "__main__":
    warnings.simplefilter("ignore", FitWarning)
    # Coefficients near 1e308 are valid, and overflow harmlessly.
    np.seterr(all="ignore")
    with tempfile.TemporaryDirectory() as folder:
        models = make_models(Path(folder))
    sys.exit(fuzz(__doc__, partial(run_case, models)))
