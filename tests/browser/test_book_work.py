"""A reader's work in the book: it is kept, it stays text, and nothing that it does is fatal."""

import re

import nbformat
import pytest
from playwright.sync_api import expect

from gpuplan.lessons.start_here import TEMPTING_NODES
from tests.browser.book_reader import PATIENCE_MS, Reader
from tests.numpy_only.answers import mistake, solution
from tools.course.layout import BUILD, lesson_stems

pytestmark = pytest.mark.browser

START, FIRST, SECOND = "00_start_here", "start_here.nodes_for_peak", "start_here.cheapest_bill_usd"
RIGHT, WRONG = solution(START, "nodes_for_peak"), mistake(START, "nodes_for_peak")
BILL = solution(START, "cheapest_bill_usd")
HEAD = "def nodes_for_peak(peak_rps, capacity_rps):\n    "
MARKUP = "<img src=x onerror=alert(1)> costs $4, or \"$&\" and '\\'"


def predict(reader, guess, number=0):
    box = reader.page.get_by_label("Your prediction").nth(number)
    box.fill(guess)
    box.press("Enter")


def badge(reader, stem):
    return reader.page.locator(f".chapter a[href$='{stem}.html'] .progress")


@pytest.mark.parametrize("name", ["index", *lesson_stems()])
def test_a_page_loads_under_two_megabytes_and_no_python(reader, name):
    sizes = []
    reader.page.on("response", lambda got: sizes.append(int(got.headers.get("content-length", 0))))
    reader.open(name)
    reader.page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    reader.page.evaluate("document.querySelector('.nav-wrapper').scrollIntoView()")
    reader.page.wait_for_load_state("networkidle")
    assert 100_000 < sum(sizes) < 2_000_000
    assert not [url for url in reader.requested if re.search(r"worker|wasm|zip|worked", url)]


def test_answers_predictions_and_scores_survive_a_reload_and_show_in_the_contents(reader):
    reader.open(START)
    expect(badge(reader, START)).to_have_count(0)
    predict(reader, "10")
    assert not [url for url in reader.requested if "worker" in url]
    reader.check(FIRST, RIGHT)
    reader.type(SECOND, "def cheapest_bill_usd(): 'half done'")
    expect(badge(reader, START)).to_have_text("1/3")

    reader.page.reload()
    expect(reader.task(FIRST)).to_contain_text("is right: 1 of 1 point")
    expect(reader.task(SECOND).get_by_role("textbox")).to_contain_text("half done")
    expect(reader.page.locator(".score li")).to_have_text(
        re.compile("Task 2.*not checked as it stands")
    )
    expect(reader.page.get_by_label("Your prediction")).to_have_value("10")
    expect(reader.page.get_by_text(f"You predicted 10 nodes. {TEMPTING_NODES[1]}")).to_be_visible()
    expect(reader.page.get_by_text("The result is 21 nodes.")).to_be_visible()
    predict(reader, "20")
    expect(reader.page.locator(".prediction [role=status]")).to_have_text("You predicted 20 nodes.")

    reader.check(SECOND, BILL)
    reader.open("index")
    expect(badge(reader, START)).to_have_text("✓ 3/3")


def test_a_mark_lapses_when_an_answer_that_it_rests_on_changes(reader):
    reader.open(START)
    reader.check(FIRST, RIGHT)
    reader.check(SECOND, BILL)
    reader.type(FIRST, WRONG)
    assert reader.points() == 0
    expect(reader.task(SECOND)).to_contain_text("This uses your nodes_for_peak, which has changed")
    expect(reader.task(FIRST)).to_contain_text("The code has changed since this check")
    assert "is not right yet" in reader.check(SECOND)

    reader.check(FIRST, RIGHT)
    reader.type(SECOND, "")
    assert reader.points() == 1


def test_feedback_below_the_window_is_brought_into_view(reader):
    reader.open(START)
    reader.type(FIRST, WRONG)
    reader.task(FIRST).get_by_role("textbox").evaluate("editor => editor.scrollIntoView(false)")
    reader.page.keyboard.press("Shift+Enter")
    feedback = reader.task(FIRST).locator(".feedback")
    expect(feedback).to_contain_text("is not right yet", timeout=PATIENCE_MS)
    expect(feedback).to_be_in_viewport(ratio=0.9)


def test_starting_again_can_be_undone(reader):
    reader.open(START)
    editor = reader.task(FIRST).get_by_role("textbox")
    reader.type(FIRST, RIGHT)
    reader.task(FIRST).get_by_role("button", name="Start again").click()
    expect(editor).to_contain_text("raise NotImplementedError")
    reader.task(FIRST).get_by_role("button", name="Bring my answer back").click()
    expect(editor).to_contain_text("math.ceil")


def test_two_tabs_keep_each_others_answers(reader):
    other = Reader(reader.page.context.new_page(), reader.book_url)
    for tab in (reader, other):
        tab.open(START)
    reader.type(FIRST, RIGHT)
    expect(other.task(FIRST).get_by_role("textbox")).to_contain_text("math.ceil")
    other.type(SECOND, BILL)
    other.page.close()
    assert "is right" in reader.check(SECOND)


