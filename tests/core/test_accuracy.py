"""Every digit that float64 input allows, against 150-digit arithmetic."""

import numpy as np
import pytest
from support import (
    assert_close,
    coin,
    estimator,
    exact_least_squares,
    figures,
    matrix,
    note_kinds,
    scores,
    theta,
)

from leastwise import LinearRegression, LogisticRegression

OFFSET_POLYNOMIALS = [(1990, 2025, 6), (1.7e9, 1.7e9 + 3e7, 4), (-9, -3, 10), (1e-6, 3e-6, 5)]


def conditioned(rng, rows, columns, condition):
    left, right = (np.linalg.qr(rng.normal(size=(n, columns)))[0] for n in (rows, columns))
    return left * np.geomspace(1, 1 / condition, columns) @ right.T


@pytest.mark.parametrize("noise", [1e-9, 1.0])
@pytest.mark.parametrize("condition", [1e2, 1e5, 1e8, 1e11])
def test_nearly_collinear_columns(condition, noise):
    rng = np.random.default_rng(0)
    X = conditioned(rng, 50, 5, condition)
    y = 1 + X.sum(axis=1) + rng.normal(0, noise, 50)
    coef, errors, _ = exact_least_squares(X, y)
    model = LinearRegression().fit(X, y)
    assert model.converged_
    assert note_kinds(model) <= {"leak"}
    assert_close(theta(model)[0], coef, 1e-12)
    np.testing.assert_allclose(figures(model, "se"), errors, max(1e-7, 1e-15 * condition))


@pytest.mark.parametrize("condition", [1e3, 1e6, 1e9])
def test_tall_nearly_collinear_columns(condition):
    rng = np.random.default_rng(1)
    X = conditioned(rng, 40, 4, condition)
    y = X.sum(axis=1) + rng.normal(0, 1e-3, 40)
    model = LinearRegression().fit(np.tile(X, (2000, 1)), np.tile(y, 2000))
    assert note_kinds(model) <= {"leak"}
    assert_close(theta(model)[0], exact_least_squares(X, y)[0], 1e-9)


@pytest.mark.parametrize(("low", "high", "degree"), OFFSET_POLYNOMIALS)
def test_polynomial_of_an_offset_column(low, high, degree):
    rng = np.random.default_rng(2)
    u = rng.random((70, 1))
    x, y = low + (high - low) * u, np.sin(6 * u[:, 0]) + rng.normal(0, 0.05, 70)
    coef, errors, fitted = exact_least_squares(x, y, degree)
    model = LinearRegression(degree=degree).fit(x, y)
    assert not note_kinds(model)
    np.testing.assert_allclose(theta(model)[0], coef, 1e-12)
    np.testing.assert_allclose(figures(model, "se"), errors, 1e-7)
    assert_close(model.predict(x), fitted, 1e-11)


@pytest.mark.parametrize(("low", "high", "degree"), OFFSET_POLYNOMIALS[:2])
def test_logistic_polynomial_of_an_offset_column(low, high, degree):
    rng = np.random.default_rng(3)
    u = rng.uniform(-1, 1, (600, 1))
    x, y = low + (high - low) * (u + 1) / 2, coin(rng, np.sin(3 * u[:, 0]))
    offset, centred = (LogisticRegression(degree=degree).fit(c, y) for c in (x, u))
    assert_close(offset.predict_proba(x), centred.predict_proba(u))


@pytest.mark.parametrize("condition", [1e5, 1e9])
@pytest.mark.parametrize("kind", ["binary", "softmax", "ovr"])
def test_logistic_fit_of_nearly_collinear_columns(kind, condition):
    Z, y = matrix(kind)
    X = Z @ conditioned(np.random.default_rng(4), 4, 4, condition)
    model = estimator(kind).fit(X, y)
    assert model.converged_
    assert not note_kinds(model)
    assert_close(scores(model, X), scores(estimator(kind).fit(Z, y), Z), 1e-14 * condition)


def test_target_far_from_zero():
    X, y = matrix("linear", 60)
    coef, errors, _ = exact_least_squares(X, y + 1e12)
    model = LinearRegression().fit(X, y + 1e12)
    np.testing.assert_allclose(theta(model)[0], coef, 1e-11)
    np.testing.assert_allclose(figures(model, "se"), errors, 1e-7)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int16", "uint8", "int64", ">f8"])
@pytest.mark.parametrize("kind", ["linear", "binary"])
def test_narrow_types_give_the_float64_answer(kind, dtype):
    X, y = matrix(kind, 3000, 2)
    X = (150 + 20 * (X - X.mean(axis=0)) / X.std(axis=0)).astype(dtype)
    narrow, wide = (estimator(kind, degree=3).fit(c, y) for c in (X, X.astype(float)))
    assert_close(scores(narrow, X), scores(wide, X.astype(float)), 1e-10)


@pytest.mark.parametrize("rows", [5, 300, 70_000])
def test_perfect_fit(rows):
    X = np.random.default_rng(5).integers(-99, 99, (rows, 3))
    model = LinearRegression().fit(X, 7 + X @ [1, -2, 3])
    assert model.converged_
    assert_close(theta(model), [[7, 1, -2, 3]], 1e-13)
    assert (figures(model, "se") < 1e-10).all()
