"""Lesson 18: one open task, which autograder/capstone replays and reviews."""

from typing import Any

from autograder.capstone.commission import commission_for
from autograder.checking.task import Grade, Task, own_id

# The replay needs pandas and the simulator, so it is imported only when there is an order to judge.


def _cheapest_order(student_id: str) -> dict[str, Any]:
    from autograder.capstone.replay import cheapest_for

    return cheapest_for(commission_for(student_id)).as_answer()


def _review(result: Any, student_id: str) -> Grade:
    from autograder.capstone.review import review

    return review(result, student_id)


MY_ORDER = Task(
    name="my_order",
    points=10,
    personal=True,
    draws=1,
    draw=own_id,
    hidden=["student_id"],
    answer=_cheapest_order,
    review=_review,
    mistakes=[],
    library=[
        "autograder.capstone.traffic:unseen_loads",
        "autograder.capstone.replay:cheapest_for",
        "autograder.capstone.review:review",
    ],
    hints=(
        "Start with the traffic. Plot requests, prompt tokens and output tokens a second over a "
        "day. Which stretch will be hardest to serve, and how many requests does it really have?",
        "Size for the day on which the next order arrives, and for a bad day at that. Then find "
        "the capacity of every kind of node on offer, using the lengths of the hardest stretch.",
        "Take the rate of the hardest stretch, and scale it up for the sampling, the growth and "
        "the worst forecast error. For each GPU, size and precision that runs, divide by the "
        "capacity from `find_capacity`, and take the lowest bill. Then `simulate` that fleet, "
        "find the fewest nodes that hold, and add a spare.",
    ),
)

TASKS = [MY_ORDER]
