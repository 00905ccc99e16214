"""A figure laid out again for a phone."""

from xml.etree import ElementTree

from gpuplan.plots.diagram import box, new_diagram
from gpuplan.plots.narrow import NARROW_PT, TEXT_PT, narrow_svg
from gpuplan.plots.style import format_ticks, label_point, new_axes

TITLE = "A title that states its finding at more length than a phone has room for"


def laid_out(figure):
    svg = ElementTree.fromstring(narrow_svg(figure))
    lines = [text.text for text in svg.iter("{http://www.w3.org/2000/svg}text")]
    return float(svg.get("width").removesuffix("pt")), lines


def test_a_chart_keeps_its_words_and_its_labels_are_moved_apart():
    figure, axes = new_axes(TITLE, "Tokens", "Wait (ms)")
    axes.plot([0, 8e6], [0, 1])
    format_ticks(axes.xaxis)
    label_point(axes, 2e6, 0.8, "first of two labels", "black")
    label_point(axes, 4.5e6, 0.8, "second", "black")
    axes.texts[1].set_fontsize(7)
    width_pt, lines = laid_out(figure)
    assert width_pt == NARROW_PT
    assert TITLE in " ".join(lines) and "first of two labels" in " ".join(lines)
    assert "1,000,000" not in lines and "0" in lines
    first, second = (text.get_window_extent() for text in axes.texts)
    assert not first.overlaps(second)
    assert axes.texts[1].get_fontsize() == TEXT_PT


def test_words_are_wrapped_to_their_box_and_the_authors_breaks_stay():
    figure, axes = new_diagram("Boxes")
    box(axes, (0, 20), (25, 60), "Request 2\n30 prompt tokens")
    assert laid_out(figure) == (NARROW_PT, ["Request 2", "30 prompt", "tokens", "Boxes"])


def test_a_figure_whose_words_cannot_fit_is_left_wider():
    figure, axes = new_diagram("Boxes")
    box(axes, (0, 20), (25, 12), "Disaggregation")
    width_pt, lines = laid_out(figure)
    assert width_pt > NARROW_PT and "Disaggregation" in lines
