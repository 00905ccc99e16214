"""Two logs whose busiest five minutes mislead: one has heavy requests, and one has retries."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from autograder.checking.task import EdgeCase, Inputs, Mistake, Task
from autograder.exercises.traffic_model.rates import WHOLE_MODEL, on_grid, window_counts
from gpuplan.concentration import Floats
from gpuplan.traffic.arrivals import busiest_window, peak_tokens_per_s, sliding_sums
from gpuplan.traffic.model import HOUR_S, PEAK_WINDOW_S

Stretch = dict[str, float]


def _draw_heavy_stretch(rng: Generator) -> Inputs:
    """A burst of ordinary requests in one hour, and fewer but longer ones in the other."""
    burst_s, heavy_s = rng.permutation([0, HOUR_S]) + rng.uniform(600, 2400, 2)
    steady = rng.uniform(0, 2 * HOUR_S, rng.integers(400, 600))
    burst = burst_s + rng.uniform(0, 340, rng.integers(100, 160))
    heavy = heavy_s + rng.uniform(0, 420, rng.integers(30, 50))
    arrival_s = np.unique(on_grid(np.r_[0, steady, burst, heavy]))
    prompt_tokens = rng.lognormal(np.log(rng.uniform(300, 900)), 0.7, len(arrival_s))
    prompt_tokens[(heavy_s <= arrival_s) & (arrival_s < heavy_s + 420)] *= rng.uniform(6, 10)
    inputs = {"arrival_s": arrival_s, "prompt_tokens": prompt_tokens.round().astype(int)}
    second, first = np.sort(_window_tokens(**inputs))[-2:]
    return inputs if first > second else _draw_heavy_stretch(rng)


def _window_tokens(arrival_s: Floats, prompt_tokens: Floats) -> Floats:
    """The tokens in the window that starts at each arrival."""
    return sliding_sums(arrival_s, prompt_tokens, PEAK_WINDOW_S)  # type: ignore[arg-type]


def _stretch(start_s: float, tokens: float) -> Stretch:
    return {"start_s": float(start_s), "tokens_per_s": tokens / PEAK_WINDOW_S}


def _best(arrival_s: Floats, tokens: Floats, by: Floats | None = None) -> Stretch:
    """The window with the most `tokens`, or with the most of something else."""
    first = (tokens if by is None else by).argmax()
    return _stretch(arrival_s[first], tokens[first])


def _heaviest(arrival_s: Floats, prompt_tokens: Floats) -> Stretch:
    return _best(arrival_s, _window_tokens(arrival_s, prompt_tokens))


def _changed(key: str, change: Callable[[float, Floats], float]) -> Callable[..., Stretch]:
    """The right window, with one figure misreported. `change` also sees the arrival times."""

    def result(arrival_s: Floats, prompt_tokens: Floats) -> Stretch:
        right = _heaviest(arrival_s, prompt_tokens)
        return right | {key: change(right[key], arrival_s)}

    return result


def _chosen_by(figure: Callable[[Floats, Floats], Floats]) -> Callable[..., Stretch]:
    return lambda arrival_s, prompt_tokens: _best(
        arrival_s, _window_tokens(arrival_s, prompt_tokens), figure(arrival_s, prompt_tokens)
    )


def _summed_by(tokens: Callable[[Floats, Floats], Floats]) -> Callable[..., Stretch]:
    return lambda arrival_s, prompt_tokens: _best(arrival_s, tokens(arrival_s, prompt_tokens))


def _in_fixed_windows(arrival_s: Floats, prompt_tokens: Floats) -> Stretch:
    tokens = np.bincount((arrival_s // PEAK_WINDOW_S).astype(int), prompt_tokens)
    return _stretch(PEAK_WINDOW_S * int(tokens.argmax()), tokens.max())


def _in_fixed_windows_from_a_request(arrival_s: Floats, prompt_tokens: Floats) -> Stretch:
    fixed = _in_fixed_windows(arrival_s, prompt_tokens)
    return fixed | {"start_s": arrival_s[np.searchsorted(arrival_s, fixed["start_s"])]}


def _next_after_window(arrival_s: Floats, prompt_tokens: Floats) -> Floats:
    return np.r_[prompt_tokens, 0][np.searchsorted(arrival_s, arrival_s + PEAK_WINDOW_S)]


HEAVIEST_STRETCH = Task(
    name="heaviest_stretch",
    points=3,
    unit={"start_s": "s", "tokens_per_s": "tokens/s"},
    draw=_draw_heavy_stretch,
    answer=_heaviest,
    rel_tol={"start_s": 0},
    abs_tol={"start_s": 0.001, "tokens_per_s": 1},
    library=[*WHOLE_MODEL, sliding_sums, peak_tokens_per_s],
    edge_cases=[
        EdgeCase(
            {
                "arrival_s": np.array([0.0, 10.0, 900.0]),
                "prompt_tokens": np.array([600, 300, 9000]),
            },
            "The heaviest five minutes may start with the last request in the log.",
        ),
        EdgeCase(
            {
                "arrival_s": np.array([5.0, 10.0, 900.0]),
                "prompt_tokens": np.array([9000, 600, 300]),
            },
            "The heaviest five minutes may start with the first request in the log.",
        ),
    ],
    mistakes=[
        Mistake(
            "busiest in requests",
            _chosen_by(lambda arrival_s, _: window_counts(arrival_s)),
            "That is the window with the most requests. Fewer requests can bring more work if "
            "they are longer, so compare the windows by their tokens.",
        ),
        Mistake(
            "peak times the mean",
            _summed_by(lambda arrival_s, tokens: window_counts(arrival_s) * tokens.mean()),
            "That is the peak times the mean length of the whole log. Here the lengths change "
            "over time, so add up each window's own tokens.",
        ),
        Mistake(
            "longest on average",
            _chosen_by(lambda times, tokens: _window_tokens(times, tokens) / window_counts(times)),
            "That is the window with the highest mean length. The work depends on how many "
            "requests there are too, so compare the windows by their total.",
        ),
        Mistake(
            "from the longest prompt",
            _chosen_by(lambda _, tokens: tokens),
            "Your window starts at the longest single prompt. The heaviest may start elsewhere, "
            "so try every arrival.",
        ),
        Mistake(
            "fixed windows",
            _in_fixed_windows,
            "That is the heaviest of the fixed windows from 0, 300, 600 seconds and so on. Let a "
            "window start at any arrival.",
        ),
        Mistake(
            "fixed windows, from their first request",
            _in_fixed_windows_from_a_request,
            "You cut the log into fixed windows, which can split a heavy stretch in two. Let a "
            "window start at any arrival.",
        ),
        Mistake(
            "left out the first request",
            _summed_by(lambda arrival_s, tokens: _window_tokens(arrival_s, tokens) - tokens),
            "Each of your windows leaves out the request that opens it. If you use `np.cumsum`, "
            "put a 0 in front, so that item i is the total before request i.",
        ),
        Mistake(
            "counted one beyond the window",
            _summed_by(
                lambda times, tokens: (
                    _window_tokens(times, tokens) + _next_after_window(times, tokens)
                )
            ),
            "Each of your windows includes the first request after its end. Stop one earlier.",
        ),
        Mistake(
            "one request late",
            _summed_by(
                lambda times, tokens: (
                    _window_tokens(times, tokens) + _next_after_window(times, tokens) - tokens
                )
            ),
            "Your sums are one request late at both ends. If you use `np.cumsum`, put a 0 in "
            "front, so that item i is the total before request i.",
        ),
        Mistake(
            "total for rate",
            _changed("tokens_per_s", lambda rate, _: rate * PEAK_WINDOW_S),
            "You found the right window, but those are all its tokens. Turn them into a rate.",
        ),
        Mistake(
            "per minute for per second",
            _changed("tokens_per_s", lambda rate, _: rate * 60),
            "You found the right window, but that is its tokens per minute.",
        ),
        Mistake(
            "mean length for rate",
            lambda arrival_s, prompt_tokens: _best(
                arrival_s,
                PEAK_WINDOW_S * _window_tokens(arrival_s, prompt_tokens) / window_counts(arrival_s),
                by=_window_tokens(arrival_s, prompt_tokens),
            ),
            "You found the right window, but divided its tokens by its requests. Divide by its "
            "seconds.",
        ),
        Mistake(
            "position for time",
            _changed("start_s", lambda start_s, times: float(np.searchsorted(times, start_s))),
            "Your `start_s` is the position of the window's first request. Look up its time.",
        ),
        Mistake(
            "end for start",
            _changed("start_s", lambda start_s, _: start_s + PEAK_WINDOW_S),
            "Your `start_s` is the time at which the window ends.",
        ),
    ],
    hints=(
        "In `peak_rate` every request counted as 1. What should each count as here?",
        "`np.searchsorted` gives the position of the first request after each window. The "
        "window's tokens are those from its own first request up to that position.",
        "For each request, sum that slice of `prompt_tokens`. Keep the largest sum and the "
        "arrival time that goes with it, and divide the sum by 300.",
    ),
)


def _draw_outage(rng: Generator) -> Inputs:
    """An outage covers the end of a burst. Each failed request is retried, four times at most."""
    burst_s = PEAK_WINDOW_S * rng.integers(2, 8) + rng.uniform(100, 200)
    steady = rng.uniform(0, HOUR_S, rng.integers(200, 350))
    sent_s = np.r_[0, steady, burst_s + rng.uniform(0, 340, rng.integers(80, 200))]
    down_s = burst_s + rng.uniform(40, 100)
    up_s = down_s + rng.uniform(190, 240)
    waits_s = rng.uniform(20, 60, (len(sent_s), 4))
    attempts_s = np.column_stack([sent_s, sent_s[:, None] + waits_s.cumsum(axis=1)])
    failed = (down_s <= attempts_s) & (attempts_s < up_s)
    made = np.column_stack([np.full(len(sent_s), True), np.cumprod(failed, axis=1)[:, :-1] > 0])
    ids = 10_000 + rng.choice(90_000, len(sent_s), replace=False)
    order = attempts_s[made].argsort()
    return {
        "arrival_s": on_grid(attempts_s[made][order]),
        "request_ids": ids.repeat(made.sum(axis=1))[order],
        "served": ~failed[made][order],
    }


def _peak(arrival_s: Floats) -> float:
    return window_counts(arrival_s).max() / PEAK_WINDOW_S


def _is_first(request_ids: np.ndarray) -> np.ndarray:
    first = np.full(len(request_ids), False)
    first[np.unique(request_ids, return_index=True)[1]] = True
    return first


def _peak_of(rows: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Callable[..., float]:
    """The peak of the rows that a rule picks, from the ids and from whether each was served."""
    return lambda arrival_s, request_ids, served: _peak(arrival_s[rows(request_ids, served)])


_demand_peak = _peak_of(lambda ids, _: _is_first(ids))


def _most_distinct_ids(arrival_s: Floats, request_ids: np.ndarray, served: np.ndarray) -> float:
    ids, counts = request_ids.tolist(), window_counts(arrival_s).tolist()
    return max(len(set(ids[n : n + count])) for n, count in enumerate(counts)) / PEAK_WINDOW_S


def _in_order_of_id(arrival_s: Floats, request_ids: np.ndarray, served: np.ndarray) -> float:
    times_s = arrival_s[np.unique(request_ids, return_index=True)[1]]
    counts = np.searchsorted(times_s, times_s + PEAK_WINDOW_S) - np.searchsorted(times_s, times_s)
    return counts.max() / PEAK_WINDOW_S


DEMAND_PEAK = Task(
    name="demand_peak",
    points=3,
    unit="requests/s",
    draw=_draw_outage,
    draws=4,
    answer=_demand_peak,
    library=[*WHOLE_MODEL, busiest_window],
    edge_cases=[
        EdgeCase(
            {
                "arrival_s": np.array([0.0, 20.0, 50.0, 900.0]),
                "request_ids": np.array([4, 2, 9, 1]),
                "served": np.full(4, True),
            },
            "In this log nothing failed, and nothing was sent twice.",
        )
    ],
    mistakes=[
        Mistake(
            "counted every attempt",
            lambda arrival_s, request_ids, served: _peak(arrival_s),
            "That is your colleague's peak, in which a request counts again each time that it is "
            "retried. With no outage, how many rows would each request have?",
        ),
        Mistake(
            "only the served rows",
            _peak_of(lambda _, served: served),
            "You kept the rows that were served. That loses the requests that gave up, and moves "
            "the others to the end of the outage. When did each user ask?",
        ),
        Mistake(
            "only the failed rows",
            _peak_of(lambda _, served: ~served),
            "You kept the rows that failed, and most of those are repeats. Count each request "
            "once, whether or not it failed.",
        ),
        Mistake(
            "last attempts",
            _peak_of(lambda ids, _: _is_first(ids[::-1])[::-1]),
            "You counted each request once, but at its last attempt. A dict keeps the last value "
            "that it is given for a key. With no outage, when would the request have arrived?",
        ),
        Mistake(
            "dropped every retried request",
            _peak_of(lambda ids, served: _is_first(ids) & served),
            "You left out every request whose first attempt failed. Those users still wanted a "
            "reply, and a working fleet would have had to serve them.",
        ),
        Mistake(
            "dropped those that gave up",
            _peak_of(lambda ids, served: _is_first(ids) & np.isin(ids, ids[served])),
            "You left out the requests that were never served. Those users still wanted a reply, "
            "and a working fleet would have had to serve them.",
        ),
        Mistake(
            "only the retries",
            _peak_of(lambda ids, _: ~_is_first(ids)),
            "You kept the rows whose id had been seen before, which are the retries. Keep the "
            "others.",
        ),
        Mistake(
            "distinct ids in each window",
            _most_distinct_ids,
            "You counted the distinct ids in each window. A window then also counts retries of "
            "requests that were sent before it began. Remove the retries first.",
        ),
        Mistake(
            "left in order of id",
            _in_order_of_id,
            "You picked the right rows, but `np.unique` gives them in order of id. Sort their "
            "times before you look for the peak.",
        ),
        Mistake(
            "left in order of id, counted by position",
            _peak_of(lambda ids, _: np.unique(ids, return_index=True)[1]),
            "You picked the right rows, but their times are no longer in order, because "
            "`np.unique` sorts by id. Sort the times before you look for the peak.",
        ),
        Mistake(
            "scaled the peak down",
            lambda arrival_s, request_ids, served: _peak(arrival_s) * _is_first(request_ids).mean(),
            "You scaled the peak by the whole log's share of first attempts. The retries are "
            "bunched in a few minutes, so remove them and find the peak again.",
        ),
        Mistake(
            "every request in one window",
            lambda arrival_s, request_ids, served: _is_first(request_ids).sum() / PEAK_WINDOW_S,
            "That divides all the log's requests by 300. Find the busiest five minutes of them.",
        ),
        Mistake(
            "average for peak",
            lambda arrival_s, request_ids, served: _is_first(request_ids).sum() / np.ptp(arrival_s),
            "That is the mean rate of the requests. Find their busiest five minutes.",
        ),
        Mistake(
            "fixed windows",
            lambda arrival_s, request_ids, served: (
                np.bincount((arrival_s[_is_first(request_ids)] // PEAK_WINDOW_S).astype(int)).max()
                / PEAK_WINDOW_S
            ),
            "You picked the right rows, but then used fixed windows. Let a window start at any "
            "arrival, as in the task on the peak.",
        ),
        Mistake(
            "count for rate",
            lambda **log: _demand_peak(**log) * PEAK_WINDOW_S,
            "You found the right window, but that is its count. Turn it into a rate.",
        ),
    ],
    hints=(
        "Picture the same users on a day with no outage. Which of these rows would be in that log?",
        "Each request would have one row, at the time of its first attempt, whether or not it was "
        "served in the end.",
        "Go through the rows with a set of the ids seen so far, and keep a row's time if its id "
        "is new. Make those times an array, and give it to your `peak_rate`.",
    ),
)
