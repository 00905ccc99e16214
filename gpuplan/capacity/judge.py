"""Judge one run: did it meet the SLO, and could the node have kept that up?"""

from collections.abc import Mapping
from dataclasses import replace
from math import ceil

import numpy as np
import pandas as pd

from gpuplan.capacity import records
from gpuplan.capacity.backlog import Trend, backlog_trend
from gpuplan.capacity.results import LoadPoint, LoadRun
from gpuplan.slo import SLO, Columns, goodput, itl_ms

KEPT_UP = 0.95  # of the offered rate
LONGEST_DECODE = 5  # times the mean: how long the last requests may take to finish


def judge(run: LoadRun, slo: SLO) -> LoadPoint:
    """Pass or fail `run`; skip it if it is not a point on an open-loop rate curve."""
    point = LoadPoint(
        run.rate_rps,
        "skipped",
        goodput=run.goodput,
        completed_rps=run.completed_rps,
        requests=run.requests,
        source=run.source,
    )
    served, unusable = timed(run), _unusable(run, slo)
    if run.served is None:
        point = _with_percentiles(point, run, slo)
    elif served is None or unusable or run.unfinished:
        point = with_requests(point, _decided(run.served, slo), slo)
    else:
        served = records.before_cut_off(served)
        point = with_requests(point, served, slo)
    if unusable:
        return replace(point, reason=unusable)
    if served is None:
        growth = _growth_in_summary(run) or _growth_in_order(run)
    else:
        growth = growth_in_requests(served)
    causes = [cause for cause in (*_misses(point, run, slo), _held_back(run), growth) if cause]
    if not causes and point.percentile is None and point.goodput is None:
        return replace(point, reason="no goodput, and no percentile of 90 or more of TTFT and ITL")
    checked = served is not None or run.completed_rps is not None
    return replace(
        point,
        verdict="fail" if causes else "pass",
        reason="; ".join(causes),
        backlog_growing=bool(growth) if checked else None,
    )


def with_requests(point: LoadPoint, served: Columns, slo: SLO) -> LoadPoint:
    """`point` with the goodput and p95 latencies of these requests."""
    done = ~np.isnan(np.asarray(served["e2e_ms"], float))
    ttfts_ms = np.asarray(served["ttft_ms"], float)[done]
    gaps_ms = itl_ms(served)[done & (np.asarray(served["output_tokens"]) > 1)]
    return replace(
        point,
        goodput=goodput(served, slo),
        ttft_ms=_p95(ttfts_ms),
        itl_ms=_p95(gaps_ms),
        percentile=95,
    )


def _p95(values: np.ndarray) -> float | None:
    """As `np.percentile` gives it. That takes 18 times as long, on every run of a search.

    >>> _p95(np.array([40.0, 10.0, 30.0, 20.0, 0.0])), _p95(np.array([7.0])), _p95(np.array([]))
    (38.0, 7.0, None)
    """
    if len(values) < 2:
        return float(values[0]) if len(values) else None
    rank, fraction = divmod(0.95 * (len(values) - 1), 1)
    parted = np.partition(values, int(rank))
    below, above = parted[int(rank)], parted[int(rank) + 1 :].min()
    return float(below + fraction * (above - below))


def growth_in_requests(served: Columns) -> str:
    """How the backlog grew, or "" if it held level."""
    trend = backlog_trend(served)
    if not trend.growing:
        return ""
    return f"backlog growing: from {max(trend.start, 0):,.0f} to {trend.end:,.0f} requests"


def goodput_miss(share: float | None, slo: SLO) -> str:
    """How goodput fell short, or "" if it did not."""
    if share is None or share >= slo.goodput - 1e-12:
        return ""
    return f"goodput under {100 * slo.goodput:g}%"


def timed(run: LoadRun) -> pd.DataFrame | None:
    """The run's requests, if the file says when each arrived."""
    return run.served if run.served is not None and "arrival_s" in run.served else None


def _decided(served: pd.DataFrame, slo: SLO) -> pd.DataFrame:
    """Without the unfinished requests that might yet have met the SLO."""
    if records.UNFINISHED not in served:
        return served
    return served[~served[records.UNFINISHED] | (served["ttft_ms"] > slo.ttft_ms)]


def _succeeded(run: LoadRun) -> float:
    return 1 - run.failed / run.requests if run.requests else 1 - run.failed_share


def _with_percentiles(point: LoadPoint, run: LoadRun, slo: SLO) -> LoadPoint:
    """Take the lowest percentile that covers the goodput target, or else the highest given."""
    highest = min(max(run.ttft_ms, default=0), max(run.itl_ms, default=0))
    given = sorted(level for level in {*run.ttft_ms, *run.itl_ms} if 90 <= level <= highest)
    if not given:
        return point
    covering = [level for level in given if level * _succeeded(run) >= 100 * slo.goodput - 1e-9]
    level = covering[0] if covering else given[-1]
    if run.goodput is not None:
        # A stated goodput decides, and the percentiles only check it.
        level = max((each for each in given if each <= 100 * slo.goodput), default=level)
    ttft_ms = _at_or_above(run.ttft_ms, level) + _at_or_above(run.client_wait_ms, level)
    return replace(point, ttft_ms=ttft_ms, itl_ms=_at_or_above(run.itl_ms, level), percentile=level)


