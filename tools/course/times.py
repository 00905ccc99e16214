"""How long a lesson takes a student: an estimate by formula, to which its opening is held."""

import re
from collections import Counter

from nbformat import NotebookNode

from tools.course.cells import TASK_HEADING, checked_task_id, for_students, has_tag

WORDS_A_MINUTE = 150
MINUTES = {"cells": 1, "predictions": 2, "sliders": 4, "warm-ups": 5, "tasks": 12, "written": 15}
_APPENDIX = re.compile(r"^#+ Appendix", re.MULTILINE)


def estimated_minutes(solved: NotebookNode) -> dict[str, float]:
    """The minutes that each kind of work takes, up to the appendix."""
    counts: Counter[str] = Counter()
    words = 0
    for cell in filter(for_students, solved.cells):
        marks = cell.metadata.get("nbgrader", {})
        if marks.get("solution"):
            counts["written"] += marks["grade"]  # a task is counted by its heading
        elif cell.cell_type == "code" and not checked_task_id(cell):
            has_sliders = re.search(r"\bshow\.\w*sliders\w*\(", cell.source)
            counts["sliders" if has_sliders else "cells"] += 1
            counts["predictions"] += len(re.findall(r"\breveal\(", cell.source))
        elif cell.cell_type == "markdown" and not has_tag(cell, "hints"):
            prose, *appendix = _APPENDIX.split(cell.source)
            words += _words(prose)
            counts.update(
                "warm-ups" if h["warm_up"] else "tasks" for h in TASK_HEADING.finditer(prose)
            )
            if appendix:
                break
    return {"prose": words / WORDS_A_MINUTE} | {k: counts[k] * each for k, each in MINUTES.items()}


def stated_minutes(solved: NotebookNode) -> int | None:
    """The first "about N minutes" in the opening cell."""
    first_prose = next(cell for cell in solved.cells if cell.cell_type == "markdown")
    opening = " ".join(first_prose.source.replace("*", "").split())
    match = re.search(r"about (\d+) minutes", opening, re.IGNORECASE)
    return int(match[1]) if match else None


def _words(prose: str) -> int:
    """
    >>> _words("<details><summary>Explain this</summary> | 1 | a peak |")
    5
    """
    return sum(
        bool(re.search(r"\w", word)) for word in re.sub(r"</?\w[^>\n]*>", " ", prose).split()
    )
