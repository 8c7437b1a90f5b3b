"""The table of coefficients in a summary."""

from itertools import groupby
from math import floor, log10
from typing import Any

from leastwise.model.display_layout import Column, Grid, Section, fixed, number
from leastwise.notes import listed

Term = dict[str, Any]

# A table of more rows than the first is cut down to about the second.
MOST_ROWS, ROWS_WHEN_CUT = 100, 40
MOST_CLASSES = 10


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
    names = dict.fromkeys(t["name"] for t in summary["terms"] if t["standardized"] is not None)
    zeros = [name for name in names if name not in selected]
    rest = f" and set {listed(zeros, 6)} to 0" if zeros else ""
    return f"L1 kept {len(selected):,} of {len(names):,} terms{rest}."


def _largest(terms: list[Term], count: int) -> list[Term]:
    def size(term: Term) -> float:
        return float("inf") if term["name"] == "intercept" else abs(term["standardized"] or 0.0)

    return sorted(terms, key=size, reverse=True)[:count]


def _headings(summary: dict[str, Any], by_class: list[list[Term]]) -> dict[int, str]:
    against = " against the rest" if summary["multiclass"] == "ovr" else ""
    if summary["baseline_class"] is not None:
        against = f" against {summary['baseline_class']}"
    headings, row = {}, 0
    for group in by_class:
        if group[0]["class"] is not None:
            headings[row] = f"{group[0]['class']}{against}"
        row += len(group)
    return headings


def _digits(term: Term, least: int) -> int:
    """Enough to tell the ends of a tight interval from the coefficient."""
    if not term["se"] or not term["coef"]:
        return least
    return min(max(floor(log10(abs(term["coef"]))) - floor(log10(term["se"])) + 1, least), 7)


def _p_value(p: float | None) -> str:
    return "<0.0001" if p is not None and p < 1e-4 else fixed(p, 4)


def _odds_ratio(term: Term) -> str:
    # The intercept's is no ratio.
    if term["standardized"] is None:
        return ""
    ratio = term["odds_ratio"]
    if ratio is None or ratio >= 1e6:
        return ">1e6"
    return "<0.001" if ratio < 1e-3 else fixed(ratio, 3 if ratio < 100 else 0)


def _columns(summary: dict[str, Any], terms: list[Term]) -> list[Column]:
    def figures(title: str, key: str, digits: int) -> Column:
        return Column(title, [number(term[key], _digits(term, digits)) for term in terms])

    is_linear = summary["classes"] is None
    if any(term["se"] is not None for term in terms):
        statistics = [fixed(term["statistic"], 2) for term in terms]
        columns = [
            figures("coef", "coef", 4),
            Column("std err", [number(term["se"], 3) for term in terms]),
            Column("t" if is_linear else "z", statistics, optional=True),
            Column("p", [_p_value(term["p"]) for term in terms]),
            figures("95% low", "low", 3),
            figures("95% high", "high", 3),
        ]
    else:
        columns = [figures("coef", "coef", 5), figures("standardized", "standardized", 3)]
    # Softmax scores are odds only against a baseline class.
    if not is_linear and (
        summary["multiclass"] != "softmax" or summary["baseline_class"] is not None
    ):
        columns.append(Column("odds ratio", list(map(_odds_ratio, terms)), decimal=False))
    return [column for column in columns if any(column.cells)]
