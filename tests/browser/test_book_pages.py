"""The built book, opened from its folder as a reader would open it."""

from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_markdown_cell, new_notebook
from playwright.sync_api import expect

from tools.course.faults import leaks
from tools.course.generate import solved_notebook
from tools.course.layout import BUILD, ROOT, lesson_stems

pytestmark = pytest.mark.browser

BOOK = BUILD / "book"
PAGES = sorted({path.stem for path in BOOK.glob("*.html")} - {"toc"})  # a frame within the others
LESSONS = [name for name in PAGES if name in lesson_stems()]
PHONE = {"width": 360, "height": 740}
UNFOLD = "document.querySelectorAll('details').forEach(fold => fold.open = true)"


def visit(page, name):
    page.goto((BOOK / f"{name}.html").as_uri())


@cache
def parsed(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


def leads_somewhere(href):
    url = urlsplit(href)
    path = Path(url2pathname(url.path))
    if not path.is_file() or BOOK not in path.parents:
        return False
    return not url.fragment or parsed(path).find(id=unquote(url.fragment)) is not None


def test_the_book_has_every_lesson_and_guide():
    guides = [path.stem for path in (ROOT / "docs").glob("*.md")]
    guides += [f"reference-{path.stem}" for path in (ROOT / "docs/reference").glob("*.md")]
    wanted = {"index", "regenerated-tables", *lesson_stems(), *guides}
    assert wanted - set(PAGES) == set(), "run `make book`"


@pytest.mark.parametrize("name", PAGES)
def test_a_page_works_offline_on_a_phone(page, name):
    faults = []
    page.on("pageerror", lambda error: faults.append(f"script: {error}"))
    page.on("console", lambda said: said.type == "error" and faults.append(f"console: {said.text}"))
    page.on("requestfailed", lambda request: faults.append(f"failed: {request.url}"))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))
    page.context.set_offline(True)
    page.set_viewport_size(PHONE)
    visit(page, name)
    page.evaluate(UNFOLD)

    links = page.eval_on_selector_all("a[href]", "links => links.map(link => link.href)")
    local = {href for href in links if href.startswith("file:")}
    assert len(local) > 3
    faults += [f"broken link: {href}" for href in local if not leads_somewhere(href)]
    faults += page.eval_on_selector_all(
        "main img, main svg[role=img]",
        """images => images
            .filter(image => !(image.alt ?? image.ariaLabel)?.trim() || image.naturalWidth === 0)
            .map(image => `no picture or no alt text: ${image.outerHTML.slice(0, 120)}`)""",
    )
    faults += page.eval_on_selector_all(
        "html, body, .content, main",
        """boxes => boxes
            .filter(box => box.scrollWidth > box.clientWidth)
            .map(box => `${box.localName} is ${box.scrollWidth} px wide`)""",
    )
    assert faults == []


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_names_its_notebook_and_gives_away_no_answer(name):
    text = parsed(BOOK / f"{name}.html").main.get_text()
    assert f"open {name}.ipynb" in text
    assert list(leaks(solved_notebook(name), new_notebook(cells=[new_markdown_cell(text)]))) == []


def test_a_result_stays_folded_until_it_is_asked_for(page):
    visit(page, "00_start_here")
    result = page.get_by_text("The result is 21 nodes.")
    expect(result).to_be_hidden()
    page.get_by_text("Predict first").click()
    expect(result).to_be_visible()


def test_the_animated_node_plays_and_prints_as_a_still(page, work_the_node):
    visit(page, "00_start_here")
    figure = page.locator(".node-view")
    work_the_node(figure)
    assert page.url.endswith("00_start_here.html"), "an arrow key turned the page"
    page.emulate_media(media="print")
    expect(figure.locator("node-player")).to_be_hidden()
    expect(figure.locator(".node-still img")).to_be_visible()


@pytest.mark.parametrize(("scheme", "is_light"), [("light", True), ("dark", False)])
def test_the_theme_follows_the_readers_system(page, scheme, is_light):
    page.emulate_media(color_scheme=scheme)
    visit(page, "00_start_here")
    red = "parseInt(getComputedStyle(document.documentElement).{}.slice(4))"
    paper, ink = (page.evaluate(red.format(name)) for name in ("backgroundColor", "color"))
    assert (paper > ink) == is_light
