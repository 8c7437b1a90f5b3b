"""What leastwise raises and warns with."""

import sys
from functools import cache
from typing import Any, TypeVar

Kind = TypeVar("Kind")


class DataError(ValueError):
    """The input cannot be used. The message names the column, the row and the value."""


class DivergenceError(ArithmeticError):
    """Gradient descent blew up. `suggested_rate` is a learning rate that is safe."""

    def __init__(self, message: str, suggested_rate: float | None = None) -> None:
        super().__init__(message)
        self.suggested_rate = suggested_rate


class NotFittedError(ValueError, AttributeError):
    """The estimator was used before `fit`."""


class FitWarning(UserWarning):
    """A note that changes how the result may be read."""


def scikit_learn_twin(ours: type[Kind]) -> type[Kind]:
    """A subclass that scikit-learn also takes for its class of the same name, if it is loaded."""
    theirs = getattr(sys.modules.get("sklearn.exceptions"), ours.__name__, None)
    kind: type = ours
    return ours if theirs is None else _joined(kind, theirs)


@cache
def _joined(ours: type, theirs: type) -> Any:
    return type(ours.__name__, (ours, theirs), {"__reduce__": lambda self: (ours, self.args)})
