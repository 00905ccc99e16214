"""When requests arrive: the hourly rates, the peak and its ratio to the mean."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from autograder.checking.task import EdgeCase, Inputs, Mistake, Task
from gpuplan.concentration import Floats
from gpuplan.traffic.arrivals import arrivals_at, busiest_window, by_minute
from gpuplan.traffic.measured import measure, traffic_from_requests
from gpuplan.traffic.model import DAY_S, HOUR_S, PEAK_WINDOW_S, LengthSummary, TrafficModel

WHOLE_MODEL: list[Callable[..., TrafficModel]] = [traffic_from_requests, measure]


def _draw_hours(rng: Generator) -> Inputs:
    """Over a day of traffic, which starts and stops part of the way through an hour."""
    counts = rng.integers(5, 40, size=rng.integers(26, 32))
    hours = np.arange(len(counts)).repeat(counts)
    arrival_s = np.sort(hours * HOUR_S + rng.uniform(1, HOUR_S - 1, len(hours)))
    first_s, last_s = rng.uniform(600, 1500), len(counts) * HOUR_S - rng.uniform(600, 1500)
    inside = (first_s < arrival_s) & (arrival_s < last_s)
    return {"arrival_s": np.r_[first_s, arrival_s[inside], last_s]}


def _hourly_rates(arrival_s: Floats) -> Floats:
    return _counts(arrival_s, HOUR_S) / HOUR_S


def _counts(arrival_s: Floats, width_s: float) -> np.ndarray:
    return np.bincount((arrival_s // width_s).astype(int))


def _with_a_short_last_hour(arrival_s: Floats) -> Floats:
    counts = _counts(arrival_s, HOUR_S)
    return np.r_[counts[:-1] / HOUR_S, counts[-1] / (arrival_s[-1] % HOUR_S)]


HOURLY_RATES = Task(
    name="hourly_rates",
    points=2,
    unit="requests/s",
    draw=_draw_hours,
    draws=4,
    answer=_hourly_rates,
    library=[*WHOLE_MODEL, by_minute],
    edge_cases=[
        EdgeCase(
            {"arrival_s": np.array([0.0, 900.0, 7300.0, 10_000.0])},
            "An hour with no requests still needs its place in the list, with a rate of 0.",
        )
    ],
    mistakes=[
        Mistake(
            "counts for rates",
            lambda arrival_s: _counts(arrival_s, HOUR_S),
            "Those are the requests in each hour. A node's capacity is quoted per second.",
        ),
        Mistake(
            "per minute for per second",
            lambda arrival_s: _counts(arrival_s, HOUR_S) / 60,
            "Those are requests per minute. How many seconds are there in an hour?",
        ),
        Mistake(
            "shares for rates",
            lambda arrival_s: _counts(arrival_s, HOUR_S) / len(arrival_s),
            "Those are each hour's share of all requests. A rate divides by time.",
        ),
        Mistake(
            "running total",
            lambda arrival_s: _counts(arrival_s, HOUR_S).cumsum() / HOUR_S,
            "Each of your hours includes the ones before it. Count only the arrivals inside it.",
        ),
        Mistake(
            "hours from the first arrival",
            lambda arrival_s: _counts(arrival_s - arrival_s[0], HOUR_S) / HOUR_S,
            "Your hours begin at the first arrival. Hour 0 begins at time 0.",
        ),
        Mistake(
            "equal bins for hours",
            lambda arrival_s: np.histogram(arrival_s, len(_counts(arrival_s, HOUR_S)))[0] / HOUR_S,
            "That cuts the log into equal parts, which are not quite hours. Give the edges "
            "yourself: 0, 3,600, 7,200 and so on.",
        ),
        Mistake(
            "dropped the last hour",
            lambda arrival_s: _counts(arrival_s, HOUR_S)[:-1] / HOUR_S,
            "The last hour is missing. Your hours must reach past the last arrival.",
        ),
        Mistake(
            "hour of the day",
            lambda arrival_s: _counts(arrival_s % DAY_S, HOUR_S) / HOUR_S,
            "That adds the days together. Keep counting: the second day begins with hour 24.",
        ),
        Mistake(
            "rounded to the nearest hour",
            lambda arrival_s: _counts(arrival_s + HOUR_S / 2, HOUR_S) / HOUR_S,
            "You rounded each time to the nearest hour. A request at 3,000 seconds is still in "
            "hour 0, so round down.",
        ),
        Mistake(
            "rounded the hour up",
            lambda arrival_s: np.r_[0, _hourly_rates(arrival_s)],
            "Your list starts with an empty hour, and the rest are one place late. The first "
            "3,600 seconds are hour 0, so round down.",
        ),
        Mistake(
            "an hour too many",
            lambda arrival_s: np.r_[_hourly_rates(arrival_s), 0],
            "Your list ends with an empty hour. Stop at the hour of the last arrival.",
        ),
        Mistake(
            "dropped the first hour",
            lambda arrival_s: _hourly_rates(arrival_s)[1:],
            "Hour 0 is missing. Your hours must start at time 0.",
        ),
        Mistake(
            "only the first day",
            lambda arrival_s: _hourly_rates(arrival_s)[:24],
            "You stopped after 24 hours. Go on to the hour of the last arrival.",
        ),
        Mistake(
            "minutes for hours",
            lambda arrival_s: _counts(arrival_s, 60) / 60,
            "You have one rate for each minute. An hour is 3,600 seconds.",
        ),
        Mistake(
            "shortened the last hour",
            _with_a_short_last_hour,
            "You divided the last hour's requests by the part of it that the log covers. Treat "
            "it as a whole hour.",
        ),
        Mistake(
            "only the busiest hour",
            lambda arrival_s: _hourly_rates(arrival_s).max(),
            "That is the rate of the busiest hour alone. Return the rate of every hour.",
        ),
    ],
    hints=(
        "A request arrives at 7,300 seconds. Which hour is it in, counting from 0?",
        "`arrival_s // 3600` numbers each request's hour. You need how often each number occurs.",
        "Turn the hour numbers into integers with `.astype(int)`, count them with `np.bincount`, "
        "and divide by the seconds in an hour.",
    ),
)


def _draw_burst(rng: Generator) -> Inputs:
    """Two hours of steady traffic, and a burst that lies across the edge of a fixed window."""
    start_s = PEAK_WINDOW_S * rng.integers(3, 20) + rng.uniform(100, 200)
    steady = rng.uniform(0, 2 * HOUR_S, rng.integers(300, 700))
    burst = start_s + rng.uniform(0, 340, rng.integers(80, 250))
    return {"arrival_s": np.unique(on_grid(np.r_[0, steady, burst]))}


def on_grid(times_s: Floats) -> Floats:
    """Every gap is a multiple of 7 ms, which 300 s is not, so no arrival lies on a window's end."""
    return times_s // 0.007 * 0.007


