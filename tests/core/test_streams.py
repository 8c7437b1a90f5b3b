"""`partial_fit`: rows in order, however they are split into calls."""

import numpy as np
import pandas as pd
import pytest
from support import KINDS, assert_close, estimator, figures, matrix, table, theta, words

from leastwise import (
    DataError,
    DivergenceError,
    FitWarning,
    LinearRegression,
    LogisticRegression,
    load,
)


def rows_of(kind, form):
    if form == "dense":
        X, y = matrix(kind, 120)
        return X + 40, y
    if form == "sparse":
        return words(kind, 120, 30, 3)
    frame = table(kind, 120)
    frame.loc[70::9, "city"] = "Accra"
    if kind in ("softmax", "ovr"):
        frame.loc[90::7, "y"] = "alder"
    return frame.drop(columns="y"), frame["y"].to_numpy()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"l2": 3},
        {"batch_size": 8, "l2": 1},
        {"learning_rate": 1e-11, "standardize": False, "l2": 1e8, "batch_size": 3},
    ],
    ids=str,
)
@pytest.mark.parametrize("form", ["dense", "sparse", "table"])
@pytest.mark.parametrize("kind", KINDS)
def test_any_split_gives_the_same_model(kind, form, settings, tmp_path):
    X, y = rows_of(kind, form)
    weights = np.arange(1, 121) % 4
    whole = estimator(kind, **settings).partial_fit(X, y, sample_weight=weights + 1)
    cuts, path = [0, 1, 2, 3, 19, 70, 71, 95, 120], tmp_path / "model.json"
    for saves in (False, True):
        model = estimator(kind, **settings)
        for rows in map(slice, cuts, cuts[1:]):
            model.partial_fit(X[rows], y[rows], sample_weight=weights[rows] + 1)
            if saves:
                model.save(path)
                model = load(path)
        assert model.term_names_ == whole.term_names_
        assert_close(theta(model), theta(whole), 1e-11)
        assert model.history_["cost"][-1] == pytest.approx(whole.history_["cost"][-1], rel=1e-11)
        assert model.summary().to_dict()["rows"] == 120


def test_numeric_rate_is_the_plain_update_and_the_loss_is_from_before_it():
    X, y = matrix("linear", 50)
    model = LinearRegression(learning_rate=0.01, standardize=False).partial_fit(X, y)
    current, losses = np.zeros(5), []
    for row, target in zip(np.c_[np.ones(50), X], y, strict=True):
        losses.append((row @ current - target) ** 2 / 2)
        current -= 0.01 * (row @ current - target) * row
    assert_close(theta(model)[0], current, 1e-12)
    assert model.history_["cost"] == pytest.approx([np.mean(losses)])


def test_numeric_rate_uses_the_scales_of_an_earlier_fit():
    X, y = matrix("linear")
    with pytest.raises(DataError, match="standardize=False"):
        LinearRegression(learning_rate=0.01).partial_fit(X, y)
    model = LinearRegression(solver="online", learning_rate=0.01, shuffle=False, tol=0)
    two_passes = theta(model.set_params(max_iter=2).fit(X, y))
    assert_close(theta(model.set_params(max_iter=1).fit(X, y).partial_fit(X, y)), two_passes, 1e-12)


