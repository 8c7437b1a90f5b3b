"""leastwise against dask-ml, on one local cluster and one persisted array."""

import time
import warnings
from dataclasses import replace

from benchmarks import ours, report
from benchmarks.objective import objective, optimum
from benchmarks.problems import dense
from benchmarks.race import ACCURACY, Contestant, Race, Result
from benchmarks.runner import BUDGET, ROUNDS, TIGHTENINGS, runs_on
from benchmarks.worker import PAUSE, describe

WORKERS, CHUNKS = 2, 8


def dask_ml(solver, tol):
    def prepare(problem, tol):
        from dask_ml.linear_model import LogisticRegression

        # Some of its solvers always apply the penalty, so make that negligible.
        model = LogisticRegression(solver=solver, tol=tol, C=1e12, max_iter=200)
        return lambda: model.fit(problem.X, problem.y)

    return Contestant("dask-ml", solver, prepare, tol=tol)


RACE = Race(
    "cluster",
    f"Logistic, dense 1M x 50, comparable units, {WORKERS} worker processes of one thread",
    dense(1_000_000, 50, "binary", raw_units=False, l2=0.0),
    ours.FIT,
    [dask_ml("newton", 0.1)],  # Its L-BFGS takes several times as long.
    target=5,
    note="Unpenalized, because dask-ml would penalize the intercept.",
)


def _timed(call):
    time.sleep(PAUSE)
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        model = call()
    return time.perf_counter() - start, model


def _warm_up(result, problem, spread, best):
    """Return the contestant's call, at the loosest accurate tolerance, and its model."""
    contestant = result.contestant
    for step in range(TIGHTENINGS + 1):
        result.tol = contestant.tol and contestant.tol / 10**step
        call = contestant.prepare(spread, result.tol)
        result.warm_up, model = _timed(call)
        result.first = result.first or result.warm_up
        result.gap = max(0.0, objective(problem, model) / best - 1)
        if result.tol is None or result.within(ACCURACY):
            break
    return call, model


def _race(problem, spread):
    # A client cannot be forked, so these contestants share this process.
    best = optimum(problem)
    results, lanes, steps = [Result(contestant) for contestant in RACE.contestants], [], []
    for result in results:
        try:
            call, model = _warm_up(result, problem, spread, best)
        except Exception as error:
            result.failure = describe(error)
            continue
        if hasattr(model, "n_iter_"):
            steps.append(f"{result.contestant.name}: `n_iter_` is {model.n_iter_}")
        if runs_on(RACE, result, results):
            lanes.append((result, call))
    for _ in range(ROUNDS):
        for result, call in lanes:
            if sum(result.times) < BUDGET:
                result.times.append(_timed(call)[0])
    return results, steps


def hold(page, setting):
    page.heading(RACE.title)
    page.paragraph(RACE.note)
    try:
        import dask.array as da
        from distributed import Client, LocalCluster, wait
    except ModuleNotFoundError as error:
        page.paragraph(describe(error))
        return
    problem = RACE.recipe(setting)
    rows = len(problem.y)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=WORKERS, local_directory=setting.folder, **options) as cluster,
        Client(cluster) as client,
        warnings.catch_warnings(action="ignore"),
    ):
        chunks = {0: -(-rows // CHUNKS), 1: -1}
        X, y = client.persist([da.from_array(part, chunks) for part in (problem.X, problem.y)])
        wait([X, y])
        results, steps = _race(problem, replace(problem, X=X, y=y))
    report.contestants(page, RACE, results, rows)
    report.conclusions(page, report.comparisons(RACE, results), {}, results[0])
    page.items(steps)
