"""The Pareto model: from α to its lengths, and from a share back to α."""

import math
from collections.abc import Callable

from numpy.random import Generator

from autograder.checking.task import EdgeCase, Inputs, Mistake, Task
from gpuplan.lengths import Pareto, alpha_from_share

Figures = dict[str, float]


def _draw_pareto(rng: Generator) -> Inputs:
    return {"alpha": round(rng.uniform(1.1, 2.9), 2), "floor_tokens": int(rng.integers(32, 1024))}


def _figures(alpha: float, floor_tokens: float) -> Figures:
    model = Pareto(alpha, floor_tokens)
    return {"median": model.median, "mean": model.mean, "p99": model.quantile(0.99)}


def _with_lengths(length: Callable[[float, float, float], float]) -> Callable[..., Figures]:
    """A wrong rule, from (fraction longer, α, floor), for both the median and the p99."""
    return lambda alpha, floor_tokens: (
        _figures(alpha, floor_tokens)
        | {
            "median": length(0.5, alpha, floor_tokens),
            "p99": length(0.01, alpha, floor_tokens),
        }
    )


def _with(key: str, figure: Callable[[float, float], float]) -> Callable[..., Figures]:
    """A wrong rule, from (α, floor), for one figure."""
    return lambda alpha, floor_tokens: (
        _figures(alpha, floor_tokens) | {key: figure(alpha, floor_tokens)}
    )


PARETO_FIGURES = Task(
    name="pareto_figures",
    points=3,
    unit="tokens",
    draw=_draw_pareto,
    answer=_figures,
    library=[Pareto.__post_init__, Pareto.exceeded_by, Pareto.mean],
    edge_cases=[
        EdgeCase(
            {"alpha": alpha, "floor_tokens": 256},
            "At α of 1 or less the mean is infinite, though the median and p99 are not.",
        )
        for alpha in (0.8, 1.0)
    ],
    mistakes=[
        Mistake(
            "p1 for p99",
            _with("p99", lambda alpha, floor: Pareto(alpha, floor).quantile(0.01)),
            "Your p99 is the length that 99% of prompts exceed. What fraction exceed the p99?",
        ),
        Mistake(
            "p90 for p99",
            _with("p99", lambda alpha, floor: Pareto(alpha, floor).quantile(0.9)),
            "Your p99 is the length that a tenth of prompts exceed. Write one in a hundred as a "
            "fraction.",
        ),
        Mistake(
            "lost the minus sign",
            _with_lengths(lambda p, alpha, floor: floor * p ** (1 / alpha)),
            "Your median and p99 are below the floor, where no prompt can be. You have found "
            "floor / x and multiplied by it. Divide the floor by it instead.",
        ),
        Mistake(
            "p1, and lost the minus sign",
            _with_lengths(lambda p, alpha, floor: floor * (1 - p) ** (1 / alpha)),
            "Your median and p99 are below the floor, so floor / x is upside down. Also check the "
            "fraction of prompts that are longer than the p99.",
        ),
        Mistake(
            "α for 1/α",
            _with_lengths(lambda p, alpha, floor: floor * p**-alpha),
            "Your lengths grow as α rises, yet a higher α is a lighter tail. Which power undoes "
            "the power α?",
        ),
        Mistake(
            "α for −1/α",
            _with_lengths(lambda p, alpha, floor: floor * p**alpha),
            "You raised the fraction to the power α. The rule already has that power, so you need "
            "the one that undoes it. Then check that your lengths are above the floor.",
        ),
        Mistake(
            "used the rule forwards",
            _with_lengths(lambda p, alpha, floor: (floor / p) ** alpha),
            "You put the fraction in the place of x. In the rule, x is the length that you are "
            "looking for, and the fraction is the result. Solve it for x.",
        ),
        Mistake(
            "floor inside the power",
            _with_lengths(lambda p, alpha, floor: (floor / p) ** (1 / alpha)),
            "You took the root of the floor as well as of the fraction. Doubling the floor should "
            "double every length, so the floor stays outside the power.",
        ),
        Mistake(
            "ignored α",
            _with_lengths(lambda p, alpha, floor: floor / p),
            "Your median and p99 do not depend on α. Undo the power α before you solve for x.",
        ),
        Mistake(
            "left out the floor",
            _with_lengths(lambda p, alpha, floor: p ** (-1 / alpha)),
            "Your median and p99 are multiples of the floor. Turn them into tokens.",
        ),
        Mistake(
            "percentages for fractions",
            _with_lengths(lambda p, alpha, floor: floor * (100 * p) ** (-1 / alpha)),
            "You used 50 and 1 for the share of longer prompts. The rule takes fractions between "
            "0 and 1.",
        ),
        Mistake(
            "exponent without brackets",
            _with_lengths(lambda p, alpha, floor: floor / p / alpha),
            "Python reads `p ** -1 / alpha` as `(p ** -1) / alpha`. Put brackets round the "
            "exponent.",
        ),
        Mistake(
            "root without brackets",
            _with_lengths(lambda p, alpha, floor: floor / (p / alpha)),
            "Python reads `p ** 1 / alpha` as `(p ** 1) / alpha`. Put brackets round the exponent.",
        ),
        Mistake(
            "mean above the floor",
            _with("mean", lambda alpha, floor: floor / (alpha - 1)),
            "Your mean counts only the tokens above the floor. Every prompt has the floor too.",
        ),
        Mistake(
            "mean without brackets",
            _with("mean", lambda alpha, floor: floor - 1.0),
            "Your mean is below the floor. Put brackets round `alpha - 1`.",
        ),
        Mistake(
            "mean upside down",
            _with("mean", lambda alpha, floor: floor * (alpha - 1) / alpha),
            "Your mean is below the floor, where no prompt can be. Its fraction is upside down.",
        ),
        Mistake(
            "α + 1 in the mean",
            _with("mean", lambda alpha, floor: floor * alpha / (alpha + 1)),
            "Your mean is below the floor. Check the sign in its denominator.",
        ),
        Mistake(
            "infinite up to α 2",
            _with(
                "mean", lambda alpha, floor: Pareto(alpha, floor).mean if alpha > 2 else math.inf
            ),
            "Your mean is infinite for some α above 1. It is finite for all of those.",
        ),
        Mistake(
            "always infinite",
            _with("mean", lambda alpha, floor: math.inf),
            "Your mean is infinite although α is above 1. Is your `if` the wrong way round?",
        ),
        Mistake(
            "the notebook's floor",
            lambda alpha, floor_tokens: _figures(alpha, 256),
            "Your figures ignore `floor_tokens`. The name `floor` is the notebook's own setting, "
            "and not this function's argument.",
        ),
    ],
    hints=(
        "Half of all prompts are longer than the median. What fraction are longer than the p99?",
        "Call that fraction p, so that p = (floor / x) ** α. Raise both sides to the power 1 / α, "
        "and then get x alone on one side.",
        "The length is the floor divided by p ** (1 / α). Work it out at your two values of p. "
        "Find the mean with an `if` that gives `math.inf` unless α is above 1.",
    ),
)


