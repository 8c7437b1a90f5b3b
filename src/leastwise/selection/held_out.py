"""Metrics on rows that a fit has not seen, beside those on the rows that it has."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block, block_rows
from leastwise.fitting.fitter import Fitter
from leastwise.fitting.methods import prefers_gram
from leastwise.fitting.problem import Problem
from leastwise.inference.metrics import Judge
from leastwise.notes import Note
from leastwise.progress import announce
from leastwise.selection.folds import Folds, ListedFolds, used_rows
from leastwise.solvers.data import Data
from leastwise.sources import Source
from leastwise.sources.source import merge


def typical_y(data: Data) -> Array:
    """The mean of y, or each class's share."""
    sums = data.moments.y_sums
    return sums / data.total if data.classes else data.y_origin + sums[:1] / data.total


def tally(
    judge: Judge, rows: Source[Block], coef: Array, typical: Array | None = None
) -> tuple[Any, ...]:
    def statistic(block: Block) -> tuple[Any, ...]:
        return judge.tally(block.matvec(coef), block.y, block.weights, typical)

    return rows.split(block_rows(len(coef))).run(statistic)


def _refits(problem: Problem, folds: Folds, l2: float, l1: float) -> Iterator[tuple[Data, Array]]:
    for fold in range(folds.count):
        announce(f"holding out: fold {fold + 1} of {folds.count}")
        training = folds.training(fold)
        yield training, Fitter(problem.on(training)).fit(l2, l1).coef


def held_out_metrics(
    problem: Problem, folds: Folds, judge: Judge, l2: float, l1: float
) -> dict[str, Any]:
    """Each fold's rows are predicted by a fit on the others, and all are judged together."""
    if prefers_gram(problem, bool(l2 or l1)):
        folds.share_grams()
    tallies = (
        tally(judge, folds.held_out(fold), coef, typical_y(training))
        for fold, (training, coef) in enumerate(_refits(problem, folds, l2, l1))
    )
    return {**judge.metrics(reduce(merge, tallies)), "folds": folds.count}


def _error(metrics: dict[str, Any]) -> float:
    return float(metrics["rmse"] ** 2 if "rmse" in metrics else metrics["log_loss"])


def overfit_notes(
    training: dict[str, Any], held_out: dict[str, Any], penalized: bool
) -> list[Note]:
    """A model overfits if much of what it gains on the baseline is lost on unseen rows."""
    seen, unseen, baseline = _error(training), _error(held_out), _error(held_out["baseline"])
    gain = _error(training["baseline"]) - seen
    if unseen > max(1.25 * seen, seen + 0.1 * gain) or (
        unseen > baseline and gain > 0.05 * baseline
    ):
        name, key = ("RMSE", "rmse") if "rmse" in training else ("log loss", "log_loss")
        worse = ", worse than the baseline" if unseen > baseline else ""
        penalty = "a stronger penalty" if penalized else 'l2="cv" (--l2 cv)'
        message = (
            f"The model overfits: its {name} is {training[key]:.4g} on the rows it "
            "learned from but "
            f"{held_out[key]:.4g} on held-out rows{worse}. Try {penalty}, fewer terms or more rows."
        )
        return [Note("overfit", message, warns=False)]
    if unseen >= baseline > 0:
        message = "On held-out rows the model does no better than the baseline. Try other columns."
        return [Note("no_signal", message, warns=False)]
    return []


def error_by_size(
    problem: Problem, folds: Folds, judge: Judge, penalty: tuple[float, float], sizes: Any
) -> dict[str, Array]:
    """Training and held-out error of fits on nested random subsets of each fold's training rows."""
    judge, rng = replace(judge, ranks=False), np.random.default_rng(problem.data.seed)
    orders = [rng.permutation(used_rows(folds.training(k).source)) for k in range(folds.count)]
    most = min(map(len, orders))
    if sizes is None:
        sizes = np.geomspace(
            min(most, max(2 * problem.data.classes, 3, most // 100)), most, 8
        ).round()
    else:
        sizes = [
            size * most if isinstance(size, float | np.floating) and size <= 1 else size
            for size in sizes
        ]
    sizes = np.unique(np.clip(np.round(sizes), 1, most).astype(int))
    errors = np.empty((2, len(sizes), folds.count))
    for fold, order in enumerate(orders):
        subsets = ListedFolds(problem.data, [(np.sort(order[:size]), order[:0]) for size in sizes])
        for k, (training, coef) in enumerate(_refits(problem, subsets, *penalty)):
            for side, rows in enumerate((training.source, folds.held_out(fold))):
                errors[side, k, fold] = _error(judge.metrics(tally(judge, rows, coef)))
    return {"rows": sizes, "training": errors[0].mean(axis=1), "held_out": errors[1].mean(axis=1)}
