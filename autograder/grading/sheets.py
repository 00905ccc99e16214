"""The instructor's own CSV: Canvas's gradebook, or a Moodle assignment's worksheet."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from pandas import DataFrame

from autograder.grading.instructions import stems_in
from autograder.grading.students import OWN_NUMBERS, Student
from gpuplan.errors import InputError
from gpuplan.readers.tables import CsvTable, column_key, read_table

# The columns that identify a student. The first is the one in the names of the LMS's own files.
IDS = {
    "Canvas": ("id", "sis_user_id", "sis_login_id"),
    "Moodle": ("identifier", "email_address", "id_number", "username"),
}
NAMES = ("student", "lastname", "firstname", "full_name")
OTHER_NAMES = ("name", "last_name", "first_name")
HEADINGS = ("Student", "LastName", "ID", "Section", "Identifier", "Grade")
NOT_GRADES = ("section", "integration_id", "root_account", *NAMES, *IDS["Canvas"])


@dataclass(frozen=True)
class Column:
    """A column that some lessons add up to, and the most points that the LMS allows in it."""

    key: str
    heading: str
    stems: Sequence[str]
    most: float | None


@dataclass(frozen=True)
class Sheet:
    """The LMS's table, and the name on each student's line."""

    table: CsvTable
    system: str
    columns: Sequence[Column]
    names: dict[int, str]

    def lines_of(self, student: Student) -> set[int]:
        """The lines that could be this student's. Only the LMS's own downloads use its own id."""
        own, *others = IDS[self.system]
        keys = {self.system: [own], "": [own, *others]}.get(student.system, others)
        if student.system in set(OWN_NUMBERS) - {self.system}:
            return set()
        lines = set().union(*(self._lines[key, _plain(student.id)] for key in keys))
        if student.system == "Moodle" and self._groups and "full_name" in self.table.cells:
            # The number may be a group's, and then it is also some other participant's.
            return {n for n in lines if _letters(self.names[n]) in _letters(student.name)}
        return lines

    def members_of(self, group: Student) -> set[int]:
        """The lines of a Moodle group's members, if that is what a folder's name is."""
        return self._groups.get(_letters(group.name), set()) if group.system == "Moodle" else set()

    def name_of(self, student: Student) -> str:
        if members := self.members_of(student):
            return f"{student.name} ({', '.join(self.names[line] for line in sorted(members))})"
        lines = self.lines_of(student)
        return self.names[min(lines)] if len(lines) == 1 else ""

    @cached_property
    def _lines(self) -> dict[tuple[str, str], set[int]]:
        lines = defaultdict(set)
        for key in IDS[self.system]:
            for line, text in self.table.cells.get(key, {}).items():
                if text and line in self.names:
                    lines[key, _plain(text)].add(line)
        return lines

    @cached_property
    def _groups(self) -> dict[str, set[int]]:
        lines = defaultdict(set)
        for line, text in self.table.cells.get("group", {}).items():
            if _letters(text) and line in self.names:
                lines[_letters(text)].add(line)
        return dict(lines)


def read_sheet(
    path: Path,
    choices: Sequence[str],
    earlier: Mapping[str, Sequence[str]],
    lessons: set[str],
    is_certain: bool = True,
) -> Sheet:
    """Each choice is "HEADING=03,04". With none, the columns are those for the download's
    `lessons`: Moodle's one, or those of Canvas's that were given `earlier`."""
    table = read_table(path, HEADINGS)
    system = system_of(table)
    if not system:
        raise InputError(
            f"{path}, line {table.header.line}: the headings are neither Canvas's (Student, ID) "
            "nor those of Moodle's grading worksheet in English (Identifier, Grade)."
        )
    if "scale" in table.cells and system == "Moodle":
        raise InputError(f"{path}: the assignment is graded on a scale. Set it to points.")
    names, offered = names_in(table, IDS[system][0]), _offered(table, system)
    chosen = [_chosen(table, offered, choice) for choice in choices]
    if len(dict(chosen)) < len(chosen):
        raise InputError('a column is named twice. List its lessons together: "HEADING=03,04".')
    if not chosen and system == "Moodle":
        if not is_certain:
            raise InputError(
                "the downloads do not show which lessons were set for this worksheet. "
                'Say which, as in --column "Grade=03,04".'
            )
        chosen = [("grade", sorted(lessons))]
    elif not chosen:
        known = [(key, list(stems)) for key, stems in earlier.items() if key in offered]
        if not (chosen := [(key, stems) for key, stems in known if lessons.intersection(stems)]):
            raise _ask_for_columns(table, offered, "")
    columns = [Column(key, offered[key], stems, _most(table, key)) for key, stems in chosen]
    return Sheet(table, system, columns, names)


def system_of(table: CsvTable) -> str:
    if {"identifier", "grade"} <= set(table.cells):
        return "Moodle"
    return "Canvas" if "id" in table.cells and set(NAMES) & set(table.cells) else ""


def names_in(table: CsvTable, own_id: str) -> dict[int, str]:
    """By line, for the lines that have an id."""
    students = table.cells[table.cells[own_id] != ""]
    if (repeated := students[own_id].duplicated()).any():
        raise table.error(repeated.idxmax(), own_id, "is there twice")
    names = [key for key in NAMES if key in students]
    names = names or [key for key in OTHER_NAMES if key in students] or [own_id]
    return {line: ", ".join(row) for line, *row in students[names].itertuples()}


def _plain(student_id: str) -> str:
    """An id without what a spreadsheet adds or drops.

    >>> _plain("Participant 12"), _plain("0012"), _plain("12.0")
    ('12', '12', '12')
    """
    return student_id.casefold().removeprefix("participant ").removesuffix(".0").lstrip("0")


def _letters(name: str) -> str:
    """Moodle takes the punctuation out of a name that it gives to a folder."""
    return column_key(name).replace("_", "")


def _offered(table: CsvTable, system: str) -> dict[str, str]:
    """The heading of each column that can take marks."""
    headings = dict(zip(table.cells, table.header.headings, strict=True))
    totals = _points_possible(table).eq("(read only)").any()
    keys = ["grade"] if system == "Moodle" else [key for key in headings if not totals[key]]
    return {key: headings[key] for key in keys if key not in NOT_GRADES}


def _chosen(table: CsvTable, offered: Mapping[str, str], choice: str) -> tuple[str, list[str]]:
    wanted, _, lessons = choice.rpartition("=")
    keys = [
        key
        for key, heading in offered.items()  # Canvas adds its own number: "Homework (1234)"
        if column_key(wanted) in (key, column_key(re.sub(r"\(\d+\)$", "", heading)))
    ]
    if len(keys) != 1 or not wanted:
        found = f"{len(keys)} columns are" if keys else "No column is"
        raise _ask_for_columns(table, offered, f"{found} called {wanted!r}. " if wanted else "")
    return keys[0], stems_in(lessons)


def _ask_for_columns(table: CsvTable, offered: Mapping[str, str], problem: str) -> InputError:
    return InputError(
        f"{table.path}: {problem}Say which lessons add up to which column, as in "
        f'--column "HEADING=03,04". The columns are: {"; ".join(offered.values())}.'
    )


def _most(table: CsvTable, key: str) -> float | None:
    if "maximum_grade" in table.cells:
        numbers = table.numbers("maximum_grade").head(1)  # a row of totals may follow
    else:
        numbers = replace(table, cells=_points_possible(table)).numbers(key)
    return float(numbers.max()) if numbers.max() > 0 else None


def _points_possible(table: CsvTable) -> DataFrame:
    """Canvas's row of that name, if the table has it."""
    return table.cells[table.cells.map(column_key).eq("points_possible").any(axis="columns")]
