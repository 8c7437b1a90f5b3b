"""Each diagnosis names its cause, and none is made of a healthy fit."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support import (
    KINDS,
    Objective,
    assert_close,
    assert_same_stats,
    coin,
    design,
    deviations,
    estimator,
    figures,
    matrix,
    note_kinds,
    notes,
    outcome,
    table,
    theta,
    warnings_ignored,
    words,
)

from leastwise import DataError, FitWarning, LinearRegression, LogisticRegression


def diagnosed(kind, model, *data):
    """Fit, and return the one note of this kind, which must also have been a warning."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(*data)
    (note,) = notes(model, kind)
    assert note["message"] in [str(w.message) for w in caught if w.category is FitWarning]
    assert note in model.summary().to_dict()["notes"]
    return note


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("extra", "partners"),
    [
        (lambda X: X[:, 1], ["x1"]),
        (lambda X: 0.3 * X[:, 0] - X[:, 2] / 7, ["x0", "x2"]),
        (lambda X: 1.8 * X[:, 3] + 32, ["x3", "intercept"]),
        (lambda X: np.full(len(X), 0.7), ["constant"]),
        (lambda X: np.zeros(len(X)), []),
    ],
    ids=["copy", "sum", "fahrenheit", "constant", "zero"],
)
def test_the_later_term_is_aliased(kind, extra, partners):
    X, y = matrix(kind)
    model, plain = estimator(kind), estimator(kind).fit(X, y)
    note = diagnosed("aliased", model, np.c_[X, extra(X)], y)
    assert note["terms"] == ["x4"]
    assert all(partner in note["message"] for partner in partners)
    assert not theta(model)[:, -1].any()
    assert_close(theta(model)[:, :-1], theta(plain))
    errors = figures(model, "se").reshape(-1, 6)
    assert np.isnan(errors[:, -1]).all()
    assert_close(errors[:, :-1].ravel(), figures(plain, "se"))
    assert_same_stats(model, plain)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("rows", [200, 80_000])
@pytest.mark.parametrize("kind", ["linear", "binary"])
def test_full_set_of_indicators(kind, rows, container):
    X, y = matrix(kind, rows, 2)
    X = np.c_[np.eye(4)[np.arange(rows) % 4], X]
    assert diagnosed("aliased", estimator(kind), container(X), y)["terms"] == ["x3"]


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
def test_aliasing_is_judged_at_the_precision_of_the_input(container):
    X, y = matrix("linear")
    X = X.astype("float32")
    X = np.c_[X, X[:, 0] + X[:, 1]]
    assert diagnosed("aliased", LinearRegression(), container(X), y)["terms"][0].endswith("4")
    assert not note_kinds(LinearRegression().fit(container(X.astype(float)), y))


def test_power_beyond_the_distinct_values_is_aliased():
    rng = np.random.default_rng(0)
    year = rng.integers(2020, 2023, (90, 1))
    note = diagnosed("aliased", LinearRegression(degree=3), year, rng.normal(size=90))
    assert note["terms"] == ["x0^3"]


@pytest.mark.parametrize("settings", [{"l2": 1}, {"solver": "batch"}, {"solver": "online"}])
def test_penalties_and_descent_drop_no_term(settings):
    X, y = matrix("linear")
    model = LinearRegression(**settings).fit(np.c_[X, X[:, 0]], y)
    assert model.coef_[4] == pytest.approx(model.coef_[0])
    assert not note_kinds(model)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("rows", "columns", "copies"), [(8, 12, 0), (8, 12, 2), (30, 900, 0)])
def test_more_terms_than_rows_gives_the_least_norm(rows, columns, copies, intercept, container):
    X, y = matrix("linear", rows, columns)
    X[:copies] = X[-1]
    model = LinearRegression(fit_intercept=intercept)
    diagnosed("underdetermined", model, container(X), y)
    Z = (X - X.mean(axis=0) * intercept) / deviations(X)
    assert_close(model.standardized_coef_, np.linalg.pinv(Z, 1e-12) @ (y - y.mean() * intercept))
    assert np.isnan(figures(model, "se")).all()
    assert model.summary().to_dict()["standardized"]


