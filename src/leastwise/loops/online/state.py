"""What the loop of online descent is given, and where each part of its state lies."""

from typing import NamedTuple

from leastwise.arrays import Array

SQUARED, LOGISTIC, SOFTMAX = range(3)
# Rows of `Terms.stats`. For a sparse term, SUMS counts its non-zeros. With "auto", the intercept's
# STEP is the pace that all the others are multiplied by.
CENTRE, SUMS, SQUARES, STEP, PENALTY = STATS = range(5)
# Entries of the state. AGE is the row count that automatic steps and the average go by, HORIZON
# the weight that the penalty is spread over, BEND the running mean of the loss's curvature, and
# MULTIPLIER the decay owed by every sparse coefficient.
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


class Lot(NamedTuple):
    """Rows to learn from. `y` and `weights` are in `order` already; no weights stand for ones."""

    dense: Array
    data: Array
    indices: Array
    indptr: Array
    order: Array
    y: Array
    weights: Array


class Scratch(NamedTuple):
    # Where each dense term lies in a padded row.
    places: Array
    moved: Array
    scores: Array
    # The sparse terms that a batch has touched: as a list, and as flags.
    touched: Array
    marked: Array


class Terms(NamedTuple):
    """Coefficients act on `x - centre`, so that moving the centre need change no prediction.

    The average of the iterates is `coef - lag / age**AGEING`. Keeping `lag` in its place lets a
    step touch only the row's non-zeros. `pending` gathers the steps of a batch.
    """

    coef: Array
    lag: Array
    pending: Array
    stats: Array


class Plan(NamedTuple):
    """How to update. A `rate` of 0 is "auto". A stream also keeps running scales."""

    kind: int
    steepest: float
    rate: float
    l2: float
    batch_size: int
    intercept: bool
    standardize: bool
    streaming: bool
    running_penalty: bool
    # Whether to apply an unfinished batch after the last row.
    ends_batch: bool
    # The number of the first sparse term.
    edge: int
