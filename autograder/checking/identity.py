"""The student's id, typed in one lesson and copied into the others.

It is copied into the cell itself, since a notebook is handed in alone and must carry its id.
"""

import json
import os
import re
from pathlib import Path

from autograder.checking.notebook import FAILED, PASSED, notebook_namespace, show_box
from autograder.checking.score import saved_lesson
from autograder.student_ids import plain_id
from gpuplan.student.progress import Progress, course_progress

BLANK = re.compile(r"""^STUDENT_ID *= *(" *"|' *')""", re.MULTILINE)
IS_BLANK = "`STUDENT_ID` is blank, so you get the practice figures that everyone shares."


def recall_student_id(stem: str) -> None:
    """Fill in a blank `STUDENT_ID` from another lesson, or warn that it is blank or differs."""
    namespace = notebook_namespace()
    given, other = plain_id(namespace.get("STUDENT_ID", "")), _last_named(stem)
    if other is None:
        if not given:
            advice = (
                "That is fine on your own. In a class, type your id above before you start, and "
                "run this cell again. The other lessons will copy it from this one."
            )
            show_box([IS_BLANK, advice], FAILED)
        return
    theirs = f"Lesson {other.path.name[:2]} has the id `{other.student_id}`."
    if given:
        if given != plain_id(other.student_id):
            show_box([f"{theirs} This one has another. Correct whichever is wrong."], FAILED)
        return
    # Answers that are already here may be about the practice figures, so the student must choose.
    saved = saved_lesson(stem)
    if not (saved and saved.is_begun) and _write_into_cell(other.student_id):
        namespace["STUDENT_ID"] = other.student_id
        show_box([f"{theirs} It has been copied into the cell above."], PASSED)
    else:
        advice = "To use it here, type it above and run the lesson again: your figures will change."
        show_box([IS_BLANK, f"{theirs} {advice}"], FAILED)


def _last_named(stem: str) -> Progress | None:
    """The other lesson with an id that was saved last."""
    named = [one for one in course_progress(Path.cwd()) if one.student_id and one.path.stem != stem]
    return max(named, key=lambda lesson: lesson.saved, default=None)


def _write_into_cell(student_id: str) -> bool:
    """Only in JupyterLab. Under Validate or a grader, a notebook must run just as it was saved."""
    if "JPY_SESSION_NAME" not in os.environ or "NBGRADER_EXECUTION" in os.environ:
        return False
    from IPython import get_ipython

    shell = get_ipython()
    source = shell.history_manager.input_hist_raw[-1] if shell else ""
    line = f"STUDENT_ID = {json.dumps(student_id, ensure_ascii=False)}"
    filled, found = BLANK.subn(lambda _: line, source)
    if shell and found:
        shell.set_next_input(filled, replace=True)
    return bool(found)
