from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from leastwise import LinearRegression, load


@pytest.fixture(autouse=True)
def models(run, houses):
    for target in ("price", "sold"):
        run(f"fit houses.csv --target {target} --features area,city --out {target}.json")


def test_predictions_are_the_librarys_to_the_last_bit(run, houses):
    outcome, model = run("predict sold.json houses.csv --keep CITY"), load("sold.json")
    table, lines = outcome.table, outcome.out.splitlines()[1:]
    assert list(table) == ["id", "city", "prediction", "p_no", "p_yes", "note"]
    assert table["city"].tolist() == houses["city"].tolist()
    assert table["prediction"].tolist() == model.predict(houses).tolist()
    shares = [[float(cell) for cell in line.split(",")[3:5]] for line in lines]
    assert shares == model.predict_proba(houses).tolist()


def test_each_row_says_which_cells_were_stood_in_for(run):
    outcome = run("predict price.json -", stdin="id,area,city\n01,50,Oslo\n02,,Lima\n03,60,\n")
    notes = outcome.table["note"].fillna("").tolist()
    assert notes == ["", "area: missing; city: unseen level 'Lima'", "city: missing"]
    assert outcome.out.splitlines()[1].startswith("01,")
    assert outcome.err.count("stood in for") == 1


def test_missing_error_names_the_row_and_leaves_the_old_output(run):
    Path("p.csv").write_text("old")
    text = "area,city\n50,Oslo\n60,Lima\n"
    outcome = run("predict price.json - --missing error --out p.csv", stdin=text)
    assert outcome.status == 2
    assert "'Lima'" in outcome.err
    assert "row 2" in outcome.err
    assert Path("p.csv").read_text() == "old"


def test_kept_columns_give_way_to_the_answers(run):
    text = "note,input_note,prediction,area,city\nn,i,=1+1,50,Oslo\n"
    table = run("predict price.json - --keep *", stdin=text).table
    kept = {"input_input_note": "n", "input_note": "i", "input_prediction": "'=1+1"}
    assert list(table) == [*kept, "area", "city", "prediction", "note"]
    assert table.iloc[0][list(kept)].to_dict() == kept


def test_no_rows_give_a_header(run):
    assert (
        run("predict sold.json -", stdin="id,area,city\n").out == "id,prediction,p_no,p_yes,note\n"
    )
    assert run("predict sold.json - --out p.parquet", stdin="id,area,city\n").status == 0
    assert pd.read_parquet("p.parquet").shape == (0, 5)


def test_many_batches_come_back_in_order_as_parquet(run, houses):
    many = pd.concat([houses[["area", "city"]]] * 400, ignore_index=True)
    many.loc[len(many) - 1, "area"] = np.nan
    many.to_csv("many.csv", index_label="id")
    assert run("predict price.json many.csv --out p.parquet --memory 1MB").status == 0
    table = pd.read_parquet("p.parquet")
    assert table["id"].astype(int).tolist() == list(range(len(many)))
    assert table["prediction"][:200].to_numpy() == pytest.approx(load("price.json").predict(houses))
    assert table["note"].dropna().to_dict() == {len(many) - 1: "area: missing"}


def test_a_model_of_a_bare_matrix_takes_columns_by_position(run):
    X = np.array([[0.0, 1], [1, 0], [2, 2], [3, 1]])
    LinearRegression().fit(X, X @ [1, 10]).save("bare.json")
    table = run("predict bare.json - --keep b", stdin="a,b\n1,2\n3,4\n").table
    assert table["prediction"].tolist() == pytest.approx([21, 43])
    assert table["b"].tolist() == [2, 4]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("--out price.json", "is an input"),
        ("--out houses.csv", "is an input"),
        ("--out p.xlsx", ".parquet"),
        ("--keep citty", "did you mean 'city'"),
        ("--missing guess", "--missing must be"),
    ],
)
def test_refusals(run, given, message):
    outcome = run(f"predict price.json houses.csv {given}")
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_evaluate_takes_the_models_target_or_another(run, houses):
    model = load("sold.json")
    assert run("evaluate sold.json houses.csv --json").json == model.evaluate(houses)
    assert "Confusion matrix" in run("evaluate sold.json houses.csv").out
    houses.rename(columns={"sold": "truth"}).to_csv("other.csv")
    assert run("evaluate sold.json other.csv").status == 2
    weighted = run("evaluate sold.json other.csv --target truth --weight copies --json").json
    assert weighted == model.evaluate(houses, "sold", "copies")


def test_padding_and_trailing_delimiters_change_nothing(run):
    clean = run("predict price.json -", stdin="id,area,city\n1,50,Rome\n")
    assert run("predict price.json -", stdin="id,area,city,\n1,50,Rome\0\0,\n").out == clean.out
