"""A huge cell or column must not make a fit stop short of its optimum."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.model_selection import KFold
from support import assert_close, coin, estimator, matrix, words

from leastwise import FitWarning, LinearRegression

# Each takes another method: a Hessian, one from a sample, none, and the span of the rows.
SHAPES = {
    "small": lambda kind: matrix(kind),
    "tall": lambda kind: matrix(kind, 40_000, 10),
    "sparse": lambda kind: words(kind, 2000, 13_000),
    "wide": lambda kind: matrix(kind, 60, 400),
}


@pytest.mark.parametrize("size", [1e10, 1e14])
@pytest.mark.parametrize("penalty", ["l1", "l2"])
@pytest.mark.parametrize("kind", ["binary", "softmax"])
@pytest.mark.parametrize("shape", SHAPES)
def test_an_outlier_with_no_loss_changes_nothing(shape, kind, penalty, size):
    X, y = SHAPES[shape](kind)
    settings = {penalty: 1, "standardize": False}
    plain = estimator(kind, **settings).fit(X, y)
    outlier = np.zeros((1, X.shape[1]))
    outlier[0, np.abs(plain.coef_).max(axis=0).argmax()] = size
    more = sparse.vstack([X, outlier]) if shape == "sparse" else np.r_[X, outlier]
    model = estimator(kind, **settings).fit(more, np.r_[y, plain.predict(outlier)])
    assert model.converged_
    assert np.abs(model.predict_proba(X) - plain.predict_proba(X)).max() < 2e-3


@pytest.mark.parametrize("penalty", ["l1", "l2"])
@pytest.mark.parametrize("kind", ["binary", "softmax", "ovr"])
def test_a_fold_is_not_misled_by_the_one_that_held_an_outlier_out(kind, penalty):
    X, y = matrix(kind, 1000, 3)
    settings = {penalty: [0.1, 10], "standardize": False}
    X[0, 0] = 1e9
    y[0] = (estimator(kind).fit(X[1:], y[1:]).predict(X[:1])[0] + 1) % (y.max() + 1)
    folds = list(KFold(3).split(X))

    def scores(splits):
        return estimator(kind, cv=splits, **settings).fit(X, y).cv_results_["fold_scores"]

    assert_close(scores(folds)[:, 1:], np.hstack([scores([fold]) for fold in folds[1:]]), 1e-5)


def test_a_huge_column_hides_no_other_in_wide_data():
    X, y = matrix("linear", 60, 400)
    huge = X * np.r_[1e14, np.ones(399)]
    model = LinearRegression(l2=1, standardize=False).fit(huge, y)
    # Its penalty is as good as none, like the intercept's.
    terms = np.c_[np.ones(60), X]
    best = np.linalg.solve(terms.T @ terms + np.diag(np.arange(401) > 1), terms.T @ y)
    assert_close(model.coef_[1:], best[2:], 1e-6)


@pytest.mark.parametrize(("solver", "steps"), [("online", 20), ("batch", None)])
def test_descent_that_an_outlier_holds_back_says_so(solver, steps):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 4))
    y = coin(rng, X @ [2, 1, 0, -1])
    X[0, 0], y[0] = 1e10, 1
    with pytest.warns(FitWarning, match="short of"):
        assert not estimator("binary", solver=solver, max_iter=steps).fit(X, y).converged_


@pytest.mark.parametrize("penalty", ["l1", "l2"])
@pytest.mark.parametrize("kind", ["linear", "binary"])
def test_the_time_between_two_huge_columns_is_found_without_a_hessian(kind, penalty):
    rng = np.random.default_rng(0)
    X = words(kind, 2000, 13_000)[0]
    start, length = rng.normal(size=(2, 2000))
    y = length + rng.normal(size=2000) if kind == "linear" else coin(rng, 2 * length)

    def cost(*columns):
        terms = sparse.hstack([1e4 * np.column_stack(columns), X], format="csr")
        return estimator(kind, **{penalty: 1}).fit(terms, y).history_["cost"][-1]

    assert cost(1e7 * start, 1e7 * start + length) == pytest.approx(cost(start, length), 1e-6)
