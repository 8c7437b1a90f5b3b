"""Degenerate and extreme input ends in a right answer or a clear refusal."""

import numpy as np
import pytest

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
