"""Turns a plot into SVG that can sit in a page beside others."""

import re
import warnings
from collections.abc import Callable
from io import BytesIO
from threading import Lock
from xml.etree import ElementTree

from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from leastwise.notes import printable

# In inches. So narrow a figure keeps its text readable at the width of a phone.
WIDTH, HEIGHT = 4.5, 3.3

_INK = "#30373f"
_STYLE = {
    # Text stays text, so the browser's fonts supply every script.
    "svg.fonttype": "none",
    "svg.hashsalt": "leastwise",
    "font.family": "DejaVu Sans",
    "font.size": 10,
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), _INK),
}
_LINK = "{http://www.w3.org/1999/xlink}href"
_LONG_DECIMALS = re.compile(r"(\.\d\d)\d+")
# Matplotlib's settings belong to the process, so reports take turns with them.
_SETTINGS = Lock()


def inline_svg(draw: Callable[[Axes], object], key: str, title: str, height: float) -> Markup:
    """`key` is unique in the page, and starts each id."""
    drawing = BytesIO()
    with _SETTINGS, style.context(["default", _STYLE]), warnings.catch_warnings():
        # Matplotlib's own font only measures the text.
        warnings.filterwarnings("ignore", r"Glyph \d+|Matplotlib currently does not support")
        figure = Figure(figsize=(WIDTH, height), layout="constrained")
        draw(figure.add_subplot())
        figure.savefig(drawing, format="svg", transparent=True)
    root = ElementTree.fromstring(drawing.getvalue())
    _tidy(root, key)
    root.attrib = {"viewBox": root.attrib["viewBox"], "role": "img", "aria-label": printable(title)}
    return Markup(ElementTree.tostring(root, encoding="unicode"))


def _tidy(element: ElementTree.Element, key: str) -> None:
    """Make the ids unique, drop what would leak into the page, and save bytes."""
    element.tag, element.tail, values = element.tag.rpartition("}")[2], None, element.attrib
    if element.tag != "text":
        element.text = None
    if "id" in values:
        values["id"] = f"{key}-{values['id']}"
        if element.tag == "g":
            del values["id"]
    if _LINK in values:
        values["href"] = values.pop(_LINK).replace("#", f"#{key}-")
    if "clip-path" in values:
        values["clip-path"] = values["clip-path"].replace("#", f"#{key}-")
    for name in [name for name in ("d", "x", "y") if name in values]:
        values[name] = " ".join(_LONG_DECIMALS.sub(r"\1", values[name]).split())
    element[:] = [child for child in element if not child.tag.endswith(("}metadata", "}style"))]
    for child in element:
        _tidy(child, key)
