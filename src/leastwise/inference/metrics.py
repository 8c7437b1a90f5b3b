"""How well scores predict a target, as statistics that merge across blocks."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from leastwise.arrays import Array
from leastwise.losses import log_probabilities, loss_for

# Past this many rows, scores that agree to about five digits count as tied, to bound memory.
EXACT_RANKS = 4_000_000


class Ranking:
    """The weight of the positive and of the negative rows at each score."""

    def __init__(self, scores: Array, positive: Array, weights: Array | None) -> None:
        weights = np.ones(len(scores), np.float32) if weights is None else weights
        self.parts = [(scores, weights * positive, weights * ~positive)]
        self.size, self.coarse = len(scores), False

    def __add__(self, other: "Ranking") -> "Ranking":
        both = object.__new__(Ranking)
        both.parts, both.size = self.parts + other.parts, self.size + other.size
        both.coarse = self.coarse or other.coarse or both.size > EXACT_RANKS
        if both.size > EXACT_RANKS:
            both.parts = [both.tallied()]
            both.size = len(both.parts[0][0])
        return both

    def tallied(self) -> tuple[Array, Array, Array]:
        """The distinct scores in rising order, and both weights at each."""
        scores, positive, negative = (
            np.concatenate(part) for part in zip(*self.parts, strict=True)
        )
        if self.coarse:
            fraction, exponent = np.frexp(scores)
            scores = np.ldexp(np.rint(fraction * 2**15), exponent - 15)
        order = np.argsort(scores)
        scores = scores[order]
        starts = np.flatnonzero(np.concatenate([[True], scores[1:] != scores[:-1]])[: len(scores)])
        sums = (np.add.reduceat(part[order], starts, dtype=float) for part in (positive, negative))
        return scores[starts], *sums  # type: ignore[return-value]

    def auc(self) -> float | None:
        _, positive, negative = self.tallied()
        pairs = positive.sum() * negative.sum()
        return float(positive @ (negative.cumsum() - negative / 2) / pairs) if pairs else None


@dataclass
class Judge:
    """`typical` is what the baseline predicts: the training mean, or each class's share."""

    typical: Array
    classes: int = 0
    multiclass: str = "softmax"
    positive: int = 1
    ranks: bool = True

    def tally(
        self, scores: Array, y: Array, weights: Array | None, typical: Array | None = None
    ) -> tuple[Any, ...]:
        typical = self.typical if typical is None else typical
        weight = np.ones(len(y)) if weights is None else weights
        rows = int(np.count_nonzero(weight))
        if not self.classes:
            misses = np.array([scores[0] - y, typical[0] - y])
            around = y - self.typical[0]
            sums = [weight.sum(), weight @ around, weight @ np.square(around)]
            return rows, np.array(sums), np.square(misses) @ weight, np.abs(misses) @ weight
        classes, own = self.classes, y.astype(np.intp)
        totals = np.bincount(own, weight, classes)
        if classes == 2:
            # The other class's logarithm is not needed, and one ranking serves both.
            misses = loss_for(2, self.multiclass).pointwise(scores.copy(), own)[0][0]
            ranked = {1: scores[0]}
        else:
            logs = log_probabilities(scores, self.multiclass)
            misses, ranked = -logs[own, np.arange(len(y))], dict(enumerate(logs[:classes]))
        losses = [misses @ weight, -np.log(np.maximum(typical, 1e-15)) @ totals]
        confusion = np.zeros((2, classes, classes))
        confusion[0].flat = np.bincount(own * classes + choose(scores), weight, classes**2)
        confusion[1, :, typical.argmax()] = totals
        rankings = None
        if self.ranks:
            rankings = tuple(Ranking(values, y == k, weights) for k, values in ranked.items())
        return rows, np.array(losses), confusion, rankings

    def metrics(self, tally: tuple[Any, ...]) -> dict[str, Any]:
        """The model's figures, with the same figures for the baseline under "baseline"."""
        both = self._for_classes(*tally[1:]) if self.classes else self._for_numbers(*tally[1:])
        return {"rows": tally[0], **both[0], "baseline": both[1]}

    def _for_numbers(self, sums: Array, squared: Array, absolute: Array) -> list[dict[str, Any]]:
        total, spread = sums[0], sums[2] - sums[1] ** 2 / sums[0]
        return [
            {
                "rmse": float(np.sqrt(squares / total)),
                "mae": float(sizes / total),
                "r_squared": float(1 - squares / spread) if spread > 1e-14 * sums[2] else None,
            }
            for squares, sizes in zip(squared, absolute, strict=True)
        ]

    def _for_classes(self, losses: Array, confusions: Array, rankings: Any) -> list[dict[str, Any]]:
        areas = [area for ranking in rankings or () if (area := ranking.auc()) is not None]
        both, total = [], confusions[0].sum()
        for loss, confusion, auc in zip(
            losses, confusions, (np.mean(areas or 0.0), 0.5), strict=True
        ):
            figures: dict[str, Any] = {
                "log_loss": float(loss / total),
                "accuracy": float(confusion.trace() / total),
                "auc": float(auc) if areas else None,
            }
            for name, axis in (("precision", 0), ("recall", 1)):
                figures[name] = self._share(confusion, confusion.sum(axis=axis))
            whole = (np.rint(confusion) == confusion).all()
            both.append(
                {**figures, "confusion": (confusion.astype(int) if whole else confusion).tolist()}
            )
        return both

    def _share(self, confusion: Array, among: Array) -> float | None:
        """For the positive class; with more classes, the mean over those that occur."""
        hits = confusion.diagonal()
        if self.classes == 2:
            return (
                float(hits[self.positive] / among[self.positive]) if among[self.positive] else None
            )
        occurs = (confusion.sum(axis=0) + confusion.sum(axis=1)) > 0
        return float((hits / np.where(among > 0, among, 1.0)).sum() / max(occurs.sum(), 1))


def choose(scores: Array) -> Array:
    """The index of the most probable class."""
    chosen: Array = (scores[0] > 0).astype(np.intp) if len(scores) == 1 else scores.argmax(axis=0)
    return chosen
