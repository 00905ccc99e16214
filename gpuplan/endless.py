"""Stops a student's function that is stuck in a loop, so that the cell which runs it ends."""

import linecache
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

LINES_IN_A_TRUSTED_CALL = 50  # so that a loop which does little but call one is soon stopped too


class Stuck(BaseException):
    """Not an Exception, so that the function's own `except Exception` lets it by."""


@contextmanager
def stopping_loops(
    own_globals: object,
    max_lines: int,
    error: Callable[[str], BaseException] = Stuck,
    trusted: Iterable[object] = (),
) -> Iterator[Callable[[], None]]:
    """Raise `error` in a function of this namespace once one call of it has run `max_lines` lines.

    The error is given the function's name and line. The block is given a function that starts the
    count again, to call at each sign of progress. A `trusted` function may run for any length.
    """
    trusted_code = {id(getattr(function, "__code__", None)) for function in trusted}
    lines, last_line, is_counting = 0, max_lines, True
    calls: list[tuple[FrameType, int]] = []  # those under way, each with the count at its start

    def start_again() -> None:
        nonlocal last_line
        last_line = lines + max_lines

    def on_call(frame: FrameType, _event: str, _argument: object) -> Any:
        nonlocal lines, is_counting
        if not is_counting:
            return None
        lines += 1  # a call into a library counts as one line
        if frame.f_globals is not own_globals:
            return None
        if id(frame.f_code) in trusted_code:
            lines += LINES_IN_A_TRUSTED_CALL
            is_counting = frame.f_trace_lines = False
            return until_return
        if not calls:
            start_again()
        calls.append((frame, lines))
        return on_line

    def until_return(_frame: FrameType, event: str, _argument: object) -> Any:
        nonlocal is_counting
        is_counting = event == "return"
        return until_return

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