def test_what_an_earlier_release_saved_still_opens(reader):
    saved = {"answer/nodes_for_peak": f"{HEAD}return 7", "prediction/predicted_nodes": 12}
    reader.open("index")
    for key, value in saved.items():
        store = "([key, value]) => localStorage.setItem(key, JSON.stringify(value))"
        reader.page.evaluate(store, [f"how-many-gpus/{START}/{key}", value])
    reader.open(START)
    expect(reader.task(FIRST).get_by_role("textbox")).to_contain_text("return 7")
    expect(reader.page.get_by_label("Your prediction")).to_have_value("12")


def test_a_browser_that_saves_nothing_says_so_and_still_checks(reader, tmp_path):
    reader.page.add_init_script("Storage.prototype.setItem = () => { throw new Error('full') }")
    reader.open(START)
    assert "is right" in reader.check(FIRST, RIGHT)
    expect(reader.task(FIRST).get_by_text("not saving your work")).to_be_visible()
    assert "math.ceil" in reader.download(tmp_path).read_text(encoding="utf-8")


def test_an_endless_loop_is_stopped_and_the_next_check_works(reader):
    reader.open(START)
    assert "Your code was stopped" in reader.check(FIRST, f"{HEAD}while True: pass")
    assert "RecursionError" in reader.check(FIRST, f"{HEAD}return nodes_for_peak(1, 2)")
    assert "is right" in reader.check(FIRST, RIGHT)


@pytest.mark.parametrize("lost", ["worker.js", "packages.zip", "*.wasm", "*stdlib.zip", "*.ipynb"])
def test_a_lost_download_is_reported_and_a_second_try_works(reader, lost):
    reader.open(START)
    reader.page.context.route(f"**/{lost}", lambda route: route.fulfill(status=404))
    assert "Python could not start" in reader.check(FIRST, RIGHT)
    reader.page.context.unroute_all()
    assert "is right" in reader.check(FIRST)
    reader.faults.clear()


def test_an_answer_is_typed_and_checked_from_the_keyboard(reader):
    reader.open(START)
    reader.type(FIRST, "")
    reader.page.keyboard.type("def nodes_for_peak(s, c):\nreturn math.ceil(s / c)  # why?")
    for key in ("ArrowLeft", "ArrowRight", "Shift+Enter"):
        reader.page.keyboard.press(key)
    expect(reader.task(FIRST)).to_contain_text("is right", timeout=PATIENCE_MS)
    for key in ("Escape", "Tab"):
        reader.page.keyboard.press(key)
    expect(reader.task(FIRST).get_by_role("button", name="Check")).to_be_focused()


def test_sums_of_whole_numbers_do_not_overflow_in_32_bits(reader):
    stem, name = "16_reasoning_and_agents", "memory_limit_rps"
    head, _, body = solution(stem, name).rpartition('"""')
    proof = "\n    assert (output_tokens * 2**30).sum() // 2**30 == output_tokens.sum()"
    reader.open(stem)
    assert "is right" in reader.check(f"{stem[3:]}.{name}", f'{head}"""{proof}{body}')


def test_the_worked_solution_comes_after_the_third_hint_and_only_when_asked_for(reader):
    reader.open(START)
    task = reader.task(FIRST)
    for summary in ("Hint 1", "Hint 2", "Hint 3", "Still stuck?"):
        task.locator("summary", has_text=summary).click()
    expect(task).not_to_contain_text("math.ceil(peak_rps / capacity_rps)")
    task.get_by_role("button", name="Show the worked solution").click()
    expect(task.locator(".worked pre")).to_have_text(RIGHT)
    expect(task.locator(".worked")).to_contain_text("Nobody sells half a node")


def test_what_is_typed_stays_text_in_the_page_and_in_the_notebook(reader, tmp_path):
    reader.open("12_cross_check")
    written = reader.page.get_by_label("Your answer: a verdict for finance")
    written.fill(f"{MARKUP}\n\nα")
    predict(reader, "1.5")
    predict(reader, MARKUP, number=1)
    said = reader.check(
        "cross_check.token_margin", f"def token_margin(**_): raise OSError({MARKUP!r})"
    )
    assert "<img src=x" in said
    reader.page.reload()
    expect(written).to_have_value(f"{MARKUP}\n\nα")
    expect(reader.page.locator("img[src=x]")).to_have_count(0)

    sources = [cell.source for cell in nbformat.read(reader.download(tmp_path), as_version=4).cells]
    assert f"**Your answer: a verdict for finance**\n\n{MARKUP}\n\nα" in sources
    predicted = {}
    exec("\n".join(re.findall(r"^predicted\w* = .*", "\n".join(sources), re.MULTILINE)), predicted)
    assert (predicted["predicted_ratio"], predicted["predicted_fault"]) == (1.5, MARKUP)


def test_from_disk_a_task_reads_as_plain_code_and_says_how_to_work_it(page):
    page.goto((BUILD / "book" / f"{START}.html").as_uri())
    task = page.locator(f"[data-task='{FIRST}']")
    expect(task.locator("pre").first).to_contain_text("raise NotImplementedError")
    expect(task.get_by_role("button", name="Check")).to_have_count(0)
    expect(page.locator(".notebook")).to_contain_text("make serve")
