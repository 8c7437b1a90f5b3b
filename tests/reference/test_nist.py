"""NIST's certified linear problems, with default settings."""

import json

import numpy as np
import pandas as pd
import pytest
from support import figures, note_kinds, stats

from leastwise import LinearRegression

SETS = ["norris", "pontius", "noint1", "noint2", "filip", "longley"]
SETS += [f"wampler{number}" for number in range(1, 6)]


@pytest.mark.parametrize("container", ["file", "array"])
@pytest.mark.parametrize("name", SETS)
def test_certified_digits(reference, name, container):
    case = json.loads((reference / "nist/certified.json").read_text())["sets"][name]
    data = (reference / "nist" / case["file"], "y")
    if container == "array":
        frame = pd.read_csv(data[0], dtype=str).map(float)
        data = (frame.drop(columns="y").to_numpy(), frame["y"].to_numpy())
    model = LinearRegression(degree=case["degree"] or 1, fit_intercept=case["intercept"]).fit(*data)

    assert model.converged_
    assert note_kinds(model) <= {"leak"}
    np.testing.assert_allclose(figures(model, "coef"), np.array(case["estimates"], float), 1e-13)
    errors = np.array(case["standard_deviations"], float)
    np.testing.assert_allclose(figures(model, "se"), errors, 1e-7, 0 if errors.any() else 1e-7)
    assert stats(model)["r_squared"] == pytest.approx(float(case["r_squared"]), abs=1e-10)
    spread = float(case["residual_standard_deviation"])
    assert stats(model)["residual_standard_error"] == pytest.approx(
        spread, rel=1e-7, abs=0 if spread else 1e-7
    )