def _most_in(arrival_s: Floats, window_s: int = PEAK_WINDOW_S) -> int:
    return busiest_window(arrivals_at(arrival_s), window_s)[0]


def window_counts(arrival_s: Floats, window_s: float = PEAK_WINDOW_S) -> np.ndarray:
    """The requests in the window that starts at each arrival."""
    return np.searchsorted(arrival_s, arrival_s + window_s) - np.arange(len(arrival_s))


def _peak_by_steps(arrival_s: Floats, step_s: int) -> float:
    window = np.ones(PEAK_WINDOW_S // step_s)
    return np.convolve(_counts(arrival_s, step_s), window).max() / PEAK_WINDOW_S


PEAK_RATE = Task(
    name="peak_rate",
    points=3,
    unit="requests/s",
    draw=_draw_burst,
    answer=lambda arrival_s: _most_in(arrival_s) / PEAK_WINDOW_S,
    also_right=[lambda arrival_s: _peak_by_steps(arrival_s, 1)],
    library=[*WHOLE_MODEL, busiest_window],
    edge_cases=[
        EdgeCase(
            {"arrival_s": np.array([0.0, 400.0, 1000.0, 1001.0, 1002.0, 1003.0])},
            "The busiest five minutes may be the last in the log.",
        )
    ],
    mistakes=[
        Mistake(
            "fixed windows",
            lambda arrival_s: _counts(arrival_s, PEAK_WINDOW_S).max() / PEAK_WINDOW_S,
            "That is the busiest of the fixed windows from 0, 300, 600 seconds and so on. A burst "
            "across one of their edges is cut in two. Let a window start at any arrival.",
        ),
        Mistake(
            "slid a minute at a time",
            lambda arrival_s: _peak_by_steps(arrival_s, 60),
            "Nearly: your window slides, but a whole minute at a time, and misses the edges of a "
            "burst. Let it start at any arrival.",
        ),
        Mistake(
            "counted from the start of the log",
            lambda arrival_s: len(arrival_s) / PEAK_WINDOW_S,
            "That counts every request in the log. Subtract those before the window opens.",
        ),
        Mistake(
            "average for peak",
            lambda arrival_s: len(arrival_s) / np.ptp(arrival_s),
            "That is the mean rate of the whole log, in which quiet minutes hide the busy ones.",
        ),
        Mistake(
            "per minute for per second",
            lambda arrival_s: _most_in(arrival_s) / 5,
            "You found the right window, but that is its rate per minute.",
        ),
        Mistake(
            "count for rate",
            lambda arrival_s: _most_in(arrival_s),
            "You found the right window, but that is its count. Turn it into a rate.",
        ),
        Mistake(
            "left out the first request",
            lambda arrival_s: (_most_in(arrival_s) - 1) / PEAK_WINDOW_S,
            "You are one request short. The request that opens a window is inside it.",
        ),
        Mistake(
            "counted one beyond the window",
            lambda arrival_s: (_most_in(arrival_s) + 1) / PEAK_WINDOW_S,
            "You have one request too many. The first arrival after the window is outside it.",
        ),
        Mistake(
            "count of a fixed window",
            lambda arrival_s: _counts(arrival_s, PEAK_WINDOW_S).max(),
            "That is the count in the busiest fixed window. Let a window start at any arrival, "
            "and then turn its count into a rate.",
        ),
        Mistake(
            "a ten-minute window",
            lambda arrival_s: _most_in(arrival_s, 2 * PEAK_WINDOW_S) / PEAK_WINDOW_S,
            "Your window is ten minutes long. It should run from t to t + 300, with nothing "
            "before t.",
        ),
        Mistake(
            "five minutes on each side",
            lambda arrival_s: (
                np.max(
                    np.searchsorted(arrival_s, arrival_s + PEAK_WINDOW_S)
                    - np.searchsorted(arrival_s, arrival_s - PEAK_WINDOW_S)
                )
                / PEAK_WINDOW_S
            ),
            "Your window reaches five minutes to each side of a request, which makes ten. It "
            "should run from t to t + 300.",
        ),
        Mistake(
            "busiest hour",
            lambda arrival_s: _most_in(arrival_s, HOUR_S) / HOUR_S,
            "That is the rate in the busiest hour. The window is five minutes, or 300 seconds.",
        ),
        Mistake(
            "busiest minute",
            lambda arrival_s: _most_in(arrival_s, 60) / 60,
            "That is the rate in the busiest minute. The window is five minutes, or 300 seconds.",
        ),
        Mistake(
            "five seconds",
            lambda arrival_s: window_counts(arrival_s, 5).max() / 5,
            "Your window is five seconds long. The times are in seconds, so five minutes is 300.",
        ),
        Mistake(
            "mean of the windows",
            lambda arrival_s: window_counts(arrival_s).mean() / PEAK_WINDOW_S,
            "That is the mean of all the windows. The peak is the busiest of them.",
        ),
        Mistake(
            "position of the busiest window",
            lambda arrival_s: window_counts(arrival_s).argmax() / PEAK_WINDOW_S,
            "You used the position of the busiest window, which is what `argmax` gives. `max` "
            "gives its count.",
        ),
    ],
    hints=(
        "Any window can slide later, until it starts at an arrival, without losing a request. "
        "So those are the only windows to try.",
        "If 40 requests arrive before a window opens, and 55 before it closes, how many are inside "
        "it? `np.searchsorted` gives both numbers.",
        "Count the arrivals before `arrival_s + 300`, subtract the count before `arrival_s`, take "
        "the largest difference, and divide by 300.",
    ),
)


def _draw_late_log(rng: Generator) -> Inputs:
    span_s = rng.uniform(2, 6) * HOUR_S
    arrival_s = span_s * (rng.uniform(0.3, 2) + np.sort(rng.random(rng.integers(3000, 6000))))
    return {
        "arrival_s": arrival_s,
        "peak_rps": round(len(arrival_s) / span_s * rng.uniform(2, 5), 2),
    }


def _model(requests: int, **rates: float) -> TrafficModel:
    lengths = LengthSummary(mean=1)
    return TrafficModel("measured", requests, lengths, lengths, **rates)  # type: ignore[arg-type]


def _peak_to_average(arrival_s: Floats, peak_rps: float) -> float | None:
    duration_s = float(np.ptp(arrival_s))
    return _model(len(arrival_s), duration_s=duration_s, peak_5min_rate_rps=peak_rps).peak_to_mean


PEAK_TO_AVERAGE = Task(
    name="peak_to_average",
    points=1,
    draw=_draw_late_log,
    answer=_peak_to_average,
    rel_tol=0.0035,  # two decimals will do, counting requests or the gaps between them
    library=WHOLE_MODEL,
    mistakes=[
        Mistake(
            "upside down",
            lambda arrival_s, peak_rps: len(arrival_s) / np.ptp(arrival_s) / peak_rps,
            "That is the average over the peak. The ratio says how many times higher the peak is.",
        ),
        Mistake(
            "stopped at the mean rate",
            lambda arrival_s, peak_rps: len(arrival_s) / np.ptp(arrival_s),
            "That is the mean rate. Now divide the peak by it.",
        ),
        Mistake(
            "measured from time zero",
            lambda arrival_s, peak_rps: peak_rps / (len(arrival_s) / arrival_s[-1]),
            "Your mean rate counts the time before the log began. It starts at its first arrival.",
        ),
        Mistake(
            "per minute for per second",
            lambda arrival_s, peak_rps: peak_rps / (len(arrival_s) / np.ptp(arrival_s) * 60),
            "Your mean rate is per minute, and the peak is per second.",
        ),
        Mistake(
            "mean time for mean rate",
            lambda arrival_s, peak_rps: peak_rps / arrival_s.mean(),
            "The mean of the arrival times is a moment, not a rate. Divide requests by seconds.",
        ),
        Mistake(
            "added up the times",
            lambda arrival_s, peak_rps: peak_rps * np.ptp(arrival_s) / arrival_s.sum(),
            "You added up the arrival times. The number of requests is `len(arrival_s)`.",
        ),
        Mistake(
            "count for mean rate",
            lambda arrival_s, peak_rps: peak_rps / len(arrival_s),
            "You divided the peak by the number of requests. Turn that into a rate first.",
        ),
        Mistake(
            "duration for mean rate",
            lambda arrival_s, peak_rps: peak_rps / np.ptp(arrival_s),
            "You divided the peak by the log's length in seconds. The mean rate is the number of "
            "requests divided by that length.",
        ),
        Mistake(
            "multiplied by the mean rate",
            lambda arrival_s, peak_rps: peak_rps * len(arrival_s) / np.ptp(arrival_s),
            "That is the peak times the mean rate. The mean rate is requests over seconds, and "
            "the peak is divided by it.",
        ),
        Mistake(
            "difference for ratio",
            lambda arrival_s, peak_rps: peak_rps - len(arrival_s) / np.ptp(arrival_s),
            "That is how far the peak lies above the mean rate. A ratio divides one by the other.",
        ),
        Mistake(
            "only the excess",
            lambda arrival_s, peak_rps: peak_rps * np.ptp(arrival_s) / len(arrival_s) - 1,
            "Your ratio is too low by exactly 1. A peak that equals the mean has a ratio of 1.",
        ),
        Mistake(
            "gave a percentage",
            lambda arrival_s, peak_rps: 100 * peak_rps * np.ptp(arrival_s) / len(arrival_s),
            "That is a percentage. Return how many times the mean rate the peak is.",
        ),
        Mistake(
            "first minus last",
            lambda arrival_s, peak_rps: -peak_rps * np.ptp(arrival_s) / len(arrival_s),
            "Your log lasts a negative time. Subtract the first arrival from the last.",
        ),
        Mistake(
            "a mean over one day",
            lambda arrival_s, peak_rps: peak_rps * DAY_S / len(arrival_s),
            "You took the log to last one day. It lasts from its first arrival to its last.",
        ),
    ],
    hints=(
        "If 600 requests arrive between second 1,000 and second 1,300, what is the mean rate?",
        "The log lasts from its first arrival to its last.",
        "Divide `len(arrival_s)` by that span for the mean rate, then divide the peak by it.",
    ),
)
