"""Seeded inputs with the awkward traits of real data: correlation, mixed units and skew."""

import numpy as np
import pandas as pd
from scipy import sparse

BLOCK_ROWS = 16_384
LEVELS = (3, 7, 20, 50, 200, 1000)
CLASSES = 10
# A "binary" target is about 40% positive; a "rare" one about 0.6%.
THRESHOLDS = {"binary": 0.7, "rare": 7.0}


def outcome(rng, signal, kind, spread=2.0):
    """Rescale `signal` to the standard deviation `spread` and observe it through noise."""
    latent = signal - signal.mean(axis=0)
    latent *= spread / latent.std(axis=0)
    if kind == "linear":
        return rng.normal(latent)
    if kind == "classes":
        return np.argmax(rng.gumbel(latent), axis=1)
    return (rng.logistic(latent) > THRESHOLDS[kind]).astype(np.int64)


def matrix(rng, rows, columns, kind, *, raw_units=True, useful=1.0):
    """Columns that share hidden causes, of which the share `useful` drive the target.

    With `raw_units`, each has its own offset and a scale between 0.1 and 1,000.
    """
    causes = int(np.clip(columns // 10, 2, 50))
    mixing = rng.normal(scale=1.5 / causes**0.5, size=(causes, columns))
    effects = rng.normal(size=(columns, CLASSES) if kind == "classes" else columns)
    effects[int(np.ceil(useful * columns)) :] = 0
    offset = rng.normal(scale=2, size=columns) if raw_units else 0.0
    unit = np.power(10, rng.uniform(-1, 3, columns)) if raw_units else 1.0
    X = np.empty((rows, columns))
    signals = []
    for block in np.array_split(X, -(-rows // BLOCK_ROWS)):
        rng.standard_normal(out=block)
        block += rng.normal(size=(len(block), causes)) @ mixing
        signals.append(block @ effects)
        block += offset
        block *= unit
    return X, outcome(rng, np.concatenate(signals), kind)


def zipf(rng, count, size):
    """Draws from range(count), with k as likely as 1 / (k + 1)."""
    mass = np.cumsum(1 / np.arange(1, count + 1))
    return np.searchsorted(mass, rng.uniform(0, mass[-1], size))


def frame(rng, rows, kind, *, numbers=12, levels=LEVELS, raw_units=True):
    """A table of rounded numbers, every third one log-normal, and long-tailed categories."""
    columns = {}
    signal = np.zeros(rows)
    for index in range(numbers):
        skewed = index % 3 == 0
        draws = rng.lognormal(0, 0.7, rows) if skewed else rng.normal(rng.normal(0, 2), 1, rows)
        signal += draws * rng.normal()
        unit = 1000 ** rng.random() if raw_units else 1
        columns[f"n{index}"] = (draws * unit).round(3)
    for index, count in enumerate(levels):
        drawn = zipf(rng, count, rows)
        signal += rng.normal(size=count).take(drawn)
        labels = [f"k{level:04}" for level in range(count)]
        columns[f"g{index}"] = pd.Categorical.from_codes(drawn, labels).remove_unused_categories()
    return pd.DataFrame(columns), outcome(rng, signal, kind)


def documents(rng, rows, vocabulary, kind, *, length=60):
    """Bags of `length` words, scaled to unit norm. Word k is as likely as 1 / (k + 10)."""
    ranks = 10 * (1 + vocabulary / 10) ** rng.random((rows, length)) - 10
    words = np.minimum(ranks.astype(np.int32), vocabulary - 1)
    words.sort(axis=1)
    bounds = length * np.arange(rows + 1, dtype=np.int32)
    X = sparse.csr_matrix((np.ones(words.size), words.ravel(), bounds), (rows, vocabulary))
    X.sum_duplicates()
    norms = np.sqrt(X.power(2) @ np.ones(vocabulary))
    X.data /= norms.repeat(X.getnnz(axis=1))
    return X, outcome(rng, X @ rng.normal(size=vocabulary), kind, spread=3.0)
