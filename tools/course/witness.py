"""What runs inside a lesson's kernel during `make check`, and reports back through its output."""

import math
import sys
from itertools import product
from typing import Any

from IPython.display import display

from gpuplan.widgets.sliders import Sliders

RECORD_MIME = "application/vnd.gpuplan.record+json"
# The settings at which the book's sliders stop, beside the lesson's own.
BOOK_ALPHAS = (0.8, 1.0, 1.1, 1.2, 1.35, 1.52, 2.0, 3.0)
BOOK_FLOORS_TOKENS = (32, 128, 256, 304, 512, 1024)

_said: list[dict[str, Any]] = []
_tried: list[dict[str, Any]] = []


def says(phrase: str, *values: float) -> None:
    """Hold a phrase of the lesson's prose to the code: one value for each number in it."""
    if not all(map(math.isfinite, values)):
        raise ValueError(f"{phrase!r} is held to {values}")
    _said.append({"phrase": phrase, "values": [float(value) for value in values]})


def tries(phrase: str, **settings: float | str) -> None:
    """Declare an experiment that the prose asks for: its words, and where it puts the sliders."""
    _tried.append({"phrase": phrase, "settings": settings})


def go_offline() -> None:
    """Make any use of the network an error. The kernel's own sockets are below Python."""

    def refuse(event: str, _arguments: object) -> None:
        if event in ("socket.connect", "socket.getaddrinfo"):
            raise OSError("a lesson must work offline")

    sys.addaudithook(refuse)


def record(*, move_sliders: bool) -> None:
    """The last cell. It moves the sliders itself, as papermill would miss a callback's error."""
    sliders = [_sweep(made) for made in Sliders.made] if move_sliders else []
    display({RECORD_MIME: {"said": _said, "tried": _tried, "sliders": sliders}}, raw=True)


def _sweep(sliders: Sliders) -> dict[str, Any]:
    """Visit every corner, then the book's grid of α and floor."""
    start = sliders.settings
    ends = [
        (c.options[0][1], c.options[-1][1]) if hasattr(c, "options") else (c.min, c.max)
        for c in sliders.controls.values()
    ]
    corners = []
    for corner in product(*ends):
        for control, value in zip(sliders.controls.values(), corner, strict=True):
            control.value = value
        corners.append({"settings": sliders.settings, "html": sliders.picture.value})
    alphas = sorted({*BOOK_ALPHAS, start["alpha"]})
    floors = sorted({*BOOK_FLOORS_TOKENS, start["floor"]})

    def drawn(alpha: float, floor: int) -> dict[str, str]:
        frame = sliders.view(**start | {"alpha": alpha, "floor": floor})
        return {"title": frame.title, "note": frame.note, "marks": sliders.canvas.marks_svg(frame)}

    return {
        "model_id": sliders.widget.model_id,
        "start": start,
        "labels": {name: control.description for name, control in sliders.controls.items()},
        "corners": corners,
        "alphas": alphas,
        "floors": floors,
        "frames": [[drawn(alpha, floor) for floor in floors] for alpha in alphas],
    }
