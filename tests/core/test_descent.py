"""Gradient descent: the textbook's iterates exactly, and defaults that need no tuning."""

import numpy as np
import pytest
from scipy import sparse
from support import (
    KINDS,
    Objective,
    assert_close,
    coin,
    deviations,
    estimator,
    matrix,
    notes,
    table,
    theta,
    words,
)

from leastwise import DivergenceError, LinearRegression, LogisticRegression, sweep_learning_rates


def textbook(kind, X, y, rate, l2, passes, batch_size, intercept=True):
    """The coefficients after each pass."""
    whole = Objective(kind, X, y, intercept=intercept)
    A, current = np.c_[np.full(len(y), float(intercept)), X], 0 * whole.Y[:1].T * np.r_[0.0, X[0]]
    for _ in range(passes):
        for start in range(0, len(y), batch_size):
            rows = slice(start, start + batch_size)
            slope = (whole.fitted(current) - whole.Y)[rows].T @ A[rows] / len(A[rows])
            decay = np.r_[1, np.full(X.shape[1], 1 - rate * l2 / len(y))]
            current = current * decay - rate * slope
        yield current


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("standardize", "intercept"), [(1, 1), (1, 0), (0, 1), (0, 0)])
@pytest.mark.parametrize(("solver", "batch_size"), [("batch", 40), ("online", 1), ("online", 7)])
@pytest.mark.parametrize(("kind", "l2"), [("linear", 0), *((kind, 5) for kind in KINDS)])
def test_numeric_rate_gives_the_textbook_iterates(
    kind, l2, solver, batch_size, standardize, intercept, container
):
    X, y = matrix(kind, 40, 3)
    X[np.abs(X) < 1] = 0
    centre, scale = X.mean(axis=0) * standardize * intercept, deviations(X) ** standardize
    Z, seen = (X - centre) / scale, []
    model = estimator(kind, solver=solver, learning_rate=0.004, l2=l2, max_iter=4, tol=0)
    model.set_params(standardize=bool(standardize), fit_intercept=bool(intercept), shuffle=False)
    model.set_params(batch_size=1 if solver == "batch" else batch_size)
    model.set_params(callback=lambda *step: seen.append(step)).fit(container(X), y)

    iterates = list(textbook(kind, Z, y, 0.004, l2, 4, batch_size, intercept))
    costs = [Objective(kind, Z, y, l2=l2).cost(iterate) for iterate in iterates]
    assert [step[0] for step in seen] == [1, 2, 3, 4]
    assert [step[1] for step in seen] == model.history_["cost"] == pytest.approx(costs, rel=1e-12)
    for (*_, coef), iterate in zip(seen, iterates, strict=True):
        slopes = iterate[:, 1:] / scale
        expected = np.c_[iterate[:, 0] - slopes @ centre, slopes]
        assert_close(np.atleast_2d(coef), expected[:, 1 - intercept :], 1e-12)
    assert_close(theta(model), expected, 1e-12)


def excess(kind, model, *data):
    """How far the model's last cost is above the optimum, as a share."""
    exact = estimator(kind, l2=model.l2, standardize=model.standardize).fit(*data)
    return model.history_["cost"][-1] / exact.history_["cost"][-1] - 1


def raw_data(kind, form):
    X, y = matrix(kind, 3000, 6)
    X = X * np.geomspace(1e-3, 1e5, 6) + [0, 0, 2000, 0, 0, 1.7e9]
    if form == "sorted":
        return X[np.argsort(y)], np.sort(y)
    if form == "weighted":
        return X, y, np.random.default_rng(0).geometric(0.02, 3000)
    if form == "table":
        return table(kind, 3000), "y"
    return words(kind, 3000, 200) if form == "sparse" else (X, y)


@pytest.mark.parametrize("form", ["plain", "sorted", "weighted", "table", "sparse"])
@pytest.mark.parametrize("l2", [0, 20])
@pytest.mark.parametrize("kind", KINDS)
def test_default_rate_needs_no_tuning(kind, l2, form):
    data, l2 = raw_data(kind, form), l2 or (form == "sparse") * 1.0
    for solver, allowed in (("batch", 1e-8), ("online", 0.01)):
        model = estimator(kind, solver=solver, l2=l2).fit(*data)
        assert model.converged_
        assert -1e-10 < excess(kind, model, *data) < allowed


@pytest.mark.parametrize("batch_size", [16, 500])
@pytest.mark.parametrize("kind", ["linear", "softmax"])
def test_default_rate_in_batches(kind, batch_size):
    data = raw_data(kind, "plain")
    assert (
        excess(kind, estimator(kind, solver="online", batch_size=batch_size).fit(*data), *data)
        < 0.01
    )


@pytest.mark.parametrize("kind", ["linear", "binary"])
def test_one_pass_over_a_million_rows(kind):
    X, y = matrix(kind, 1_000_000, 5)
    X *= np.geomspace(1e-2, 1e4, 5)
    optimum = estimator(kind).fit(X, y).history_["cost"][-1]
    order, one_pass = np.argsort(y), estimator(kind, solver="online", max_iter=1, tol=0)
    assert one_pass.fit(X[order], y[order]).history_["cost"][-1] < 1.005 * optimum
    assert Objective(kind, X, y).cost(theta(estimator(kind).partial_fit(X, y))) < 1.005 * optimum


def test_sorted_file_is_shuffled_across_blocks(tmp_path):
    table("binary", 200_000).sort_values(["y", "age"]).to_parquet(
        path := tmp_path / "sorted.parquet"
    )
    model = LogisticRegression(solver="online", max_iter=1, tol=0, read={"memory": "1MB"})
    assert excess("binary", model.fit(path, "y"), path, "y") < 0.01


