"""Chooses the method for a problem at given penalties."""

from dataclasses import replace

import numpy as np

from leastwise.arrays import Array
from leastwise.caching import cached_property
from leastwise.design.schema import Baselines
from leastwise.fitting.fit import Fit
from leastwise.fitting.learning import start_learner
from leastwise.fitting.methods import prefers_gram, prefers_rough_gram
from leastwise.fitting.occupied import Occupied
from leastwise.fitting.path import Path
from leastwise.fitting.pca import Components
from leastwise.fitting.problem import Problem
from leastwise.fitting.reduction import Reduction
from leastwise.fitting.rowspace import RowSpace, fits_in_row_space
from leastwise.fitting.smooth import fit_from_rough_gram, fit_ridge
from leastwise.fitting.unpenalized import fit_unpenalized
from leastwise.fitting.watcher import Watcher
from leastwise.solvers.batch import solve_batch
from leastwise.solvers.lasso import solve_lasso
from leastwise.solvers.learner import Rule
from leastwise.solvers.objective import GramObjective, Objective
from leastwise.solvers.online import solve_online
from leastwise.solvers.solution import Control


class Fitter:
    def __init__(self, problem: Problem, guess: Array | None = None) -> None:
        self.problem, self.settings, self.path = problem, problem.settings, Path(guess)
        self._reductions: dict[object, tuple[Reduction, Fitter] | None] = {}

    def fit(self, l2: float, l1: float, watcher: Watcher | None = None) -> Fit:
        problem, settings = self.problem, self.settings
        data, penalized = problem.data, bool(l2 or l1)
        rough = l2 and not l1 and prefers_rough_gram(problem)
        if rough and (fit := fit_from_rough_gram(self, l2, watcher)):
            return fit
        if prefers_gram(problem, penalized):
            _ = data.gram  # Its first row and its diagonal are the moments, which saves a pass.
        baselines: Baselines = "pairs" if penalized else "all"
        terms = self.terms[baselines]
        if settings.pca is not None:
            return self.reduced(Components, baselines, l2, l1, watcher)  # type: ignore[return-value]
        if settings.descends:
            return self._descend(self.objective(terms, l2), l2, watcher)
        if penalized and (fit := self.reduced(Occupied, baselines, l2, l1, watcher)):
            return fit
        if l1:
            return self._lasso(self._lasso_objective(l2, l1), watcher)
        if not l2:
            return fit_unpenalized(self, terms, watcher)
        wide = settings.solver != "normal" and not data.has_gram
        wide = wide and fits_in_row_space(data.layout, data.moments.rows, len(terms))
        fit = self.reduced(RowSpace, baselines, l2, 0.0, watcher) if wide else None
        return fit or fit_ridge(self, terms, l2, watcher)

    @cached_property
    def terms(self) -> dict[Baselines, Array]:
        schema, intercept = self.problem.schema, self.settings.fit_intercept
        usual = schema.terms(intercept, "all")
        return {"all": usual, "pairs": schema.terms(intercept, "pairs") if schema.levels else usual}

    def objective(
        self, terms: Array, l2: float, l1: float = 0.0, kind: type[Objective] = Objective
    ) -> Objective:
        problem = self.problem
        scale = np.empty((problem.loss.outputs, len(terms)))
        scale[:] = problem.scale[terms] * (terms > 0) if l2 or l1 else 0.0
        ridge = l2 * scale * scale
        if problem.data.classes and terms[0] == 0 and not problem.data.moments.y_sums.all():
            ridge[:, 0] = 1e-3  # A fold that lacks a class has no finite intercept otherwise.
        return kind(problem.data, problem.loss, terms, ridge, l1 * scale if l1 else None)

    def control(self, objective: Objective, watcher: Watcher | None) -> Control:
        control = Control(self.settings.max_iter, self.settings.tol)
        if watcher is not None:
            control.on_step = watcher.through(objective.widen, objective.terms).step
        return control

    def strongest_slope(self) -> float:
        """The weakest l1 that leaves only the intercept."""
        if self.settings.pca is not None and (found := self._reduction(Components, "pairs")):
            return found[1].strongest_slope()
        objective = self._lasso_objective(0.0, 1.0)
        assert objective.lasso is not None
        slopes = np.abs(objective.at(objective.null_theta()).gradient)
        return float((slopes / objective.lasso).max(initial=0.0, where=objective.lasso > 0))

    def _lasso(self, objective: Objective, watcher: Watcher | None) -> Fit:
        data, start = objective.data, self.path.start(objective)
        solution = solve_lasso(objective, self.control(objective, watcher), start)
        if data.has_gram and not self.problem.in_fold and solution.value < 1e-5 * data.gram.yy:
            solution.value = objective.value(solution.theta)  # From the Gram it has cancelled.
        self.path.record(objective, solution)
        return Fit.of(objective, solution)

    def _lasso_objective(self, l2: float, l1: float) -> Objective:
        data = self.problem.data
        kind = GramObjective if data.has_gram and not data.classes else Objective
        return self.objective(self.terms["pairs"], l2, l1, kind)

    def _reduction(
        self, kind: type[Reduction], baselines: Baselines
    ) -> "tuple[Reduction, Fitter] | None":
        if (kind, baselines) not in self._reductions:
            made = kind.of(self.problem, self.terms[baselines])
            self._reductions[kind, baselines] = (
                None if made is None else (made, Fitter(made.problem))
            )
        return self._reductions[kind, baselines]

    def reduced(
        self,
        kind: type[Reduction],
        baselines: Baselines,
        l2: float,
        l1: float,
        watcher: Watcher | None,
    ) -> Fit | None:
        """Fit on a few combinations of the terms, and map the coefficients back."""
        if (found := self._reduction(kind, baselines)) is None:
            return None
        (reduction, fitter), terms = found, self.terms[baselines]
        fit = fitter.fit(l2, l1, watcher and watcher.through(reduction.restore, terms))
        notes = [note for note in fit.notes if note.kind != "aliased"]
        solution = replace(fit.solution, low=None)
        return Fit(
            reduction.restore(fit.coef),
            terms,
            fit.loss,
            solution,
            notes,
            explained=reduction.explained,
        )

    def _descend(self, objective: Objective, l2: float, watcher: Watcher | None) -> Fit:
        problem, settings, terms = self.problem, self.settings, objective.terms
        control, scales, intercept = (
            self.control(objective, watcher),
            problem.scales,
            settings.fit_intercept,
        )
        if settings.solver == "batch":
            scaling = scales.standardization(problem.basis, terms, problem.standardize, intercept)
            return Fit.of(objective, solve_batch(objective, control, scaling, settings.rate))
        rule = Rule(
            problem.loss, settings.rate, l2, settings.batch_size, intercept, problem.standardize
        )
        learner = start_learner(
            scales, problem.basis, problem.data.layout, terms, rule, objective.total
        )
        fit = Fit.of(objective, solve_online(objective, control, learner, rule, settings.shuffle))
        return replace(fit, learner=learner)
