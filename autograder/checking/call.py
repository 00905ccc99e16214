"""Step two: call the student's function, and turn whatever happens into plain data."""

import inspect
import io
import math
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from types import FrameType
from typing import Any, Literal

import numpy as np

from autograder.checking.plain import NotPlain, to_plain
from autograder.checking.task import Inputs, Library, Probe
from autograder.checking.worked import READS_SOLUTIONS, sealed

EXERCISES = str(Path(__file__).parents[1] / "exercises")
MAX_PRINTED_CHARACTERS = 2000
CALLS_LIBRARY = "It calls {}, which does the task for you. Write the steps yourself."
CHANGES_PROFILER = "It changes Python's profiler, which the check relies on. Take that out."


@dataclass(frozen=True)
class Outcome:
    """How one call ended. `value` is the plain result, or else a sentence on what went wrong."""

    kind: Literal["returned", "unanswered", "failed", "refused"]
    value: Any = None
    printed: str = ""


class Refused(BaseException):
    """The answer broke a rule of the task. Not an Exception, so `except Exception` lets it by."""


class _WrongParameters(Exception):
    """The function's `def` line cannot take the task's arguments."""


class Printed(io.StringIO):
    """What an answer prints, up to a limit."""

    def write(self, text: str) -> int:
        super().write(text[: max(0, MAX_PRINTED_CHARACTERS - self.tell())])
        return len(text)


def arguments_for(inputs: Inputs, hidden: Sequence[str] = ()) -> dict[str, Any]:
    """A private copy of the inputs, in which each probe counts its calls from zero."""
    return {
        name: _counted(name, value) if isinstance(value, Probe) else _copy_of(value)
        for name, value in inputs.items()
        if name not in hidden
    }


def _copy_of(value: Any) -> Any:
    if isinstance(value, int | float | str):
        return value
    # In a browser NumPy's integers have 32 bits, and a sum of their products would overflow.
    is_narrow = isinstance(value, np.ndarray) and value.dtype == np.int32
    return value.astype(np.int64) if is_narrow else deepcopy(value)


def call_answer(function: Callable[..., Any], arguments: Inputs, library: Library) -> Outcome:
    """Call a student's function. This never raises, and nothing reaches stdout or stderr."""
    printed = Printed()
    try:
        with redirect_stdout(printed), redirect_stderr(io.StringIO()), _refusing(library):
            value = to_plain(_apply(function, arguments))
        return Outcome("returned", value, printed.getvalue())
    except NotImplementedError:
        return Outcome("unanswered")
    except Refused as refusal:
        return Outcome("refused", str(refusal))
    except NotPlain as kind:
        return Outcome("failed", f"It returned {kind}. Return numbers, text, a list or a dict.")
    except _WrongParameters:
        wanted = f"these arguments: `{', '.join(arguments)}`" if arguments else "no arguments"
        return Outcome("failed", f"Its `def` line must take {wanted}.")
    except KeyboardInterrupt:
        return Outcome("failed", "It was interrupted. Does one of its loops never end?")
    except BaseException as error:
        return Outcome("failed", _describe(error, function), printed.getvalue())


def _apply(function: Callable[..., Any], arguments: Inputs) -> Any:
    """By name where the names are kept, so that order is free; otherwise by position."""
    if _takes(function, (), arguments):
        return function(**arguments)
    if inspect.isfunction(function) and not _takes(function, arguments.values(), {}):
        raise _WrongParameters
    return function(*arguments.values())


def _takes(function: Callable[..., Any], by_position: Iterable[Any], by_name: Inputs) -> bool:
    try:
        inspect.signature(function).bind(*by_position, **by_name)
    except (TypeError, ValueError):
        return False
    return True


def _describe(error: BaseException, function: Callable[..., Any]) -> str:
    own_file = getattr(getattr(function, "__code__", None), "co_filename", None)
    lines = [f.line for f in traceback.extract_tb(error.__traceback__) if f.filename == own_file]
    place = f" at `{lines[-1]}`" if lines and lines[-1] else ""
    raised = f"It raised {traceback.format_exception_only(error)[-1].strip()[:300]}{place}"
    name = error.name if type(error) is NameError else None
    for prefix, module in (("math", math), ("np", np)):
        if name and name in vars(module) and f"{name}(" in place:
            return f"{raised}. Did you mean `{prefix}.{name}`?"
    return raised


def _counted(name: str, probe: Probe) -> Callable[..., Any]:
    calls = 0

    def counted(*args: Any, **kwargs: Any) -> Any:
        nonlocal calls
        calls += 1
        if calls > probe.max_calls:
            limit = f"It called {name} more than {probe.max_calls} times, which is the limit."
            advice = probe.advice(*args, **kwargs) if callable(probe.advice) else probe.advice
            raise Refused(f"{limit} {advice}".rstrip())
        watcher = sys.getprofile()
        sys.setprofile(None)  # the probe may use the library, though the student may not
        try:
            return probe.function(*args, **kwargs)
        finally:
            sys.setprofile(watcher)

    return counted


@contextmanager
def _refusing(library: Library) -> Iterator[None]:
    """Refuse an answer that enters one of these functions, or an exercise's own, by any name."""
    banned = {place_of(function) for function in library}
    entered: list[str] = []

    def watch(frame: FrameType, event: str, _argument: object) -> None:
        if event != "call":
            return
        code = frame.f_code
        if (code.co_filename, code.co_qualname) in banned or code.co_filename.startswith(EXERCISES):
            entered.append(code.co_name)

    before, before_in_threads = sys.getprofile(), threading.getprofile()
    sys.setprofile(watch)
    threading.setprofile(watch)
    try:
        with sealed() as solutions_opened:
            yield
        if sys.getprofile() is not watch:
            raise Refused(CHANGES_PROFILER)
    finally:
        sys.setprofile(before)
        threading.setprofile(before_in_threads)
    if solutions_opened:
        raise Refused(READS_SOLUTIONS)
    if entered:
        raise Refused(CALLS_LIBRARY.format(f"the course's own `{entered[0]}`"))


@cache
def place_of(function: Callable[..., Any] | str) -> tuple[str, str]:
    """The file that defines a function, and its name there. A named one is not imported."""
    if isinstance(function, str):
        module, _, name = function.partition(":")
        package, *inner = module.split(".")
        # `find_spec` would import the packages around it, and all that they import.
        path = Path(str(files(package)), *inner).with_suffix(".py")
        if not path.exists():
            raise ModuleNotFoundError(module)
        return str(path), name
    # It may be a property, or a cached or compiled wrapper.
    code = inspect.unwrap(getattr(function, "fget", function)).__code__
    return code.co_filename, code.co_qualname
