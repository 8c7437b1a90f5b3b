"""Linear and logistic regression: exact, fast and never silently wrong."""

from leastwise.errors import DataError, DivergenceError, FitWarning, NotFittedError

__version__ = "0.1.0"
__all__ = ["DataError", "DivergenceError", "FitWarning", "NotFittedError"]
