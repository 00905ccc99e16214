"""What a daily budget leaves undone, and how often a rule falls short."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from numpy.typing import ArrayLike

from autograder.checking.task import Inputs, Mistake, Task
from gpuplan import budgets
from gpuplan.concentration import Floats


def _draw_week(rng: Generator) -> Inputs:
    budget_tokens = 1000 * int(rng.integers(100, 900))
    days = budget_tokens * rng.uniform(0.5, 1.5, int(rng.integers(6, 12)))
    return {"daily_tokens": days.round(), "budget_tokens": budget_tokens}


def _cleared_by_a_quiet_day(daily_tokens: Floats, budget_tokens: float) -> list[float]:
    waiting = [0.0]
    for excess in daily_tokens - budget_tokens:
        waiting.append(waiting[-1] + excess if excess > 0 else 0.0)
    return waiting[1:]


UNSERVED = Task(
    name="unserved_tokens",
    points=2,
    unit="tokens",
    draw=_draw_week,
    answer=budgets.unserved_tokens,
    library=[budgets.unserved_tokens],
    mistakes=[
        Mistake(
            "banked idle time",
            lambda daily_tokens, budget_tokens: np.cumsum(daily_tokens - budget_tokens),
            "Your total goes below zero. A GPU cannot save an idle hour for tomorrow.",
        ),
        Mistake(
            "hid the banked time",
            lambda daily_tokens, budget_tokens: np.cumsum(daily_tokens - budget_tokens).clip(0),
            "You stopped at zero only after adding up, so a quiet day still pays for a later "
            "busy one. Stop at zero each day, before you go on to the next.",
        ),
        Mistake(
            "forgot yesterday's work",
            lambda daily_tokens, budget_tokens: (daily_tokens - budget_tokens).clip(0),
            "That is each day's own excess. Work left over from yesterday is still waiting.",
        ),
        Mistake(
            "never caught up",
            lambda daily_tokens, budget_tokens: np.cumsum((daily_tokens - budget_tokens).clip(0)),
            "Your total never falls. A quiet day has budget left to clear waiting work.",
        ),
        Mistake(
            "kept the starting zero",
            lambda **inputs: np.r_[0, budgets.unserved_tokens(**inputs)],
            "Your list begins with the 0 from before the first day. Give one value for each day.",
        ),
        Mistake(
            "only the last day",
            lambda **inputs: budgets.unserved_tokens(**inputs)[-1],
            "That is the last day's figure alone. Append each day's to a list, and return the "
            "list.",
        ),
        Mistake(
            "start of the day",
            lambda **inputs: np.r_[0, budgets.unserved_tokens(**inputs)[:-1]],
            "Your list is a day late. Append the waiting tokens after you have updated them.",
        ),
        Mistake(
            "subtracted the wrong way",
            lambda daily_tokens, budget_tokens: budgets.unserved_tokens(
                -daily_tokens, -budget_tokens
            ),
            "Your figure grows on quiet days. Work is left when the tokens exceed the budget, so "
            "subtract the other way round.",
        ),
        Mistake(
            "each day's difference",
            lambda daily_tokens, budget_tokens: daily_tokens - budget_tokens,
            "That is each day's tokens minus the budget. Carry over what was left from the day "
            "before, and never let the waiting work go below zero.",
        ),
        Mistake(
            "cleared by any quiet day",
            _cleared_by_a_quiet_day,
            "Any day under budget clears all your waiting work. It can clear only as much as it "
            "has budget to spare.",
        ),
        Mistake(
            "stopped at zero from above",
            lambda daily_tokens, budget_tokens: (
                -budgets.unserved_tokens(-daily_tokens, -budget_tokens)
            ),
            "Your waiting work is never above zero. To keep a number from going below zero, take "
            "the `max` of it and 0.",
        ),
        Mistake(
            "added up the days",
            lambda **inputs: budgets.unserved_tokens(**inputs).sum(),
            "That is the sum of every day's figure. Return the list of them.",
        ),
    ],
    hints=(
        "Keep one running number: the tokens still waiting. It starts at 0.",
        "Each day adds its tokens and takes away the budget, and the result cannot go below 0.",
        "Loop over the days, update the running number with `max(0, ...)`, and append it to a "
        "list each time.",
    ),
)


def _draw_days(rng: Generator) -> Inputs:
    days = 1e8 * rng.lognormal(0, 0.25, int(rng.integers(40, 90)))
    # The first and last days to be budgeted overrun every rule, so skipping either always shows.
    days[7] = 1.4 * days[:7].max()
    days[-1] = 1.4 * days[:-1].max()
    return {
        "daily_tokens": days,
        "headroom": float(rng.choice([1.1, 1.15, 1.25, 1.3])),
    }


def _days_short(daily_tokens: Floats, headroom: float) -> dict[str, int]:
    rules: dict[str, budgets.Rule] = {
        "yesterday": budgets.yesterday,
        "fixed": partial(budgets.fixed_headroom, headroom=headroom),
        "rolling": budgets.rolling_p99,
    }
    tested = len(daily_tokens) - budgets.WEEK_DAYS
    return {
        name: round(tested * budgets.backtest(daily_tokens, rule).short_fraction)
        for name, rule in rules.items()
    }


def _weeks(days: Floats) -> Floats:
    """A row for each day after the first week: the seven days before it."""
    return sliding_window_view(days[:-1], 7)


def _p99(days: Floats) -> Floats:
    return np.percentile(days, 99, axis=-1)


def _p99_of_all_before(days: Floats) -> list[float]:
    return [np.interp(0.99 * (n - 1), range(n), np.sort(days[:n])) for n in range(7, len(days))]


def _with(
    tally: Callable[[np.ndarray], np.ndarray] = lambda short: short.sum(axis=1),
    **changed: Callable[[Floats, float], ArrayLike],
) -> Callable[..., dict[str, int]]:
    """The back-test with some rules replaced. Each gives all its budgets at once, for speed.

    `tally` turns each rule's row of True and False, one for each day, into its count.
    """

    def count(daily_tokens: Floats, headroom: float) -> dict[str, int]:
        by_rule: dict[str, Any] = {
            "yesterday": daily_tokens[6:-1],
            "fixed": headroom * daily_tokens[:7].mean(),
            "rolling": _p99(_weeks(daily_tokens)),
        } | {name: rule(daily_tokens, headroom) for name, rule in changed.items()}
        short = np.array([daily_tokens[7:] > each for each in by_rule.values()])
        return dict(zip(by_rule, tally(short).tolist(), strict=True))

    return count


DAYS_SHORT = Task(
    name="days_short",
    points=3,
    unit="days",
    draw=_draw_days,
    answer=_days_short,
    # With seven points, several definitions of the p99 give the largest.
    also_right=[_with(rolling=lambda days, _: _weeks(days).max(axis=1))],
    library=[budgets.backtest, budgets.yesterday, budgets.fixed_headroom, budgets.rolling_p99],
    mistakes=[
        Mistake(
            "saw the day itself",
            _with(rolling=lambda days, _: _p99(sliding_window_view(days[1:], 7))),
            "Your rolling window includes the day being budgeted. A back-test may use only the "
            "days before it: `[day - 7 : day]`.",
        ),
        Mistake(
            "averaged every day",
            _with(fixed=lambda days, headroom: headroom * days.mean()),
            "Your fixed budget averages every day, including those still to come. Use the first "
            "seven only.",
        ),
        Mistake(
            "left out the headroom",
            _with(fixed=lambda days, _: days[:7].mean()),
            "Your fixed budget is the first week's mean alone. Multiply it by the headroom.",
        ),
        Mistake(
            "p0.99 for p99",
            _with(rolling=lambda days, _: np.percentile(_weeks(days), 0.99, axis=1)),
            "`np.percentile` takes 99, and `np.quantile` takes 0.99. You have budgeted for the "
            "week's quietest day.",
        ),
        Mistake(
            "counted the good days",
            lambda daily_tokens, headroom: {
                name: len(daily_tokens) - 7 - short
                for name, short in _with()(daily_tokens, headroom).items()
            },
            "Those are the days that stayed within budget.",
        ),
        Mistake(
            "added 1 to the headroom",
            _with(fixed=lambda days, headroom: (1 + headroom) * days[:7].mean()),
            "Your fixed budget is far too large. `headroom` already includes the 1, so just "
            "multiply by it.",
        ),
        Mistake(
            "fixed budget moved",
            _with(fixed=lambda days, headroom: headroom * _weeks(days).mean(axis=1)),
            "Your fixed budget follows the latest week. Set it once, from the first seven days.",
        ),
        Mistake(
            "rolling budget stood still",
            _with(rolling=lambda days, _: _p99(days[:7])),
            "Your rolling budget always uses the first week. Move the seven days along with the "
            "day being budgeted.",
        ),
        Mistake(
            "rolling window grew",
            _with(rolling=lambda days, _: _p99_of_all_before(days)),
            "Your rolling budget uses every earlier day. Keep only the latest seven.",
        ),
        Mistake(
            "skipped a day",
            lambda daily_tokens, headroom: _with()(daily_tokens[:-1], headroom),
            "Your loop misses one day. It should run from `daily_tokens[7]` to the very last.",
        ),
        Mistake(
            "six days in the window",
            _with(rolling=lambda days, _: _p99(_weeks(days)[:, :-1])),
            "Your rolling window leaves out yesterday. A slice stops before its end, so "
            "`[day - 7 : day]` already ends with yesterday.",
        ),
        Mistake(
            "rolling mean",
            _with(rolling=lambda days, _: _weeks(days).mean(axis=1)),
            "Your rolling budget is the mean of the seven days. Take their 99th percentile.",
        ),
        Mistake(
            "the day before yesterday",
            _with(yesterday=lambda days, _: days[5:-2]),
            "Your `yesterday` budget comes from two days before. Use `daily_tokens[day - 1]`.",
        ),
        Mistake(
            "yesterday stood still",
            _with(yesterday=lambda days, _: days[6]),
            "Your `yesterday` budget is always the last day of the first week. Move it along with "
            "the day being budgeted.",
        ),
        Mistake(
            "headroom on every rule",
            _with(
                yesterday=lambda days, headroom: headroom * days[6:-1],
                rolling=lambda days, headroom: headroom * _p99(_weeks(days)),
            ),
            "You multiplied all three budgets by the headroom. Only the fixed one has it.",
        ),
        Mistake(
            "divided by the headroom",
            _with(fixed=lambda days, headroom: days[:7].mean() / headroom),
            "Your fixed budget is below the first week's mean. Multiply by the headroom.",
        ),
        Mistake(
            "one rule a day",
            _with(tally=lambda short: np.sum(short & (short.cumsum(axis=0) == 1), axis=1)),
            "You count each day against one rule at most, as `elif` does. A day can be above all "
            "three budgets, so give each rule its own `if`.",
        ),
        Mistake(
            "counts did not grow",
            _with(tally=lambda short: short.max(axis=1).astype(int)),
            "Your counts never pass 1. Set them to 0 once, before the loop, add to them with `+=`, "
            "and return them after the loop.",
        ),
        Mistake(
            "six days in the first week",
            _with(fixed=lambda days, headroom: headroom * days[:6].mean()),
            "Your fixed budget averages six days. A slice stops before its end, so the first seven "
            "are `[:7]`.",
        ),
        Mistake(
            "eight days in the first week",
            _with(fixed=lambda days, headroom: headroom * days[:8].mean()),
            "Your fixed budget averages eight days. The first seven are `[:7]`.",
        ),
        Mistake(
            "gave fractions",
            lambda daily_tokens, headroom: {
                name: short / (len(daily_tokens) - 7)
                for name, short in _with()(daily_tokens, headroom).items()
            },
            "Those are fractions of the days. Return the number of days.",
        ),
    ],
    hints=(
        "Python counts from 0, so the first day to budget is `daily_tokens[7]`.",
        "For `day` in `range(7, len(daily_tokens))`, the week before is "
        "`daily_tokens[day - 7 : day]`.",
        "In that loop, put the three budgets in a dict. Add 1 to a rule's count whenever the "
        "day's tokens are above its budget.",
    ),
)
