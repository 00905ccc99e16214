"""Scoring a load test: the goodput of one run, and of a sweep."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from autograder.checking.task import EdgeCase, Inputs, Mistake, Probe, Task
from gpuplan import slo

LoadTest = Callable[[float], dict[str, Any]]


def _requests(rng: Generator, count: int) -> dict[str, np.ndarray]:
    # Short outputs make the difference between tokens and gaps count.
    output_tokens = rng.integers(2, 30, count)
    ttft_ms = rng.lognormal(np.log(400), 0.7, count)
    e2e_ms = ttft_ms + (output_tokens - 1) * rng.lognormal(np.log(35), 0.3, count)
    return {"ttft_ms": ttft_ms, "e2e_ms": e2e_ms, "output_tokens": output_tokens}


def _draw_goodput(rng: Generator) -> Inputs:
    limits = {
        "ttft_limit_ms": 100 * int(rng.integers(6, 13)),
        "itl_limit_ms": int(rng.integers(40, 56)),
    }
    return _requests(rng, 200) | limits


def _goodput(ttft_limit_ms: float, itl_limit_ms: float, **served: Any) -> float:
    return slo.goodput(served, slo.SLO(ttft_limit_ms, itl_limit_ms))


def _goodput_if(
    name: str,
    message: str,
    *,
    itl_ms: Callable[..., Any] | None = None,
    combine: Callable[..., Any] = np.logical_and,
) -> Mistake:
    """Goodput with another ITL, or with the two tests combined another way."""

    def wrong(ttft_limit_ms: float, itl_limit_ms: float, **served: Any) -> float:
        gaps_ms = (itl_ms or slo.itl_ms)(served)
        return float(np.mean(combine(served["ttft_ms"] <= ttft_limit_ms, gaps_ms <= itl_limit_ms)))

    return Mistake(name, wrong, message)


def _edge(ttft_ms: float, e2e_ms: float, output_tokens: int, message: str) -> EdgeCase:
    """One odd request beside one that passes and one that misses."""
    inputs = {
        "ttft_ms": np.array([200.0, 1500.0, ttft_ms]),
        "e2e_ms": np.array([500.0, 1800.0, e2e_ms]),
        "output_tokens": np.array([11, 11, output_tokens]),
    }
    return EdgeCase(inputs | {"ttft_limit_ms": 1000, "itl_limit_ms": 50}, message)


GOODPUT = Task(
    name="goodput",
    points=3,
    draw=_draw_goodput,
    answer=_goodput,
    library=[slo.goodput, slo.meets, slo.itl_ms],
    edge_cases=[
        _edge(
            300,
            300,
            1,
            "An output of one token has no gap, so only its TTFT can miss. It still counts as a "
            "request, and is good if its TTFT is.",
        ),
        _edge(1000, 1500, 11, "A request exactly at a limit meets it."),
    ],
    mistakes=[
        _goodput_if(
            "judged TTFT alone",
            "That counts every request whose first token was on time, so no ITL ever misses. Test "
            "the ITL as well, and keep it in milliseconds, as its limit is.",
            combine=lambda quick, _: quick,
        ),
        _goodput_if(
            "accepted either limit",
            "That counts a request that met one limit and missed the other. It must meet both.",
            combine=np.logical_or,
        ),
        _goodput_if(
            "multiplied two shares",
            "That multiplies the share within each limit, as if misses were independent. "
            "Test each request against both limits, then take the share.",
            combine=lambda quick, smooth: quick.mean() * smooth.mean(),
        ),
        _goodput_if(
            "gave a percentage",
            "That is a percentage. Return a share between 0 and 1.",
            combine=lambda quick, smooth: 100 * (quick & smooth),
        ),
        _goodput_if(
            "gave a count",
            "That is the number of good requests. Divide it by the number of requests.",
            combine=lambda quick, smooth: (quick & smooth).sum(),
        ),
        _goodput_if(
            "divided by tokens, not gaps",
            "That divides by the number of tokens. How many gaps lie between three tokens?",
            itl_ms=lambda served: (served["e2e_ms"] - served["ttft_ms"]) / served["output_tokens"],
        ),
        _goodput_if(
            "left TTFT in the ITL",
            "That ITL includes the wait for the first token. The gaps start after it.",
            itl_ms=lambda served: served["e2e_ms"] / (served["output_tokens"] - 1),
        ),
        _goodput_if(
            "judged ITL alone",
            "That counts every request whose tokens came quickly enough. Some of them waited too "
            "long for their first token.",
            combine=lambda _, smooth: smooth,
        ),
        _goodput_if(
            "counted the misses",
            "That is the share that missed a limit. Goodput is the share that met both.",
            combine=lambda quick, smooth: ~(quick & smooth),
        ),
        _goodput_if(
            "turned both comparisons round",
            "That counts the requests that are over both limits. A good one is at or under them.",
            combine=lambda quick, smooth: ~quick & ~smooth,
        ),
        _goodput_if(
            "took the lower of two shares",
            "That finds a share for each limit and keeps the lower. Different requests miss each "
            "limit, so test every request against both before you take the share.",
            combine=lambda quick, smooth: min(quick.mean(), smooth.mean()),
        ),
        _goodput_if(
            "spread the whole latency over the tokens",
            "That ITL is the whole latency over the number of tokens. Use only the time after the "
            "first token, and divide it by the number of gaps between tokens.",
            itl_ms=lambda served: served["e2e_ms"] / served["output_tokens"],
        ),
        _goodput_if(
            "did not divide the decode time",
            "That compares all the time after the first token with the ITL limit. The limit is "
            "for one gap, so share that time among the gaps first.",
            itl_ms=lambda served: served["e2e_ms"] - served["ttft_ms"],
        ),
        _goodput_if(
            "compared latency with the ITL limit",
            "Almost no request passes that test. Are you comparing `e2e_ms` with a limit? The "
            "second limit is for the mean gap between tokens, which you must work out.",
            itl_ms=lambda served: served["e2e_ms"],
        ),
        Mistake(
            "used the lesson's limits",
            lambda ttft_limit_ms, itl_limit_ms, **served: _goodput(1000, 50, **served),
            "That always uses limits of 1,000 ms and 50 ms. Use the limits in the arguments.",
        ),
        _goodput_if(
            "counted two gaps too many",
            "That divides by one more than the number of tokens. How many gaps lie between three "
            "tokens?",
            itl_ms=lambda run: (run["e2e_ms"] - run["ttft_ms"]) / (run["output_tokens"] + 1),
        ),
        _goodput_if(
            "rounded the ITL down",
            "That rounds each ITL down, so one just over the limit passes. Divide with `/`, not "
            "`//`.",
            itl_ms=lambda served: np.floor(slo.itl_ms(served)),
        ),
        _goodput_if(
            "averaged two shares",
            "That averages the share within each limit. Test each request against both limits, "
            "then take the share.",
            combine=lambda quick, smooth: (quick.mean() + smooth.mean()) / 2,
        ),
        _goodput_if(
            "took the share of the quick requests",
            "That leaves out the requests whose first token was late. Divide by the number of all "
            "requests.",
            combine=lambda quick, smooth: smooth[quick],
        ),
        Mistake(
            "compared latency with the TTFT limit",
            lambda ttft_limit_ms, itl_limit_ms, **served: np.mean(
                (served["e2e_ms"] <= ttft_limit_ms) & (slo.itl_ms(served) <= itl_limit_ms)
            ),
            "That compares `e2e_ms` with the TTFT limit, which is for the first token alone.",
        ),
    ],
    hints=(
        "Take one request. Which two numbers must you compare with a limit?",
        "The time after the first token is spread over one gap fewer than there are tokens.",
        "Compute every ITL, with `np.maximum` to keep the divisor at 1 or more. Join the two "
        "comparisons with `&`, each in brackets, and take the mean.",
    ),
)


def _draw_sweep(rng: Generator) -> Inputs:
    """A stand-in node that is quick to mark: its requests slow down as it fills, and with rate."""
    requests, full_rps = _requests(rng, 200), int(rng.integers(15, 40))
    warmth = np.minimum(np.arange(200) / 30, 1)

    def load_test(rate_rps: float) -> dict[str, Any]:
        slowdown = 0.3 + 1.2 * warmth * rate_rps / full_rps
        times = {name: slowdown * requests[name] for name in ("ttft_ms", "e2e_ms")}
        return {name: values.tolist() for name, values in (requests | times).items()}

    return {
        "load_test": Probe(
            load_test, max_calls=4, advice="Run each rate once, and keep the result."
        ),
        "rates_rps": [round(share * full_rps) for share in (0.3, 0.55, 0.8, 1.0)],
        "warm_up": int(rng.integers(30, 60)),
    }


def _sweep(load_test: LoadTest, rates_rps: list[float], rows: slice) -> list[float]:
    runs = map(load_test, rates_rps)
    return [slo.goodput({name: run[name][rows] for name in run}, slo.SLO()) for run in runs]


def _sweep_keeping(rows: Callable[[int], slice]) -> Callable[..., list[float]]:
    return lambda load_test, rates_rps, warm_up: _sweep(load_test, rates_rps, rows(warm_up))


_full_sweep = _sweep_keeping(lambda warm_up: slice(warm_up, None))

SWEEP = Task(
    name="sweep",
    points=2,
    draw=_draw_sweep,
    answer=_full_sweep,
    # The example is rounded, and Python and NumPy can round a half differently.
    also_right=[
        lambda **inputs: [round(float(share), 2) for share in _full_sweep(**inputs)],
        lambda **inputs: np.round(_full_sweep(**inputs), 2),
    ],
    abs_tol=0.00051,
    library=[slo.goodput, slo.meets, slo.itl_ms],
    draws=3,
    mistakes=[
        Mistake(
            "scored the warm-up",
            _sweep_keeping(lambda _: slice(None)),
            "That scores every request. The first ones met an empty node and were unusually "
            "quick, so leave them out.",
        ),
        Mistake(
            "scored only the warm-up",
            _sweep_keeping(slice),
            "That keeps the warm-up and drops the rest. Move the colon in your slice.",
        ),
        Mistake(
            "dropped the last requests",
            _sweep_keeping(lambda warm_up: slice(-warm_up)),
            "That drops requests from the end of the run. The warm-up is at its start.",
        ),
        Mistake(
            "dropped one request too many",
            _sweep_keeping(lambda warm_up: slice(warm_up + 1, None)),
            "That drops one request too many. Rows count from 0, so row `warm_up` is kept.",
        ),
        Mistake(
            "returned inside the loop",
            lambda **inputs: _full_sweep(**inputs)[:1],
            "That is the first rate alone. Is your `return` inside the loop?",
        ),
        Mistake(
            "dropped one request too few",
            _sweep_keeping(lambda warm_up: slice(warm_up - 1, None)),
            "That keeps the last request of the warm-up. Rows count from 0, so the first row to "
            "keep is row `warm_up`.",
        ),
        Mistake(
            "kept only the last requests",
            _sweep_keeping(lambda warm_up: slice(-warm_up, None)),
            "That keeps only the last `warm_up` requests. Keep all but the first `warm_up`.",
        ),
        Mistake(
            "dropped rates instead of requests",
            lambda **_: [],
            "The list is empty. Append each score to it, and take the warm-up off each run's "
            "requests, not off the list of rates or of scores.",
        ),
        Mistake(
            "kept only the last score",
            lambda **inputs: _full_sweep(**inputs)[-1],
            "That is the last rate's score alone. Make the list before the loop, and append to "
            "it inside the loop.",
        ),
        Mistake(
            "averaged the scores",
            lambda **inputs: np.mean(_full_sweep(**inputs)),
            "That is the mean of the scores. Return a list with one score for each rate.",
        ),
        Mistake(
            "gave percentages",
            lambda **inputs: 100 * np.array(_full_sweep(**inputs)),
            "Those are percentages. Return shares between 0 and 1.",
        ),
        Mistake(
            "swapped the limits",
            lambda rates_rps, **_: [0.0 for _rate in rates_rps],
            "No request is good at any rate. Pass the TTFT limit, 1000, before the ITL limit, 50, "
            "and give both in milliseconds.",
        ),
        Mistake(
            "tested one rate every time",
            lambda load_test, rates_rps, warm_up: (
                len(rates_rps) * _full_sweep(load_test, rates_rps[:1], warm_up)
            ),
            "Every score is the first rate's. Call `load_test` inside the loop, with that turn's "
            "rate.",
        ),
        Mistake(
            "passed positions for rates",
            lambda rates_rps, **inputs: _full_sweep(rates_rps=range(len(rates_rps)), **inputs),
            "That tests at rates of 0, 1, 2 and so on. Pass `load_test` the rate itself, and not "
            "its position in the list.",
        ),
        Mistake(
            "paired rates with scores",
            lambda **inputs: list(zip(inputs["rates_rps"], _full_sweep(**inputs), strict=True)),
            "That pairs each score with its rate. Return the scores alone.",
        ),
    ],
    hints=(
        "Do it for one rate first: run the test, trim it, score it.",
        'If `run` is the result of one test, `np.array(run["ttft_ms"])` is an array of its TTFTs, '
        "and `[n:]` after an array leaves out its first n entries.",
        "Loop over the rates. For each, call `load_test` once, and pass its three trimmed arrays "
        "and the two limits to your `goodput`. Collect the results in a list.",
    ),
)
