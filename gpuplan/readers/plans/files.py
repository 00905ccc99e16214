"""From TOML to a checked plan file, and back."""

import re
import tomllib
from collections.abc import Mapping
from datetime import date
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from gpuplan.errors import InputError
from gpuplan.readers.nodes import node_names
from gpuplan.readers.plans.schema import PlanFile, Section
from gpuplan.readers.toml_files import read_toml
from gpuplan.resources import data_path

# 50.000 users are fifty to TOML, and fifty thousand to much of Europe.
THOUSANDS_POINT = re.compile(
    r"^\s*(\w*(?:_tokens|_users|ttft_ms) *= *(?:\d\.\d{3}|\d{1,3}\.\d\d0))\s*(?:#|$)", re.M
)
SHARE_KEYS = {"utilization", "goodput", "per_month", "hit_rate", "peak_hour_share"}


def read_plan_file(path: Path) -> PlanFile:
    """The file's keys, checked. Paths in it start from its own folder."""
    if not path.is_file():
        raise InputError(f"{path}: no such plan file.")
    if path.suffix.lower() in (".csv", ".jsonl", ".parquet", ".gz"):
        raise InputError(f"{path} is not a TOML plan file. To plan from a log, use --log.")
    keys, text = read_toml(path, "plan")
    if doubtful := THOUSANDS_POINT.search(text):
        raise InputError(f"{path}: in {doubtful[1]}, is that point for thousands? Leave it out.")
    return _rooted(checked(keys, str(path)), path.parent)


def lesson_file() -> PlanFile:
    return read_plan_file(data_path("plans/lesson.toml"))


def checked(keys: Mapping[str, Any], where: str) -> PlanFile:
    try:
        return PlanFile.model_validate(keys)
    except ValidationError as error:
        raise InputError(f"{where}: {' '.join(map(_fault, error.errors()))}") from None


def changed(file: PlanFile, changes: Mapping[str, Any], where: str = "options") -> PlanFile:
    """`file` with keys such as `slo.ttft_ms` set. None removes a key."""
    keys = file.model_dump(exclude_unset=True)
    for dotted, value in changes.items():
        *tables, key = dotted.split(".")
        table = keys
        for name in tables:
            table = table.setdefault(name, {})
            if not isinstance(table, dict):
                raise InputError(f"{where}: {dotted} is not a key of a plan file.")
        table[key] = value
        if value is None:
            del table[key]
    return checked(keys, where)


def parse_setting(setting: str) -> tuple[str, Any]:
    """
    >>> parse_setting("slo.ttft_ms=5000"), parse_setting("fleet.redundancy = N+2")
    (('slo.ttft_ms', 5000), ('fleet.redundancy', 'N+2'))
    """
    key, equals, value = (part.strip() for part in setting.partition("="))
    if not equals:
        raise InputError(f"--set {setting}: write it as KEY=VALUE, such as slo.ttft_ms=2000.")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value


def as_toml(file: PlanFile) -> str:
    """The keys that were given. The rest stay defaults, and so stay marked as defaults."""
    return tomli_w.dumps(file.model_dump(mode="json", exclude_unset=True, exclude_none=True))


def _rooted(file: PlanFile, folder: Path) -> PlanFile:
    lists = {"log.path": file.log.path, "capacity.load_test": file.capacity.load_test}
    changes: dict[str, Any] = {
        key: [absolute(path, folder) for path in paths] for key, paths in lists.items() if paths
    }
    if file.node.name:
        changes["node.name"] = node_reference(file.node.name, folder)
    for key in ("model", "gpu"):
        if name := getattr(file.node, key):
            changes[f"node.{key}"] = name_or_file(name, folder)
    return changed(file, changes)


def absolute(path: str | Path, folder: Path = Path()) -> str:
    return str((folder / Path(path).expanduser()).resolve())


def node_reference(name: str, folder: Path = Path()) -> str:
    """A shipped node's name, or the whole path of a node file."""
    if name.lower() in node_names():
        return name.lower()
    return absolute(name, folder) if name.endswith(".toml") or Path(name).exists() else name


def name_or_file(name: str, folder: Path = Path()) -> str:
    """A model's or a GPU's name in the catalogue, or the whole path of its file."""
    return absolute(name, folder) if (folder / Path(name).expanduser()).exists() else name


def _fault(error: Mapping[str, Any]) -> str:
    place, value = ".".join(map(str, error["loc"])), error["input"]
    if error["type"] == "extra_forbidden":
        return f"{place} is not a key.{_suggestion(place)}"
    if error["type"] == "value_error":
        return f"{place}: {error['ctx']['error']}."
    if error["type"] == "model_type":
        return f"{place} must be a table: write [{place}], with its keys on the lines below."
    rule = re.sub(r"^(Input|String) should", "should", error["msg"])
    if "date" in error["type"]:
        rule = "should be a date, written as 2027-01-31"
    if error["type"] in ("float_type", "int_type", "bool_type") and isinstance(value, str):
        rule += ", with no quotes or unit"
    hint = " It is a share: write 0.08 for 8%." if error["loc"][-1] in SHARE_KEYS else ""
    shown = str(value) if isinstance(value, date) else repr(value)
    return f"{place} is {shown:.60}, but {rule}.{hint}"


def _suggestion(place: str) -> str:
    """The key most like `place`: under any table, since keys often land under the wrong one."""
    known = list(PlanFile.model_fields)
    for name, field in PlanFile.model_fields.items():
        if isinstance(field.default, Section):
            known += [f"{name}.{key}" for key in type(field.default).model_fields]
    typed = place.lower()
    moved = [key for key in known if key.split(".")[-1] == typed.split(".")[-1]]
    close = [key for key in known if key == typed] or moved or get_close_matches(typed, known, 1)
    if close:
        return f" Did you mean {close[0]}?"
    return " docs/reference/plan-files.md lists the keys."
