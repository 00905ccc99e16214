"""Stops a student's function that is stuck in a loop, so that the cell which runs it ends."""

import linecache
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any


class Stuck(BaseException):
    """Not an Exception, so that the function's own `except Exception` lets it by."""


@contextmanager
def stopping_loops(
    own_globals: object, max_lines: int, error: Callable[[str], BaseException] = Stuck
) -> Iterator[Callable[[], None]]:
    """Raise `error` in a function of this namespace once one call of it has run `max_lines` lines.

    The error is given the function's name and line. The block is given a function that starts the
    count again, to call at each sign of progress.
    """
    lines, last_line = 0, max_lines
    calls: list[tuple[FrameType, int]] = []  # those under way, each with the count at its start

    def start_again() -> None:
        nonlocal last_line
        last_line = lines + max_lines

    def on_call(frame: FrameType, _event: str, _argument: object) -> Any:
        nonlocal lines
        lines += 1  # a call into a library counts as one line
        if frame.f_globals is not own_globals:
            return None
        if not calls:
            start_again()
        calls.append((frame, lines))
        return on_line

    def on_line(_frame: FrameType, event: str, _argument: object) -> Any:
        nonlocal lines
        lines += 1
        if event == "return":
            calls.pop()
        elif lines > last_line:
            # A helper that has only just been called is not the one that is stuck.
            stuck = [frame for frame, start in calls if lines - start > max_lines / 2][-1]
            raise error(_place(stuck))
        return on_line

    before = sys.gettrace()
    sys.settrace(on_call)
    try:
        yield start_again
    finally:
        sys.settrace(before)


def _place(frame: FrameType) -> str:
    stopped = f"`{frame.f_code.co_name}` was stopped"
    line = linecache.getline(frame.f_code.co_filename, frame.f_lineno).strip()
    return f"{stopped} at `{line}`" if line else stopped
