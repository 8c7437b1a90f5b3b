"""What happens to a table's columns and gaps when no setting says otherwise."""

import numpy as np
import pandas as pd
import pytest
from support import assert_close, assert_same_fit, estimator, notes, table, warnings_ignored

from leastwise import DataError, FitWarning, LinearRegression

both_kinds = pytest.mark.parametrize("kind", ["linear", "binary"])


def fit(frame, kind="linear", **settings):
    with warnings_ignored():
        return estimator(kind, **settings).fit(frame, "y")


def coefficients(model):
    return dict(zip(model.term_names_, np.ravel(model.coef_), strict=True))


def with_gaps(kind):
    frame = table(kind)
    frame.loc[10:29, "age"] = np.nan
    frame.loc[25:54, "city"] = None
    return frame


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *((name, np.arange(400)) for name in ["id", "Unnamed: 0", "customer_id", "CustomerID"]),
        ("remark", [f"note number {i}" for i in range(400)]),
        ("seldom", np.where(np.arange(400) < 20, np.arange(400.0), np.nan)),
    ],
)
def test_ignored_column_costs_no_rows(name, values):
    frame = table("linear")
    model = fit(frame.assign(**{name: values}))
    assert [note["terms"] for note in notes(model, "column_ignored")] == [[name]]
    assert_same_fit(model, fit(frame))
    assert_close(model.predict(frame), fit(frame).predict(frame))


@pytest.mark.parametrize(
    ("name", "values"),
    [("year", 1600 + np.arange(400)), ("paid", np.arange(400)), ("store_id", np.arange(400) % 7)],
)
def test_numbers_that_only_resemble_an_id_are_kept(name, values):
    model = fit(table("linear").assign(**{name: values}))
    assert name in model.term_names_
    assert not notes(model, "column_ignored")


def test_features_overrides_ignoring():
    model = fit(table("linear").assign(id=np.arange(400)), features=["age", "id"])
    assert list(model.term_names_) == ["age", "id"]
    assert not notes(model, "column_ignored")


@pytest.mark.parametrize("form", ["datetime", "date", "csv"])
def test_date_is_a_trend_per_year(form, tmp_path):
    days = np.random.default_rng(0).integers(10_000, 20_000, 100)
    data = pd.DataFrame({"sold": pd.to_datetime(days, unit="D"), "y": 5 + 3 * days / 365.25})
    if form == "date":
        data["sold"] = data.sold.dt.date
    if form == "csv":
        data.to_csv(tmp_path / "sales.csv", index=False)
        data = tmp_path / "sales.csv"
    model = fit(data)
    assert coefficients(model) == pytest.approx({"sold": 3}, rel=1e-4)
    assert model.intercept_ == pytest.approx(5)
    later = pd.DataFrame({"sold": pd.to_datetime(["2070-01-01"])})
    assert model.predict(later) == pytest.approx([305])


@both_kinds
def test_missing_drop(kind):
    frame = with_gaps(kind)
    with pytest.warns(FitWarning, match=r"45.*age\D+20.*city\D+30|45.*city\D+30.*age\D+20"):
        model = estimator(kind).fit(frame, "y")
    summary = model.summary().to_dict()
    assert (summary["rows"], summary["rows_used"]) == (400, 355)
    assert_same_fit(model, fit(frame.dropna(), kind))


def test_dropping_over_half_the_rows_offers_fill():
    frame = table("linear")
    frame.loc[:199, "age"] = np.nan
    assert fit(frame).summary().to_dict()["rows_used"] == 200
    frame.loc[200, "age"] = np.nan
    with pytest.raises(DataError, match=r'201 of 400.*age.*missing="fill"'):
        fit(frame)


@both_kinds
def test_missing_fill_equals_filling_by_hand(kind):
    frame = with_gaps(kind)
    by_hand = frame.fillna({"age": frame.age.mean(), "city": "Unknown"})
    by_hand["gap"] = frame.age.isna().astype(float)
    model, expected = fit(frame, kind, missing="fill"), fit(by_hand, kind)
    names = {"gap": "age=(missing)", "city=Unknown": "city=(missing)"}
    renamed = {names.get(name, name): value for name, value in coefficients(expected).items()}
    assert coefficients(model) == pytest.approx(renamed, rel=1e-7)
    assert_close(np.ravel(model.intercept_), np.ravel(expected.intercept_))
    method = "predict" if kind == "linear" else "predict_proba"
    assert_close(getattr(model, method)(frame), getattr(expected, method)(by_hand))


def test_missing_error():
    with pytest.raises(DataError, match=r"'age' has no value in row 11\b"):
        fit(with_gaps("linear"), missing="error")


@both_kinds
@pytest.mark.parametrize("missing", ["drop", "fill"])
def test_missing_target_always_drops_the_row(kind, missing):
    frame = table(kind)
    frame.loc[:9, "y"] = None
    model = fit(frame, kind, missing=missing)
    assert notes(model, "rows_dropped")
    assert_same_fit(model, fit(frame[10:], kind))


@pytest.mark.parametrize("l2", [0, 5])
def test_stand_ins_when_predicting(l2):
    frame = table("linear")
    model = fit(frame, l2=l2)
    new = frame[:6].copy()
    new.loc[[0, 1], "age"] = np.nan
    new.loc[[2, 3, 4], "city"] = ["Rome", "Bern", None]
    with pytest.warns(FitWarning) as caught:
        predicted = model.predict(new)
    (warning,) = caught
    assert "'age' (2 " in str(warning.message)
    assert "'city' (3 " in str(warning.message)

    at_mean = model.predict(frame[:2].assign(age=frame.age.mean()))
    shares = frame.city.value_counts(normalize=True).items()
    averaged = sum(share * model.predict(frame[2:5].assign(city=city)) for city, share in shares)
    assert_close(predicted, np.r_[at_mean, averaged, model.predict(frame[5:6])])


@pytest.mark.parametrize(
    ("column", "value", "cause"), [("age", np.nan, "no value"), ("city", "Rome", "'Rome'")]
)
def test_missing_error_refuses_stand_ins(column, value, cause):
    frame = table("linear")
    model = fit(frame, missing="error")
    frame.loc[7, column] = value
    with pytest.raises(DataError, match=rf"'{column}'.*{cause}.*row 8\b"):
        model.predict(frame)


def test_columns_and_levels_match_by_name():
    frame = table("linear")
    model = LinearRegression().fit(frame, "y")
    expected = model.predict(frame)
    reordered = frame[["member", "city", "income", "age"]].assign(extra="unused")
    reordered["city"] = pd.Categorical(frame.city, ["Pune", "Rome", "Lima", "Oslo"])
    assert_close(model.predict(reordered), expected, 1e-14)
    in_pune = frame.city == "Pune"
    assert_close(model.predict(frame[in_pune]), expected[in_pune], 1e-14)
    with pytest.raises(DataError, match="no column 'income'"):
        model.predict(frame.drop(columns="income"))


def test_types_come_from_the_model():
    frame = table("linear").assign(rank=np.arange(400) % 3 + 1)
    model = fit(frame, categorical=["rank"])
    assert {"rank=2", "rank=3"} <= set(model.term_names_)
    assert_close(model.predict(frame.astype({"rank": float})), model.predict(frame), 1e-14)
