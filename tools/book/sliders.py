"""Sliders with no Python behind them: web/sliders.js picks among the frames of frames.py."""

import json
from collections.abc import Mapping
from html import escape
from typing import Any

from gpuplan.widgets.sliders import setting_text

FRAMES_FOLDER = "frames"
_NOTE = '<div class="frame-note"'


def sliders_html(figure_html: str, sweep: Mapping[str, Any]) -> str:
    """The controls that witness.py recorded, over the figure and its twin for a phone."""
    controls = sweep["controls"]
    # Every track keeps its length, however long the value beside it is.
    letters = max(len(setting_text(stop)) for control in controls for stop in control["stops"])
    narrow = sweep["narrow_svg"].replace("<svg ", '<svg class="narrow" ', 1)
    # Both come from matplotlib, which gives each the same ids.
    narrow = narrow.replace(' id="', ' id="narrow-').replace('"#m', '"#narrow-m')
    narrow = narrow.replace("url(#", "url(#narrow-")
    return (
        f'<div class="sliders" data-frames="{FRAMES_FOLDER}/{sweep["lesson"]}" '
        f'style="--value-width:{letters + 1}ch">{"".join(map(_control_html, controls))}'
        f"{figure_html.replace(_NOTE, narrow + _NOTE, 1)}</div>"
    )


def _control_html(control: Mapping[str, Any]) -> str:
    """A slider over the positions of its stops, which are not evenly spaced."""
    label, stops, start = escape(control["label"]), control["stops"], control["start"]
    texts = json.dumps([setting_text(stop) for stop in stops], ensure_ascii=False)
    # Names have no order from which to guess where each is.
    names = f"<small>{escape(' · '.join(stops))}</small>" if isinstance(start, str) else ""
    return (
        f'<label class="control"><span>{label}</span>'
        f'<input type="range" name="{control["name"]}" aria-label="{label}" min="0" '
        f'max="{len(stops) - 1}" value="{stops.index(start)}" data-stops="{escape(texts)}">'
        f"<output>{escape(setting_text(start))}</output>{names}</label>"
    )
