"""How near a sample's mean comes to the true one."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from autograder.checking.task import Inputs, Mistake, Task
from gpuplan import convergence
from gpuplan.concentration import Floats
from gpuplan.lengths import Pareto
from gpuplan.lessons._textbook_interval import normal_interval


def _draw_samples(rng: Generator) -> Inputs:
    model = Pareto(rng.uniform(1.4, 2.2), int(rng.integers(64, 512)))
    shape = int(rng.integers(30, 60)), int(rng.integers(70, 120))
    return {"samples": model.exceeded_by(rng.random(shape)).round(), "true_mean": model.mean}


def _fraction_close(samples: Floats, true_mean: float) -> float:
    return convergence.fraction_within(samples.mean(axis=1), true_mean)


FRACTION_CLOSE = Task(
    name="fraction_close",
    points=1,
    draw=_draw_samples,
    answer=_fraction_close,
    library=[convergence.fraction_within],
    mistakes=[
        Mistake(
            "averaged the columns",
            lambda samples, true_mean: _fraction_close(samples.T, true_mean),
            "You averaged each column. A sample is a row, so average along `axis=1`.",
        ),
        Mistake(
            "judged single requests",
            lambda samples, true_mean: convergence.fraction_within(samples, true_mean),
            "That is the fraction of single requests near the mean. Average each sample first.",
        ),
        Mistake(
            "only high misses",
            lambda samples, true_mean: np.mean(samples.mean(axis=1) <= 1.1 * true_mean),
            "You counted every low mean as close. Take the absolute value of the error.",
        ),
        Mistake(
            "counted the misses",
            lambda samples, true_mean: 1 - _fraction_close(samples, true_mean),
            "That is the fraction of samples that miss.",
        ),
        Mistake(
            "gave a percentage",
            lambda samples, true_mean: 100 * _fraction_close(samples, true_mean),
            "That is a percentage. Return a fraction between 0 and 1.",
        ),
        Mistake(
            "gave a count",
            lambda samples, true_mean: len(samples) * _fraction_close(samples, true_mean),
            "That is the number of close samples. What fraction is it of them all?",
        ),
        Mistake(
            "within a tenth of a token",
            lambda samples, true_mean: np.mean(abs(samples.mean(axis=1) - true_mean) <= 0.1),
            "Hardly any sample passes your test. The allowed error is a tenth of `true_mean`, and "
            "not a tenth of a token.",
        ),
        Mistake(
            "one mean for all",
            lambda samples, true_mean: convergence.fraction_within([samples.mean()], true_mean),
            "You took one mean of the whole array. `axis=1` gives one for each row.",
        ),
        Mistake(
            "only low misses",
            lambda samples, true_mean: np.mean(samples.mean(axis=1) >= 0.9 * true_mean),
            "You counted every high mean as close. Take the absolute value of the error.",
        ),
        Mistake(
            "median for mean",
            lambda samples, true_mean: convergence.fraction_within(
                np.median(samples, axis=1), true_mean
            ),
            "Hardly any sample passes your test. Are you comparing each row's mean with the true "
            "mean? Its median is far lower, and its total far higher.",
        ),
        Mistake(
            "a tenth of the sample's mean",
            lambda samples, true_mean: np.mean(abs(true_mean / samples.mean(axis=1) - 1) <= 0.1),
            "You allowed a tenth of each sample's own mean. Allow a tenth of `true_mean`.",
        ),
        Mistake(
            "within ten tokens",
            lambda samples, true_mean: np.mean(abs(samples.mean(axis=1) - true_mean) <= 10),
            "You allowed an error of 10 tokens. Allow 10% of `true_mean`.",
        ),
        Mistake(
            "within 5%",
            lambda samples, true_mean: convergence.fraction_within(
                samples.mean(axis=1), true_mean, 0.05
            ),
            "You allowed 5% on each side. A close sample may be 10% low or 10% high.",
        ),
        Mistake(
            "divided by every request",
            lambda samples, true_mean: _fraction_close(samples, true_mean) / samples.shape[1],
            "You divided by the number of requests. Divide by the number of samples, or rows.",
        ),
        Mistake(
            "divided by the columns",
            lambda samples, true_mean: (
                _fraction_close(samples, true_mean) * len(samples) / samples.shape[1]
            ),
            "You divided by the number of columns. Each sample is a row.",
        ),
    ],
    hints=(
        "Start with one mean for each row.",
        "Comparing an array with a number gives an array of True and False, and the mean of that "
        "is the fraction that are True.",
        "Average along `axis=1`, subtract the true mean, take absolute values, compare with a "
        "tenth of the true mean, and average the result.",
    ),
)


def _around_mean(margin: Callable[[Floats], float]) -> Callable[[Floats], list[float]]:
    return lambda lengths: [lengths.mean() - margin(lengths), lengths.mean() + margin(lengths)]


def _textbook_interval(lengths: Floats) -> list[float]:
    interval = normal_interval(lengths)
    return [interval.low, interval.high]


TEXTBOOK_INTERVAL = Task(
    name="textbook_interval",
    points=2,
    unit="tokens",
    # Enough requests that n and n − 1, and z and t, agree within the tolerance.
    draw=lambda rng: {
        "lengths": Pareto(1.2, int(rng.integers(64, 512)), 16_384).sample(
            rng, rng.integers(400, 700)
        )
    },
    answer=_textbook_interval,
    library=[normal_interval],
    rel_tol=2e-3,
    abs_tol=1,  # the example gives whole tokens
    mistakes=[
        Mistake(
            "spread of requests",
            _around_mean(lambda x: 1.96 * x.std()),
            "That uses the spread of single requests. Their mean varies far less: divide by √n.",
        ),
        Mistake(
            "divided by n",
            _around_mean(lambda x: 1.96 * x.std() / len(x)),
            "The standard error shrinks with the square root of n, not with n.",
        ),
        Mistake(
            "one standard error",
            _around_mean(lambda x: x.std() / math.sqrt(len(x))),
            "That is one standard error either way, which claims only 68% confidence.",
        ),
        Mistake(
            "used the variance",
            _around_mean(lambda x: 1.96 * x.var() / math.sqrt(len(x))),
            "That uses the variance, which is in squared tokens. Use the standard deviation.",
        ),
        Mistake(
            "high before low",
            lambda lengths: _textbook_interval(lengths)[::-1],
            "The two ends are right. Return the low one first.",
        ),
        Mistake(
            "two standard errors",
            _around_mean(lambda x: 2 * x.std() / math.sqrt(len(x))),
            "That is 2 standard errors, the rule of thumb. Use 1.96.",
        ),
        Mistake(
            "root of everything",
            _around_mean(lambda x: 1.96 * math.sqrt(x.std() / len(x))),
            "You took the square root of the standard deviation too. Only n goes under the root.",
        ),
        Mistake(
            "multiplied by √n",
            _around_mean(lambda x: 1.96 * x.std() * math.sqrt(len(x))),
            "Your interval widens as the sample grows. Divide by √n.",
        ),
        Mistake(
            "halved the margin",
            _around_mean(lambda x: 0.98 * x.std() / math.sqrt(len(x))),
            "Your whole interval is 1.96 standard errors wide. Go that far on each side.",
        ),
        Mistake(
            "0.95 standard errors",
            _around_mean(lambda x: 0.95 * x.std() / math.sqrt(len(x))),
            "You multiplied by the confidence, 0.95. It takes 1.96 standard errors to reach it.",
        ),
        Mistake(
            "centred on the median",
            lambda lengths: np.add(
                _textbook_interval(lengths), np.median(lengths) - lengths.mean()
            ),
            "Your interval has the right width, but its centre is the median. Centre it on the "
            "mean.",
        ),
        Mistake(
            "centred on zero",
            lambda lengths: np.subtract(_textbook_interval(lengths), lengths.mean()),
            "Those are the distances from the mean. Add the mean to each.",
        ),
        Mistake(
            "only the margin",
            lambda lengths: _textbook_interval(lengths)[1] - lengths.mean(),
            "That is the margin. Return two numbers: the mean minus it, and the mean plus it.",
        ),
        Mistake(
            "middle 95% of requests",
            lambda lengths: np.percentile(lengths, [2.5, 97.5]),
            "That range holds 95% of single requests. The task asks for a range for their mean.",
        ),
    ],
    hints=(
        "The interval has a centre and a margin. Find each on a line of its own.",
        "`lengths.std()` is the standard deviation, and `len(lengths)` is n.",
        "Divide the standard deviation by √n and multiply by 1.96. Return the mean minus that, "
        "and the mean plus that.",
    ),
)
