"""What a race is: a problem, its contestants, a judge and a target."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from statistics import median

from benchmarks.objective import objective

ACCURACY = 1e-6


@dataclass(frozen=True)
class Contestant:
    """`prepare(problem, tol)` does the untimed work, such as imports, and returns the timed call.

    `read` turns that call's result, untimed, into what the race's judge takes.
    """

    library: str
    method: str
    prepare: Callable
    read: Callable = lambda result: result
    tol: float | None = None  # The first one tried; the runner tightens it as needed.
    compiles: bool = False  # If so, its first call says little about its speed.
    max_rows: int | None = None  # It sees only so many rows, and its time is scaled up.

    @property
    def name(self):
        return f"{self.library} {self.method}".strip()

    def at(self, tol):
        return replace(self, tol=tol)


@dataclass(frozen=True)
class Race:
    """List the likely fastest peer first: its time sets the cut-off for the others."""

    name: str
    title: str
    recipe: Callable
    ours: Contestant
    peers: Sequence[Contestant]
    target: float | None = 1.0  # The fastest accurate peer's time over ours.
    peer_targets: dict[str, float] = field(default_factory=dict)  # The same, for named peers.
    memory_target: float | None = None  # The fastest peer's peak memory over ours.
    judge: Callable | None = objective
    optimum: Callable | None = None  # By default, the best that any contestant reaches.
    our_accuracy: float = ACCURACY
    peer_accuracy: float = ACCURACY
    per_row: bool = False  # Also report rows per second.
    note: str = ""

    @property
    def contestants(self):
        return [self.ours, *self.peers]


@dataclass
class Result:
    """One contestant's measurements; `failure` says why some are absent."""

    contestant: Contestant
    tol: float | None = None
    first: float | None = None  # The first call in a new process.
    warm_up: float | None = None  # The first call at the final `tol`.
    times: list[float] = field(default_factory=list)
    cost: float | None = None
    gap: float | None = None
    peak: int | None = None
    failure: str = ""

    @property
    def seconds(self):
        return median(self.times) if self.times else self.warm_up

    def within(self, accuracy):
        return not self.failure and (self.gap is None or self.gap <= accuracy)
