"""Keeps imports short, since they are most of a small command's time."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# Numba takes this as optional, and imports all of scipy.linalg just to see whether it is there.
_NUMBA_BLAS = "scipy.linalg.cython_blas"


@contextmanager
def importing() -> Iterator[None]:
    """What an import makes lasts as long as the process, so the collector need never search it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def load_numba() -> None:
    """Load it for online descent, which calls no BLAS."""
    sys.modules.setdefault(_NUMBA_BLAS, None)  # type: ignore[arg-type]
    try:
        with importing():
            from leastwise.loops import jit

            jit.load_numba()
    finally:
        if sys.modules[_NUMBA_BLAS] is None:
            del sys.modules[_NUMBA_BLAS]
