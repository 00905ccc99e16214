"""Servers that each break one rule, as students' schedulers do."""

from gpuplan.scheduling import Server, Work

# The tokens rule


class OneStepTooMany(Server):
    def is_finished(self, request: int) -> bool:
        return self.done_tokens[request] > self.size_tokens(request)


class OneStepTooFew(Server):
    def is_finished(self, request: int) -> bool:
        return self.done_tokens[request] >= self.size_tokens(request) - 1


class DecodesAtOnce(Server):
    def plan(self) -> Work:
        return {r: self.unread_tokens(r) or self.output_tokens[r] - 1 for r in self.running}


class RereadsTheContext(Server):
    def run(self, work: Work) -> None:
        super().run({r: self.done_tokens[r] + tokens for r, tokens in work.items()})


class SkipsThePrompt(Server):
    def run(self, work: Work) -> None:
        super().run(dict.fromkeys(work, 1))


class PausesDecodes(Server):
    def plan(self) -> Work:
        return self.chunks(self.token_budget) or super().plan()


class EndsAtTheOutputsLength(Server):
    def is_finished(self, request: int) -> bool:
        return self.done_tokens[request] >= self.output_tokens[request]


class CountsSteps(Server):
    def unread_tokens(self, request: int) -> int:
        return 0 if self.done_tokens[request] else self.prompt_tokens[request]

    def record(self, work: Work) -> None:
        super().record(dict.fromkeys(work, 1))


class RemovesWhileLooping(Server):
    def release(self) -> None:
        for request in self.running:
            if self.is_finished(request):
                self.running.remove(request)


# The clock rule


class NeverWaits(Server):
    def wait_for_work(self) -> None:
        pass

    def has_arrived(self, request: int) -> bool:
        return True


class TurnsTheClockBack(Server):
    def wait_for_work(self) -> None:
        self.clock_ms = self.arrival_ms[self.waiting[0]]


class RunsEmptySteps(Server):
    def wait_for_work(self) -> None:
        pass


class NotesTheEnd(Server):
    def run(self, work: Work) -> None:
        self.clock_ms += self.run_step(work)
        self.steps.append((self.clock_ms, work))


class StopsTheClock(Server):
    def run(self, work: Work) -> None:
        self.steps.append((self.clock_ms, work))


class SetsTheClock(Server):
    def run(self, work: Work) -> None:
        self.steps.append((self.clock_ms, work))
        self.clock_ms = self.run_step(work)


class JumpsWhileBusy(Server):
    def prepare(self) -> Work:
        if self.waiting:
            self.wait_for_work()
        return super().prepare()


class RunsEachRequestAlone(Server):
    def run(self, work: Work) -> None:
        self.steps.append((self.clock_ms, work))
        self.clock_ms += sum(self.run_step({r: tokens}) for r, tokens in work.items())


# The order rule


class MissesThoseJustInTime(Server):
    def has_arrived(self, request: int) -> bool:
        return self.arrival_ms[request] < self.clock_ms


class AdmitsBeforeArrival(Server):
    def has_arrived(self, request: int) -> bool:
        return True


class AdmitsTheNewest(Server):
    def admit(self) -> None:
        for request in reversed(list(self.waiting)):
            if self.may_join(request):
                self.waiting.remove(request)
                self.running.append(request)


class LetsOthersOvertake(Server):
    def admit(self) -> None:
        for request in list(self.waiting):
            if self.may_join(request):
                self.waiting.remove(request)
                self.running.append(request)


# The batch rule and the places rule


class WaitsForAFullBatch(Server):
    def wait_for_work(self) -> None:
        last = self.waiting[int(min(self.places, len(self.waiting))) - 1]
        self.clock_ms = max(self.clock_ms, self.arrival_ms[last])


class KeepsTheFinished(Server):
    def release(self) -> None:
        if all(map(self.is_finished, self.running)):
            self.running = []


class DropsTheUnfinished(Server):
    def release(self) -> None:
        if any(map(self.is_finished, self.running)):
            self.running = []


class AdmitsOneAStep(Server):
    def admit(self) -> None:
        if self.waiting and self.may_join(self.waiting[0]):
            self.running.append(self.waiting.popleft())


class HasOnePlaceMore(Server):
    def has_a_place(self) -> bool:
        return len(self.running) <= self.places


class CountsOnlyNewcomers(Server):
    def has_a_place(self) -> bool:
        return sum(not self.done_tokens[request] for request in self.running) < self.places


# The budget rule


class DecodesAreFree(Server):
    def chunks(self, budget: float) -> Work:
        return super().chunks(self.token_budget)


class BudgetForEachPrompt(Server):
    def chunks(self, budget: float) -> Work:
        prompts = filter(self.unread_tokens, self.running)
        return {r: int(min(self.unread_tokens(r), budget)) for r in prompts}


class WholeBudgetForEachPrompt(BudgetForEachPrompt):
    def chunks(self, budget: float) -> Work:
        return super().chunks(self.token_budget)


class ChargesEveryoneRunning(Server):
    def chunks(self, budget: float) -> Work:
        return super().chunks(self.token_budget - len(self.running))


class OnePromptAStep(Server):
    def chunks(self, budget: float) -> Work:
        return dict(list(super().chunks(budget).items())[:1])


class PromptsComeFirst(Server):
    def plan(self) -> Work:
        work = self.chunks(self.token_budget)
        decoding = [request for request in self.running if not self.unread_tokens(request)]
        return work | dict.fromkeys(decoding[: int(self.token_budget) - sum(work.values())], 1)


class DecodesAfterOneChunk(Server):
    def unread_tokens(self, request: int) -> int:
        return 0 if self.done_tokens[request] else self.prompt_tokens[request]


class ChunksTheWholePrompt(Server):
    def unread_tokens(self, request: int) -> int:
        return self.prompt_tokens[request] if super().unread_tokens(request) else 0


# The memory rule. Each admits a request to an empty node, so that it comes to an end.


class _Counting(Server):
    def needed_tokens(self, request: int) -> float:
        raise NotImplementedError

    def fits(self, request: int) -> bool:
        return not self.running or self.needed_tokens(request) <= self.cache_tokens

    def sizes_tokens(self, *requests: int) -> int:
        return sum(map(self.size_tokens, requests))


class CountsOnlyPrompts(_Counting):
    def needed_tokens(self, request: int) -> float:
        return sum(self.prompt_tokens[r] for r in (*self.running, request))


class CountsOnlyTheNewcomersPrompt(_Counting):
    def needed_tokens(self, request: int) -> float:
        return self.sizes_tokens(*self.running) + self.prompt_tokens[request]


class CountsTheLastToken(_Counting):
    def needed_tokens(self, request: int) -> float:
        return self.sizes_tokens(*self.running, request) + len(self.running) + 1


class NeverFillsTheCache(_Counting):
    def needed_tokens(self, request: int) -> float:
        return self.sizes_tokens(*self.running, request) + 1


class CountsTokensSoFar(_Counting):
    def needed_tokens(self, request: int) -> float:
        return sum(self.done_tokens[r] for r in self.running) + self.size_tokens(request)


class LeavesOutTheNewcomer(_Counting):
    def needed_tokens(self, request: int) -> float:
        return self.sizes_tokens(*self.running) + 1


class CountsOncePerStep(_Counting):
    def needed_tokens(self, request: int) -> float:
        return self.sizes_tokens(*(r for r in self.running if self.done_tokens[r]), request)
