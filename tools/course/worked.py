"""A lesson's worked solutions, as the plain data in curriculum/worked/."""

import json
import re
from collections.abc import Iterator

from nbformat import NotebookNode

from autograder.checking.worked import FOLDER_NAME
from tools.course.cells import SOLUTION, checked_task_id, is_written, worked_cells
from tools.course.generate import solved_notebook
from tools.course.layout import CURRICULUM

WORKED = CURRICULUM / FOLDER_NAME
_MARK = re.compile(r"^[ \t]*### (BEGIN|END) SOLUTION\n?", re.MULTILINE)


def write_worked(stem: str) -> None:
    path = WORKED / f"{stem}.json"
    if text := _text(stem):
        WORKED.mkdir(exist_ok=True)
        path.write_bytes(text.encode())
    else:
        path.unlink(missing_ok=True)


def are_current(stem: str) -> bool:
    path = WORKED / f"{stem}.json"
    return (path.read_text(encoding="utf-8") if path.exists() else "") == _text(stem)


def worked_solutions(solved: NotebookNode) -> Iterator[tuple[str, dict[str, str]]]:
    """By name: each one's `kind`, its Python `code` or Markdown `text`, and its `reasoning`."""
    marked = {c.metadata.nbgrader.grade_id: c for c in solved.cells if "nbgrader" in c.metadata}
    for name, worked in worked_cells(solved.cells):
        cell = marked[name]
        if checked_task_id(cell):
            kind, cell = "task", marked[f"{name}-answer"]
        else:
            kind = "written" if is_written(cell) else "plot"
        if cell.cell_type == "code":
            answer = {"code": _MARK.sub("", cell.source).strip()}
        else:
            answer = {"text": "\n".join(SOLUTION.findall(cell.source))}
        yield name, {"kind": kind, **answer, "reasoning": worked.source}


def _text(stem: str) -> str:
    solutions = dict(worked_solutions(solved_notebook(stem)))
    return json.dumps(solutions, indent=1, ensure_ascii=False) + "\n" if solutions else ""
