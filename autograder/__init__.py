"""The course's exercises, the `check` that marks them, and the tools to grade a class."""

from autograder.checking.identity import recall_student_id
from autograder.checking.notebook import check, with_answers
from autograder.checking.score import show_lesson_score
from autograder.checking.worked import worked_solution

__all__ = ["check", "recall_student_id", "show_lesson_score", "with_answers", "worked_solution"]
