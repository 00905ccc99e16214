"""`autograder grade`: a class's download in; marks, feedback and the LMS's file out."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

TIMES = ["%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M%z", "%Y-%m-%dT%H:%M%z"]


def grade(
    out: Annotated[Path, Option(help="Your course folder. Use the same one all term.")],
    download: Annotated[
        Path | None,
        Argument(help="The zip from your LMS, or a folder of work. Default: the last one graded."),
    ] = None,
    lms: Annotated[
        Path | None,
        Option(help="Canvas's gradebook or Moodle's worksheet (CSV, in English), to fill in."),
    ] = None,
    column: Annotated[
        list[str] | None,
        Option(
            metavar="HEADING=LESSONS",
            help='Add these lessons up into a column of the --lms file, as in "Homework 1=03,04". '
            "It is remembered. Repeatable.",
        ),
    ] = None,
    autograded_only: Annotated[
        bool,
        Option(
            "--autograded-only",
            help="Put only the tasks' points in the LMS's file, with no marks given by hand.",
        ),
    ] = False,
    missing_is_zero: Annotated[
        bool,
        Option(
            "--missing-is-zero",
            help="Count a missing lesson as 0, even if it is not yet due or half the class "
            "lacks it.",
        ),
    ] = False,
    lessons: Annotated[
        str,
        Option(
            metavar="03,04",
            help="The lessons that this download was for. Default: those in --column, or else "
            "those that most students handed in.",
        ),
    ] = "",
    whose: Annotated[
        list[str] | None,
        Option(
            metavar="FILE=ID",
            help="Say whose a file is. With ID=ID, say that the first id is the same student as "
            "the second. Repeatable.",
        ),
    ] = None,
    student: Annotated[
        list[str] | None, Option(metavar="ID", help="Regrade only this student, by id or name.")
    ] = None,
    due: Annotated[
        datetime | None,
        Option(
            formats=TIMES,
            metavar="'YYYY-MM-DD HH:MM'",
            help="Note later work as late, with no penalty. It is local time, unless you add an "
            "offset such as +01:00. It is remembered.",
        ),
    ] = None,
    secret: Annotated[
        Path | None,
        Option(
            help="A file with the class secret, so that two folders or two markers test on the "
            "same inputs. Default: one made in --out."
        ),
    ] = None,
    workers: Annotated[
        int, Option(min=0, metavar="N", help="Notebooks to run at once. 0 is one for each core.")
    ] = 0,
    time_limit: Annotated[
        float,
        Option(min=0.1, max=3600, metavar="SECONDS", help="CPU seconds for one task or statement."),
    ] = 30,
    unconfined: Annotated[
        bool,
        Option(
            "--unconfined",
            help="Let students' code read, write and reach whatever you can. The limits on time "
            "and memory still hold.",
        ),
    ] = False,
) -> None:
    """Grade a class. Run it again to resume, or to collect the marks given in formgrader."""
    from autograder.commands._summary import tell
    from autograder.grading.batch import Options, grade_class
    from autograder.grading.sandbox.limits import Limits

    options = Options(
        limits=Limits(float(time_limit), confined=not unconfined),
        workers=workers,
        students=student or (),
        lessons=lessons,
        due=due,
        whose=whose or (),
        secret=secret,
        lms=lms,
        columns=column or (),
        autograded_only=autograded_only,
        missing_is_zero=missing_is_zero,
    )
    tell(grade_class(download, out, options), out)
