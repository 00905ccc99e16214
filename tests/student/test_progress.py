"""The progress page, a lesson's score and the student's id, from saved notebooks."""

import math
import os
import re
import subprocess
import sys

import pytest
from nbformat.v4 import new_markdown_cell, new_output

import autograder
from autograder.checking.notebook import LAST_CHECKS
from autograder.grading.lessons import course_lessons
from gpuplan.lab.server import refresh_pages
from gpuplan.resources import curriculum_notebooks
from gpuplan.student.progress import read_progress
from tools.course.furniture import LINKS
from tools.course.generate import solved_notebook

STEM = "03_traffic_model"
LESSON = course_lessons()[STEM]
PERSONAL = [stem for stem, lesson in course_lessons().items() if lesson.is_personal]


def page(folder):
    folder.init()
    return (folder.path / "progress.md").read_text()


def scored(notebook, task, points):
    output = new_output("execute_result", {"text/plain": str(points)}, execution_count=1)
    notebook.cells[task.cell].outputs = [output]


@pytest.fixture
def run(folder, monkeypatch):
    """Run a cell in the student's folder, and return what it showed."""
    folder.init()
    monkeypatch.chdir(folder.path)
    monkeypatch.delenv("JPY_SESSION_NAME", raising=False)
    LAST_CHECKS.clear()
    variables, shown = {"math": math, **vars(autograder)}, []
    monkeypatch.setattr("IPython.display.display", lambda bundle, raw: shown.append(bundle))

    def run(source):
        shown.clear()
        exec(source, variables)
        return shown[-1]["text/plain"] if shown else ""

    return run


@pytest.mark.parametrize("path", curriculum_notebooks(), ids=lambda path: path.stem)
def test_a_fresh_lesson_has_all_open_and_its_links_and_score(path):
    lesson, progress = course_lessons()[path.stem], read_progress(path)
    assert [(item.name, item.worth) for item in progress.items] == [
        (item.name, item.points) for item in lesson.items
    ]
    assert not progress.is_begun and not any(item.is_done for item in progress.items)
    sources = [cell.source for cell in lesson.cells]
    scores = [n for n, source in enumerate(sources) if "show_lesson_score(" in source]
    assert sources[1] == LINKS and len(scores) == bool(lesson.items)
    for score in scores:
        assert all(item.cell < score for item in lesson.items)
        assert not any(source.startswith("## Appendix") for source in sources[:score])
    assert lesson.is_personal == any("recall_student_id(" in source for source in sources)


def test_every_link_in_the_folder_leads_to_a_file(folder):
    folder.init()
    for path in folder.path.glob("*.md"):
        links = re.findall(r"\](?:\(|: )([^)\s#]+)", path.read_text(encoding="utf-8"))
        assert [to for to in links if "://" not in to and not (folder.path / to).exists()] == []


def test_the_page_follows_the_saved_notebooks(folder):
    assert "Start with [00 " in page(folder)
    notebook, (first, second, *_) = folder.read(STEM), LESSON.tasks
    scored(notebook, first, first.points)
    scored(notebook, second, 0.25)
    notebook.cells.insert(LESSON.marked_by_hand[-1].cell + 1, new_markdown_cell("In my own cell."))
    folder.save(STEM, notebook)
    text, worth = page(folder), sum(task.points for task in LESSON.tasks)
    assert f"| {first.points + 0.25:g} of {worth:g} points | 1 of " in text
    assert re.search(rf"You stopped in \[03 .*Go on with .*{STEM}.ipynb#cell-id=", text)

    other = folder.read("00_start_here")
    for task in course_lessons()["00_start_here"].tasks:
        scored(other, task, task.points)
    folder.save("00_start_here", other)
    os.utime(folder.path / f"{STEM}.ipynb", (0, 0))
    assert re.search(r"You stopped in \[00 .*It is finished. Go on with \[01 ", page(folder))


def test_a_students_own_progress_file_is_not_written_over(folder):
    folder.init()
    (folder.path / "progress.md").write_text("my diary")
    assert page(folder) == "my diary"


