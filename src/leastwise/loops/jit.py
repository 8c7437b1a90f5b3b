"""How loops are compiled. They allocate nothing, so they need no reference counts."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import Any

import numba
from numba import types
from numba.extending import register_jitable

MATRIX, VECTOR, NUMBER, FLAG = types.f8[:, ::1], types.f8[::1], types.f8, types.b1

_COMPILING = threading.Lock()
_OPTIONS = {"fastmath": {"contract"}, "error_model": "numpy", "_nrt": False}


def compiled(signature: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A loop that Python calls. It frees the GIL, and is compiled or loaded on its first call."""

    def lazily(function: Callable[..., Any]) -> Callable[..., Any]:
        loop = None

        @wraps(function)
        def call(*arguments: Any) -> Any:
            nonlocal loop
            if loop is None:
                with _COMPILING:
                    loop = loop or _compile(function, signature)
            return loop(*arguments)

        return call

    return lazily


def _compile(function: Callable[..., Any], signature: Any) -> Any:
    options = {"nogil": True, "no_cfunc_wrapper": True, **_OPTIONS}
    try:
        return numba.njit(signature, cache=True, **options)(function)
    except RuntimeError:  # No folder can hold the cache.
        return numba.njit(signature, **options)(function)


@compiled(types.void())
def load_numba() -> None:
    """Most of Numba loads with the first loop, so this one lets a caller choose when."""


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A part of a compiled loop."""
    part: Callable[..., Any] = register_jitable(forceinline=True, **_OPTIONS)(function)
    return part


def given(dtype: Any, dimensions: int = 1) -> Any:
    """The type of an input array. Writable ones match it too, so one signature serves both."""
    return types.Array(dtype, dimensions, "C", readonly=True)


VALUES = given(types.f8)
