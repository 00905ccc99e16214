"""Tasks in the book's pages, on a plain host with every other host blocked."""

import csv
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.support.wait import WebDriverWait

from autograder.exercises import tasks_of
from tests.browser.book_reader import PATIENCE_MS
from tests.numpy_only.answers import in_the_notebook, mistake, solution, tasks_in_page
from tools.course.layout import lesson_stems

pytestmark = pytest.mark.browser

WITH_TASKS = [stem for stem in lesson_stems() if tasks_in_page(stem)]


def graded(folder):
    """The score that `autograder grade` gives the one notebook in a folder."""
    out = folder.with_name("class")
    grade = [Path(sys.executable).with_name("autograder"), "grade", folder, "--out", out]
    subprocess.run(grade, check=True, capture_output=True)
    with (out / "grades.csv").open(encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    return float(row["score"])


@pytest.mark.parametrize("stem", WITH_TASKS)
def test_each_task_gets_the_notebooks_marks_and_messages_and_so_does_the_download(
    reader, stem, tmp_path
):
    reader.open(stem)
    tasks, total = tasks_in_page(stem), 0
    places = reader.page.locator("[data-task]").all()
    assert {place.get_attribute("data-task") for place in places} == tasks.keys()
    for task_id in [place.get_attribute("data-task") for place in places]:
        task = tasks[task_id]
        wrong, right = mistake(stem, task.name), solution(stem, task.name)
        points, text = in_the_notebook(stem, task_id, wrong)
        assert points < task.points and any(known.message in text for known in task.mistakes)
        assert reader.check(task_id, wrong) == text
        assert reader.points() == pytest.approx(total + points)
        assert (task.points, reader.check(task_id, right)) == in_the_notebook(stem, task_id, right)
        total += task.points
        assert reader.points() == total

    reader.check(task_id, wrong)  # the last task, on which no other rests
    (student := tmp_path / "handed in" / "ada").mkdir(parents=True)
    nbformat.validate(nbformat.read(reader.download(student), as_version=4))
    assert graded(student.parent) == reader.points() == pytest.approx(total - task.points + points)


def test_three_tasks_in_four_work_in_the_page_and_the_rest_say_so(reader):
    left_out = {stem: tasks_of(stem).keys() - tasks_in_page(stem) for stem in lesson_stems()}
    assert sum(map(len, left_out.values())) <= sum(len(tasks_of(stem)) for stem in left_out) / 4
    for stem, task_ids in left_out.items():
        assert not (task_ids and stem[:2] in ("00", "03", "14", "15"))
        for task_id in task_ids:
            reader.open(stem)
            place = reader.page.locator(f"[data-name='{task_id.partition('.')[2]}']")
            expect(place).to_contain_text("This task needs the notebook")
            expect(place.get_by_role("button", name="Check")).to_have_count(0)


@pytest.fixture
def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr") or shutil.which("firefox")
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)
    service = webdriver.FirefoxService(shutil.which("geckodriver") or "geckodriver")
    with webdriver.Firefox(options, service) as browser:
        yield browser


def test_a_lesson_works_in_firefox(firefox, book_url):
    stem = "03_traffic_model"
    firefox.get(f"{book_url}{stem}.html")
    paste = """const paste = new Event("paste", { bubbles: true, cancelable: true });
        paste.clipboardData = { getData: () => arguments[1] };
        arguments[0].dispatchEvent(paste);"""
    for task_id, task in tasks_in_page(stem).items():
        place = firefox.find_element("css selector", f"[data-task='{task_id}']")
        editor = place.find_element("css selector", "[role=textbox]")
        for source in (mistake(stem, task.name), solution(stem, task.name)):
            editor.send_keys(Keys.CONTROL, "a")
            firefox.execute_script(paste, editor, source)
            editor.send_keys(Keys.SHIFT, Keys.ENTER)
            WebDriverWait(place, PATIENCE_MS / 1000).until(
                lambda place: place.get_attribute("aria-busy") == "false"
            )
            said = place.find_element("css selector", ".feedback").get_property("textContent")
            assert said == in_the_notebook(stem, task_id, source)[1].replace("`", "")
    firefox.refresh()
    worth = sum(task.points for task in tasks_of(stem).values())
    assert f"{worth:g} of {worth:g} points" in firefox.find_element("css selector", ".score").text
