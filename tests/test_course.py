"""The checks that `make check` runs on lessons can fail, and `gpuplan init` loses nothing."""

import re
from dataclasses import replace

import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from typer.testing import CliRunner

from autograder.exercises.start_here import NODES_FOR_PEAK
from gpuplan.commands import app
from gpuplan.published import Claim
from gpuplan.resources import curriculum_notebooks
from gpuplan.widgets.tables import Table, beside_published
from tools.course import faults
from tools.course.cells import checked_task_id
from tools.course.generate import blank_notebook, curriculum_text, solved_notebook
from tools.course.layout import lesson_stems
from tools.course.tables import write_tables
from tools.course.times import estimated_minutes, stated_minutes
from tools.course.witness import RECORD_MIME

LESSON = "00_start_here"


def showing(bundle):
    return new_code_cell(outputs=[new_output("display_data", data=bundle)])


def record(said=(), marks="abcd", note=""):
    """`marks` has a letter for what is drawn at each corner of two sliders."""
    controls = [{"name": n, "label": n, "start": 0, "stops": [0, 1]} for n in ("alpha", "floor")]
    corners = [
        {"settings": {"alpha": n // 2, "floor": n % 2}, "title": "", "note": note, "marks": mark}
        for n, mark in enumerate(marks)
    ]
    sliders = [{"controls": controls, "corners": corners, "experiments": []}]
    return showing({RECORD_MIME: {"said": list(said), "tried": [], "sliders": sliders}})


def run_with(*outputs, finished=True):
    cell = next(filter(checked_task_id, solved_notebook(LESSON).cells))
    cell.outputs = list(outputs)
    return new_notebook(cells=[cell, record()] if finished else [cell])


def score(text):
    return new_output("execute_result", data={"text/plain": text})


def test_generation_repeats_byte_for_byte():
    assert curriculum_text(LESSON) == curriculum_text(LESSON)


def test_a_sound_run_has_no_fault():
    assert not list(faults.run_faults(run_with(score("1.0")), solved=True))
    assert not list(faults.content_faults(run_with()))


@pytest.mark.parametrize(
    ("outputs", "solved", "finished", "fault"),
    [
        ([score("0.75")], True, True, "scores 0.75 of 1"),
        ([score("1.0")], False, True, "scores 1.0 of 1"),
        ([], False, True, "scores 1.0 of 1"),
        ([score("0.0")], False, True, "does not say that it is unanswered"),
        ([score("1.0")], True, False, "last cell did not run"),
        ([new_output("stream", name="stderr", text="oh")], True, True, "wrote to stderr"),
        ([new_output("error", ename="Oh", evalue="", traceback=[])], True, True, "raised Oh"),
    ],
)
def test_a_bad_run_is_caught(outputs, solved, finished, fault):
    notebook = run_with(*outputs, finished=finished)
    assert fault in next(faults.run_faults(notebook, solved=solved))


@pytest.mark.parametrize(
    ("cell", "fault"),
    [
        (record([{"phrase": "needs 21 nodes", "values": [19]}]), "but the code gives"),
        (record([{"phrase": "needs 19 nodes", "values": [19]}]), "no longer says"),
        (record(marks="abab"), "'alpha' does not move"),
        (record(marks="aabb"), "'floor' does not move"),
        (record(note="The mean is nan tokens"), "mean is nan"),
        (
            showing(
                beside_published("t", [Claim("n", "21", 19)], "formula", "")._repr_mimebundle_()
            ),
            "has drifted",
        ),
    ],
)
def test_bad_content_is_caught(cell, fault):
    notebook = new_notebook(cells=[new_markdown_cell("It needs\n**21** nodes."), cell])
    assert fault in next(faults.content_faults(notebook))


@pytest.mark.parametrize("text", ["4,999", "46.4%", "3–7", "−15", "$4"])
def test_display_text_in_a_csv_is_caught(text):
    table = Table(pd.DataFrame({"Value": ["-1.5", "α 2", text]}), "formula", "", name="t")
    (fault,) = faults.content_faults(new_notebook(cells=[showing(table._repr_mimebundle_())]))
    assert repr(text) in fault


def test_the_csv_holds_numbers_and_the_page_their_formatting(tmp_path):
    claims = [
        Claim("Mean", "4,999", 4999.25),
        Claim("Fall", "−46.4%", -0.4641, spread=(-0.5, -0.4)),
        Claim("Peak", "around 1.2", 1.281, corrected="1.28", why="between rows"),
    ]
    table = beside_published("t", claims, "formula", "")
    cells = [new_markdown_cell("# 99"), showing(table._repr_mimebundle_())]
    write_tables({"99": new_notebook(cells=cells)}, {}, tmp_path)
    assert (tmp_path / "t.csv").read_text().splitlines()[1:] == [
        "Mean,4999,4999.25,matches,,,,",
        "Fall,-0.464,-0.4641,inside the simulated spread,-0.5,-0.4,,",
        "Peak,1.2,1.281,corrected: between rows,,,1.28,around 1.2",
    ]
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert "<td>4,999</td>" in page and "<td>-46.4% (-50.0% to -40.0%)</td>" in page


def revised_lesson():
    def text(source, *tags):
        return new_markdown_cell(source, metadata={"tags": list(tags)})

    def graded(cell, name, solution):
        cell.metadata.nbgrader = {"grade": True, "grade_id": name, "solution": solution}
        return cell

    commentary = "**Why it is strong.** A\n\n**A weak answer.**\n\n> B\n\n**What it misses.** C"
    return {
        "opening": text("# 99\n\nAllow about 40\nminutes. " + "word " * 290),
        "figure": showing({"text/html": "<figure><img></figure>"}),
        "first": text("### Task 1 · Easy (warm-up)"),
        "check": graded(new_code_cell('check("a.easy")'), "easy", solution=False),
        "hints": text("word " * 3000, "hints"),
        "worked": text("word " * 3000, "worked"),
        "second": text("### Task 2 · Hard"),
        "other check": graded(new_code_cell('check("a.hard")'), "hard", solution=False),
        "other worked": text("So.", "worked"),
        "sliders": new_code_cell("show.sliders(alpha, floor)"),
        "prediction": new_code_cell("reveal(guess, 1)"),
        "written": graded(text("**Your answer**"), "why", solution=True),
        "commentary": text(commentary, "worked"),
        "appendix": text("## Appendix\n\n" + "word " * 3000),
        "table": new_code_cell("show.table()"),
    }


def test_a_lesson_in_the_revised_form_has_no_fault_and_its_time_adds_up():
    notebook = new_notebook(cells=list(revised_lesson().values()))
    assert not list(faults.form_faults("99", notebook))
    assert sum(estimated_minutes(notebook).values()) == pytest.approx(
        2 + 1 + 5 + 12 + 4 + (1 + 2) + 15, abs=0.1
    )


@pytest.mark.parametrize(
    ("name", "source", "fault"),
    [
        ("worked", None, "easy needs a `worked` cell"),
        ("commentary", None, "why needs a `worked` cell"),
        ("commentary", "**Why it is strong.** A", "needs paragraphs"),
        ("other check", None, "follows no check"),
        ("second", "### Task 3 · Hard", "in order, not [1, 3]"),
        ("second", "### Task 2 · Hard (warm-up)", "2 of its 2 tasks are warm-ups"),
        ("figure", None, "no figure"),
        ("opening", "It takes about 30 minutes.", "is 30, but the whole lesson takes 40"),
        ("opening", "It is quick.", "should say"),
    ],
)
def test_a_lapse_from_the_form_is_caught(name, source, fault):
    cells = revised_lesson()
    if source:
        cells[name].source = source
    else:
        del cells[name]
    assert fault in next(faults.form_faults("99", new_notebook(cells=list(cells.values()))))


def test_a_leaked_answer_is_caught():
    solved = solved_notebook(LESSON)
    blank = blank_notebook(solved)
    assert not list(faults.leaks(solved, blank))
    blank.cells.append(new_markdown_cell("Try `math.ceil(peak_rps / capacity_rps)`."))
    assert "a line of an answer" in next(faults.leaks(solved, blank))


def test_a_task_whose_answer_fails_its_own_judge_is_caught():
    def verify(result, peak_rps, capacity_rps):
        return "never right"

    assert "a right method fails" in next(
        faults.task_faults(replace(NODES_FOR_PEAK, verify=verify))
    )


def test_init_adds_what_is_missing_and_overwrites_nothing(tmp_path):
    folder = tmp_path / "my 'course'"
    folder.mkdir()
    mine = folder / f"{LESSON}.ipynb"
    mine.write_text("my answers")
    assert CliRunner().invoke(app, ["init", str(folder)]).exit_code == 0
    assert mine.read_text() == "my answers"
    for lesson in curriculum_notebooks()[1:]:
        assert (folder / lesson.name).read_bytes() == lesson.read_bytes()


def test_lesson_00_adds_up_the_times_that_the_lessons_state():
    minutes = {stem[:2]: stated_minutes(solved_notebook(stem)) for stem in lesson_stems()}
    text = " ".join(" ".join(c.source for c in solved_notebook("00_start_here").cells).split())
    core = ["00", *re.findall(r"\| \[(\d\d) [^|]+\|[^|]+\| core", text)]
    part_two = [number for number in minutes if number >= "14"]
    stated_hours = map(int, re.findall(r"comes to about (\d+) hours", text))
    for hours, numbers in zip(stated_hours, (core, part_two), strict=True):
        assert sum(minutes[number] for number in numbers) / 60 == pytest.approx(hours, abs=1)
