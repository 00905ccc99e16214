"""Two decisions from uneven days: whether the prompts changed, and how many nodes to run."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from autograder.checking.task import EdgeCase, Inputs, Mistake, Task
from gpuplan.concentration import Floats
from gpuplan.lengths import Pareto

REQUESTS = 1000
LONGER = 1.2
# Each kind of day: what its prompts are multiplied by, the range of its median before that, and
# the range of its mean. Both ranges are relative to the usual day. They leave wide gaps, so that
# every sound method passes on every draw, and every threshold on the mean makes the same error.
ORDINARY = (1, (0.98, 1.02), (0.96, 0.99))
ONE_HUGE_PROMPT = (1, (1.005, 1.02), (1.6, 2))
CHANGED = (LONGER, (1.005, 1.02), (1.3, 1.45))
CHANGED_WITH_A_LOW_MEAN = (LONGER, (0.98, 0.995), (0.96, 0.99))
KINDS = [ORDINARY] * 5 + [ONE_HUGE_PROMPT, CHANGED, CHANGED_WITH_A_LOW_MEAN] * 2


def _all_but_the_longest(model: Pareto, median_ratio: float = 1) -> Floats:
    """Evenly spaced quantiles, bent so that the median moves and the floor does not."""
    fractions = (np.arange(1, REQUESTS) + 0.5) / REQUESTS
    return model.exceeded_by(fractions) * median_ratio ** (4 * fractions * (1 - fractions))


def _draw_logs(rng: Generator, kinds: list = KINDS) -> Inputs:
    model = Pareto(rng.uniform(1.15, 1.3), int(rng.integers(200, 500)))
    usual_tokens = 1.6 * _all_but_the_longest(model).sum()

    def day(others: Floats, tokens: float) -> Floats:
        return rng.permutation(np.r_[others, tokens - others.sum()]).round().astype(int)

    days = [
        day(
            factor * _all_but_the_longest(model, rng.uniform(*medians)),
            usual_tokens * rng.uniform(*means),
        )
        for factor, medians, means in kinds
    ]
    return {"usual": day(_all_but_the_longest(model), usual_tokens), "days": rng.permutation(days)}


def _ratios(usual: Floats, days: Floats, figure: Callable[..., Floats] = np.median) -> Floats:
    return figure(days, axis=1) / figure(usual)


def _is_changed(usual: Floats, days: Floats) -> np.ndarray:
    return _ratios(usual, days) > (1 + LONGER) / 2


def _changed_days(usual: Floats, days: Floats) -> list[int]:
    if len(usual) < REQUESTS:  # so that a check never offers a few lengths to work by hand
        raise ValueError("a shorter log cannot show which days changed")
    return _rows(_is_changed(usual, days))


def _above_the_day_before(usual: Floats, days: Floats) -> list[int]:
    medians = np.median([usual, *days], axis=1)
    return _rows(medians[1:] / medians[:-1] > (1 + LONGER) / 2)


def _rows(flags: np.ndarray) -> list[int]:
    return np.flatnonzero(flags).tolist()


CHANGED_DAYS = Task(
    name="changed_days",
    points=3,
    draw=_draw_logs,
    draws=4,
    answer=_changed_days,
    library=[],
    edge_cases=[
        EdgeCase(
            _draw_logs(np.random.default_rng(0), [ORDINARY, ONE_HUGE_PROMPT, ORDINARY]),
            "The fault may have struck on none of the days.",
        )
    ],
    mistakes=[
        Mistake(
            "compared the means",
            lambda usual, days: _rows(_ratios(usual, days, np.mean) > 1.1),
            "You picked the days with a high mean, total or longest prompt. One huge prompt can "
            "raise those on an ordinary day. Which figure follows the typical prompt?",
        ),
        Mistake(
            "only the highest means",
            lambda usual, days: _rows(_ratios(usual, days, np.mean) > 1.5),
            "You picked the days with the very highest means. Each owes that to one huge prompt. "
            "Which figure follows the typical prompt?",
        ),
        Mistake(
            "found no day",
            lambda usual, days: [],
            "You find no changed day. That happens if you compare one log's median with the "
            "other's mean, or use a test on the mean, which is too blunt to see 20% here. Choose a "
            "steady figure, and use it for both logs.",
        ),
        Mistake(
            "found every day",
            lambda usual, days: list(range(len(days))),
            "You pick every day. No figure repeats exactly from day to day, so allow for chance, "
            "and compare the same figure for both logs.",
        ),
        Mistake(
            "no allowance for chance",
            lambda usual, days: _rows(_ratios(usual, days) > 1),
            "The median is a good choice, but you count any rise in it. It moves by a few percent "
            "by chance. How large a rise should count?",
        ),
        Mistake(
            "asked for the full 20%",
            lambda usual, days: _rows(_ratios(usual, days) >= LONGER),
            "The median is a good choice, but chance can leave a changed day's a little under 20% "
            "up. Draw the line between no change and the full change.",
        ),
        Mistake(
            "compared with the day before",
            _above_the_day_before,
            "You compare each day with the one before, and so miss a faulty day that follows "
            "another. Compare every day with `usual`.",
        ),
        Mistake(
            "compared with the first row",
            lambda usual, days: _rows(_is_changed(days[0], days)),
            "You compare each day with the first row, which may itself have the fault. Compare "
            "every day with `usual`.",
        ),
        Mistake(
            "the unchanged days",
            lambda usual, days: _rows(~_is_changed(usual, days)),
            "Those are the days on which nothing changed. Return the others.",
        ),
        Mistake(
            "counted rows from 1",
            lambda usual, days: [row + 1 for row in _rows(_is_changed(usual, days))],
            "You found the right days, but numbered them from 1. The first row is row 0.",
        ),
        Mistake(
            "flags for rows",
            _is_changed,
            "You found the right days, but gave True or False for each. Return the numbers of "
            "the rows that are True, as `np.flatnonzero` does.",
        ),
        Mistake(
            "counted the days",
            lambda usual, days: _is_changed(usual, days).sum(),
            "That is how many days changed. Return a list of their row numbers.",
        ),
    ],
    hints=(
        "Take the lengths 300, 400 and 500. Make each 20% longer. Then, instead, replace the last "
        "with 50,000. Which figure moves in the first case and stays still in the second?",
        "The median of a changed day is about 1.2 times the usual one, and that of any other day "
        "is about the same as usual. Neither is exact.",
        "Find the median of `usual`. Loop over the rows, and keep the number of each row whose "
        "median is above a line halfway between no change and 20%.",
    ),
)


def _draw_fortnight(rng: Generator) -> Inputs:
    """Three high days in a row, and one more apart from them, with quiet days on both sides."""
    node_day_tokens = 1e6 * int(rng.integers(200, 600))  # a float, as 32 bits would overflow
    levels = rng.uniform(0.7, 1, 14)
    first = rng.integers(2, 5)
    levels[first : first + 3] = rng.uniform(1.4, 1.8, 3)
    levels[rng.integers(9, 12)] = rng.uniform(1.5, 1.9)
    day_tokens = rng.uniform(20, 60) * node_day_tokens
    return {
        "daily_tokens": (day_tokens * levels).round(),
        "node_day_tokens": node_day_tokens,
        "max_waiting_tokens": round(day_tokens * rng.uniform(0.3, 0.6)),
    }


def _waiting(excess: Floats) -> Floats:
    """Each row's waiting work: the running total, less its lowest point so far."""
    total = excess.cumsum(axis=1)
    return total - np.minimum.accumulate(total.clip(max=0), axis=1)


