"""Seeded inputs, and oracles that share no code with the library."""

import warnings
from contextlib import contextmanager

import mpmath
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, log_softmax, softmax

from leastwise import FitWarning, LinearRegression, LogisticRegression

KINDS = ["linear", "binary", "softmax", "ovr"]


def estimator(kind, **settings):
    if kind == "linear":
        return LinearRegression(**settings)
    return LogisticRegression(multiclass="ovr" if kind == "ovr" else "softmax", **settings)


def coin(rng, scores):
    return (rng.random(len(scores)) < expit(scores)).astype(int)


def outcome(kind, rng, Z, strength=1.0):
    """A noisy target that depends on every column of Z, whose values should be of order 1."""
    outputs = 3 if kind in ("softmax", "ovr") else 1
    scores = np.asarray(Z @ rng.normal(size=(Z.shape[1], outputs)))
    scores = strength * (scores - scores.mean(axis=0)) / scores.std(axis=0)
    if kind == "linear":
        return 3 + scores[:, 0] + rng.normal(0, 0.5, len(scores))
    if kind == "binary":
        return coin(rng, scores[:, 0])
    return (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def matrix(kind, rows=300, columns=4, seed=0):
    """Correlated columns of unlike units and offsets, and a target."""
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(rows, columns)) + 0.5 * rng.normal(size=(rows, 1))
    X = (Z + rng.normal(size=columns)) * rng.uniform(0.3, 4, columns)
    return X, outcome(kind, rng, Z)


def words(kind, rows, columns, per_row=8, seed=0):
    """A CSR matrix in which a few columns are common and most are rare, and a target."""
    rng = np.random.default_rng(seed)
    cells = np.repeat(np.arange(rows), per_row), (columns * rng.random(rows * per_row) ** 2) // 1
    values = rng.uniform(0.5, 2, rows * per_row)
    X = sparse.csr_array((values, (cells[0], cells[1].astype(int))), shape=(rows, columns))
    return X, outcome(kind, rng, X, 2.0)


def table(kind, rows=400, seed=0):
    """Two numbers, a category of three levels, a Boolean and the target `y`."""
    rng = np.random.default_rng(seed)
    Z, city, member = rng.normal(size=(rows, 2)), rng.integers(0, 3, rows), rng.random(rows) < 0.4
    y = outcome(kind, rng, np.c_[Z, np.eye(3)[city], member])
    return pd.DataFrame(
        {
            "age": 40 + 10 * Z[:, 0],
            "income": 5e4 + 1e4 * Z[:, 1],
            "city": np.array(["Lima", "Oslo", "Pune"])[city],
            "member": member,
            "y": y if kind == "linear" else np.array(["ash", "elm", "oak"])[y],
        }
    )


def design(frame, names):
    """The columns that term names such as `age`, `city=Oslo` and `a^2*b` stand for."""

    def column(name):
        if name in frame:
            return frame[name].to_numpy(float)
        if "=" in name:
            name, level = name.split("=")
            return (frame[name].astype(str).str.lower() == level.lower()).to_numpy(float)
        factors = [(*factor.split("^"), 1) for factor in name.split("*")]
        return np.prod([column(base) ** int(power) for base, power, *_ in factors], axis=0)

    return np.column_stack([column(name) for name in names])


@contextmanager
def warnings_ignored():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FitWarning)
        yield


def notes(model, kind=None):
    found = [note.to_dict() for note in model.model_.record.notes]
    return [note for note in found if kind in (None, note["kind"])]


def note_kinds(model):
    return {note["kind"] for note in notes(model)}


def figures(model, key):
    """One column of the summary, with NaN for null."""
    return np.array([term[key] for term in model.summary().to_dict()["terms"]], float)


def stats(model):
    return model.summary().to_dict()["stats"]


def assert_same_stats(actual, expected):
    assert stats(actual).keys() == stats(expected).keys()
    ours, theirs = (np.array([*stats(model).values()], float) for model in (actual, expected))
    np.testing.assert_allclose(ours, theirs, rtol=1e-8)


def theta(model):
    """One row for each output, intercept first."""
    return np.c_[np.atleast_1d(model.intercept_), np.atleast_2d(model.coef_)]


def scores(model, X):
    if isinstance(model, LinearRegression):
        return model.predict(X)
    z = model.decision_function(X)
    return z - z[:, :1] if z.ndim == 2 and model.multiclass == "softmax" else z


def assert_close(actual, expected, tolerance=1e-8):
    """Equal to within this share of the largest expected value."""
    expected = np.asarray(expected, float)
    assert np.shape(actual) == expected.shape
    size = np.abs(expected[~np.isnan(expected)]).max(initial=0.0)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * size)


def assert_same_fit(actual, expected, tolerance=1e-8):
    assert actual.converged_
    assert expected.converged_
    np.testing.assert_allclose(theta(actual), theta(expected), rtol=tolerance, atol=tolerance / 100)
    np.testing.assert_allclose(figures(actual, "se"), figures(expected, "se"), rtol=tolerance)


