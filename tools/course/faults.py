"""Everything that `make check` holds a lesson to. Each function yields what is wrong."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np
from nbformat import NotebookNode
from nbgrader.utils import determine_grade, is_grade

from autograder.checking.call import arguments_for
from autograder.checking.cases import cases_for
from autograder.checking.draw import Case
from autograder.checking.judge import judge
from autograder.checking.task import Task, own_id
from gpuplan.published import printed_numbers
from tools.course.cells import (
    SOLUTION,
    TASK_HEADING,
    checked_task_id,
    for_students,
    has_tag,
    is_written,
    one_line,
    worked_cells,
)
from tools.course.execute import outputs_of
from tools.course.experiments import experiment_faults
from tools.course.steady import outcome_of
from tools.course.tables import drifted_rows, formatted_cells
from tools.course.times import estimated_minutes, stated_minutes
from tools.course.witness import RECORD_MIME

TELLING_CHARACTERS = 28  # a shorter line of a solution, such as `return total`, gives nothing away
TIME_TOLERANCE = 0.15
UNTIMED = ("00", "13", "18")  # a tour, questions to answer aloud, and one open task
WRITTEN_COMMENTARY = re.compile(
    r"^\*\*Why it is strong\.\*\*.*^\*\*A weak answer\.\*\*.*^>.*^\*\*What it misses\.\*\*",
    re.MULTILINE | re.DOTALL,
)


def run_faults(notebook: NotebookNode, *, solved: bool) -> Iterator[str]:
    """A run must reach its end in silence, and score all or nothing under nbgrader's rules."""
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            if output.output_type == "error":
                yield f"{cell.id} raised {output.ename}: {output.evalue}\n{cell.source}"
                return
            if output.get("name") == "stderr":
                yield f"{cell.id} wrote to stderr: {output.text}"
    if not any(outputs_of(notebook, RECORD_MIME)):
        yield "the last cell did not run"
        return
    for cell in filter(is_grade, notebook.cells):
        score, most = determine_grade(cell)
        wanted = (most if checked_task_id(cell) else None) if solved else 0
        said = " ".join(o.get("data", {}).get("text/plain", "") for o in cell.get("outputs", ()))
        if score != wanted:
            yield f"{cell.metadata.nbgrader.grade_id} scores {score} of {most}: {said}"
        elif not solved and checked_task_id(cell) and "not answered yet" not in said:
            yield f"{cell.metadata.nbgrader.grade_id} does not say that it is unanswered: {said}"


def content_faults(solved: NotebookNode) -> Iterator[str]:
    """The prose agrees with the code, the tables with their sources, and the sliders work."""
    prose = one_line("\n".join(c.source for c in solved.cells if c.cell_type == "markdown"))
    for record in outputs_of(solved, RECORD_MIME):
        for said in record["said"]:
            numbers = printed_numbers(said["phrase"])
            if one_line(said["phrase"]) not in prose:
                yield f"the prose no longer says {said['phrase']!r}"
            elif len(numbers) != len(said["values"]) or not all(
                number.agrees(value) for number, value in zip(numbers, said["values"], strict=True)
            ):
                yield f"the prose says {said['phrase']!r}, but the code gives {said['values']}"
        if len(record["sliders"]) != 1:
            yield f"it needs one set of sliders, and has {len(record['sliders'])}"
        for sliders in record["sliders"]:
            yield from _slider_faults(sliders)
            yield from experiment_faults(solved.cells, record["tried"], sliders["controls"])
    for cell in solved.cells:
        if re.search(r"tempting=(?!show\.)", cell.source):
            yield f"{cell.id} gives its prediction away: write `tempting=show.TEMPTING_...`"
    yield from drifted_rows(solved)
    yield from formatted_cells(solved)


def form_faults(stem: str, solved: NotebookNode) -> Iterator[str]:
    """Each answer is worked, the tasks follow a figure and need thought, and the time is honest."""
    yield from _worked_faults(solved.cells)
    yield from _task_order_faults(solved.cells)
    if not stem.startswith(UNTIMED):
        yield from _time_faults(solved)


def leaks(solved: NotebookNode, blank: NotebookNode) -> Iterator[str]:
    """No line of an answer, and no output, may be in what students get."""
    given = one_line(" ".join(cell.source for cell in blank.cells))
    for cell in solved.cells:
        for line in "\n".join(SOLUTION.findall(cell.source)).splitlines():
            telling = one_line(line).removeprefix("return ")
            if len(telling) >= TELLING_CHARACTERS and telling in given:
                yield f"the student's copy has a line of an answer: {line.strip()}"
    for cell in blank.cells:
        if cell.get("outputs") or "says(" in cell.source or "BEGIN SOLUTION" in cell.source:
            yield f"the student's copy of {cell.id} holds results or an answer"


