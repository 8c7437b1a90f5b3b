from decimal import Decimal

import numpy as np


def assert_prints_as(actual, printed, slack=0.0):
    """Each value is within half a unit of the last digit of its text."""
    for value, text in zip(np.ravel(actual), np.ravel(printed).tolist(), strict=True):
        half_unit = 0.5 * 10.0 ** Decimal(text).as_tuple().exponent
        assert abs(value - float(text)) <= half_unit + slack, f"{value} does not print as {text}"
