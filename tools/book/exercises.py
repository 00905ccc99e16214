"""The places where a reader works: tasks, written answers and predictions.

Each is plain HTML that reads with no script. web/lesson.js gives it its controls, from `data-`.
"""

import json
import re
from collections.abc import Mapping
from html import escape
from typing import Any

from nbformat import NotebookNode

from autograder.checking.worked import ASK
from autograder.exercises import find_task
from autograder.in_page import NOTEBOOK_TASKS
from tools.book.markup import aside_html, code_html, markdown_html
from tools.course.furniture import TEXT_STUB

_OFFER = re.compile(
    r"<details>(?=<summary>[^<]*</summary><p>[^<]*</p><pre><code>"
    + re.escape(ASK).replace(r"\{\}", r"\w+\.(\w+)")
    + ")"
)
_PREDICTED = re.compile(r"^(predicted\w*) = \.\.\.", re.MULTILINE)
NEEDS_NOTEBOOK = (
    "This task needs the notebook to be marked, because its check runs the simulator to find the "
    "right figures. You can type it here, and compare it with the worked solution."
)
SCORE_HTML = '<div class="score"></div>'


def task_html(task_id: str, title: str, answer: NotebookNode, hints: NotebookNode) -> str:
    task = find_task(task_id)
    code = code_html(answer.source)
    if task_id in NOTEBOOK_TASKS:
        mark, body = {}, aside_html(NEEDS_NOTEBOOK) + code
    else:
        mark = {"task": task_id, "points": task.points}
        body = code + aside_html(f'In the notebook, `check("{task_id}")` marks your answer.')
    body += hints_html(hints)
    return _place("answer", body, name=task.name, cell=answer.id, title=title, **mark)


def marked_by_rubric_html(answer: NotebookNode, section: str) -> str:
    """A written answer, or code that has no check: a plot, or the reasons for a document."""
    name = answer.metadata.nbgrader.grade_id
    if answer.cell_type == "code":
        body = aside_html("This code runs only in the notebook.") + code_html(answer.source)
        return _place("answer", body, name=name, cell=answer.id, title=section)
    heading = answer.source.removesuffix(TEXT_STUB)
    body = aside_html("Write your answer in the notebook.")
    title = heading.strip("*\n")
    return _place("written", body, name=name, cell=answer.id, title=title, heading=heading)


def prediction_html(cell: NotebookNode, question: Mapping[str, Any], result_html: str) -> str:
    asked = {key: question[key] for key in ("unit", "is_choice", "misled")}
    name = _PREDICTED.findall(cell.source)[0]
    return _place("prediction", result_html, name=name, cell=cell.id, question=json.dumps(asked))


def hints_html(cell: NotebookNode) -> str:
    """The fold that offers a worked solution is marked, so that the page can fetch it."""
    html = _OFFER.sub(r'<details data-worked="\1">', markdown_html(cell.source))
    return f'<div class="hints">{html}</div>'


def _place(kind: str, body_html: str, **data: object) -> str:
    attributes = "".join(f' data-{key}="{escape(str(value))}"' for key, value in data.items())
    return f'<div class="{kind}"{attributes}>{body_html}</div>'
