import numpy as np
import pandas as pd
import pytest

from leastwise import LinearRegression, LogisticRegression, sweep_learning_rates
from leastwise.model.display_layout import number, width_of
from leastwise.model.display_metrics import metrics_text
from leastwise.model.display_sweep import ASCII_BARS, sweep_text

RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "age": RNG.normal(40, 9, 300),
        "noise": RNG.normal(size=300),
        "城市": RNG.choice(["上海", "北京"], 300),
    }
)
Y = X["age"] + RNG.normal(0, 9, 300)
YES_NO, GRADES = (
    np.where(Y > 40, "yes", "no"),
    np.array(["low", "mid", "top"])[np.digitize(Y, [35, 45])],
)


def shown(estimator, y, x=X):
    text = str(estimator.fit(x, y, held_out=True).summary())
    assert max(map(width_of, text.splitlines())) <= 80
    return text


def row_of(text, name):
    return next(line for line in text.splitlines() if line.strip().startswith(name))


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0, "0"),
        (None, ""),
        (1.23456, "1.235"),
        (-0.00123456, "-0.001235"),
        (9.99996, "10.00"),
        (123456.7, "123,457"),
        (1.5e-9, "1.500e-9"),
        (2e15, "2.000e15"),
    ],
)
def test_numbers_are_rounded_for_reading(value, text):
    assert number(value) == text


@pytest.mark.parametrize(
    ("estimator", "y", "present", "absent"),
    [
        (
            LinearRegression(),
            Y,
            ["95% low", "R-squared", "城市=上海.", "held out"],
            ["odds", "Penalty"],
        ),
        (
            LogisticRegression(positive="no"),
            YES_NO,
            ["is no rather than yes", "odds ratio"],
            ["R-squared"],
        ),
        (LogisticRegression(), GRADES, ["mid against low", "top against low"], ["low against"]),
        (LogisticRegression(l2=1), GRADES, ["y = low", "were standardized"], ["odds", "std err"]),
        (LogisticRegression(multiclass="ovr"), GRADES, ["low against the rest"], ["Deviance"]),
        (LinearRegression(l1=400), Y, ["L1 kept 1 of 3 terms"], ["\nnoise", "same folds"]),
        (LinearRegression(l2="cv"), Y, ["in cross-validation", "same folds"], ["std err"]),
        (LinearRegression(pca=2), Y, ["2 principal components", "of the variance"], ["95%"]),
        (
            LinearRegression(solver="batch", max_iter=3, tol=0),
            Y,
            ["3 steps of batch"],
            ["Converged"],
        ),
    ],
)
def test_a_summary_shows_what_applies(estimator, y, present, absent):
    text = shown(estimator, y)
    assert [words for words in present if words not in text] == []
    assert [words for words in absent if words in text] == []


@pytest.mark.parametrize("unit", [1e-100, 1e-9, 1e-4, 1, 1e5, 1e12])
@pytest.mark.parametrize(("kind", "y"), [(LinearRegression, Y), (LogisticRegression, YES_NO)])
def test_figures_keep_their_digits_in_any_units(unit, kind, y):
    estimator = kind()
    text = shown(estimator, y, X.assign(age=X["age"] * unit))
    term = estimator.summary().to_dict()["terms"][1]
    coef, error = (float(cell.replace(",", "")) for cell in row_of(text, "age").split()[1:3])
    assert coef == pytest.approx(term["coef"], rel=0.005, abs=0)
    assert error == pytest.approx(term["se"], rel=0.05, abs=0)


def test_wide_characters_line_up():
    text = shown(LinearRegression(), Y)
    assert width_of(row_of(text, "城市=")) == width_of(row_of(text, "age"))


def test_a_long_name_gets_a_line_of_its_own_and_keeps_both_ends():
    text = shown(LogisticRegression(), YES_NO, X.rename(columns={"age": f"start{'长' * 90}end"}))
    assert row_of(text, "start").endswith("end")


def test_thousands_of_terms_are_cut_to_the_largest():
    wide = RNG.normal(size=(60, 2000))
    text = str(LinearRegression(l2=1).fit(wide, wide[:, 1234]).summary())
    assert "40 of 2,001 coefficients" in text
    assert "--json" in text
    assert text.split("\nintercept")[1].splitlines()[1].startswith("x1234")


def test_notes_are_part_of_a_printed_summary():
    assert "Note: Column 'id' was left out" in shown(LinearRegression(), Y, X.assign(id=range(300)))


def test_users_text_stays_text():
    odd = X.rename(columns={"age": "<script>\x1b[2J"})
    summary = LogisticRegression().fit(odd, np.char.add("<b>", GRADES)).summary()
    html = summary._repr_html_()
    assert "&lt;script&gt;" in html
    assert not any(raw in html for raw in ("<script>", "<b>", "\x1b"))
    assert "\x1b" not in str(summary)


@pytest.mark.parametrize("label", ["{}", "a rather long name for class {}"])
@pytest.mark.parametrize("classes", [2, 10, 40])
def test_the_confusion_matrix_fits_or_is_left_out(label, classes):
    y = [label.format(k % classes) for k in range(300)]
    text = metrics_text(LogisticRegression(l2=1).fit(X, y).evaluate(X, y))
    assert max(map(width_of, text.splitlines())) <= 80
    assert ("too wide" in text) == (classes == 40)


def test_the_confusion_matrix_has_a_row_for_each_actual_class():
    metrics = LogisticRegression().fit(X, GRADES).evaluate(X, GRADES)
    assert row_of(metrics_text(metrics), "mid").split()[1:] == list(
        map(str, metrics["confusion"][1])
    )


def test_a_sweep_shows_falling_curves_or_that_all_diverged():
    text = sweep_text(sweep_learning_rates(LinearRegression(), X, Y, steps=50), ASCII_BARS)
    assert text.isascii()
    assert max(map(len, text.splitlines())) <= 80
    heights = [ASCII_BARS.index(bar) for bar in row_of(text, "0.1 ").split()[1]]
    assert heights == sorted(heights, reverse=True)
    assert heights[0] > heights[-1]
    hopeless = sweep_learning_rates(LinearRegression(), X, Y, rates=[100])
    assert "Every rate diverged" in sweep_text(hopeless)
