"""The learning-rate sweep as text: each rate's cost curve, against the optimum."""

from collections.abc import Mapping
from math import log
from typing import Any

from leastwise.model.display_layout import Column, Grid, as_text, number
from leastwise.model.display_solvers import DESCENTS, counted_steps, step_name

BARS, ASCII_BARS = "▁▂▃▄▅▆▇█", "_.-~=+*#"
_POINTS = 24
# The lowest bar stands for this share of the highest cost's gap.
_FLOOR = 1e-6


def _sparkline(costs: list[float], optimum: float, highest: float, bars: str) -> str:
    points, span = min(_POINTS, len(costs)), highest - optimum
    line = ""
    for point in range(points):
        gap = costs[point * (len(costs) - 1) // max(points - 1, 1)] - optimum
        share = min(max(gap / span, _FLOOR), 1.0) if span > 0 else _FLOOR
        line += bars[round((1 - log(share) / log(_FLOOR)) * (len(bars) - 1))]
    return line


def verdict(curve: Mapping[str, Any], unit: str = "") -> str:
    if curve["diverged"]:
        return "diverged"
    reached = curve["steps_to_optimum"]
    return "not reached" if reached is None else f"{unit} {reached:,}".lstrip()


def sweep_text(sweep: dict[str, Any], bars: str = BARS) -> str:
    """What `sweep_learning_rates` returns, as text."""
    curves, optimum, best = sweep["curves"], sweep["optimum"], sweep["recommended"]
    solver, unit = sweep["solver"], step_name(sweep["solver"])
    stable = [curve for curve in curves if not curve["diverged"]]
    highest = max((max(curve["cost"]) for curve in stable), default=optimum)
    lines = [_sparkline(c["cost"], optimum, highest, bars) if c in stable else "" for c in curves]
    grid = Grid(
        "rate",
        [f"{curve['rate']:g}{' *' if curve['rate'] == best else ''}" for curve in curves],
        [
            Column(f"cost by {unit}", lines, decimal=False),
            Column("last cost", [number(c["cost"][-1], 6) if c in stable else "" for c in curves]),
            Column("gap", [_gap(curve["gap"], optimum) for curve in curves], decimal=False),
            Column("within 0.1%", [verdict(curve, unit) for curve in curves], decimal=False),
        ],
    )
    heading = (
        f"{DESCENTS[solver].capitalize()}, {counted_steps(solver, sweep['steps'])} at each rate. "
        f"The exact optimum costs {number(optimum, 6)}. Bars show the gap above it, on a log scale."
    )
    return as_text([[heading], [grid], _advice(sweep, step_name(solver, 2))])


def _gap(gap: float | None, optimum: float) -> str:
    # A gap at rounding level may even be negative.
    return "0" if gap is not None and gap <= 1e-12 * optimum else number(gap, 2)


def _advice(sweep: dict[str, Any], units: str) -> list[str | Grid]:
    best = sweep["recommended"]
    if best is None:
        return ["Every rate diverged. Try smaller ones (--rates), or standardize the columns."]
    advice: list[str | Grid] = [
        f"* Recommended: --solver {sweep['solver']} --learning-rate {best:g}"
    ]
    if all(curve["steps_to_optimum"] is None for curve in sweep["curves"]):
        advice.append(
            f"It came closest, but no rate reached the optimum. Try more {units} (--steps)."
        )
    return advice
