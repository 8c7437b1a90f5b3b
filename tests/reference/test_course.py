"""The exercises of Andrew Ng's Machine Learning course."""

import json

import numpy as np
import pandas as pd
import pytest
from reference.printed import assert_prints_as
from support import theta

from leastwise import LinearRegression, LogisticRegression


@pytest.fixture
def course(reference):
    return reference / "course"


@pytest.fixture
def check(course):
    exercises = json.loads((course / "expected.json").read_text())["exercises"]

    def check(exercise, name, actual):
        expected = exercises[exercise]["checks"][name]
        np.testing.assert_allclose(np.ravel(actual), expected["computed"], rtol=1e-8)
        if expected["published"] is not None:
            assert_prints_as(actual, expected["published"])

    return check


@pytest.mark.parametrize("solver", ["auto", "normal", "newton"])
def test_linear_optima(course, check, solver):
    model = LinearRegression(solver=solver).fit(course / "ex1data1.csv", "profit")
    check("ex1", "optimum_theta", theta(model))
    check("ex1", "optimum_cost", model.history_["cost"][-1])
    model.fit(course / "ex1data2.csv", "price")
    check("ex1_multi", "optimum_theta", theta(model))
    check("ex1_multi", "optimum_cost", model.history_["cost"][-1])
    check("ex1_multi", "optimum_price", model.predict([[1650, 3]]))
    check("ex5", "optimum_theta", theta(model.fit(course / "ex5data1_train.csv", "outflow")))


def test_food_trucks_after_1500_steps(course, check):
    model = LinearRegression(
        solver="batch", learning_rate=0.01, max_iter=1500, tol=0, standardize=False
    ).fit(course / "ex1data1.csv", "profit")
    check("ex1", "gd_theta", theta(model))
    check("ex1", "gd_cost", model.history_["cost"][-1])
    check("ex1", "gd_predictions", model.predict([[3.5], [7]]))


def test_house_price_after_400_standardized_steps(course, check):
    model = LinearRegression(solver="batch", learning_rate=0.01, max_iter=400, tol=0)
    model.fit(course / "ex1data2.csv", "price")
    check("ex1_multi", "gd_price", model.predict([[1650, 3]]))
    centre = model.predict(course / "ex1data2.csv").mean()
    check("ex1_multi", "gd_theta", [centre, *model.standardized_coef_])


def test_admissions(course, check):
    model = LogisticRegression().fit(course / "ex2data1.csv", "admitted")
    check("ex2", "optimum_theta", theta(model))
    check("ex2", "optimum_cost", model.history_["cost"][-1])
    check("ex2", "probability", model.predict_proba([[45, 85]])[0, 1])
    check("ex2", "accuracy_percent", 100 * model.score(course / "ex2data1.csv"))


def test_microchips(course, check):
    model = LogisticRegression(degree=6, l2=1, standardize=False)
    model.fit(course / "ex2data2.csv", "accepted")
    check("ex2_reg", "optimum_theta", theta(model))
    check("ex2_reg", "optimum_cost", model.history_["cost"][-1])
    check("ex2_reg", "accuracy_percent", 100 * model.score(course / "ex2data2.csv"))


def test_dam_penalty_is_chosen_on_the_validation_file(course, check):
    both = pd.concat(pd.read_csv(course / f"ex5data1_{s}.csv") for s in ("train", "validation"))
    candidates = [0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10]
    model = LinearRegression(degree=8, l2=candidates, cv=[(np.arange(12), np.arange(12, 33))])
    model.fit(both, "outflow")
    check("ex5", "best_lambda", model.l2_)
    check("ex5", "validation_curve_validation_error", model.cv_results_["mean_score"] / 2)


def test_dam_test_error(course, check):
    model = LinearRegression(degree=8, l2=3).fit(course / "ex5data1_train.csv", "outflow")
    check("ex5", "poly_test_error", model.evaluate(course / "ex5data1_test.csv")["rmse"] ** 2 / 2)
    centre = model.predict(course / "ex5data1_train.csv").mean()
    check("ex5", "poly_theta", [centre, *model.standardized_coef_])
