"""The α-and-floor sliders that every lesson has."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

import ipywidgets

from gpuplan.labels import caption_html
from gpuplan.widgets.canvas import Canvas
from gpuplan.widgets.marks import Frame, Scale

ALPHA_RANGE = (0.8, 3.0)
FLOOR_RANGE_TOKENS = (32, 1024)
# Where a label beside its track would leave the track no room, the label goes above it.
NARROW = """<style>
.gpuplan-sliders { container-type: inline-size }
@container (max-width: 540px) {
  .gpuplan-sliders .widget-slider { flex-wrap: wrap; height: auto }
  .gpuplan-sliders .widget-label { width: 100% !important; text-align: left }
  .gpuplan-sliders .slider-container { margin-left: 12px } /* room for half a handle */
}
</style>"""


@dataclass(frozen=True)
class Choice:
    """A third or fourth slider. `name` is the view's keyword, and `label` carries the unit."""

    name: str
    label: str
    values: Sequence[float | str]
    start: float | str


class Sliders:
    """Sliders over a figure. `view(alpha=..., floor=..., **choices)` gives each frame."""

    made: ClassVar[list["Sliders"]] = []  # so that `make check` can move every one

    def __init__(
        self,
        view: Callable[..., Frame],
        *,
        x: Scale,
        y: Scale,
        alpha: float,
        floor: float,
        source: str,
        caption: str,
        choices: Sequence[Choice] = (),
    ) -> None:
        self.view = lru_cache(maxsize=512)(view)
        self.canvas = Canvas(x, y)
        self.caption_html = caption_html(source, caption)
        self.controls = _controls(alpha, round(floor), choices)
        self.picture = ipywidgets.HTML()
        self.redraw()
        # The browser sends a slider's next value only once the last is drawn, so a drag
        # builds no backlog.
        for control in self.controls.values():
            control.observe(self.redraw, names="value")
        style = ipywidgets.HTML(NARROW, layout={"display": "none"})
        self.widget = ipywidgets.VBox(
            [*self.controls.values(), self.picture, style], layout={"max_width": "680px"}
        ).add_class("gpuplan-sliders")
        Sliders.made.append(self)

    @property
    def settings(self) -> dict[str, Any]:
        return {name: control.value for name, control in self.controls.items()}

    def redraw(self, _change: object = None) -> None:
        figure = self.canvas.html(self.view(**self.settings))
        self.picture.value = f'<div style="line-height:1.4">{figure}{self.caption_html}</div>'

    def _repr_mimebundle_(self, **_options: object) -> dict[str, Any]:
        """The live widget, and a still twin for viewers that have no kernel."""
        return self.widget._repr_mimebundle_() | {
            "text/html": self.picture.value,
            "text/plain": self.view(**self.settings).title,
        }


def setting_text(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:,.10g}"


def _controls(alpha: float, floor: int, choices: Sequence[Choice]) -> dict[str, ipywidgets.Widget]:
    def look(label: str) -> dict[str, Any]:
        return {
            "description": label,
            "tooltip": label,
            "style": {"description_width": "220px"},
            "layout": {"width": "auto"},
        }

    def covering(usual: tuple[float, float], value: float) -> dict[str, float]:
        return {"value": value, "min": min(usual[0], value), "max": max(usual[1], value)}

    return {
        "alpha": ipywidgets.FloatSlider(
            **covering(ALPHA_RANGE, alpha), step=0.01, **look("α (lower is a heavier tail)")
        ),
        "floor": ipywidgets.IntSlider(
            **covering(FLOOR_RANGE_TOKENS, floor), step=8, **look("Floor (tokens)")
        ),
    } | {
        choice.name: ipywidgets.SelectionSlider(
            options=[(setting_text(value), value) for value in choice.values],
            value=choice.start,
            **look(choice.label),
        )
        for choice in choices
    }
