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


def cost(kind, X, y, **settings):
    model = estimator(kind, standardize=False, **settings).fit(X, y)
    assert model.converged_
    return model.history_["cost"][-1]


def beside(columns, X):
    columns = np.column_stack(columns)
    return sparse.hstack([columns, X], format="csr") if sparse.issparse(X) else np.c_[columns, X]


def graded(kind, rng, scores):
    noisy = scores + rng.logistic(size=len(scores))
    return noisy if kind == "linear" else np.digitize(noisy, [0] if kind == "binary" else [-1, 1])


@pytest.mark.parametrize("size", [1e6, 1e9])
@pytest.mark.parametrize("penalty", ["l1", "l2"])
@pytest.mark.parametrize("kind", ["linear", "binary", "softmax"])
@pytest.mark.parametrize("shape", ["small", "tall", "sparse"])
def test_the_time_between_two_huge_columns_is_found(shape, kind, penalty, size):
    rng, X = np.random.default_rng(0), SHAPES[shape](kind)[0]
    start, length = rng.normal(size=(2, X.shape[0]))
    y, start = graded(kind, rng, start + 2 * length), size * (start + 5)
    end = start + length
    # The length takes opposite coefficients on both, and the start next to none.
    share = 2 if penalty == "l1" else 2**0.5
    plain = beside([start / size * 1e7 - 5e7, (end - start) / share], X)
    found = cost(kind, beside([start, end], X), y, **{penalty: 1})
    assert found == pytest.approx(cost(kind, plain, y, **{penalty: 1}), 1e-7)


@pytest.mark.parametrize("penalty", ["l1", "l2"])
@pytest.mark.parametrize("kind", ["linear", "binary", "softmax"])
@pytest.mark.parametrize("shape", ["small", "sparse"])
def test_a_huge_code_for_missing_does_not_tie_its_columns(shape, kind, penalty):
    rng, X = np.random.default_rng(0), SHAPES[shape](kind)[0]
    values, gone = rng.normal(size=(3, X.shape[0])), rng.random(X.shape[0]) < 0.05
    y = graded(kind, rng, values[0] - values[1])
    # Past a few thousand, the code's size changes next to nothing.
    usual, huge = (
        cost(kind, beside(np.where(gone, code, values), X), y, **{penalty: 1})
        for code in (1e5, 1e10)
    )
    assert huge == pytest.approx(usual, 1e-5)


@pytest.mark.parametrize("penalty", ["l1", "l2"])
@pytest.mark.parametrize("kind", ["linear", "binary", "ovr", "softmax"])
@pytest.mark.parametrize("shape", ["small", "sparse"])
def test_a_huge_row_that_goes_against_the_rest_only_pins_its_own_score(shape, kind, penalty):
    X, y = SHAPES[shape](kind)
    row = sparse.csr_array(X)[[0]]
    if kind != "linear":
        predicted = (
            estimator(kind, standardize=False, **{penalty: 1}).fit(X, y).predict(X[:1] * 1e6)
        )
    target = np.r_[y, 0.0 if kind == "linear" else (predicted[0] + 1) % (y.max() + 1)]

    def with_row(size):
        more = sparse.vstack([X, size * row], format="csr")
        return cost(kind, more if shape == "sparse" else more.toarray(), target, **{penalty: 1})

    assert with_row(1e9) == pytest.approx(with_row(1e6), 1e-5)


def test_a_copy_of_a_column_with_an_outlier_only_shares_its_penalty():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(40, 2))
    y = np.argsort(np.argsort(X.sum(axis=1) + rng.normal(size=40))) * 7 // 40
    X[0, 0] = 1e13
    settings = {"l2": 1, "fit_intercept": False}
    alone = cost("softmax", X * [2**0.5, 1], y, **settings)
    assert cost("softmax", np.c_[X, X[:, 0]], y, **settings) == pytest.approx(alone, 1e-6)


@pytest.mark.filterwarnings("ignore::leastwise.FitWarning")
@pytest.mark.parametrize("size", [1e6, 1e8, 1e11, 1e13])
@pytest.mark.parametrize("intercept", [False, True])
def test_wide_data_with_a_huge_row_are_fitted_perfectly_or_not_converged(intercept, size):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100, 1000)), rng.normal(size=100)
    X[0] *= size
    model = LinearRegression(fit_intercept=intercept).fit(X, y)
    assert model.converged_ == (np.abs(model.predict(X) - y).max() < 1e-5) == (size < 1e9)


def test_a_huge_row_in_too_many_terms_to_examine_says_so():
    X, y = matrix("linear", 100, 1000)
    X[0] *= 1e11
    with pytest.warns(FitWarning, match="could be confirmed"):
        assert not LinearRegression(l2=1, standardize=False).fit(X, y).converged_


def test_a_negligible_penalty_drops_no_term_that_it_holds():
    X, y = matrix("linear", 20, 150)
    X[:, :2] = 1e12 * (X[:, :1] + 20) + [0, 30] * X[:, 1:2]
    model = LinearRegression(l2=0.01, standardize=False).fit(X, y)
    assert model.coef_.all()
