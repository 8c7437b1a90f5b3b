"""Linear and logistic regression: exact, fast and never silently wrong."""

from leastwise.errors import DataError, DivergenceError, FitWarning, NotFittedError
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
