"""Sentences about a student's inputs and results. None of them states the expected value."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from autograder.checking.draw import WHOLE, Case, part_of
from autograder.checking.task import Inputs, Probe, Task
from gpuplan.labels import with_unit

SHOWN_ITEMS = 6
SHOWN_ROWS = 2


class Remark(NamedTuple):
    """One line of feedback. A result could echo hidden inputs, so only `detail` may quote one."""

    discreet: str
    detail: str = ""


def describe_inputs(inputs: Inputs, hidden: Sequence[str]) -> str:
    return ", ".join(
        f"{name} = {_show(value)}"
        for name, value in inputs.items()
        if name not in hidden and not isinstance(value, Probe)
    )


def describe_shape(got: Any, want: Any) -> Remark | None:
    """Why a result is the wrong kind of thing altogether, if it is."""
    if got is None and want is not None:
        return Remark(
            "It returned None. End it with `return`: printing a result does not return it."
        )
    if isinstance(want, dict) and not isinstance(got, dict):
        advice = f"Return a dict with the keys {', '.join(want)}."
        return Remark(advice, f"It returned {_show(got)}. {advice}")
    return None


def describe_miss(task: Task, case: Case, result: Any, part: str, *, other_inputs: bool) -> Remark:
    """Which way the student's value is off and, in detail, the value with its unit."""
    if task.verify:
        return Remark(
            "It fails one of the task's conditions. Run the check in your notebook to see which.",
            task.verify(result, **case.inputs) or "",
        )
    if part != WHOLE and not (isinstance(result, dict) and part in result):
        return Remark(f"The key {part!r} is missing from your result.")
    got, want = part_of(result, part), part_of(case.right[0], part)
    unit = task.unit if isinstance(task.unit, str) else task.unit.get(part, "")
    shown = with_unit(_show(got), unit) if _is_number(got) else _show(got)
    how = _how_off(got, want)
    detail = f"you got {shown}, which is {how}."
    if other_inputs:
        detail = f"on other inputs {detail}"
    if part:
        return Remark(f"Your `{part}` is {how}.", f"{part}: {detail}")
    return Remark(f"Your result is {how}.", detail[0].upper() + detail[1:])


def has_shape_of(got: Any, want: Any) -> bool:
    """Whether only the values can be at fault."""
    if isinstance(want, list):
        return isinstance(got, list) and len(got) == len(want)
    return _is_number(got) if _is_number(want) else got is not None


def _how_off(got: Any, want: Any) -> str:
    if has_shape_of(got, want):
        if _is_number(got) and _is_number(want) and not math.isnan(got):
            return "too high" if got > want else "too low"
        return "not right"
    if not isinstance(want, list):
        return "not one number" if _is_number(want) else "not right"
    if isinstance(got, list):
        return "too long" if len(got) > len(want) else "too short"
    return "not a list or an array"


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _show(value: Any) -> str:
    if isinstance(value, list | tuple | np.ndarray):
        most = SHOWN_ITEMS if len(value) and np.isscalar(value[0]) else SHOWN_ROWS
        more = f", … {len(value):,} in all" if len(value) > most else ""
        return f"[{', '.join(map(_show_item, value[:most]))}{more}]"
    if isinstance(value, dict):
        items = [f"{key}: {_show(item)}" for key, item in list(value.items())[:SHOWN_ITEMS]]
        return f"{{{', '.join(items)}{', …' if len(value) > SHOWN_ITEMS else ''}}}"[:400]
    if isinstance(value, bool | np.bool_) or not isinstance(value, int | float | np.number):
        return repr(value[:80]) if isinstance(value, str) else str(value)
    return f"{value:,.0f}" if 1e4 <= abs(float(value)) < 1e15 else f"{value:,.5g}"


def _show_item(value: Any) -> str:
    """Inside a list, a thousands separator would read as two items."""
    return _show(value).replace(",", "") if np.isscalar(value) else _show(value)[:200]
