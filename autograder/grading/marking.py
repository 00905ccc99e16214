"""Marks one notebook. The student's code runs in a kernel; every verdict is reached here."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from numpy.random import Generator

from autograder.checking.call import Outcome
from autograder.checking.explain import with_slips
from autograder.checking.judge import Verdict, mark
from autograder.checking.task import Inputs
from autograder.checking.variants import Definition, definitions_in
from autograder.exercises import find_task
from autograder.grading.decisions import answer_digest, text_digest
from autograder.grading.lessons import Item
from autograder.grading.marker_copy import Plots
from autograder.grading.program import Program, Step
from autograder.grading.records import Mark
from autograder.grading.redact import outcome_from
from autograder.grading.running import Drawing, Runner, call_in
from autograder.grading.sandbox.session import Stopped
from autograder.grading.work import STUDENT_ID, Work

MAX_NOTES = 10
MAX_TOPICS = 50
MAX_REPAIRED = 10_000  # characters in a function: its repairs are made outside the kernel's limits


class Marking:
    """One student's work on one lesson. `rng_for(task_id)` gives that student's own draws."""

    def __init__(self, work: Work, runner: Runner, rng_for: Callable[[str], Generator]) -> None:
        self.work, self.runner, self.rng_for = work, runner, rng_for
        self.program = Program(work)
        self.names = [STUDENT_ID, *(task.name for task in work.lesson.tasks)]
        self.names += [name for item in self._essays() for name in work.names_behind(item)]
        self.steps = self.program.for_answers(self.names)
        self.source = "\n".join(placed.cell.source for placed in work.placed)
        self._unexplained: dict[Item, Verdict] = {}

    @cached_property
    def student_id(self) -> str | None:
        """What the notebook's STUDENT_ID comes to, in a lesson that has one."""
        if not self.work.lesson.is_personal:
            return None
        with suppress(Stopped):
            reply = self.runner.session_after(self.steps).ask(("text_of", [STUDENT_ID]))
            return str(reply.get("text", ""))[:200].encode(errors="replace").decode()
        return ""

    def essays(self) -> dict[str, dict[str, str]]:
        """The text on each topic, of answers written as a dict. Ask before any input is sent."""
        found = {}
        for item in self._essays():
            for name in sorted(self.work.names_behind(item)):
                with suppress(Stopped):
                    reply = self.runner.session_after(self.steps).ask(("texts_of", [name]))
                    if isinstance(texts := reply.get("texts"), dict) and texts:
                        topics = list(texts.items())[:MAX_TOPICS]
                        found[item.name] = {str(topic): str(text) for topic, text in topics}
        return found

    def marks(self) -> dict[str, Mark]:
        marks = {}
        for item in self.work.lesson.items:
            mark = self._task(item) if item.task_id else self._for_a_marker(item)
            digest = answer_digest(self.work, self.program, item, mark.digest)
            if not item.task_id and (cells := self.work.misplaced(item)):
                digest += text_digest(placed.cell.text for placed in cells)
            marks[item.name] = mark.model_copy(update={"digest": digest})
        for item, verdict in self._unexplained.items():  # last, so that it can change no mark
            if marks[item.name].feedback == _feedback(verdict):
                verdict = self._with_slips(item, verdict)
                said = {"feedback": _feedback(verdict), "mistakes": list(verdict.mistakes)}
                marks[item.name] = marks[item.name].model_copy(update=said)
        return marks

    def plots(self) -> dict[str, Plots]:
        lesson = self.work.lesson
        plots = (item for item in lesson.marked_by_hand if lesson.cells[item.cell].functions)
        return {item.name: self._plots(item) for item in plots if self._may_answer(item)}

    def notes(self) -> list[str]:
        return list(dict.fromkeys([*self.work.notes(), *self._trouble()]))[:MAX_NOTES]

    def _essays(self) -> list[Item]:
        lesson = self.work.lesson
        stubs = {item: lesson.cells[item.cell] for item in lesson.marked_by_hand}
        return [item for item, stub in stubs.items() if stub.kind == "code" and not stub.functions]

    def _may_answer(self, item: Item) -> bool:
        return bool(self.work.answer_to(item) or self.work.misplaced(item))

    def _task(self, item: Item) -> Mark:
        """The best of the ways in which the student could have seen this task's check."""
        best = self._try(item, self.steps)
        if best.points != item.points:
            for steps in self._other_readings(item, best):
                best = max(best, self._try(item, steps), key=lambda m: (m.points, m.answered))
        if not best.answered:
            return best.model_copy(update={"feedback": [self._why_unanswered(item)]})
        return best

    def _other_readings(self, item: Item, first: Mark) -> Iterator[Sequence[Step]]:
        skipped = {n for s in self.program.steps if s not in self.steps for n in s.statement.sets}
        failures = " ".join([*first.feedback, *self._errors_within(self._magic_steps())])
        steps = self.steps
        if skipped.intersection(re.findall(r"[`'](\w+)[`'] is not defined", failures)):
            yield (steps := self.program.steps)
        for placed in self.work.placed:
            at_check = placed.home == item.cell and not placed.added
            if at_check and (earlier := self.program.up_to_check(steps, item.name, placed.number)):
                yield earlier
                return

    def _try(self, item: Item, steps: Sequence[Step]) -> Mark:
        task, student_id = find_task(item.task_id), self.student_id or ""
        session = self.runner.session_after(steps)
        outcomes: list[Outcome] = []

        def call(arguments: Inputs) -> Outcome:
            if session.status is not None:
                return outcomes[-1]
            try:
                reply = call_in(session, item.task_id, arguments)
            except Stopped as stop:
                reply = Outcome("failed", f"It {stop}.")
            outcomes.append(
                outcome_from(*reply, self.source) if isinstance(reply, tuple) else reply
            )
            return outcomes[-1]

        verdict = mark(task, call, self.rng_for(item.task_id), student_id)
        is_unexplained = verdict.answered and verdict.points < task.points and not verdict.mistakes
        if is_unexplained and steps is self.steps and session.status is None:
            self._unexplained[item] = verdict
        points = round(verdict.points * item.points / task.points, 2)  # as it was handed out
        return Mark(
            points=points,
            answered=verdict.answered,
            feedback=_feedback(verdict),
            mistakes=list(verdict.mistakes),
            digest=f"{points:g}",
        )

    def _with_slips(self, item: Item, verdict: Verdict) -> Verdict:
        """The repairs and their messages are made here, from the notebook's text alone."""

        def call(rewritten: str, arguments: Inputs) -> Outcome:
            reply = call_in(session, item.task_id, arguments, rewritten)
            return outcome_from(*reply, self.source) if isinstance(reply, tuple) else reply

        with suppress(Exception):  # whatever goes wrong, the mark and its feedback stand
            session = self.runner.session_after(self.steps)
            return with_slips(find_task(item.task_id), verdict, self._definitions(item), call)
        return verdict

    def _definitions(self, item: Item) -> list[Definition]:
        """The last definition of the answer, then of each function that it rests on."""
        steps = self.program.needed_for([item.name])
        sources = [s.statement.source for s in steps if len(s.statement.source) < MAX_REPAIRED]
        last = {one.node.name: one for source in sources for one in definitions_in(source)[:1]}
        return sorted(last.values(), key=lambda one: one.node.name != item.name)

    def _for_a_marker(self, item: Item) -> Mark:
        if not self._may_answer(item):
            return Mark(points=0, answered=False, feedback=["Not answered."])
        return Mark(points=None, digest=text_digest(p.cell.text for p in self.work.answer_to(item)))

    def _why_unanswered(self, item: Item) -> str:
        for number, error in self.program.unparsed.items():
            if item.name in self.work.cells[number - 1].functions:
                return f"Its cell cannot be run ({error})."
        if any(item.name in step.statement.sets for step in self.steps):
            return "Not answered."
        return f"Not answered: the notebook has no function named `{item.name}`."

    def _plots(self, item: Item) -> Plots:
        """What the student saw and saved. Drawing takes longer than all the rest of the marking."""
        cells = self._cells_that_draw(item)
        if saved := [image for number in cells for image in self.work.cells[number - 1].images]:
            return Plots(saved, "As saved in the student's notebook.")
        wanted = [step for step in self.program.steps if step.cell in cells]
        steps = self.program.needed_for((), wanted)
        data = self.program.unchanged_data(steps)
        self.runner.draw(steps, Drawing(cells, self.work.lesson.digest, data))
        if drawn := [image for number in cells for image in self.runner.images[number]]:
            return Plots(drawn, "No plot was saved, so the grader ran the student's code.")
        errors = self._errors_within(wanted)
        return Plots([], "\n".join(["No plot was saved, and the code draws none.", *errors]))

    def _cells_that_draw(self, item: Item) -> list[int]:
        functions = self.work.lesson.cells[item.cell].functions
        calling = {step.cell for step in self.program.steps if functions & step.statement.reads}
        own = self.work.answer_to(item) or self.work.misplaced(item)
        return sorted(calling.union(placed.number for placed in own) - {0})

    def _magic_steps(self) -> list[Step]:
        """What these read is hidden in a string, as under %%time."""
        return [step for step in self.steps if "get_ipython" in step.statement.reads]

    def _errors_within(self, steps: Sequence[Step]) -> list[str]:
        return [self.runner.errors[step] for step in steps if step in self.runner.errors]

    def _trouble(self) -> Iterator[str]:
        """These come from kernels that had been sent no input, so they can be quoted."""
        for number, error in self.program.unparsed.items():
            yield f"Cell {number} was left out ({error})."
        for step, cause in self.runner.fatal.items():
            yield f"A statement in cell {step.cell} was left out: it {cause}."
        for step in self.program.needed_for(self.names):
            if step.own and step in self.runner.errors:
                yield f"A statement in cell {step.cell} raised {self.runner.errors[step]}"


def _feedback(verdict: Verdict) -> list[str]:
    return list(dict.fromkeys(verdict.discreet_feedback))
