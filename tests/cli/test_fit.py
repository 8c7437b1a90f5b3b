import sys
from dataclasses import fields
from pathlib import Path
from threading import Event

import numpy as np
import pytest

import leastwise
from leastwise import LinearRegression, LogisticRegression
from leastwise.cli import flags, terminal
from leastwise.progress import announce
from leastwise.settings import DEFAULTS
from leastwise.tables import ReadOptions

pytestmark = pytest.mark.usefixtures("houses")

FIT = "fit houses.csv --features area,city"


def coefficients(summary):
    return [term["coef"] for term in summary["terms"]]


def test_every_parameter_and_reading_option_is_a_flag():
    reading = {field.name for field in fields(ReadOptions)}
    assert reading | DEFAULTS.keys() - {"callback", "read"} == flags.ALL


@pytest.mark.parametrize(
    ("target", "given", "estimator"),
    [
        ("price", "", LinearRegression()),
        ("price", "--l2 0.1,1,10 --cv 3", LinearRegression(l2=[0.1, 1, 10], cv=3)),
        ("price", "--l1 50 --no-standardize", LinearRegression(l1=50, standardize=False)),
        ("price", "--degree 2 --no-intercept", LinearRegression(degree=2, fit_intercept=False)),
        ("price", "--pca 0.9", LinearRegression(pca=0.9)),
        ("price", "--pca 1", LinearRegression(pca=1)),
        (
            "price",
            "--solver batch --learning-rate 0.1 --max-iter 5 --tol 0",
            LinearRegression(solver="batch", learning_rate=0.1, max_iter=5, tol=0),
        ),
        ("sold", "--positive no --l2 cv", LogisticRegression(positive="no", l2="cv")),
        ("sold", "--class-weight balanced", LogisticRegression(class_weight="balanced")),
        ("stars", "--class-weight 1=2,3=0.5", LogisticRegression(class_weight={1: 2, 3: 0.5})),
        ("stars", "--multiclass ovr", LogisticRegression(multiclass="ovr")),
    ],
)
def test_flags_give_the_fit_of_the_same_parameters(run, houses, target, given, estimator):
    printed = run(f"{FIT} --target {target} --weight copies --json {given}").json
    estimator.fit(houses[["area", "city"]], houses[target], houses["copies"])
    expected = estimator.summary().to_dict()
    assert printed["model"] == expected["model"]
    assert coefficients(printed) == pytest.approx(coefficients(expected), rel=1e-7, abs=1e-9)


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ("0 1", "logistic"),
        ("1.5 2.5", "logistic"),
        ("true false", "logistic"),
        ("a b c", "logistic"),
        ("1 2 3", "linear"),
        ("1.5 2 3", "linear"),
        ("0 1 NA", "logistic"),
    ],
)
def test_the_model_is_chosen_from_the_target(run, cells, kind):
    rows = "".join(f"{k % 7},{cell}\n" for k, cell in enumerate(cells.split() * 14))
    outcome = run("fit - --target y --json", stdin="x,y\n" + rows)
    assert outcome.json["model"] == kind
    assert f"Chose a {kind} model" in outcome.err


def test_a_few_whole_numbers_get_a_note_that_is_saved(run):
    assert "--model logistic" in run(f"{FIT} --target stars --out m.json").err
    assert "--model logistic" in run("show m.json").err
    assert "--model logistic" not in run(f"{FIT} --target stars --model linear").err


@pytest.mark.parametrize(
    ("label", "advice"),
    [("${}k or so", "amounts"), ("name {}", "too few to learn")],
)
def test_a_text_target_of_many_labels_is_explained(run, label, advice):
    rows = "".join(f"{k % 7},{label.format(k)}\n" for k in range(300))
    outcome = run("fit - --target y", stdin="x,y\n" + rows)
    assert outcome.status == 2
    assert advice in outcome.err


def test_show_repeats_the_summary_and_notes_come_once_on_stderr(run, houses):
    houses.loc[3, "area"] = np.nan
    houses.to_csv("houses.csv", index=False)
    fitted = run(f"{FIT} --target price --out m.json")
    assert fitted.err.count("Dropped 1 row") == 1
    assert "Dropped" not in fitted.out
    assert run("show m.json").out == fitted.out
    assert run("show m.json --json").json == leastwise.load("m.json").summary().to_dict()


def test_held_out_metrics_of_many_rows_must_be_asked_for(run, monkeypatch):
    def held_out(given):
        return run(f"{FIT} --target price --json {given}").json["held_out"]

    assert held_out("")["folds"] == 5
    assert held_out("--no-held-out") is None
    monkeypatch.setattr("leastwise.cli.fit.MOST_ROWS_HELD_OUT", 100)
    assert held_out("") is None
    assert held_out("--cv 3")["folds"] == 3


