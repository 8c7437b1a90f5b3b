"""What leastwise raises and warns with."""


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
