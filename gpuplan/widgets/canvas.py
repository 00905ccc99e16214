"""Draws a slider's frames as SVG: matplotlib lays out the axes once, and only the marks move."""

from dataclasses import dataclass
from html import escape

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from gpuplan.plots.colours import INK
from gpuplan.plots.narrow import NARROW_PT, fit_axes, svg_of
from gpuplan.plots.style import format_ticks, use_style
from gpuplan.widgets.marks import Band, Bar, Divider, Frame, Level, Line, Mark, Point, Scale

WIDTH, HEIGHT = 480, 270  # points, the unit of matplotlib's SVG
NARROW_HEIGHT = 290
TEXT_HEIGHT = 12.5
LETTER_WIDTH = 6.0  # roughly
GAP = 5  # between two labels, one of which may be wider than it was taken for


@dataclass(frozen=True)
class Label:
    text: str
    colour: str
    x: float
    y: float
    align: float  # 0 starts at x, 0.5 is centred on it, 1 ends there


class Canvas:
    """Fixed axes, on which any number of frames can be drawn quickly. A phone's are `narrow`."""

    def __init__(self, x: Scale, y: Scale, *, narrow: bool = False) -> None:
        self.x, self.y = x, y
        self.width, self.height = (NARROW_PT, NARROW_HEIGHT) if narrow else (WIDTH, HEIGHT)
        use_style()
        figure = Figure(figsize=(self.width / 72, self.height / 72), dpi=72)
        axes = figure.add_subplot(
            xlabel=x.label, ylabel=y.label, xlim=(x.low, x.high), ylim=(y.low, y.high)
        )
        for axis, scale in ((axes.xaxis, x), (axes.yaxis, y)):
            if scale.names:
                axis.set_ticks(range(len(scale.names)), scale.names)
                axis.grid(visible=False)
            else:
                format_ticks(axis, log=scale.log, percent=scale.percent)
        if narrow:
            fit_axes(figure)
        text = svg_of(figure)
        self.axes_svg = text[text.index('<g id="figure_1"') : text.rindex("</svg>")]
        box = axes.get_position()
        self.left, self.right = self.width * box.x0, self.width * box.x1
        self.top, self.bottom = self.height * (1 - box.y1), self.height * (1 - box.y0)

    def html(self, frame: Frame) -> str:
        """The whole figure: title, axes, marks and note."""
        return (
            f'<div class="frame-title" style="font-weight:bold;min-height:2.8em">'
            f"{escape(frame.title)}</div>{self.svg(frame)}"
            f'<div class="frame-note" style="min-height:2.8em">{escape(frame.note)}</div>'
        )

    def svg(self, frame: Frame) -> str:
        return (
            f'<svg viewBox="0 0 {self.width} {self.height}" role="img" '
            'style="width:100%;background:white" '
            f'aria-label="{escape(f"{frame.title}. {frame.note}")}">{self.axes_svg}'
            f'<g class="frame-marks">{self.marks_svg(frame)}</g></svg>'
        )

    def marks_svg(self, frame: Frame) -> str:
        """The part that changes between frames."""
        return "".join(self.pieces_svg(frame))

    def pieces_svg(self, frame: Frame) -> list[str]:
        """The marks in pieces, many of which other frames share. An inner <svg> clips them."""
        drawn = [self._draw(mark) for mark in frame.marks]
        width, height = self.right - self.left, self.bottom - self.top
        return [
            f'<svg x="{self.left:.1f}" y="{self.top:.1f}" width="{width:.1f}" '
            f'height="{height:.1f}" viewBox="{self.left:.1f} {self.top:.1f} {width:.1f} '
            f'{height:.1f}">',
            *(shape for shape, _ in drawn),
            '</svg><g font-family="DejaVu Sans,Verdana,sans-serif" font-size="10.5" '
            'stroke="white" stroke-width="3" paint-order="stroke">',
            *self._labels_svg([label for _, label in drawn if label and label.text]),
            "</g>",
        ]

    def _across(self, x: ArrayLike) -> NDArray[np.float64]:
        return self.left + _share_of(self.x, x) * (self.right - self.left)

    def _down(self, y: ArrayLike) -> NDArray[np.float64]:
        return self.bottom - _share_of(self.y, y) * (self.bottom - self.top)

    def _inside(self, x: ArrayLike, y: ArrayLike) -> tuple[float, float]:
        """The nearest place within the axes."""
        return (
            float(np.clip(self._across(x), self.left, self.right)),
            float(np.clip(self._down(y), self.top, self.bottom)),
        )

    def _draw(self, mark: Mark) -> tuple[str, Label | None]:
        match mark:
            case Line():
                return self._line(mark, thickness=2)
            case Level(y, text, colour):
                return self._line(Line([self.x.low, self.x.high], [y, y], text, colour, True, 0))
            case Divider(x, text, colour):
                return self._line(Line([x, x], [self.y.low, self.y.high], text, colour, True, 1))
            case Band(x, low, high, colour):
                across = self._across(x)
                outline = _points(
                    np.r_[across, across[::-1]], np.r_[self._down(low), self._down(high)[::-1]]
                )
                return f'<polygon points="{outline}" fill="{colour}" opacity="0.2"/>', None
            case Point(x, y, text, colour):
                cx, cy = self._inside(x, y)
                if text and not np.allclose((cx, cy), (self._across(x), self._down(y))):
                    text += " (off the chart)"
                dot = f'<circle cx="{cx:.1f}" cy="{cy:.1f}" r="4" fill="{colour}"/>'
                return dot, Label(text, colour, cx + 6, cy - 6, 0)
            case Bar():
                return self._bar(mark)

    def _line(self, line: Line, thickness: float = 1.2) -> tuple[str, Label | None]:
        across, down = self._across(line.x), self._down(line.y)
        dashes = ' stroke-dasharray="5 3"' if line.dashed else ""
        shape = (
            f'<polyline points="{_points(across, down)}" fill="none" stroke="{line.colour}" '
            f'stroke-width="{thickness}" stroke-linejoin="round"{dashes}/>'
        )
        visible = np.flatnonzero(
            (abs(_share_of(self.x, line.x) - 0.5) < 0.501)
            & (abs(_share_of(self.y, line.y) - 0.5) < 0.501)
        )
        if not len(visible):
            return shape, None
        at = visible[round(line.label_at * (len(visible) - 1))]
        gap = 4 - 8 * line.label_at
        return shape, Label(line.label, line.colour, across[at] + gap, down[at] - 5, line.label_at)

    def _bar(self, bar: Bar) -> tuple[str, Label]:
        along = self.x if self.y.names else self.y
        text, ink = bar.label, bar.colour
        if text and not along.low <= bar.value <= along.high:
            text, ink = f"{text} (cut off)", INK  # it will lie on the bar
        near, far = bar.position - bar.width / 2, bar.position + bar.width / 2
        if self.y.names:
            (x0, y0), (x1, y1) = self._inside(bar.base, near), self._inside(bar.value, far)
            leftward = x1 < x0
            x = x1 - 4 if leftward else x1 + 4
            label = Label(text, ink, x, (y0 + y1) / 2 + 4, leftward)
        else:
            (x0, y0), (x1, y1) = self._inside(near, bar.base), self._inside(far, bar.value)
            label = Label(text, ink, (x0 + x1) / 2, min(y0, y1) - 4, 0.5)
        corners = _points([x0, x1, x1, x0], [y0, y0, y1, y1])
        return f'<polygon points="{corners}" fill="{bar.colour}"/>', label

    def _labels_svg(self, labels: list[Label]) -> list[str]:
        """Each label at the nearest height that is inside the axes and clear of the others."""
        placed: list[tuple[float, float, float]] = []
        texts = []
        for label in labels:
            width = LETTER_WIDTH * len(label.text)
            start = max(self.left + 2, min(label.x - label.align * width, self.right - width))
            wanted = min(max(label.y, self.top + TEXT_HEIGHT - 2), self.bottom - 4)
            heights = (wanted + TEXT_HEIGHT * n for n in (0, -1, 1, -2, 2, -3, 3, -4, 4))
            free = (
                y
                for y in heights
                if self.top + TEXT_HEIGHT - 3 < y < self.bottom
                and all(
                    abs(y - y0) > TEXT_HEIGHT - 1 or start > x1 + GAP or start + width < x0 - GAP
                    for x0, x1, y0 in placed
                )
            )
            y = next(free, wanted)
            placed.append((start, start + width, y))
            # The width is a guess, so anchor the end that has to stay clear of the mark.
            side = round(2 * label.align)
            texts.append(
                f'<text x="{start + side * width / 2:.1f}" y="{y:.1f}" fill="{label.colour}" '
                f'text-anchor="{("start", "middle", "end")[side]}">'
                f"{escape(label.text)}</text>"
            )
        return texts


def _share_of(scale: Scale, values: ArrayLike) -> NDArray[np.float64]:
    """How far along the axis each value lies. Infinity is far off the chart; NaN is a fault."""
    values = np.asarray(values, dtype=float)
    if np.isnan(values).any():
        raise ValueError(f"cannot draw NaN on the axis {scale.label!r}")
    low, high = scale.low, scale.high
    if scale.log:
        values, low, high = np.log(np.maximum(values, 1e-300)), np.log(low), np.log(high)
    return np.clip((values - low) / (high - low), -50, 50)


def _points(across: ArrayLike, down: ArrayLike) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in np.column_stack([across, down]).tolist())
