"""Opening a class folder, releasing lessons in it, and holding the checks to that release."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from autograder.checking.worked import worked_folder
from autograder.grading.course_folder import lay_out, only_grader_in, require_own_folder
from autograder.grading.handout import package_digest, write_handout
from autograder.grading.history import History, history_path, keep_file, read_history, save_history
from autograder.grading.lessons import Lesson
from autograder.grading.records import FOLDER
from gpuplan.errors import InputError


@contextmanager
def opened(out: Path) -> Iterator[History]:
    """The folder's history, with no other command writing there."""
    require_own_folder(out)
    with only_grader_in(out):
        if (out / FOLDER).exists() and not history_path(out).exists():
            from autograder.grading.migration import migrate

            yield migrate(out)
        else:
            yield read_history(out)


def require_released_checks(out: Path, history: History, stems: set[str]) -> None:
    """A change between release and grading could mark right answers to the old task wrong."""
    for stem in sorted(stems & history.checks.keys()):
        if (released := history.checks[stem]).package == package_digest():
            continue
        from autograder.grading.behaviour import checks_of, differences

        if changed := differences(released, checks_of(history.editions_of(out, stem))):
            raise InputError(
                f"the checks of {stem} have changed since it was released in {out}: {changed[0]}. "
                "Grade with the version that the class was given: the wheel in their handout. Or, "
                f"to accept the change, run `autograder release {stem}` on that folder again."
            )
        history.checks[stem] = released.model_copy(update={"package": package_digest()})


def release_lessons(
    out: Path, lessons: Sequence[Lesson], *, with_solutions: bool = False
) -> list[str]:
    """Returns a remark on each lesson that differs from an earlier release of it here."""
    from autograder.grading.behaviour import checks_of, differences
    from autograder.grading.gradebook import open_gradebook

    if with_solutions and not any(worked_folder().glob("*.json")):
        raise InputError(
            "this copy of the course has no worked solutions to hand out. A handout's wheel "
            "leaves them out: install the whole package, and release from that."
        )
    remarks = []
    with opened(out) as history:
        for lesson in lessons:
            stem, is_new = lesson.stem, lesson.digest not in history.editions
            keep_file(out, lesson.content)
            history.add_edition(lesson)
            if is_new and (name := history.editions[lesson.digest].assignment) != stem:
                remarks.append(
                    f"{stem} is a new edition, which formgrader calls {name}. Each notebook is "
                    "marked out of the edition that it was made from."
                )
            before = history.checks.get(stem)
            if is_new or not before or before.package != package_digest():
                history.checks[stem] = checks_of(history.editions_of(out, stem))
            if before and (changed := differences(before, history.checks[stem])):
                remarks.append(f"{stem} is graded by changed checks from now on: {changed[0]}.")
        save_history(out, history)
        lay_out(out, history.lessons(out))
        with open_gradebook(out, history.lessons(out)):
            write_handout(out, lessons, with_solutions=with_solutions)
    return remarks
