"""Cross-validation and learning curves equal refitting from scratch."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit
from support import (
    KINDS,
    assert_close,
    estimator,
    matrix,
    notes,
    table,
    theta,
    warnings_ignored,
    words,
)

from leastwise import DataError, FitWarning, LinearRegression, LogisticRegression, learning_curve


def error(model, X, y, weights=None):
    metrics = model.evaluate(X, y, weights)
    return metrics["log_loss"] if "log_loss" in metrics else metrics["rmse"] ** 2


def refitted(kind, settings, X, y, weights, splits):
    """Each fold's held-out error."""
    return [
        error(estimator(kind, **settings).fit(X[a], y[a], weights[a]), X[b], y[b], weights[b])
        for a, b in splits
    ]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("l2", {}),
        ("l2", {"standardize": False, "fit_intercept": False}),
        ("l2", {"pca": 3, "degree": 2}),
        ("l1", {}),
        ("l1", {"l2": 2, "degree": 2}),
    ],
    ids=str,
)
@pytest.mark.parametrize("kind", KINDS)
def test_scores_equal_those_of_refitting_each_fold(kind, name, settings, weighted):
    X, y = matrix(kind, 150, 3)
    weights = np.random.default_rng(0).uniform(0.1, 2, 150) if weighted else np.ones(150)
    candidates, splits = [0.5, 20, 0, 4], list(KFold(3).split(X))
    model = estimator(kind, cv=splits, **settings, **{name: candidates})
    results = model.fit(X, y, weights if weighted else None).cv_results_
    folds = np.array(
        [refitted(kind, settings | {name: c}, X, y, weights, splits) for c in candidates]
    )

    assert results[name].tolist() == candidates
    np.testing.assert_allclose(results["mean_score"], folds.mean(axis=1), 1e-7)
    np.testing.assert_allclose(results["standard_error"], folds.std(axis=1, ddof=1) / 3**0.5, 1e-5)
    best = candidates[folds.mean(axis=1).argmin()]
    assert getattr(model, f"{name}_") == best
    final = estimator(kind, **settings, **{name: best}).fit(X, y, weights)
    assert_close(theta(model), theta(final), 1e-7)


@pytest.mark.parametrize(
    "settings", [{"l2": [3.0]}, {"l1": [2.0]}, {"l2": [1.0], "pca": 2}], ids=str
)
@pytest.mark.parametrize("kind", ["linear", "binary"])
@pytest.mark.filterwarnings("ignore:There are 24 folds")
def test_as_many_folds_as_rows_is_leave_one_out(kind, settings):
    X, y = matrix(kind, 24)
    model = estimator(kind, cv=24, **settings).fit(X, y)
    fixed = {name: np.ravel(value)[0] for name, value in settings.items()}
    expected = refitted(kind, fixed, X, y, np.ones(24), KFold(24).split(X))
    np.testing.assert_allclose(
        np.sort(model.cv_results_["fold_scores"][0]), np.sort(expected), 1e-6
    )


@pytest.mark.parametrize("form", ["wide", "sparse", "tall"])
def test_warm_starts_on_other_shapes(form):
    X, y = words("binary", 1500, 3000) if form == "sparse" else matrix("binary", 60, 500)
    X, y = matrix("binary", 40_000, 15) if form == "tall" else (X, y)
    splits = list(KFold(2).split(y))
    model = LogisticRegression(l2=[1, 100], cv=splits).fit(X, y)
    expected = [refitted("binary", {"l2": c}, X, y, np.ones(len(y)), splits) for c in (1, 100)]
    np.testing.assert_allclose(model.cv_results_["fold_scores"], expected, 1e-4)


@pytest.mark.parametrize(
    "splitter", [GroupKFold(3), TimeSeriesSplit(3), ShuffleSplit(3, random_state=0)]
)
@pytest.mark.filterwarnings("ignore:The groups parameter", "ignore:Dropped")
def test_splitters_number_the_rows_as_given(splitter):
    frame = table("linear").assign(site=lambda f: [f"s{k % 7}" for k in f.index])
    frame.loc[::11, "age"] = np.nan
    fixed = {"drop": ["site"], "l2": 5}
    model = LinearRegression(drop=["site"], l2=[5], cv=splitter).fit(frame, "y", groups="site")
    expected = [
        error(LinearRegression(**fixed).fit(frame.iloc[a], "y"), frame.iloc[b].dropna(), "y")
        for a, b in splitter.split(frame, groups=frame["site"])
    ]
    np.testing.assert_allclose(model.cv_results_["fold_scores"], [expected], 1e-8)


def test_folds_are_seeded_and_shuffled():
    X, y = matrix("linear")
    X, y = X[np.argsort(y)], np.sort(y)
    fits = [LinearRegression(l2=[1], random_state=seed).fit(X, y) for seed in (0, 0, 1)]
    first, again, other = (fit.cv_results_["mean_score"][0] for fit in fits)
    assert first == again != other
    assert first < 1.1 * error(fits[0], X, y)


def test_folds_are_stratified():
    X, y = np.random.default_rng(0).normal(size=(100, 2)), np.arange(100) < 10
    model = LogisticRegression(l2=[1e12]).fit(X, y)
    entropy = -0.1 * np.log(0.1) - 0.9 * np.log(0.9)
    np.testing.assert_allclose(model.cv_results_["fold_scores"], entropy, 1e-7)


