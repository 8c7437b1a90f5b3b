"""Degenerate and extreme input ends in a right answer or a clear refusal."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from leastwise import DataError, FitWarning, LinearRegression, LogisticRegression, load

X = np.random.default_rng(0).normal(size=(42, 2))
Y = X.sum(axis=1) + np.random.default_rng(1).normal(size=42)
CLASSES = np.arange(42) % 3


@pytest.mark.parametrize("kind", [LinearRegression, LogisticRegression])
def test_every_term_aliased(kind):
    with pytest.warns(FitWarning, match="constant"):
        model = kind(fit_intercept=False).fit(np.zeros((42, 1)), CLASSES, held_out=True)
    assert not model.coef_.any()
    assert model.summary().to_dict()["terms"][0]["se"] is None


def test_l1_that_leaves_no_term():
    model = LogisticRegression(l1=1e3, fit_intercept=False).fit(X, CLASSES)
    assert model.converged_
    assert model.history_["cost"] == pytest.approx([np.log(3)])


@pytest.mark.parametrize(
    "fit",
    [
        lambda: LinearRegression().fit(X, Y * 1e-200),
        lambda: LinearRegression().fit(X, Y, np.full(42, 1e-200)),
        lambda: LinearRegression().partial_fit(X * 1e-200, Y),
        lambda: LinearRegression(l2="cv", standardize=False).fit(X * 1e200, Y),
        lambda: LogisticRegression(degree=2).fit(X * 1e-200, CLASSES),
    ],
)
def test_sizes_beyond_float64_are_refused(fit):
    with pytest.raises(DataError, match="Rescale"):
        fit()


def test_text_labels_keep_their_dtype(tmp_path):
    model = LogisticRegression().fit(X, np.array(["a", "bb", "c"])[CLASSES])
    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").predict(X).dtype == model.predict(X).dtype == "<U2"


@pytest.mark.parametrize("sparse_input", [False, True])
@pytest.mark.parametrize("kind", [LinearRegression, LogisticRegression])
def test_negligible_ridge_on_collinear_terms(kind, sparse_input):
    stamps = 1.7e18 + np.random.default_rng(2).random(42) * 3e16
    once, twice = np.c_[X, stamps], np.c_[X, stamps, stamps]
    y = Y > 0 if kind is LogisticRegression else Y
    expected = kind(l2=1, standardize=False).fit(once, y)
    with pytest.warns(FitWarning, match="exact combination"):
        model = kind(l2=1, standardize=False).fit(csr_array(twice) if sparse_input else twice, y)
    assert np.ravel(model.coef_) == pytest.approx([*np.ravel(expected.coef_), 0], rel=1e-7, abs=0)


@pytest.mark.parametrize(
    "settings", [{"l2": 1}, {"l1": 1}, {"pca": 2}, {"solver": "batch"}, {"solver": "online"}]
)
def test_a_constant_is_not_standardized_for_its_rounding(settings):
    padded = np.c_[X, np.where(Y > 0, 0.3, 0.1 + 0.2)]
    expected = LinearRegression(**settings).fit(X, Y).coef_
    coef = LinearRegression(**settings).fit(padded, Y).coef_
    assert coef == pytest.approx([*expected, 0], abs=0.05 if "solver" in settings else 1e-9)


@pytest.mark.parametrize("units", [[1e9, 1], [1e-9, 1], [1, 1e12]])
def test_all_components_of_mixed_units_are_least_squares(units):
    model = LinearRegression(pca=2, standardize=False).fit(X * units, Y)
    assert model.coef_ * units == pytest.approx(LinearRegression().fit(X, Y).coef_, rel=1e-8)


def test_overflow_in_a_file_is_refused(tmp_path):
    (path := tmp_path / "huge.csv").write_text("a,y\n1,1e200\n2,3e200\n3,2e200\n4,9e200\n")
    with pytest.raises(DataError, match="Rescale"):
        LinearRegression().fit(path, "y")


def test_ridge_on_the_raw_coefficient_of_a_tiny_column():
    model = LinearRegression(l2=2, standardize=False).fit(X * [1, 1e-200], Y)
    alone = LinearRegression(l2=2, standardize=False).fit(X[:, :1], Y)
    # Too small to explain anything, it gets its slope over the penalty.
    expected = 1e-200 * X[:, 1] @ (Y - alone.predict(X[:, :1])) / 2
    np.testing.assert_allclose(model.coef_, [alone.coef_[0], expected], rtol=1e-9)


@pytest.mark.parametrize("settings", [{}, {"l2": 1, "standardize": True}], ids=str)
def test_a_rare_column_too_small_to_square_is_named(settings):
    tiny = np.c_[X[:, 0], 1e-170 * (np.arange(42) % 20 == 0)]
    with pytest.raises(DataError, match="'x1' are too small"):
        LinearRegression(**settings).fit(csr_array(tiny), Y)
