"""What the compiled loops share. Importing this module imports Numba."""

from collections.abc import Callable
from math import exp, log, log1p
from typing import Any

import numba
from numba import types

MATRIX, VECTOR, NUMBER, FLAG = types.f8[:, ::1], types.f8[::1], types.f8, types.b1


def compiled(
    *signature: Any, reorder: bool = True
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def compile_function(function: Callable[..., Any]) -> Any:
        fastmath = {"reassoc", "contract"} if reorder else {"contract"}
        options = {"nogil": True, "fastmath": fastmath, "error_model": "numpy"}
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
    loss = 0.0
    if want_loss:
        # The plain logarithm takes half the time, and is as good unless the odds are tiny.
        loss = max(log(1 + odds), sign * score) if odds > 1e-3 else log1p(odds)
    return loss, sign * odds / (1 + odds)
