import signal
from pathlib import Path

import numpy as np
import pytest

from leastwise import LinearRegression, LogisticRegression, load
from leastwise.model.streaming import Stream

STREAM = "stream --features area,city --out m.json"


def text(frame):
    return frame.to_csv(index=False)


def learned(kind, frame, target):
    return kind(features=["area", "city"]).partial_fit(frame, target)


@pytest.mark.parametrize(
    ("target", "given", "kind"),
    [
        ("price", "", LinearRegression),
        ("sold", "", LogisticRegression),
        ("stars", "--model logistic", LogisticRegression),
        ("stars", "--classes 1,2,3", LogisticRegression),
    ],
)
def test_a_resumed_stream_equals_partial_fit(run, houses, target, given, kind):
    line = f"{STREAM} --target {target} {given}"
    assert len(run(line, stdin=text(houses[:70])).table) == 70
    rest = run(line, "--resume", "m.json", "--quiet", stdin=text(houses[70:]))
    assert (rest.status, rest.out) == (0, "")
    assert "130 rows: running loss" in rest.err
    expected = kind(features=["area", "city"])
    expected.partial_fit(houses, target, classes=[1, 2, 3] if "classes" in given else None)
    assert load("m.json").coef_ == pytest.approx(expected.coef_, rel=1e-12)
    assert load("m.json").predict(houses).tolist() == pytest.approx(
        expected.predict(houses).tolist()
    )


def test_each_row_is_predicted_before_it_is_learned(run, houses):
    table = run(f"{STREAM} --target sold --classes no,yes --keep city", stdin=text(houses)).table
    assert list(table) == ["id", "city", "prediction", "probability", "p_no", "p_yes"]
    before = LogisticRegression(features=["area", "city"])
    before.partial_fit(houses[:-1], "sold", classes=["no", "yes"])
    assert table["p_yes"].iloc[-1] == pytest.approx(before.predict_proba(houses[-1:])[0, 1])
    assert table["p_yes"][0] == 0.5


def test_the_first_rows_own_class_is_not_given_as_its_prediction(run, houses):
    assert run(f"{STREAM} --target sold", stdin=text(houses)).out.splitlines()[1] == "0,,"


@pytest.mark.parametrize(
    ("column", "cell"),
    [("area", "oops"), ("area", "inf"), ("area", ""), ("area", "1e300"), ("copies", "-1")],
)
def test_a_bad_row_is_named_and_all_before_it_are_saved(run, houses, column, cell):
    spoiled = houses.astype({column: object})
    spoiled.loc[150, column] = cell
    outcome = run(f"{STREAM} --target price --weight copies --missing error", stdin=text(spoiled))
    assert outcome.status == 2
    assert "row 151" in outcome.err
    assert outcome.table["id"].tolist() == list(range(150))
    expected = LinearRegression(features=["area", "city"]).partial_fit(
        houses[:150], "price", None, "copies"
    )
    assert load("m.json").coef_ == pytest.approx(expected.coef_, rel=1e-12)


def test_unused_columns_may_hold_anything(run):
    rows = "id,memo,x,y\n1,2,1,1.5\nA7,soon,2,2.5\n"
    assert run("stream --target y --drop memo --json", stdin=rows).json["rows_used"] == 2


def test_a_signal_waits_for_the_batch_in_hand(run, houses, monkeypatch):
    learn = Stream.learn

    def interrupted(stream, piece):
        signal.raise_signal(signal.SIGINT)
        return learn(stream, piece)

    expected = learned(LinearRegression, houses[:20], "price")
    monkeypatch.setattr(Stream, "learn", interrupted)
    assert run(f"{STREAM} --target price", stdin=text(houses[:20])).status == 130
    assert load("m.json").coef_ == pytest.approx(expected.coef_, rel=1e-12)


def test_divergence_leaves_the_last_saved_model(run, houses):
    run(f"{STREAM} --target price", stdin=text(houses))
    saved = Path("m.json").read_bytes()
    assert (
        run("stream --resume m.json --out m.json --learning-rate 50", stdin=text(houses)).status
        == 1
    )
    assert Path("m.json").read_bytes() == saved


def test_exact_and_bare_models_can_be_resumed(run, houses):
    run("fit houses.csv --target sold --features area,city --out exact.json")
    assert run("stream --resume exact.json --json", stdin=text(houses)).json["rows"] == 400
    X = np.array([[0.0, 1], [1, 0], [2, 2], [3, 1]])
    LinearRegression().fit(X, X @ [1, 10]).save("bare.json")
    table = run("stream --resume bare.json", stdin="a,b,y\n1,2,21\n").table
    assert table["prediction"].tolist() == pytest.approx([21])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("", "--target"),
        ("--target prize", "did you mean"),
        ("--target price --checkpoint-every 5", "--out"),
        ("--target price --l2 cv", "all the rows"),
        ("--target price --model linear --classes 1,2", "--classes"),
        ("--resume m.json --model logistic", "is linear"),
        ("--resume m.json --degree 2", "--degree differs"),
        ("--resume lasso.json", "l1"),
    ],
)
def test_refusals(run, houses, given, message):
    LinearRegression(features=["area"]).fit(houses, "price").save("m.json")
    LinearRegression(features=["area"], l1=1).fit(houses, "price").save("lasso.json")
    outcome = run(f"stream {given}", stdin=text(houses))
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_no_rows_are_an_error_only_for_a_new_model(run, houses):
    assert run(f"{STREAM} --target price", stdin=text(houses[:0])).status == 2
    learned(LinearRegression, houses, "price").save("old.json")
    assert run("stream --resume old.json --out m.json", stdin=text(houses[:0])).status == 0
    assert Path("m.json").read_bytes() == Path("old.json").read_bytes()
