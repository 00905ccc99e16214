"""`autograder drill`: timed estimation questions."""

import random
from typing import Annotated

import typer


def drill(
    lessons: Annotated[
        list[str] | None, typer.Argument(help="Lesson numbers, such as 05 08. Default: all.")
    ] = None,
    questions: Annotated[int, typer.Option(min=1, help="How many to ask.")] = 10,
    seconds: Annotated[int, typer.Option(min=1, help="The time allowed for each.")] = 60,
    seed: Annotated[
        int | None,
        typer.Option(min=0, help="The same seed asks the same questions. Default: fresh ones."),
    ] = None,
) -> None:
    """Practise for an interview: estimate in your head, against the clock."""
    from numpy.random import default_rng

    from autograder.drill.bank import topics_of
    from autograder.drill.question import endless_questions
    from autograder.drill.terminal import run_drill

    seed = random.randrange(100_000) if seed is None else seed
    drawn = endless_questions(topics_of(lessons or ()), default_rng(seed))
    run_drill(drawn, questions, seconds, seed)
