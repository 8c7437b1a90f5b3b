"""Arrays, frames, svmlight files and Dask in, and scikit-learn's tools around the estimators."""

import pickle

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import (
    KINDS,
    assert_close,
    assert_same_fit,
    estimator,
    matrix,
    notes,
    scores,
    table,
    warnings_ignored,
    words,
)

from leastwise import FitWarning, LinearRegression, LogisticRegression

both_kinds = pytest.mark.parametrize("kind", ["linear", "binary"])


@pytest.fixture
def threads():
    with dask.config.set(scheduler="threads"):
        yield


def use(model, X, y, weights):
    with warnings_ignored():
        model.fit(X, y, weights)
        model.predict(X)
        model.evaluate(X, y, weights)
    return model


def svmlight(folder, kind, zero_based=False):
    X, y = words(kind, rows=200, columns=20)
    X = sparse.csr_matrix(X.toarray().round(3))
    path = folder / "words.svm"
    dump_svmlight_file(X, y, str(path), zero_based=zero_based)
    return path, X, y


@both_kinds
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    "settings", [{}, {"l1": 1}, {"pca": 2}, {"degree": 2}, {"solver": "batch"}], ids=str
)
def test_arrays_are_not_modified(kind, order, settings):
    X, y = matrix(kind)
    given = np.asarray(X, order=order), y, np.arange(len(y)) % 3.0
    before = [array.copy() for array in given]
    use(estimator(kind, **settings), *given)
    for array, copy in zip(given, before, strict=True):
        np.testing.assert_array_equal(array, copy)
        assert array.flags.writeable


@both_kinds
@pytest.mark.parametrize("standardize", [False, True])
def test_unsorted_csr_with_duplicates_is_summed_but_not_modified(kind, standardize):
    rng = np.random.default_rng(0)
    parts = rng.normal(size=1200), rng.integers(0, 8, 1200), np.arange(0, 1201, 6)
    X = sparse.csr_array(parts, shape=(200, 8), copy=True)
    dense, y = X.copy().toarray(), matrix(kind, rows=200)[1]
    model = use(estimator(kind, l2=1, standardize=standardize), X, y, None)
    for part, before in zip((X.data, X.indices, X.indptr), parts, strict=True):
        np.testing.assert_array_equal(part, before)
    assert_same_fit(model, estimator(kind, l2=1, standardize=standardize).fit(dense, y))


@both_kinds
@pytest.mark.parametrize("missing", ["drop", "fill"])
def test_frame_is_not_modified(kind, missing):
    frame = table(kind).assign(w=np.arange(400) % 3.0, id=np.arange(400))
    frame.loc[:19, "age"] = np.nan
    frame.loc[15:39, "city"] = None
    frame = frame.sample(frac=1, random_state=0)
    before = frame.copy(deep=True)
    use(estimator(kind, missing=missing), frame, "y", "w")
    pd.testing.assert_frame_equal(frame, before, check_exact=True)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("zero_based", [False, True])
def test_svmlight_equals_csr(kind, zero_based, tmp_path):
    path, X, y = svmlight(tmp_path, kind, zero_based)
    model, expected = estimator(kind, l2=1).fit(path), estimator(kind, l2=1).fit(X, y)
    assert_same_fit(model, expected)
    assert_close(scores(model, path), scores(expected, X))
    assert_close(model.predict(path), expected.predict(X))
    ours, theirs = model.evaluate(path), expected.evaluate(X, y)
    for name in ["rmse", "mae", "r_squared"] if kind == "linear" else ["log_loss", "auc"]:
        assert ours[name] == pytest.approx(theirs[name])


def test_svmlight_indices_count_as_in_training(tmp_path):
    path, _, _ = svmlight(tmp_path, "linear", zero_based=True)
    model = LinearRegression(l2=1).fit(path)
    (tmp_path / "new.svm").write_text("0 3:2\n")
    assert_close(model.predict(tmp_path / "new.svm"), [model.intercept_ + 2 * model.coef_[3]])


@both_kinds
def test_pipeline(kind):
    X, y = matrix(kind)
    pipeline = make_pipeline(StandardScaler(), estimator(kind)).fit(X, y)
    alone = estimator(kind).fit(X, y)
    assert_close(pipeline.predict(X), alone.predict(X))
    assert pipeline.score(X, y) == pytest.approx(alone.score(X, y))


@both_kinds
def test_grid_search(kind):
    frame = table(kind)
    X, y, folds = frame.drop(columns="y"), frame.y, KFold(3)
    search = GridSearchCV(estimator(kind), {"l2": [1e6, 1.0]}, cv=folds, error_score="raise")
    search.fit(X, y)
    by_hand = [
        estimator(kind, l2=1).fit(frame.iloc[train], "y").score(frame.iloc[test])
        for train, test in folds.split(X)
    ]
    assert search.best_params_ == {"l2": 1.0}
    assert search.best_score_ == pytest.approx(np.mean(by_hand))
    assert_same_fit(search.best_estimator_, estimator(kind, l2=1).fit(X, y))


@pytest.mark.parametrize("kind", KINDS)
def test_pickling(kind):
    frame = table(kind)
    model = estimator(kind, degree=2).fit(frame, "y")
    copy = pickle.loads(pickle.dumps(model))
    assert copy.get_params() == model.get_params()
    assert copy.summary().to_dict() == model.summary().to_dict()
    np.testing.assert_array_equal(scores(copy, frame), scores(model, frame))


@both_kinds
@pytest.mark.usefixtures("threads")
@pytest.mark.parametrize("empty", [0, 2])
def test_dask_frame_with_an_empty_partition(kind, empty):
    frame = table(kind).assign(part=np.arange(400) // 100)
    lazy = dd.from_pandas(frame, npartitions=4)
    lazy = lazy[lazy.part != empty].drop(columns="part")
    frame = frame[frame.part != empty].drop(columns="part")
    assert lazy.map_partitions(len).compute().tolist()[empty] == 0
    model, expected = estimator(kind).fit(lazy, "y"), estimator(kind).fit(frame, "y")
    assert_same_fit(model, expected)
    assert_close(np.asarray(scores(model, lazy).compute()), scores(expected, frame))


@pytest.mark.usefixtures("threads")
def test_separation_on_dask():
    frame = table("binary")
    frame.loc[frame.city == "Oslo", "y"] = "elm"
    with pytest.warns(FitWarning, match="Oslo"):
        model = LogisticRegression().fit(dd.from_pandas(frame, npartitions=3), "y")
    with warnings_ignored():
        expected = LogisticRegression().fit(frame, "y")
    assert [note["terms"] for note in notes(model, "separation")] == [["city=Oslo"]]
    assert_same_fit(model, expected)


def test_report_of_a_weighted_fit_with_a_date(tmp_path):
    days = np.random.default_rng(1).integers(15_000, 19_000, 400)
    frame = table("linear").assign(signed=pd.to_datetime(days, unit="D"), w=np.arange(400) % 3)
    frame = frame[["age", "signed", "w"]].assign(y=frame.y + days / 1000)
    model = LinearRegression().fit(frame, "y", "w")
    model.report(tmp_path / "report.html", frame, sample_weight="w")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "signed" in page
    assert "<svg" in page


def test_report_of_an_svmlight_fit(tmp_path):
    path, _, _ = svmlight(tmp_path, "binary")
    model = LogisticRegression(l2=1).fit(path)
    model.report(tmp_path / "report.html", path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert model.term_names_[np.abs(model.standardized_coef_).argmax()] in page
    assert "<svg" in page
