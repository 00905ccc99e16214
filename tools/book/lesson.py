"""A lesson as a chapter: the student's cells, with what the solved notebook showed for them."""

import ast
import re
from collections.abc import Mapping, Sequence
from html import escape
from itertools import groupby, pairwise
from typing import Any

from nbformat import NotebookNode

from autograder.exercises import find_task
from autograder.in_page import NOTEBOOK_TASKS
from gpuplan.student.statements import statements_of
from gpuplan.widgets.predict import RESULT_MIME
from tools.book.exercises import (
    SCORE_HTML,
    hints_html,
    marked_by_rubric_html,
    prediction_html,
    task_html,
)
from tools.book.markup import aside_html, code_html, folded_html, markdown_html
from tools.book.sliders import sliders_html
from tools.course.cells import checked_task_id, has_tag
from tools.course.execute import outputs_of
from tools.course.furniture import LAB_ONLY, SCORE_HEADING
from tools.course.generate import blank_notebook
from tools.course.witness import RECORD_MIME

WIDGET_MIME = "application/vnd.jupyter.widget-view+json"
# Statements that only draw, or that only the reader can fill in.
_STAGECRAFT = re.compile(r"(show\.\w+|reveal)\(|predicted\w* = \.\.\.$")
_FETCH = re.compile(r"\w+ = show\.\w+\(")  # worth showing only beside code that uses it
_TABLE_LAYOUT = re.compile(r"\b(DataFrame|Table|beside_published)\(")
AFTER_A_RESTART = "If you have restarted the notebook, run the cells above first."
PRACTICE_FIGURES = (
    "<p>This page has the practice figures that everyone shares. In a class, you get figures of "
    "your own from your id, so do this lesson in the notebook.</p>"
)
FROM_THE_SOLUTION = "This is what a right answer gives. In the notebook, it comes from your own."
ONLY_READING = (
    "<p>You can read this lesson here, but its task needs the notebook, in which you can explore "
    "the data and run the simulator.</p>"
)
_HEADING = re.compile(r"^#{2,3} (.+)", re.MULTILINE)

Sweeps = Mapping[str, Mapping[str, Any]]  # the sliders' recorded frames, by widget id


def lesson_html(stem: str, solved: NotebookNode) -> str:
    """Every line of text and code comes from the student's copy, so no answer can be in it."""
    outputs = {cell.id: cell.get("outputs", ()) for cell in solved.cells}
    sweeps = {
        sweep["model_id"]: sweep
        for record in outputs_of(solved, RECORD_MIME)
        for sweep in record["sliders"]
    }
    cells = list(filter(_is_in_book, blank_notebook(solved).cells))
    is_personal = False
    for cell in cells:
        if cell.source.startswith("STUDENT_ID = "):  # the page is built for the blank id
            cell.source, outputs[cell.id] = cell.source.partition("\n\nfrom autograder")[0], ()
            is_personal = True
    answers, unchecked = _answers_html(cells), _unchecked_names(cells)
    task_ids = set(filter(None, map(checked_task_id, cells)))
    tasks = {task.name: task for task in map(find_task, task_ids)}

    def cell_html(cell: NotebookNode) -> str:
        if cell.id in answers:
            return answers[cell.id]
        if has_tag(cell, LAB_ONLY):
            return SCORE_HTML
        if cell.cell_type != "code":
            return _text_html(cell)
        reads = {name for statement in statements_of(cell.source) for name in statement.reads}
        used = [tasks[name] for name in reads & tasks.keys()]
        if "with_answers(" not in cell.source:
            # A reader must not take a figure that was drawn from the solution for their own.
            aside = aside_html(FROM_THE_SOLUTION) if used else ""
            return _demonstration_html(cell, outputs[cell.id], sweeps) + aside
        if reads & unchecked:
            summary = "This step runs on your own answer, so its result is only in the notebook"
            return folded_html(summary, code_html(cell.source), "code")
        summary = "What this step shows when the answers above are right"
        if any(task.personal for task in used):
            summary += ". It may give them away, so pass the checks first"
        shown = _outputs_html(outputs[cell.id], sweeps)
        return folded_html(summary, code_html(cell.source) + shown, "code")

    blocks = []
    for is_set_up, run in groupby(cells, key=lambda c: _is_set_up(c) and not outputs[c.id]):
        if is_set_up:
            code = code_html("\n\n".join(cell.source for cell in run))
            blocks.append(folded_html("Set-up code", code, "code"))
        else:
            blocks += map(cell_html, run)
    opening = (
        f'<div class="notebook" data-lesson="{stem}"><p>To run the cells and do the exercises, '
        f"type <code>make lab</code> and open <code>{stem}.ipynb</code>.</p>"
        f"{ONLY_READING if task_ids and task_ids <= NOTEBOOK_TASKS else ''}"
        f"{PRACTICE_FIGURES if is_personal else ''}</div>"
    )
    return "\n".join(blocks).replace("</h1>", f"</h1>\n{opening}", 1)


