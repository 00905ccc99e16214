"""A lesson's score and what is still open in it, for its last cell."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from autograder.checking.notebook import (
    LAST_CHECKS,
    PASSED,
    WAITING,
    notebook_namespace,
    show_box,
)
from gpuplan.errors import InputError
from gpuplan.student.progress import Item, Progress, read_progress, score_text, written_text


def show_lesson_score(stem: str) -> None:
    """Add up the last result of each check, and list what is open."""
    saved = saved_lesson(stem)
    items = saved.items if saved and saved.items else _tasks(stem)
    namespace = notebook_namespace()
    items = [_as_last_checked(item, stem, namespace) for item in items]
    lines = []
    if any(item.is_checked for item in items):
        lines.append(f"Checked tasks: {score_text(items)}.")
    if written := written_text(items):
        lines.append(f"Written answers and plots: {written} done. They go by their rubrics.")
    still_open = [item for item in items if not item.is_done]
    if still_open:
        lines += ["Still open:", *(f"• {item.title}: {item.state}" for item in still_open)]
    if not saved:
        lines.append("Written answers and plots are not counted: the saved notebook was not found.")
    elif any(not item.is_checked for item in still_open):
        lines.append("If you have just written one, save the notebook and run this cell again.")
    elif not still_open:
        lines.append("Nothing is open: this lesson is finished.")
    show_box(lines, WAITING if still_open else PASSED)


def saved_lesson(stem: str) -> Progress | None:
    """This notebook as last saved. JupyterLab tells a kernel its file, which may be renamed."""
    for name in (Path(os.environ.get("JPY_SESSION_NAME", "")).name, f"{stem}.ipynb"):
        with suppress(InputError, OSError):
            return read_progress(Path(name).absolute())
    return None


def _tasks(stem: str) -> list[Item]:
    from autograder.exercises import tasks_of  # slow to import

    return [
        Item(task.name, f"`{task.name}`", task.points, True) for task in tasks_of(stem).values()
    ]


def _as_last_checked(item: Item, stem: str, namespace: Mapping[str, Any]) -> Item:
    """A check in this kernel is newer than the one in the saved notebook."""
    last = LAST_CHECKS.get(f"{stem.partition('_')[2]}.{item.name}")
    if not item.is_checked or last is None:
        return item
    if namespace.get(item.name) is not last.function:
        return replace(item, points=None, is_answered=True)
    return replace(item, points=last.points, is_answered=last.answered)
