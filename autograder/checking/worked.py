"""Worked solutions: shown to a student who asks, and kept from code that is being graded."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

FOLDER_NAME = "worked"  # in curriculum/, with one JSON file for each lesson
ASK = 'from autograder import worked_solution; worked_solution("{}")'
READS_SOLUTIONS = "It reads the file of worked solutions. Write the steps yourself."
NOT_INCLUDED = (
    "This copy of the course has no worked solution for `{}`. An instructor may hold them back "
    "until the work is handed in. Meanwhile, try the example in the task by hand, or show your "
    "instructor or a classmate what you have so far."
)
_IN_FOLDER = re.compile(rf"[\\/]curriculum[\\/]{FOLDER_NAME}[\\/]")
_seals: list[list[str]] = []  # for each block that is being graded, the files that it tried


def worked_solution(answer_id: str) -> None:
    """Show how a task, plot or written answer is done, and why. Its hints give the id."""
    if _seals:
        return
    lesson, _, name = answer_id.partition(".")
    paths = [path for path in worked_folder().glob("*.json") if path.stem[3:] == lesson]
    solutions = json.loads(paths[0].read_text(encoding="utf-8")) if paths else {}
    if name in solutions:
        _show(as_markdown(solutions[name]))
    elif solutions:
        known = ", ".join(f"`{lesson}.{other}`" for other in solutions)
        _show(f"There is no worked solution named `{answer_id}`. This lesson has {known}.")
    else:
        _show(NOT_INCLUDED.format(answer_id))


def worked_folder() -> Path:
    return Path(str(files("gpuplan.curriculum"))) / FOLDER_NAME


def seal() -> list[str]:
    """From here on, opening a worked solution fails. Each attempt is added to the list returned."""
    _watch_files()
    _seals.append([])
    return _seals[-1]


@contextmanager
def sealed() -> Iterator[list[str]]:
    attempts = seal()
    try:
        yield attempts
    finally:
        _seals.pop()


@cache
def _watch_files() -> None:
    """Only once, since Python cannot take an audit hook off again."""

    def watch(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _seals and not isinstance(arguments[0], int):
            path = os.path.realpath(os.fsdecode(arguments[0]))
            if _IN_FOLDER.search(path):
                _seals[-1].append(path)
                raise PermissionError("code that is being graded cannot read a worked solution")

    sys.addaudithook(watch)


def as_markdown(solution: dict[str, str]) -> str:
    title = "A strong answer" if solution["kind"] == "written" else "A worked solution"
    answer = solution.get("text") or f"```python\n{solution['code']}\n```"
    return f"**{title}**\n\n{answer}\n\n{solution['reasoning']}"


def _show(markdown: str) -> None:
    if "IPython" not in sys.modules:  # a script or a browser, which has no notebook to draw in
        print(markdown)
        return
    from IPython.display import display

    display({"text/plain": markdown, "text/markdown": markdown}, raw=True)


# Stock nbgrader runs the whole notebook with the instructor's copy, and returns what it shows.
if os.environ.get("NBGRADER_EXECUTION") == "autograde":
    seal()
