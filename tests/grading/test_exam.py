"""`autograder exam`: papers of each student's own, and a key that matches them."""

import re

import pytest
from bs4 import BeautifulSoup
from handing_in import Course
from typer.testing import CliRunner

from autograder.commands import app
from autograder.drill.bank import TOPICS
from autograder.grading.class_list import read_class_list
from gpuplan.errors import InputError

CANVAS = 'Student,ID,Section\n  Points Possible,,\n"Byron, Ada",1,A\n<script>Bo,2,A\n'


@pytest.fixture
def exam(tmp_path):
    def papers_and_keys(*options, students=CANVAS, out="class"):
        if students:
            (tmp_path / "list.csv").write_text(students)
            options += ("--students", str(tmp_path / "list.csv"))
        arguments = ["exam", *options, "--out", str(tmp_path / out)]
        said = CliRunner().invoke(app, arguments, catch_exceptions=False).output
        pages = (tmp_path / path for path in re.findall(r"(?m)^\w+ +(.*\.html)$", said))
        return [BeautifulSoup(page.read_bytes(), "html.parser")("article") for page in pages]

    return papers_and_keys


def questions(paper):
    return [item.p.text for item in paper("li")]


def test_everyone_has_the_same_questions_with_numbers_of_their_own(exam):
    (ada, bo), keys = exam()
    assert "Byron, Ada" in ada.header.text and "<script>Bo" in bo.header.text
    assert len(questions(ada)) == 10 and questions(ada) != questions(bo)
    lessons = [re.findall(r"\(lesson (\d+)\)", key.text) for key in keys]
    assert lessons[0] == lessons[1] == sorted(set(lessons[0]))
    for paper, key in zip((ada, bo), keys, strict=True):
        assert paper.header.span.text == key.header.span.text
        assert all(question in key.text for question in questions(paper))
        assert "Mistakes" not in paper.text


def test_the_key_agrees_with_arithmetic_on_the_printed_question(exam):
    class_of_20 = "ID\n" + "".join(f"s{number}\n" for number in range(20))
    for paper, key in zip(*exam("01", students=class_of_20), strict=True):
        (item,) = (item for item in key("li") if "Prompts are Pareto" in item.text)
        alpha, floor = map(float, re.findall(r"α ([\d.]+), a floor of (\d+)", paper.text)[0])
        answer = float(re.sub(r"[^\d.]", "", item.b.text))
        assert answer == pytest.approx(floor * alpha / (alpha - 1), abs=0.5)


def test_a_paper_depends_on_the_secret_the_name_and_the_student_alone(exam):
    def of_bo(*options, **where):
        return questions(exam(*options, **where)[0][-1])

    first = of_bo()
    assert of_bo(students="Name,ID\nCy,3\nDi,4\nBo Li,2\n") == first
    assert first != of_bo("--name", "Resit") and first != of_bo(out="another class")


def test_part_two_is_asked_only_by_name(exam):
    def lessons_of(*options):
        return set(re.findall(r"\(lesson (\d+)\)", exam(*options)[1][0].text))

    assert max(lessons_of("--questions", "20")) < "14"
    assert lessons_of("05", "14") == {"05", "14"}


def test_with_no_list_it_is_for_everyone_graded(exam, sample, tmp_path):
    with pytest.raises(InputError, match="nobody has been graded"):
        exam(students="")
    course = Course(sample, tmp_path)
    course.grade(course.download(1, {"ada.ipynb": b"", "bo.ipynb": b""}))
    assert [paper.header.b.text for paper in exam(students="")[0]] == ["ada", "bo"]


@pytest.mark.parametrize(
    ("options", "students", "message"),
    [
        (["--questions", str(len(TOPICS) + 1)], CANVAS, "have only"),
        (["77"], CANVAS, "lesson 77 has no questions"),
        ([], "ID\n1\n1\n", "is there twice"),
        ([], "Ada\nBo\n", "there is no column ID"),
        ([], "ID\n", "no students"),
    ],
)
def test_bad_input_writes_nothing(exam, tmp_path, options, students, message):
    with pytest.raises(InputError, match=message):
        exam(*options, students=students)
    assert not (tmp_path / "class").exists()


def test_a_plain_list_has_a_student_on_each_line(tmp_path):
    (path := tmp_path / "class.txt").write_bytes("\ufeffByron, Ada\r\n\r\n Zoë \r\n".encode())
    assert [student.id for student in read_class_list(path)] == ["Byron, Ada", "Zoë"]