IMPLIED_ALPHA = Task(
    name="implied_alpha",
    points=2,
    draw=lambda rng: {
        "fraction": float(rng.choice([0.01, 0.02, 0.05, 0.1])),
        "share": round(rng.uniform(0.15, 0.9), 3),
    },
    answer=alpha_from_share,
    library=[alpha_from_share],
    mistakes=[
        Mistake(
            "swapped the two",
            lambda fraction, share: 1 / (1 - math.log(fraction) / math.log(share)),
            "The fraction and the share have changed places. The fraction of requests is what "
            "gets raised to a power.",
        ),
        Mistake(
            "stopped at the exponent",
            lambda fraction, share: math.log(share) / math.log(fraction),
            "That is the exponent, 1 − 1/α. Now solve for α.",
        ),
        Mistake(
            "stopped at 1/α",
            lambda fraction, share: 1 / alpha_from_share(fraction, share),
            "That is 1/α. A finite mean needs α above 1.",
        ),
        Mistake(
            "assumed the top 1%",
            lambda fraction, share: alpha_from_share(0.01, share),
            "That is right only for the top 1%. Use the `fraction` argument.",
        ),
        Mistake(
            "lost a sign",
            lambda fraction, share: -alpha_from_share(fraction, share),
            "The size is right and the sign is wrong. If 1 − 1/α = r, what is 1/α?",
        ),
        Mistake(
            "added the exponent",
            lambda fraction, share: 1 / (1 + math.log(share, fraction)),
            "A sign slipped as you moved the exponent across. If 1 − 1/α = r, what is 1/α?",
        ),
        Mistake(
            "inverted the exponent",
            lambda fraction, share: math.log(fraction, share),
            "You took the exponent to be 1/α. It is 1 − 1/α.",
        ),
        Mistake(
            "inverted before subtracting",
            lambda fraction, share: 1 - math.log(fraction, share),
            "You inverted the exponent and then subtracted it from 1. Do those two steps in the "
            "other order.",
        ),
        Mistake(
            "no logarithms",
            lambda fraction, share: 1 / (1 - share / fraction),
            "Dividing the share by the fraction does not undo a power. Take logarithms first.",
        ),
        Mistake(
            "logarithm of the ratio",
            lambda fraction, share: 1 / (1 - math.log(share / fraction)),
            "You took the logarithm of a ratio. You need the ratio of two logarithms.",
        ),
        Mistake(
            "two kinds of logarithm",
            lambda fraction, share: 1 / (1 - math.log(share) / math.log10(fraction)),
            "Your two logarithms have different bases. Use `math.log` for both.",
        ),
        Mistake(
            "share of the rest",
            lambda fraction, share: 1 / (1 - math.log(1 - share, fraction)),
            "You used the share of the other requests. `share` is already that of the longest.",
        ),
    ],
    hints=(
        "Logarithms bring an exponent down to where you can solve for it.",
        "log(share) = (1 − 1/α) × log(fraction).",
        "Divide one logarithm by the other to get 1 − 1/α. Subtract that from 1, then invert.",
    ),
)
