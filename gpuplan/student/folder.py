"""Making a student's folder and bringing it up to date. Each function yields what to tell them."""

import datetime as dt
import json
import os
import shutil
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from gpuplan.errors import InputError
from gpuplan.files import write_whole
from gpuplan.resources import curriculum_notebooks, curriculum_sheets
from gpuplan.student.editions import current_edition, edition_of
from gpuplan.student.notebooks import read_notebook
from gpuplan.student.progress import course_progress, read_progress
from gpuplan.student.progress_page import outdated, write_progress_page

EARLIER = "earlier"  # the folder in which an update keeps each file that it replaces


def add_lessons(folder: Path) -> Iterator[str]:
    """Add what is missing. A notebook that is already there is never touched."""
    lessons, added = curriculum_notebooks(), 0
    for lesson in lessons:
        copy = folder / lesson.name
        if not copy.exists():
            write_whole(copy, lesson.read_bytes())
            added += 1
            continue
        try:
            read_progress(copy)
        except InputError as error:
            yield f"{error}. It was left alone. {_way_back(copy)}"
    write_pages(folder)
    if added:
        yield f"Added {added} of {len(lessons)} lessons to {folder}."


def write_pages(folder: Path) -> None:
    """What each lesson links to: the progress page, the glossary and the formula sheet."""
    for sheet in curriculum_sheets():
        if not (folder / sheet.name).exists():
            write_whole(folder / sheet.name, sheet.read_bytes())
    write_progress_page(folder)


def update_due(folder: Path, command: str) -> Iterator[str]:
    if due := outdated(course_progress(folder)):
        yield f"An update is due for {len(due)} of your lessons. It carries your work over:"
        yield f"  {command}"


def update_lessons(folder: Path) -> Iterator[str]:
    """Each file is copied aside before it is replaced, and is replaced whole or not at all."""
    from gpuplan.student.merging import merged  # slow to import

    earlier = _unused_folder(folder / EARLIER)
    readable = {lesson.path.name for lesson in course_progress(folder)}
    for lesson in curriculum_notebooks():
        copy = folder / lesson.name
        if copy.name not in readable:
            continue
        mine = read_notebook(copy)
        edition = edition_of(mine, copy.stem)
        if edition == current_edition(lesson):
            continue
        try:
            notebook, remark = merged(mine, edition, read_notebook(lesson))
        except InputError as error:
            yield f"{copy} was left alone: {error}. For a fresh copy, rename it."
            continue
        _replace(copy, f"{json.dumps(notebook, indent=1)}\n".encode(), earlier)
        yield f"Updated {copy.name}. {remark}".strip()
    for sheet in curriculum_sheets():
        if (folder / sheet.name).read_bytes() != sheet.read_bytes():
            _replace(folder / sheet.name, sheet.read_bytes(), earlier)
            yield f"Updated {sheet.name}."
    write_progress_page(folder)
    if earlier.exists():
        yield f"Your files as they were are in {earlier}."
        yield "If an updated lesson is open in JupyterLab, choose File > Reload Notebook from Disk."
    else:
        yield "There was nothing to update."


def _replace(path: Path, content: bytes, earlier: Path) -> None:
    write_whole(earlier / path.name, path.read_bytes())
    shutil.copystat(path, earlier / path.name)
    status = path.stat()
    write_whole(path, content)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))  # it says where the student stopped


def _unused_folder(parent: Path) -> Path:
    names = (parent / f"{dt.date.today()}-{number}" for number in count(1))
    return next(name for name in names if not name.exists())


def _way_back(damaged: Path) -> str:
    checkpoint = damaged.parent / ".ipynb_checkpoints" / f"{damaged.stem}-checkpoint.ipynb"
    advice = "For a fresh copy, rename it and run this command again."
    return (
        f"JupyterLab kept an earlier save as {checkpoint}. {advice}"
        if checkpoint.exists()
        else advice
    )
