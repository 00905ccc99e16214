"""Lays a finished figure out again for a phone: less width, and text of the same size."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import StringIO
from itertools import combinations, pairwise, product
from textwrap import fill
from typing import NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.text import Annotation, Text
from matplotlib.transforms import Bbox, BboxBase, ScaledTranslation
from numpy.typing import NDArray

TEXT_PT = 10.5
NARROW_PT = 300  # on a screen 360 px wide, that makes the text 11 px
# Width, height as a multiple of the figure's own, and a margin on the right for labels.
# A figure that is any wider than NARROW_PT has to scroll.
SIZES = (
    (NARROW_PT, 1.0, 0),
    (NARROW_PT, 1.3, 0),
    (NARROW_PT, 1.3, 30),
    (360, 1.3, 0),
    (430, 1.3, 0),
    (504, 1.3, 0),
)
LINE_PT = 13.5
GAP_PT = 4  # between the labels of two ticks
NAME_PT = 105  # the most that the names of rows may take from the bars
HALO = "[id^=halo] text{stroke:#fff;stroke-width:3px;paint-order:stroke}"


def narrow_svg(figure: Figure) -> str:
    """The figure at the first of `SIZES` at which no labels collide. The figure is used up."""
    FigureCanvasAgg(figure)
    figure.set_dpi(72)  # so that a pixel is a point
    figure.draw_without_rendering()
    labels = [_Label.of(text, axes) for axes in figure.axes for text in _labels_of(axes)]
    height_in = figure.get_figheight()
    names = {axes: _names_of(axes) for axes in figure.axes}
    for width_pt, stretch, margin_pt in SIZES:
        for label in labels:
            label.put(label.words, label.angle)
        for axes, (ticks, words) in names.items():
            if words:
                axes.set_xticks(ticks, words, rotation=0)
        figure.set_size_inches(width_pt / 72, stretch * height_in + 0.4)
        fit_axes(figure, margin_pt)
        if _place(labels, figure):
            break
    for number, label in enumerate(labels):
        if label.text.get_path_effects():  # matplotlib would turn it into outlines
            label.text.set(path_effects=[], gid=f"halo{number}")
    return svg_of(figure).replace("</style>", f"{HALO}</style>", 1)


def svg_of(figure: Figure) -> str:
    """With its text as text, and the same bytes each time."""
    svg = StringIO()
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "gpuplan"}):
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Creator", "Date"]))
    return svg.getvalue()


def fit_axes(figure: Figure, margin_pt: float = 0) -> None:
    """Wrap titles and names, thin out numbers that touch, and fix the axes' places at 72 dpi."""
    width_pt = figure.bbox.width
    for title in figure.texts:
        _wrap(title, width_pt - 8)
    for axes in figure.axes:
        if any(_is_name(tick.get_text()) for tick in axes.get_yticklabels()):
            rows = [_wrap(tick, NAME_PT) for tick in axes.get_yticklabels()]
            axes.set_yticks(axes.get_yticks(), rows)
    _lay_out(figure, margin_pt)
    for axes in figure.axes:
        room = axes.bbox
        middle = (room.x0 + room.x1) / 2
        alone = axes.get_subplotspec().get_geometry()[1] == 1  # type: ignore[union-attr]
        _wrap(axes.xaxis.label, 2 * min(middle, width_pt - middle) - 6 if alone else room.width)
        title = axes.set_title(axes.get_title("left"))
        _wrap(title, room.width)
        _space_ticks(axes)
    _lay_out(figure, margin_pt)


def _lay_out(figure: Figure, margin_pt: float) -> None:
    figure.set_layout_engine("constrained", rect=(0, 0, 1 - margin_pt / figure.bbox.width, 1))
    figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
    figure.set_layout_engine("none")


def _is_name(words: str) -> bool:
    return not re.fullmatch(r"[-−$\d.,%]*", words)


def _ticks_of(axes: Axes) -> list[Text]:
    low, high = sorted(axes.get_xlim())
    ticks = axes.get_xticklabels() if axes.axison else []
    return [tick for tick in ticks if tick.get_text() and low <= tick.get_position()[0] <= high]


def _names_of(axes: Axes) -> tuple[list[float], list[str]]:
    ticks = _ticks_of(axes)
    return [tick.get_position()[0] for tick in ticks], [tick.get_text() for tick in ticks]


