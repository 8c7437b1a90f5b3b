"""Fits reach the optimum of the documented objective."""

import numpy as np
import pytest
from sklearn import linear_model
from sklearn.datasets import load_diabetes, load_digits
from sklearn.decomposition import PCA
from sklearn.multiclass import OneVsRestClassifier
from support import (
    KINDS,
    Objective,
    assert_close,
    design,
    deviations,
    estimator,
    figures,
    matrix,
    stats,
    table,
    theta,
    words,
)

from leastwise import LinearRegression, LogisticRegression


def make_weights(name, rows):
    rng = np.random.default_rng(1)
    return {"none": None, "counts": rng.integers(0, 5, rows), "shares": rng.random(rows)}[name]


@pytest.mark.parametrize("weights", ["none", "counts", "shares"])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("l2", "standardize"), [(0, "auto"), (7, "auto"), (7, False)])
@pytest.mark.parametrize("kind", KINDS)
def test_smooth_objective(kind, l2, standardize, intercept, weights):
    X, y = matrix(kind)
    X[:, 3] = X[:, 3] > X[:, 3].mean()
    weights = make_weights(weights, len(y))
    model = estimator(kind, l2=l2, standardize=standardize, fit_intercept=intercept)
    model.fit(X, y, weights)
    scale = deviations(X, weights) if standardize else 1.0
    objective = Objective(kind, X, y, weights, l2, 0, scale, intercept)

    assert model.converged_
    assert np.abs(objective.newton_step(theta(model))).max() < 1e-8
    assert model.history_["cost"][-1] == pytest.approx(objective.cost(theta(model)), rel=1e-10)
    assert len(model.history_["cost"]) == model.n_iter_
    assert intercept or not np.any(model.intercept_)


@pytest.mark.parametrize("weights", ["none", "shares"])
@pytest.mark.parametrize(("l2", "standardize", "intercept"), [(0, True, True), (3, False, False)])
@pytest.mark.parametrize("kind", KINDS)
def test_l1_meets_the_optimality_conditions(kind, l2, standardize, intercept, weights):
    X, y = matrix(kind, columns=12)
    l1 = 25 if kind == "linear" else 12
    weights = make_weights(weights, len(y))
    model = estimator(kind, l1=l1, l2=l2, standardize=standardize, fit_intercept=intercept)
    model.fit(X, y, weights)
    scale = deviations(X, weights) if standardize else 1.0
    objective = Objective(kind, X, y, weights, l2, l1, scale, intercept)

    assert model.converged_
    assert objective.violation(theta(model)) < 1e-7
    assert model.history_["cost"][-1] == pytest.approx(objective.cost(theta(model)), rel=1e-10)
    assert 0 < np.count_nonzero(model.coef_) < model.coef_.size
    selected = np.array(model.term_names_)[np.atleast_2d(model.coef_).any(axis=0)]
    assert model.summary().to_dict()["selected"] == selected.tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_penalty_sees_raw_powers_and_every_level(kind):
    frame = table(kind)
    model = estimator(kind, l2=2, degree=2).fit(frame, "y")
    X = design(frame, model.term_names_)
    assert {"city=Lima", "city=Oslo", "city=Pune", "age^2", "age*income"} < set(model.term_names_)
    assert Objective(kind, X, frame["y"], l2=2, scale=deviations(X)).gap(theta(model)) < 1e-12


@pytest.mark.parametrize("standardize", ["auto", True])
@pytest.mark.parametrize("kind", ["linear", "binary"])
def test_sparse_columns_are_scaled_only_on_request(kind, standardize):
    X, y = words(kind, 300, 20, 4)
    model = estimator(kind, l2=5, standardize=standardize).fit(X, y)
    scale = deviations(X.toarray()) if standardize is True else 1.0
    assert Objective(kind, X, y, l2=5, scale=scale).gap(theta(model)) < 1e-12
    assert model.summary().to_dict()["standardized"] is (standardize is True)


@pytest.mark.parametrize("kind", ["binary", "softmax", "ovr"])
@pytest.mark.parametrize("class_weight", ["balanced", {0: 4.0, 1: 0.5}])
def test_class_weights_weigh_the_loss_but_not_the_scaling(kind, class_weight):
    X, y = matrix(kind)
    counts = np.bincount(y)
    by_class = len(y) / len(counts) / counts if class_weight == "balanced" else np.r_[4, 0.5, 1]
    model = estimator(kind, l2=9, class_weight=class_weight).fit(X, y)
    assert Objective(kind, X, y, by_class[y], 9, 0, deviations(X)).gap(theta(model)) < 1e-12