def _at_or_above(percentiles: Mapping[float, float], level: float) -> float:
    return max(0.0, min((ms for at, ms in percentiles.items() if at >= level), default=0.0))


def _unusable(run: LoadRun, slo: SLO) -> str:
    served = timed(run)
    if run.ramped:
        return "its rate was ramped or replayed from a trace, not held steady"
    if run.rate_rps is None or (served is not None and records.closed_loop_clients(served)):
        return "closed loop or single burst: the server set the pace, not an arrival rate"
    # With fewer, not even one request would be expected to miss.
    fewest = min(ceil(1 / max(1 - slo.goodput, 1e-9) - 1e-9), 100)
    if run.requests is not None and run.requests < fewest:
        return f"only {run.requests} requests: {100 * slo.goodput:g}% needs at least {fewest}"
    if served is not None and not run.unfinished:
        if len(records.before_cut_off(served)) < len(served) / 2:
            return "cut off: the slow requests are missing from the end of the file"
        if _held_back(run):
            return f"cut off or held back: {run.sent_rps:.3g} of {run.rate_rps:g} req/s recorded"
    return ""


def _misses(point: LoadPoint, run: LoadRun, slo: SLO) -> list[str]:
    misses = [goodput_miss(point.goodput, slo)]
    if run.served is not None:
        return misses
    if _succeeded(run) < slo.goodput:
        share = f"{1 - _succeeded(run):.1%}"
        counted = f"{run.failed:,} of {run.requests or 0:,} requests failed ({share})"
        misses.append(counted if run.failed else f"{share} of requests failed")
    if run.goodput is not None and (point.percentile or 0) > 100 * max(run.goodput, slo.goodput):
        return misses  # that percentile may lie among the misses that the goodput admits to
    for name, ms, limit in ("TTFT", point.ttft_ms, slo.ttft_ms), ("ITL", point.itl_ms, slo.itl_ms):
        if ms is not None and ms > limit:
            misses.append(f"p{point.percentile:g} {name} over {limit:,g} ms")
    return misses


def _held_back(run: LoadRun) -> str:
    """A client at its cap hides overload: requests wait where no clock is running."""
    if not run.rate_rps:
        return ""
    chance = 0 if run.evenly_paced or not run.requests else 3 / run.requests**0.5
    if run.sent_rps is not None and run.sent_rps < (KEPT_UP - chance) * run.rate_rps:
        return f"the client sent only {run.sent_rps:.4g} req/s"
    in_flight = run.rate_rps * ((run.mean_ttft_s or 0) + (run.mean_decode_s or 0))  # Little's law
    if run.unfinished is None:
        most = in_flight + (0 if run.evenly_paced else 2 * in_flight**0.5)
    else:
        most = run.unfinished + 1
    if run.client_cap and most >= run.client_cap:
        return f"the client's cap of {run.client_cap} in flight held requests back"
    return ""


def _growth_in_order(run: LoadRun) -> str:
    """Records with no times are still in the order sent, so even gaps can stand in for them."""
    if run.served is None or not run.rate_rps:
        return ""
    arrival_s = np.arange(len(run.served)) / run.rate_rps
    return growth_in_requests(run.served.assign(arrival_s=arrival_s))


def _growth_in_summary(run: LoadRun) -> str:
    if not run.rate_rps or run.completed_rps is None:
        return ""
    behind = f"backlog growing: completed {run.completed_rps:.4g} req/s"
    kept_up = run.completed_rps >= KEPT_UP * run.rate_rps
    if not (run.requests and run.completed_rps) or None in (run.mean_ttft_s, run.mean_decode_s):
        return "" if kept_up else behind
    ttft_s, decode_s = run.mean_ttft_s or 0, run.mean_decode_s or 0
    if run.unfinished is not None:
        # Little's law gives the mean backlog, and a steady run ends near its mean.
        mean = run.completed_rps * (ttft_s + decode_s)
        growing = Trend(mean, run.unfinished).growing
        if not growing:
            return ""
        return f"backlog growing: {run.unfinished:,} at the end, {mean:,.0f} on average"
    if kept_up:
        return ""
    # The tool's clock runs on until the last request ends, which lowers even a sound run's rate.
    sending_s = run.requests / run.rate_rps
    overrun_s = run.requests / run.completed_rps - sending_s
    chance_s = 0 if run.evenly_paced else 2 * sending_s / run.requests**0.5
    queued = ttft_s > max(decode_s / 4, (1 - KEPT_UP) * sending_s / 2)
    queued |= run.rate_rps * ttft_s > run.requests**0.5  # twice that of a server at its limit
    if queued or overrun_s > LONGEST_DECODE * decode_s + ttft_s + chance_s:
        return behind
    return ""
