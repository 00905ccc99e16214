"""`autograder withdraw`: take a wrong download out of the marks."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def withdraw(
    out: Annotated[Path, Option(help="Your course folder.")],
    download: Annotated[
        str, Argument(help="Its name, or its number in the list. Default: show the list.")
    ] = "",
    unconfined: Annotated[
        bool,
        Option(
            "--unconfined", help="As for grade. Withdrawing may have to run earlier work again."
        ),
    ] = False,
) -> None:
    """Mark the class as if a download had never been graded. Grade it again to bring it back."""
    from autograder.commands._summary import say, tell
    from autograder.grading.batch import Options, grade_class
    from autograder.grading.instructions import listing
    from autograder.grading.opening import opened
    from autograder.grading.sandbox.limits import Limits

    if download:
        options = Options(Limits(confined=not unconfined), withdraw=download)
        tell(grade_class(None, out, options), out)
        return
    with opened(out) as history:
        for line in listing(history) or [f"Nothing has been graded in {out}."]:
            say(line)
