"""Saved models load as they were, now and in later releases."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import estimator, matrix, scores, table, warnings_ignored, words

from leastwise import DataError, LogisticRegression, load
from leastwise.loops.online.state import BEND, STEP

# Never regenerate this file: it stands for the models that users have already saved.
FORMAT_1 = Path(__file__).with_name("format_1.json")
NEW_ROWS = pd.DataFrame({"age": [25.0, 40.0, 61.0], "city": ["Lima", "Oslo", "Pune"]})
PROBABILITIES = [0.49046231603517554, 0.573075632803854, 0.23677655140897785]


def assert_survives_saving(model, X, folder):
    model.save(folder / "model.json")
    loaded = load(folder / "model.json")
    assert type(loaded) is type(model)
    assert loaded.summary().to_dict() == model.summary().to_dict()
    with warnings_ignored():
        np.testing.assert_array_equal(scores(loaded, X), scores(model, X))
        assert repr(loaded.predict(X).tolist()) == repr(model.predict(X).tolist())
    loaded.save(folder / "again.json")
    assert (folder / "again.json").read_bytes() == (folder / "model.json").read_bytes()
    return loaded


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("linear", {"degree": 2, "missing": "fill"}),
        ("linear", {"pca": 0.9, "degree": 2, "l2": 1}),
        ("linear", {"fit_intercept": False, "categorical": ["rank"]}),
        ("binary", {"l1": [0.5, 2], "cv": 3, "missing": "fill", "positive": "ash"}),
        ("binary", {"class_weight": {"ash": 2.5}, "drop": ["income"]}),
        ("softmax", {"degree": 2, "missing": "fill", "categorical": ["rank"]}),
        ("ovr", {"pca": 3, "class_weight": "balanced"}),
    ],
    ids=str,
)
def test_table_with_dates_gaps_and_weights(kind, settings, tmp_path):
    rng = np.random.default_rng(1)
    frame = table(kind).assign(
        joined=pd.to_datetime(rng.integers(15_000, 19_000, 400), unit="D"),
        rank=rng.integers(1, 4, 400),
        w=rng.integers(0, 3, 400),
    )
    frame.loc[:29, "age"] = np.nan
    frame.loc[20:59, "city"] = None
    with warnings_ignored():
        model = estimator(kind, **settings).fit(frame, "y", "w")
    frame.loc[70, "city"] = "Rome"
    assert_survives_saving(model, frame, tmp_path)


def test_sparse_matrix(tmp_path):
    X, y = words("softmax", rows=200, columns=300)
    assert_survives_saving(LogisticRegression(l2=1).fit(X, y), X, tmp_path)


@pytest.mark.parametrize("labels", [[False, True], [-1, 1], [0.0, 1.0], ["0", "1"], ["né", "是"]])
def test_labels_keep_their_type(labels, tmp_path):
    X, y = matrix("binary")
    model = LogisticRegression().fit(X, np.array(labels)[y])
    loaded = assert_survives_saving(model, X, tmp_path)
    assert repr(loaded.classes_.tolist()) == repr(labels)


def test_truncated_file(tmp_path):
    whole, path = FORMAT_1.read_bytes().rstrip(), tmp_path / "cut.json"
    for length in [*range(0, len(whole), 53), len(whole) - 1]:
        path.write_bytes(whole[:length])
        with pytest.raises(DataError, match=r"cut\.json is (damaged|not a leastwise model)"):
            load(path)


def test_format_1_predicts_as_it_did():
    assert json.loads(FORMAT_1.read_bytes())["format"] == 1
    model = load(FORMAT_1)
    assert model.classes_.tolist() == ["ash", "elm"]
    assert list(model.term_names_) == ["age", "city=Lima", "city=Oslo", "city=Pune"]
    assert model.l2_ == 1
    np.testing.assert_allclose(model.predict_proba(NEW_ROWS)[:, 1], PROBABILITIES, rtol=1e-13)


def test_format_1_learns_on():
    assert json.loads(FORMAT_1.read_bytes())["online"] is not None
    model = load(FORMAT_1).partial_fit(NEW_ROWS.assign(y="elm"), "y")
    assert model.summary().to_dict()["rows"] == 203
    assert 0 < np.mean(model.predict_proba(NEW_ROWS)[:, 1] - PROBABILITIES) < 0.1


def test_format_1_learns_on_at_its_own_pace():
    model = load(FORMAT_1).partial_fit(NEW_ROWS[:1].assign(y="elm"), "y")
    stats = model.model_.online.learner.stats
    saved = json.loads(FORMAT_1.read_bytes())["online"]["learner"]["state"]
    assert stats[STEP, 0] == pytest.approx(0.3 * (201 / 211) ** 2 / saved[BEND] ** 0.5)
