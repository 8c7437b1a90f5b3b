"""The linear and the logistic estimator, and `load`."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from leastwise.arrays import Array
from leastwise.errors import DataError
from leastwise.estimators.estimator import Estimator, StrPath
from leastwise.inference.metrics import choose
from leastwise.losses import log_probabilities, probabilities


@dataclass(kw_only=True, eq=False, repr=False)
class LinearRegression(Estimator):
    """Least squares, with optional L2 and L1 penalties. `docs/python.md` lists the parameters."""

    multiclass: str = field(default="softmax", init=False)
    class_weight: None = field(default=None, init=False)
    positive: None = field(default=None, init=False)

    def predict(self, X: Any) -> Any:
        """One prediction for each row, in order."""
        return self._predict(X, lambda scores: scores[0])


@dataclass(kw_only=True, eq=False, repr=False)
class LogisticRegression(Estimator):
    """Two classes or more, by maximum likelihood. `docs/python.md` lists the parameters."""

    logistic = True

    @property
    def classes_(self) -> Array:
        classes = self._fitted().target.classes
        assert classes is not None
        return classes

    def predict(self, X: Any) -> Any:
        """The most probable class of each row."""
        classes = self.classes_
        return self._predict(X, lambda scores: classes.take(choose(scores), mode="clip"))

    def predict_proba(self, X: Any) -> Any:
        """Each row's probability of each class, in the order of `classes_`."""
        model = self._fitted()
        multiclass, lone = model.multiclass, model.target.class_count == 1
        if lone:  # A stream that has met only one class.
            return self._predict(X, lambda scores: np.ones(scores.T.shape))
        return self._predict(X, lambda scores: probabilities(scores, multiclass).T)

    def predict_log_proba(self, X: Any) -> Any:
        multiclass, count = self._fitted().multiclass, len(self.classes_)
        return self._predict(
            X, lambda scores: log_probabilities(scores, multiclass).T[:, :count] * (count > 1)
        )

    def decision_function(self, X: Any) -> Any:
        """The log-odds of the later of two classes, or a score for each of more."""
        return self._predict(X, lambda scores: scores[0] if len(scores) == 1 else scores.T)


def load(path: StrPath) -> LinearRegression | LogisticRegression:
    """Read a model that `save` or `leastwise fit --out` wrote."""
    from leastwise.model.file import load_model

    model = load_model(path)
    estimator = LinearRegression() if model.target.classes is None else LogisticRegression()
    parameters = dict(model.parameters)
    try:
        if isinstance(parameters.get("class_weight"), list):
            parameters["class_weight"] = dict(parameters["class_weight"])
        estimator.set_params(**parameters).check_values()
    except (ValueError, TypeError) as error:
        raise DataError(f"The model file {path} is damaged: {error}") from None
    estimator.adopt(model)
    return estimator
