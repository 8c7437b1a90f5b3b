"""A category may have as many levels as the limit, and no more."""

import numpy as np
import pandas as pd
import pytest

from leastwise import DataError, LinearRegression

LIMIT = 5


@pytest.fixture(autouse=True)
def _low_limit(monkeypatch):
    monkeypatch.setattr("leastwise.intake.training.MAX_LEVELS", LIMIT)
    monkeypatch.setattr("leastwise.model.growth.MAX_LEVELS", LIMIT)


def shops(levels):
    shop = np.repeat(levels, 20)
    return pd.DataFrame({"shop": [f"s{k}" for k in shop], "y": shop + np.sin(range(len(shop)))})


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_one_level_too_many_is_refused(method):
    model = getattr(LinearRegression(l2=1), method)(shops(range(LIMIT)), "y")
    assert len(model.term_names_) == LIMIT
    with pytest.raises(DataError, match=f"'shop' has over {LIMIT} levels"):
        getattr(LinearRegression(l2=1), method)(shops(range(LIMIT + 1)), "y")


def test_a_stream_counts_levels_over_its_calls_and_survives_the_refusal():
    known = shops(range(LIMIT))
    model = LinearRegression().partial_fit(shops([0, 1, 2]), "y").partial_fit(known, "y")
    before = model.predict(known)
    with pytest.raises(DataError, match=f"'shop' has over {LIMIT} levels"):
        model.partial_fit(shops([0, LIMIT]), "y")
    np.testing.assert_array_equal(model.predict(known), before)
