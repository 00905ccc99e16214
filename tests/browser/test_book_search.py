"""Searching the book, from its folder and from a server."""

import re
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect

from tools.course.layout import BUILD, lesson_stems

pytestmark = pytest.mark.browser

BOOK = BUILD / "book"


def visit(page, name):
    page.goto((BOOK / f"{name}.html").as_uri())


def search(page, query):
    """The results' links, once the index has loaded."""
    if not page.get_by_role("dialog").is_visible():
        page.keyboard.press("/")
    page.get_by_role("combobox", name="Search the book").fill(query)
    expect(page.get_by_role("dialog").get_by_role("status")).to_contain_text(
        "result", timeout=60_000
    )
    return page.get_by_role("dialog").get_by_role("option")


def test_a_term_leads_to_the_glossary_and_then_to_where_it_is_taught(page):
    visit(page, "index")
    for queries, term, lesson in [
        (["α", "alpha", "Alpha"], "α", "00"),
        (["ρ", "rho"], "Utilization", "05"),
        (["N+1", "n + 1"], "N+1, N+2, N+50%, 2N", "07"),
        (["p95"], "Percentile (p50, p95, p99)", "0[23]"),
        (["KV cache", "what is the kv cache?"], "KV cache", "00"),
    ]:
        for query in queries:
            results = search(page, query)
            expect(results.first.locator("b")).to_have_text(term)
            expect(results.first).to_have_attribute("href", re.compile(r"^glossary\.html#"))
            expect(results.nth(1)).to_have_attribute("href", re.compile(f"^{lesson}_"))


def test_it_finds_a_function_a_sentence_and_a_misspelt_word(page):
    visit(page, "index")
    first = search(page, "nodes_for_peak").first
    expect(first).to_have_attribute("href", re.compile(r"^00_start_here\.html#task-1"))
    expect(first.locator("mark").first).to_have_text("nodes_for_peak")
    expect(search(page, "finance Friday purch").first).to_contain_text("Start here")
    expect(search(page, "headrom").first).to_contain_text("Headroom")
    expect(search(page, "<img src=zzzz> (")).to_have_count(0)


def test_a_folded_word_is_found_but_not_shown(page):
    visit(page, "00_start_here")
    expect(page.get_by_text("The result is 21 nodes.")).to_be_hidden()
    results = search(page, "the result is 21 nodes")
    assert not any("result is 21" in text for text in results.all_inner_texts())
    expect(results.filter(has_text="In a folded part of this section.").first).to_be_attached()


@pytest.mark.parametrize("name", lesson_stems())
def test_nothing_that_a_lesson_folds_can_reach_a_preview(page, name):
    def letters(text):
        return re.sub(r"[^a-z0-9]", "", text.lower())

    visit(page, name)
    page.add_script_tag(url="search-index.js")
    entries = page.evaluate(f"searchEntries.filter(entry => entry.url.startsWith('{name}'))")
    previews = letters(" ".join(entry["title"] + entry["text"] for entry in entries))
    shown = letters(page.locator("main").inner_text())
    folded = map(letters, page.locator("main details :is(p, li, pre)").all_text_contents())
    secrets = [text for text in folded if len(text) > 15 and text not in shown]
    assert secrets and len(previews) > len(shown) / 2
    assert [text for text in secrets if text in previews] == []


def test_the_keyboard_opens_chooses_and_closes(page):
    visit(page, "05_utilization")
    dialog = page.get_by_role("dialog")
    page.keyboard.press("s")
    expect(dialog.get_by_role("combobox")).to_be_focused()
    expect(dialog.get_by_role("combobox")).to_be_empty()
    page.keyboard.press("Escape")
    expect(dialog).to_be_hidden()
    second = search(page, "rho").nth(1).get_attribute("href")
    for key in ("ArrowLeft", "ArrowDown", "ArrowDown", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page).to_have_url(f"{BOOK.as_uri()}/{second}")
    expect(dialog).to_be_hidden()  # though the result was on the same page


@pytest.mark.parametrize("field", ["<input>", "<textarea></textarea>", "<p contenteditable></p>"])
def test_typing_in_a_field_sets_off_no_shortcut(page, field):
    visit(page, "glossary")
    page.locator("main").evaluate(
        "(main, html) => main.insertAdjacentHTML('afterbegin', html)", field
    )
    typed_in = page.locator("main > :first-child")
    typed_in.press_sequentially("s/?")
    typed_in.press("ArrowLeft")
    typed_in.press_sequentially("S")
    assert typed_in.evaluate("field => field.value ?? field.textContent") == "s/S?"
    expect(page.get_by_role("dialog")).to_be_hidden()


@pytest.fixture
def book_url():
    """The book under a sub-path of a server on loopback."""
    handler = partial(SimpleHTTPRequestHandler, directory=BUILD)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/book/"
        server.shutdown()


def test_under_a_sub_path_the_index_loads_only_when_search_is_opened(page, book_url):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(book_url)
    assert not any("search" in url for url in asked)
    page.get_by_role("button", name="Search").click()
    search(page, "α").first.click()
    expect(page.locator("tr:target")).to_contain_text("tail index")
    assert f"{book_url}search-index.js" in asked and page.url.startswith(f"{book_url}glossary")


def test_an_index_that_fails_to_load_says_so_and_is_tried_again(page, book_url):
    page.goto(book_url)
    page.route("**/search-index.js", lambda route: route.abort(), times=1)
    page.keyboard.press("/")
    expect(page.get_by_role("dialog")).to_contain_text("did not load")
    page.keyboard.press("Escape")
    expect(search(page, "α").first).to_be_visible()
