"""Worked solutions: who is shown them, and what cannot read them."""

import json
import multiprocessing
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from edits import RIGHT_STATS, answer, scratch
from typer.testing import CliRunner

from autograder import worked_solution
from autograder.checking import worked
from autograder.checking.call import call_answer
from autograder.commands import app
from autograder.grading import copying, handout, opening
from autograder.grading.lessons import course_lessons
from autograder.grading.notebooks import Cell
from autograder.grading.sandbox import confine
from autograder.grading.work import Work
from gpuplan.errors import InputError
from tools.course import public_answers
from tools.course.worked import worked_solutions

STEM = "99_sample"


@pytest.fixture
def installed(sample, tmp_path, monkeypatch):
    """The sample's worked solutions, where a wheel would put them."""
    folder = tmp_path / "site-packages/gpuplan/curriculum/worked"
    folder.mkdir(parents=True)
    (path := folder / f"{STEM}.json").write_text(json.dumps(dict(worked_solutions(sample.solved))))
    for module in (worked, opening, confine):
        monkeypatch.setattr(module, "worked_folder", lambda: folder)
    return path


@pytest.fixture
def shown(monkeypatch):
    monkeypatch.setattr(worked, "_show", (texts := []).append)
    return texts


def test_the_line_in_the_notebook_shows_what_the_notebook_lacks(sample, installed, shown):
    given = "\n".join(cell.source for cell in sample.blank.cells)
    for name in ("token_stats", "the_reason"):
        line = worked.ASK.format(f"sample.{name}")
        assert line in given
        exec(line, {})
    task, written = shown
    assert f"def token_stats(tokens):\n    {RIGHT_STATS}\n```" in task
    assert "A few long requests pull it up.\n\n**Why it is strong.**" in written
    assert "shares out all" in task and "shares out all" not in given
    assert "A weak answer" not in given
    assert given.index("Hint 3 of 3") < given.index("worked_solution(")
    assert given.count("worked_solution(") == 2  # the other answers are not worked


def test_asking_for_what_is_not_there_is_answered_kindly(installed, shown):
    worked_solution("sample.token_stat")
    installed.unlink()
    worked_solution("sample.token_stats")
    assert "`sample.token_stats`" in shown[0] and "may hold them back" in shown[1]


def test_an_answer_cannot_read_them_while_it_is_checked(installed, shown, tmp_path):
    (link := tmp_path / "link").symlink_to(installed)

    def hides_the_error():
        try:
            return link.read_text()
        except OSError:
            return 1

    assert call_answer(installed.read_text, {}, []).kind == "failed"
    assert call_answer(hides_the_error, {}, []).value == worked.READS_SOLUTIONS
    assert call_answer(lambda: worked_solution("sample.token_stats") or 1, {}, []).value == 1
    assert not shown
    assert "shares out all" in installed.read_text()


def test_stock_autograde_neither_shows_nor_reads_them(installed):
    code = f"{worked.ASK.format('start_here.nodes_for_peak')}; open({str(installed)!r})"
    environment = os.environ | {"NBGRADER_EXECUTION": "autograde"}
    run = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert not run.stdout and b"cannot read a worked solution" in run.stderr


@pytest.mark.skipif(bool(confine.why_unavailable()), reason="needs Landlock")
def test_the_sandbox_reads_all_of_site_packages_but_them(installed, tmp_path, monkeypatch):
    site = installed.parents[3]
    beside = [site / "six.py", site / "gpuplan/slo.py", site / "gpuplan/curriculum/00.ipynb"]
    for path in beside:
        path.write_text("open")
    (site / "alias").symlink_to(site / "gpuplan")
    folders = confine.readable_folders()
    monkeypatch.setattr(confine, "readable_folders", lambda: [*folders, site, site / "gpuplan"])

    def confined():
        confine.reading_rights.cache_clear()
        (tmp_path / "scratch").mkdir()
        confine.confine(tmp_path / "scratch")
        assert [path.read_text() for path in beside] == ["open"] * 3
        assert site / "six.py" in site.iterdir()
        for path in (installed, site / "alias/curriculum/worked" / installed.name):
            with pytest.raises(PermissionError, match="Errno 13"):
                path.read_text()
        os._exit(42)

    (process := multiprocessing.get_context("fork").Process(target=confined)).start()
    process.join()
    assert process.exitcode == 42


def test_a_handout_has_them_only_if_asked_and_only_for_its_lessons(
    installed, tmp_path, monkeypatch
):
    (other := installed.with_name("98_other.json")).write_text("{}")
    files = {f"gpuplan/curriculum/worked/{path.name}": path for path in (installed, other)}
    files |= handout.package_files()
    monkeypatch.setattr(handout, "package_files", lambda: files)

    def released(*options):
        arguments = ["release", "99", "--out", str(tmp_path / "class"), *options]
        CliRunner().invoke(app, arguments, catch_exceptions=False)
        (wheel,) = (tmp_path / "class/handout").glob("*.whl")
        return [Path(name).name for name in zipfile.ZipFile(wheel).namelist() if "/worked/" in name]

    assert released("--with-solutions") == [installed.name]
    assert released() == []
    installed.unlink()
    other.unlink()
    with pytest.raises(InputError, match="no worked solutions to hand out"):
        released("--with-solutions")


def test_asking_changes_no_mark_and_is_no_answer(sample, write_files, tmp_path):
    ask = worked.ASK.format("sample.token_stats")
    asking = [scratch(ask, before="A model answer"), scratch(ask, before="That is the end")]
    files = {
        "plain.ipynb": sample.notebook(answer(RIGHT_STATS), blank=True),
        "asked.ipynb": sample.notebook(
            answer(f"{ask}\n{RIGHT_STATS}", below=ask), *asking, blank=True
        ),
    }
    results = sample.grade(write_files(tmp_path / "in", files), tmp_path / "out").results
    asked, plain = ({n: m.points for n, m in r.record.marks.items()} for r in results)
    assert asked == plain
    assert (asked["token_stats"], asked["the_reason"]) == (2, 0)
    assert results[0].record.notes == results[1].record.notes


def test_a_pasted_weak_sample_is_noticed(sample, tmp_path, monkeypatch):
    for module in (copying, public_answers):
        monkeypatch.setattr(module, "PUBLIC_ANSWERS", tmp_path)
    monkeypatch.setattr(copying, "_public_answers", copying._public_answers.__wrapped__)
    public_answers.write_public_answers(STEM)
    reasoning = dict(worked_solutions(sample.solved))["the_reason"]["reasoning"]
    weak = " ".join(line[2:] for line in reasoning.splitlines() if line.startswith(">"))
    lesson = course_lessons()[STEM]
    assert not list(copying.pasted(Work(lesson, lesson.cells)))
    (flag,) = copying.pasted(Work(lesson, [*lesson.cells, Cell("markdown", weak)]))
    assert "`the_reason`" in flag
