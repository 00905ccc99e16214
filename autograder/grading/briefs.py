"""The notes of their own that a lesson gives each student."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from autograder.grading.lessons import Lesson

MODULES = {
    "brief_for": "scenario.brief",
    "evidence_notes": "scenario.evidence",
    "proposal_notes": "scenario.proposal",
    "commission_notes": "capstone.brief",
}


def briefs_in(lesson: Lesson) -> dict[str, Callable[[str], Any]]:
    """Each takes a student's id, and returns `Prose`. They are slow to import."""
    return {
        name: getattr(import_module(f"autograder.{module}"), name)
        for name, module in MODULES.items()
        if any(f"{name}(STUDENT_ID)" in cell.source for cell in lesson.cells)
    }