def test_on_a_hub_each_lessons_folder_gets_the_pages(tmp_path):
    for lesson in curriculum_notebooks()[:2]:
        (saved := tmp_path / lesson.stem / lesson.name).parent.mkdir()
        saved.write_bytes(lesson.read_bytes())
    refresh_pages(os_path=str(saved))
    first = curriculum_notebooks()[0]
    assert f"(../{first.stem}/{first.name})" in saved.with_name("progress.md").read_text()
    assert (tmp_path / first.stem / "glossary.md").exists()


def test_the_score_follows_the_last_check_and_notices_an_unchecked_change(run):
    score, check = 'show_lesson_score("00_start_here")', 'check("start_here.nodes_for_peak")'
    assert "tasks: 0 of " in run(score) and "not answered yet" in run(score)
    run(f"def nodes_for_peak(peak, capacity): return math.ceil(peak / capacity)\n{check}")
    assert "tasks: 1 of " in run(score)
    run("def nodes_for_peak(peak, capacity): return 1")
    assert "tasks: 0 of " in run(score) and "has not been run on this answer" in run(score)


def test_the_score_names_blank_written_answers_and_needs_no_saved_notebook(run, folder):
    score = f'show_lesson_score("{STEM}")'
    assert run(score).count("still blank") == len(LESSON.marked_by_hand)
    notebook, solved = folder.read(STEM), {cell.id: cell for cell in solved_notebook(STEM).cells}
    for cell in notebook.cells:
        cell.source = solved[cell.id].source
    folder.save(STEM, notebook)
    assert "still blank" not in run(score)
    (folder.path / f"{STEM}.ipynb").write_text("{")
    assert f"0 of {sum(task.points for task in LESSON.tasks):g} points" in run(score)


def test_the_score_and_the_id_need_no_notebook_library(tmp_path):
    code = (
        "import sys; sys.modules.update(IPython=None, nbformat=None, pandas=None)\n"
        "import autograder; del sys.modules['IPython']\n"
        "autograder.show_lesson_score('00_start_here'); autograder.recall_student_id('09_the_plan')"
    )
    ran = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert ran.stderr == "" and "Still open" in ran.stdout and "is blank" in ran.stdout


def test_outside_jupyterlab_an_id_is_warned_of_but_never_taken_from_another_file(run, folder):
    """Or stock nbgrader would mark a notebook under an id that the batch grader cannot see."""
    recall = f"recall_student_id('{PERSONAL[1]}')"
    assert "is blank" in run(f"STUDENT_ID = ' '\n{recall}")
    notebook = folder.read(PERSONAL[0])
    for cell in notebook.cells:
        cell.source = cell.source.replace('STUDENT_ID = ""', 'STUDENT_ID = "ada#7"')
    folder.save(PERSONAL[0], notebook)
    said = run(f"STUDENT_ID = ''\n{recall}\nassert STUDENT_ID == ''")
    assert "is blank" in said and "`ada#7`" in said
    assert run(f"STUDENT_ID = 'ADA #7'\n{recall}") == ""
    assert "has another" in run(f"STUDENT_ID = 'ada#8'\n{recall}")


def test_after_the_warm_up_a_new_process_compiles_nothing():
    subprocess.run([sys.executable, "-m", "gpuplan.lab.warm_up"], check=True)
    code = """
import numpy as np
from gpuplan.lessons import start_here
from gpuplan.readers.nodes import load_node
from gpuplan.simulator import arrivals, fleet, prefixes, serving

start_here.sliders(1.3, 200)
requests = arrivals.request_table(np.arange(3), 600, 20).assign(hash_ids=[[1, 2]] * 3)
cached = prefixes.Prefixes.of(requests)
serving.simulate(requests, load_node("h100-8b-bf16"), nodes=2, prefixes=cached)
assert len(fleet.run.stats.cache_hits) == 2 and not fleet.run.stats.cache_misses
"""
    subprocess.run([sys.executable, "-c", code], check=True)
