"""What R's lm, glm and nnet::multinom print."""

import json
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from reference.printed import assert_prints_as
from support import estimator, figures, note_kinds

from leastwise import FitWarning

COLUMNS = {
    "coefficients": "coef",
    "standard_errors": "se",
    "z_values": "statistic",
    "t_values": "statistic",
    "p_values": "p",
}


@pytest.mark.parametrize(
    "name",
    [
        "admissions_logistic",
        "mtcars_linear",
        "mtcars_logistic",
        "airquality_linear",
        "hsbdemo_multinomial",
    ],
)
def test_summary_matches(reference, name):
    case = json.loads((reference / "r/expected.json").read_text())["models"][name]
    data, drops = reference / "r" / case["file"], case["rows_used"] < case["rows"]
    if case["model"] == "multinomial":
        levels = pd.CategoricalDtype(["low", "middle", "high"])
        data = pd.read_csv(data, dtype={"ses": levels})
    model = estimator(
        case["model"],
        features=list(dict.fromkeys(term.split("=")[0] for term in case["terms"][1:])),
        categorical=list(case["baseline_levels"]),
    )
    with pytest.warns(FitWarning, match="Dropped 42 rows") if drops else nullcontext():
        summary = model.fit(data, case["target"]).summary().to_dict()

    assert note_kinds(model) == ({"rows_dropped"} if drops else set())
    assert (summary["rows"], summary["rows_used"]) == (case["rows"], case["rows_used"])
    labels = [(term["class"], term["name"]) for term in summary["terms"]]
    assert sorted(labels) == sorted(
        (c, t) for c in case.get("classes", [None]) for t in case["terms"]
    )
    order = [labels.index((c, t)) for c in case.get("classes", [None]) for t in case["terms"]]

    def ours(key):
        return figures(model, COLUMNS[key])[order] if key in COLUMNS else summary["stats"][key]

    for key, printed in case["published"].items():
        assert_prints_as(ours(key), printed, case["published_differs_by"].get(key, 0.0))
    for key, value in case["computed"].items():
        tolerance = 1e-6 if key == "p_values" else 1e-8
        np.testing.assert_allclose(ours(key), np.ravel(value), rtol=tolerance, err_msg=key)
