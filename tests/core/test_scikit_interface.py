"""The parts of scikit-learn's interface that `check_estimator` does not hold to a value."""

import numpy as np
import pytest
import sklearn
from scipy.special import log_expit, log_softmax
from sklearn.base import clone
from sklearn.model_selection import KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import estimator, matrix, table, theta

from leastwise import DataError, LinearRegression, LogisticRegression


@pytest.mark.parametrize("stretch", [1, 1e4], ids=["near", "far"])
@pytest.mark.parametrize("kind", ["binary", "softmax", "ovr"])
def test_log_probabilities_hold_where_probabilities_underflow(kind, stretch):
    X, y = matrix(kind)
    model, X = estimator(kind).fit(X, y), X * stretch
    z = X @ model.coef_.T + model.intercept_
    logits = {"binary": np.c_[0 * z, z], "softmax": z, "ovr": log_expit(z)}[kind]
    found = model.predict_log_proba(X)
    np.testing.assert_allclose(found, log_softmax(logits, axis=1), rtol=1e-9, atol=1e-12)
    np.testing.assert_allclose(np.exp(found), model.predict_proba(X), atol=1e-12)
    assert (model.predict_proba(X) == 0).any() == (stretch > 1)


def test_the_only_class_of_a_stream_is_certain():
    X, _ = matrix("binary")
    model = LogisticRegression().partial_fit(X, ["ash"] * len(X))
    np.testing.assert_array_equal(model.predict_log_proba(X), np.zeros((len(X), 1)))


@pytest.mark.parametrize(
    ("settings", "columns"),
    [
        ({}, ["age", "income", "city", "member"]),
        ({"degree": 2, "pca": 3}, ["age", "income", "city", "member"]),
        ({"drop": ["income"]}, ["age", "city", "member"]),
        ({"features": ["city"]}, ["city"]),
    ],
    ids=str,
)
def test_features_in_are_the_columns_used_not_the_terms(settings, columns):
    model = LinearRegression(**settings).fit(table("linear").assign(w=2), "y", "w")
    assert model.n_features_in_ == len(columns)
    assert model.feature_names_in_.tolist() == columns


def test_features_in_of_a_bare_matrix():
    X, y = matrix("linear", columns=5)
    model = LinearRegression(degree=2)
    assert not hasattr(model, "n_features_in_")
    assert model.fit(X, y).n_features_in_ == 5
    assert not hasattr(model, "feature_names_in_")
    with pytest.raises(DataError, match="X has 4 features, but LinearRegression is expecting 5"):
        model.predict(X[:, :4])


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize("kind", ["linear", "binary"])
def test_cross_validation_routes_weights_to_fit_and_score(kind):
    (X, y), weights = matrix(kind), np.linspace(0.1, 5, 300)
    model, folds = estimator(kind), KFold(3)
    found = cross_validate(
        model, X, y, cv=folds, params={"sample_weight": weights}, return_estimator=True
    )
    for k, (train, test) in enumerate(folds.split(X)):
        expected = clone(model).fit(X[train], y[train], weights[train])
        np.testing.assert_allclose(theta(found["estimator"][k]), theta(expected))
        score = expected.score(X[test], y[test], weights[test])
        assert found["test_score"][k] == pytest.approx(score)
        assert score != pytest.approx(expected.score(X[test], y[test]))


@pytest.mark.usefixtures("routing")
def test_a_pipeline_routes_weights_past_a_step_that_declines_them():
    (X, y), weights = matrix("linear"), np.linspace(0.1, 5, 300)
    scaler = StandardScaler().set_fit_request(sample_weight=False)
    steps = make_pipeline(scaler, LinearRegression()).fit(X, y, sample_weight=weights)
    np.testing.assert_allclose(steps.predict(X), LinearRegression().fit(X, y, weights).predict(X))


def test_partial_fit_asks_for_weights():
    request = LogisticRegression().get_metadata_routing()
    assert request.consumes("partial_fit", ["sample_weight", "other"]) == {"sample_weight"}
