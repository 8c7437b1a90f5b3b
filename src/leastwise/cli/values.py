"""Turns the text of a flag into a parameter's value. The library checks the ranges."""

import csv
from collections.abc import Mapping


def names(text: str) -> list[str]:
    """Split at commas. A name that holds one goes in double quotes, as in CSV."""
    cells = next(csv.reader([text.replace("\n", " ").replace("\r", " ")], skipinitialspace=True))
    return [cell.strip() for cell in cells if cell.strip()]


def whole_or_share(text: str) -> int | float:
    return int(text) if text.strip().isdecimal() else float(text)


def numbers(text: str) -> list[float]:
    return [float(item) for item in text.split(",")]


def penalty(text: str) -> str | float | list[float]:
    if text == "cv":
        return text
    return numbers(text) if "," in text else float(text)


def rate(text: str) -> str | float:
    return text if text == "auto" else float(text)


def class_weights(text: str) -> str | Mapping[str, float]:
    if text == "balanced":
        return text
    pairs = [item.rpartition("=") for item in names(text)]
    if not pairs or not all(label for label, _, _ in pairs):
        raise ValueError(text)
    return {label.strip(): float(weight) for label, _, weight in pairs}
