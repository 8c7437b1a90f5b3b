"""Which curvature Newton steers by, and when a new one should save more than it costs."""

from dataclasses import dataclass
from math import inf, log

from leastwise.limits import MAX_HESSIAN_SIDE
from leastwise.solvers.curvature import DIAGONAL_LIFE, Curvature, FullCurvature, Grade
from leastwise.solvers.data import Data
from leastwise.solvers.objective import Objective
from leastwise.solvers.position import Point

# An exact fit takes more steps, so a better sample saves it more.
SAMPLE_ROWS_PER_TERM, EXACT_ROWS_PER_TERM = 300, 700
# A sample of a file larger than memory must itself stay small.
MAX_SAMPLE_VALUES = 2**24


@dataclass(slots=True)
class Progress:
    """Where a search stands before a step. The gap is the estimated distance to the optimum."""

    gap: float
    allowed: float
    # The gap over the one before.
    rate: float
    steps: int

    def steps_to(self, target: float) -> float:
        if self.gap <= target or self.rate <= 0:
            return 0.0
        return inf if self.rate >= 0.9 else log(max(target, 1e-300) / self.gap) / log(self.rate)


class Steering:
    _whitened_at = 0

    def __init__(self, objective: Objective, exact: bool) -> None:
        self.objective, self.costs, self.exact = objective, objective.costs, exact
        self.sample_rows = self._sample_rows()
        self.share = self.sample_rows / self.costs.rows
        self.grade = self._first_grade()
        # Whether a Hessian is so cheap that every step gets its own.
        self.always = self.grade is Grade.EXACT and (self.costs.tiny or self.price() < 1.0)

    def price(self, grade: Grade | None = None) -> float:
        return self.costs.passes(grade or self.grade, self.share)

    def sample(self) -> tuple[Data, float] | None:
        if self.objective.sample is None and self.sample_rows:
            self.objective.sample = self.objective.data.sample(self.sample_rows)
        return self.objective.sample

    def _sample_rows(self) -> float:
        """0 if the data are not tall enough for a sample to tell much."""
        costs, objective = self.costs, self.objective
        if (costs.small and costs.gradient < 1e-3) or costs.terms > MAX_HESSIAN_SIDE:
            return 0.0
        rows = float((EXACT_ROWS_PER_TERM if self.exact else SAMPLE_ROWS_PER_TERM) * costs.terms)
        if not objective.quadratic:
            shares = objective.class_totals / objective.total
            rows *= max(1.0, 0.3 / len(shares) / max(shares.min(), 1e-9))
        rows = min(max(rows, 4000), costs.rows / (6 if costs.passes(Grade.ROUGH) > 8 else 10))
        if costs.loss.coupled:
            rows = max(rows, min(30 * costs.side, costs.rows / 2))
        rows = min(
            rows, MAX_SAMPLE_VALUES / max(costs.layout.dense + costs.layout.stored_per_row, 1)
        )
        return rows if rows >= 8 * costs.terms else 0.0

    def _first_grade(self) -> Grade:
        costs, sparse = self.costs, self.costs.layout.sparse
        if self.objective.metric is not None:
            return Grade.DIAGONAL
        if costs.hessian_fits and (costs.small or self.price(Grade.EXACT) < 1.5):
            cheap = costs.small if self.exact else costs.tiny
            roughly = self.objective.data.fast and not (cheap or sparse)
            return Grade.ROUGH if roughly else Grade.EXACT
        # A sample misses rare levels and words, whose curvature then has to come from all rows.
        grade = Grade.EXACT if sparse else Grade.SAMPLED if self.sample_rows else Grade.ROUGH
        affordable = 15 if sparse else 60
        if (
            costs.loss.coupled
            and (self.price(grade) > 15 or not costs.hessian_fits)
            and self.objective.ridge.any()
            and not self.objective.is_too_stiff_for_gram
        ):
            grade = Grade.SHARED
            fits = costs.loss.outputs * costs.terms**2 <= MAX_HESSIAN_SIDE**2
        else:
            fits = costs.hessian_fits
        return grade if fits and (self.exact or self.price(grade) < affordable) else Grade.DIAGONAL

    def next_grade(self, progress: Progress, age: int, drifted: bool) -> Grade | None:
        """What to form with the next gradient, `age` steps after the last curvature.

        Like renting skis: a dear one is bought once going without has cost about as much.
        """
        objective, grade = self.objective, self.grade
        remaining = progress.steps_to(progress.allowed * (1e-4 if self.exact else 1.0))
        if grade < Grade.ROUGH and self.costs.hessian_fits and objective.metric is None:
            whole = self.price(Grade.ROUGH)
            if progress.steps >= max(5.0, whole) and remaining > whole + 4:
                return Grade.ROUGH
        if grade is Grade.DIAGONAL and age >= DIAGONAL_LIFE and not objective.quadratic:
            return grade
        if objective.quadratic or not (drifted or grade >= Grade.ROUGH):
            return None
        price = self.price()
        # A new diagonal saves only a small share of the steps, where a matrix saves most.
        worth = 8 * price if grade is Grade.DIAGONAL else price + 4
        return grade if age >= max(2.0, price / 2) and remaining > worth else None

    def reform(self, point: Point, grade: Grade) -> None:
        point.curvature = self.objective.curvature(point.theta, grade)

    def whiten_if_due(self, point: Point, curvature: Curvature, steps: int) -> None:
        """Every dozen steps; and at once for a Hessian with no digit left, as steps then crawl."""
        if not isinstance(curvature, FullCurvature):
            return
        if steps >= self._whitened_at + 12 or (not self._whitened_at and curvature.is_damped):
            self._whitened_at = steps
            self.whiten(point, curvature)

    def whiten(self, point: Point, curvature: Curvature) -> bool:
        """Form the point's Hessian anew, on orthonormal terms, if it is too ill-conditioned."""
        if not (
            isinstance(curvature, FullCurvature) and self.objective.whiten(curvature.condition)
        ):
            return False
        self.grade = Grade.EXACT
        self.reform(point, Grade.EXACT)
        return True
