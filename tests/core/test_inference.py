"""The summary's figures, against statsmodels."""

import json

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import softmax
from support import KINDS, design, estimator, figures, matrix, note_kinds, stats, table, theta

from leastwise import LinearRegression, LogisticRegression

FRACTIONS = np.random.default_rng(5).uniform(0.2, 3, 300)


def assert_same_terms(model, peer):
    low, high = np.asarray(peer.conf_int()).reshape(-1, 2).T
    expected = {"coef": peer.params, "se": peer.bse, "statistic": peer.tvalues, "p": peer.pvalues}
    for key, values in (expected | {"low": low, "high": high}).items():
        tolerance = 1e-6 if key == "p" else 1e-7
        np.testing.assert_allclose(
            figures(model, key), np.ravel(values, "F"), tolerance, err_msg=key
        )


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("solver", ["auto", "normal", "newton"])
def test_linear(solver, intercept):
    X, y = matrix("linear")
    model = LinearRegression(solver=solver, fit_intercept=intercept).fit(X, y)
    peer = sm.OLS(y, sm.add_constant(X) if intercept else X).fit()
    assert_same_terms(model, peer)
    expected = {
        "r_squared": peer.rsquared,
        "adjusted_r_squared": peer.rsquared_adj,
        "residual_standard_error": peer.scale**0.5,
        "f_statistic": peer.fvalue,
        "deviance": peer.ssr,
        "log_likelihood": peer.llf,
        "aic": peer.aic + 2,  # R counts the error variance as a parameter.
        "df_residual": peer.df_resid,
    }
    assert {key: stats(model)[key] for key in expected} == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("kind", ["binary", "softmax"])
def test_logistic(kind, intercept):
    X, y = matrix(kind)
    model = LogisticRegression(fit_intercept=intercept).fit(X, y)
    peer = (sm.Logit if kind == "binary" else sm.MNLogit)(y, sm.add_constant(X) if intercept else X)
    peer = peer.fit(disp=0, tol=1e-13)
    assert_same_terms(model, peer)
    counts = np.bincount(y)
    null = counts @ np.log(counts / len(y) if intercept else np.full(len(counts), 1 / len(counts)))
    expected = {
        "log_likelihood": peer.llf,
        "deviance": -2 * peer.llf,
        "null_deviance": -2 * null,
        "aic": 2 * (peer.params.size - peer.llf),
    }
    assert {key: stats(model)[key] for key in expected} == pytest.approx(expected, rel=1e-10)
    np.testing.assert_allclose(figures(model, "odds_ratio"), np.exp(figures(model, "coef")))


def test_one_vs_rest_is_one_binary_fit_for_each_class():
    X, y = matrix("ovr")
    model = estimator("ovr").fit(X, y)
    peers = [sm.Logit(y == k, sm.add_constant(X)).fit(disp=0, tol=1e-13) for k in range(3)]
    np.testing.assert_allclose(theta(model), [peer.params for peer in peers], 1e-8)
    np.testing.assert_allclose(figures(model, "se"), np.ravel([peer.bse for peer in peers]), 1e-7)


@pytest.mark.parametrize("degree", [1, 3])
def test_table_with_categories_and_powers(degree):
    frame = table("linear").assign(age=lambda f: f["age"] / 40, income=lambda f: f["income"] / 5e4)
    model = LinearRegression(degree=degree).fit(frame, "y")
    assert_same_terms(
        model, sm.OLS(frame["y"], sm.add_constant(design(frame, model.term_names_))).fit()
    )


def test_fractional_weights_give_hc1_errors():
    X, y = matrix("linear")
    model = LinearRegression().fit(X, y, FRACTIONS)
    assert_same_terms(
        model, sm.WLS(y, sm.add_constant(X), FRACTIONS).fit(cov_type="HC1", use_t=True)
    )
    assert note_kinds(model) == {"weights"}
    assert stats(model)["log_likelihood"] is stats(model)["aic"] is None


@pytest.mark.parametrize("by", ["rows", "classes"])
@pytest.mark.parametrize("kind", ["binary", "softmax"])
def test_reweighted_logistic_fits_give_sandwich_errors(kind, by):
    X, y = matrix(kind)
    if by == "rows":
        model, weights = LogisticRegression().fit(X, y, FRACTIONS), FRACTIONS
    else:
        model, weights = LogisticRegression(class_weight={0: 3}).fit(X, y), np.where(y, 1, 3)
    A = sm.add_constant(X)
    p = softmax(np.c_[np.zeros(len(y)), A @ figures(model, "coef").reshape(-1, 5).T], axis=1)[:, 1:]
    misses = p - np.eye(y.max() + 1)[y, 1:]
    rows = list(zip(weights, p, misses, A, strict=True))
    bread = sum(w * np.kron(np.diag(q) - np.outer(q, q), np.outer(a, a)) for w, q, _, a in rows)
    influence = np.linalg.solve(bread, np.transpose([w * np.kron(r, a) for w, _, r, a in rows]))
    expected = np.sqrt((influence**2).sum(axis=1) * 300 / 295)

    np.testing.assert_allclose(figures(model, "se"), expected, 1e-7)
    assert note_kinds(model) == {"weights"}
    assert {stats(model)[key] for key in ("deviance", "log_likelihood", "aic")} == {None}


def test_positive_turns_the_summary_but_not_the_coefficients():
    frame = table("binary")
    later, earlier = (LogisticRegression(positive=p).fit(frame, "y") for p in (None, "ash"))
    assert [m.summary().to_dict()["positive"] for m in (later, earlier)] == ["elm", "ash"]
    assert earlier.classes_.tolist() == ["ash", "elm"]
    np.testing.assert_array_equal(theta(earlier), theta(later))
    np.testing.assert_array_equal(figures(earlier, "coef"), -figures(later, "coef"))
    np.testing.assert_array_equal(figures(earlier, "low"), -figures(later, "high"))


@pytest.mark.parametrize("kind", KINDS)
def test_summary_forms(kind):
    model = estimator(kind).fit(table(kind), "y")
    summary = model.summary()
    content = json.loads(json.dumps(summary.to_dict(), allow_nan=False))
    assert content == summary.to_dict()
    assert content["model"] == ("linear" if kind == "linear" else "logistic")
    assert (content["target"], content["rows"], content["rows_used"]) == ("y", 400, 400)
    assert (content["converged"], content["l2"], content["l1"]) == (True, 0, 0)
    classes = {"softmax": ["elm", "oak"], "ovr": ["ash", "elm", "oak"]}.get(kind, [None])
    assert [(term["class"], term["name"]) for term in content["terms"]] == [
        (label, name) for label in classes for name in ["intercept", *model.term_names_]
    ]
    np.testing.assert_array_equal(summary.to_frame()["coef"], figures(model, "coef"))
    assert "city=Oslo" in str(summary)
    assert "city=Oslo" in summary._repr_html_()
