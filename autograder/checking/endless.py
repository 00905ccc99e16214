"""Stops an answer that is stuck in a loop, so that a check in a notebook comes to an end."""

import linecache
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from autograder.checking.call import Refused

STUCK = (
    "One of its loops never ends: it was stopped{place}. Find a way through that loop which "
    "changes nothing that its `while` tests. The loop must stop there, or make the change."
)


@contextmanager
def line_limit(function: Callable[..., Any], max_lines: int | None) -> Iterator[None]:
    """Refuse an answer once it has run `max_lines` lines of the student's own code."""
    if max_lines is None:
        yield
        return
    own_globals, lines = getattr(function, "__globals__", None), 0

    def count(frame: FrameType, _event: str, _argument: object) -> Any:
        nonlocal lines
        lines += 1
        if frame.f_globals is not own_globals:
            return None
        if lines > max_lines:
            line = linecache.getline(frame.f_code.co_filename, frame.f_lineno).strip()
            raise Refused(STUCK.format(place=f" at `{line}`" if line else ""))
        return count

    before = sys.gettrace()
    sys.settrace(count)
    try:
        yield
    finally:
        sys.settrace(before)
