"""Filling in the CSV from Canvas or Moodle."""

import pytest

from autograder.grading.decisions import Grade
from autograder.grading.history import Attempt, Verdict
from autograder.grading.lessons import course_lessons, past_editions
from autograder.grading.lms import Rules, filled
from autograder.grading.records import Mark, Record
from autograder.grading.results import Line, Result
from autograder.grading.sheets import read_sheet
from autograder.grading.students import Student
from autograder.grading.submissions import Submission
from gpuplan.errors import InputError

CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Quiz (7),Homework 1 (8)
    Points Possible,,,,,5.00,11.00
"Byron, Ada",1,S1,ada,A,4.00,
"Li, Bo",2,S2,bo,A,EX,3.00
=1+1,3,S3,cy,A,,
"Ng, Di",4,S4,di,A,,
"Roy, Ed",5,S5,ed,A,,9.00
"""
MOODLE = """\ufeffIdentifier;Full name;Status;Grade;Maximum Grade;Last modified (grade)
Participant 1;Ada Byron;Submitted;;100,00;-
Participant 4;Di Ng;Submitted;;100,00;-
"""
TWO_NAMES = """LastName,FirstName,ID,SIS User ID,SIS Login ID,Section,A (8),Final Score
,,,,,,Manual Posting,
    Points Possible,,,,,,20.00,(read only)