def deviations(X, weights=None):
    """The sample standard deviation of each column; 1 for indicators and constants."""
    weights = np.ones(len(X)) if weights is None else np.asarray(weights, float)
    X, weights = X[weights > 0], weights[weights > 0]
    total, counts = weights.sum(), (weights % 1 == 0).all()
    divisor = total - 1 if counts else total * (len(X) - 1) / len(X)
    sd = np.sqrt(weights @ (X - weights @ X / total) ** 2 / divisor)
    return np.where(np.isin(X, (0, 1)).all(axis=0) | (np.ptp(X, axis=0) == 0), 1.0, sd)


class Objective:
    """The documented objective, written plainly. `scale` is what the penalty sees of each term."""

    def __init__(self, kind, X, y, weights=None, l2=0.0, l1=0.0, scale=1.0, intercept=True):
        self.kind, self.X, self.intercept = kind, X, intercept
        self.weights = np.ones(len(y)) if weights is None else np.asarray(weights, float)
        y = np.asarray(y)
        self.Y = y[:, None] if kind == "linear" else y[:, None] == np.unique(y)
        self.Y = self.Y[:, 1:] if kind == "binary" else self.Y
        scale = np.r_[0.0, np.broadcast_to(scale, X.shape[1])]
        self.ridge, self.lasso = np.r_[0.0, l2 * scale[1:] ** 2], l1 * scale

    def _scores(self, theta):
        return theta[:, 0] + self.X @ theta[:, 1:].T

    def fitted(self, theta):
        z = self._scores(theta)
        if self.kind == "linear":
            return z
        return softmax(z, axis=1) if self.kind == "softmax" else expit(z)

    def value(self, theta):
        z = self._scores(theta)
        if self.kind == "linear":
            losses = (z - self.Y) ** 2 / 2
        elif self.kind == "softmax":
            losses = -log_softmax(z, axis=1) * self.Y
        else:
            losses = np.logaddexp(0, np.where(self.Y, -z, z))
        penalty = self.ridge * theta**2 / 2 + self.lasso * np.abs(theta)
        return self.weights @ losses.sum(axis=1) + penalty.sum()

    def cost(self, theta):
        return self.value(theta) / self.weights.sum()

    def gradient(self, theta):
        """Of the smooth part."""
        misses = self.weights[:, None] * (self.fitted(theta) - self.Y)
        return (
            np.c_[misses.sum(axis=0) * self.intercept, (self.X.T @ misses).T] + self.ridge * theta
        )

    def newton_step(self, theta):
        X = self.X.toarray() if sparse.issparse(self.X) else self.X
        A, p = np.c_[np.full(len(X), float(self.intercept)), X], self.fitted(theta)

        def block(j, k):
            if j != k and self.kind != "softmax":
                return np.zeros((A.shape[1],) * 2)
            bend = 1.0 if self.kind == "linear" else p[:, j] * ((j == k) - p[:, k])
            return (A.T * (self.weights * bend)) @ A + np.diag(self.ridge) * (j == k)

        outputs = range(len(theta))
        hessian = np.block([[block(j, k) for k in outputs] for j in outputs])
        size = np.sqrt(np.where(hessian.diagonal() > 0, hessian.diagonal(), 1.0))
        inverse = np.linalg.pinv(hessian / np.outer(size, size), 1e-13, hermitian=True)
        return -(inverse @ (self.gradient(theta).ravel() / size) / size).reshape(theta.shape)

    def gap(self, theta):
        """How far a smooth objective is above its minimum, as a share, by Newton's decrement."""
        return -np.vdot(self.newton_step(theta), self.gradient(theta)) / 2 / self.value(theta)

    def violation(self, theta):
        """The worst breach of the optimality conditions under l1, as a share of the penalty."""
        gradient = self.gradient(theta)
        excess = np.where(
            theta == 0,
            np.maximum(np.abs(gradient) - self.lasso, 0),
            np.abs(gradient + self.lasso * np.sign(theta)),
        )
        return (excess / np.where(self.lasso > 0, self.lasso, self.lasso.max())).max()


def exact_least_squares(X, y, degree=1):
    """Coefficients, standard errors and fitted values from 150-digit arithmetic.

    With `degree`, X has one column, whose powers are taken exactly.
    """
    with mpmath.workdps(150):
        rows = [[mpmath.mpf(float(value)) for value in row] for row in X]
        A = mpmath.matrix([[1, *(v**k for k in range(1, degree + 1) for v in r)] for r in rows])
        size = mpmath.diag([1 / mpmath.norm(A[:, j]) for j in range(A.cols)])
        target = mpmath.matrix([float(value) for value in y])
        inverse = size * (size * (A.T * A) * size) ** -1 * size
        coef = inverse * (A.T * target)
        variance = mpmath.norm(target - A * coef) ** 2 / (A.rows - A.cols)
        errors = [mpmath.sqrt(variance * inverse[j, j]) for j in range(A.cols)]
        return tuple(np.array([float(v) for v in part]) for part in (coef, errors, A * coef))
