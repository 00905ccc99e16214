"""What a class is given, and the stock nbgrader course around it."""

import csv
import os
import re
import sys
import zipfile
from pathlib import Path

import nbformat
import pytest
from edits import MEDIAN, answer
from nbgrader.api import Gradebook
from nbgrader.apps import NbGraderAPI
from nbgrader.exchange.default import ExchangeFetchAssignment, ExchangeSubmit
from nbgrader.validator import Validator
from traitlets.config import PyFileConfigLoader
from typer.testing import CliRunner

from autograder.commands import app
from autograder.grading.course_folder import COURSE_ID
from gpuplan.errors import InputError
from tools.course.layout import ROOT

STEM = "99_sample"


def autograder(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


@pytest.fixture(scope="module")
def course(sample, tmp_path_factory):
    out = tmp_path_factory.mktemp("a course") / "it's 100% mine?"
    autograder("release", "0", "99", "--out", out)
    return out


def test_the_handout_has_the_chosen_lessons_and_a_wheel_with_no_solution(course):
    handout = zipfile.ZipFile(course / "handout.zip")
    *notebooks, wheel, readme = (Path(name).name for name in handout.namelist())
    assert notebooks == ["00_start_here.ipynb", f"{STEM}.ipynb", "formulas.md", "glossary.md"]
    assert f"pip install {wheel}" in (course / "handout" / readme).read_text()
    packed = zipfile.ZipFile(course / "handout" / wheel).namelist()
    assert {"gpuplan/data/nodes/lesson.toml", "autograder/exercises/start_here.py"} < set(packed)
    assert [n for n in packed if n.endswith(".ipynb")] == ["gpuplan/curriculum/00_start_here.ipynb"]
    assert not [name for name in packed if re.search(r"solutions|/demo/|\.pyc|\.zip", name)]
    assert not list(course.rglob("*secret*"))
    given = (course / "handout/00_start_here.ipynb").read_bytes()
    assert given == (ROOT / "curriculum/00_start_here.ipynb").read_bytes()


def test_an_unknown_lesson_or_another_course_is_refused(tmp_path):
    with pytest.raises(InputError, match="there is no lesson '42'"):
        autograder("release", "42", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()
    (tmp_path / "nbgrader_config.py").write_text("c = get_config()")
    with pytest.raises(InputError, match="another nbgrader course"):
        autograder("release", "--out", tmp_path)


@pytest.mark.filterwarnings("ignore::sqlalchemy.exc.SAWarning")  # from within stock autograde
def test_stock_nbgrader_exchanges_validates_and_gives_the_same_marks(sample, tmp_path, monkeypatch):
    course, home = tmp_path / "course", tmp_path / "home"
    autograder("release", "99", "--out", course)
    config = PyFileConfigLoader(str(course / "nbgrader_config.py")).load_config()
    config.CourseDirectory.root = str(course)
    config.Exchange.update(cache=str(home), assignment_dir=str(home))
    config.Exchange.root = str(exchange := tmp_path / "exchange")
    exchange.mkdir()
    home.mkdir()
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    stock = NbGraderAPI(config=config)

    assert stock.generate_assignment(STEM)["success"] and stock.release_assignment(STEM)["success"]
    stock.coursedir.assignment_id = STEM
    exchanging = {
        "parent": stock,
        "coursedir": stock.coursedir,
        "authenticator": stock.authenticator,
    }
    ExchangeFetchAssignment(**exchanging).start()
    fetched = home / STEM / f"{STEM}.ipynb"
    sources = [cell.source for cell in nbformat.read(fetched, as_version=4).cells]
    assert sources == [cell.source for cell in sample.blank.cells]
    unanswered = answer("raise NotImplementedError", "find_limit")
    fetched.write_bytes(sample.notebook(answer(MEDIAN), unanswered))
    failed = " ".join(cell["source"] for cell in Validator().validate(str(fetched))["failed"])
    assert re.findall(r'check\("sample.(\w+)', failed) == ["token_stats", "find_limit"]
    ExchangeSubmit(**exchanging).start()
    assert stock.collect(STEM)["success"]
    (collected,) = (course / "submitted").iterdir()
    collected.rename(course / "submitted/ada")  # the exchange goes by the login name
    assert stock.autograde(STEM, "ada")["success"]

    def marks():
        with Gradebook(f"sqlite:///{course}/gradebook.db", COURSE_ID) as gradebook:
            grades = gradebook.find_submission_notebook(STEM, STEM, "ada").grades
            return {grade.name: (grade.auto_score, grade.needs_manual_grade) for grade in grades}

    by_stock = marks()
    assert by_stock["token_stats"] == (1, False) and by_stock["the_reason"] == (None, True)
    with Gradebook(f"sqlite:///{course}/gradebook.db", COURSE_ID) as gradebook:
        gradebook.remove_submission(STEM, "ada")
    said = autograder("grade", course / "submitted", "--out", course, "--due", "2020-01-01 09:00")
    assert marks() == by_stock
    assert "1 late" in said and "median for mean" in said
    (row,) = csv.DictReader((course / "grades.csv").read_text().splitlines())
    assert list(row.values())[:5] == ["ada", STEM, "3", "10", "needs marking"]

    # The marker's copy has this student's right figures; stock feedback must not.
    assert "requests/s" in (course / f"autograded/ada/{STEM}/{STEM}.ipynb").read_text()
    assert stock.generate_feedback(STEM, "ada")["success"]
    feedback = (course / f"feedback/ada/{STEM}/{STEM}.html").read_text(encoding="utf-8")
    assert "That is the median" in feedback and "requests/s" not in feedback
