"""The compiled passes against NumPy's, on every shape of row that their lanes must cope with."""

import numpy as np
import pytest
from scipy import sparse, special
from support import Objective, estimator, matrix, theta, words

from leastwise import DataError
from leastwise.design.block import Block
from leastwise.design.sparse import Sparse
from leastwise.fitting import problem
from leastwise.loops import calls
from leastwise.losses import loss_for
from leastwise.solvers import passes

LOSSES = [(0, ""), (2, ""), (3, "ovr"), (4, "ovr"), (3, "softmax"), (6, "softmax")]
SHAPES = [(1, 1), (2, 3), (3, 4), (5, 5), (6, 2), (41, 7), (100, 22)]


def block_of(rows, width, classes, weighted, dense=True):
    rng = np.random.default_rng([rows, width])
    X = rng.normal(size=(rows, width)) * (rng.random((rows, width)) < 0.7)
    y = rng.integers(0, classes, rows) if classes else rng.normal(size=rows)
    weights = rng.integers(0, 4, rows) * 0.7 if weighted else None
    if dense:
        return Block(X, None, y, weights)
    return Block(X[:, :0], Sparse.of(sparse.csr_array(X)), y, weights)


def assert_same(compiled, plain):
    for ours, theirs in zip(compiled, plain, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("classes", "multiclass", "dense"),
    [*((*loss, True) for loss in LOSSES), (0, "", False), (2, "", False)],
)
def test_passes_agree_with_numpy(classes, multiclass, dense, weighted):
    loss = loss_for(classes, multiclass, np.arange(1.0, classes + 1) if classes else None)
    for rows, width in SHAPES:
        block = block_of(rows, width, classes, weighted, dense)
        coef = np.random.default_rng(0).normal(size=(loss.outputs, 1 + width))
        assert calls.has_loop(block, loss.outputs)
        assert_same(*(passes.loss_and_gradient(block, loss, coef, f, True) for f in (True, False)))
        assert_same(*(passes.column_sums(block, fast) for fast in (True, False)))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("rows", "width"), [(1, 4), (7, 5), (3000, 11)])
def test_gram_matrix_over_several_tiles(rows, width, weighted):
    block = block_of(rows, width, 0, weighted)
    X, weighted = block.dense, block.weigh(block.dense.T)
    expected = [
        weighted @ X,
        [weighted.sum(axis=1), (weighted * X.T).sum(axis=1), weighted @ block.y],
    ]
    assert_same(calls.gram(X, block.y, block.weights, np.float64), expected)
    inner, sums = calls.gram(X, block.y, block.weights, np.float32)
    assert_same([sums], expected[1:])
    np.testing.assert_allclose(inner, expected[0], atol=1e-6 * expected[0].max())


@pytest.mark.parametrize("multiclass", ["ovr", "softmax"])
def test_losses_keep_their_last_digits(multiclass):
    sizes = np.concatenate([np.geomspace(1e-12, 500, 150), np.linspace(0, 3, 50)])
    loss = loss_for(2 if multiclass == "ovr" else 3, multiclass)
    coef = np.array([[0.0, 1.0]] if multiclass == "ovr" else [[0.0, 0.0], [0.0, 1.0], [-1e9, 0.0]])
    for score in np.concatenate([sizes, -sizes]):
        block = Block(np.array([[score]]), None, np.zeros(1, int))
        value, _, slopes = calls.loss_and_gradient(block, loss, coef, True)
        assert value == pytest.approx(np.logaddexp(0, score), rel=2e-15, abs=0)
        assert slopes[-1 - loss.coupled, 0] == pytest.approx(special.expit(score), rel=2e-15, abs=0)


@pytest.mark.parametrize(("classes", "multiclass"), LOSSES)
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_value_that_is_not_finite_shows(classes, multiclass, bad):
    block, loss = block_of(9, 6, classes, False), loss_for(classes, multiclass)
    block.dense[8, 5] = bad
    value, gradient, _ = calls.loss_and_gradient(block, loss, np.ones((loss.outputs, 7)), False)
    assert not np.isfinite(value + np.abs(gradient).sum())
    assert not np.isfinite(passes.column_sums(block, fast=True)[1]).all()


@pytest.fixture
def always_compiled(monkeypatch):
    monkeypatch.setattr(problem, "COMPILE_FROM", 0)


@pytest.mark.usefixtures("always_compiled")
@pytest.mark.parametrize("intercept", [True, False])
def test_sparse_fit_that_starts_from_the_sums_of_each_class(intercept):
    X, y = words("binary", 3000, 20_000)
    weights = np.arange(len(y)) % 3
    model = estimator("binary", l2=2, standardize=False, fit_intercept=intercept).fit(X, y, weights)
    objective = Objective("binary", X, y, weights, 2, 0, 1.0, intercept)
    assert model.converged_
    assert np.abs(objective.gradient(theta(model))).max() < 1e-2


@pytest.mark.usefixtures("always_compiled")
@pytest.mark.parametrize("settings", [{}, {"l2": 1}, {"l1": 1}, {"l2": "cv"}], ids=str)
@pytest.mark.parametrize("kind", ["linear", "binary", "softmax"])
@pytest.mark.parametrize("dense", [True, False])
def test_nan_in_a_row_of_no_weight_spoils_no_fit(dense, kind, settings):
    X, y = matrix(kind, 30_000, 40) if dense else words(kind, 3000, 20_000)
    spoilt, weights = X.copy(), np.arange(len(y)) % 3
    (spoilt[0] if dense else spoilt.data)[0] = np.nan
    if dense and kind == "linear" and settings.get("l2") == "cv":
        # No fold holds that row, so it is never read.
        fits = [estimator(kind, **settings).fit(rows, y, weights) for rows in (spoilt, X)]
        assert_same(*map(theta, fits))
    else:
        with pytest.raises(DataError, match="NaN in row 0"):
            estimator(kind, **settings).fit(spoilt, y, weights)
