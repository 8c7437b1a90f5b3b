"""Array aliases and constants that every package shares."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

EPSILON = 2.0**-52