@pytest.mark.parametrize("settings", [{}, {"l2": 2}, {"l2": [1, 10]}, {"degree": 2}], ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_continues_from_an_exact_fit(kind, settings, tmp_path):
    frame = table(kind, 3000)
    model, key = estimator(kind, **settings).fit(frame[:2000], "y"), "log_loss"
    key = "rmse" if kind == "linear" else key
    before, start = model.evaluate(frame)[key], theta(model)
    model.save(tmp_path / "model.json")
    model.partial_fit(frame[2000:], "y")
    assert not np.array_equal(theta(model), start)
    assert model.evaluate(frame)[key] < 1.005 * before
    assert np.isnan(figures(model, "se")).all()
    resumed = load(tmp_path / "model.json").partial_fit(frame[2000:], "y")
    np.testing.assert_array_equal(theta(resumed), theta(model))


@pytest.mark.parametrize("exact_start", [False, True])
@pytest.mark.parametrize("kind", ["softmax", "ovr"])
@pytest.mark.parametrize("late", ["a", "c", "e"])
def test_late_class_is_learned(late, kind, exact_start):
    rng = np.random.default_rng(0)
    codes = np.r_[rng.integers(0, 2, 300), rng.integers(0, 3, 500)]
    X, y = rng.normal(size=(800, 2)) + 5 * np.eye(3, 2)[codes], np.array(["b", "d", late])[codes]
    model = estimator(kind, l2=0.1)
    (model.fit if exact_start else model.partial_fit)(X[:300], y[:300])
    model.partial_fit(X[300:], y[300:])
    assert model.classes_.tolist() == sorted({"b", "d", late})
    assert model.score(X[codes == 2], y[codes == 2]) > 0.9
    assert model.score(X, y) > 0.95


def test_classes_may_be_announced():
    X, y = matrix("binary")
    model = LogisticRegression().partial_fit(X, y, classes=[2, 1, 0])
    assert model.classes_.tolist() == [0, 1, 2]
    assert model.predict_proba(X)[:, 2].mean() < 0.05


def test_stream_of_one_class_predicts_it():
    model = LogisticRegression().partial_fit([[1.0], [2.0]], ["yes", "yes"])
    assert model.predict([[-50.0], [50.0]]).tolist() == ["yes", "yes"]
    assert model.predict_proba([[0.0]]).tolist() == [[1.0]]


@pytest.mark.parametrize("exact_start", [False, True])
def test_late_level_is_learned(exact_start):
    frame = table("linear", 4000)
    late = (frame.index > 1000) & (frame["city"] == "Oslo") & (frame.index % 2 == 0)
    frame.loc[late, "city"] = "Accra"
    frame.loc[late, "y"] += 4
    model = LinearRegression()
    (model.fit if exact_start else model.partial_fit)(frame[:1000], "y")
    assert model.partial_fit(frame[1000:], "y").evaluate(frame[late])["rmse"] < 1


@pytest.mark.parametrize("size", [1e-6, 1, 1e6])
def test_column_that_first_moves_late_causes_no_jump(size):
    rng = np.random.default_rng(1)
    X = np.c_[rng.normal(size=1200), size * (np.arange(1200) >= 1000)]
    y = X @ [1, 3 / size] + rng.normal(0, 0.1, 1200)
    model, misses = LinearRegression().partial_fit(X[:1000], y[:1000]), []
    for row in range(1000, 1200):
        misses.append(abs(model.predict(X[[row]])[0] - y[row]))
        model.partial_fit(X[[row]], y[[row]])
    assert max(misses) < 4
    assert np.mean(misses[-20:]) < np.mean(misses[:20])


def test_rows_with_gaps_are_skipped_and_counted():
    frame = table("linear")
    frame.loc[[0, 5], "age"], frame.loc[9, "y"] = np.nan, np.nan
    with pytest.warns(FitWarning, match="3 rows"):
        model = LinearRegression().partial_fit(frame, "y")
    assert_close(theta(model), theta(LinearRegression().partial_fit(frame.dropna(), "y")), 1e-12)


@pytest.mark.parametrize(("value", "error"), [(np.nan, DataError), (1e9, DivergenceError)])
def test_failed_call_changes_nothing(value, error):
    X, y = matrix("linear")
    model = LinearRegression(learning_rate=0.001, standardize=False).partial_fit(X, y)
    before, bad = theta(model), X.copy()
    bad[200, 1] = value
    with pytest.raises(error):
        model.partial_fit(bad, y)
    np.testing.assert_array_equal(theta(model), before)


@pytest.mark.parametrize("name", ["l1", "pca"])
def test_models_that_cannot_learn_online_are_refused_by_name(name):
    X, y = matrix("linear")
    fitted = LinearRegression(**{name: 2}).fit(X, y)
    for model in (LinearRegression(**{name: 2}), fitted):
        with pytest.raises(DataError, match=name):
            model.partial_fit(X, y)
    with pytest.raises(DataError, match=name):
        fitted.set_params(l1=0.0, pca=None).partial_fit(X, y)


def test_later_rows_must_have_the_same_columns():
    model = LinearRegression().partial_fit(table("linear"), "y")
    with pytest.raises(DataError, match="income"):
        model.partial_fit(pd.DataFrame({"age": [1], "city": "Lima", "member": True, "y": 1}), "y")
