"""Linear and logistic regression: exact, fast and never silently wrong."""

from importlib import import_module
from typing import TYPE_CHECKING

from leastwise.errors import DataError, DivergenceError, FitWarning, NotFittedError

if TYPE_CHECKING:
    from leastwise.estimators.curves import learning_curve, sweep_learning_rates
    from leastwise.estimators.regressions import LinearRegression, LogisticRegression, load
    from leastwise.model.summary import Summary

__version__ = "0.1.0"
__all__ = [
    "DataError",
    "DivergenceError",
    "FitWarning",
    "LinearRegression",
    "LogisticRegression",
    "NotFittedError",
    "Summary",
    "learning_curve",
    "load",
    "sweep_learning_rates",
]

# These are imported on first use, so that the command can set up its process before NumPy loads.
_MODULES = {
    "LinearRegression": "estimators.regressions",
    "LogisticRegression": "estimators.regressions",
    "Summary": "model.summary",
    "learning_curve": "estimators.curves",
    "load": "estimators.regressions",
    "sweep_learning_rates": "estimators.curves",
}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:  # A type checker would accept any misspelt name.

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
        return value
