"""How long a search without a Hessian goes on, if its slopes belie a small estimated gap.

What lies between huge columns that are nearly collinear, such as the times of a start and an end,
shows only once all else is solved.
"""

from math import inf

# While patience lasts, the estimate must be this share of the gap that is allowed.
WARY_MARGIN = 1e-16


class Patience:
    def __init__(self) -> None:
        self._value, self.gained_at = inf, 0

    def lasts(self, steps: int, value: float, allowed: float) -> bool:
        """It ends at about three times the steps that it took to make the last real gain."""
        if value < self._value - allowed:
            self._value, self.gained_at = value, steps
        return steps < 3 * self.gained_at + 20
