"""The closed-loops puzzle, with the settings of zengkui's post "Linear Regression" (2012)."""

import json

import numpy as np
import pandas as pd
from support import theta

from leastwise import LinearRegression


def test_online_descent_stops_where_the_post_does(reference):
    folder = reference / "digits"
    expected = json.loads((folder / "expected.json").read_text())["online"]
    model = LinearRegression(
        solver="online", learning_rate=0.1, shuffle=False, standardize=False, stop_cost=1e-5 / 13
    ).fit(folder / "train.csv", "loops")

    assert model.converged_
    assert model.n_iter_ == expected["passes"] == 90
    np.testing.assert_allclose(theta(model)[0], expected["theta"], rtol=0, atol=1e-9)
    np.testing.assert_allclose(13 * model.history_["cost"][-1], expected["half_sum_of_squares"])
    answers = model.predict(folder / "test.csv")
    np.testing.assert_allclose(answers, expected["test_predictions"], rtol=0, atol=1e-9)
    np.testing.assert_array_equal(answers.round(), pd.read_csv(folder / "test.csv")["loops"])


def test_exact_fit_counts_the_loops(reference):
    expected = json.loads((reference / "digits/expected.json").read_text())
    model = LinearRegression(fit_intercept=False).fit(reference / "digits/train.csv", "loops")
    np.testing.assert_allclose(model.coef_, expected["exact_without_intercept"], atol=1e-13)
