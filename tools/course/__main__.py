"""The maintainer's commands, which the Makefile calls. Each takes lesson numbers, or does all."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import typer
from nbformat import NotebookNode

from autograder.exercises import tasks_of
from gpuplan.commands._app import run
from gpuplan.lengths import Pareto
from tools.course import faults, furniture, public_answers, worked
from tools.course.cells import checked_task_id
from tools.course.execute import Execution, executed
from tools.course.generate import (
    blank_notebook,
    curriculum_text,
    solved_notebook,
    write_curriculum,
)
from tools.course.layout import BUILD, CURRICULUM, lesson_stems
from tools.course.released import released_notebooks, runs_alike
from tools.course.steady import solutions_in, unsteady
from tools.course.tables import drifted_rows, write_tables
from tools.course.times import estimated_minutes, stated_minutes

Lessons = Annotated[list[str] | None, typer.Argument(help="Lesson numbers, such as 03.")]
QUICK_SEEDS = 5
UNSTEADY_ADVICE = (
    "Each of these is wrong on only a few inputs, and on none of the task's standing cases. Make "
    "the draw give such inputs often, or never and leave them to an edge case."
)
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, help=__doc__)


@app.command()
def generate(lessons: Lessons = None) -> None:
    """Write curriculum/ from solutions/, with the glossary and the formula sheet of docs/."""
    furniture.write_sheets()
    for stem in lesson_stems(lessons or ()):
        write_curriculum(stem)
        worked.write_worked(stem)
        public_answers.write_public_answers(stem)


@app.command()
def check(lessons: Lessons = None) -> None:
    """Run each lesson, solved and blank, and its released copies. Report every fault."""
    stems = lesson_stems(lessons or ())
    current = [Execution(stem, solved) for solved in (True, False) for stem in stems]
    released = _released_executions(lessons or ())
    notebooks = executed(current + released)
    found = [
        f"{stem}: {fault}"
        for stem, solved, blank in zip(stems, notebooks, notebooks[len(stems) :], strict=False)
        for fault in _lesson_faults(stem, solved, blank)
    ]
    found += [
        f"{old.stem} as released in {old.release}: {fault}"
        for old, notebook in zip(released, notebooks[len(current) :], strict=True)
        for fault in faults.run_faults(notebook, solved=True)
    ]
    if not lessons:
        found += furniture.stale_sheets()
    strays = {path.stem for path in CURRICULUM.glob("*.ipynb")} - set(lesson_stems())
    _finish(found + [f"curriculum/{stem}.ipynb has no source" for stem in strays])
    print(f"Lessons checked, solved and blank: {len(stems)}.")
    print(f"Released copies that differ from them, and still score in full: {len(released)}.")


@app.command()
def steady(lessons: Lessons = None, seeds: int = 40) -> None:
    """Report each mistake or near miss whose score depends on the draw."""
    stems = lesson_stems(lessons or ())
    found = [f"{stem}: {fault}" for stem in stems for fault in _unsteady(stem, seeds)]
    _finish([*found, UNSTEADY_ADVICE] if found else [])
    print(f"Every answer tried got one score on {seeds} draws. Lessons: {len(stems)}.")


@app.command()
def times(lessons: Lessons = None) -> None:
    """Print each lesson's estimated minutes, beside those that its opening states."""
    for stem in lesson_stems(lessons or ()):
        solved = solved_notebook(stem)
        minutes = estimated_minutes(solved)
        parts = ", ".join(f"{kind} {spent:.0f}" for kind, spent in minutes.items())
        total, stated = sum(minutes.values()), stated_minutes(solved) or "none"
        print(f"{stem:<26}estimated {total:3.0f}, stated {stated:>4}  ({parts})")


@app.command()
def tables(alpha: float | None = None, floor: int | None = None, seed: int | None = None) -> None:
    """Collect the sources' tables from the solved notebooks, at their parameters or at yours."""
    Pareto(1 if alpha is None else alpha, 1 if floor is None else floor)  # refuses impossible ones
    given = {"alpha": alpha, "floor": floor, "seed": seed}
    parameters = {name: value for name, value in given.items() if value is not None}
    stems = lesson_stems()
    runs = [Execution(stem, parameters=parameters) for stem in stems]
    notebooks = dict(zip(stems, executed(runs), strict=True))
    _finish(
        [f"{s}: {fault}" for s in stems for fault in faults.run_faults(notebooks[s], solved=True)]
    )
    write_tables(notebooks, parameters, BUILD / "tables")
    print(f"Wrote {BUILD / 'tables' / 'index.html'}, and a CSV for each table beside it.")
    _finish([row for notebook in notebooks.values() for row in drifted_rows(notebook)])


def _released_executions(prefixes: Sequence[str]) -> list[Execution]:
    """A released notebook whose code is still today's is proved by today's run."""
    return [
        Execution(stem, release=release)
        for (release, stem), notebook in released_notebooks().items()
        if stem.startswith(tuple(prefixes) or "")
        and not (stem in lesson_stems() and runs_alike(notebook, solved_notebook(stem)))
    ]


def _lesson_faults(stem: str, solved: NotebookNode, blank: NotebookNode) -> Iterator[str]:
    committed = CURRICULUM / f"{stem}.ipynb"
    if not committed.exists() or committed.read_text(encoding="utf-8") != curriculum_text(stem):
        yield "its copy in curriculum/ is out of date: run `make curriculum`"
    if not worked.are_current(stem):
        yield "its worked solutions in curriculum/ are out of date: run `make curriculum`"
    if not public_answers.are_current(stem):
        yield "the grader does not know its model answers: run `make curriculum`"
    source = solved_notebook(stem)
    yield from faults.leaks(source, blank_notebook(source))
    yield from (f"solved: {fault}" for fault in faults.run_faults(solved, solved=True))
    yield from (f"blank: {fault}" for fault in faults.run_faults(blank, solved=False))
    yield from faults.content_faults(solved)
    yield from faults.form_faults(stem, solved)
    tasks = tasks_of(stem)
    if list(filter(None, map(checked_task_id, source.cells))) != list(tasks):
        yield f"its test cells should check {list(tasks)}, in that order"
    for task in tasks.values():
        for seed in range(2):
            yield from faults.task_faults(task, seed, student_id=f"student-{seed}")
    yield from _unsteady(stem, QUICK_SEEDS)


def _unsteady(stem: str, seeds: int) -> Iterator[str]:
    solutions = solutions_in(stem, solved_notebook(stem))
    for task in tasks_of(stem).values():
        yield from unsteady(task, solutions[task.name], seeds)


def _finish(found: list[str]) -> None:
    if found:
        typer.echo("\n".join(dict.fromkeys(found)), err=True)
        raise typer.Exit(1)


if __name__ == "__main__":
    run(app)
