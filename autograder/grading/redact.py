"""A kernel's reply in our own words, since the text of a student's error could echo the inputs."""

import builtins
import re
from typing import Any

from autograder.checking.call import CALLS_LIBRARY, CHANGES_PROFILER, Outcome
from autograder.checking.worked import READS_SOLUTIONS
from autograder.grading.sandbox.limits import MB, MEMORY_BYTES

ADVICE = {
    "MemoryError": f" A notebook may use {MEMORY_BYTES // MB:,} MB.",
    "PermissionError": " In grading there is no network, no other process and no file of yours.",
    "FileNotFoundError": " Only the notebook is graded: an answer cannot read a file of yours.",
}


def outcome_from(kind: str, value: Any, source: str) -> Outcome:
    """A kernel's reply as an `Outcome`, quoting nothing that is not in the student's `source`."""
    if kind == "returned":
        return Outcome("returned", value)
    if kind in ("unanswered", "undefined"):
        return Outcome("unanswered")
    if kind == "refused" and value in (CHANGES_PROFILER, READS_SOLUTIONS):
        return Outcome("refused", value)
    if kind == "refused":
        name = _quoted(r"own `(\w+)`", str(value), source)
        what = f"the course's own `{name}`" if name else "one of the course's own functions"
        return Outcome("refused", CALLS_LIBRARY.format(what))
    return Outcome("failed", _failure(str(value)[:2000], source))


def _failure(message: str, source: str) -> str:
    if message.startswith("It returned"):
        return "It returned something that is not numbers, text, a list or a dict."
    error = match[1] if (match := re.match(r"It raised ([\w.]+)", message)) else ""
    error = "MemoryError" if error.endswith("MemoryError") else error
    name = _quoted(r"NameError: name '(\w+)' is not defined", message, source)
    line = _quoted(r" at `(.+)`$", message, source)
    return (
        f"It raised {error if hasattr(builtins, error) else 'an error'}"
        + (f" at `{line}`." if line else ".")
        + (f" `{name}` is not defined." if name else ADVICE.get(error, ""))
    )


def _quoted(pattern: str, message: str, source: str) -> str:
    match = re.search(pattern, message)
    return match[1] if match and match[1] in source else ""