def test_whole_weights_count_as_rows():
    X, y = matrix("linear", 4, 6)
    with warnings_ignored():
        weighted = LinearRegression().fit(X, y, [5] * 4)
        copied = LinearRegression().fit(X.repeat(5, axis=0), y.repeat(5))
    assert note_kinds(weighted) == note_kinds(copied) == {"aliased"}
    assert_close(theta(weighted), theta(copied))


@pytest.mark.parametrize("kind", ["binary", "softmax"])
def test_more_terms_than_rows_separates_classes(kind):
    X, y = matrix(kind, 15, 40)
    model = estimator(kind)
    diagnosed("separation", model, X, y)
    assert "underdetermined" in note_kinds(model)
    assert Objective(kind, X, y, l2=0.1, scale=deviations(X)).gap(theta(model)) < 1e-10


def separated(name, rows):
    """Rows whose classes are separated, and the columns to blame."""
    rng = np.random.default_rng(7)
    X = rng.normal(size=(rows, 4))
    y = coin(rng, X[:, 0])
    if name == "column":
        return X, (X[:, 2] > 0.3).astype(int), [2]
    if name == "combination":
        return X, (X[:, 1] - 2 * X[:, 3] > 0.5).astype(int), [1, 3]
    if name == "indicator":
        X[:, 1] = np.arange(rows) % (rows // 5) == 3
        return X, np.where(X[:, 1], 0, y), [1]
    if name == "tie":
        X[:, 3] = rng.integers(1, 6, rows)
        return X, np.where(X[:, 3] == 3, y, X[:, 3] > 3), [3]
    if name == "tied combination":
        X[:, 1:3] = rng.integers(0, 4, (rows, 2))
        return X, np.where(X[:, 1] == X[:, 2], y, X[:, 1] > X[:, 2]), [1, 2]
    if name == "third class":
        return X, np.where(X[:, 1] > 1, 2, y), [1]
    return X, np.where(X[:, 1] + X[:, 2] > 1, 2, y), [1, 2]


@pytest.mark.parametrize("rows", [150, 20_000])
@pytest.mark.parametrize(
    "name",
    [
        *("column", "combination", "indicator", "tie", "tied combination"),
        *("third class", "third class by combination"),
    ],
)
def test_separating_terms_alone_are_penalized(name, rows):
    X, y, culprits = separated(name, rows)
    model, blamed = LogisticRegression(), np.isin(np.arange(4), culprits)
    note = diagnosed("separation", model, X, y)
    assert note["terms"] == [f"x{j}" for j in culprits]
    assert all(f"x{j}" in note["message"] for j in culprits)
    assert model.converged_
    assert (np.isnan(figures(model, "se")).reshape(-1, 5)[:, 1:] == blamed).all()
    kind = "binary" if y.max() == 1 else "softmax"
    assert Objective(kind, X, y, l2=0.1, scale=deviations(X) * blamed).gap(theta(model)) < 1e-10


@pytest.mark.parametrize("name", ["column", "combination", "tie"])
def test_separation_is_found_in_any_units(name):
    X, y, culprits = separated(name, 150)
    note = diagnosed(
        "separation", LogisticRegression(), X * [1, 1e-6, 1e6, 8] + [0, 0, 2e9, 2e3], y
    )
    assert note["terms"] == [f"x{j}" for j in culprits]


def test_one_vs_rest_penalizes_only_the_separated_class():
    X, y, _ = separated("third class", 200)
    model = estimator("ovr")
    assert diagnosed("separation", model, X, y)["terms"] == ["x1"]
    assert_close(theta(model)[0], theta(LogisticRegression().fit(X, y == 0))[0])


@pytest.mark.parametrize("level", ["Accra", "Zagreb"])
@pytest.mark.parametrize("kind", ["binary", "softmax", "ovr"])
def test_separated_level_is_named_and_never_the_baseline(kind, level):
    frame = table(kind)
    frame.loc[:3, ["city", "y"]] = level, "elm"
    model = estimator(kind)
    note = diagnosed("separation", model, frame, "y")
    assert note["terms"] == [f"city={level}"]
    assert "ash" in note["message"] or "elm" in note["message"]
    assert model.summary().to_dict()["baseline_levels"]["city"] == "Lima"
    X, blamed = design(frame, model.term_names_), np.array(model.term_names_) == f"city={level}"
    assert Objective(kind, X, frame["y"], l2=0.1, scale=blamed * 1.0).gap(theta(model)) < 1e-10


def test_every_level_separated():
    frame = table("binary").assign(y=lambda f: f["city"] == "Oslo")
    model = LogisticRegression()
    assert all(
        term.startswith("city=") for term in diagnosed("separation", model, frame, "y")["terms"]
    )
    assert model.converged_
    assert model.score(frame) == 1


def test_too_many_terms_to_check_for_separation():
    with pytest.raises(DataError, match='l2="cv"'):
        LogisticRegression().fit(*words("binary", 500, 50_000))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", KINDS)
def test_strong_but_overlapping_signal_gets_no_note(kind, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(2000, 3))
    model = estimator(kind).fit(X, outcome(kind, rng, X, 15))
    assert model.converged_
    assert not notes(model)
    assert np.isfinite(figures(model, "se")).all()


@pytest.mark.parametrize("rows", [20, 5000])
def test_one_overlapping_pair_is_not_separation(rows):
    x, y = np.arange(rows, dtype=float)[:, None], np.arange(rows) >= rows // 2
    y[rows // 2 - 1 : rows // 2 + 1] = True, False
    model = LogisticRegression().fit(x, y)
    assert not notes(model)
    assert Objective("binary", x - rows / 2, y).gap(theta(model) @ [[1, 0], [rows / 2, 1]]) < 1e-10


@pytest.mark.parametrize("size", [1e3, 1e8])
def test_an_outlier_on_its_own_side_is_not_separation(size):
    X, y = matrix("binary")
    plain = LogisticRegression().fit(X, y)
    outlier = size * np.sign(plain.coef_) * [1, 0, 0, 0]
    model = LogisticRegression().fit(np.r_[X, outlier], np.r_[y, 1])
    assert not notes(model)
    assert_close(theta(model), theta(plain), 1e-6)


@pytest.mark.parametrize("settings", [{}, {"l1": 1}, {"solver": "batch"}, {"solver": "online"}])
def test_step_limit(settings):
    model = LogisticRegression(max_iter=1, **settings)
    assert "max_iter" in diagnosed("not_converged", model, *matrix("binary", 60))["message"]
    assert (model.converged_, model.n_iter_) == (False, 1)
    assert np.isnan(figures(model, "se")).all()


@pytest.mark.parametrize("settings", [{}, {"l2": 1}, {"l2": 1e4}, {"l1": 3}, {"pca": 1}], ids=str)
@pytest.mark.parametrize("kind", ["linear", "binary"])
def test_leak_is_named_and_kept(kind, settings):
    X, y = matrix(kind, 1000)
    leak = y + np.random.default_rng(0).normal(0, 1e-3, 1000)
    if kind == "binary":
        leak[[y.argmin(), y.argmax()]] = 0.6, 0.4
        X[y.argmin()] = X[y.argmax()]  # Now nothing can separate these two rows.
    model = estimator(kind, **settings).fit(np.c_[X, leak], y)
    assert [note["terms"] for note in notes(model, "leak")] == [["x4"]]
    assert theta(model)[0, -1] > 0


@pytest.mark.parametrize(("rows", "columns", "noise"), [(29, 3, 1e-4), (99, 1, 1e-4), (99, 3, 0.1)])
def test_no_leak_on_few_rows_a_lone_column_or_a_merely_good_one(rows, columns, noise):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    assert not notes(LinearRegression().fit(X, X[:, 0] + rng.normal(0, noise, rows)))


@pytest.mark.parametrize(("columns", "expected"), [(2, set()), (35, {"overfit"})])
def test_held_out_metrics_tell_of_overfitting(columns, expected):
    model = LinearRegression().fit(*matrix("linear", 60, columns), held_out=True)
    assert note_kinds(model) == expected
