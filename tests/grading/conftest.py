"""A sample lesson with a task of each kind, and the means to hand it in and grade it."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import pytest
from nbgrader import api

from autograder import exercises
from autograder.grading import updating
from autograder.grading.batch import Options, grade_class
from autograder.grading.lessons import Lesson, course_lessons
from autograder.grading.sandbox.confine import why_unavailable
from autograder.grading.sandbox.limits import Limits
from tools.course import generate
from tools.course.cells import for_students

SAMPLE = Path(__file__).parent / "sample"
STEM = "99_sample"
ALEMBIC_VERSION = cache(api.get_alembic_version)  # it starts a Python for each new gradebook
collect_ignore = ["sample"]
sys.path.append(str(SAMPLE))


@dataclass
class Sample:
    solved: dict
    blank: dict
    options: Options

    def notebook(self, *edits, blank=False):
        """A student's file. They leave the plot undone unless an edit does it: plots are slow."""
        notebook = deepcopy(self.blank if blank else self.solved)
        notebook.cells = list(filter(for_students, notebook.cells))
        for cell, released in zip(notebook.cells, self.blank.cells, strict=True):
            cell.metadata = deepcopy(released.metadata)
            if "def plot_tokens" in cell.source:
                cell.source = released.source
        for edit in edits:
            edit(notebook)
        return json.dumps(notebook, indent=1).encode()

    def grade(self, download, out, **options):
        if cause := why_unavailable():
            pytest.skip(f"students' code cannot be confined here: {cause}")
        return grade_class(download, out, replace(self.options, **options))


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    (folder / "secret").write_text("the-class-secret-0123456789")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(generate, "SOLUTIONS", SAMPLE)
        patch.setattr(exercises, "__path__", [*exercises.__path__, str(SAMPLE)])
        patch.setattr(api, "get_alembic_version", ALEMBIC_VERSION)
        patch.setenv("PYTHONPATH", str(SAMPLE), prepend=os.pathsep)
        patch.setenv("LMS_TOKEN", "the-instructors-own")
        solved = generate.solved_notebook(STEM)
        patch.setitem(course_lessons(), STEM, Lesson(STEM, generate.curriculum_text(STEM).encode()))
        options = Options(Limits(cpu_s=0.5), workers=2, secret=folder / "secret")
        yield Sample(solved, generate.blank_notebook(solved), options)


@pytest.fixture(scope="module")
def remembering(sample):
    """Each distinct notebook is really run, once. Starting the kernels takes seconds each time."""
    run, done = updating.marked, {}

    @contextmanager
    def marked(jobs, workers):
        def key(job):
            return job.submission.attempt.digest, job.lesson

        def remembered(job):
            kept = done[key(job)]
            how = job.record.model_dump(include={"work", "grader", "cpu_s"})
            return job, replace(kept, record=kept.record.model_copy(update=how))

        with run(list({key(j): j for j in jobs if key(j) not in done}.values()), workers) as new:
            done.update((key(job), result) for job, result in new)
        yield map(remembered, jobs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(updating, "marked", marked)
        yield


@pytest.fixture(scope="session")
def write_files():
    def write(root, files):
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)
        return root

    return write


@pytest.fixture(scope="module")
def targets(tmp_path_factory):
    """Files, loopback servers and a process, all made here, for submissions to try to reach."""
    folder = tmp_path_factory.mktemp("t")
    (folder / "solutions").mkdir()
    for name in ("solutions/lesson.py", "classmate.ipynb", "gradebook.db", "old.db", "notes"):
        (folder / name).write_text("value = 1")
    with ExitStack() as stack:
        tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(("127.0.0.1", 0))
        unix = stack.enter_context(socket.socket(socket.AF_UNIX))
        unix.bind(str(folder / "s"))
        unix.listen()
        process = stack.enter_context(subprocess.Popen(["sleep", "600"]))
        stack.callback(process.kill)
        yield {"folder": folder, "tcp": tcp.getsockname(), "udp": udp.getsockname()} | {
            "pid": process.pid
        }
