"""`gpuplan init --update`, from the notebooks of 0.1.0 and from editions made for the purpose."""

import json
import random
import re
from copy import deepcopy

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from nbgrader.preprocessors import CheckCellMetadata

from autograder.grading.batch import Options, grade_class
from autograder.grading.lessons import course_lessons, past_editions
from autograder.grading.sandbox.confine import why_unavailable
from gpuplan.resources import curriculum_notebooks
from gpuplan.student.editions import FIRST_RELEASE, Edition
from gpuplan.student.merging import KEPT, merged
from tools.course.released import released_notebooks

RELEASED = [stem for release, stem in released_notebooks() if release == "0.1.0"]


def handed_out(stem):
    return nbformat.reads(past_editions(stem)[-1].content.decode(), as_version=4)


def lines_of(notebook):
    return {line.strip() for cell in notebook["cells"] for line in cell["source"].split("\n")}


def cell_with(notebook, text):
    return next(cell for cell in notebook["cells"] if text in cell["source"])


def assert_nbgrader_can_read(path):
    raw = json.loads(path.read_bytes())
    assert len({cell["id"] for cell in raw["cells"]}) == len(raw["cells"])
    notebook = nbformat.from_dict(raw)
    nbformat.validate(notebook)
    CheckCellMetadata().preprocess(notebook, {})


def test_the_digests_of_the_first_release_are_those_of_its_notebooks():
    kept = json.loads(FIRST_RELEASE.read_bytes())
    assert kept == {stem: Edition.of(handed_out(stem).cells).to_json() for stem in RELEASED}


def test_untouched_lessons_become_todays_and_a_second_update_changes_nothing(folder):
    for stem in RELEASED:
        folder.save(stem, handed_out(stem))
    before = folder.files()
    assert f"An update is due for {len(RELEASED)} of your lessons" in folder.init()
    assert before.items() <= folder.files().items()
    assert "An update is due" in (folder.path / "progress.md").read_text()

    assert "Carried over" not in folder.init("--update")
    for lesson in curriculum_notebooks():
        assert folder.read(lesson.stem) == nbformat.read(lesson, as_version=4)
    (earlier,) = (folder.path / "earlier").iterdir()
    assert {folder.path / path.name: path.read_bytes() for path in earlier.iterdir()} == before
    after = folder.files()
    assert "nothing to update" in folder.init("--update") and "is due" not in folder.init()
    assert folder.files() == after


def test_the_grader_gives_the_old_tasks_the_same_marks(folder, solved_in_the_first_release):
    """Each lesson has its first task undone, and all the others solved."""
    if cause := why_unavailable():
        pytest.skip(f"students' code cannot be confined here: {cause}")
    for stem in RELEASED:
        notebook, blank = solved_in_the_first_release(stem), past_editions(stem)[-1]
        if len(blank.tasks) > 1:
            cell_with(
                notebook, f"def {blank.tasks[0].name}("
            ).source += f"\n\n{blank.tasks[0].name} = lambda *given, **named: -1"
        for cell in notebook.cells:
            cell.source = cell.source.replace('STUDENT_ID = ""', 'STUDENT_ID = "ada7"')
        for item in blank.marked_by_hand:  # plots are slow, and earn no marks here
            notebook.cells[item.cell].source = blank.cells[item.cell].source
        folder.save(stem, notebook)
    download = folder.path.parent / "download"
    for student in ("before", "after"):
        (download / student).mkdir(parents=True)
        for stem in RELEASED:
            name = f"{stem}.ipynb"
            (download / student / name).write_bytes((folder.path / name).read_bytes())
        folder.init("--update")

    secret = folder.path / "secret"
    secret.write_text("the-class-secret-0123456789")
    results = grade_class(download, download.parent / "out", Options(secret=secret)).results
    records = {(result.student.id, result.stem): result for result in results}
    for stem in RELEASED:
        before, after = records["before", stem], records["after", stem]
        assert after.lesson == course_lessons()[stem]
        assert before.lesson.items == past_editions(stem)[-1].items
        assert after.record.student_id == before.record.student_id
        old = {task.name: before.record.marks[task.name].points for task in before.lesson.tasks}
        assert {name: after.record.marks[name].points for name in old} == old
        assert any(old.values()) or not old


