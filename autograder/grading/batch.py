"""One run of the grader: add to the history, then bring all that follows from it up to date."""

import datetime as dt
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from autograder.grading import instructions
from autograder.grading.assignments import Assignments
from autograder.grading.feedback import remove_feedback, write_feedback
from autograder.grading.history import Download, History, history_path, save_history
from autograder.grading.intake import Found, add_download, keep_files, read_download
from autograder.grading.opening import opened, require_released_checks
from autograder.grading.records import FOLDER, save
from autograder.grading.reports import write_reports
from autograder.grading.results import Result
from autograder.grading.sandbox.confine import readable_folders, why_unavailable
from autograder.grading.sandbox.limits import Limits
from autograder.grading.submissions import Submission, roster_of, submissions_of
from autograder.grading.updating import Settings, up_to_date
from gpuplan.errors import InputError

if TYPE_CHECKING:
    from autograder.grading.sheets import Sheet

GUIDE = 'See "Windows and macOS" in docs/reference/grading.md for the steps with WSL or a container'
UPLOAD_FILE = "lms-upload.csv"


@dataclass(frozen=True)
class Options:
    """`autograder grade --help` describes each of these."""

    limits: Limits = field(default_factory=Limits)
    workers: int = 0
    students: Sequence[str] = ()
    lessons: str = ""
    due: dt.datetime | None = None
    whose: Sequence[str] = ()
    secret: Path | None = None
    lms: Path | None = None
    columns: Sequence[str] = ()
    autograded_only: bool = False
    missing_is_zero: bool = False
    withdraw: str = ""


@dataclass(frozen=True)
class Summary:
    """`results` covers the whole class folder, and `current` the assignment just graded."""

    results: Sequence[Result]
    current: Sequence[Result]
    ran: int
    changes: Sequence[str]
    remarks: Sequence[str]
    lms_remarks: Sequence[str]


def grade_class(path: Path | None, out: Path, options: Options) -> Summary:
    """With no `path`, the last download is meant. All is checked before anything is written."""
    path = path / "submitted" if path and (path / "submitted").is_dir() else path
    _require_safe(path, out, options)
    with opened(out) as history:
        found = _chosen(read_download(path, out, history), history, options) if path else []
        if path:
            history.latest = add_download(history, path, found, whole=not options.students)
        if options.withdraw:
            instructions.withdraw(history, options.withdraw)
        download = _latest(history)
        remarks = _instruct(history, download, options)
        submissions, assignments = submissions_of(history), Assignments(history)
        stems = {one.stem for one in submissions}
        if download:
            stems = assignments.lessons_of(download) | {one.stem for one in download.attempts}
        sheet = _read_sheet(history, download, submissions, options)
        named = _named(submissions, stems, history, options)
        require_released_checks(out, history, {one.stem for one in submissions} & stems)

        settings = Settings.of(out, options.secret, options.limits, options.workers)
        keep_files(out, found)
        save_history(out, history)
        (out / UPLOAD_FILE).unlink(missing_ok=True)  # it may be out of date now
        results, ran = up_to_date(out, history, submissions, settings, stems, named)
        current = _current(results, history, download)
        changes = _changes(out, history, results)
        write_reports(out, results, current)
        write_feedback(out, results, current)
        lms_remarks = _write_upload(out, history, sheet, results, options) if sheet else []
        save_history(out, history)
    return Summary(results, current, ran, changes, remarks, lms_remarks)


def _require_safe(path: Path | None, out: Path, options: Options) -> None:
    if sys.platform == "win32":
        raise InputError(f"grading needs Linux. {GUIDE}.")
    if options.limits.confined and (cause := why_unavailable()):
        raise InputError(
            f"students' code cannot be confined here: {cause}. {GUIDE}, or pass --unconfined to "
            "let it run with all your rights."
        )
    if not path and not history_path(out).exists() and not (out / FOLDER).exists():
        raise InputError(f"nothing has been graded in {out}. Name a download.")
    if path and path.resolve() == out.resolve():
        raise InputError(f"{out} holds the submissions. Choose another folder for --out.")
    if (options.columns or options.autograded_only or options.missing_is_zero) and not options.lms:
        raise InputError("--column, --autograded-only and --missing-is-zero need --lms.")
    if options.lms and options.lms.resolve() == (out / UPLOAD_FILE).resolve():
        raise InputError(f"{options.lms} is the grader's own file. Give the LMS's to --lms.")
    for private in filter(None, (path, out, options.secret, options.lms)):
        if any(map(private.resolve().is_relative_to, readable_folders())):
            raise InputError(f"{private} is among Python's files, which students' code can read.")


