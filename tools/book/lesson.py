"""A lesson as a chapter: the student's cells, with what the solved notebook showed for them."""

import ast
import re
from collections.abc import Mapping, Sequence
from html import escape
from itertools import groupby
from typing import Any

from nbformat import NotebookNode

from gpuplan.widgets.predict import RESULT_MIME
from tools.book.markup import aside_html, code_html, folded_html, markdown_html
from tools.book.sliders import sliders_html
from tools.course.cells import checked_task_id, has_tag
from tools.course.execute import outputs_of
from tools.course.furniture import LAB_ONLY
from tools.course.generate import blank_notebook
from tools.course.witness import RECORD_MIME

WIDGET_MIME = "application/vnd.jupyter.widget-view+json"
# Statements that only draw, or that only the reader can fill in.
_STAGECRAFT = re.compile(r"(show\.\w+|reveal)\(|predicted\w* = \.\.\.$")
_FETCH = re.compile(r"\w+ = show\.\w+\(")  # worth showing only beside code that uses it
_TABLE_LAYOUT = re.compile(r"\b(DataFrame|Table|beside_published)\(")

Sweeps = Mapping[str, Mapping[str, Any]]  # the sliders' recorded frames, by widget id


def lesson_html(stem: str, solved: NotebookNode) -> str:
    """Every line of text and code comes from the student's copy, so no answer can be in it."""
    outputs = {cell.id: cell.get("outputs", ()) for cell in solved.cells}
    sweeps = {
        sweep["model_id"]: sweep
        for record in outputs_of(solved, RECORD_MIME)
        for sweep in record["sliders"]
    }
    cells = [
        cell
        for cell in blank_notebook(solved).cells
        if not has_tag(cell, "witness") and not has_tag(cell, LAB_ONLY)
    ]
    for cell in cells:
        if cell.source.startswith("STUDENT_ID = "):  # a reader of the book has no id to give
            cell.source, outputs[cell.id] = cell.source.partition("\n\nfrom autograder")[0], ()
    blocks = []
    for is_set_up, run in groupby(cells, key=lambda c: _is_set_up(c) and not outputs[c.id]):
        if is_set_up:
            code = code_html("\n\n".join(cell.source for cell in run))
            blocks.append(folded_html("Set-up code", code, "code"))
        else:
            blocks += [_cell_html(cell, outputs[cell.id], sweeps) for cell in run]
    notebook = (
        '<p class="notebook">To run the cells and do the exercises, type <code>make lab</code> '
        f"and open <code>{stem}.ipynb</code>.</p>"
    )
    return "\n".join(blocks).replace("</h1>", f"</h1>\n{notebook}", 1)


def _is_set_up(cell: NotebookNode) -> bool:
    return cell.cell_type == "code" and (
        has_tag(cell, "parameters")
        or cell.source.startswith("STUDENT_ID = ")
        or any(isinstance(s, ast.Import | ast.ImportFrom) for s in ast.parse(cell.source).body)
    )


def _cell_html(cell: NotebookNode, outputs: Sequence[NotebookNode], sweeps: Sweeps) -> str:
    is_answer = cell.metadata.get("nbgrader", {}).get("solution")
    if cell.cell_type == "markdown":
        if is_answer:
            return aside_html("Write your answer in the notebook.")
        html = markdown_html(cell.source)
        return f'<div class="hints">{html}</div>' if has_tag(cell, "hints") else html
    if is_answer:
        return code_html(cell.source)
    if checked_task_id(cell):
        return aside_html(f"In the notebook, `{cell.source.strip()}` marks your answer.")
    if "with_answers(" in cell.source:
        summary = "This step runs on your answers, so its result is only in the notebook"
        return folded_html(summary, code_html(cell.source), "code")
    return _demonstration_html(cell.source, outputs, sweeps)


def _demonstration_html(source: str, outputs: Sequence[NotebookNode], sweeps: Sweeps) -> str:
    """A cell's arithmetic and what it showed. A prediction folds away both."""
    bundles = [output.get("data") or {"text/plain": output.text} for output in outputs]
    last_html = bundles[-1].get("text/html", "") if bundles else ""
    code = _without_stagecraft(source, ends_in_display=bool(last_html))
    shown = "".join(_output_html(bundle, sweeps) for bundle in bundles)
    if any(RESULT_MIME in bundle for bundle in bundles):
        return folded_html("Predict first, then see the result", shown + code, "result")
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
