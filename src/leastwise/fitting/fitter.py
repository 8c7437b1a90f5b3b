"""Chooses the solver for a problem, and keeps what one penalty can pass on to the next."""

from dataclasses import replace

import numpy as np

from leastwise.arrays import Array
from leastwise.caching import cached_property
from leastwise.design.schema import Baselines
from leastwise.errors import DataError
from leastwise.fitting.aliasing import alias_notes, independent_terms
from leastwise.fitting.fit import Fit
from leastwise.fitting.learning import start_learner
from leastwise.fitting.pca import Components, wants_gram
from leastwise.fitting.problem import Problem
from leastwise.fitting.reduction import Reduction
from leastwise.fitting.rowspace import RowSpace, fits_in_row_space
from leastwise.fitting.separation import SEPARATION_L2, Separation
from leastwise.fitting.watcher import Watcher
from leastwise.limits import MAX_HESSIAN_SIDE
from leastwise.notes import Note
from leastwise.solvers.batch import solve_batch
from leastwise.solvers.cholesky import Factor
from leastwise.solvers.costs import Costs
from leastwise.solvers.curvature import FullCurvature
from leastwise.solvers.lasso import solve_lasso
from leastwise.solvers.learner import Rule
from leastwise.solvers.newton import solve_newton
from leastwise.solvers.normal import rough_start, solve_normal
from leastwise.solvers.objective import GramObjective, Objective
from leastwise.solvers.online import solve_online
from leastwise.solvers.solution import Control, Solution, Stop
from leastwise.solvers.triangle import triangle


def prefers_gram(problem: Problem, penalized: bool, fits: int = 1) -> bool:
    """Whether a linear model is best fitted from its Gram matrix, given how many fits share it."""
    data, settings = problem.data, problem.settings
    if data.classes or settings.descends or data.layout.width > MAX_HESSIAN_SIDE:
        return False
    rows, layout = data.source.rows, data.layout
    if settings.pca is not None:
        return wants_gram(problem)
    if settings.solver == "normal":
        return True
    if fits_in_row_space(layout, rows, layout.width):
        return False
    costs = Costs(rows, layout, problem.loss, layout.width)
    price = (costs.products / fits + costs.factoring) / costs.gradient
    return not penalized or costs.small or price < (30 if layout.sparse else 12)


def _prefers_rough_gram(problem: Problem) -> bool:
    """Whether float32 products and one correcting pass beat float64 products, for a ridge fit."""
    data, settings = problem.data, problem.settings
    if data.has_gram or data.layout.sparse or not data.fast or problem.in_fold:
        return False
    plain = settings.solver == "auto" and settings.pca is None
    return plain and data.layout.dense >= 64 and prefers_gram(problem, True)


