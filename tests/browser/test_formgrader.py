"""A marker's day: from formgrader's own pages to the exported grade."""

import csv
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from autograder.grading.lessons import course_lessons
from tools.course.cells import for_students
from tools.course.generate import solved_notebook

pytestmark = pytest.mark.browser
BIN = Path(sys.executable).parent
STEM = "03_traffic_model"
SCRIPT = "<script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">"


@contextmanager
def jupyter_in(course, home):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--ip=127.0.0.1 --port={port} --allow-root --IdentityProvider.token=marker"
    folders = {f"JUPYTER_{name}_DIR": str(home / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    command = [BIN / "jupyter-lab", "--no-browser", "--ServerApp.port_retries=0", *options.split()]
    with subprocess.Popen(command, cwd=course, env=os.environ | folders) as server:
        try:
            while server.poll() is None:
                with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def test_marking_in_formgrader_changes_the_exported_grade(page, tmp_path):
    lesson, notebook = course_lessons()[STEM], solved_notebook(STEM)
    written = next(i for i in lesson.marked_by_hand if lesson.cells[i.cell].kind == "markdown")
    for cell in notebook.cells:
        if cell.metadata.get("nbgrader", {}).get("grade_id") == written.name:
            cell.source = f"The peak decides the fleet. {SCRIPT}"
    notebook.cells = list(filter(for_students, notebook.cells))
    (tmp_path / "in").mkdir()
    nbformat.write(notebook, tmp_path / "in/byronada_101_5_work.ipynb")
    (tmp_path / "canvas.csv").write_text('Student,ID,Section,A (1)\n"Byron, Ada",101,X,\n')
    course = tmp_path / "course"

    def exported():
        options = ["--out", course, "--lms", "canvas.csv", "--column", "A=03"]
        subprocess.run([BIN / "autograder", "grade", "in", *options], cwd=tmp_path, check=True)
        (grade,), (upload,) = (
            csv.DictReader((course / name).read_text().splitlines())
            for name in ("grades.csv", "lms-upload.csv")
        )
        return float(grade["score"]), grade["status"], upload["A (1)"]

    autograded = sum(task.points for task in lesson.tasks)
    assert exported() == (autograded, "needs marking", "")

    page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
    page.set_default_timeout(90_000)
    with jupyter_in(course, tmp_path / "home") as url:
        page.goto(f"{url}/formgrader/gradebook?token=marker")
        for link, address in ((STEM, f"**/{STEM}"), (STEM, f"**/{STEM}/{STEM}")):
            page.locator("#main-table").get_by_role("link", name=link).click()
            page.wait_for_url(address)
        page.get_by_role("link", name="Submission #1").click()
        page.wait_for_load_state("networkidle")
        expect(page.get_by_text(f"The peak decides the fleet. {SCRIPT}")).to_be_visible()
        assert page.title() != "ran"
        plot = page.locator(".output_png img").first
        assert plot.evaluate("image => image.naturalWidth") > 300
        for item in lesson.marked_by_hand:
            with page.expect_response(lambda response: response.request.method == "PUT"):
                page.locator(f"input#{item.name}").fill("1.5")
                page.keyboard.press("Tab")
        with page.expect_response(lambda response: "/comment/" in response.url):
            page.locator(f"textarea#{written.name}-comment").fill(f"**Which** peak? {SCRIPT}")
            page.keyboard.press("Tab")
        page.screenshot(path=tmp_path / "formgrader.png", full_page=True)

    total = autograded + 1.5 * len(lesson.marked_by_hand)
    assert exported() == (total, "graded", f"{total:g}")

    page.unroute_all()
    page.set_viewport_size({"width": 390, "height": 800})
    for name in ("report.html", "feedback/101.html"):
        page.goto((course / name).as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 390
    expect(page.locator(".comment strong")).to_have_text("Which")
    expect(page.locator(".comment")).to_contain_text(SCRIPT)
    for part in (".comment", ".rubric"):
        assert page.locator(part).last.bounding_box()["width"] > 300
