"""Holds what a lesson's prose tells the reader to do to what the sliders can do."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from nbformat import NotebookNode

from gpuplan.published import printed_numbers
from tools.course.cells import for_students, one_line

SLIDERS_CALL = "show.sliders("
_VERBS = (
    "raise|lower|set|drag|slide|move|take|put|keep|go back|pick|choose|select|switch|change|make"
    "|shrink|halve|double|increase|reduce|cut|turn|push"
)
# An imperative opens a sentence or follows one of these words, and runs to the next pause.
_ORDER = re.compile(
    rf"(?:^|(?<=[.:?,] )|(?<=\bthen )|(?<=\band )|(?<=\bnow )|(?<=\bfirst ))(?:{_VERBS})\b"
    rf"(?:(?![.:;,](?: |$)| and (?:then |(?:{_VERBS}|watch)\b)).)*",
    re.IGNORECASE,
)
_NAMED_VALUE = re.compile(r"(α|floor) (?:(?:back|down|up|still) )?(?:to|at) (\d[\d,]*(?:\.\d+)?)")
_BACK = re.compile(r"\bback\b", re.IGNORECASE)
_BACK_EACH_TIME = re.compile(r"back to the starting values after each")
_IN_WORDS = {"zero": 0, "halve": 0.5, "double": 2}
# What only someone who runs the cells can do. The capitals are a lesson's settings, such as LOG.
_EDIT = re.compile(
    r"\b(?:set|change|edit) `(?:[A-Z_]{3,}|seed|alpha|floor)`"
    r"|\b(?:replace|change|edit) [^.]{0,40}\b(?:next cell|cell above|cell below)",
    re.IGNORECASE,
)

Control = Mapping[str, Any]


def experiment_faults(
    cells: Sequence[NotebookNode], tried: Sequence[Mapping[str, Any]], controls: Sequence[Control]
) -> Iterator[str]:
    """Each instruction is declared, each declaration can be done, and their numbers agree."""
    cells = list(filter(for_students, cells))
    prose = one_line("\n".join(cell.source for cell in cells if cell.cell_type == "markdown"))
    start = {control["name"]: control["start"] for control in controls}
    before, read_to = start, 0
    for experiment in tried:
        phrase, settings = one_line(experiment["phrase"]), experiment["settings"]
        if (at := prose.find(phrase, read_to)) < 0:
            yield f"the prose no longer says {phrase!r}, or says it before the last experiment"
        elif not (_BACK.search(prose, read_to, at + len(phrase)) or _BACK_EACH_TIME.search(prose)):
            for name in start:
                if name not in settings and before[name] != start[name]:
                    yield f"{phrase!r} finds {name} still at {before[name]!r}: say to put it back"
        yield from _out_of_reach(phrase, settings, controls)
        yield from _disagreements(phrase, start | settings, (start, before))
        before, read_to = start | settings, max(read_to, at)
    phrases = [one_line(experiment["phrase"]) for experiment in tried]
    for order in _undeclared(cells, phrases, controls):
        yield f"the prose says {order!r}: declare that experiment with `tries`"
    for cell in cells:
        for paragraph in cell.source.split("\n\n") if cell.cell_type == "markdown" else ():
            text = one_line(paragraph)
            if (edit := _EDIT.search(text)) and "notebook" not in text:
                yield f'the book\'s reader cannot {edit[0]}: say "in the notebook"'


def _out_of_reach(
    phrase: str, settings: Mapping[str, Any], controls: Sequence[Control]
) -> Iterator[str]:
    stops = {control["name"]: control["stops"] for control in controls}
    for name, value in settings.items():
        if value not in stops.get(name, ()):
            yield f"{phrase!r} needs {name} at {value!r}, where no slider stops"


def _disagreements(
    phrase: str, settings: Mapping[str, Any], earlier: Sequence[Mapping[str, Any]]
) -> Iterator[str]:
    """A setting that the phrase leaves out must be the start's, or the last experiment's."""
    said = _numbers(phrase)
    for number in said - {n for value in settings.values() for n in _numbers(str(value))}:
        yield f"{phrase!r} says {number:g}, which is none of its settings"
    for word, number in _NAMED_VALUE.findall(phrase):
        name = "alpha" if word == "α" else word
        if _numbers(number) != {settings[name]}:
            yield f"{phrase!r} is declared with {name}={settings[name]}"
    for name, value in settings.items():
        is_said = _short(value) in phrase if isinstance(value, str) else value in said
        if not is_said and all(value != state.get(name) for state in earlier):
            yield f"{phrase!r} does not tell the reader to set {name} to {value!r}"


def _undeclared(
    cells: Sequence[NotebookNode], phrases: Sequence[str], controls: Sequence[Control]
) -> Iterator[str]:
    """Beside the sliders, any order with a value counts. Elsewhere it must name α or the floor."""
    names = {_short(s) for control in controls for s in control["stops"] if isinstance(s, str)}
    starts = {n for control in controls for n in _numbers(str(control["start"]))}
    for index, cell in enumerate(cells):
        if cell.cell_type != "markdown":
            continue
        sections = re.split(r"^(?=#+ )", cell.source, flags=re.MULTILINE)
        beside = [
            section
            for section, neighbour in ((sections[0], index - 1), (sections[-1], index + 1))
            if 0 <= neighbour < len(cells) and SLIDERS_CALL in cells[neighbour].source
        ]
        for section in sections:
            text = one_line(re.sub(r"^(#+ .*)", r"\1.", section))
            is_about = "slider" in text or section in beside
            declared = [m.span() for p in phrases for m in re.finditer(re.escape(p), text)]
            for order in _ORDER.finditer(text):
                rest = "".join(
                    letter
                    for at, letter in enumerate(order[0], order.start())
                    if not any(first <= at < last for first, last in declared)
                )
                values = _numbers(rest) - (starts if " back" in rest else set())
                is_whole = rest == order[0] and " back" not in rest
                has_value = values or any(name in rest for name in names)
                moves = has_value or (is_whole and re.match(r"\w+ (α|the floor)", rest))
                if moves and (is_about or _NAMED_VALUE.search(rest)):
                    yield order[0]


def _numbers(text: str) -> set[float]:
    """As a slider shows them: 50% is 50."""
    in_words = {number for word, number in _IN_WORDS.items() if word in text.lower().split()}
    return {number.value for number in printed_numbers(text.replace("%", ""))} | in_words


def _short(name: str) -> str:
    """The prose calls "Qwen 32B, bf16" just "Qwen 32B"."""
    return name.partition(",")[0]
