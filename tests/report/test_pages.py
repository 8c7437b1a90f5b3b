"""Whole reports: what they claim, their size, and how a browser shows them."""

import re

import matplotlib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from report.browser import CHROMIUM, chromium

import leastwise
from leastwise import DataError, LinearRegression, LogisticRegression
from leastwise.report import write_sweep_report

rng = np.random.default_rng(1)
X = rng.normal(size=(300, 2))
Y = X @ [2, -1] + rng.normal(size=300)
NAMES = ["<script>x()</script>", "_体重 é $x^2$"]


@pytest.fixture
def page(tmp_path):
    def write(model, *data):
        model.report(tmp_path / "report.html", *data)
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return write


def test_training_rows_are_cross_validated_and_nothing_changes(page):
    model, settings = LinearRegression().fit(X, Y), matplotlib.rcParams.copy()
    before = model.summary().to_dict()
    rmse = LinearRegression().fit(X, Y, held_out=True).summary().to_dict()["held_out"]["rmse"]
    assert f"On held-out rows it typically misses by {rmse:#.3g}" in page(model, X, Y)
    assert model.summary().to_dict() == before
    assert matplotlib.rcParams["svg.fonttype"] == settings["svg.fonttype"] != "none"


def test_other_rows_are_the_held_out_ones(page, tmp_path):
    LinearRegression().fit(X[:150], Y[:150]).save(tmp_path / "model.json")
    model = leastwise.load(tmp_path / "model.json")
    rmse = np.sqrt(np.mean((model.predict(X[150:]) - Y[150:]) ** 2))
    text = page(model, X[150:], Y[150:])
    assert f"150 rows given for this report it typically misses by {rmse:#.3g}" in text
    assert "Training rows" not in text


@pytest.mark.parametrize("matrix", [X, scipy.sparse.csr_array(X)])
def test_a_streamed_model_claims_no_held_out_figures(page, matrix):
    model = LogisticRegression().partial_fit(matrix[:150], Y[:150] > 0)
    model.partial_fit(matrix[150:], Y[150:] > 0)
    assert "no held-out figures" in page(model, matrix, Y > 0)


def test_an_input_is_never_overwritten(tmp_path):
    path = tmp_path / "data.csv"
    pd.DataFrame({"x": X[:, 0], "y": Y}).to_csv(path, index=False)
    with pytest.raises(DataError, match="is an input"):
        LinearRegression().fit(path, "y").report(path, path)
    assert path.read_text().startswith("x,y")


def test_a_million_rows_and_a_thousand_levels(page):
    random = np.random.default_rng(2)
    x, level = random.normal(size=10**6), random.integers(1000, size=10**6)
    frame = pd.DataFrame(
        {"x": x, "shop": pd.Categorical(level), "y": x + level % 7 + np.sin(9 * x)}
    )
    text = page(LinearRegression().fit(frame, "y"), frame)
    assert len(text.encode()) < 2_000_000
    assert "a random sample of 1,500 of 1,000,000" in text
    assert "The 20 of 1,000 terms" in text


def test_many_classes_are_cut(page):
    labels = np.arange(300) % 30
    text = page(LogisticRegression(l2=1).fit(X, labels), X, labels)
    assert "The 6 most common of 30 classes" in text
    assert "The 23 rarest classes are merged" in text


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on the PATH")
@pytest.mark.filterwarnings("error:Glyph")
def test_in_a_browser(page, tmp_path):
    frame, kinds = pd.DataFrame(X, columns=NAMES), np.array([*NAMES, "c"])[np.digitize(Y, [-1, 1])]
    descent = LinearRegression(solver="batch", features=NAMES[:1])
    cases = [
        (descent, Y, {"fitted-curve", "residuals", "normal-qq", "cost-history", "cost-contours"}),
        (
            LogisticRegression(l2=[0, 1, 10], pca=2),
            kinds,
            {"decision-boundary", "roc", "coefficient-path", "explained-variance"},
        ),
        (None, Y, {"learning-rates"}),
    ]
    path = tmp_path / "report.html"
    with chromium(tmp_path / "profile") as browser:
        for model, y, expected in cases:
            if model is None:
                write_sweep_report(leastwise.sweep_learning_rates(descent, frame, y), path)
            else:
                ids = re.findall(r' id="([^"]+)"', page(model.fit(frame, y), frame, y))
                assert len(ids) == len(set(ids))
            browser.open(path, width=390)
            widths = browser.value(
                "Object.fromEntries([...document.querySelectorAll('figure')].map("
                "f => [f.id, f.querySelector('svg').getBBox().width]))"
            )
            assert expected <= widths.keys()
            assert min(widths.values()) > 200
            assert browser.value("document.documentElement.scrollWidth") <= 390
            assert browser.value("document.scripts.length") == 0
            texts = browser.value("[...document.querySelectorAll('text')].map(t => t.textContent)")
            assert model is None or set(model.feature_names_in_) <= set(texts)
            requests = {
                seen["request"]["url"] for seen in browser.seen("Network.requestWillBeSent")
            }
            assert requests - {"data:,"} == {path.as_uri()}
            assert not browser.seen(
                "Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown"
            )