@pytest.mark.parametrize("order", ["sorted", "alternating"])
def test_matrix_is_shuffled_where_it_lies(order):
    X, y = matrix("binary", 150_001, 5)
    rows = np.lexsort((X[:, 0], y))
    if order == "alternating":
        rows = rows[np.argsort(np.arange(len(rows)) % 75_001, kind="stable")]
    X, y = X[rows], y[rows]
    model = LogisticRegression(solver="online", max_iter=1, tol=0).fit(X, y)
    assert excess("binary", model, X, y) < 0.005


def test_a_shuffled_pass_takes_every_row_once():
    # Steps this short simply add up, whatever their order.
    rows = 140_003
    X, y = np.eye(4)[np.arange(rows) % 4], np.random.default_rng(0).normal(1, 1, rows)
    settings = {"learning_rate": 1e-14, "standardize": False, "fit_intercept": False}
    model = LinearRegression(solver="online", max_iter=1, tol=0, **settings).fit(X, y)
    np.testing.assert_allclose(model.coef_, 1e-14 * (y @ X), rtol=1e-8)


def test_default_rate_is_safe_under_lopsided_weights():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 2))
    y = coin(rng, X.sum(axis=1))
    data = X, y, np.where(y, rng.integers(1, 5000, 100), 100)
    assert excess("binary", LogisticRegression(solver="online").fit(*data), *data) < 0.01


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("solver", ["batch", "online"])
def test_default_rate_is_unaffected_by_units(solver, standardize):
    X, y = matrix("binary")
    units = np.array([1e-5, 1, 1e3, 1e8])
    model = LogisticRegression(solver=solver, standardize=standardize, max_iter=5, tol=0)
    assert_close(model.fit(X * units, y).coef_ * units, model.fit(X, y).coef_)


def test_shuffling_follows_the_seed():
    X, y = matrix("linear")
    fits = [LinearRegression(solver="online", random_state=seed).fit(X, y) for seed in (1, 1, 2)]
    assert fits[0].coef_.tolist() == fits[1].coef_.tolist() != fits[2].coef_.tolist()


@pytest.mark.parametrize("tol", [None, 0])
@pytest.mark.parametrize("rate", [3.0, 1e4, 1e200])
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("solver", ["batch", "online"])
def test_divergence_suggests_a_rate_that_works(solver, standardize, rate, tol):
    X, y = matrix("linear")
    model = LinearRegression(solver=solver, standardize=standardize, learning_rate=rate, tol=tol)
    with pytest.raises(DivergenceError) as caught:
        model.fit(X, y)
    assert not hasattr(model, "coef_")
    assert f"{caught.value.suggested_rate:g}" in str(caught.value)
    model.set_params(learning_rate=caught.value.suggested_rate, tol=0, max_iter=200).fit(X, y)
    assert model.score(X, y) > 0.5


@pytest.mark.parametrize("solver", ["batch", "online"])
@pytest.mark.parametrize("kind", ["binary", "softmax"])
def test_logistic_divergence(kind, solver):
    X, y = matrix(kind)
    model = estimator(kind, solver=solver, learning_rate=1000, max_iter=50, tol=0)
    with pytest.raises(DivergenceError) as caught:
        model.fit(X, y)
    assert (
        excess(kind, model.set_params(learning_rate=caught.value.suggested_rate).fit(X, y), X, y)
        < 0.2
    )


@pytest.mark.parametrize("solver", ["auto", "batch", "online"])
class TestStopping:
    def test_zero_tolerance_runs_exactly_the_limit(self, solver):
        model = LogisticRegression(solver=solver, tol=0, max_iter=37).fit(*matrix("binary"))
        assert model.n_iter_ == len(model.history_["cost"]) == 37
        assert not notes(model)

    def test_callback(self, solver):
        seen = []
        model = LogisticRegression(solver=solver, callback=lambda *s: seen.append(s) or s[0] == 2)
        model.fit(*matrix("binary"))
        assert model.n_iter_ == len(seen) == 2
        assert_close(seen[-1][2], theta(model)[0], 1e-12)

    def test_stop_cost(self, solver):
        data, model = matrix("binary"), LogisticRegression(solver=solver, tol=0, max_iter=3)
        costs = model.fit(*data).history_["cost"]
        model.set_params(tol=None, max_iter=None, stop_cost=min(costs[:2]) + 1e-12).fit(*data)
        assert model.history_["cost"] == costs[: 1 + np.argmin(costs[:2])]


@pytest.mark.parametrize("solver", ["batch", "online"])
def test_sweep(solver):
    X, y = matrix("linear")
    asked = LinearRegression(solver=solver)
    sweep = sweep_learning_rates(asked, X, y, steps=60)
    curves = {curve["rate"]: curve for curve in sweep["curves"]}
    assert list(curves) == [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10]
    assert sweep["optimum"] == pytest.approx(LinearRegression().fit(X, y).history_["cost"][-1])
    assert [curves[rate]["diverged"] for rate in (0.001, 0.03, 3, 10)] == [False, False, True, True]
    assert vars(asked) == vars(LinearRegression(solver=solver))

    best = curves[sweep["recommended"]]
    assert best["gap"] < 0.01 * sweep["optimum"]
    asked.set_params(learning_rate=best["rate"], max_iter=60, tol=0)
    assert best["cost"] == pytest.approx(asked.fit(X, y).history_["cost"], rel=1e-12)


def test_sweep_recommends_nothing_if_every_rate_diverges():
    assert (
        sweep_learning_rates(LinearRegression(), *matrix("linear"), rates=[50])["recommended"]
        is None
    )
