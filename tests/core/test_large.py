"""Shapes that take the fast paths, and data made to fool a start from a sample."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.sparse.linalg import svds
from sklearn.linear_model import Lasso
from support import (
    KINDS,
    Objective,
    assert_close,
    coin,
    deviations,
    estimator,
    figures,
    matrix,
    note_kinds,
    notes,
    outcome,
    theta,
    words,
)

from leastwise import FitWarning, LinearRegression, LogisticRegression
from leastwise.solvers import lasso


def awkward(name, kind, rows=100_000, columns=12):
    rng, weights = np.random.default_rng(11), None
    X = rng.normal(size=(rows, columns))
    y = outcome(kind, rng, X, 1.5)
    if name == "sorted":
        order = np.lexsort((X[:, 0], y))
        X, y = X[order], y[order]
    elif name == "periodic":
        for column, period in enumerate([2, 10, 16, 64, 1000]):
            X[::period, column] *= -30
    elif name == "heavy tails":
        X[:, :4] /= rng.normal(size=(rows, 4))
    elif name == "weights":
        weights = 10 ** rng.normal(0, 1.5, rows)
    elif name == "rare column":
        rare = np.concatenate([np.flatnonzero(y == k)[500:502] for k in np.unique(y)[:3]] or [[]])
        X[:, 0] = np.isin(np.arange(rows), [*rare, 4321, 77_777])
    elif name == "late change":
        X[-300:] *= 40
    return X, y, weights


@pytest.mark.parametrize("l2", [0, 1])
@pytest.mark.parametrize("kind", ["binary", "softmax"])
@pytest.mark.parametrize(
    "name", ["sorted", "periodic", "heavy tails", "weights", "rare column", "late change"]
)
def test_sample_cannot_fool_convergence(name, kind, l2):
    X, y, weights = awkward(name, kind)
    model = estimator(kind, l2=l2, standardize=False).fit(X, y, weights)
    objective = Objective(kind, X, y, weights, l2)
    step = objective.newton_step(theta(model))
    assert model.converged_
    assert note_kinds(model) <= {"weights"}
    assert -np.vdot(step, objective.gradient(theta(model))) < 2e-10 * objective.value(theta(model))
    assert l2 or np.abs(step[:, 1:] * deviations(X, weights)).max() < 1e-8


def test_class_of_five_in_a_million():
    X = np.random.default_rng(0).normal(size=(1_000_000, 3))
    y = np.isin(np.arange(len(X)), np.flatnonzero(X[:, 0] > 1)[7::35_000])
    model = LogisticRegression().fit(X, y)
    assert (y.sum(), model.converged_, notes(model)) == (5, True, [])
    assert np.abs(Objective("binary", X, y).newton_step(theta(model))).max() < 1e-8


def test_level_of_five_in_a_million():
    rng = np.random.default_rng(1)
    x, codes = rng.normal(size=1_000_000), rng.integers(0, 2, 1_000_000)
    y, rare = coin(rng, x + codes), np.arange(5) * 199_999 + 17
    codes[rare], y[rare] = 2, [1, 1, 1, 1, 0]
    frame = pd.DataFrame({"x": x, "group": pd.Categorical.from_codes(codes, ["a", "b", "c"])})
    model = LogisticRegression().fit(frame, y)
    assert (model.converged_, notes(model)) == (True, [])
    objective = Objective("binary", np.c_[x, codes == 1, codes == 2], y)
    assert np.abs(objective.newton_step(theta(model))).max() < 1e-8


@pytest.mark.parametrize(
    ("kind", "rows", "columns", "dtype"),
    [
        ("binary", 60_000, 120, "float64"),
        ("binary", 60_000, 120, "float32"),
        ("binary", 4000, 600, "float64"),
        ("linear", 3000, 900, "float64"),
        ("softmax", 8000, 150, "float64"),
        ("ovr", 8000, 200, "float64"),
    ],
)
def test_approximate_curvature_reaches_the_optimum(kind, rows, columns, dtype):
    X, y = matrix(kind, rows, columns)
    X = (X * np.geomspace(1e-2, 1e3, columns)).astype(dtype)
    model = estimator(kind, l2=1, standardize=False).fit(X, y)
    assert model.converged_
    assert Objective(kind, X.astype(float), y, l2=1).gap(theta(model)) < 1e-8


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_matrix_free_fit_of_many_sparse_terms(kind, standardize):
    X, y = words(kind, 3000, 20_000)
    model = estimator(kind, l2=2, standardize=standardize).fit(X, y)
    variance = (X.power(2).sum(axis=0) - X.sum(axis=0) ** 2 / 3000) / 2999
    scale = np.sqrt(np.where(variance > 0, variance, 1)) if standardize else 1.0
    objective = Objective(kind, X, y, l2=2, scale=scale)
    # The objective is at least as curved as its penalty, which bounds the gap.
    slopes = objective.gradient(theta(model)) ** 2 / np.r_[100, objective.ridge[1:]]
    assert model.converged_
    assert slopes.sum() / 2 < 2e-8 * objective.value(theta(model))


@pytest.mark.parametrize(
    "settings",
    [
        {"l2": 2},
        {"l2": 20, "standardize": True},
        {"l2": 2, "fit_intercept": False},
        {"l1": 1, "l2": 1, "standardize": True},
        {"l2": [1, 30], "cv": 3},
    ],
    ids=str,
)
@pytest.mark.parametrize("kind", KINDS)
def test_empty_columns_change_nothing(kind, settings):
    X, y = words(kind, 500, 150)
    X = sparse.hstack([X, 1e3 + np.arange(500)[:, None] % 7], format="csr")
    weights, places = np.arange(500) % 3, 5 + 200 * np.arange(151)
    spread = sparse.csr_array((X.data, places[X.indices], X.indptr), shape=(500, 40_000))
    steps = []
    wide = estimator(kind, callback=lambda *step: steps.append(step[2]), **settings)
    wide.fit(spread, y, weights)
    narrow = estimator(kind, **settings).fit(X, y, weights)
    assert wide.converged_
    assert_close(wide.coef_[..., places], narrow.coef_, 1e-4)
    assert not np.delete(wide.coef_, places, axis=-1).any()
    assert_close(wide.intercept_, narrow.intercept_, 1e-4)
    assert steps[-1].shape[-1] == 40_000 + wide.fit_intercept


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_far_more_columns_than_rows(kind, intercept, container):
    X, y = matrix(kind, 40, 2000)
    weights = np.arange(40) % 4
    model = estimator(kind, l2=30, standardize=True, fit_intercept=intercept)
    model.fit(container(X), y, weights)
    objective = Objective(kind, X, y, weights, 30, 0, deviations(X, weights), intercept)
    assert model.converged_
    assert np.abs(objective.gradient(theta(model))).max() < 1e-6


@pytest.mark.parametrize("by_orthants", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_l1_on_many_sparse_terms(kind, by_orthants, monkeypatch):
    monkeypatch.setattr(lasso, "MAX_SPARSE_WORKING_SET", 20 if by_orthants else 10_000)
    X, y = words(kind, 800, 1600)
    model = estimator(kind, l1=2).fit(X, y)
    assert model.converged_
    assert 20 < np.count_nonzero(model.coef_) < model.coef_.size / 2
    assert Objective(kind, X, y, l1=2).violation(theta(model)) < (1e-3 if by_orthants else 1e-6)


def test_l1_without_a_hessian_is_within_tolerance_though_terms_can_replace_each_other():
    X, y = words("linear", 1000, 8000)
    found = LinearRegression(l1=0.5).fit(X, y)
    best = Lasso(0.5 / len(y), tol=1e-10, max_iter=10**6).fit(sparse.csc_matrix(X.toarray()), y)
    costs = [
        0.5 * np.square(model.predict(X) - y).sum() + 0.5 * np.abs(model.coef_).sum()
        for model in (found, best)
    ]
    assert found.converged_
    assert costs[0] == pytest.approx(costs[1], 1e-8)


@pytest.mark.parametrize(("rows", "columns"), [(50, 800), (2500, 4000)])
def test_components_without_a_gram_matrix(rows, columns):
    X, y = words("linear", rows, columns, 20)
    centre = X.mean(axis=0)
    operator = sparse.linalg.aslinearoperator
    centred = operator(X) - operator(np.ones((rows, 1))) @ operator(centre[None])
    left = svds(centred, 3, v0=np.random.default_rng(0).random(rows))[0]
    model = LinearRegression(pca=3).fit(X, y)
    assert_close(model.predict(X), y.mean() + left @ (left.T @ y), 1e-7)


def test_category_of_100_000_levels():
    rng = np.random.default_rng(2)
    codes = np.arange(300_000) % 100_000
    y = rng.normal(size=100_000)[codes] + rng.normal(size=300_000)
    shops = pd.Categorical.from_codes(codes, [f"s{k:05}" for k in range(100_000)])
    frame, means = pd.DataFrame({"shop": shops}), np.bincount(codes, y) / 3
    assert_close(LinearRegression(l2=1).fit(frame, y).coef_, 0.75 * (means - y.mean()), 1e-4)
    plain = LinearRegression().fit(frame, y)
    assert_close(plain.predict(frame), means[codes], 1e-4)
    assert note_kinds(plain) == {"no_standard_errors"}


def test_least_norm_fit_of_many_sparse_rows():
    X, y = words("linear", 6500, 30_000, 12)
    with pytest.warns(FitWarning, match="30,001 terms"):
        model = LinearRegression().fit(X, y)
    assert model.converged_
    assert_close(model.predict(X), y, 1e-5)
    assert np.isnan(figures(model, "se")).all()


def peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="module")
def tall():
    X = np.random.default_rng(3).random((200_000, 60))
    X.flags.writeable = False
    return X


@pytest.mark.parametrize(
    ("kind", "settings", "form"),
    [
        ("linear", {}, "plain"),
        ("linear", {}, "offset"),
        ("linear", {}, "weighted"),
        ("linear", {"l1": "cv"}, "plain"),
        ("linear", {"pca": 30}, "plain"),
        ("binary", {}, "plain"),
        ("binary", {"l2": 1}, "fortran"),
        ("binary", {"l2": 1}, "float32"),
        ("binary", {"l1": 100}, "plain"),
        ("binary", {"solver": "online", "max_iter": 1, "tol": 0}, "plain"),
        ("softmax", {"l2": 1}, "plain"),
    ],
    ids=str,
)
def test_fit_makes_no_copy_of_the_matrix(tall, kind, settings, form):
    y = outcome(kind, np.random.default_rng(4), tall)
    change = {"offset": lambda X: X + 1e4, "fortran": np.asfortranarray, "float32": np.float32}
    X = change.get(form, np.asarray)(tall)
    weights = np.arange(len(y)) % 3 if form == "weighted" else None
    model = estimator(kind, n_jobs=1, **settings)
    model.fit(X[:1000], y[:1000])  # So that imports are not counted.
    allowed = X.nbytes / 4 + 16e6 + 8 * len(y) * (6 if kind == "softmax" else 3)
    assert peak_bytes(lambda: model.fit(X, y, weights)) < allowed


@pytest.mark.parametrize(
    "settings", [{"l2": 1}, {"l2": 1, "standardize": True}, {"l1": 5}], ids=str
)
def test_sparse_memory_follows_non_zeros_and_terms(settings):
    X, y = words("binary", 10_000, 40_000)
    model = LogisticRegression(n_jobs=1, **settings)
    assert peak_bytes(lambda: model.fit(X, y)) < 16e6 + 50 * X.nnz + 500 * X.shape[1]
