"""`autograder release`: what a class is given, inside an nbgrader course for the instructor."""

from pathlib import Path
from typing import Annotated

import typer


def release(
    out: Annotated[Path, typer.Option(help="Your course folder. It is made if need be.")],
    lessons: Annotated[
        list[str] | None, typer.Argument(help="Lesson numbers, such as 03 04. Default: all.")
    ] = None,
    with_solutions: Annotated[
        bool,
        typer.Option(
            "--with-solutions", help="Let students ask for these lessons' worked solutions."
        ),
    ] = False,
) -> None:
    """Write the handout for a class, and set up an nbgrader course around it."""
    from autograder.grading.lessons import choose_lessons, course_lessons
    from autograder.grading.opening import release_lessons

    chosen = choose_lessons(",".join(lessons or course_lessons()).split(","))
    remarks = release_lessons(out, chosen, with_solutions=with_solutions)
    print(f"{'Lesson':<26}{'Autograded':>10}{'By hand':>9}")
    for lesson in chosen:
        autograded = sum(task.points for task in lesson.tasks)
        print(f"{lesson.stem:<26}{autograded:>10g}{lesson.points - autograded:>9g}")
    for remark in remarks:
        print(remark)
    if with_solutions:
        print("\nThe handout includes the worked solutions.")
    else:
        print("\nThe handout leaves out the worked solutions. --with-solutions puts them in.")
    print(f"Give the class {out / 'handout.zip'}. The rest of {out} is yours.")
