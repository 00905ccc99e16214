"""Predict, then reveal: the result stays out of sight until the student has committed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from numbers import Real
from typing import Any

from gpuplan.labels import with_unit

RESULT_MIME = "application/vnd.gpuplan.result+json"
NEAR_TEMPTING = 0.15  # a guess this close to the misconception's value probably came from it


@dataclass(frozen=True)
class Reveal:
    """What the notebook says now, and the bare result, which the book folds away."""

    text: str
    result: str
    figures: Sequence[Any] = ()
    committed: bool = False
    question: Mapping[str, Any] = field(default_factory=dict)  # for the book to ask it too

    def _repr_mimebundle_(self, **_options: object) -> dict[str, Any]:
        bundles = [_bundle_of(figure) for figure in self.figures]
        figures_html = "".join(bundle["text/html"] for bundle in bundles)
        shown, held_back = (figures_html, "") if self.committed else ("", figures_html)
        return {mime: data for bundle in bundles for mime, data in bundle.items()} | {
            "text/plain": self.text,
            "text/html": f'<p class="tex2jax_ignore"><b>{escape(self.text)}</b></p>{shown}',
            RESULT_MIME: {"result": self.result, "figures_html": held_back, **self.question},
        }


def reveal(
    predicted: object,
    actual: float | str,
    unit: str = "",
    *,
    digits: int = 0,
    figure: object = (),
    tempting: tuple[float | str, str] | None = None,
) -> Reveal:
    """Set a prediction beside the result. `actual` is a number, or the name of a choice.

    `figure` (or a list of them) is shown only once there is a prediction. `tempting` is the
    value that the usual misconception gives, and what to tell a student who guessed it.

    >>> reveal(450, 1800, "ms").text
    'You predicted 450 ms. The result is 1,800 ms, 4.0 times your estimate.'
    >>> reveal(10, 11, "nodes", tempting=(10, "That leaves out the spare.")).text
    'You predicted 10 nodes. The result is 11 nodes, 1 node more. That leaves out the spare.'
    >>> reveal(20, 14, "times").text
    'You predicted 20 times. The result is 14 times, 6 below your estimate.'
    >>> reveal(..., 1800, "ms").text
    'Replace the ... with your prediction, then run this cell again.'
    """
    shown = actual if isinstance(actual, str) else with_unit(f"{actual:,.{digits}f}", unit)
    result = f"The result is {'infinite' if actual == math.inf else shown}"
    figures = figure if isinstance(figure, list | tuple) else [figure]
    misled = _misled(*tempting, actual) if tempting else None
    question = {"unit": unit, "is_choice": isinstance(actual, str), "misled": misled}
    if problem := _problem(predicted, actual, unit):
        return Reveal(problem, f"{result}.", figures, question=question)
    if isinstance(actual, str):
        guess: Any = str(predicted).strip()
        right = guess.casefold() == actual.casefold()
        text = f"You predicted {guess}. {result}{', as you said' if right else ''}."
    else:
        guess = float(predicted)  # type: ignore[arg-type]
        gap = _gap(guess, round(actual, digits), unit, digits)
        text = f"You predicted {with_unit(f'{guess:,.10g}', unit)}. {result}{gap}."
    if (
        misled
        and misled["from"] <= (guess.lower() if isinstance(guess, str) else guess) <= misled["to"]
    ):
        text += f" {misled['message']}"
    return Reveal(text, f"{result}.", figures, committed=True, question=question)


def _problem(predicted: object, actual: float | str, unit: str) -> str:
    """Why this is not yet a prediction, if it is not."""
    if predicted is ...:
        return "Replace the ... with your prediction, then run this cell again."
    if isinstance(actual, str):
        return ""
    if unit == "%" and isinstance(predicted, float) and 0 < predicted < 1 < actual / 5:
        return f"Give a whole percentage: for {predicted:.0%}, write {100 * predicted:.0f}."
    if not (isinstance(predicted, Real) and math.isfinite(predicted)):
        return "Give your prediction as one number, with no quotes, commas or unit."
    return ""


def _misled(tempting: Any, message: str, actual: Any) -> dict[str, Any] | None:
    """The guesses that are near the misconception's value, and nearer to it than to the result."""
    if isinstance(tempting, str):
        return {"from": tempting.lower(), "to": tempting.lower(), "message": message}
    if isinstance(actual, str) or tempting == actual:
        return None
    reach = NEAR_TEMPTING * abs(tempting)
    low, high = tempting - reach, tempting + reach
    short_of_halfway = math.nextafter((tempting + actual) / 2, tempting)
    if actual > tempting:
        high = min(high, short_of_halfway)
    else:
        low = max(low, short_of_halfway)
    return {"from": float(low), "to": float(high), "message": message}


def _bundle_of(figure: Any) -> dict[str, Any]:
    if hasattr(figure, "_repr_mimebundle_"):
        return figure._repr_mimebundle_()
    return {"text/html": figure._repr_html_()}


def _gap(guess: float, actual: float, unit: str, digits: int) -> str:
    """A near guess gets the difference and no praise: it may rest on the very misconception."""
    if round(guess, digits) == actual:
        return ", as you said"
    if guess <= 0 or not 0 < actual < math.inf:
        return ""
    ratio = actual / guess
    if ratio >= 1.5:
        return f", {ratio:,.1f} times your estimate"
    if ratio <= 1 / 1.5:
        return f", {ratio:.0%} of your estimate"
    if unit.startswith("times"):  # "6 times less" would read as a ratio
        side = "above" if actual > guess else "below"
        return f", {abs(actual - guess):,.6g} {side} your estimate"
    difference = with_unit(f"{abs(actual - guess):,.6g}", "points" if unit == "%" else unit)
    return f", {difference} {'more' if actual > guess else 'less'}"
