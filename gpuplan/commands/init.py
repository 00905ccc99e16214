"""`gpuplan init`: the student's own copy of the lessons."""

from pathlib import Path
from typing import Annotated

import typer

from gpuplan.commands._typed import typed_command


def init(
    folder: Annotated[Path, typer.Argument(help="Where your copy goes.")],
    update: Annotated[
        bool,
        typer.Option(
            "--update",
            help="Bring your lessons up to date. Your work is carried over, and the old files "
            "are kept.",
        ),
    ] = False,
) -> None:
    """Copy the lessons into a folder. Without --update, no notebook there is touched."""
    from gpuplan.student.folder import add_lessons, update_due, update_lessons

    for line in add_lessons(folder):
        print(line)
    due = update_due(folder, typed_command("init", str(folder), "--update"))
    for line in update_lessons(folder) if update else due:
        print(line)
    print(f"Open your lessons with: {typed_command('lab', str(folder))}")
