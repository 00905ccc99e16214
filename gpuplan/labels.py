"""The text that figures, tables and documents share: captions, and how a number is printed."""

import math
from html import escape

SOURCES = ("measured", "simulated", "estimated", "formula", "assumed", "published")
NO_FLEET = "no fleet"


def plain_html(text: str) -> str:
    """Text for a notebook's output. Each $ stands alone, or two prices would make a formula."""
    return escape(text).replace("$", "<span>$</span>")


def caption_html(source: str, caption: str) -> str:
    """A caption that opens with its source, such as "formula" or "measured and simulated".

    >>> caption_html("formula", "One server.")
    '<b>Formula.</b> One server.'
    """
    if not any(word in source.lower() for word in SOURCES):
        raise ValueError(f"source must use one of {SOURCES}, got {source!r}")
    return f"<b>{escape(source[0].upper() + source[1:])}.</b> {plain_html(caption)}"


def number(value: float) -> str:
    """Three significant digits, or whole units if that is more.

    >>> [number(value) for value in (0.6553, 14.0, 130.67, 41600)]
    ['0.655', '14', '131', '41,600']
    """
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def count(value: float, noun: str = "") -> str:
    """
    >>> count(1, "node"), count(1200, "GPU"), count(math.inf)
    ('1 node', '1,200 GPUs', 'no fleet')
    """
    if math.isinf(value):
        return NO_FLEET
    if not noun:
        return f"{value:,.0f}"
    return f"1 {noun}" if value == 1 else f"{value:,.0f} {noun}s"


def with_unit(printed: str, unit: str) -> str:
    """
    >>> with_unit("1", "nodes"), with_unit("1", "ms"), with_unit("40", "%")
    ('1 node', '1 ms', '40%')
    """
    if printed == "1" and unit.isalpha() and unit != "ms":
        unit = unit.removesuffix("s") or unit
    return f"{printed}{unit}" if unit in ("", "%") else f"{printed} {unit}"
