"""Printing one page of the book."""

import re

import pytest
from playwright.sync_api import expect

from tools.course.layout import BUILD

pytestmark = pytest.mark.browser

BOOK = BUILD / "book"
PX_PER_PT = 96 / 72
OPEN_FOLDS = "[...document.querySelectorAll('main details')].map(fold => fold.open)"


def visit(page, name):
    page.goto((BOOK / f"{name}.html").as_uri())
    page.evaluate("document.fonts.ready")


def sides_of(pdf):
    return len(re.findall(rb"/Type\s*/Page\b", pdf))


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_the_formula_sheet_prints_legibly_on_one_side(page, paper):
    visit(page, "formulas")
    assert sides_of(page.pdf(format=paper)) == 1
    page.emulate_media(media="print")
    expect(page.locator("main tbody tr:visible")).to_have_count(32)
    sizes_px = page.locator("main :is(td, li, p)").evaluate_all(
        "all => all.map(text => parseFloat(getComputedStyle(text).fontSize))"
    )
    assert min(sizes_px) / PX_PER_PT == pytest.approx(8, abs=0.01)


def test_a_page_prints_with_its_folds_open_and_then_puts_them_back(page):
    visit(page, "00_start_here")
    page.locator("main summary").first.click()
    before = page.evaluate(OPEN_FOLDS)
    shut = "document.querySelectorAll('main details:not([open])').length"
    page.evaluate(f"addEventListener('beforeprint', () => {{ window.shutInPrint = {shut} }})")
    assert sides_of(page.pdf()) > 1
    assert page.evaluate("shutInPrint") == 0
    assert page.evaluate(OPEN_FOLDS) == before
    assert set(before) == {True, False}


def test_the_button_prints_this_page_and_there_is_no_whole_book_to_print(page):
    visit(page, "formulas")
    page.evaluate("() => { window.print = () => { window.printed = location.pathname } }")
    page.get_by_role("button", name="Print this page").click()
    assert page.evaluate("printed").endswith("/formulas.html")
    assert not (BOOK / "print.html").exists()


def test_paper_gets_black_ink_and_no_controls(page):
    page.emulate_media(color_scheme="dark")
    visit(page, "00_start_here")
    page.emulate_media(media="print")
    expect(page.locator("main p").first).to_have_css("color", "rgb(0, 0, 0)")
    expect(page.locator(":is(button, nav, input[type=range]):visible")).to_have_count(0)