def scribbled_on(notebook, rng):
    """Edit, add, copy, delete and move cells at random."""
    cells = notebook.cells
    for number in range(15):
        at = rng.randrange(len(cells))
        cell, typed = cells[at], f"typed_{number} = {rng.random()}"
        match rng.choice(["edit", "edit", "overwrite", "add", "copy", "delete", "move", "break"]):
            case "edit":
                lines = cell.source.split("\n")
                lines.insert(rng.randrange(len(lines) + 1), typed)
                cell.source = "\n".join(lines)
            case "overwrite":
                cell.source = typed
            case "add":
                cells.insert(at, rng.choice([new_code_cell, new_markdown_cell])(typed))
            case "copy":
                cells.insert(at, deepcopy(cell))
                cells[at].id, cells[at].source = f"copy-{number}", f"{cell.source}\n{typed}"
            case "delete":
                del cells[at]
            case "move":
                cells.insert(rng.randrange(len(cells)), cells.pop(at))
            case "break":
                cell.source = cell.source.replace("def ", "def my_").replace("= ...", "= 30%")
    return notebook


@pytest.mark.parametrize("loses_metadata", [False, True])
def test_no_typed_line_is_lost(folder, solved_in_the_first_release, loses_metadata):
    rng, typed = random.Random(loses_metadata), {}
    for stem in RELEASED:
        notebook = scribbled_on(solved_in_the_first_release(stem), rng)
        for number, cell in enumerate(notebook.cells):
            cell.source = re.sub(r"(predicted\w* = )\.\.\.", rf"\g<1>{number}", cell.source)
            if loses_metadata:
                cell.id, cell.metadata = f"other-editor-{number}", {}
        typed[stem] = lines_of(notebook) - lines_of(handed_out(stem))
        folder.save(stem, notebook)
    folder.init("--update")
    for stem in RELEASED:
        assert typed[stem] and typed[stem] - lines_of(folder.read(stem)) == set()
        assert_nbgrader_can_read(folder.path / f"{stem}.ipynb")
    assert "nothing to update" in folder.init("--update")


def test_the_id_the_parameters_and_the_score_so_far_are_carried_over(folder):
    stem = "09_the_plan"
    notebook, task = handed_out(stem), past_editions(stem)[-1].tasks[0]
    for old, new in [('STUDENT_ID = ""', 'STUDENT_ID = "ada7"'), ("floor = 304", "floor = 512")]:
        cell = cell_with(notebook, old)
        cell.source = cell.source.replace(old, new)
    score = new_output("execute_result", {"text/plain": "0.5"}, execution_count=1)
    notebook.cells[task.cell].outputs = [score]
    folder.save(stem, notebook)
    folder.init("--update")
    updated = folder.read(stem)
    assert len(updated.cells) == len(course_lessons()[stem].cells)
    assert "recall_student_id" in cell_with(updated, 'STUDENT_ID = "ada7"').source
    assert cell_with(updated, "floor = 512").metadata.tags == ["parameters"]
    assert "| 0.5 of " in (folder.path / "progress.md").read_text()


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b'{"cells": [{"cell_type": "code", "sour',
        b"[]",
        b'{"cells": [7]}',
        b'{"cells": []}',
        b'{"cells": [{"cell_type": "code", "source": "x = 1"}]}',
        past_editions("05_utilization")[-1].content.replace(b'"points": ', b'"pints": '),
        past_editions("04_capacity_at_slo")[-1].content,
    ],
    ids=lambda content: str(len(content)),
)
def test_a_damaged_or_misnamed_notebook_is_left_alone_and_the_rest_are_updated(folder, content):
    folder.save("03_traffic_model", handed_out("03_traffic_model"))
    (odd := folder.path / "05_utilization.ipynb").write_bytes(content)
    said = folder.init("--update")
    assert re.search(r"05_utilization.ipynb.*left alone", said) and odd.read_bytes() == content
    assert "Updated 03_traffic_model.ipynb" in said


