"""Paragraphs and tables, rendered as text for 80 columns or as HTML, and rounded numbers."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import takewhile

from leastwise.notes import printable

WIDTH = 80
GAP = "  "
# With less room than this for their names, a table's rows are hard to follow.
LEAST_NAME_ROOM = 16


@dataclass
class Column:
    title: str
    cells: list[str]
    # Whether cells line up on their decimal points. Otherwise they are flush right.
    decimal: bool = True
    # Left out of a text table that would be too wide.
    optional: bool = False


@dataclass
class Grid:
    """A table of figures with a name on each row."""

    corner: str
    names: list[str]
    columns: list[Column]
    # A line to put above a row, by that row's index.
    headings: dict[int, str] = field(default_factory=dict)


# A section is some paragraphs and tables with no blank line between them.
Section = list[str | Grid]


def number(value: float | None, digits: int = 4) -> str:
    """Round to significant digits, but never inside the whole part of a modest number."""
    if value is None:
        return ""
    if value == 0:
        return "0"
    mantissa, _, power = f"{value:.{digits - 1}e}".partition("e")
    if not power:
        return mantissa
    if -4 <= int(power) < 9:
        return f"{value:,.{max(digits - 1 - int(power), 0)}f}"
    return f"{mantissa}e{int(power)}"


def fixed(value: float | None, places: int) -> str:
    if value is None or abs(value) >= 1e6:
        return number(value, 3)
    return f"{value:z,.{places}f}"


def width_of(text: str) -> int:
    """The columns that a terminal gives to printable text."""
    if text.isascii():
        return len(text)
    return sum(
        2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
        if unicodedata.category(c) not in ("Mn", "Me")
    )


def _prefix(text: str, room: int) -> str:
    ends = takewhile(lambda end: width_of(text[:end]) <= room, range(len(text) + 1))
    return text[: max(ends)]


def shortened(text: str, room: int, mark: str = "...") -> str:
    """Cut out the middle, since the levels of one column differ at their ends."""
    if width_of(text) <= room:
        return text
    room -= len(mark)
    return _prefix(text, room - room // 2) + mark + _prefix(text[::-1], room // 2)[::-1]


def wrapped(text: str, indent: str = "") -> str:
    """Fill lines, indenting all but the first. A long word, such as a path, stays whole."""
    first, *words = printable(text).split(" ")
    lines = [first]
    for word in words:
        if width_of(lines[-1]) + 1 + width_of(word) <= WIDTH:
            lines[-1] += f" {word}"
        else:
            lines.append(indent + word)
    return "\n".join(lines)


def _padding(text: str, width: int) -> str:
    return " " * (width - width_of(text))


def _on_points(cells: list[str]) -> list[str]:
    tails = [len(cell) - cell.index(".") if "." in cell else 0 for cell in cells]
    longest = max(tails, default=0)
    return [cell + " " * (longest - tail) for cell, tail in zip(cells, tails, strict=True)]


def _figure_lines(columns: Sequence[Column], rows: int, on_points: bool) -> list[str]:
    """The titles, then each row, without the names."""
    lines = [""] * (1 + rows)
    for column in columns:
        cells = _on_points(column.cells) if on_points and column.decimal else column.cells
        cells = [printable(column.title), *cells]
        width = max(map(width_of, cells))
        lines = [
            line + GAP + _padding(cell, width) + cell
            for line, cell in zip(lines, cells, strict=True)
        ]
    return lines


def _fitted_figures(grid: Grid, name_widths: list[int]) -> tuple[list[str], int]:
    """The lines of figures, and the width of the names that fit beside them."""

    def attempt(columns: list[Column], on_points: bool) -> tuple[list[str], int]:
        lines = _figure_lines(columns, len(grid.names), on_points)
        fitting = [width for width in name_widths if width + width_of(lines[0]) <= WIDTH]
        return lines, max(fitting, default=0)

    needed = [column for column in grid.columns if not column.optional]
    full, lean, tight = attempt(grid.columns, True), attempt(needed, True), attempt(needed, False)
    if full[1] == lean[1] > 0 and (full[1] == tight[1] or full[1] >= LEAST_NAME_ROOM):
        return full
    return lean if lean[1] >= min(tight[1] or 1, LEAST_NAME_ROOM) else tight


def _grid_text(grid: Grid) -> str:
    indent = GAP if grid.headings else ""
    names = [grid.corner, *(indent + shortened(printable(name), WIDTH - 2) for name in grid.names)]
    figures, room = _fitted_figures(grid, [width_of(name) for name in names])
    lines = []
    for row, (name, line) in enumerate(zip(names, figures, strict=True), -1):
        if row in grid.headings:
            lines.append(wrapped(grid.headings[row]))
        if width_of(name) > room:
            lines.append(name)
            name = ""
        lines.append((name + _padding(name, room) + line).rstrip())
    lines.insert(1, "-" * min(WIDTH, room + width_of(figures[0])))
    return "\n".join(lines)


def as_text(sections: Iterable[Section]) -> str:
    return "\n\n".join(
        "\n".join(_grid_text(part) if isinstance(part, Grid) else wrapped(part) for part in section)
        for section in sections
        if section
    )


def _tag(name: str, text: str, side: str, attributes: str = "") -> str:
    return f'<{name} style="text-align:{side}"{attributes}>{escape(printable(text))}</{name}>'


def _grid_html(grid: Grid) -> str:
    titles = "".join(_tag("th", column.title, "right") for column in grid.columns)
    rows = []
    for row, name in enumerate(grid.names):
        if row in grid.headings:
            rows.append(
                _tag("th", grid.headings[row], "left", f' colspan="{1 + len(grid.columns)}"')
            )
        cells = "".join(_tag("td", column.cells[row], "right") for column in grid.columns)
        rows.append(_tag("td", name, "left") + cells)
    head = f"<tr>{_tag('th', grid.corner, 'left')}{titles}</tr>"
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"


def as_html(sections: Iterable[Section]) -> str:
    parts = (
        _grid_html(part) if isinstance(part, Grid) else _tag("p", part, "left")
        for section in sections
        for part in section
    )
    # These classes keep notebooks from reading a pair of $ signs as mathematics.
    return '<div class="tex2jax_ignore mathjax_ignore">\n' + "\n".join(parts) + "\n</div>"
