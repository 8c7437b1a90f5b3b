"""Squared, logistic and softmax loss: value, slope and curvature from a block's scores."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block


class Loss(ABC):
    """Scores have one row per output and one column per row of data."""

    class_weights: Array | None = None
    # Whether outputs share a Hessian. Otherwise each is a model of its own.
    coupled = False
    # No second derivative exceeds this.
    steepest: float

    @property
    @abstractmethod
    def outputs(self) -> int: ...

    @abstractmethod
    def pointwise(self, scores: Array, y: Array) -> tuple[Array, Array]:
        """Each row's loss, and its slope by each score. It may write over `scores`."""

    @abstractmethod
    def curvature(self, slope: Array, y: Array) -> Iterable[Array | None]:
        """Each output's own second derivative; None if it is 1."""

    def null_scores(self, shares: Array) -> Array:
        """The scores that predict each class at its share of the rows."""
        raise NotImplementedError

    def weights(self, block: Block) -> Array | None:
        if self.class_weights is None:
            return block.weights
        return block.weigh(self.class_weights[block.y])


def weighted_sum(values: Array, weights: Array | None) -> float:
    return float(np.add.reduce(values if weights is None else values * weights, axis=None))


class Squared(Loss):
    outputs = 1
    steepest = 1.0

    def pointwise(self, scores: Array, y: Array) -> tuple[Array, Array]:
        scores -= y
        return 0.5 * np.square(scores), scores

    def curvature(self, slope: Array, y: Array) -> Iterable[Array | None]:
        return (None,)


@dataclass
class Logistic(Loss):
    """One yes-or-no model for each class in `targets`: class 1 alone, or all for one-vs-rest."""

    targets: Array
    class_weights: Array | None = None
    steepest = 0.25

    @property
    def outputs(self) -> int:
        return len(self.targets)

    def null_scores(self, shares: Array) -> Array:
        own = shares[self.targets]
        odds: Array = own / np.maximum(shares.sum() - own, 1e-12)
        return np.log(odds)

    def signs(self, y: Array) -> Array:
        """-1 where a row belongs to the output's class, else 1."""
        signs: Array = (y == self.targets[:, None]) * -2.0
        signs += 1.0
        return signs

    def pointwise(self, scores: Array, y: Array) -> tuple[Array, Array]:
        signs = self.signs(y)
        scores *= signs
        odds = np.minimum(scores, 600.0)
        np.exp(odds, out=odds)
        # Past the cap on the exponent, the loss is the score itself.
        loss = np.maximum(np.log1p(odds), scores, out=scores)
        odds /= odds + 1.0
        odds *= signs
        return loss, odds

    def curvature(self, slope: Array, y: Array) -> Iterable[Array | None]:
        miss = np.abs(slope)
        return list(miss * (1.0 - miss))


@dataclass
class Softmax(Loss):
    classes: int
    class_weights: Array | None = None
    coupled = True
    steepest = 0.5

    @property
    def outputs(self) -> int:
        return self.classes

    def null_scores(self, shares: Array) -> Array:
        scores: Array = np.log(shares)
        return scores - float(scores.mean())

    def pointwise(self, scores: Array, y: Array) -> tuple[Array, Array]:
        own = y.astype(np.intp) * len(y) + np.arange(len(y))
        scores = np.ascontiguousarray(scores)
        scores -= scores.max(axis=0)
        behind = scores.take(own)
        odds = np.exp(scores, out=scores)
        # Leaving the true class out of the sum keeps a tiny loss and slope accurate.
        own_odds = odds.take(own)
        odds.ravel()[own] = 0.0
        others = odds.sum(axis=0)
        odds.ravel()[own] = -others
        odds *= 1.0 / (others + own_odds)
        return np.log1p(others + (own_odds - 1.0)) - behind, odds

    def curvature(self, slope: Array, y: Array) -> Iterable[Array | None]:
        miss = np.minimum(np.abs(slope), 1.0)
        return list(miss * (1.0 - miss))

    def chances(self, slope: Array, y: Array) -> Array:
        """Each class's probability. Two classes are coupled by the product of theirs."""
        chances: Array = slope + (y == np.arange(self.classes)[:, None])
        return np.maximum(chances, 0.0)


def loss_for(classes: int, multiclass: str, class_weights: Array | None = None) -> Loss:
    """The loss of a model with this many classes; 0 for a linear one."""
    if not classes:
        return Squared()
    if classes > 2 and multiclass == "softmax":
        return Softmax(classes, class_weights)
    return Logistic(np.arange(classes) if classes > 2 else np.ones(1, np.intp), class_weights)


def log_probabilities(scores: Array, multiclass: str) -> Array:
    """The log of each class's probability, one row per class."""
    if len(scores) == 1:
        return -np.logaddexp(0.0, np.concatenate([scores, -scores]))  # type: ignore[no-any-return]
    if multiclass == "ovr":
        scores = -np.logaddexp(0.0, -scores)
    shifted: Array = scores - scores.max(axis=0)
    shifted -= np.log(np.exp(shifted).sum(axis=0))
    return shifted


def probabilities(scores: Array, multiclass: str) -> Array:
    if len(scores) > 1:
        chances: Array = np.exp(log_probabilities(scores, multiclass))
        return chances
    odds = np.exp(np.minimum(scores, 700.0))
    chances = np.empty((2, scores.shape[1]))
    np.divide(1.0, odds + 1.0, out=chances[:1])
    np.divide(odds, odds + 1.0, out=chances[1:])
    return chances
