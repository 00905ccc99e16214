"""The home page, opened from its folder. tests/test_book_home.py checks its numbers."""

import json

import pytest
from playwright.sync_api import expect

from gpuplan.readers.gpus import gpu_names
from tools.book.home.answers import answer_for
from tools.book.home.fleets import Choice, cheapest_fleet
from tools.book.home.page import FIRST
from tools.course.layout import BUILD, lesson_stems

pytestmark = pytest.mark.browser

BOOK = BUILD / "book"
HOME = (BOOK / "index.html").as_uri()
BASES = {"estimated", "simulated", "formula", "assumed"}


def expect_answer_to(page, choice):
    answer = answer_for(cheapest_fleet(choice), [])
    for name in ("verdict", "fit", "carry", "peak_working", "headroom", "cost", "command"):
        expect(page.locator(f"[data-slot={name}]")).to_have_text(answer[name])


@pytest.mark.parametrize(("width", "height"), [(1280, 720), (360, 740)])
def test_the_menus_the_count_and_every_step_are_on_the_first_screen(page, width, height):
    page.set_viewport_size({"width": width, "height": height})
    page.goto(HOME)
    expect(page.locator(".sizer")).to_be_in_viewport(ratio=1)
    steps = page.locator(".sizer li:visible")
    expect(steps).to_have_count(7)
    assert set(steps.locator(".basis").all_inner_texts()) == BASES
    for link in steps.get_by_role("link").all():
        assert link.get_attribute("href").removesuffix(".html") in lesson_stems()


def test_the_first_answer_needs_no_script(chromium):
    with chromium.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(HOME)
        expect_answer_to(page, FIRST)


def test_a_choice_by_keyboard_shows_the_librarys_answer_and_can_be_shared(page):
    page.goto(HOME)
    page.get_by_role("combobox", name="Model").focus()
    for key in ("Home", "Tab", "ArrowDown", "Tab", "ArrowDown", "?"):
        page.keyboard.press(key)
    choice = Choice("Llama-3.1-8B", "H200", 500)
    expect_answer_to(page, choice)
    expect(page.get_by_text("Keyboard shortcuts")).to_be_hidden()
    other = page.context.new_page()
    other.goto(page.url)
    expect_answer_to(other, choice)


def test_an_address_that_names_no_choice_shows_the_first(page):
    page.goto(f"{HOME}?model=<b>&gpu=&peak=7")
    expect_answer_to(page, FIRST)


def test_a_refusal_says_why_and_leaves_no_step_of_the_last_answer(page):
    page.goto(HOME)
    gpu, steps = page.get_by_role("combobox", name="GPU"), page.locator(".sizer li:visible")
    gpu.select_option("L40S")
    expect(page.locator(".verdict")).to_contain_text("Too slow")
    expect(steps).to_have_count(2)
    expect(steps.last).to_contain_text("prompts that alone take over 1,000 ms")
    expect(page.locator(".stages")).to_be_hidden()
    gpu.select_option("H100")
    expect(steps).to_have_count(7)


def test_every_choice_has_an_answer_whose_steps_reach_its_count(page):
    page.goto(HOME)
    models, gpus, peaks = (
        menu.evaluate("menu => [...menu.options].map(option => option.value)")
        for menu in page.locator(".sizer select").all()
    )
    answers = json.loads(page.locator(".sizer script").text_content())
    assert gpus == gpu_names()
    assert answers.keys() == {f"{m} {g} {p}" for m in models for g in gpus for p in peaks}
    for answer in answers.values():
        if "cost" in answer:
            nodes, each = (int(answer[n].split()[0].replace(",", "")) for n in ("headroom", "fit"))
            assert answer["verdict"] == f"{nodes * each:,} GPUs"


def test_it_lists_every_lesson_and_leads_into_the_first(page):
    page.goto(HOME)
    expect(page).to_have_title("How Many GPUs?")
    links = page.locator(".lessons a").evaluate_all("all => all.map(a => a.getAttribute('href'))")
    assert links == [f"{stem}.html" for stem in lesson_stems()]
    page.get_by_role("link", name="Start lesson 00").click()
    expect(page.locator("main h1")).to_contain_text("Start here")
