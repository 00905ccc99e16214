"""The course's exercises, the `check` that marks them, and the tools to grade a class."""

from autograder.checking.notebook import check, with_answers
from autograder.checking.worked import worked_solution

__all__ = ["check", "with_answers", "worked_solution"]
