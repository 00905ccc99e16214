"""The book's sliders, on pages opened from their folder."""

import pytest
from playwright.sync_api import expect

from tools.course.layout import BUILD, lesson_stems

pytestmark = pytest.mark.browser

BOOK = BUILD / "book"
LESSONS = [stem for stem in lesson_stems() if (BOOK / f"{stem}.html").exists()]
UNFOLD = "document.querySelectorAll('details').forEach(fold => fold.open = true)"


def visit(page, name):
    page.goto((BOOK / f"{name}.html").as_uri())


@pytest.mark.parametrize("name", LESSONS)
def test_each_slider_changes_its_figure(page, name):
    visit(page, name)
    page.evaluate(UNFOLD)
    figures = page.locator(".sliders").all()
    assert figures
    for figure in figures:
        marks = figure.locator(".frame-marks")
        for control in figure.get_by_role("slider").all():
            start, first = control.input_value(), marks.inner_html()
            seen = set()
            for key in ("ArrowLeft", "Home", "End"):
                control.press(key)
                assert page.url.endswith(f"{name}.html"), "an arrow key turned the page"
                seen.add(marks.inner_html())
            assert seen - {first}, control.get_attribute("name")
            control.fill(start)
            assert marks.inner_html() == first


def test_a_slider_shows_the_figures_that_the_library_computes(page):
    from gpuplan.lessons import start_here

    expected = start_here.sliders(1.52, 304).view(alpha=0.8, floor=1024)
    visit(page, "00_start_here")
    alpha, floor = page.locator(".sliders").get_by_role("slider").all()
    alpha.click(position={"x": 2, "y": 12})
    floor.press("End")
    expect(page.locator(".sliders output")).to_have_text(["0.8", "1,024"])
    expect(page.locator(".frame-title")).to_have_text(expected.title)
    expect(page.get_by_role("img", name=f"{expected.title}. {expected.note}")).to_be_visible()
