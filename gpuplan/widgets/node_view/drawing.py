"""A trace as SVG: the queue, the batch and the KV cache at one step, above the whole timeline."""

from html import escape

from matplotlib.ticker import MaxNLocator

from gpuplan.plots.colours import GREY, INK, LIMIT, ORANGE, OUTPUT, PROMPT
from gpuplan.simulator.trace import Step, Trace
from gpuplan.widgets.node_view.narration import NAMES, finish_ms, waiting_at

WIDTH, NARROW_WIDTH = 480, 384  # on a screen 360 px wide, the second makes the text 11 px
LEFT = 78  # the rows' names stand to the left of it
LETTER_WIDTH = 7.2  # roughly
QUEUE_Y, BATCH_Y, CACHE_Y, KEY_Y, LANES_Y = 6, 40, 92, 158, 172
ROW, LANE, CHIP = 24, 20, 22
LATENCY_COLUMN = 52
PALE, MEMORY = "#E4E4E4", "#5B6770"


class Drawing:
    """The layout for one trace."""

    def __init__(self, trace: Trace, latencies: bool, width: int = WIDTH) -> None:
        self.trace, self.latencies = trace, latencies
        self.width, self.room = width, width - LEFT - 4
        self.requests = range(len(trace.arrival_ms))
        self.lanes_left = 22
        self.lanes_right = width - 14 - (2 * LATENCY_COLUMN if latencies else 0)
        self.lanes_top = LANES_Y + (28 if latencies else 0)
        self.lanes_bottom = self.lanes_top + LANE * len(self.requests)
        self.end_ms = trace.steps[-1].end_ms
        self.most_read = max(1, *(sum(s.prefill_tokens.values()) for s in trace.steps))
        self.most_decoders = max(len(step.decoders) for step in trace.steps)
        most_held = max(1, *(sum(step.held_tokens.values()) for step in trace.steps))
        self.cache_scale_tokens = max(trace.kv_tokens or 0, most_held)

    def svg(self, moving: str) -> str:
        height = self.lanes_bottom + 42
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {self.width} {height}" '
            f'font-family="DejaVu Sans,Verdana,sans-serif" font-size="13.5">'
            f"{_rect(0, 0, self.width, height, 'white')}{self._frame()}{self._timeline()}"
            f"{moving}</svg>"
        )

    def moving_parts(self, index: int, veiled: bool = True) -> list[str]:
        """What changes from step to step. If `veiled`, the rest of the timeline is faint."""
        step = self.trace.steps[index]
        return [
            self._queue(index),
            self._batch(step),
            self._cache(step),
            self._cursor(step, veiled),
        ]

    def _frame(self) -> str:
        rows = {"Queue": QUEUE_Y, "This step": BATCH_Y, "KV cache": CACHE_Y}
        names = [_text(2, y + 17, name, weight="bold") for name, y in rows.items()]
        return "".join([*names, _rect(LEFT, CACHE_Y, self.room, ROW, PALE), self._key()])

    def _key(self) -> str:
        pitch = 90 if self.width == WIDTH else 80
        key = [
            _rect(4, KEY_Y - 7, 18, 4, GREY) + _text(27, KEY_Y, "waiting"),
            _rect(pitch + 6, KEY_Y - 11, 18, 12, PROMPT) + _text(pitch + 29, KEY_Y, "prefill"),
            _rect(2 * pitch - 2, KEY_Y - 12, 3, 14, OUTPUT),
            _text(2 * pitch + 7, KEY_Y, "an output token"),
        ]
        if any(step.preempted for step in self.trace.steps):
            key.append(_text(3 * pitch + 48, KEY_Y, "✕ preempted", LIMIT))
        return "".join(key)

    def _total(self, row_y: float, text: str, colour: str) -> str:
        """Under its row, starting further left if it would run out of the picture."""
        x = max(2, min(LEFT, self.width - LETTER_WIDTH * len(text)))
        return _text(x, row_y + ROW + 16, text, colour)

    def _queue(self, index: int) -> str:
        waiting = waiting_at(self.trace, index)
        pitch = min(CHIP + 4, self.room / len(NAMES))
        chips = [
            _block(LEFT + place * pitch, QUEUE_Y, CHIP, NAMES[request], GREY)
            for place, request in enumerate(waiting)
        ]
        return "".join(chips) or _text(LEFT, QUEUE_Y + 17, "empty", GREY)

    def _batch(self, step: Step) -> str:
        """A decode is one token, far too thin to draw to scale, so each has a square."""
        shapes, x = [], float(LEFT)
        for request in step.decoders:
            shapes.append(_block(x, BATCH_Y, CHIP, NAMES[request], OUTPUT))
            x += CHIP
        for request, tokens in step.prefill_tokens.items():
            width = (self.room - CHIP * self.most_decoders) * tokens / self.most_read
            shapes.append(_block(x, BATCH_Y, width, NAMES[request], PROMPT))
            x += width
        read = sum(step.prefill_tokens.values())
        totals = f"decode {len(step.decoders)} + prefill {read:,} tokens"
        if self.trace.token_budget:
            totals += f", of {self.trace.token_budget:,} allowed"
        return "".join(shapes) + self._total(BATCH_Y, totals, GREY)

    def _cache(self, step: Step) -> str:
        shapes, x = [], float(LEFT)
        for request, tokens in step.held_tokens.items():
            width = self.room * tokens / self.cache_scale_tokens
            shapes.append(_block(x, CACHE_Y, width, NAMES[request], MEMORY))
            x += width
        held, limit = sum(step.held_tokens.values()), self.trace.kv_tokens
        totals = f"{held:,} of {limit:,} tokens in use" if limit else f"{held:,} tokens in use"
        if step.kept_tokens:
            width = self.room * step.kept_tokens / self.cache_scale_tokens
            shapes.append(_rect(x, CACHE_Y, width, ROW, ORANGE))
            totals += f", {step.kept_tokens:,} kept for reuse"
        too_full = step.preempted or (limit and held > limit)
        return "".join(shapes) + self._total(CACHE_Y, totals, LIMIT if too_full else GREY)

    def _cursor(self, step: Step, veiled: bool) -> str:
        left, right = self._across(step.start_ms), self._across(step.end_ms) + 1.5
        top, height = self.lanes_top, self.lanes_bottom - self.lanes_top
        cursor = (
            f'<rect x="{left:.1f}" y="{top}" width="{right - left:.1f}" height="{height}" '
            f'fill="none" stroke="{ORANGE}" stroke-width="1.5"/>'
        )
        if not veiled:
            return cursor
        return _rect(right, top, self.lanes_right + 2 - right, height, "white", 0.75) + cursor

    def _timeline(self) -> str:
        shapes = [self._lane(request) for request in self.requests]
        bottom = self.lanes_bottom
        shapes.append(_rect(self.lanes_left, bottom, self.lanes_right - self.lanes_left, 1, GREY))
        gaps = min(5, (self.lanes_right - self.lanes_left) // 55)
        for ms in MaxNLocator(gaps, steps=[1, 2, 5, 10]).tick_values(0, self.end_ms):
            if ms <= self.end_ms:
                shapes.append(_rect(self._across(ms), bottom, 1, 4, GREY))
                shapes.append(_text(self._across(ms), bottom + 18, f"{ms:,g}", anchor="middle"))
        shapes.append(_text(self._across(self.end_ms / 2), bottom + 36, "Time (ms)", INK, "middle"))
        if self.latencies:
            shapes.append(self._latency_columns(self.lanes_top - 20, "TTFT", "Longest"))
            shapes.append(self._latency_columns(self.lanes_top - 4, "(ms)", "gap"))
        return "".join(shapes)

    def _lane(self, request: int) -> str:
        trace, y = self.trace, self.lanes_top + LANE * request
        start = self._across(trace.arrival_ms[request])
        end = self._across(min(finish_ms(trace, request), self.end_ms))
        shapes = [_text(4, y + 15, NAMES[request], weight="bold")]
        shapes.append(_rect(start, y + 9, end - start, 2, PALE))
        for index, step in enumerate(trace.steps):
            left, right = self._across(step.start_ms), self._across(step.end_ms)
            if request in step.prefill_tokens:
                shapes.append(_rect(left, y + 4, right - left - 0.7, 12, PROMPT))
            elif request in waiting_at(trace, index):
                shapes.append(_rect(left, y + 8, right - left + 0.2, 4, GREY))
            elif step.start_ms < trace.arrival_ms[request] < step.end_ms:
                shapes.append(_rect(start, y + 8, right - start + 0.2, 4, GREY))
        times_ms = trace.token_times_ms(request)
        shapes += [_rect(self._across(ms) - 1, y + 3, 2, 14, OUTPUT) for ms in times_ms]
        shapes += [
            _text(self._across(step.start_ms) + 6, y + 15, "✕", LIMIT, "middle", "bold")
            for step in trace.steps
            if request in step.preempted
        ]
        if self.latencies and times_ms:
            ttft_ms, gap_ms = trace.ttft_ms(request), trace.longest_gap_ms(request)
            shapes.append(self._latency_columns(y + 15, f"{ttft_ms:,.0f}", f"{gap_ms:,.0f}"))
        return "".join(shapes)

    def _latency_columns(self, y: float, ttft: str, gap: str) -> str:
        right = self.width - 2
        return _text(right - LATENCY_COLUMN - 10, y, ttft, PROMPT, "end") + _text(
            right, y, gap, OUTPUT, "end"
        )

    def _across(self, ms: float) -> float:
        return self.lanes_left + (self.lanes_right - self.lanes_left) * ms / self.end_ms


def _block(x: float, y: float, width: float, name: str, colour: str) -> str:
    """A request's share of a row, named if there is room."""
    label = _text(x + width / 2, y + 17, name, "white", "middle") if width >= 11 else ""
    return _rect(x, y, max(width - 1.5, 1), ROW, colour) + label


def _rect(x: float, y: float, width: float, height: float, colour: str, opacity: float = 1) -> str:
    faint = f' opacity="{opacity}"' if opacity < 1 else ""
    return (
        f'<rect x="{x:.1f}" y="{y:g}" width="{max(width, 0):.1f}" height="{height:g}" '
        f'fill="{colour}"{faint}/>'
    )


def _text(
    x: float, y: float, text: str, colour: str = INK, anchor: str = "start", weight: str = "normal"
) -> str:
    return (
        f'<text x="{x:.1f}" y="{y:g}" fill="{colour}" text-anchor="{anchor}" '
        f'font-weight="{weight}">{escape(text)}</text>'
    )
