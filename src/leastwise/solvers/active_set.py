"""The exact minimum of a parabola plus an L1 penalty, by active sets."""

import numpy as np

from leastwise.arrays import Array
from leastwise.solvers.cholesky import Factor, norms_of
from leastwise.solvers.triangle import square


class Parabola:
    """d'Hd / 2, given H."""

    def __init__(self, hessian: Array) -> None:
        self.hessian, self.norms = hessian, np.sqrt(hessian.diagonal())

    def slope(self, move: Array) -> Array:
        slope: Array = self.hessian @ move
        return slope

    def height(self, move: Array) -> float:
        return 0.5 * float(move @ self.hessian @ move)

    def step(self, members: Array, pull: Array, lasso: Array) -> Array:
        """Solve H d = -pull among the members. If that has no answer, d leads to the next zero."""
        hessian = square(self.hessian, members)
        factor, diagonal = Factor.of(hessian, damping=1e-13), hessian.diagonal()
        if (np.square(factor.upper.diagonal()) < 1e-11 * diagonal).any():
            # Along a flat direction, rounding alone would move the coefficients. Filter it out.
            coarse = Factor.of(hessian, damping=1e-7)
            step = -coarse.solve(hessian @ coarse.solve(pull))
            left, whole, least = np.abs([pull + hessian @ step, pull, lasso]) / norms_of(hessian)
            if left.max() <= 1e-5 * whole.max() + 1e-11 * least.max():
                return step
        return -factor.solve(pull)

    def settled(self, slope: Array, members: Array, penalty: Array) -> Array:
        """The slope if the members, which are at their best, were so to more digits."""
        return slope


class StiffParabola(Parabola):
    """The same from R with R'R = H, which keeps twice the digits."""

    def __init__(self, root: Array) -> None:
        self.root, self.norms = root, np.linalg.norm(root, axis=0)
        self._factored: tuple[bytes, Factor] | None = None

    def slope(self, move: Array) -> Array:
        slope: Array = (self.root @ move) @ self.root
        return slope

    def height(self, move: Array) -> float:
        return 0.5 * float(np.square(self.root @ move).sum())

    def step(self, members: Array, pull: Array, lasso: Array) -> Array:
        if self._factored is None or self._factored[0] != members.tobytes():
            upper = np.linalg.qr(self.root[:, members], mode="r")
            self._factored = members.tobytes(), Factor(np.asfortranarray(upper))
        return -self._factored[1].solve(pull)

    def settled(self, slope: Array, members: Array, penalty: Array) -> Array:
        # The last bit of a huge term's coefficient moves its neighbours' slopes past any penalty.
        move = np.zeros(len(slope))
        move[members] = self.step(members, slope[members] + penalty, penalty)
        return slope + self.slope(move)


def minimize(parabola: Parabola, gradient: Array, start: Array, lasso: Array) -> Array:
    """The x that minimizes g'd + d'Hd / 2 + lasso'|x|, where d = x - start.

    For fixed signs that is a linear system. Coefficients that reach zero leave; once none does,
    zeros whose slope exceeds their penalty enter.
    """
    x, slope, free = start.copy(), gradient.copy(), lasso == 0
    norms = parabola.norms
    best_for_signs = False
    for _ in range(100 + 20 * len(x)):
        signs, active = np.sign(x), (x != 0) | free
        urge = np.where(active | (norms == 0), 0.0, np.abs(slope) - lasso * (1 + 1e-10))
        entering = np.flatnonzero(urge > 0)
        if best_for_signs and not len(entering):
            break
        room = max(5, int(np.count_nonzero(active)) // 2) if best_for_signs or _ == 0 else 0
        entering = entering[np.argsort(-urge[entering] / norms[entering])[:room]]
        signs[entering], active[entering] = -np.sign(slope[entering]), True
        while True:
            members = np.flatnonzero(active)
            penalty = lasso[members] * signs[members]
            pull = slope[members] + penalty
            step = parabola.step(members, pull, lasso[members])
            here = x[members]
            refused = (here == 0) & (step * signs[members] <= 0) & ~free[members]
            if not refused.any():
                break
            if best_for_signs and len(entering) > 1 and refused.sum() == active[entering].sum():
                refused &= members != entering[0]
                entering = entering[:1]
            active[members[refused]] = False
        if best_for_signs and not active[entering].any():
            break
        there = here + step
        crossed = np.flatnonzero((there * signs[members] < 0) & ~free[members])
        best_for_signs = not len(crossed)
        if len(crossed):
            shares = -here[crossed] / step[crossed]
            nearest = here + shares.min() * step
            nearest[crossed[shares <= shares.min()]] = there[crossed] = 0.0
            moves = np.zeros((2, len(x)))
            moves[:, members] = nearest - here, there - here
            costs = [move[members] @ pull + parabola.height(move) for move in moves]
            there = nearest if costs[0] <= costs[1] else there
        x[members] = there
        slope = gradient + parabola.slope(x - start)
        if best_for_signs:
            slope = parabola.settled(slope, members, penalty)
    return x
