"""Chooses l2 and l1 by cross-validation, each fold walking the path with warm starts."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block, block_rows
from leastwise.fitting.fitter import Fitter
from leastwise.fitting.methods import prefers_gram
from leastwise.fitting.problem import Problem
from leastwise.losses import log_probabilities
from leastwise.notes import Note
from leastwise.progress import announce
from leastwise.selection.folds import Folds
from leastwise.solvers.data import NotFiniteError
from leastwise.solvers.solution import Stop

Candidate = tuple[float, float]

# How many times our own grid may widen, each time by two decades.
WIDENINGS = 4
PATH_TERMS = 12


@dataclass
class Choice:
    l2: float
    l1: float
    results: dict[str, Any] | None
    notes: list[Note]


def choose_penalty(problem: Problem, folds: Folds) -> Choice:
    settings = problem.settings
    if prefers_gram(problem, True, fits=20):
        folds.share_grams()
    elif problem.data.classes and not problem.data.layout.sparse:
        problem.data.enclose()
    own = [isinstance(given, str) for given in (settings.l2, settings.l1)]
    per_decade = 1 if all(own) else 3
    grids = [
        _l2_grid(problem, per_decade)
        if own[0]
        else np.atleast_1d(settings.l2).astype(float).tolist(),
        _l1_grid(problem) if own[1] else np.atleast_1d(settings.l1).astype(float).tolist(),
    ]
    search = _Search(problem, folds)
    for widening in range(WIDENINGS + 1):
        best = search.best(list(product(*grids)))
        edges = [(axis, _edge(search, grids[axis], best, axis)) for axis in range(2) if own[axis]]
        if widening == WIDENINGS or not any(direction for _, direction in edges):
            break
        for axis, direction in edges:
            steps = 10.0 ** (direction * np.arange(1, 2 * per_decade + 1) / per_decade)
            grids[axis] = sorted({*grids[axis], *(best[axis] * steps).tolist()})
    return Choice(*best, search.results(list(product(*grids))), search.notes())


def _edge(search: "_Search", grid: list[float], best: Candidate, axis: int) -> int:
    """-1 or 1 if the best value is at that end of the grid and still gaining there, else 0."""
    direction = -1 if best[axis] == grid[0] else 1 if best[axis] == grid[-1] else 0
    if not direction:
        return 0
    inner = grid[1] if direction < 0 else grid[-2]
    score, beside = (
        search.scores[c].mean() for c in (best, (best[0], inner) if axis else (inner, best[1]))
    )
    return direction if beside - score > 1e-7 * score else 0


def _l2_grid(problem: Problem, per_decade: int) -> list[float]:
    """From a penalty that hardly moves the least varied term to one that flattens the most."""
    data = problem.data
    bend = data.variance[1:] / problem.scale[1:] ** 2 * data.total * problem.loss.steepest
    bend = bend[bend > 0] if bend.any() else np.ones(1)
    if not np.isfinite(bend).all():
        raise NotFiniteError
    typical = float(np.median(bend))
    low = np.floor(np.log10(min(1e-4 * typical, 10 * typical / data.total)))
    high = np.ceil(np.log10(max(10 * typical, bend.max())))
    count = min(int(high - low) * per_decade, 12 * per_decade) + 1
    return np.logspace(low, high, count).tolist()  # type: ignore[no-any-return]


def _l1_grid(problem: Problem) -> list[float]:
    """Down from the weakest penalty that sets every coefficient to 0."""
    settings = problem.settings
    fitter = Fitter(problem)
    top = fitter.strongest_slope() or 1.0
    decades = 2 if problem.data.layout.width > problem.size else 3
    per_decade = 5 if isinstance(settings.l2, str) or problem.data.classes else 10
    return (top * np.logspace(-decades, 0, decades * per_decade + 1)).tolist()  # type: ignore[no-any-return]


class _Search:
    def __init__(self, problem: Problem, folds: Folds) -> None:
        self.problem, self.folds = problem, folds
        self.scores: dict[Candidate, Array] = {}
        self.mean_coef: dict[Candidate, Array] = {}
        self.unconverged = 0

    def best(self, candidates: list[Candidate]) -> Candidate:
        """Score the new candidates. Of those that tie for best, the strongest wins."""
        path = sorted(set(candidates), reverse=True)
        if fresh := [candidate for candidate in path if candidate not in self.scores]:
            data, scores, total = self.problem.data, [], np.zeros(1)
            tall = data.source.rows > 100 * data.layout.width
            if tall and not self.problem.settings.has_l1:
                # On tall data most penalties hardly move the fit, so one Hessian serves many.
                fresh.reverse()
            guess = None
            for fold in range(self.folds.count):
                announce(f"cross-validating: fold {fold + 1} of {self.folds.count}")
                coefs = self._walk(fold, fresh, guess)
                guess = coefs[0] if tall and data.classes else None
                scores.append(self._score(fold, coefs))
                total = total + coefs / self.folds.count
            self.scores.update(zip(fresh, np.transpose(scores), strict=True))
            self.mean_coef.update(zip(fresh, total, strict=True))
        return min(path, key=lambda candidate: self.scores[candidate].mean())

    def _walk(self, fold: int, path: list[Candidate], guess: Array | None) -> Array:
        fitter, coefs = Fitter(self.problem.on(self.folds.training(fold)), guess), []
        if prefers_gram(fitter.problem, True, fits=len(path)):
            _ = fitter.problem.data.gram
        for candidate in path:
            fit = fitter.fit(*candidate)
            self.unconverged += fit.solution.stop is not Stop.CONVERGED
            coefs.append(fit.coef)
        return np.array(coefs)

    def _score(self, fold: int, coefs: Array) -> Array:
        """The held-out mean squared error or log loss of each set of coefficients."""
        problem, (count, outputs, width) = self.problem, coefs.shape
        if (gram := self.folds.held_out_gram(fold)) is not None:
            shifted = coefs[:, 0] - np.eye(1, width) * problem.data.y_origin
            errors = gram.squared_error(shifted)
            if (errors > 1e-5 * (np.square(shifted) @ gram.xx.diagonal())).all():
                return errors / gram.xx[0, 0]  # type: ignore[no-any-return]
        loss, multiclass, flat = problem.loss, problem.settings.multiclass, coefs.reshape(-1, width)
        classes = problem.data.classes

        def statistic(block: Block) -> tuple[Array, float]:
            scores, weights = block.matvec(flat), loss.weights(block)
            weights = np.ones(len(block)) if weights is None else weights
            if outputs == 1:
                losses = loss.pointwise(scores, block.y)[0] * (1 if classes else 2)
            else:
                own = (block.y, np.arange(len(block)))
                each = scores.reshape(count, outputs, -1)
                losses = np.array([-log_probabilities(one, multiclass)[own] for one in each])
            return losses @ weights, float(weights.sum())

        totals, weight = self.folds.held_out(fold).split(block_rows(4 * len(flat))).run(statistic)
        return totals / weight

    def results(self, candidates: list[Candidate]) -> dict[str, Any]:
        scores = np.array([self.scores[candidate] for candidate in candidates])
        count = scores.shape[1]
        errors = (
            scores.std(axis=1, ddof=1) / count**0.5 if count > 1 else np.full(len(scores), np.nan)
        )
        return {
            "l2": np.array([l2 for l2, _ in candidates]),
            "l1": np.array([l1 for _, l1 in candidates]),
            "mean_score": scores.mean(axis=1),
            "standard_error": errors,
            "fold_scores": scores,
            "path": self._path(candidates),
        }

    def _path(self, candidates: list[Candidate]) -> dict[str, Array]:
        """The standardized coefficients that grow largest, averaged over the folds."""
        problem = self.problem
        path = np.array([self.mean_coef[c] for c in candidates]) * problem.scales.deviation
        path[:, :, 0] = 0.0
        sizes, paths = np.abs(path).max(axis=0), {}
        for flat in np.argsort(-sizes, axis=None)[: min(PATH_TERMS, np.count_nonzero(sizes))]:
            output, term = np.unravel_index(flat, sizes.shape)
            name = problem.schema.term_names[term]
            if len(sizes) > 1 and problem.target.classes is not None:
                name += f" ({problem.target.classes[output]})"
            paths[name] = path[:, output, term]
        return paths

    def notes(self) -> list[Note]:
        if not self.unconverged or self.problem.settings.tol == 0:
            return []
        message = (
            f"{self.unconverged:,} of the cross-validation fits stopped short of their optimum, so "
            "their scores are rough. Raise max_iter (--max-iter)."
        )
        return [Note("not_converged", message)]
