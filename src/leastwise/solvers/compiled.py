"""What the compiled loops share. Importing this module imports Numba."""

from collections.abc import Callable
from math import exp, log1p
from typing import Any, TypeVar

import numba
from numba import types

Function = TypeVar("Function", bound=Callable[..., Any])

MATRIX, VECTOR, NUMBER, FLAG = types.f8[:, ::1], types.f8[::1], types.f8, types.b1


def compiled(*signature: Any) -> Callable[[Function], Function]:
    def compile_function(function: Function) -> Any:
        options = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
        try:
            return numba.njit(*signature, cache=True, **options)(function)
        except RuntimeError:  # No folder can hold the cache.
            return numba.njit(*signature, **options)(function)

    return compile_function


def given(dtype: Any, dimensions: int = 1) -> Any:
    """The type of an input array. Writable ones match it too, so one signature serves both."""
    return types.Array(dtype, dimensions, "C", readonly=True)


@compiled()
def row_loss(squared: bool, score: float, y: float, want_loss: bool) -> tuple[float, float]:
    """One row's squared or logistic loss, and its slope."""
    if squared:
        return 0.5 * (score - y) ** 2, score - y
    sign = 1.0 - 2.0 * y
    odds = exp(min(sign * score, 600.0))
    return max(log1p(odds), sign * score) if want_loss else 0.0, sign * odds / (1 + odds)
