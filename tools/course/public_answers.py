"""Checksums of model answers and weak samples, by which the grader tells if one is pasted in."""

import re
from collections.abc import Iterator

from nbformat import NotebookNode

from autograder.grading.copying import (
    LONG_RUNS,
    PUBLIC_ANSWERS,
    RUN_WORDS,
    runs_of,
    without_comments,
)
from tools.course.cells import SOLUTION, worked_cells
from tools.course.generate import solved_notebook

WEAK_RUNS = 3  # a weak sample is short, but it is prose, which no two people write alike


def write_public_answers(stem: str) -> None:
    (PUBLIC_ANSWERS / f"{stem}.txt").write_bytes(_text(stem).encode())


def are_current(stem: str) -> bool:
    path = PUBLIC_ANSWERS / f"{stem}.txt"
    return path.exists() and path.read_text() == _text(stem)


def _text(stem: str) -> str:
    """Lines stay once written, since an earlier release's solutions are public too."""
    path = PUBLIC_ANSWERS / f"{stem}.txt"
    earlier = path.read_text().splitlines() if path.exists() else []
    lines = dict.fromkeys([*earlier, *_lines(solved_notebook(stem))])
    return "".join(f"{line}\n" for line in lines)


def _lines(solved: NotebookNode) -> Iterator[str]:
    for cell in solved.cells:
        answer = "\n".join(SOLUTION.findall(cell.source))
        runs = runs_of(without_comments(answer) if cell.cell_type == "code" else answer, RUN_WORDS)
        if len(runs) >= LONG_RUNS:
            yield " ".join([cell.metadata.nbgrader.grade_id.removesuffix("-answer"), *runs])
    for name, worked in worked_cells(solved.cells):
        weak = worked.source.partition("**A weak answer.**")[2].partition("**What it misses.**")[0]
        runs = runs_of("\n".join(re.findall(r"^>.*", weak, re.MULTILINE)), RUN_WORDS)
        if len(runs) >= WEAK_RUNS:
            yield " ".join([name, *runs])
