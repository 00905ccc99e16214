"""What a question is, how it is drawn, and how an answer is judged."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

from numpy.random import Generator

from autograder.checking.task import Inputs, Mistake
from autograder.drill.numbers import Unit
from autograder.exercises import find_task

MAX_DRAWS = 1000


@dataclass(frozen=True)
class Wording:
    """One draw of a question. `working` names each step; the last lacks only its result."""

    text: str
    inputs: Inputs
    working: Mapping[str, str]


@dataclass(frozen=True)
class Topic:
    """A task of the course, put as a question with numbers that can be worked in the head."""

    lesson: str
    task_id: str
    word: Callable[[Generator], Wording]
    unit: Unit
    mistakes: Sequence[str]  # those of the task's that can be made without a computer
    part: str = ""  # the key that is asked for, where the task's result is a dict
    measure: Callable[[Any], float] = float  # from the result to the number that is asked for
    rel_tol: float = 0.05
    abs_tol: float = 1e-9
    retold: Mapping[str, str] = field(default_factory=dict)  # for messages that speak of code

    def slack(self, value: float) -> float:
        """How far from `value` an estimate of it may lie."""
        return max(self.rel_tol * abs(value), self.abs_tol) * (1 + 1e-9)


@dataclass(frozen=True)
class Question:
    topic: Topic
    wording: Wording
    answer: float
    mistaken: Sequence[tuple[Mistake, float]]

    def is_right(self, given: float) -> bool:
        return self._is_near(given, self.answer)

    def mistake_behind(self, given: float) -> Mistake | None:
        return next((known for known, value in self.mistaken if self._is_near(given, value)), None)

    @property
    def is_telling(self) -> bool:
        """Whether no estimate could pass for two of the answer and the mistakes."""
        values = [self.answer, *(value for _, value in self.mistaken)]
        slack = self.topic.slack
        return all(abs(a - b) > slack(a) + slack(b) for a, b in combinations(values, 2))

    @property
    def working(self) -> dict[str, str]:
        *_, last = steps = dict(self.wording.working)
        return steps | {last: f"{steps[last]} {self.topic.unit.show(self.answer)}"}

    def _is_near(self, given: float, value: float) -> bool:
        return abs(given - value) <= self.topic.slack(value)


def _retold(mistake: Mistake, topic: Topic) -> Mistake:
    """A task's mistake, worded for someone who has written no function."""
    message = topic.retold.get(mistake.name, mistake.message)
    return replace(mistake, name=mistake.name.replace("returned", "gave"), message=message)


def draw_question(topic: Topic, rng: Generator) -> Question:
    """Draw numbers until rounding can neither hide a mistake nor confuse it with another."""
    task = find_task(topic.task_id)
    known = {mistake.name: _retold(mistake, topic) for mistake in task.mistakes}

    def result(method: Callable[..., Any], wording: Wording) -> float:
        whole = method(**wording.inputs)
        return float(topic.measure(whole[topic.part] if topic.part else whole))

    for _ in range(MAX_DRAWS):
        wording = topic.word(rng)
        mistaken = [(known[name], result(known[name].wrong, wording)) for name in topic.mistakes]
        question = Question(topic, wording, result(task.answer, wording), mistaken)
        if question.is_telling:
            return question
    raise RuntimeError(f"{topic.task_id}: no draw in {MAX_DRAWS} tells its mistakes apart")


def endless_questions(topics: Sequence[Topic], rng: Generator) -> Iterator[Question]:
    """Questions without end, in rounds that hold each topic once."""
    while True:
        for index in rng.permutation(len(topics)):
            yield draw_question(topics[index], rng)


def pick(rng: Generator, *options: Any) -> Any:
    """One of `options`, as the plain Python value that was given."""
    return options[rng.integers(len(options))]
