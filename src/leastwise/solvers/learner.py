"""The state of online descent: everything that the next row's update depends on."""

from dataclasses import dataclass, replace

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block, block_rows
from leastwise.design.sparse import Sparse
from leastwise.loops.calls import NOTHING, vector
from leastwise.loops.online.state import (
    AGE,
    AGEING,
    BATCH_ROWS,
    BEND,
    CENTRE,
    HORIZON,
    LARGEST_NORM,
    LOGISTIC,
    MULTIPLIER,
    PENALTY,
    ROWS,
    SOFTMAX,
    SQUARED,
    STATE,
    STATS,
    STEP,
    Lot,
    Plan,
    Scratch,
    Terms,
)
from leastwise.loops.padding import LANES, padded, padded_zeros, places, wide_enough
from leastwise.losses import Loss, Squared
from leastwise.solvers.descent import diverged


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
        """Learn from a block: the rows in `order` for a fit, or else the next rows of a stream.

        A stream gets back the scores that each row had before it was learned.
        """
        if self.dense > block.dense.shape[1]:
            pieces = (block if order is None else block.take(order)).pieces(block_rows(self.dense))
            orders = [None if order is None else np.arange(len(piece)) for piece in pieces]
            return np.hstack(
                [self.learn(p.densified(), rule, o) for p, o in zip(pieces, orders, strict=True)]
            )
        return self._run(self._unfrozen(block), rule, order)

    def _unfrozen(self, block: Block) -> Block:
        """The block with nothing to learn in its frozen terms."""
        if not len(self.frozen):
            return block
        dense, sparse, edge = block.dense, block.sparse, 1 + self.dense
        usable = np.ones(self.coef.shape[1])
        usable[self.frozen] = 0.0
        if not usable[1:edge].all():
            dense = np.where(usable[1:edge], dense, self.stats[CENTRE, 1:edge])
        if sparse is not None:
            sparse = sparse.with_data(sparse.data * usable[edge:][sparse.indices])
        return block.with_terms(dense, sparse)

    def _run(
        self, block: Block, rule: Rule, order: Array | None, ends_batch: bool = False
    ) -> Array:
        from leastwise.loops.online.loop import add_losses, compiled_loop

        (outputs, width), edge, streaming = self.coef.shape, 1 + self.dense, order is None
        lot, batched = _lot(block, rule.loss, order), rule.batch_size > 1
        terms = Terms(self.coef, self.lag, self.pending, self.stats)
        packed = Terms(*[padded(values[:, 1:edge]) for values in terms])
        numbers = (rule.kind, rule.loss.steepest, rule.rate or 0.0, rule.l2, rule.batch_size)
        flags = (rule.intercept, rule.standardize, streaming, self.running_penalty, ends_batch)
        # An unfinished batch may have touched any term.
        scratch = Scratch(
            places(self.dense),
            padded_zeros(2, self.dense),
            padded_zeros(outputs, LANES),
            np.arange(edge, width * batched),
            np.full(width * batched, self.state[BATCH_ROWS] > 0),
        )
        forecasts = np.empty((outputs, len(block) * streaming))
        loop = compiled_loop(outputs > 1 or width > edge or batched or rule.rate is not None)
        parts = (lot, terms, packed, Plan(*numbers, *flags, edge), scratch)
        learned = loop(tuple(map(tuple, parts)), self.state, forecasts)
        for values, working in zip(terms, packed, strict=True):
            values[:, 1:edge] = working.take(scratch.places, axis=1)
        if learned < len(lot.order):
            assert rule.rate is not None
            raise diverged(rule.rate, self.safe_rate(rule))
        if streaming:
            add_losses(forecasts, lot.y, lot.weights, rule.kind, scratch.scores, self.state)
        return forecasts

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
        if self.state[BATCH_ROWS]:
            self._run(Block(np.empty((0, self.dense)), None, NOTHING.astype(int)), rule, None, True)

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


def _lot(block: Block, loss: Loss, order: Array | None) -> Lot:
    sparse = block.sparse or Sparse(NOTHING, NOTHING, NOTHING, 0)
    if order is not None:
        weights = None if block.weights is None else block.weights.take(order)
        block = replace(block, y=block.y.take(order), weights=weights)
    return Lot(
        wide_enough(block.dense),
        vector(sparse.data),
        np.ascontiguousarray(sparse.indices, np.int32),
        sparse.indptr.astype(np.int64),
        np.arange(len(block)) if order is None else order,
        vector(block.y),
        vector(loss.weights(block)),
    )
