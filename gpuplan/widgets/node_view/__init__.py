"""The animated node: a trace that can be played, paused and stepped, with a still for print."""

from base64 import b64encode
from dataclasses import dataclass
from html import escape
from importlib.resources import files
from itertools import groupby

from gpuplan.labels import caption_html
from gpuplan.simulator.trace import Trace
from gpuplan.widgets.node_view.drawing import NARROW_WIDTH, WIDTH, Drawing
from gpuplan.widgets.node_view.narration import NAMES, narrate

MAX_STEPS = 400


@dataclass(frozen=True)
class NodeView:
    """As a cell's last value it shows itself. It needs no kernel once it has been drawn.

    With `latencies`, each request's TTFT and longest gap stand beside its timeline. The still
    shows step number `still`, counting from 1, or else the step that serves most requests.
    """

    trace: Trace
    title: str
    source: str
    caption: str
    latencies: bool = False
    still: int | None = None

    def __post_init__(self) -> None:
        requests, steps = len(self.trace.arrival_ms), len(self.trace.steps)
        if not (0 < requests <= len(NAMES) and 0 < steps <= MAX_STEPS):
            raise ValueError(
                f"the view shows 1 to {len(NAMES)} requests and 1 to {MAX_STEPS} steps, "
                f"got {requests} and {steps}"
            )

    def still_svg(self) -> str:
        """One step, over the whole timeline."""
        drawing = Drawing(self.trace, self.latencies)
        return drawing.svg("".join(drawing.moving_parts(self._still_index(), veiled=False)))

    def _repr_html_(self) -> str:
        """The still is what remains where scripts do not run, as in an untrusted notebook."""
        said = narrate(self.trace)
        steps = "".join(
            f'<span hidden data-ms="{step.end_ms - step.start_ms:.1f}">{escape(sentence)}</span>'
            for step, sentence in zip(self.trace.steps, said, strict=True)
        )
        drawings = "".join(
            f'<div class="{name}">{_animated(Drawing(self.trace, self.latencies, width))}</div>'
            for name, width in (("wide", WIDTH), ("narrow", NARROW_WIDTH))
        )
        picture = b64encode(self.still_svg().encode()).decode()
        return (
            '<figure class="node-view" style="margin:0;max-width:620px;line-height:1.4">'
            f"<div><b>{escape(self.title)}</b></div>"
            f'<div class="node-still"><img style="width:100%" alt="{escape(repr(self))}" '
            f'src="data:image/svg+xml;base64,{picture}">'
            f"<p>{escape(said[self._still_index()])}</p></div>"
            f"<node-player><template>{_asset('player.html')}{steps}"
            f"{drawings}</template></node-player>"
            f"<figcaption>{caption_html(self.source, self.caption)}</figcaption></figure>"
            f"<script>{_asset('player.js')}</script>"
        )

    def __repr__(self) -> str:
        trace = self.trace
        return (
            f"{self.title}. A node's queue, batch and KV cache, above a timeline of "
            f"{len(trace.arrival_ms)} requests that it serves in {len(trace.steps)} steps and "
            f"{trace.steps[-1].end_ms:,.0f} ms."
        )

    def _still_index(self) -> int:
        if self.still:
            return self.still - 1
        served = [
            (bool(step.prefill_tokens and step.decoders), len(step.held_tokens))
            for step in self.trace.steps
        ]
        return served.index(max(served))


def _animated(drawing: Drawing) -> str:
    """Every frame in one picture. A part that stays the same for a while is written once."""
    frames = [drawing.moving_parts(index) for index in range(len(drawing.trace.steps))]
    layers = []
    for part_over_time in zip(*frames, strict=True):
        first = 0
        for shapes, run in groupby(part_over_time):
            last = first + len(list(run)) - 1
            layers.append(f'<g data-first="{first}" data-last="{last}">{shapes}</g>')
            first = last + 1
    return drawing.svg("".join(layers))


def _asset(name: str) -> str:
    """On one line, since a blank one would end the HTML block in the book's Markdown."""
    return " ".join(files(__name__).joinpath(name).read_text(encoding="utf-8").split())
