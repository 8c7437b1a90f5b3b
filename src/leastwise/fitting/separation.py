"""Unpenalized logistic fits, which have no finite optimum if the classes are separated.

A Newton step that moves no score by 1 proves that an optimum exists, so a healthy fit pays
nothing for the check. When Newton runs away instead, the terms to blame are found, given a light
penalty, and the fit is tried again.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block
from leastwise.fitting.aliasing import alias_notes, independent_terms
from leastwise.fitting.fit import Fit
from leastwise.fitting.watcher import Watcher
from leastwise.losses import Loss
from leastwise.notes import Note, listed
from leastwise.solvers.newton import solve_newton
from leastwise.solvers.objective import Objective
from leastwise.solvers.solution import Control, Solution, Stop
from leastwise.solvers.steering import Steering

if TYPE_CHECKING:
    from leastwise.fitting.fitter import Fitter

SEPARATION_L2 = 0.1


class Ranges:
    """The least and the greatest value of each term within each class."""

    def __init__(self, low: Array, high: Array) -> None:
        self.low, self.high = low, high

    def __add__(self, other: "Ranges") -> "Ranges":
        return Ranges(np.minimum(self.low, other.low), np.maximum(self.high, other.high))


def _ranges(block: Block, classes: int) -> Ranges:
    block, edge = block.live(), 1 + block.dense.shape[1]
    low = np.full((classes, block.layout.width), np.inf)
    high = -low
    for k in np.unique(block.y):
        rows = block.take(np.flatnonzero(block.y == k))
        low[k, 0] = high[k, 0] = 1.0
        low[k, 1:edge], high[k, 1:edge] = rows.dense.min(axis=0), rows.dense.max(axis=0)
        if rows.sparse is not None:
            matrix = rows.sparse.matrix.copy()
            low[k, edge:], high[k, edge:] = (
                m(axis=0).toarray().ravel() for m in (matrix.min, matrix.max)
            )
    return Ranges(low, high)


class Separation:
    """A model is one output of a binary or one-vs-rest fit, or all outputs of a softmax."""

    def __init__(self, fitter: "Fitter") -> None:
        self.fitter, self.problem = fitter, fitter.problem
        self.loss, self.data = self.problem.loss, self.problem.data
        self.models = 1 if self.loss.coupled else self.loss.outputs
        self.penalized = np.zeros((self.models, self.data.layout.width), bool)
        self.present = self.data.moments.y_sums > 0
        assert self.problem.target.classes is not None
        self.labels = [repr(label) for label in self.problem.target.classes.tolist()]
        self.findings: dict[int, str] = {}

    def fit(self, watcher: Watcher | None) -> Fit:
        problem, schema = self.problem, self.problem.schema
        intercept = problem.settings.fit_intercept
        self._flag_levels()
        shunned = np.asarray(self.penalized.any(axis=0))
        reported = schema.terms(intercept, "all", shunned)
        first = self.fitter.objective(reported, 0.0)
        sample = Steering(first, exact=True).sample()
        found = independent_terms(problem, reported, sample and sample[0])
        terms = found.terms
        for span in schema.spans.values():
            if len(span) > 2 and shunned[span].all():
                # No level can be the baseline, so all stay, and the penalty tells them apart.
                self.penalized[:, span] = True
                order = schema.terms(intercept, "none")
                terms, reported = (
                    order[np.isin(order, [*kept, span[0]])] for kept in (terms, reported)
                )
        if not len(terms):
            solution = Solution(first.null_theta()[:, :0], first.null_value(), Stop.CONVERGED, 0)
            return Fit(
                np.zeros((self.loss.outputs, self.data.layout.width)),
                reported,
                solution.value,
                solution,
                alias_notes(problem, found),
            )
        lightest = self.data.lightest * (
            1.0 if self.loss.class_weights is None else self.loss.class_weights[self.present].min()
        )
        self.runaway_below: float | None = 0.5 * lightest
        self._ranges: Ranges | None = None
        while True:
            objective = self._objective(terms, self.loss, self.penalized)
            objective.sample = sample
            control = self.fitter.control(objective, watcher)
            solution = self._solve(objective, control, inference=problem.raw is not None)
            if solution.stop is not Stop.RUNAWAY:
                break
            if watcher is not None:
                watcher.restart()
            assert solution.direction is not None
            if not (
                self._flag_columns(terms) or self._flag_combinations(terms, solution.direction)
            ):
                self.runaway_below = None
        fit = Fit.of(objective, solution, reported)
        fit.notes, fit.objective = alias_notes(problem, found) + self._notes(terms), objective
        return fit

    def _objective(self, terms: Array, loss: Loss, penalized: Array) -> Objective:
        ridge = self.fitter.objective(terms, 0.0).ridge[: loss.outputs]
        if penalized.any():
            ridge += SEPARATION_L2 * penalized[:, terms] * self.problem.scales.deviation[terms] ** 2
        return Objective(self.data, loss, terms, ridge)

    def _solve(self, objective: Objective, control: Control, inference: bool = False) -> Solution:
        # With a penalty in play, a low loss no longer shows that all rows are on their side.
        below = self.runaway_below and (1e-300 if objective.penalized else self.runaway_below)
        return solve_newton(
            objective, control, exact=True, inference=inference, runaway_below=below
        )

    def _sides(self, model: int) -> list[Array]:
        """The groups of classes that a model tells apart."""
        classes = np.flatnonzero(self.present)
        if self.models == 1:
            return [classes[k : k + 1] for k in range(len(classes))]
        own, rest = classes[classes == model], classes[classes != model]
        return [own, rest] if len(own) and len(rest) else []

    def _named(self, classes: Array) -> str:
        return f"class{'es' if len(classes) > 1 else ''} {listed(self.labels[k] for k in classes)}"

    def _flag(self, model: int, terms: list[int], finding: str) -> None:
        self.penalized[model, terms] = True
        self.findings.setdefault(terms[0], finding)

    def _flag_levels(self) -> None:
        schema = self.problem.schema
        if not schema.levels:
            return
        counts = self.data.class_sums
        levels = np.arange(schema.first_level, schema.width)
        levels = levels[counts[:, levels].any(axis=0)]
        for model in range(self.models):
            for side in self._sides(model):
                for term in levels[~counts[np.ix_(side, levels)].any(axis=0)].tolist():
                    self._flag(
                        model,
                        [term],
                        f"{schema.term_names[term]!r} has no rows of {self._named(side)}",
                    )

    def _flag_columns(self, terms: Array) -> bool:
        """Flag each term that has a value which no class straddles."""
        classes, problem = self.data.classes, self.problem
        if self._ranges is None:
            self._ranges = self.data.source.run(lambda block: _ranges(block, classes))
        before = self.penalized.sum()
        numbers = terms[(terms > 0) & (terms < problem.schema.first_level)]
        for model in range(self.models):
            if len(sides := self._sides(model)) < 2:
                continue
            low = np.array([self._ranges.low[side].min(axis=0) for side in sides])[:, numbers]
            high = np.array([self._ranges.high[side].max(axis=0) for side in sides])[:, numbers]
            for cut in high if problem.settings.fit_intercept else np.zeros((1, len(numbers))):
                below, above = high <= cut, low >= cut
                clean = (below | above).all(axis=0) & below.any(axis=0) & above.any(axis=0)
                for j in np.flatnonzero(clean & (low.min(axis=0) < high.max(axis=0))):
                    lower = below[:, j] if not below[:, j].all() else ~above[:, j]
                    parts = (
                        np.concatenate([sides[k] for k in np.flatnonzero(m)])
                        for m in (lower, ~lower)
                    )
                    finding = "{!r} alone divides {} from {}".format(
                        problem.schema.term_names[numbers[j]], *map(self._named, parts)
                    )
                    self._flag(model, [int(numbers[j])], finding)
        return bool(self.penalized.sum() > before)

    def _flag_combinations(self, terms: Array, direction: Array) -> bool:
        """For each model that runs away, flag a smallest set of terms that lets it."""
        before, spread = self.penalized.sum(), self.data.spread[terms]
        for model in range(self.models):
            loss, own = self.loss, direction
            if self.models > 1:
                loss, own = replace(self.loss, targets=np.array([model])), direction[[model]]  # type: ignore[type-var]
            size = np.abs(own * spread).max(axis=0)
            free = np.flatnonzero((terms > 0) & ~self.penalized[model, terms])
            ranked = terms[free[np.argsort(-size[free])]]

            def runs_away(chosen: Array, loss: Loss = loss) -> bool:
                kept = terms[(terms == 0) | np.isin(terms, chosen)]
                objective = self._objective(kept, loss, np.zeros((1, 1), bool))
                return self._solve(objective, Control()).stop is Stop.RUNAWAY

            if not len(ranked) or (self.models > 1 and not runs_away(ranked)):
                continue
            culprits = _smallest_set(ranked, runs_away)
            # One term is ruled out already, by exact comparison: that run was on an outlier.
            if len(culprits) > 1 or culprits[0] >= self.problem.schema.first_level:
                names = listed(map(repr, self.problem.schema.names_of(culprits)))
                whom = self._named(np.flatnonzero(self.present))
                if self.models > 1:
                    whom = f"{self._named(np.array([model]))} from the rest"
                self._flag(model, culprits.tolist(), f"a combination of {names} divides {whom}")
        return bool(self.penalized.sum() > before)

    def _notes(self, terms: Array) -> list[Note]:
        flagged = terms[self.penalized[:, terms].any(axis=0)]
        if not len(flagged):
            return []
        findings = list(self.findings.values())
        more = f"; and {len(findings) - 5:,} more" if len(findings) > 5 else ""
        message = (
            "The classes are separated, so no finite optimum exists: "
            f"{'; '.join(findings[:5])}{more}. "
            f"Those terms were given l2={SEPARATION_L2} on the standardized scale and have "
            "no standard "
            "errors. Merge rare levels, check for a column that gives the answer away, or "
            'use l2="cv".'
        )
        return [Note("separation", message, self.problem.schema.names_of(flagged))]


def _smallest_set(ranked: Array, runs_away: Callable[[Array], bool]) -> Array:
    """The shortest run of the most telling terms that still separates, less any it can spare."""
    enough = 1
    while enough < len(ranked) and not runs_away(ranked[:enough]):
        enough *= 2
    too_few, enough = enough // 2, min(enough, len(ranked))
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        too_few, enough = (too_few, middle) if runs_away(ranked[:middle]) else (middle, enough)
    chosen = ranked[:enough]
    for term in chosen[:-1][::-1] if enough <= 12 else ():
        if runs_away(fewer := chosen[chosen != term]):
            chosen = fewer
    return np.sort(chosen)