@pytest.mark.parametrize("name", ["l2", "l1"])
@pytest.mark.parametrize("kind", KINDS)
def test_own_grid_does_as_well_as_a_broad_one(kind, name):
    X, y = matrix(kind, 120, 15)
    own = estimator(kind, **{name: "cv"}).fit(X, y).cv_results_
    broad = estimator(kind, **{name: np.logspace(-1, 4, 16)}).fit(X, y).cv_results_
    assert own["mean_score"].min() < 1.02 * broad["mean_score"].min()


@pytest.mark.parametrize("name", ["l2", "l1"])
def test_own_grid_widens_past_its_edge(name):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 3))
    noisy, clean = (
        LinearRegression(**{name: "cv"}).fit(X, X.sum(axis=1) + rng.normal(0, noise, 100))
        for noise in (3, 1e-6)
    )
    assert getattr(clean, f"{name}_") < noisy.cv_results_[name].min() / 10
    assert clean.cv_results_["mean_score"].min() < 1e-10


def test_both_penalties_are_chosen_together():
    model = LinearRegression(l1=[0, 5, 500], l2=[0.1, 900]).fit(*matrix("linear"))
    results = model.cv_results_
    assert len({*zip(results["l1"], results["l2"], strict=True)}) == 6
    best = results["mean_score"].argmin()
    assert (model.l1_, model.l2_) == (results["l1"][best], results["l2"][best])


@pytest.mark.parametrize("name", ["l2", "l1"])
@pytest.mark.parametrize("kind", ["softmax", "ovr"])
@pytest.mark.parametrize("count", [1, 2])
def test_rare_class_is_named_and_scores_stay_finite(count, kind, name):
    X, y = matrix("binary", 50, 2)
    y[:count] = 7
    with pytest.warns(FitWarning, match="class 7"):
        model = estimator(kind, **{name: "cv"}).fit(X, y)
    assert np.isfinite(model.cv_results_["fold_scores"]).all()
    assert [note["terms"] for note in notes(model)] == [["7"]]


@pytest.mark.parametrize("kind", KINDS)
def test_level_that_a_fold_lacks(kind):
    frame = table(kind, 100)
    frame.loc[0, "city"] = "Accra"
    assert np.isfinite(
        estimator(kind, l2=[0, 1, 99]).fit(frame, "y").cv_results_["fold_scores"]
    ).all()


@pytest.mark.parametrize("kind", ["linear", "softmax"])
def test_held_out_metrics_pool_the_folds(kind):
    X, y = matrix(kind)
    splits = list(KFold(3).split(X))
    summary = estimator(kind, cv=splits).fit(X, y, held_out=True).summary().to_dict()
    held_out = (
        summary["held_out"]["rmse"] ** 2 if kind == "linear" else summary["held_out"]["log_loss"]
    )
    assert held_out == pytest.approx(np.mean(refitted(kind, {}, X, y, np.ones(300), splits)))
    assert not summary["held_out"]["penalty_chosen_on_folds"]


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kind", ["linear", "binary"])
def test_learning_curve(kind, container):
    X, y = matrix(kind, 300, 8)
    splits, settings = list(KFold(3).split(X)), {"l2": 0.5, "standardize": True}
    model = estimator(kind, cv=splits, **settings)
    curve = learning_curve(model, container(X), y, sizes=[15, 0.5, 1.0])
    assert curve["rows"].tolist() == [15, 100, 200]
    for side, folds in {"held_out": splits, "training": [(a, a) for a, _ in splits]}.items():
        expected = np.mean(refitted(kind, settings, X, y, np.ones(300), folds))
        assert curve[side][-1] == pytest.approx(expected)
    assert (
        curve["training"][0] < curve["training"][-1] < curve["held_out"][-1] < curve["held_out"][0]
    )
    assert not hasattr(model, "coef_")


@pytest.mark.parametrize("kind", KINDS)
def test_default_learning_curve_starts_from_a_handful_of_rows(kind):
    curve = learning_curve(estimator(kind, cv=2), table(kind, 200), "y")
    assert curve["rows"][0] < 10
    assert curve["rows"][-1] == 100
    assert np.isfinite([curve["training"], curve["held_out"]]).all()


@pytest.mark.parametrize(
    "cv",
    [[], [([0, 1], [])], [([0, 1], [300])], [([0.5], [1])], [([-1], [1])], [1, 2], 301],
    ids=str,
)
def test_impossible_folds(cv):
    with pytest.raises(DataError, match=r"cv|folds"):
        LinearRegression(l2=[1, 2], cv=cv).fit(*matrix("linear"))


@pytest.mark.parametrize(("rows", "columns", "pca"), [(900, 1800, None), (25_000, 170, 150)])
def test_choosing_l2_for_a_large_reduced_problem(rows, columns, pca):
    X, y = matrix("binary", rows, columns)
    folds = [(np.arange(rows // 5, rows), np.arange(rows // 5))]
    scores = [
        LogisticRegression(l2=l2, pca=pca, cv=folds).fit(X, y).cv_results_["mean_score"]
        for l2 in ([1, 10], [1], [10])
    ]
    np.testing.assert_allclose(scores[0], np.concatenate(scores[1:]), rtol=1e-5)


def test_one_vs_rest_survives_an_unpenalized_fold_of_one_class():
    X = np.c_[np.random.default_rng(0).normal(size=(120, 2)), np.arange(120) == 3]
    model = estimator("ovr", l2=[0, 1], cv=TimeSeriesSplit(3))
    with warnings_ignored():
        model.fit(X, np.arange(120) // 40)
    assert np.isfinite(model.cv_results_["fold_scores"]).all()