class Fitter:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.settings = problem, problem.settings
        self._warm: tuple[Objective, Solution] | None = None
        self._reductions: dict[object, tuple[Reduction, Fitter] | None] = {}

    def fit(self, l2: float, l1: float, watcher: Watcher | None = None) -> Fit:
        problem, settings = self.problem, self.settings
        data, penalized = problem.data, bool(l2 or l1)
        if l2 and not l1 and _prefers_rough_gram(problem):
            gram, objective = data.rough_gram(), self.objective(self._terms["pairs"], l2)
            if (start := rough_start(objective, gram)) is not None:
                return Fit.of(
                    objective, solve_newton(objective, self.control(objective, watcher), warm=start)
                )
        if prefers_gram(problem, penalized):
            _ = data.gram  # Its first row and its diagonal are the moments, which saves a pass.
        baselines: Baselines = "pairs" if penalized else "all"
        terms = self._terms[baselines]
        if settings.pca is not None:
            return self._reduced(Components, baselines, l2, l1, watcher)  # type: ignore[return-value]
        if settings.descends:
            return self._descend(self.objective(terms, l2), l2, watcher)
        if l1:
            objective = self._lasso_objective(l2, l1)
            control = self.control(objective, watcher)
            solution = solve_lasso(objective, control, self._start(objective))
            if data.has_gram and not problem.in_fold and solution.value < 1e-5 * data.gram.yy:
                solution.value = objective.value(solution.theta)  # From the Gram it has cancelled.
            return self._remember(objective, solution)
        if not l2:
            return self._unpenalized(terms, watcher)
        wide = settings.solver != "normal" and not data.has_gram
        wide = wide and fits_in_row_space(data.layout, data.moments.rows, len(terms))
        fit = self._reduced(RowSpace, baselines, l2, 0.0, watcher) if wide else None
        return fit or self._ridge(terms, l2, watcher)

    @cached_property
    def _terms(self) -> dict[Baselines, Array]:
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

    def _start(self, objective: Objective) -> Solution | None:
        """The last fit, if it had the same terms."""
        if self._warm is None or self._warm[0].terms is not objective.terms:
            return None
        before, solution = self._warm
        objective.sample, curvature = before.sample, solution.curvature
        if not (
            isinstance(curvature, FullCurvature) and curvature.reusable and objective.lasso is None
        ):
            return replace(solution, curvature=None)
        # At the last optimum the gradient was 0, so the first Newton step needs no pass.
        curvature = curvature.with_ridge(objective.ridge)
        step = curvature.solve((objective.ridge - before.ridge) * solution.theta)
        return replace(solution, theta=solution.theta - step, curvature=curvature)

    def _remember(self, objective: Objective, solution: Solution) -> Fit:
        self._warm = objective, solution
        return Fit.of(objective, solution)

    def _ridge(self, terms: Array, l2: float, watcher: Watcher | None) -> Fit:
        problem, objective = self.problem, self.objective(terms, l2)
        ridge = objective.ridge[0]
        negligible = (ridge < 1e-22 * problem.data.moments.squares[terms]) & (terms > 0)
        if not negligible.any() or problem.data.layout.width > MAX_HESSIAN_SIDE:
            return self._smooth(objective, watcher)
        # A penalty that is lost in rounding cannot share an effect among collinear terms.
        found = triangle(problem.data, terms, ridge, 30 * problem.blur(terms))
        fit = self._smooth(self.objective(found.terms, l2), watcher)
        return replace(fit, terms=terms, notes=alias_notes(problem, found))

    def _smooth(self, objective: Objective, watcher: Watcher | None) -> Fit:
        data, solver = objective.data, self.settings.solver
        if solver == "normal" and not data.has_gram:
            raise DataError(
                f"The normal equation is limited to {MAX_HESSIAN_SIDE:,} terms, and there are "
                f'{len(objective.terms):,}. Use solver="auto".'
            )
        if data.classes or not data.has_gram or solver == "newton":
            control = self.control(objective, watcher)
            warm, in_fold = self._start(objective), self.problem.in_fold
            return self._remember(
                objective, solve_newton(objective, control, warm=warm, thrifty=in_fold)
            )
        factor = triangle(data, objective.terms, objective.ridge[0]).factor
        return Fit.of(objective, self._normal(objective, factor, watcher))

    def _normal(self, objective: Objective, factor: Factor, watcher: Watcher | None) -> Solution:
        solution = solve_normal(objective, factor, self.problem.original)
        self.control(objective, watcher).stops_at(solution.theta, solution.value / objective.total)
        return solution

    def _unpenalized(self, terms: Array, watcher: Watcher | None) -> Fit:
        problem = self.problem
        data = problem.data
        side = len(terms) * (problem.loss.outputs if problem.loss.coupled else 1)
        if len(terms) > problem.size and (not data.classes or side <= MAX_HESSIAN_SIDE):
            return self._underdetermined(terms, watcher)
        if data.classes:
            if not self.objective(terms, 0.0).costs.hessian_fits:
                raise DataError(
                    f"{len(terms) * problem.loss.outputs:,} coefficients are too many to check for "
                    "separated classes, so an unpenalized fit may have no optimum. "
                    'Use l2="cv" (--l2 cv).'
                )
            return Separation(self).fit(watcher)
        if data.layout.width > MAX_HESSIAN_SIDE:
            fit = self._smooth(self.objective(terms, 0.0), watcher)
            message = (
                f"With over {MAX_HESSIAN_SIDE:,} terms no terms-squared matrix is formed, so there "
                "are no standard errors, and collinear terms share their effect unnoticed."
            )
            return replace(fit, notes=[Note("no_standard_errors", message, warns=False)])
        _ = data.gram
        found = independent_terms(problem, terms)
        objective = self.objective(found.terms, 0.0)
        fit = Fit.of(objective, self._normal(objective, found.factor, watcher), terms)
        fit.notes, fit.objective = alias_notes(problem, found), objective
        return fit

    def _underdetermined(self, terms: Array, watcher: Watcher | None) -> Fit:
        problem = self.problem
        standardized = Fitter(replace(problem, standardize=True))
        rows, fit = problem.data.moments.rows, None
        if fits_in_row_space(problem.data.layout, rows, len(terms), needed=True):
            fit = standardized._reduced(RowSpace, "all", 0.0, 0.0, watcher)
        message = (
            f"There are {len(terms):,} terms but only {problem.size:,.0f} rows, so many sets of "
            "coefficients fit equally well. These are the smallest, on the standardized scale, and "
            'have no standard errors. Use l2="cv" (--l2 cv) for a model that predicts.'
        )
        notes = [Note("underdetermined", message)]
        if problem.data.classes and (fit is None or fit.notes):
            if watcher is not None:
                watcher.restart()
            fit = (
                standardized._reduced(RowSpace, "all", SEPARATION_L2, 0.0, watcher) if fit else None
            )
            fit = fit or standardized._smooth(standardized.objective(terms, SEPARATION_L2), watcher)
            message = (
                "So many terms separate the classes, and no finite optimum exists. "
                f"All of them were given l2={SEPARATION_L2} on the standardized scale."
            )
            notes.append(Note("separation", message, problem.schema.names_of(terms[terms > 0])))
        elif fit is None:
            objective = self.objective(terms, 0.0)
            objective.metric = np.square(problem.scales.deviation[terms])[None]
            fit = Fit.of(objective, solve_newton(objective, self.control(objective, watcher)))
        return replace(fit, notes=notes)

    def strongest_slope(self) -> float:
        """The weakest l1 that leaves only the intercept."""
        if self.settings.pca is not None and (found := self._reduction(Components, "pairs")):
            return found[1].strongest_slope()
        objective = self._lasso_objective(0.0, 1.0)
        assert objective.lasso is not None
        slopes = np.abs(objective.at(objective.null_theta()).gradient)
        return float((slopes / objective.lasso).max(initial=0.0, where=objective.lasso > 0))

    def _lasso_objective(self, l2: float, l1: float) -> Objective:
        data = self.problem.data
        kind = GramObjective if data.has_gram and not data.classes else Objective
        return self.objective(self._terms["pairs"], l2, l1, kind)

    def _reduction(
        self, kind: type[Reduction], baselines: Baselines
    ) -> "tuple[Reduction, Fitter] | None":
        if (kind, baselines) not in self._reductions:
            made = kind.of(self.problem, self._terms[baselines])
            self._reductions[kind, baselines] = (
                None if made is None else (made, Fitter(made.problem))
            )
        return self._reductions[kind, baselines]

    def _reduced(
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
        (reduction, fitter), terms = found, self._terms[baselines]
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


def convergence_note(fit: Fit, problem: Problem) -> list[Note]:
    settings, solution = problem.settings, fit.solution
    if solution.stop is Stop.STALLED:
        message = (
            "Rounding stopped the fit before the optimum could be confirmed: the terms are nearly "
            "collinear, or hold extreme values. Drop or rescale some, or add l2 (--l2)."
        )
    elif solution.stop is Stop.STEP_LIMIT and settings.tol != 0:
        advice = "Raise max_iter (--max-iter)"
        if settings.descends:
            rate = ', try learning_rate="auto"' if settings.rate else ""
            advice += f'{rate}, or use solver="auto" for the exact optimum'
        unit = "passes" if settings.solver == "online" else "steps"
        message = (
            f"The fit stopped at its limit of {solution.steps:,} {unit}, short of the "
            f"optimum. {advice}."
        )
    else:
        return []
    return [Note("not_converged", message)]
