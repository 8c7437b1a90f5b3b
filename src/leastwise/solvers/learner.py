"""The state of online descent: everything that the next row's update depends on."""

from dataclasses import dataclass, replace

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block, block_rows
from leastwise.losses import Loss, Squared, weighted_sum
from leastwise.solvers.descent import diverged

SQUARED, LOGISTIC, SOFTMAX = range(3)
# Rows of `Learner.stats`. For a sparse term, SUMS counts its non-zeros.
CENTRE, SUMS, SQUARES, STEP, PENALTY = STATS = range(5)
# Entries of `Learner.state`. AGE is the row count that automatic steps and the average go by,
# HORIZON the weight that the penalty is spread over, BEND the running mean of the loss's
# curvature, and MULTIPLIER the decay owed by every sparse coefficient.
(
    ROWS,
    AGE,
    WEIGHT,
    HORIZON,
    SCALED_ROWS,
    NEXT_REFRESH,
    BEND,
    MULTIPLIER,
    BATCH_ROWS,
    BATCH_LEVER,
    LOSS,
    LOSS_WEIGHT,
    LARGEST_Y,
    LARGEST_NORM,
) = STATE = range(14)

# The first t iterates weigh t to this power in the average, so that early ones are forgotten.
AGEING = 6

_NOTHING = np.empty(0)


@dataclass(frozen=True)
class Rule:
    """How to update. A `rate` of None is "auto"."""

    loss: Loss
    rate: float | None
    l2: float
    batch_size: int
    intercept: bool
    standardize: bool

    @property
    def kind(self) -> int:
        if isinstance(self.loss, Squared):
            return SQUARED
        return SOFTMAX if self.loss.coupled else LOGISTIC


@dataclass
class Learner:
    coef: Array
    lag: Array
    pending: Array
    stats: Array
    state: Array
    # How many terms are updated on every row. Sparse columns count here if they are centred.
    dense: int
    # Terms whose coefficient stays 0, such as baseline levels.
    frozen: Array
    # Whether the penalty follows running scales, for lack of an earlier fit's.
    running_penalty: bool = False

    @staticmethod
    def fresh(outputs: int, width: int, dense: int, rule: Rule) -> "Learner":
        stats, state = np.zeros((len(STATS), width)), np.zeros(len(STATE))
        stats[STEP], stats[PENALTY] = 1.0, rule.l2
        state[MULTIPLIER], state[BEND] = 1.0, 1.0 if rule.kind == SQUARED else 0.25
        coef, lag, pending = np.zeros((3, outputs, width))
        return Learner(coef, lag, pending, stats, state, dense, np.empty(0, np.intp))

    def copy(self) -> "Learner":
        arrays = ("coef", "lag", "pending", "stats", "state")
        return replace(self, **{name: getattr(self, name).copy() for name in arrays})

    def learn(self, block: Block, rule: Rule, order: Array | None = None) -> Array:
        """Learn from a block: in `order` as part of a fit, or else as the next rows of a stream.

        A stream gets back the scores that each row had before it was learned.
        """
        from leastwise.solvers import kernel

        if self.dense > block.dense.shape[1]:
            pieces = (block if order is None else block.take(order)).pieces(block_rows(self.dense))
            orders = [None if order is None else np.arange(len(piece)) for piece in pieces]
            return np.hstack(
                [self.learn(p.densified(), rule, o) for p, o in zip(pieces, orders, strict=True)]
            )
        dense, sparse, edge = np.ascontiguousarray(block.dense), block.sparse, 1 + self.dense
        data, indices, indptr = _NOTHING, _NOTHING.astype(np.int32), _NOTHING.astype(np.int64)
        if sparse is not None:
            data, indices = (
                np.ascontiguousarray(sparse.data),
                sparse.indices.astype(np.int32, copy=False),
            )
            indptr = sparse.indptr.astype(np.int64)
        if len(self.frozen):
            usable = np.ones(self.coef.shape[1])
            usable[self.frozen] = 0.0
            data = data * usable[edge:][indices]
            if not usable[1:edge].all():
                dense = np.where(usable[1:edge], dense, self.stats[CENTRE, 1:edge])
        loss, weights = rule.loss, rule.loss.weights(block)
        forecasts = np.empty((len(block) if order is None else 0, len(self.coef)))
        learned = kernel.learn(
            dense,
            data,
            np.ascontiguousarray(indices),
            indptr,
            np.ascontiguousarray(block.y, dtype=float),
            _NOTHING if weights is None else np.ascontiguousarray(weights),
            np.arange(len(block)) if order is None else order,
            self.coef,
            self.lag,
            self.pending,
            self.stats,
            self.state,
            forecasts,
            rule.kind,
            loss.steepest,
            rule.rate or 0.0,
            rule.l2,
            rule.batch_size,
            rule.intercept,
            rule.standardize,
            order is None,
            self.running_penalty,
        )
        if learned < len(block):
            assert rule.rate is not None
            raise diverged(rule.rate, self.safe_rate(rule))
        if order is None:
            losses = loss.pointwise(forecasts.T.copy(), block.y)[0]
            self.state[LOSS] += weighted_sum(losses, weights)
            self.state[LOSS_WEIGHT] += len(block) if weights is None else weights.sum()
        return forecasts.T

    def rejuvenate(self) -> None:
        """The task has changed: take longer steps, and let the average forget sooner."""
        age = min(self.state[AGE], self.state[ROWS] // 10)
        self.lag *= (age / max(self.state[AGE], 1.0)) ** AGEING
        self.state[AGE] = age

    def safe_rate(self, rule: Rule) -> float:
        """A rate at which no row seen so far overshoots, with room for larger ones."""
        pull = rule.l2 / self.state[HORIZON]
        return float(0.5 / (rule.loss.steepest * self.state[LARGEST_NORM] + pull))

    def finish_batch(self, rule: Rule) -> None:
        from leastwise.solvers import kernel

        if self.state[BATCH_ROWS]:
            kernel.flush(
                self.coef,
                self.lag,
                self.pending,
                self.state,
                np.arange(self.coef.shape[1]),
                rule.loss.steepest,
                rule.l2 / self.state[HORIZON],
                rule.rate is None,
                self.dense,
            )

    def coefficients(self, rule: Rule) -> Array:
        """The model as it stands, counting the rows of an unfinished batch."""
        final = self
        if self.state[BATCH_ROWS]:
            final = self.copy()
            final.finish_batch(rule)
        coef: Array = final.coef - final.lag / max(final.state[AGE], 1.0) ** AGEING
        coef[:, 1 + self.dense :] *= final.state[MULTIPLIER]
        coef[:, 0] -= coef @ self.stats[CENTRE]
        return coef
