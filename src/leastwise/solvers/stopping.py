"""Whether a Newton search whose estimated gap is small may stop."""

from dataclasses import replace
from math import inf

from leastwise.arrays import Array
from leastwise.solvers.curvature import Curvature, DiagonalCurvature, FullCurvature, Grade
from leastwise.solvers.patience import WARY_MARGIN, Patience
from leastwise.solvers.position import Point
from leastwise.solvers.proof import is_fresh, penalty_bound, shrinkage, stale_bound
from leastwise.solvers.reach import UNFINISHED, felt_reach
from leastwise.solvers.solution import Stop
from leastwise.solvers.steering import Progress, Steering
from leastwise.solvers.stiffness import hides_slopes

# A last Newton step of this size leaves an error of about its square.
LAST_STEP = 1e-5
# Standard errors come from the Hessian before the last step, so that step must be shorter.
LAST_STEP_FOR_INFERENCE = 2e-8
# One far outlier can make the gap look small while a coefficient still has far to go.
LAST_STEP_WITHOUT_HESSIAN = 1e-4


class Stopping:
    # If given, a loss this low or a step that never shrinks ends the search.
    runaway_below: float | None = None

    def __init__(self, steering: Steering, own_tol: bool) -> None:
        """With their `own_tol`, users ask only for a small gap, and not for a short step too."""
        self.steering, self.objective, self.exact = steering, steering.objective, steering.exact
        self.last_step = LAST_STEP if self.exact else LAST_STEP_WITHOUT_HESSIAN
        self.own_tol = own_tol
        self.patience, self._last_fresh_gap = Patience(), inf

    def is_near(self, step: Array, progress: Progress) -> bool:
        """Whether the next point should be the last, so that its pass should form the Hessian."""
        if not (self.exact and progress.steps and progress.gap * progress.rate <= progress.allowed):
            return False
        # Too early wastes a Hessian, and too late only a pass.
        caution = min(max(self.steering.price(Grade.EXACT) / 2, 1.0), 3.0)
        coming = self.objective.size(step) * max(progress.rate, 0.0) ** 0.5
        return bool(caution * coming <= self.last_step)

    def judge(
        self, point: Point, curvature: Curvature, step: Array, progress: Progress
    ) -> Stop | None:
        """Stop, or go on, perhaps giving the point a new curvature."""
        objective, steering, allowed = self.objective, self.steering, progress.allowed
        if isinstance(curvature, DiagonalCurvature) and not self.exact:
            return self._judge_without_hessian(point, curvature, step, progress)
        size = objective.size(step)
        short, slow = size <= self.last_step or self.own_tol, progress.rate > 0.25
        if isinstance(curvature, FullCurvature) and is_fresh(objective, point, curvature):
            if steering.whiten(point, curvature):
                return None
            if short and (size < 1e-3 or self.runaway_below is None):
                return Stop.CONVERGED
            # The rate says nothing of a Hessian that was formed for this very test.
            before, self._last_fresh_gap = self._last_fresh_gap, progress.gap
            stagnant = progress.rate > 0.2 or progress.gap > 0.2 * before
            return self._stagnant(point, step) if stagnant else None
        if self.exact or not isinstance(curvature, FullCurvature):
            if short or slow:
                steering.reform(point, Grade.EXACT)
            return None
        bound = stale_bound(objective, point.gradient, curvature)
        if short and bound <= allowed:
            bound *= shrinkage(objective, point.theta, curvature, allowed / max(bound, 1e-300))
            if bound <= allowed:
                return Stop.CONVERGED
            if progress.steps_to(progress.gap * allowed / bound) > steering.price(curvature.grade):
                steering.reform(point, curvature.grade)
        elif progress.rate > 0.7:
            steering.reform(point, Grade.EXACT)
        return None

    def _judge_without_hessian(
        self, point: Point, curvature: DiagonalCurvature, step: Array, progress: Progress
    ) -> Stop | None:
        objective, allowed = self.objective, progress.allowed
        fresh = point.curvature is not None or objective.quadratic
        bound = penalty_bound(objective, point, curvature)
        if bounded := bound <= allowed:
            # An outlier that has since lost its curvature may have set the centre.
            uncentred = replace(curvature, centre=None)
            if fresh or penalty_bound(objective, point, uncentred) <= 100 * allowed:
                return Stop.CONVERGED
        # With little or no penalty there is no bound, only an estimate far below the need.
        wary = self.patience.lasts(progress.steps, point.value, allowed)
        margin = WARY_MARGIN if wary and 100 * allowed < bound < inf else 1e-7
        noise = min(curvature.stiff.noise * point.value, allowed) if curvature.stiff else 0.0
        if not bounded and progress.gap > margin * allowed + objective.floor + noise:
            return None
        if not fresh:
            self.steering.reform(point, Grade.DIAGONAL)
            return None
        if felt_reach(objective, point.theta, step) >= UNFINISHED:
            return None
        return self.on_estimate(point, curvature)

    def is_blind(self, curvature: Curvature) -> bool:
        """Whether rounding has hidden a direction from a Hessian, even on orthonormal terms."""
        if not isinstance(curvature, FullCurvature) or curvature.whitener is None:
            return False
        return curvature.is_damped

    def on_estimate(self, point: Point, curvature: Curvature) -> Stop:
        """How a search ends whose gap seems small, but has no bound."""
        hidden = isinstance(curvature, DiagonalCurvature) and hides_slopes(
            self.objective, curvature.centred(point.gradient), point.value
        )
        return Stop.STALLED if hidden else Stop.CONVERGED

    def _stagnant(self, point: Point, step: Array) -> Stop | None:
        """Newton has stopped gaining: either on rounding, or on rows that it can push for ever."""
        reach = felt_reach(self.objective, point.theta, step)
        if reach < 0.01:
            return Stop.CONVERGED
        return Stop.RUNAWAY if reach > UNFINISHED and self.runaway_below is not None else None