@pytest.mark.parametrize("settings", [{"l2": 1}, {"l1": 1}, {"pca": 2}, {"solver": "batch"}])
@pytest.mark.parametrize("kind", ["linear", "binary"])
def test_only_plain_fits_have_standard_errors(kind, settings):
    model = estimator(kind, **settings).fit(*matrix(kind))
    for key in ("se", "statistic", "p", "low", "high"):
        assert np.isnan(figures(model, key)).all()
    assert stats(model)["aic"] is None


@pytest.fixture(scope="module")
def diabetes():
    return load_diabetes(return_X_y=True, scaled=False)


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(return_X_y=True)
    return X[:600] / 16, y[:600]


@pytest.mark.parametrize(("l1", "l2"), [(0, 30), (2000, 0), (40, 0), (500, 80)])
def test_diabetes_agrees_with_scikit_learn(diabetes, l1, l2):
    X, y = diabetes
    peer = linear_model.Ridge(l2)
    if l1:
        peer = linear_model.ElasticNet(
            (l1 + l2) / len(y), l1_ratio=l1 / (l1 + l2), tol=1e-14, max_iter=10**6
        )
    peer.fit(X, y)
    model = LinearRegression(l1=l1, l2=l2, standardize=False).fit(X, y)
    assert_close(theta(model), theta(peer))
    np.testing.assert_array_equal(model.coef_ == 0, peer.coef_ == 0)


@pytest.mark.parametrize("multiclass", ["softmax", "ovr"])
def test_digits_agree_with_scikit_learn(digits, multiclass):
    X, y = digits
    peer = linear_model.LogisticRegression(C=0.5, solver="newton-cg", tol=1e-11)
    peer = (OneVsRestClassifier(peer) if multiclass == "ovr" else peer).fit(X, y)
    model = LogisticRegression(l2=2, standardize=False, multiclass=multiclass, tol=1e-15).fit(X, y)
    assert_close(model.predict_proba(X), peer.predict_proba(X), 1e-6)
    np.testing.assert_array_equal(model.predict(X), peer.predict(X))


@pytest.mark.parametrize("kind", ["softmax", "ovr"])
def test_digits_under_l1(digits, kind):
    X, y = digits
    model = estimator(kind, l1=1, standardize=False).fit(X, y)
    assert model.converged_
    assert Objective(kind, X, y, l1=1).violation(theta(model)) < 1e-6


@pytest.mark.parametrize("pca", [1, 4, 10, 0.9])
@pytest.mark.parametrize("standardize", [True, False])
def test_pca_regression_agrees_with_scikit_learn(diabetes, pca, standardize):
    X, y = diabetes
    Z = X / X.std(axis=0, ddof=1) if standardize else X
    components = PCA(pca, svd_solver="full").fit(Z)
    peer = linear_model.LinearRegression(tol=0).fit(components.transform(Z), y)
    model = LinearRegression(pca=pca, standardize=standardize).fit(X, y)
    assert_close(model.predict(X), peer.predict(components.transform(Z)))
    assert_close(model.intercept_ + X @ model.coef_, model.predict(X))
    assert_close(model.explained_variance_ratio_, components.explained_variance_ratio_)


def test_logistic_pca_agrees_with_scikit_learn(digits):
    X, y = digits
    reduced = PCA(8, svd_solver="full").fit_transform(X)
    peer = linear_model.LogisticRegression(solver="newton-cg", tol=1e-11).fit(reduced, y)
    model = LogisticRegression(pca=8, l2=1, standardize=False).fit(X, y)
    assert_close(model.predict_proba(X), peer.predict_proba(reduced), 1e-6)


@pytest.mark.parametrize("l2", [0, 1])
@pytest.mark.parametrize("seed", range(6))
def test_outliers_that_mislead_the_first_guess(seed, l2):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(200, 3))
    y = (X[:, 0] + 0.4 * rng.normal(size=200) > 1).astype(int)
    X[:2, 0], y[:2] = [-12, 9], [1, 0]
    model = estimator("binary", l2=l2, standardize=False).fit(X, y)
    assert model.converged_
    assert Objective("binary", X, y, l2=l2).gap(theta(model)) < 1e-10