def _space_ticks(axes: Axes) -> None:
    """Names are wrapped, and stood upright if that fails. Of numbers, every second one goes."""

    def crowded() -> bool:
        boxes = sorted((tick.get_window_extent() for tick in _ticks_of(axes)), key=lambda b: b.x0)
        return any(left.x1 + GAP_PT > right.x0 for left, right in pairwise(boxes))

    if not crowded():
        return
    places, words = _names_of(axes)
    counts = [word == f"{place:,.10g}" for place, word in zip(places, words, strict=True)]
    if any(map(_is_name, words)) or (axes.containers and not all(counts)):  # each names a bar
        across = axes.get_xaxis_transform().transform([(place, 0) for place in places])[:, 0]
        slot_pt = min(abs(np.diff(across)))
        axes.set_xticks(places, [_wrap(tick, slot_pt - GAP_PT) for tick in _ticks_of(axes)])
        if crowded():
            axes.set_xticks(places, words, rotation=90)
        return
    for every in (2, 3, 4):
        axes.set_xticks(places, [word * (n % every == 0) for n, word in enumerate(words)])
        if not crowded():
            return


def _wrappings(words: str) -> list[str]:
    """The words as they are, and then on ever shorter lines. The author's breaks stay."""
    broken = (
        "\n".join(
            fill(line, letters, break_long_words=False, break_on_hyphens=False)
            for line in words.split("\n")
        )
        for letters in range(len(words), 0, -1)
    )
    return list({lines.count("\n"): lines for lines in broken}.values()) or [words]


def _wrap(text: Text, width_pt: float) -> str:
    """On the fewest lines that fit, or else the fewest that come as near as any can."""

    def excess_pt(words: str) -> float:
        text.set_text(words)
        return max(text.get_window_extent().width - width_pt, 0)

    words = text.get_text()
    if excess_pt(words):
        text.set_text(min(_wrappings(words), key=excess_pt))
    return text.get_text()


def _labels_of(axes: Axes) -> list[Text]:
    return [text for text in axes.texts if text.get_text().strip() and text.get_visible()]


def _holds(outer: BboxBase, inner: Bbox) -> bool:
    return _overlap(outer.padded(1), inner) > 0.999 * inner.width * inner.height


def _overlap(one: BboxBase, other: Bbox) -> float:
    shared = Bbox.intersection(one, other)
    return shared.width * shared.height if shared else 0


def _box_of(patch: Rectangle) -> Bbox:
    return Bbox(np.sort(patch.get_window_extent().get_points(), axis=0))


class _Choice(NamedTuple):
    strays: float  # from the wide layout, in points or the like
    place: tuple[str, float, float, float]  # the arguments of `_Label.put`
    box: Bbox


@dataclass(frozen=True)
class _Label:
    """Text on a panel, with what the wide layout shows of where it belongs."""

    text: Text
    axes: Axes
    words: str
    angle: float
    home: Rectangle | None  # the box or bar that it must stay in
    avoids: Sequence[Rectangle]  # those that it was clear of
    is_inside: bool  # on the side of both axes where the data are
    origin: mpl.transforms.Transform | tuple[float, float]

    @classmethod
    def of(cls, text: Text, axes: Axes) -> "_Label":
        box = Text.get_window_extent(text)
        boxes = [patch for patch in axes.patches if isinstance(patch, Rectangle)]
        solid = [patch for patch in boxes if (patch.get_alpha() or 1) > 0.2 or not axes.axison]
        homes = [patch for patch in solid if _holds(_box_of(patch), box)]
        home = min(homes, key=lambda patch: _box_of(patch).width, default=None)
        avoids = [patch for patch in solid if not _overlap(_box_of(patch), box.padded(-1))]
        is_inside = bool((axes.bbox.p0 - 2 <= box.p0).all())
        text.set(fontsize=max(float(text.get_fontsize()), TEXT_PT))
        text.set_in_layout(not axes.bbox.contains(*box.get_points().mean(axis=0)))
        by_offset = isinstance(text, Annotation) and text.anncoords == "offset points"
        origin = text.get_position() if by_offset else text.get_transform()
        return cls(
            text, axes, text.get_text(), text.get_rotation(), home, avoids, is_inside, origin
        )

    def put(self, words: str, angle: float, across: float = 0, up: float = 0) -> Bbox:
        self.text.set(text=words, rotation=angle)
        if isinstance(self.origin, tuple):
            self.text.set_position((self.origin[0] + across, self.origin[1] + up))
        elif not isinstance(self.text, Annotation):
            inches = self.axes.figure.dpi_scale_trans
            self.text.set_transform(self.origin + ScaledTranslation(across / 72, up / 72, inches))
        return self.box()

    def box(self) -> Bbox:
        if isinstance(self.text, Annotation):
            self.text.update_positions(self.axes.figure.canvas.get_renderer())  # type: ignore[attr-defined]
        return Text.get_window_extent(self.text)

    def room(self) -> Bbox:
        whole = self.axes.figure.bbox.padded(-1)
        if self.home:
            return _box_of(self.home).padded(-1, 0)
        if self.is_inside and self.axes.axison:
            return Bbox.from_extents(*self.axes.bbox.padded(-1).p0, *whole.p1)
        return whole

    def choices(self) -> Iterator[_Choice]:
        """In a box it may also stand upright, and a lone letter with no room is left out."""
        room = self.room()
        forms = [(8 * n, words, self.angle) for n, words in enumerate(_wrappings(self.words)[:5])]
        if self.home:
            forms += [(60, self.words, 90)] if len(self.words) > 1 else [(60, "", 0)]
        steps = (0,) if self.home else (0, 0.25, -0.25, 0.5, -0.5, 1, -1)
        for cost, words, angle in forms:
            box = self.put(words, angle)
            within = max(room.x0 - box.x0, 0) + min(room.x1 - box.x1, 0)
            for aside, rise in product(steps, steps):
                across, up = within + aside * LINE_PT, rise * LINE_PT
                strays = cost + 0.8 * abs(across) + abs(up)
                yield _Choice(strays, (words, angle, across, up), box.translated(across, up))


