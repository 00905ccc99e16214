"""What runs inside a lesson's kernel during `make check`, and reports back through its output."""

import hashlib
import math
import sys
from itertools import product
from typing import Any

from IPython.display import display

from gpuplan.plots.narrow import narrow_svg
from gpuplan.plots.style import Plot
from gpuplan.widgets.canvas import Canvas
from gpuplan.widgets.sliders import Sliders

RECORD_MIME = "application/vnd.gpuplan.record+json"
# Where the book's α and floor stop, beside the lesson's own values and those of its experiments.
BOOK_STOPS = {
    "alpha": (0.8, 1.0, 1.1, 1.2, 1.3, 1.52, 2.0, 2.5, 3.0),
    "floor": (32, 128, 256, 304, 512, 1024),
}

_said: list[dict[str, Any]] = []
_tried: list[dict[str, Any]] = []
_plots: dict[str, Plot] = {}  # by the name of each one's PNG


def says(phrase: str, *values: float) -> None:
    """Hold a phrase of the lesson's prose to the code: one value for each number in it."""
    if not all(map(math.isfinite, values)):
        raise ValueError(f"{phrase!r} is held to {values}")
    _said.append({"phrase": phrase, "values": [float(value) for value in values]})


def tries(phrase: str, **settings: float | str) -> None:
    """Declare an experiment that the prose asks for: its words, and where it puts the sliders.

    A slider that it does not name is at its start.
    """
    _tried.append({"phrase": phrase, "settings": settings})


def go_offline() -> None:
    """Make any use of the network an error. The kernel's own sockets are below Python."""

    def refuse(event: str, _arguments: object) -> None:
        if event in ("socket.connect", "socket.getaddrinfo"):
            raise OSError("a lesson must work offline")

    sys.addaudithook(refuse)


def picture_name(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def keep_plots() -> None:
    """Remember each figure that is shown, so that `record` can lay it out again for a phone."""
    draw = Plot.png

    def png(plot: Plot) -> bytes:
        content = draw(plot)
        _plots[picture_name(content)] = plot
        return content

    Plot.png = png  # type: ignore[assignment,method-assign]


def record(*, sliders_of: str = "") -> None:
    """The last cell. Given the lesson's stem it moves the sliders, and so meets any error."""
    sliders = [_sweep(made, sliders_of) for made in Sliders.made] if sliders_of else []
    narrow = {name: narrow_svg(plot.figure) for name, plot in _plots.items()}
    found = {"said": _said, "tried": _tried, "sliders": sliders, "narrow": narrow}
    display({RECORD_MIME: found}, raw=True)


def _sweep(sliders: Sliders, stem: str) -> dict[str, Any]:
    """Visit every corner, and do each experiment that the notebook's controls allow."""
    start, canvas = sliders.settings, sliders.canvas
    controls = [_described(name, control) for name, control in sliders.controls.items()]

    def visit(settings: dict[str, Any]) -> dict[str, Any]:
        for name, control in sliders.controls.items():
            control.unobserve(sliders.redraw, names="value")  # one frame for a move of them all
            control.value = settings[name]
            control.observe(sliders.redraw, names="value")
        sliders.redraw()
        frame = sliders.view(**sliders.settings)
        drawn = {"title": frame.title, "note": frame.note, "marks": canvas.marks_svg(frame)}
        return {"settings": sliders.settings} | drawn

    ends = [(control["stops"][0], control["stops"][-1]) for control in controls]
    stops = {control["name"]: control["stops"] for control in controls}
    return {
        "model_id": sliders.widget.model_id,
        "lesson": stem,
        "controls": controls,  # a list, since a saved notebook sorts the keys of a dict
        "narrow_svg": Canvas(canvas.x, canvas.y, narrow=True).svg(sliders.view(**start)),
        "corners": [visit(dict(zip(start, corner, strict=True))) for corner in product(*ends)],
        "experiments": [
            visit(start | tried["settings"]) | {"phrase": tried["phrase"]}
            for tried in _tried
            if all(value in stops.get(name, ()) for name, value in tried["settings"].items())
        ],
    }


def _described(name: str, control: Any) -> dict[str, Any]:
    """A control with its stops in the book, all of which the notebook's can reach too."""
    if hasattr(control, "options"):
        stops = [value for _, value in control.options]
    else:
        asked = [tried["settings"].get(name) for tried in _tried]
        steps = range(round((control.max - control.min) / control.step) + 1)
        reached = [round(control.min + n * control.step, 6) for n in steps]
        stops = sorted({*BOOK_STOPS[name], control.value, *(v for v in reached if v in asked)})
    return {"name": name, "label": control.description, "start": control.value, "stops": stops}
