"""How loops are compiled. They allocate nothing, so they need no reference counts."""

from collections.abc import Callable
from typing import Any

import numba
from numba import types
from numba.extending import register_jitable

MATRIX, VECTOR, NUMBER, FLAG = types.f8[:, ::1], types.f8[::1], types.f8, types.b1

_OPTIONS = {"fastmath": {"contract"}, "error_model": "numpy", "_nrt": False}


def compiled(*signatures: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A loop that Python calls. It frees the GIL, and its machine code is cached."""

    def compile_function(function: Callable[..., Any]) -> Any:
        options = {"nogil": True, "no_cfunc_wrapper": True, **_OPTIONS}
        try:
            return numba.njit(list(signatures), cache=True, **options)(function)
        except RuntimeError:  # No folder can hold the cache.
            return numba.njit(list(signatures), **options)(function)

    return compile_function


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A part of a compiled loop."""
    part: Callable[..., Any] = register_jitable(forceinline=True, **_OPTIONS)(function)
    return part


def given(dtype: Any, dimensions: int = 1) -> Any:
    """The type of an input array. Writable ones match it too, so one signature serves both."""
    return types.Array(dtype, dimensions, "C", readonly=True)


VALUES = given(types.f8)
