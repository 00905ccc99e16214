"""`gpuplan lab`: JupyterLab, set up for the course, in the student's folder."""

import os
from pathlib import Path
from typing import Annotated

import typer

from gpuplan.commands._typed import typed_command
from gpuplan.errors import InputError

USUAL_FOLDER = Path("my-course")


def lab(
    folder: Annotated[
        Path | None,
        typer.Argument(help=f"Your lessons. Left out: those in this folder, or {USUAL_FOLDER}."),
    ] = None,
    options: Annotated[
        list[str] | None,
        typer.Argument(help="JupyterLab's own options, as in: gpuplan lab . -- --port=9000"),
    ] = None,
) -> None:
    """Open your lessons in JupyterLab, after adding any that are missing."""
    from jupyterlab.labapp import LabApp

    from gpuplan.lab import OPTIONS
    from gpuplan.student.folder import add_lessons, update_due
    from gpuplan.student.notebooks import lesson_files
    from gpuplan.student.progress import course_progress
    from gpuplan.student.progress_page import PAGE

    folder = folder or (Path() if lesson_files(Path()) else USUAL_FOLDER)
    if str(folder).startswith("-"):
        raise InputError(f"Name the folder first, as in: gpuplan lab {USUAL_FOLDER} -- {folder}")
    for line in add_lessons(folder):
        print(line, flush=True)
    due = list(update_due(folder, typed_command("init", str(folder), "--update")))
    for line in due:
        print(line, flush=True)
    is_begun = any(lesson.is_begun for lesson in course_progress(folder))
    first = PAGE if is_begun or due else lesson_files(folder)[0].name
    os.chdir(folder)
    ours = ["--allow-root", f"--LabApp.default_url=/lab/tree/{first}"]
    LabApp.launch_instance([*OPTIONS, *ours, *(options or [])])
