"""Bad input gets a DataError that names its cause."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support import estimator, matrix, table, words

from leastwise import DataError, LinearRegression, LogisticRegression

both_kinds = pytest.mark.parametrize("kind", ["linear", "binary"])
not_finite = pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])


def refused(*fragments):
    """Expect a DataError whose message matches each pattern, in any order."""
    return pytest.raises(DataError, match="(?is)" + "".join(f"(?=.*{f})" for f in fragments))


@pytest.mark.parametrize("name", ["absent.csv", "absent.parquet", "absent.svm", "part-*.csv"])
def test_no_such_file(tmp_path, name):
    with refused("no file", re.escape(name)):
        LinearRegression().fit(tmp_path / name, "y")


@pytest.mark.parametrize("setting", ["features", "drop", "categorical"])
def test_no_such_column_in_a_setting(setting):
    with refused("no column 'incme'", "income"):
        LinearRegression(**{setting: ["incme"]}).fit(table("linear"), "y")


def test_no_such_target_or_weight_column():
    frame = table("linear")
    with refused("no column 'price'"):
        LinearRegression().fit(frame, "price")
    with refused("no column 'count'"):
        LinearRegression().fit(frame, "y", sample_weight="count")


def test_column_names_need_a_table():
    X, y = matrix("linear")
    with refused("bare matrix", "'price'"):
        LinearRegression().fit(X, "price")
    with refused("bare matrix", "drop"):
        LinearRegression(drop=["a"]).fit(X, y)


@both_kinds
def test_no_rows(kind, tmp_path):
    X, y = matrix(kind)
    (tmp_path / "header.csv").write_text("x,y\n")
    for data in [(X[:0], y[:0]), (table(kind)[:0], "y"), (tmp_path / "header.csv", "y")]:
        with refused("no (data )?rows"):
            estimator(kind).fit(*data)
    with refused("no rows", "weights are zero"):
        estimator(kind).fit(X, y, np.zeros(len(y)))


def test_one_class():
    frame = table("binary")
    with refused("one class", "'ash'"):
        LogisticRegression().fit(frame.assign(y="ash"), "y")
    with refused("one class", "'elm'"):
        LogisticRegression().fit(frame, "y", (frame.y == "elm").astype(float))


def test_target_of_the_wrong_kind():
    with refused("'y'", "continuous", "LinearRegression"):
        LogisticRegression().fit(table("linear"), "y")
    with refused("'y'", "labels", "logistic"):
        LinearRegression().fit(table("softmax"), "y")


@not_finite
@pytest.mark.parametrize("container", [np.asarray, np.ndarray.tolist, sparse.csr_array])
def test_matrix_that_is_not_finite(container, value):
    X, y = matrix("linear")
    model = LinearRegression().fit(X, y)
    X[17, 2] = value
    cause = "NaN" if np.isnan(value) else "inf", r"row 17\b", r"(column |x)2\b"
    with refused(*cause):
        LinearRegression().fit(container(X), y)
    with refused(*cause):
        model.predict(container(X))


@pytest.mark.parametrize("column", ["income", "y"])
def test_infinity_in_a_table(column):
    frame = table("linear")
    frame.loc[17, column] = np.inf
    # A table's rows count from 1, a matrix's from 0.
    with refused(f"'{column}'", "inf", r"row 18\b"):
        LinearRegression().fit(frame, "y")


@not_finite
def test_target_of_a_matrix_that_is_not_finite(value):
    X, y = matrix("linear")
    y[17] = value
    with refused("target", r"row 17\b"):
        LinearRegression().fit(X, y)


@both_kinds
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("value", [-2.0, np.inf])
def test_bad_weight(kind, method, value):
    X, y = matrix(kind)
    weights = np.ones(len(y))
    weights[17] = value
    with refused("weight", r"row 17\b", f"{value:g}"):
        getattr(estimator(kind), method)(X, y, sample_weight=weights)


@both_kinds
def test_mismatched_lengths(kind):
    X, y = matrix(kind, rows=300)
    with refused("300", "299"):
        estimator(kind).fit(X, y[1:])
    with refused("300", "298", "weight"):
        estimator(kind).fit(X, y, np.ones(298))
    with refused("400", "300"):
        estimator(kind).fit(table(kind).drop(columns="y"), y)
    model = estimator(kind).fit(X, y)
    with refused("300", "299"):
        model.evaluate(X, y[1:])
    with refused("3 features", "4 features"):
        model.predict(X[:, 1:])


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        ([[1, 2], [3, "red"], [5, 6]], ["'red'", r"row 1\b", "not a number"]),
        ([[1, 2], [3], [5, 6]], ["differ in length"]),
        ([1, 2, 3], ["2-D", "reshape"]),
        (np.ones((3, 2), complex), ["complex"]),
    ],
)
def test_not_a_matrix_of_numbers(X, cause):
    with refused(*cause):
        LinearRegression().fit(X, [1.0, 2.0, 4.0])


def test_limit_on_classes():
    with refused("1,000", "classes"):
        LogisticRegression().fit(np.arange(5005.0)[:, None], np.arange(5005) % 1001)


def test_limits_on_degree():
    with refused("degree", "30"):
        LinearRegression(degree=31).fit(*matrix("linear", columns=1))
    with refused("degree", "20,000"):
        LinearRegression(degree=3).fit(*matrix("linear", columns=60))


def test_limit_on_coefficients():
    X = sparse.eye_array(2000, 200_000, format="csr")
    with refused("100,000,000"):
        LogisticRegression(l2=1).fit(X, np.arange(2000) % 600)


@pytest.mark.parametrize(
    ("kind", "solver", "cause"), [("linear", "normal", "12,000"), ("binary", "auto", 'l2="cv"')]
)
def test_limit_on_terms(kind, solver, cause):
    X, y = words(kind, rows=30_000, columns=13_000)
    with refused(cause):
        estimator(kind, solver=solver).fit(X, y)


def test_target_too_large_to_square():
    X, y = matrix("linear")
    with refused("too large"):
        LinearRegression().fit(X, y * 1e200)


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ({"l1": 1, "solver": "online"}, ["l1", "online"]),
        ({"l1": 1, "solver": "batch"}, ["l1", "batch"]),
        ({"solver": "normal"}, ["normal", "linear"]),
        ({"learning_rate": 0.1}, ["learning_rate", "solver"]),
        ({"batch_size": 8, "solver": "newton"}, ["batch_size", "newton"]),
        ({"l2": -1}, ["l2", "-1"]),
        ({"cv": 1, "l2": "cv"}, ["cv"]),
        ({"missing": "skip"}, ["missing", "skip", "fill"]),
    ],
)
def test_senseless_settings_are_refused_before_reading(settings, names, tmp_path):
    with refused(*names) as caught:
        LogisticRegression(**settings).fit(tmp_path / "absent.csv", "y")
    assert "absent.csv" not in str(caught.value)


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ({"pca": 50}, ["pca=50", "terms"]),
        ({"positive": "fir"}, ["positive", "fir", "ash"]),
        ({"class_weight": {"fir": 2}}, ["class_weight", "fir", "ash"]),
        ({"features": ["age", "y"]}, ["target", "features"]),
    ],
)
def test_settings_that_do_not_suit_the_table(settings, names):
    with refused(*names):
        LogisticRegression(**settings).fit(table("binary"), "y")


@pytest.mark.parametrize("name", ["l1", "pca"])
def test_settings_that_a_stream_cannot_have(name):
    with refused(name, "online"):
        LinearRegression(**{name: 2}).partial_fit(*matrix("linear"))


def test_degree_on_a_sparse_matrix():
    with refused("degree", "sparse"):
        LinearRegression(degree=2).fit(*words("linear", 50, 10))


def test_nothing_left_to_fit_on():
    with refused("no column to fit on"):
        LinearRegression().fit(pd.DataFrame({"id": range(50), "y": np.sin(np.arange(50))}), "y")
