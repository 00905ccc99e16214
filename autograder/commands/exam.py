"""`autograder exam`: a printable paper for each student, and a worked key."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gpuplan.errors import InputError

QUESTIONS = 10


def exam(
    out: Annotated[Path, Option(help="Your course folder. Its secret decides the numbers.")],
    lessons: Annotated[
        list[str] | None, Argument(help="Lesson numbers, such as 05 14. Default: 00 to 13.")
    ] = None,
    students: Annotated[
        Path | None,
        Option(
            help="Your LMS's CSV, any CSV with an ID column, or a .txt file with a student on each "
            "line. Default: everyone graded in --out."
        ),
    ] = None,
    questions: Annotated[
        int | None,
        Option(min=1, help=f"How many to ask. Default: {QUESTIONS}, if there are enough."),
    ] = None,
    name: Annotated[
        str, Option(help="The papers' heading. Another name gives other numbers, as for a resit.")
    ] = "Exam",
    secret: Annotated[
        Path | None, Option(help="A file with the class secret. Default: one made in --out.")
    ] = None,
) -> None:
    """Write a paper for each student, with numbers of their own, and a worked key."""
    from autograder.drill.bank import PART_ONE, topics_of
    from autograder.drill.exam import exam_pages, papers_for
    from autograder.grading.class_list import graded_students, read_class_list
    from autograder.grading.course_folder import class_secret
    from autograder.grading.opening import opened
    from gpuplan.files import drafts_for

    topics = topics_of(lessons) if lessons else PART_ONE
    count = questions or min(QUESTIONS, len(topics))
    if count > len(topics):
        raise InputError(f"these lessons have only {len(topics)} questions. Lower --questions.")
    folder = out / "exams" / (re.sub(r"\W+", "-", name.lower()).strip("-") or "exam")
    with opened(out) as history:
        sitting = read_class_list(students) if students else graded_students(history)
        if not sitting:
            raise InputError(f"nobody has been graded in {out}. Name the class with --students.")
        papers = papers_for(sitting, topics, count, class_secret(out, secret), name)
        with drafts_for(folder) as drafts:
            for file, page in exam_pages(papers, name).items():
                (drafts / file).write_text(page, encoding="utf-8")
    print(f"{len(papers)} papers of {count} questions. Open each file in a browser, and print it.")
    print(f"Papers  {folder / 'papers.html'}\nKey     {folder / 'key.html'}")