def test_trace_prints_each_step_once_and_keeps_json_clean(run):
    line = f"{FIT} --target price --solver batch --learning-rate 0.1 --max-iter 3 --tol 0 --trace"
    steps = run(line).out.split("\n\n")[0].splitlines()[1:]
    assert [step.split()[0] for step in steps] == ["1", "2", "3"]
    outcome = run(line, "--json")
    assert steps[-1] in outcome.err
    last = [float(cell) for cell in steps[-1].split()[2:]]
    assert last == pytest.approx(coefficients(outcome.json), rel=1e-5)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("--l2 much", "--l2 takes a number"),
        ("--l2 -1", "--l2 must be"),
        ("--max-iter 1.5", "--max-iter takes a whole number"),
        ("--solver guess", "--solver must be one of"),
        ("--learning-rate 0.1", "--learning-rate needs --solver batch or online"),
        ("--class-weight yes", "--class-weight takes"),
        ("--model tree", "linear or logistic"),
        ("--model linear --positive yes", "--positive is for logistic"),
        ("--memory lots", "--memory must be"),
        ("--out broken.csv", "is an input"),
        ("--report broken.csv", "is an input"),
        ("--out nowhere/m.json", "no folder"),
        ("--out same --report ./same", "same file"),
        ("--out -", "file name"),
        ("--scheduler 127.0.0.1:0", "only Parquet"),
    ],
)
def test_bad_flags_are_refused_before_the_data_is_read(run, given, message):
    Path("broken.csv").write_text('x,y\n"1')
    outcome = run(f"fit broken.csv --target y {given}")
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit houses.csv", "--target"),
        ("fit houses.csv --target prize", "did you mean 'price'"),
        ("fit absent.csv --target price", "no file"),
        ("fit houses.csv --target city --model linear", "Use --model logistic."),
        ("fit - --target y", "empty"),
        ("show houses.csv", "model"),
        ("show absent.json", "absent.json"),
        ("fit houses.csv --bogus", "bogus"),
        ("rates houses.csv --target price --rates 0", "positive"),
        ("rates houses.csv --target price --solver newton", "batch or online"),
    ],
)
def test_bad_input_exits_2(run, line, message):
    outcome = run(line)
    assert outcome.status == 2
    assert message in outcome.err


def test_divergence_exits_1_with_a_rate_that_works(run):
    line = f"{FIT} --target price --solver batch --out m.json --learning-rate"
    outcome = run(line, "30")
    assert outcome.status == 1
    assert not Path("m.json").exists()
    suggested = outcome.err.split("--learning-rate ")[1].split()[0].rstrip(",.")
    assert run(line, suggested).status == 0


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [(MemoryError, 1, "Out of memory"), (KeyError, 1, "KeyError"), (KeyboardInterrupt, 130, "")],
)
def test_other_failures_end_without_a_traceback(run, monkeypatch, error, status, message):
    def fail(*_, **__):
        raise error

    monkeypatch.delenv("LEASTWISE_TRACEBACK")
    monkeypatch.setattr(LinearRegression, "fit", fail)
    outcome = run(f"{FIT} --target price")
    assert outcome.status == status
    assert message in outcome.err


def test_reading_flags_reach_the_reader(run):
    text = "".join(f"{k},5|{2 * k}\n" for k in range(30)) + "-999|1\n"
    line = "fit - --target column_2 --no-header --delimiter | --decimal , --na -999 --json"
    assert coefficients(run(line, stdin=text).json) == pytest.approx([-1, 2])


def test_names_cannot_drive_the_terminal(run, houses):
    houses.rename(columns={"area": "\x1b[2J[bold]a", "price": "p\x07"}).to_csv("odd.csv")
    outcome = run("fit odd.csv --target", "p\x07")
    assert r"\x1b[2J[bold]a" in outcome.out
    assert (outcome.out + outcome.err).replace("\n", "").isprintable()


def test_svmlight_needs_no_target(run, houses):
    labels = np.where(houses["sold"] == "yes", 1, -1)
    Path("h.svm").write_text(
        "".join(f"{y} 1:{x}\n" for x, y in zip(houses["area"], labels, strict=True))
    )
    expected = LogisticRegression().fit(houses[["area"]].to_numpy(), labels)
    assert run("fit h.svm --out m.json --json").json["classes"] == [-1, 1]
    predicted = run("predict m.json h.svm").table["p_1"].to_numpy()
    assert predicted == pytest.approx(expected.predict_proba(houses[["area"]].to_numpy())[:, 1])
    assert run("evaluate m.json h.svm --json").json["rows"] == len(houses)


def test_rates_recommends_one_and_marks_those_that_diverge(run):
    line = "rates houses.csv --target price --features area --rates 0.01,1,10 --steps 30"
    sweep = run(line, "--json").json
    assert (sweep["recommended"], sweep["steps"]) == (1, 30)
    text = run(line).out
    assert "--learning-rate 1\n" in text
    assert text.count("diverged") == 1


def test_reports_are_written_from_one_reading_of_standard_input(run):
    text = Path("houses.csv").read_text(encoding="utf-8")
    assert run("fit - --target price --report fit.html", stdin=text).status == 0
    assert run("rates - --target price --steps 9 --report rates.html", stdin=text).status == 0
    assert all("<html" in Path(name).read_text("utf-8") for name in ("fit.html", "rates.html"))


@pytest.mark.parametrize("command", ["", "fit", "predict", "evaluate", "show", "rates", "stream"])
def test_help(run, command):
    outcome = run(f"{command} --help")
    assert outcome.status == 0
    assert "Usage" in outcome.out


def test_version(run):
    assert run("--version").out == f"leastwise {leastwise.__version__}\n"


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ('Use missing="fill" (--missing fill).', "Use --missing fill."),
        ("Use learning_rate=0.1 (--learning-rate).", "Use --learning-rate 0.1."),
        ("Use standardize=False (--no-standardize).", "Use --no-standardize."),
        ("Raise max_iter (--max-iter).", "Raise --max-iter."),
        ("If not, drop it (--drop).", "If not, drop it (--drop)."),
    ],
)
def test_advice_names_flags(message, expected):
    assert terminal.in_flag_terms(message) == expected


def test_progress_shows_on_a_terminal_as_plain_text(capsys, monkeypatch):
    shown, write = Event(), sys.stderr.write

    def watch(text):
        if "reading [bold]a.csv" in text:
            shown.set()
        return write(text)

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(terminal, "PROGRESS_DELAY", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(sys.stderr, "write", watch)
    with terminal.showing_progress():
        announce("reading [bold]a.csv")
        assert shown.wait(30)
    assert capsys.readouterr().out == ""
