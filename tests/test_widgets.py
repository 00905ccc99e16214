"""Sliders, predictions, tables and the comparison with published figures."""

import math
import re

import pandas as pd
import pytest

from gpuplan.plots import colours
from gpuplan.published import DRIFTED, Claim
from gpuplan.widgets.canvas import Canvas
from gpuplan.widgets.marks import Bar, Frame, Line, Point, Scale
from gpuplan.widgets.predict import reveal
from gpuplan.widgets.sliders import Choice, Sliders
from gpuplan.widgets.tables import TABLE_MIME, Table, limit_text


@pytest.fixture(scope="module")
def canvas():
    return Canvas(Scale("Length (tokens)", 10, 1000, log=True), Scale("Share", 0, 1, percent=True))


def test_a_mark_lands_on_the_ticks_that_matplotlib_drew(canvas):
    dot = re.search(r'cx="(.*?)" cy="(.*?)"', canvas.marks_svg(Frame("", [Point(100, 0.4)])))

    def tick(text):
        before = canvas.axes_svg[: canvas.axes_svg.index(f">{text}</text>")]
        return [float(n) for n in re.findall(r'<use .*? x="(.*?)" y="(.*?)"', before)[-1]]

    assert float(dot[1]) == pytest.approx(tick("100")[0], abs=0.1)
    assert float(dot[2]) == pytest.approx(tick("40%")[1], abs=0.1)


def test_what_leaves_the_axes_says_so_and_nan_is_refused(canvas):
    svg = canvas.marks_svg(Frame("", [Point(100, math.inf, "wait"), Bar(100, 2, "two")]))
    assert "wait (off the chart)" in svg
    assert re.search(f'fill="{colours.INK}"[^>]*>two \\(cut off\\)', svg)  # legible on its bar
    with pytest.raises(ValueError, match="NaN"):
        canvas.marks_svg(Frame("", [Line([10, 20], [0, math.nan])]))


def test_labels_at_one_place_are_moved_apart(canvas):
    svg = canvas.marks_svg(Frame("", [Point(100, 0.5, text) for text in "abc"]))
    assert len(set(re.findall(r'<text x=".*?" y="(.*?)"', svg))) == 3


def test_every_slider_redraws_and_text_stays_text():
    sliders = Sliders(
        lambda alpha, floor, cap: Frame(f"<b>{alpha} {floor} {cap}", [Point(alpha, floor)]),
        x=Scale("α", 0, 5),
        y=Scale("Floor (tokens)", 0, 1024),
        alpha=4.0,
        floor=256,
        source="formula",
        caption="",
        choices=[Choice("cap", "Context limit (tokens)", [8192, 32768], 8192)],
    )
    assert "&lt;b&gt;4.0 256 8192" in sliders.picture.value
    for name, value in {"alpha": 1.5, "floor": 512, "cap": 32768}.items():
        sliders.controls[name].value = value
    assert "&lt;b&gt;1.5 512 32768" in sliders.picture.value


@pytest.mark.parametrize("predicted", [..., "1,800 ms", (1, 800), None, math.nan])
def test_the_result_is_hidden_until_a_number_is_predicted(predicted):
    shown = reveal(predicted, 1800, "ms")._repr_mimebundle_()
    assert "1,800" not in shown["text/html"] + shown["text/plain"]


def test_a_share_given_for_a_percentage_is_asked_for_again():
    assert reveal(0.8, 88, "%").text == "Give a whole percentage: for 80%, write 80."


def test_an_exact_prediction_is_told_so():
    assert (
        reveal(1, 1.2, "nodes").text == "You predicted 1 node. The result is 1 node, as you said."
    )


def test_no_limit_is_a_word_on_the_page_and_a_number_in_the_csv():
    table = Table(
        pd.DataFrame({"Limit": [8192, math.inf]}), "formula", "", {"Limit": limit_text}, "t"
    )
    assert table.as_text().Limit.tolist() == ["8,192", "none"]
    assert table._repr_mimebundle_()[TABLE_MIME]["csv"] == "Limit\n8192\ninf\n"


def test_a_table_needs_a_source_and_formats_what_is_missing():
    rows = pd.DataFrame({"Share": [0.464, None], "Mean": [1536.2, math.inf]})
    text = Table(rows, "formula", "", {"Share": "{:.1%}"}).as_text()
    assert text.to_numpy().tolist() == [["46.4%", "1,536"], ["–", "infinite"]]
    with pytest.raises(ValueError, match="source"):
        Table(rows, "trust us", "")._repr_mimebundle_()


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        (Claim("", "46.4%", 0.01 ** (0.2 / 1.2)), "matches"),
        (Claim("", "46.4%", 0.01 ** (1 / 1.2)), DRIFTED),
        (Claim("", "46.4%", 0.4646), DRIFTED),
        (Claim("", "11,900", 11_882), "matches"),
        (Claim("", "11,900", 11_840), DRIFTED),
        (Claim("", "100%", 0.99), DRIFTED),
        (Claim("", "−15%", 0.15), DRIFTED),
        (Claim("", "1,451", math.nan), DRIFTED),
        (Claim("", "1,451", 1400, spread=(1380, 1700)), "inside the simulated spread"),
        (Claim("", "1,451", 1400, spread=(1380, 1440)), DRIFTED),
        (Claim("", "280 ms", 330, tolerance=0.2), "within 20%"),
        (Claim("", "280 ms", 340, tolerance=0.2), DRIFTED),
        (Claim("", "26", 26, corrected="25", why="by its own method"), DRIFTED),
        (Claim("", "456", 812, comparable=False), "your parameters"),
    ],
)
def test_verdicts(claim, verdict):
    assert claim.verdict() == verdict


def test_a_figure_waits_for_the_prediction():
    table = Table(pd.DataFrame({"Wait": ["the giveaway"]}), "formula", "")
    for predicted, shown in [(..., False), ("lots", False), (450, True)]:
        bundle = reveal(predicted, 1800, "ms", figure=table)._repr_mimebundle_()
        assert ("giveaway" in bundle["text/html"] + bundle["text/plain"]) == shown


def test_a_near_guess_is_not_praised_and_the_misconception_is_named():
    tempting = (19, "That rounds only once.")
    assert reveal(19, 21, "nodes", tempting=tempting).text.endswith(
        "21 nodes, 2 nodes more. That rounds only once."
    )
    assert reveal(21, 21, "nodes", tempting=tempting).text.endswith("as you said.")
    assert reveal(22, 21, "nodes", tempting=tempting).text.endswith("1 node less.")