Byron,Ada,41,52,ada,A,,0.00
Li,Bo,52,73,bo,A,,0.00
Student,Test,99,,a1b2c3,A,,0.00
"""
HOMEWORK = ["homework 1=0,99"]


def result(student, stem="99_sample", points=0.75, unmarked=(), problem=""):
    """With the same points for every item."""
    lesson = past_editions(stem)[-1] if past_editions(stem) else course_lessons().get(stem)
    lines = [
        Line(
            item, Mark(points=0), Grade(None if item.name in unmarked else points, Verdict()), None
        )
        for item in ([] if problem else lesson.items)
    ]
    submission = Submission(student, stem, Attempt(student=student, stem=stem, file="x"))
    return Result(submission, Record(problem=problem), student.id, lesson, stem, lines)


@pytest.fixture
def fill(sample, tmp_path):
    """Bo's written answer is unmarked, Cy's file unreadable, and Di lacks lesson 00."""
    everyone = [result(Student(who), "00_start_here") for who in ("1", "bo", "6")]
    everyone += [result(Student(who)) for who in ("1", "S4", "6")]
    everyone.append(result(Student("bo"), unmarked=["the_reason"]))
    everyone.append(result(Student("3"), "unknown", problem="x"))

    def text_and_remarks(text, columns, only=None, results=everyone, **rules):
        """With `only`, the class is that one student, who has 4.5 points."""
        (tmp_path / "lms.csv").write_text(text, encoding="utf-8")
        sheet = read_sheet(tmp_path / "lms.csv", columns, {}, {"99_sample"})
        return filled(sheet, [result(only)] if only else results, Rules(**rules))

    return text_and_remarks


def test_canvas_gets_sums_and_blanks_and_keeps_the_rest(fill):
    text, remarks = fill(CANVAS, HOMEWORK)
    assert text.splitlines() == [
        CANVAS.splitlines()[0],
        "    Points Possible,,,,,5.00,11.00",
        '"Byron, Ada",1,S1,ada,A,4.00,5.25',
        '"Li, Bo",2,S2,bo,A,EX,3.00',
        "=1+1,3,S3,cy,A,,",
        '"Ng, Di",4,S4,di,A,,4.5',
        '"Roy, Ed",5,S5,ed,A,,9.00',
    ]
    assert [remark.split(": ")[1:] for remark in remarks] == [
        ["not in the file, so not entered (say who with --whose ID=ID)", "6"],
        ["blank until marked (or pass --autograded-only)", "Li, Bo (keeps 3.00)"],
        ["blank, as a file could not be graded", "=1+1"],
        ["a lesson was not handed in, and counts 0", "Ng, Di"],
        ["handed nothing in, so left as they were", "Roy, Ed (keeps 9.00)"],
    ]


@pytest.mark.parametrize("most", ["11.00", "6.00"])  # all the points, or the tasks' alone
def test_autograded_points_alone_fill_an_unmarked_student_and_never_an_unreadable_one(fill, most):
    text, _ = fill(CANVAS.replace("11.00", most), HOMEWORK, autograded_only=True)
    assert [line.split(",")[-1] for line in text.splitlines()[2:5]] == ["3.75", "3.75", ""]


def test_moodle_is_scaled_to_its_maximum_and_keeps_its_decimal_comma(fill):
    text, remarks = fill(MOODLE.replace("100,00", "25,00") + ";Total;;;50,00;\n", [])
    assert text.splitlines()[1] == "Participant 1;Ada Byron;Submitted;11,25;25,00;-"
    assert remarks[0] == "Grade: 10 points scaled to the LMS's 25."


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        (CANVAS, [], r"The columns are: Quiz \(7\); Homework 1 \(8\)\."),
        (CANVAS, ["Homework 2=0"], "No column is called 'Homework 2'"),
        (CANVAS, ["ID=0"], "No column"),
        (CANVAS, ["Quiz=77"], "there is no lesson '77'"),
        (CANVAS, ["Quiz=0", "quiz=99"], "twice"),
        (CANVAS.replace(",2,S2", ",1,S2"), HOMEWORK, "line 4, column id: '1' is there twice"),
        (MOODLE.replace("Maximum Grade", "Scale"), [], "graded on a scale"),
        (TWO_NAMES, ["Final Score=99"], r"The columns are: A \(8\)\."),
        ("name,mark\nAda,3\n", [], "neither Canvas's"),
    ],
)
def test_what_cannot_be_filled_in_is_refused(fill, text, columns, message):
    with pytest.raises(InputError, match=message):
        fill(text, columns)


@pytest.mark.parametrize(
    ("student", "marks"),
    [
        (Student("52", system="Canvas"), ["", "9", ""]),
        (Student("52", system="Gradescope"), ["9", "", ""]),
        (Student("41", system="Gradescope"), ["", "", ""]),
        (Student("73", system="Canvas"), ["", "", ""]),
        (Student("73", system="Moodle"), ["", "", ""]),
        (Student("52"), ["", "", ""]),
        (Student("0073"), ["", "9", ""]),  # Excel drops the zeros
    ],
)
def test_one_students_number_is_never_taken_for_anothers(fill, student, marks):
    text, _ = fill(TWO_NAMES, ["A=99"], only=student)
    assert [line.split(",")[6] for line in text.splitlines()[3:]] == marks


@pytest.mark.parametrize(
    ("before", "after", "remark"),
    [("EX", "EX", "excused"), ("N/A", "N/A", "excused"), ("7.00", "9", "Byron, Ada (7.00)")],
)
def test_an_exemption_stays_and_a_replaced_mark_is_named(fill, before, after, remark):
    text, remarks = fill(
        TWO_NAMES.replace("ada,A,", f"ada,A,{before}"), ["A=99"], only=Student("ada")
    )
    assert text.splitlines()[3].split(",")[6] == after and remark in " ".join(remarks)


def test_a_sum_waits_for_a_lesson_whose_download_is_yet_to_be_graded(fill):
    text, (remark,) = fill(TWO_NAMES, ["A=03,99"], only=Student("ada"))
    assert "ada,A,,0.00" in text and "nobody's 03_traffic_model" in remark


def test_a_lesson_that_is_not_yet_due_does_not_count_as_missing(fill):
    text, remarks = fill(CANVAS, HOMEWORK, not_yet_due=["00_start_here"])
    assert [line.split(",")[-1] for line in text.splitlines()[2:6]] == ["5.25", "3.00", "", ""]
    assert "Homework 1 (8): blank, as a missing lesson was not yet due: Ng, Di" in remarks


def test_every_other_cell_goes_back_as_it_came(fill):
    head = "Identifier,Full name,Grade,Maximum grade,Feedback comments\r\n"
    rows = 'Participant 1,=Ada ,{},10.00,"- Good\n - but ""short"", "\r\n'
    rows += "Participant 2,Bo,,10.00,+1\r\n"
    text, _ = fill(head + rows.format(""), [], only=Student("1"))
    assert text == head + rows.format("4.5")


def test_a_mark_over_the_lms_maximum_is_named(fill):
    _, remarks = fill(MOODLE, [], results=[result(Student("1"), points=2)])
    assert (
        "Grade: over the maximum of 100, so Moodle will not accept it: Ada Byron (120)" in remarks
    )


def test_a_moodle_groups_number_is_never_taken_for_a_participants(fill):
    text = "Identifier,Full name,Group,Grade\n" + "".join(
        f"Participant {n},{name},{group},\n"
        for n, name, group in [(1, "Ada", "A/1"), (2, "Bo", "A/1"), (3, "Cy", "B"), (4, "Di", "B")]
    )
    folders = [Student("3", "A1", "Moodle"), Student("4", "Renamed since", "Moodle")]
    text, remarks = fill(text, [], results=list(map(result, folders)))
    assert [line.split(",")[-1] for line in text.splitlines()[1:]] == ["4.5", "4.5", "", ""]
    assert "not in the file" in remarks[0]


def test_a_lesson_without_points_is_graded():
    graded = result(Student("1"), "13_interview")
    assert (graded.status, graded.score, graded.max_score) == ("graded", 0, 0)
