"""The rules of a race: who runs, at which tolerance, how often and for how long."""

import contextlib
import math
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

from benchmarks.problems import Setting
from benchmarks.race import Result
from benchmarks.worker import Failure, Worker, preload

ROUNDS, BUDGET = 5, 5.0  # By default, this many timings or this many seconds each.
FAR_BEHIND, SLOW = 1.5, 1.5  # A peer that needs this multiple, and these seconds, runs once.
CUT_OFF, SHORTEST_LIMIT, LONGEST_LIMIT = 2.0, 4.0, 90.0
TIGHTENINGS, TIGHTER_CUT_OFF = 6, 5.0
SWEEP = (100, 10, 3, 1, 0.3, 0.01)  # Multiples of a peer's starting tolerance.

RULES = (
    f"Times are medians of up to {ROUNDS} alternating runs, after a warm-up (the first call). "
    "The gap is the objective's relative distance above the optimum, or above the best seen. "
    "A peer's tolerance is tightened tenfold until it is accurate enough or too slow to win. "
    f"A peer that is inaccurate, or takes over {SLOW} s and {FAR_BEHIND} times the fastest, runs "
    f"once; one that takes over {SHORTEST_LIMIT:.0f} s and {CUT_OFF:.0f} times the fastest is cut "
    "off. Memory is what a call adds at its peak, or all of a command's resident memory."
)


@contextlib.contextmanager
def built(race, scale, seed):
    with tempfile.TemporaryDirectory(prefix="leastwise-benchmark-") as folder:
        yield replace(race.recipe(Setting(scale, seed, Path(folder))), folder=Path(folder))


@contextlib.contextmanager
def _recording_failure(result):
    try:
        yield
    except Failure as failure:
        result.failure = str(failure)


def _attempt(worker, result, tol, limit=LONGEST_LIMIT):
    result.tol = tol
    worker.ask("prepare", tol)
    result.warm_up = worker.ask("once", limit=limit)
    result.first = result.first or result.warm_up
    result.cost = worker.ask("cost")
    if result.cost is not None and not math.isfinite(result.cost):
        result.cost = math.inf


def _set_gaps(results, optimum):
    judged = [result for result in results if result.cost is not None]
    best = min([optimum, *(result.cost for result in judged)])
    for result in judged:
        result.gap = result.cost / best - 1 if math.isfinite(result.cost) else math.inf


def _fastest(race, results):
    """The quickest warm-up of an accurate peer so far."""
    accurate = (r.warm_up for r in results[1:] if r.warm_up and r.within(race.peer_accuracy))
    return min(accurate, default=math.inf)


def _qualify(race, worker, result, results, optimum):
    """Warm a contestant up, at the loosest tolerance that is accurate enough."""
    contestant = result.contestant
    fastest = _fastest(race, results)
    limit = min(max(CUT_OFF * fastest, SHORTEST_LIMIT), LONGEST_LIMIT)
    if contestant.compiles or contestant.name in race.peer_targets:
        limit = LONGEST_LIMIT
    for step in range(TIGHTENINGS + 1):
        _attempt(worker, result, contestant.tol and contestant.tol / 10**step, limit)
        _set_gaps(results, optimum)
        hopeless = step > 0 and result.warm_up > FAR_BEHIND * fastest
        if contestant.tol is None or result.within(race.peer_accuracy) or hopeless:
            return
        # A tolerance below the data's rounding is never met.
        limit = min(limit, max(TIGHTER_CUT_OFF * result.warm_up, SHORTEST_LIMIT))


def runs_on(race, result, results):
    """Whether a contestant that has warmed up is worth timing again."""
    contestant = result.contestant
    if contestant is race.ours or contestant.name in race.peer_targets:
        return not result.failure
    return result.within(race.peer_accuracy) and (
        contestant.compiles or result.warm_up <= max(FAR_BEHIND * _fastest(race, results), SLOW)
    )


def run(race, problem, repeats=None):
    """Return a result for each contestant, ours first."""
    results = [Result(contestant) for contestant in race.contestants]
    optimum = race.optimum(problem) if race.optimum else math.inf
    with contextlib.ExitStack() as stack:
        lanes = []
        for result in results:
            worker = stack.enter_context(Worker(race, result.contestant, problem))
            lanes.append((result, worker))
            with _recording_failure(result):
                _qualify(race, worker, result, results, optimum)
        lanes = [(result, worker) for result, worker in lanes if runs_on(race, result, results)]
        for _ in range(repeats or ROUNDS):
            for result, worker in lanes:
                if not result.failure and (repeats or sum(result.times) < BUDGET):
                    with _recording_failure(result):
                        result.times.append(worker.ask("sample"))
    return results


def sweep(race, problem):
    """Run each peer at tolerances around its starting one, to check that none would be faster."""
    results = []
    for contestant in race.contestants:
        with Worker(race, contestant, problem) as worker:
            for tol in [contestant.tol * step for step in SWEEP] if contestant.tol else [None]:
                results.append(result := Result(contestant))
                with _recording_failure(result):
                    _attempt(worker, result, tol)
                if result.failure:
                    break
    _set_gaps(results, race.optimum(problem) if race.optimum else math.inf)
    return results


def memory_process():
    """Spawned, not forked, so that it starts with the allocator's defaults."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def peak(race, contestant, problem, tol=None):
    """Peak bytes, or None for a failure. Call this in a `memory_process`."""
    with Worker(race, contestant, problem) as worker, contextlib.suppress(Failure):
        worker.ask("prepare", tol)
        return worker.ask("peak")
    return None


def peaks(name, scale, seed, tolerances):
    """`peak` for each contestant that `tolerances` names."""
    from benchmarks.races import RACES

    preload()
    race = RACES[name]
    with built(race, scale, seed) as problem:
        return {
            contestant.name: peak(race, contestant, problem, tolerances[contestant.name])
            for contestant in race.contestants
            if contestant.name in tolerances
        }
