"""Synthetic agent traffic: sessions in which every turn sends all that came before it."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from gpuplan.lengths import Lengths
from gpuplan.simulator.prefixes import Prefixes


@dataclass(frozen=True, eq=False)
class Turns:
    """One entry for each turn, session by session."""

    arrival_s: np.ndarray
    prompt_tokens: np.ndarray
    output_tokens: np.ndarray
    prefixes: Prefixes


@dataclass(frozen=True)
class Agent:
    """Each turn's prompt is the last one, the model's output to it, and a tool's result.

    The loop is open: a turn follows the last by about `gap_s`, however slowly that was served.
    """

    results: Lengths
    system_tokens: int = 3_000
    output_tokens: int = 150
    turns: int = 20
    gap_s: float = 15

    @property
    def session_s(self) -> float:
        return self.turns * self.gap_s

    def traffic(self, rng: Generator, turns_per_s: float, duration_s: float) -> Turns:
        """Sessions that start at random moments during `duration_s`."""
        sessions = round(turns_per_s * duration_s / self.turns)
        shape = sessions, self.turns
        gaps_s = self.gap_s * rng.uniform(0.5, 1.5, shape)
        arrival_s = rng.uniform(0, duration_s, (sessions, 1)) + gaps_s.cumsum(axis=1)
        levels = (rng.permutation(sessions * self.turns) + 0.5) / (sessions * self.turns)
        added = self.results.from_uniforms(levels).reshape(shape) + self.output_tokens
        prompts = self.system_tokens + added.cumsum(axis=1)

        # A session's pieces are the system prompt, whose id is 0, and what each turn added.
        ends = np.column_stack([np.full(sessions, self.system_tokens), prompts])
        ids = np.arange(ends.size, dtype=np.uint64).reshape(ends.shape)
        ids[:, 0] = 0
        counts = np.arange(self.turns) + 2
        pieces = np.concatenate([np.arange(count) for count in counts])
        prefixes = Prefixes(
            np.tile(counts, sessions), ids[:, pieces].ravel(), ends[:, pieces].ravel()
        )
        outputs = np.full(prompts.size, self.output_tokens)
        return Turns(arrival_s.ravel(), prompts.ravel(), outputs, prefixes)
