"""What the generator adds to every lesson, and the two sheets that stand beside the lessons."""

import re

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from tools.course.cells import checked_task_id
from tools.course.layout import CURRICULUM, ROOT

SHEETS = ("glossary.md", "formulas.md")
LAB_ONLY = "lab-only"  # the tag of a cell that means nothing in the book
SCORE_HEADING = "## Your score"
LINKS = "[Your progress](progress.md) · [Glossary](glossary.md) · [Formula sheet](formulas.md)"
TEXT_STUB = "*Click here, press Enter, and replace this line with your answer.*"


def furnished(cells: list[NotebookNode], stem: str) -> list[NotebookNode]:
    """Links under the opening, one id for the whole course, and the score before any appendix."""
    for cell in cells:
        if cell.cell_type == "code" and re.search(r"^STUDENT_ID = ", cell.source, re.MULTILINE):
            cell.source += f"\n\n{_call('recall_student_id', stem)}"
    end = next((n for n, c in enumerate(cells) if c.source.startswith("## Appendix")), len(cells))
    links, *closing = (
        new_markdown_cell(LINKS),
        new_markdown_cell(f"{SCORE_HEADING}\n\nRun the next cell to see what is still open."),
        new_code_cell(_call("show_lesson_score", stem)),
        new_markdown_cell(LINKS),
    )
    for cell in (links, *closing):
        cell.metadata.tags = [LAB_ONLY]
    if not any(map(checked_task_id, cells)):
        closing = closing[-1:]  # there is nothing to score
    return [cells[0], links, *cells[1:end], *closing, *cells[end:]]


def sheet_text(name: str) -> str:
    """A page of docs/ as it reads beside the lessons."""
    return (ROOT / "docs" / name).read_text(encoding="utf-8").replace("../curriculum/", "")


def write_sheets() -> None:
    for name in SHEETS:
        (CURRICULUM / name).write_bytes(sheet_text(name).encode())


def stale_sheets() -> list[str]:
    shipped = {path.name: path.read_text(encoding="utf-8") for path in CURRICULUM.glob("*.md")}
    stale = [name for name in SHEETS if shipped.get(name) != sheet_text(name)]
    return [f"curriculum/{name} is out of date: run `make curriculum`" for name in stale]


def _call(function: str, stem: str) -> str:
    return f'from autograder import {function}\n\n{function}("{stem}")'
