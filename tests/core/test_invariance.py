"""Changes to the input that must not change the fit."""

import numpy as np
import pandas as pd
import pytest
from support import (
    KINDS,
    assert_close,
    assert_same_fit,
    assert_same_stats,
    estimator,
    figures,
    matrix,
    note_kinds,
    scores,
    table,
    theta,
    words,
)

from leastwise.design import block

SETTINGS = [{}, {"l2": 3}, {"l1": 4}, {"degree": 2}, {"pca": 2, "l2": 1}]


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize("kind", KINDS)
class TestUnchangedBy:
    @pytest.mark.parametrize("units", [[1e-9, 1, -1e4, 1e11], [1e-70, 1e70, 1, 3]], ids=str)
    def test_units(self, kind, settings, units):
        X, y = matrix(kind)
        plain, scaled = (estimator(kind, **settings).fit(c, y) for c in (X, X * units))
        assert_close(scores(scaled, X * units), scores(plain, X))
        np.testing.assert_allclose(figures(scaled, "p"), figures(plain, "p"), 1e-6)

    def test_offsets(self, kind, settings):
        X, y = matrix(kind)
        X, offsets = np.round(X * 64) / 64, [2.0**31, -(2.0**20), 0, 2000]
        plain, moved = (estimator(kind, **settings).fit(c, y) for c in (X, X + offsets))
        assert_close(scores(moved, X + offsets), scores(plain, X))

    def test_row_and_column_order(self, kind, settings):
        X, y = matrix(kind)
        order = np.argsort(y, kind="stable")
        plain = estimator(kind, **settings).fit(X, y)
        turned = estimator(kind, **settings).fit(X[order, ::-1], y[order])
        assert_close(scores(turned, X[:, ::-1]), scores(plain, X))

    def test_block_size(self, kind, settings, monkeypatch):
        X, y = matrix(kind)
        whole = estimator(kind, **settings).fit(X, y)
        monkeypatch.setattr(block, "BLOCK_VALUES", 64)
        assert block.block_rows(4) < len(y) / 4
        assert_same_fit(estimator(kind, **settings).fit(X, y), whole)

    def test_counts_in_place_of_copies(self, kind, settings):
        frame = table(kind)
        counts = np.random.default_rng(1).integers(0, 4, len(frame))
        weighted = estimator(kind, **settings).fit(frame.assign(n=counts), "y", "n")
        copied = estimator(kind, **settings).fit(frame.loc[frame.index.repeat(counts)], "y")
        assert_same_fit(weighted, copied)
        assert_same_stats(weighted, copied)


@pytest.mark.parametrize("kind", ["linear", "binary"])
def test_rows_of_weight_zero_leave_no_trace(kind):
    frame = table(kind)
    ghosts = frame[:3].assign(age=1e15, city="Accra", y=1e15 if kind == "linear" else "yew")
    model = estimator(kind).fit(pd.concat([ghosts, frame]), "y", np.r_[0, 0, 0, np.ones(400)])
    plain = estimator(kind).fit(frame, "y")
    assert model.term_names_ == plain.term_names_
    assert_same_fit(model, plain)
    assert not note_kinds(model)


@pytest.mark.parametrize("factor", [1e-12, 1e6])
@pytest.mark.parametrize("kind", KINDS)
def test_scale_of_fractional_weights(kind, factor):
    X, y = matrix(kind)
    weights = np.random.default_rng(2).uniform(0.1, 2, len(y))
    assert_same_fit(estimator(kind).fit(X, y, weights * factor), estimator(kind).fit(X, y, weights))


@pytest.mark.parametrize("factor", [1e-30, 1e30])
@pytest.mark.parametrize("solver", ["auto", "batch", "online"])
def test_units_of_the_target(solver, factor):
    X, y = matrix("linear")
    plain, scaled = (estimator("linear", solver=solver).fit(X, y * f) for f in (1, factor))
    assert_close(theta(scaled) / factor, theta(plain), 1e-6)


@pytest.mark.parametrize(
    ("kind", "settings", "data"),
    [
        ("linear", {}, "dense"),
        ("linear", {"l1": "cv"}, "dense"),
        ("binary", {}, "dense"),
        ("softmax", {"l2": 1}, "dense"),
        ("binary", {"solver": "online"}, "dense"),
        ("binary", {}, "table"),
        ("binary", {"l2": 1}, "sparse"),
    ],
    ids=str,
)
def test_thread_count_changes_no_bit(kind, settings, data):
    X, y = {
        "dense": lambda: matrix(kind, 70_000, 20),
        "table": lambda: (table(kind, 140_000), "y"),
        "sparse": lambda: words(kind, 70_000, 3000),
    }[data]()
    one, three = (estimator(kind, n_jobs=n, **settings).fit(X, y) for n in (1, 3))
    np.testing.assert_array_equal(theta(one), theta(three))
    np.testing.assert_array_equal(figures(one, "se"), figures(three, "se"))
    np.testing.assert_array_equal(scores(one, X), scores(three, X))
