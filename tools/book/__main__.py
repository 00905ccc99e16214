"""The first half of `make book`. mdBook is the second."""

from dataclasses import replace
from typing import Annotated

import typer

from gpuplan.commands._app import run
from gpuplan.errors import InputError
from tools.book.contents import chapters_of
from tools.book.frames import write_frames
from tools.book.home.page import home_chapter
from tools.book.pictures import narrow_twins
from tools.book.runtime import Runtime
from tools.book.source import write_source
from tools.course.execute import Execution, executed
from tools.course.faults import run_faults
from tools.course.layout import BUILD, ROOT, lesson_stems

Lessons = Annotated[list[str] | None, typer.Argument(help="Only these lessons, such as 00 03.")]
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def build(lessons: Lessons = None) -> None:
    """Write the book's chapters from the README, the solved notebooks and docs/."""
    stems = lesson_stems(lessons or ())
    notebooks = dict(zip(stems, executed([Execution(stem) for stem in stems]), strict=True))
    for stem, notebook in notebooks.items():
        if fault := next(run_faults(notebook, solved=True), None):
            raise InputError(f"lesson {stem}: {fault}")
    runtime, source = Runtime.of(notebooks), BUILD / "book-source"
    chapters = [
        replace(chapter, html=chapter.html + runtime.script_html)
        if chapter.name in notebooks
        else chapter
        for chapter in chapters_of(notebooks, ROOT)
    ]
    home = home_chapter(chapters, ROOT, whole=not lessons)
    twins = narrow_twins(notebooks.values())
    write_source([home, *chapters], ROOT, source, whole=not lessons, twins=twins)
    write_frames(notebooks, source)
    runtime.write(source)


if __name__ == "__main__":
    run(app)