def _place(labels: Sequence[_Label], figure: Figure) -> bool:
    """Give each label its best place in turn, twice over. Return whether all are then clear."""
    fixed = [text.get_window_extent() for text in _fixed_text(figure)]
    ink = {axes: _ink_of(axes) for axes in figure.axes}
    choices = [list(label.choices()) for label in labels]
    boxes = [min(own, key=lambda choice: choice.strays).box for own in choices]
    clashes = [False] * len(labels)
    for n, label in 2 * list(enumerate(labels)):
        others = [box for box in [*fixed, *boxes[:n], *boxes[n + 1 :]] if box.width]
        gap_pt = 0 if label.home else 3
        around = [box.padded(gap_pt, 0) for box in others]
        around += [_box_of(patch).padded(-0.5) for patch in label.avoids]
        tried = np.array([choice.box.extents for choice in choices[n]])
        x0, y0, x1, y1 = tried.T
        outside = (x1 - x0) * (y1 - y0) - _shared_pt2(tried, [label.room()])[:, 0]
        clash = _shared_pt2(tried, around).sum(axis=1) + outside
        x, y = ink[label.axes].T[:, :, np.newaxis]
        covered_pt = ((x0 < x) & (x < x1) & (y0 + 1 < y) & (y < y1 - 1)).sum(axis=0)
        strays = np.array([choice.strays for choice in choices[n]])
        best = int(np.argmin(strays + np.minimum(covered_pt, 60) + 1e3 * (clash > 1) + clash))
        boxes[n], clashes[n] = label.put(*choices[n][best].place), clash[best] > 1
    apart = not any(_overlap(a.padded(0, -1), b) for a, b in combinations(fixed, 2))
    return apart and all(_holds(figure.bbox, box) for box in fixed) and not any(clashes)


def _shared_pt2(extents: NDArray[np.float64], boxes: Sequence[Bbox]) -> NDArray[np.float64]:
    """The area that each row of `extents` shares with each box."""
    one, other = extents[:, np.newaxis], np.array([box.extents for box in boxes]).reshape(1, -1, 4)
    sides = np.minimum(one[..., 2:], other[..., 2:]) - np.maximum(one[..., :2], other[..., :2])
    return np.maximum(sides, 0).prod(axis=-1)


def _fixed_text(figure: Figure) -> list[Text]:
    texts = list(figure.texts)
    for axes in figure.axes:
        legend = axes.get_legend()
        texts += [*_ticks_of(axes), *(legend.get_texts() if legend else ())]
        if axes.axison:
            axes.get_tightbbox()  # moves the axes' labels clear of the ticks
            low, high = sorted(axes.get_ylim())
            texts += [t for t in axes.get_yticklabels() if low <= t.get_position()[1] <= high]
            texts += [axes.xaxis.label, axes.yaxis.label]
    return [text for text in texts if text.get_text() and text.get_visible()]


def _ink_of(axes: Axes) -> NDArray[np.float64]:
    """The points of the page that the panel's lines and arrows pass through."""
    paths = [line.get_transform().transform_path(line.get_path()) for line in axes.lines]
    for text in axes.texts:
        if isinstance(text, Annotation) and text.arrow_patch:
            paths.append(mpl.path.Path(axes.transData.transform([text.xy, text.xyann])))
    points = [np.empty((0, 2))]
    for path in paths:
        corners = np.asarray(path.vertices)
        corners = corners[np.isfinite(corners).all(axis=1)].clip(-1e3, 2e3)
        if len(corners):
            along = np.r_[0, np.hypot(*np.diff(corners, axis=0).T).cumsum()]
            steps = np.arange(0, along[-1] + 1)
            points.append(np.column_stack([np.interp(steps, along, c) for c in corners.T]))
    return np.unique(np.concatenate(points).round(), axis=0)
