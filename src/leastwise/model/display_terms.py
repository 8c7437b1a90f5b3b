"""The table of coefficients in a summary."""

from heapq import nlargest
from itertools import groupby
from math import floor, log10
from typing import Any

from leastwise.model.display_layout import Column, Grid, Section, fixed, number
from leastwise.notes import listed

Term = dict[str, Any]

# A table of more rows than the first is cut down to about the second.
MOST_ROWS, ROWS_WHEN_CUT = 100, 40
MOST_CLASSES = 10
WIDEST_FIGURE = 10
_IN_UNITS = {"coef": "coef", "se": "std err", "low": "95% low", "high": "95% high"}


def terms_section(summary: dict[str, Any]) -> Section:
    terms, is_sparse = summary["terms"], summary["selected"] is not None
    if is_sparse:
        terms = [term for term in terms if term["coef"] != 0]
    by_class = [list(group) for _, group in groupby(terms, lambda term: term["class"])]
    if len(terms) > MOST_ROWS:
        by_class = by_class[:MOST_CLASSES]
        by_class = [_largest(group, ROWS_WHEN_CUT // len(by_class)) for group in by_class]
    shown = [term for group in by_class for term in group]
    section: Section = []
    if shown:
        names = [term["name"] for term in shown]
        section.append(Grid("term", names, _columns(summary, shown), _headings(summary, by_class)))
    if len(shown) < len(terms):
        section.append(
            f"These are {len(shown):,} of {len(terms):,} coefficients, the largest on the "
            "standardized scale. For all of them, use --json or summary().to_frame()."
        )
    return section


def selection_sentence(summary: dict[str, Any]) -> str:
    selected = set(summary["selected"])
    names = dict.fromkeys(t["name"] for t in summary["terms"] if _is_slope(t))
    zeros = [name for name in names if name not in selected]
    rest = f" and set {listed(zeros, 6)} to 0" if zeros else ""
    return f"L1 kept {len(selected):,} of {len(names):,} terms{rest}."


def _is_slope(term: Term) -> bool:
    return term["standardized"] is not None or term["name"] != "intercept"


def _largest(terms: list[Term], count: int) -> list[Term]:
    def size(term: Term) -> float:
        return abs(term["standardized"] or 0.0) if _is_slope(term) else float("inf")

    return nlargest(count, terms, key=size)


def _headings(summary: dict[str, Any], by_class: list[list[Term]]) -> dict[int, str]:
    against = " against the rest" if summary["multiclass"] == "ovr" else ""
    if summary["baseline_class"] is not None:
        against = f" against {summary['baseline_class']}"
    headings, row = {}, 0
    for group in by_class:
        if group[0]["class"] is not None:
            headings[row] = f"{summary['target']} = {group[0]['class']}{against}"
        row += len(group)
    return headings


def _places(value: float | None, digits: int) -> int:
    """The decimal places that show this many significant digits."""
    return digits - 1 - floor(log10(abs(value))) if value else 0


def _needed_places(term: Term) -> int:
    """Three digits of the coefficient, and two of its error so that a tight interval shows."""
    coef, error = abs(term["coef"] or 0.0), term["se"]
    if not error:
        return _places(coef, 4)
    places = max(_places(max(coef, error), 3), _places(error, 2))
    # The errors of a perfect fit are rounding noise.
    return min(places, _places(max(coef, error), 7))


def _to_places(value: float | None, places: int) -> str:
    if not value or abs(value) >= 1e9:
        return number(value)
    if places > 7 or abs(value) < 10.0**-places / 2:
        return number(value, max(1 + places - _places(value, 1), 2))
    return f"{value:,.{max(places, 0)}f}"


def _shared_places(terms: list[Term]) -> int | None:
    """Decimal places that suit all of these rows, unless their figures would then be too long."""
    largest = max((abs(term[key] or 0.0) for term in terms for key in _IN_UNITS), default=0.0)
    places = max([*map(_needed_places, terms), min(4, _places(largest, 5)), 0])
    return places if places <= 6 and len(f"{largest:,.{places}f}") <= WIDEST_FIGURE else None


def _in_units(terms: list[Term]) -> list[Column]:
    """The coefficient, its error and its interval, which end at one decimal place in each row."""
    # An intercept is often of quite another size than the slopes, so it may go its own way.
    everyone = _shared_places(terms)
    slopes = _shared_places(list(filter(_is_slope, terms))) if everyone is None else everyone
    shared = [slopes if _is_slope(term) else everyone for term in terms]
    places = [_needed_places(t) if n is None else n for t, n in zip(terms, shared, strict=True)]
    return [
        Column(title, list(map(_to_places, (term[key] for term in terms), places)), slopes is None)
        for key, title in _IN_UNITS.items()
    ]


def _p_value(p: float | None) -> str:
    return "<0.0001" if p is not None and p < 1e-4 else fixed(p, 4)


def _odds_ratio(term: Term) -> str:
    # The intercept's is no ratio.
    if not _is_slope(term):
        return ""
    ratio = term["odds_ratio"]
    if ratio is None or ratio >= 1e6:
        return ">1e6"
    return "<0.001" if ratio < 1e-3 else fixed(ratio, 3 if ratio < 100 else 0)


def _columns(summary: dict[str, Any], terms: list[Term]) -> list[Column]:
    is_linear = summary["classes"] is None
    coef, error, low, high = _in_units(terms)
    if any(error.cells):
        statistics = [fixed(term["statistic"], 2) for term in terms]
        statistic = Column("t" if is_linear else "z", statistics, decimal=False, optional=True)
        p_values = Column("p", [_p_value(term["p"]) for term in terms])
        columns = [coef, error, statistic, p_values, low, high]
    else:
        columns = [coef, Column("standardized", [number(t["standardized"], 3) for t in terms])]
    # Softmax scores are odds only against a baseline class.
    if not is_linear and (
        summary["multiclass"] != "softmax" or summary["baseline_class"] is not None
    ):
        columns.append(Column("odds ratio", list(map(_odds_ratio, terms)), decimal=False))
    return [column for column in columns if any(column.cells)]
