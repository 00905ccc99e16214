"""An answer as people type it, and as we print it."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from gpuplan.errors import InputError
from gpuplan.growth import DAYS_PER_MONTH
from gpuplan.labels import number

LARGEST_BARE_SHARE = 5  # asked for a percentage, 1.2 means 120% and 70 means 70%

_MULTIPLES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "bn": 1e9, "billion": 1e9}
_PER_MILLION = ("per million", "per million tokens", "a million", "/m", "/million")
_ANSWER = re.compile(
    r"(?:about|around|roughly|approx\.?|[~≈=x×])? ?(?P<minus>-)?\$? ?"
    r"(?P<digits>[.,]?\d(?:[ ,.'_]?\d)*)(?P<exponent>e[+-]?\d{1,2})?(?: ?/ ?(?P<over>[1-9]\d*))? ?"
    rf"(?:(?P<multiple>{'|'.join(_MULTIPLES)})\b)? ?(?P<unit>\D*?)\.?"
)
_GROUPED = re.compile(
    r"(?P<whole>[1-9]\d{0,2}(?P<mark>[ ,'_]|\.(?=\d{3}[.,]))\d{3}(?:(?P=mark)\d{3})*|\d*)"
    r"(?:(?!(?P=mark))[.,](?P<decimals>\d+))?"
)


@dataclass(frozen=True)
class Unit:
    """What an answer is counted in. `spellings` gives the worth of each word that may follow it."""

    name: str
    template: str
    spellings: Mapping[str, float] = field(default_factory=dict)

    def show(self, value: float) -> str:
        """
        >>> SHARE.show(0.7), TOKENS_PER_S.show(41_600.0), FACTOR.show(1.586)
        ('70%', '41,600 tokens/s', '1.59')
        """
        if self is DOLLARS and 0.1 <= value < 100:
            return f"${value:.2f}"
        return self.template.format(number(100 * value if self is SHARE else value))


def _unit(name: str, *same: str, **others: float) -> Unit:
    return Unit(name, f"{{}} {name}", dict.fromkeys((name, *same), 1.0) | others)


NODES = _unit("nodes", "node")
TOKENS = _unit("tokens", "tok")
BLOCKS = _unit("blocks")
USERS = _unit("users", "user", "requests")
STEPS = _unit("steps", "step")
GB = _unit("GB", "gb", "gigabytes", mb=1e-3, tb=1e3)
TOKENS_PER_S = _unit("tokens/s", "tok/s", "t/s", "tps", "/s", "tokens", "tokens per second")
REQUESTS_PER_S = _unit("requests/s", "req/s", "rps", "qps", "/s", "requests per second")
MS = _unit("ms", "milliseconds", s=1e3, sec=1e3, second=1e3, seconds=1e3)
SECONDS = _unit("seconds", "second", "sec", "s", ms=1e-3, milliseconds=1e-3)
DAYS = _unit("days", "day", "d", week=7, weeks=7, w=7, month=DAYS_PER_MONTH, months=DAYS_PER_MONTH)
BYTES = _unit("bytes", "b", kb=1e3, kib=2**10, mb=1e6, mib=2**20)
DOLLARS = Unit("dollars", "${}", dict.fromkeys(("dollars", "usd", "$", *_PER_MILLION), 1.0))
FACTOR = Unit("multiples, such as 1.5x", "{}", {"x": 1, "×": 1, "times": 1})
SHARE = Unit("percent", "{}%", {"%": 0.01, "percent": 0.01, "per cent": 0.01})


def read_number(text: str, unit: Unit) -> float:
    """The value of a typed answer, in `unit`.

    >>> read_number("~41.6k tok/s", TOKENS_PER_S), read_number("1,8 s", MS)
    (41600.0, 1800.0)
    """
    typed = _ANSWER.fullmatch(" ".join(text.lower().replace("−", "-").split()))
    grouped = typed and _GROUPED.fullmatch(typed["digits"])
    if not (typed and grouped):
        raise InputError("Type one number, such as 41,600, 41.6k, 0.7 or 70%.")
    if typed["unit"] and typed["unit"] not in unit.spellings:
        raise InputError(f"Give the answer in {unit.name}, not in {typed['unit']!r}.")
    whole = re.sub(r"\D", "", grouped["whole"])
    value = float(f"{whole}.{grouped['decimals'] or 0}{typed['exponent'] or ''}")
    value *= _MULTIPLES.get(typed["multiple"], 1) / float(typed["over"] or 1)
    if not math.isfinite(value):
        raise InputError("That number is too large.")
    if typed["unit"]:
        value *= unit.spellings[typed["unit"]]
    elif unit is SHARE and value > LARGEST_BARE_SHARE:
        value /= 100
    return -value if typed["minus"] else value
