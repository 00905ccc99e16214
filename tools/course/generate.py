"""A lesson's two notebooks, solved and blank, from its one source."""

import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from html import escape

import jupytext
import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_notebook
from nbgrader.preprocessors import (
    CheckCellMetadata,
    ClearOutput,
    ClearSolutions,
    ComputeChecksums,
    LockCells,
)

from autograder.checking.task import Task
from autograder.checking.worked import ASK
from autograder.exercises import find_task
from gpuplan.student.editions import METADATA_KEY, Edition
from tools.course.cells import DOLLAR, SOLUTION, checked_task_id, for_students, worked_cells
from tools.course.furniture import TEXT_STUB, furnished
from tools.course.layout import CURRICULUM, SOLUTIONS

KERNEL = {"name": "python3", "display_name": "Python 3 (ipykernel)", "language": "python"}


def solved_notebook(stem: str) -> NotebookNode:
    """The source as a notebook, with nbgrader's marks and each task's points and hints."""
    written = jupytext.read(SOLUTIONS / f"{stem}.py", fmt="py:percent").cells
    for cell in written:
        cell.metadata = _metadata(cell)
        if cell.cell_type == "markdown":
            cell.source = cell.source.replace(r"\$", DOLLAR)
    cells = furnished(list(_with_help(stem, written)), stem)
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"  # jupytext's ids are random
    metadata = {"kernelspec": KERNEL, "language_info": {"name": "python"}}
    return new_notebook(cells=cells, metadata=metadata)


def blank_notebook(solved: NotebookNode) -> NotebookNode:
    """What students get: no answers, worked or bare, and no cell that holds prose to the code."""
    notebook = deepcopy(solved)
    notebook.cells = list(filter(for_students, notebook.cells))
    clear = ClearSolutions(
        code_stub={
            "python": "# Your code here, in place of the next line.\nraise NotImplementedError"
        },
        text_stub=TEXT_STUB,
    )
    for step in (LockCells(), clear, ClearOutput(), ComputeChecksums(), CheckCellMetadata()):
        notebook, _ = step.preprocess(notebook, {})
    notebook.metadata[METADATA_KEY] = Edition.of(notebook.cells).to_json()
    return notebook


def curriculum_text(stem: str) -> str:
    return nbformat.writes(blank_notebook(solved_notebook(stem))) + "\n"


def write_curriculum(stem: str) -> None:
    (CURRICULUM / f"{stem}.ipynb").write_bytes(curriculum_text(stem).encode())


def _metadata(cell: NotebookNode) -> NotebookNode:
    """nbgrader's marks follow from the cell itself, so that points are stated once."""
    metadata = {"tags": cell.metadata.tags} if "tags" in cell.metadata else {}
    if task_id := checked_task_id(cell):
        task = find_task(task_id)
        marks = {"grade_id": task.name, "grade": True, "locked": True, "points": task.points}
    elif "manual" in cell.metadata:
        name, points = cell.metadata.manual, cell.metadata.points
        marks = {"grade_id": name, "grade": True, "solution": True, "points": points}
    elif SOLUTION.search(cell.source):
        name = re.findall(r"^def (\w+)", cell.source, re.MULTILINE)[-1]
        marks = {"grade_id": f"{name}-answer", "solution": True}
    else:
        return nbformat.from_dict(metadata)
    unmarked = {"grade": False, "solution": False, "locked": False, "task": False}
    return nbformat.from_dict(metadata | {"nbgrader": unmarked | marks | {"schema_version": 3}})


def _with_help(stem: str, cells: Sequence[NotebookNode]) -> Iterator[NotebookNode]:
    """The cells, with each task's hints, and a note on how to ask for each worked solution."""
    unoffered, lesson = dict(worked_cells(cells)), stem.partition("_")[2]
    for cell in cells:
        for name in (name for name, one in unoffered.items() if one is cell):
            offer = _offer("A model answer, with comments", f"{lesson}.{name}")
            yield new_markdown_cell(offer, metadata={"tags": ["hints"]})
        yield cell
        if task_id := checked_task_id(cell):
            task = find_task(task_id)
            is_worked = unoffered.pop(task.name, None)
            yield _hints_cell(task, _offer("Still stuck?", task_id) if is_worked else "")


def _offer(summary: str, answer_id: str) -> str:
    """A class has the same notebooks as everyone, so this is true with or without the solutions."""
    return (
        f"<details><summary>{summary}</summary><p>To ask for the worked solution, run this line in "
        "a new cell. In a class, your instructor decides whether it is included.</p>"
        f"<pre><code>{ASK.format(answer_id)}</code></pre></details>"
    )


def _hints_cell(task: Task, offer: str) -> NotebookNode:
    """Each hint is folded inside the one before, and the offer inside the last."""
    folded = offer
    for number, hint in reversed(list(enumerate(task.hints, start=1))):
        text = re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(hint, quote=False))
        summary = f"Hint {number} of 3"
        if number == 1:
            points = "1 point" if task.points == 1 else f"{task.points:g} points"
            summary += f" (the task is worth {points})"
        folded = f"<details><summary>{summary}</summary><p>{text}</p>{folded}</details>"
    return new_markdown_cell(folded, metadata={"tags": ["hints"]})
