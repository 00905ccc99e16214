"""The questions. Each rewords a task for the head, and keeps its answer and its mistakes."""

from collections.abc import Sequence

from autograder.drill.bank import (
    factors,
    nodes,
    plans,
    reasoning_and_agents,
    rent_or_reserve,
    server,
    spec_sheet,
    traffic,
)
from autograder.drill.question import Topic
from gpuplan.errors import InputError

# An exam that names no lessons draws on these by position, so a change here changes its papers.
PART_ONE = (*traffic.TOPICS, *nodes.TOPICS, *factors.TOPICS, *plans.TOPICS)
TOPICS = (
    *PART_ONE,
    *spec_sheet.TOPICS,
    *server.TOPICS,
    *reasoning_and_agents.TOPICS,
    *rent_or_reserve.TOPICS,
)


def topics_of(lessons: Sequence[str]) -> list[Topic]:
    """The topics of some lessons, given as 05, 5 or 05_utilization; of all, if none is given."""
    wanted = {
        name.partition("_")[0].zfill(2) for name in " ".join(lessons).replace(",", " ").split()
    }
    known = sorted({topic.lesson for topic in TOPICS})
    if unknown := wanted.difference(known):
        raise InputError(f"lesson {min(unknown)} has no questions. These do: {', '.join(known)}.")
    return [topic for topic in TOPICS if not wanted or topic.lesson in wanted]