def task_faults(task: Task, seed: int = 0, student_id: str = "") -> Iterator[str]:
    """Each right method earns full marks, and each known mistake draws its own message."""
    cases = cases_for(task, np.random.default_rng(seed), student_id)
    methods = [(None, method) for method in (task.answer, *task.also_right)]
    for mistake, method in methods + [(mistake, mistake.wrong) for mistake in task.mistakes]:
        verdict = judge(task, cases, [outcome_of(partial(_on_case, method), c) for c in cases])
        if mistake is None and verdict.points != task.points:
            yield f"{task.name}: a right method fails: {verdict.feedback}"
        elif mistake and task.draw is own_id:  # on one brief, it may be harmless or have a twin
            if verdict.points != task.points and mistake.name not in verdict.mistakes:
                yield f"{task.name}: {mistake.name!r} is not named for {student_id!r}"
        elif mistake and (verdict.mistakes != [mistake.name] or verdict.points == task.points):
            yield f"{task.name}: {mistake.name!r} is taken for {verdict.mistakes or 'no mistake'}"


def _on_case(method: Callable[..., Any], case: Case) -> Any:
    return method(**arguments_for(case.inputs))


def _worked_faults(cells: Sequence[NotebookNode]) -> Iterator[str]:
    followed = dict(worked_cells(cells))
    for cell in filter(is_grade, cells):
        name = cell.metadata.nbgrader.grade_id
        if name not in followed:
            yield f"{name} needs a `worked` cell directly after it"
        elif is_written(cell) and not WRITTEN_COMMENTARY.search(followed[name].source):
            yield (
                f"the `worked` cell of {name} needs paragraphs that start **Why it is strong.**, "
                "**A weak answer.** (with a block quote) and **What it misses.**, in that order"
            )
    for cell in cells:
        if has_tag(cell, "worked") and cell not in followed.values():
            yield f"a `worked` cell follows no check, written answer or plot: {cell.source[:60]!r}"


def _task_order_faults(cells: Sequence[NotebookNode]) -> Iterator[str]:
    prose = [cell.source for cell in cells if cell.cell_type == "markdown" and for_students(cell)]
    headings = list(TASK_HEADING.finditer("\n".join(prose)))
    numbers, tasks = (
        [int(h["number"]) for h in headings],
        sum(map(bool, map(checked_task_id, cells))),
    )
    if numbers != list(range(1, tasks + 1)):
        yield f"its {tasks} tasks need headings `### Task N · Name` in order, not {numbers}"
    if (warm_ups := sum(bool(heading["warm_up"]) for heading in headings)) > tasks / 2:
        yield f"{warm_ups} of its {tasks} tasks are warm-ups: at least half must need thought"
    opening = takewhile(lambda cell: not TASK_HEADING.search(cell.source), cells)
    if tasks and not any(map(_shows_a_figure, opening)):
        yield "it shows no figure or animation before its first task"


def _shows_a_figure(cell: NotebookNode) -> bool:
    bundles = [output.get("data", {}) for output in cell.get("outputs", ())]
    return any(
        re.search(r"<(img|svg)\b", bundle.get("text/html", ""))
        or any(mime.startswith("image/") for mime in bundle)
        for bundle in bundles
    )


def _time_faults(solved: NotebookNode) -> Iterator[str]:
    stated, estimate = stated_minutes(solved), sum(estimated_minutes(solved).values())
    if stated is None:
        yield f'its opening should say "about N minutes": the estimate is {estimate:.0f}'
    elif abs(stated - estimate) > TIME_TOLERANCE * estimate:
        yield f'its first "about N minutes" is {stated}, but the whole lesson takes {estimate:.0f}'


def _slider_faults(sliders: dict) -> Iterator[str]:
    for control in sliders["controls"]:
        ends: dict[str, set[str]] = {}  # what is drawn at its two ends, by the others' settings
        for corner in sliders["corners"]:
            others = corner["settings"] | {control["name"]: None}
            ends.setdefault(str(others), set()).add(corner["marks"])
        if all(len(marks) == 1 for marks in ends.values()):
            yield f"the slider {control['label']!r} does not move the figure"
    for frame in sliders["corners"] + sliders["experiments"]:
        yield from frame_faults(frame["title"], frame["note"], frame["marks"])


def frame_faults(*texts: str) -> Iterator[str]:
    if match := re.search(r"\b(nan|inf|None)\b", text := " ".join(texts)):
        before, after = text[: match.start()].rpartition(">")[2], text[match.start() :]
        yield f"a slider's figure says {before[-60:] + after.partition('<')[0][:60]!r}"