def _is_in_book(cell: NotebookNode) -> bool:
    if has_tag(cell, LAB_ONLY):
        return cell.source.startswith(SCORE_HEADING)  # the page keeps a score of its own there
    return not has_tag(cell, "witness")


def _answers_html(cells: Sequence[NotebookNode]) -> dict[str, str]:
    """By cell id. A task's answer, check and hints are one block, where its answer stands."""
    by_name = {cell.metadata.get("nbgrader", {}).get("grade_id"): cell for cell in cells}
    blocks, title = {}, ""
    for cell, following in pairwise(cells):
        if _is_marked_by_rubric(cell):
            blocks[cell.id] = marked_by_rubric_html(cell, title)
        elif cell.cell_type == "markdown":
            title = [title, *_HEADING.findall(cell.source)][-1]
        elif task_id := checked_task_id(cell):
            answer = by_name[f"{find_task(task_id).name}-answer"]
            blocks[answer.id] = task_html(task_id, title, answer, hints=following)
            blocks[cell.id] = blocks[following.id] = ""
    return blocks


def _unchecked_names(cells: Sequence[NotebookNode]) -> set[str]:
    """What is set by the code that a person marks, such as a plot. Its result is the answer."""
    code = [c.source for c in cells if _is_marked_by_rubric(c) and c.cell_type == "code"]
    return {name for statement in statements_of("\n".join(code)) for name in statement.sets}


def _is_marked_by_rubric(cell: NotebookNode) -> bool:
    marks = cell.metadata.get("nbgrader", {})
    return bool(marks.get("solution") and marks.get("grade"))


def _is_set_up(cell: NotebookNode) -> bool:
    return cell.cell_type == "code" and (
        has_tag(cell, "parameters")
        or cell.source.startswith("STUDENT_ID = ")
        or any(isinstance(s, ast.Import | ast.ImportFrom) for s in ast.parse(cell.source).body)
    )


def _text_html(cell: NotebookNode) -> str:
    text = cell.source.replace(AFTER_A_RESTART, "")
    return hints_html(cell) if has_tag(cell, "hints") else markdown_html(text)


def _demonstration_html(cell: NotebookNode, outputs: Sequence[NotebookNode], sweeps: Sweeps) -> str:
    """A cell's arithmetic and what it showed. A prediction folds away both."""
    source = cell.source
    bundles, shown = list(map(_bundle_of, outputs)), _outputs_html(outputs, sweeps)
    last_html = bundles[-1].get("text/html", "") if bundles else ""
    code = _without_stagecraft(source, ends_in_display=bool(last_html))
    for question in (bundle[RESULT_MIME] for bundle in bundles if RESULT_MIME in bundle):
        result = folded_html("Predict first, then see the result", shown + code, "result")
        return prediction_html(cell, question, result)
    if code and "<table" in last_html and _TABLE_LAYOUT.search(source):
        return folded_html("Code for this table", code_html(source), "code") + shown
    return code + shown


def _without_stagecraft(source: str, *, ends_in_display: bool) -> str:
    """The HTML of the statements that a reader could learn from, if there are any."""
    statements = ast.parse(source).body
    hidden = [s for s in statements if _STAGECRAFT.match(ast.unparse(s))]
    if ends_in_display and isinstance(statements[-1], ast.Expr):
        hidden.append(statements[-1])
    if all(s in hidden or _FETCH.match(ast.unparse(s)) for s in statements):
        return ""
    numbers = {n for s in hidden for n in range(s.lineno, (s.end_lineno or s.lineno) + 1)}
    kept = [line for n, line in enumerate(source.splitlines(), start=1) if n not in numbers]
    return code_html("\n".join(kept).strip())


def _bundle_of(output: NotebookNode) -> Mapping[str, Any]:
    return output.get("data") or {"text/plain": output.text}


def _outputs_html(outputs: Sequence[NotebookNode], sweeps: Sweeps) -> str:
    return "".join(_output_html(_bundle_of(output), sweeps) for output in outputs)


def _output_html(bundle: Mapping[str, Any], sweeps: Sweeps) -> str:
    if RESULT_MIME in bundle:
        result, figures = bundle[RESULT_MIME]["result"], bundle[RESULT_MIME]["figures_html"]
        return f'<p><b>{escape(result)}</b></p><div class="shown">{figures}</div>'
    if WIDGET_MIME in bundle:
        return sliders_html(bundle["text/html"], sweeps[bundle[WIDGET_MIME]["model_id"]])
    if "text/html" in bundle:
        return f'<div class="shown">{bundle["text/html"]}</div>'
    if "text/markdown" in bundle:
        return f'<div class="shown">{markdown_html(bundle["text/markdown"])}</div>'
    return f'<pre class="printed">{escape(bundle["text/plain"].rstrip())}</pre>'