def _fewest(
    judged: Callable[[Floats], Floats] = lambda excess: _waiting(excess).max(axis=1),
) -> Callable[..., int]:
    """`judged` turns each fleet's row of daily tokens over budget into the figure to limit."""

    def nodes(daily_tokens: Floats, node_day_tokens: float, max_waiting_tokens: float) -> int:
        fleets = np.arange(1, math.ceil(daily_tokens.max() / node_day_tokens) + 1)
        excess = daily_tokens - node_day_tokens * fleets[:, None]
        return int(fleets[judged(excess) <= max_waiting_tokens][0])

    return nodes


def _for_one_day(day: Callable[[Floats], float]) -> Callable[..., int]:
    return lambda daily_tokens, node_day_tokens, max_waiting_tokens: math.ceil(
        day(daily_tokens) / node_day_tokens
    )


def _three_days(*daily_tokens: float) -> Inputs:
    return {
        "daily_tokens": np.array(daily_tokens),
        "node_day_tokens": 100,
        "max_waiting_tokens": 50,
    }


FEWEST_NODES = Task(
    name="fewest_nodes",
    points=2,
    unit="nodes",
    draw=_draw_fortnight,
    answer=_fewest(),
    max_lines=2_000_000,
    library=[],
    edge_cases=[
        EdgeCase(_three_days(100, 250, 100), "Exactly the allowed amount may be left waiting."),
        EdgeCase(_three_days(80, 120, 60), "Here the smallest possible fleet is enough."),
    ],
    mistakes=[
        Mistake(
            "sized for the mean day",
            _for_one_day(np.mean),
            "That fleet keeps up on average, but too much piles up during a run of high days. "
            "Follow the waiting work from day to day.",
        ),
        Mistake(
            "sized for the median day",
            _for_one_day(np.median),
            "That fleet fits the median day, and falls far behind on the high ones. Follow the "
            "waiting work from day to day.",
        ),
        Mistake(
            "sized for the highest day",
            _for_one_day(np.max),
            "That fleet never leaves any work waiting. Some may wait, so a smaller one will do.",
        ),
        Mistake(
            "forgot yesterday's work",
            _fewest(lambda excess: excess.max(axis=1)),
            "You judged each day by itself. When high days come in a row, what is left of one is "
            "added to the next.",
        ),
        Mistake(
            "only the last day",
            _fewest(lambda excess: _waiting(excess)[:, -1]),
            "You looked only at what is waiting after the last day. The promise holds for every "
            "day, so look at the largest figure.",
        ),
        Mistake(
            "added up the waiting",
            _fewest(lambda excess: _waiting(excess).sum(axis=1)),
            "You added up what is waiting on all the days. The promise is about each day's own "
            "figure, so look at the largest.",
        ),
        Mistake(
            "averaged the waiting",
            _fewest(lambda excess: _waiting(excess).mean(axis=1)),
            "You averaged what is waiting over the days. The promise holds for every day, so look "
            "at the largest figure.",
        ),
        Mistake(
            "one good day was enough",
            _fewest(lambda excess: _waiting(excess).min(axis=1)),
            "You accept a fleet if the promise holds on any one day. It must hold on all of them.",
        ),
        Mistake(
            "banked idle time",
            _fewest(lambda excess: excess.cumsum(axis=1).max(axis=1)),
            "Your quiet days pay for later busy ones. A node cannot save an idle hour for "
            "tomorrow, so the waiting work never goes below zero.",
        ),
        Mistake(
            "never caught up",
            _fewest(lambda excess: excess.clip(0).sum(axis=1)),
            "Your waiting work never falls. A quiet day has budget left to clear some of it.",
        ),
        Mistake(
            "one node too few",
            lambda **inputs: _fewest()(**inputs) - 1,
            "That is the largest fleet that breaks the promise. Return the first that keeps it.",
        ),
        Mistake(
            "one node too many",
            lambda **inputs: _fewest()(**inputs) + 1,
            "One node fewer also keeps the promise. Do you add 1 after the fleet has passed?",
        ),
        Mistake(
            "tried one fleet",
            lambda **inputs: 2,
            "You test one node, add another, and stop. An `if` runs only once. Use `while` to go "
            "on adding nodes until the promise is kept.",
        ),
        Mistake(
            "stopped at one node",
            lambda **inputs: 1,
            "You always stop at the first fleet. Is your comparison the wrong way round? Go on "
            "adding nodes while too much is left waiting.",
        ),
        Mistake(
            "budget for nodes",
            lambda **inputs: _fewest()(**inputs) * inputs["node_day_tokens"],
            "That is the right fleet's daily budget in tokens. Return its number of nodes.",
        ),
    ],
    hints=(
        "Suppose that someone proposes 30 nodes. How would you test whether they keep the promise?",
        "A fleet's daily budget is its nodes times `node_day_tokens`, and your `unserved_tokens` "
        "says what that budget leaves waiting on each day.",
        "Start with one node. While the largest figure from `unserved_tokens` is above the "
        "allowed amount, add a node.",
    ),
)
