"""How to tell the kinds of cell in a lesson apart."""

import re
from collections.abc import Iterator, Sequence

from nbformat import NotebookNode

SOLUTION = re.compile(r"### BEGIN SOLUTION\n(.*?)\n[ \t]*### END SOLUTION", re.DOTALL)
# Alone in its element, or JupyterLab typesets whatever lies between two prices as mathematics.
DOLLAR = r"<span>\$</span>"
TASK_HEADING = re.compile(
    r"^### Task (?P<number>\d+) · .*?(?P<warm_up>\(warm-up\))?$", re.MULTILINE
)
_CHECK = re.compile(r'check\("(\w+\.\w+)"\)')


def checked_task_id(cell: NotebookNode) -> str | None:
    """The task that a test cell checks, or None for any other cell."""
    match = cell.cell_type == "code" and _CHECK.fullmatch(cell.source.strip())
    return match[1] if match else None


def has_tag(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", ())


def for_students(cell: NotebookNode) -> bool:
    """Their copy has no worked solution, and no cell that holds the prose to the code."""
    return not (has_tag(cell, "held") or has_tag(cell, "worked"))


def is_written(cell: NotebookNode) -> bool:
    """Whether a graded cell is an answer in words, as against a check or a plotting function."""
    is_plot = re.search(r"^def ", cell.source, re.MULTILINE) and cell.cell_type == "code"
    return cell.metadata.nbgrader.solution and not is_plot


def worked_cells(cells: Sequence[NotebookNode]) -> Iterator[tuple[str, NotebookNode]]:
    """Each `worked` cell, with the name of the graded cell that it follows."""
    name = None
    for cell in cells:
        if cell.metadata.get("nbgrader", {}).get("grade"):
            name = cell.metadata.nbgrader.grade_id
        elif name and has_tag(cell, "worked"):
            yield name, cell
            name = None
        elif not (has_tag(cell, "hints") or cell.source.startswith("with with_answers():")):
            name = None


def one_line(text: str) -> str:
    """Markdown as its words are read, with no line breaks, emphasis or escapes."""
    text = re.sub(r"^> ?", "", text, flags=re.MULTILINE)
    return " ".join(text.replace("*", "").replace(DOLLAR, "$").replace("\\$", "$").split())
