"""Boxes and arrows, for the picture of a mechanism that opens a lesson."""

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from gpuplan.plots.colours import BLUE, GREY, INK
from gpuplan.plots.style import LABEL, new_figure

Place = tuple[float, float]


def new_diagram(title: str, height_in: float = 3.2) -> tuple[Figure, Axes]:
    """A blank panel, with x and y both running from 0 to 100."""
    figure = new_figure(title, height_in)
    axes = figure.add_subplot(xlim=(0, 100), ylim=(0, 100))
    axes.set_axis_off()
    return figure, axes


def box(
    axes: Axes, corner: Place, size: Place, text: str = "", colour: str = BLUE, solid: bool = False
) -> None:
    """A box from its lower left corner, with `text` in its middle. It is pale unless `solid`."""
    fill = to_rgba(colour, 1 if solid else 0.15)
    axes.add_patch(Rectangle(corner, *size, facecolor=fill, edgecolor=colour, clip_on=False))
    middle = (corner[0] + size[0] / 2, corner[1] + size[1] / 2)
    ink = "white" if solid else INK
    axes.text(*middle, text, color=ink, ha="center", va="center", parse_math=False)


def arrow(axes: Axes, start: Place, end: Place, text: str = "", colour: str = GREY) -> None:
    """An arrow, with `text` just above its middle."""
    axes.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "color": colour, "lw": 1.5})
    middle = ((start[0] + end[0]) / 2, (start[1] + end[1]) / 2)
    axes.annotate(
        text, middle, (0, 4), textcoords="offset points", color=colour, ha="center", **LABEL
    )
