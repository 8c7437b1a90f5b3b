"""Lays summaries and metrics out as text for 80 columns, and as HTML for a notebook."""

from html import escape
from typing import Any

from leastwise.notes import printable


def summary_text(summary: dict[str, Any]) -> str:
    return "\n".join(f"{printable(term['name'])}  {term['coef']:.6g}" for term in summary["terms"])


def summary_html(summary: dict[str, Any]) -> str:
    return f"<pre>{escape(summary_text(summary))}</pre>"
