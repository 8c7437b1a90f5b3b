"""Follows a fit step by step: the history, the user's callback and `stop_cost`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from leastwise.arrays import Array
from leastwise.progress import announce
from leastwise.settings import Settings

# The coefficients of every descent step are kept only for a model this small.
MAX_TRACED = 50


@dataclass
class Watcher:
    settings: Settings
    # From the solver's coefficients to those of all terms, in the user's units.
    to_user: Callable[[Array], Array]
    terms: Array | None = None
    history: dict[str, list[Any]] = field(default_factory=lambda: {"cost": []})

    def through(self, widen: Callable[[Array], Array], terms: Array) -> "Watcher":
        """The same watcher, for a solver whose coefficients `widen` turns into ours."""
        to_user, outermost = self.to_user, terms if self.terms is None else self.terms
        return Watcher(self.settings, lambda theta: to_user(widen(theta)), outermost, self.history)

    def restart(self) -> None:
        for entries in self.history.values():
            entries.clear()

    def step(self, theta: Array, cost: float) -> bool:
        settings, costs = self.settings, self.history["cost"]
        costs.append(float(cost))
        announce("fitting: step {:,}, cost {:.6g}", len(costs), cost)
        assert self.terms is not None
        traced = settings.descends and len(theta) * len(self.terms) <= MAX_TRACED
        stop = settings.stop_cost is not None and cost < settings.stop_cost
        if traced or settings.callback is not None:
            coef = np.array(self.to_user(theta)[:, self.terms])
            coef = coef[0] if len(coef) == 1 else coef
            if traced:
                self.history.setdefault("coefficients", []).append(coef.tolist())
            if settings.callback is not None:
                answer = settings.callback(len(costs), float(cost), coef)
                stop = stop or (isinstance(answer, bool | np.bool_) and bool(answer))
        return stop