def test_a_lesson_that_the_handout_lacks_is_left_alone(folder, monkeypatch):
    for module in ("folder", "progress_page", "editions"):
        only_first = curriculum_notebooks()[:1]
        monkeypatch.setattr(f"gpuplan.student.{module}.curriculum_notebooks", only_first.copy)
    folder.save("03_traffic_model", handed_out("03_traffic_model"))
    before = folder.files()
    assert "is due" not in folder.init() and "nothing to update" in folder.init("--update")
    assert before.items() <= folder.files().items()
    assert len(list(folder.path.glob("*.ipynb"))) == 2


def test_notes_in_the_glossary_are_kept(folder):
    folder.init()
    (folder.path / "glossary.md").write_text("my notes")
    folder.init("--update")
    assert [path.read_text() for path in folder.path.glob("earlier/*/*")] == ["my notes"]


def lesson(*sources):
    """`# ` starts a text cell, and `def ` an answer."""
    cells = []
    for number, source in enumerate(sources):
        cell = (new_markdown_cell if source.startswith("# ") else new_code_cell)(source)
        if name := re.match(r"def (\w+)", source):
            cell.metadata.nbgrader = {"solution": True, "grade_id": name[1]}
        cells.append(cell | {"id": f"cell-{number}"})
    return new_notebook(cells=[nbformat.from_dict(cell) for cell in cells])


def carried(old, edits, new):
    mine = deepcopy(old)
    for number, source in sorted(edits.items(), reverse=True):
        if isinstance(number, int):
            mine.cells[number].source = source
        else:
            mine.cells.insert(round(number + 0.5), new_code_cell(source))
    return merged(mine, Edition.of(old.cells), new)[0]


def variables_of(notebook):
    variables = {}
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            exec(cell["source"], variables)
    return variables


FIRST, SECOND = (f"def {name}():\n    raise NotImplementedError" for name in ("first", "second"))


def test_an_answer_keeps_what_it_needs_from_cells_that_have_gone():
    old = lesson("# A", "import math\nimport re", "base = 4\nrate = base * 2\nunused = 1", FIRST)
    edits = {
        1: "import math\nimport re\nfrom statistics import *",
        3: "def first():\n    return mean([math.sqrt(rate * 2), 6])",
    }
    updated = carried(old, edits, lesson("# A", "import re\nimport json", FIRST))
    variables = variables_of(updated)
    assert variables["first"]() == 5 and "unused" not in variables


def test_a_helper_survives_a_new_order_of_tasks_and_a_new_variable_of_its_name():
    old = lesson("# A", FIRST, "# B", SECOND)
    edits = {
        0.5: "peak = 7",
        1: "def first():\n    return peak",
        3: "def second():\n    return peak",
    }
    new = lesson("# A", "# B", "peak = 'ours'", SECOND, "early = second()", FIRST)
    variables = variables_of(carried(old, edits, new))
    assert (variables["early"], variables["first"]()) == (7, 7)


def test_a_renamed_function_stays_in_its_cell_and_one_with_no_question_left_still_runs():
    old = lesson("# A", FIRST, SECOND)
    edits = {1: "def mine():\n    return 1", 2: "def second():\n    return 2"}
    updated = carried(old, edits, lesson("# A", FIRST))
    assert cell_with(updated, "def mine")["metadata"]["nbgrader"]["grade_id"] == "first"
    assert variables_of(updated)["second"]() == 2


def test_predictions_move_and_edits_with_no_place_are_set_aside_as_text():
    old = lesson("# A", "predicted_a = ...\nx = 1", "predicted_b = ...", "y = 2", "# B\nOld words.")
    edits = {
        1: "predicted_a = 12  # a guess\nx = 1",
        2: "predicted_b = 34",
        3: "y = 20",
        4: "# B\nOld words.\nMy note.",
    }
    updated = carried(old, edits, lesson("# A", "y = 2", "z = 3\npredicted_a = ...", "# B\nNew."))
    variables = variables_of(updated)
    assert (variables["predicted_a"], variables["y"]) == (12, 20) and "predicted_b" not in variables
    *_, heading, prediction, note = (cell["source"] for cell in updated["cells"])
    assert KEPT in heading and "predicted_b = 34" in prediction and note == "My note."