def _chosen(found: list[Found], history: History, options: Options) -> list[Found]:
    """With --student, nobody else's work is taken from the download."""
    if not options.students:
        return found
    roster = roster_of(history)
    owners = [roster.owner_of(one.attempt.student, one.attempt.digest) for one in found]
    for name in options.students:
        if not any(instructions.is_named(owner, [name], history) for owner in owners):
            raise InputError(f"nobody in this download has the id or name {name!r}.")
    return [
        one
        for one, owner in zip(found, owners, strict=True)
        if instructions.is_named(owner, options.students, history)
    ]


def _named(
    submissions: Sequence[Submission], stems: set[str], history: History, options: Options
) -> list[Submission]:
    """Those that --student asks to have run again."""
    named = []
    for name in options.students:
        own = [one for one in submissions if instructions.is_named(one.student, [name], history)]
        if not (own := [one for one in own if one.stem in stems]):
            raise InputError(f"nobody in this assignment has the id or name {name!r}.")
        named += own
    return named


def _latest(history: History) -> Download | None:
    download = None if history.latest is None else history.downloads[history.latest]
    if download and download.withdrawn:
        return history.live[-1] if history.live else None
    return download


def _instruct(history: History, download: Download | None, options: Options) -> list[str]:
    instructions.state_owners(history, options.whose, download)
    if not download:
        if options.lessons or options.due:
            raise InputError("name the download that --lessons or --due is for.")
        return []
    instructions.state_lessons(download, options.lessons, options.columns)
    if options.due:
        return instructions.state_due(history, download, options.due, options.lessons)
    return []


def _read_sheet(
    history: History, download: Download | None, submissions: Sequence[Submission], options: Options
) -> "Sheet | None":
    """The LMS's file also gives the history its names, and what each column adds up."""
    if not options.lms:
        return None
    from autograder.grading.sheets import read_sheet

    assignments = Assignments(history)
    lessons = assignments.lessons_of(download) if download else set()
    is_certain = assignments.is_certain(lessons)
    sheet = read_sheet(options.lms, options.columns, history.columns, lessons, is_certain)
    if sheet.system == "Canvas":
        history.columns |= {column.key: list(column.stems) for column in sheet.columns}
    for student in {submission.student for submission in submissions}:
        if name := sheet.name_of(student):
            history.names[student.key] = name
    return sheet


def _current(
    results: Sequence[Result], history: History, download: Download | None
) -> list[Result]:
    """A stray notebook brings its own row into the report, but not the rest of its lesson."""
    if not download:
        return list(results)
    roster, lessons = roster_of(history), Assignments(history).lessons_of(download)
    own = {(roster.owner_of(one.student, one.digest).key, one.stem) for one in download.attempts}
    return [one for one in results if one.stem in lessons or one.submission.key in own]


def _write_upload(
    out: Path, history: History, sheet: "Sheet", results: Sequence[Result], options: Options
) -> list[str]:
    from autograder.grading.lms import Rules, filled

    assignments = Assignments(history)
    stems = {stem for column in sheet.columns for stem in column.stems}
    not_yet_due = {stem for stem in stems if not assignments.is_past_due(stem)}
    rules = Rules(options.autograded_only, options.missing_is_zero, not_yet_due)
    text, remarks = filled(sheet, results, rules)
    save(out / UPLOAD_FILE, text)
    return remarks


def _changes(out: Path, history: History, results: Sequence[Result]) -> list[str]:
    """Each standing that differs from the one last reported. A first mark is no change."""
    before, history.told = history.told, {"/".join(r.submission.key): r.standing for r in results}
    names = {result.student.key: result.name for result in results}
    changes = []
    for key, earlier in sorted(before.items()):
        if (now := history.told.get(key, "no mark")) != earlier:
            student, _, stem = key.partition("/")
            name = names.get(student) or history.names.get(student, student)
            if student not in names:
                remove_feedback(out, student)
            changes.append(f"{name}, {stem}: {earlier} → {now}")
    return changes
