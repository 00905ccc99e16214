"""How much of a mixture of experts a step has to read."""

from collections.abc import Callable

from numpy.random import Generator

from autograder.checking.task import EdgeCase, Inputs, Mistake, Task
from gpuplan.roofline import weights_read_gb


def _draw_mixture(rng: Generator) -> Inputs:
    experts, chosen = int(rng.choice([32, 64, 128, 256])), int(rng.choice([4, 6, 8]))
    most_tokens = experts // chosen  # with more, a sum of their choices would pass all the experts
    return {
        "shared_gb": int(rng.integers(4, 20)),
        "experts_gb": int(rng.integers(50, 600)),
        "experts": experts,
        "chosen": chosen,
        "tokens": int(rng.integers(2, most_tokens)),
    }


def _reading(share: Callable[[int, int, int], float]) -> Callable[..., float]:
    """An answer that reads `share(experts, chosen, tokens)` of the experts."""
    return lambda shared_gb, experts_gb, experts, chosen, tokens: (
        shared_gb + experts_gb * share(experts, chosen, tokens)
    )


WEIGHTS_READ_GB = Task(
    name="weights_read_gb",
    points=2,
    unit="GB",
    draw=_draw_mixture,
    answer=weights_read_gb,
    library=[weights_read_gb],
    edge_cases=[
        EdgeCase(
            {"shared_gb": 8, "experts_gb": 200, "experts": 16, "chosen": 4, "tokens": 500},
            "However large the batch, a step reads each expert at most once.",
        )
    ],
    mistakes=[
        Mistake(
            "read one token's experts",
            _reading(lambda experts, chosen, tokens: chosen / experts),
            "That is what one token needs. The other tokens in the step choose other experts.",
        ),
        Mistake(
            "read every expert",
            _reading(lambda experts, chosen, tokens: 1),
            "That reads the whole model. An expert that no token has chosen is not read.",
        ),
        Mistake(
            "added up the tokens' choices",
            _reading(lambda experts, chosen, tokens: tokens * chosen / experts),
            "That assumes that no two tokens choose the same expert. Some do, and it is read only "
            "once. Start from the chance that an expert is chosen by none of them.",
        ),
        Mistake(
            "counted the experts that are not read",
            _reading(lambda experts, chosen, tokens: (1 - chosen / experts) ** tokens),
            "That counts the experts that no token chooses. The step reads the others.",
        ),
        Mistake(
            "asked that every token choose the expert",
            _reading(lambda experts, chosen, tokens: (chosen / experts) ** tokens),
            "That is the chance that every token chooses an expert. One token is enough.",
        ),
        Mistake(
            "raised the chance of being chosen",
            _reading(lambda experts, chosen, tokens: 1 - (chosen / experts) ** tokens),
            "That raises the wrong chance to a power. An expert is left unread only if every "
            "token passes it over.",
        ),
        Mistake(
            "gave each token one expert",
            _reading(lambda experts, chosen, tokens: 1 - (1 - 1 / experts) ** tokens),
            "That has each token choose a single expert. Use `chosen`.",
        ),
        Mistake(
            "let a token choose an expert twice",
            _reading(lambda experts, chosen, tokens: 1 - (1 - 1 / experts) ** (tokens * chosen)),
            "That is close, but it lets a token pick the same expert twice. A token's experts are "
            "all different, so it includes a given one with a chance of `chosen / experts`.",
        ),
        Mistake(
            "took the size of all the experts for one",
            lambda experts_gb, experts, **others: weights_read_gb(
                experts_gb=experts_gb * experts, experts=experts, **others
            ),
            "That multiplies by the number of experts. `experts_gb` is all of them together.",
        ),
        Mistake(
            "left out the shared weights",
            lambda shared_gb, **others: weights_read_gb(0, **others),
            "That is the experts alone. Every step also reads the weights that all tokens share.",
        ),
        Mistake(
            "read part of the shared weights",
            lambda shared_gb, experts_gb, **others: weights_read_gb(
                0, shared_gb + experts_gb, **others
            ),
            "That applies the chance to the shared weights too. They are read in full, always.",
        ),
        Mistake(
            "read the shared weights for each token",
            lambda shared_gb, tokens, **others: weights_read_gb(
                shared_gb * tokens, tokens=tokens, **others
            ),
            "That reads the shared weights once for each token. One reading serves the step.",
        ),
    ],
    hints=(
        "Think about one expert. When is it not read?",
        "With 2 chosen of 8, one token passes an expert over with a chance of 6/8. Two tokens both "
        "do with a chance of 6/8 × 6/8.",
        "Raise the chance of being passed over to the power `tokens`, and subtract that from 1. "
        "That share of `experts_gb` is read, and all of `shared_gb`.",
    ),
)
