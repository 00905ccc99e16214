"""How each of the lesson's three mechanisms works."""

from matplotlib.axes import Axes

from gpuplan.lessons._llama_node import chat, llama_node
from gpuplan.lessons.reasoning_and_agents.agents import AGENT
from gpuplan.plots.colours import GREY, INK, OUTPUT, PROMPT
from gpuplan.plots.diagram import arrow, box, new_diagram
from gpuplan.plots.style import Plot, format_ticks, label_point, new_axes, new_figure

STEP_S = 0.03
BATCH, CONTEXT_TOKENS, NEW_PROMPT_TOKENS = 60, 1200, 2000


def three_kinds() -> Plot:
    prompt, output = chat().prompts.mean, chat().outputs.mean
    added = AGENT.results.mean + AGENT.output_tokens
    rows = {"Chat": (0.0, prompt, output), "Reasoning": (0.0, prompt, 10 * output)}
    for turn in range(3):
        repeated = AGENT.system_tokens + turn * added
        rows[f"Agent, turn {turn + 1}"] = (repeated, added, AGENT.output_tokens)
    figure, axes = new_axes(
        "A reasoning model writes far more, and an agent repeats itself", "Tokens", "", 3.6
    )
    for row, (repeated, new, written) in enumerate(rows.values()):
        axes.barh(row, repeated, color="#D5D5D5", edgecolor="white")
        axes.barh(row, new, left=repeated, color=PROMPT, edgecolor="white")
        axes.barh(row, written, left=repeated + new, color=OUTPUT, edgecolor="white")
    middle = {"ha": "center", "va": "center"}
    axes.text(prompt / 2, 1, "prompt", middle, color="white")
    axes.text(prompt + 5 * output, 1, "output", middle, color="white")
    axes.text(AGENT.system_tokens / 2, 2, "the same in every session", middle)
    for row in (3, 4):
        axes.text(AGENT.system_tokens / 2, row, "the last turn's prompt, again", middle)
    axes.set_yticks(range(len(rows)), list(rows))
    axes.invert_yaxis()
    axes.grid(axis="y", visible=False)
    format_ticks(axes.xaxis)
    return Plot(
        figure,
        source="assumed",
        caption="The mean request of each kind. Blue is prompt that no node has seen before, grey "
        "is prompt that has been sent before, and green is output.",
        alt="Five bars of tokens. A chat request is short. A reasoning request has the same prompt "
        "and a long output. An agent's three turns grow longer, and most of each repeats the last.",
    )


def memory_over_time(prompt_tokens: int = 800, outputs: tuple[int, int] = (1000, 2000)) -> Plot:
    figure = new_figure("A longer output holds more memory, and holds it for longer", 3.3)
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    for axes, output in zip(panels, outputs, strict=True):
        stay_s = output * STEP_S
        axes.fill_between([0, stay_s], 0, prompt_tokens, color=PROMPT, lw=0)
        held = [prompt_tokens, prompt_tokens + output]
        axes.fill_between([0, stay_s], prompt_tokens, held, color=OUTPUT, lw=0)
        axes.text(stay_s / 2, prompt_tokens / 2, "prompt", color="white", ha="center", va="center")
        axes.text(stay_s - 1, prompt_tokens + output / 8, "output", color="white", ha="right")
        axes.set(title=f"An output of {output:,} tokens", xlabel="Seconds since it began")
    panels[0].set(ylabel="Tokens held in the KV cache", ylim=(0, None))
    format_ticks(panels[0].yaxis)
    return Plot(
        figure,
        source="formula",
        caption=f"One request with a prompt of {prompt_tokens} tokens, which gets a token every "
        f"{1000 * STEP_S:.0f} ms. Its prefill is too short to see.",
        alt="Two shapes of tokens held against time. Each is a rectangle for the prompt, under a "
        "triangle for the output. With twice the output, the triangle is twice as wide and tall.",
    )


def plain_and_split() -> Plot:
    node, batch = llama_node(), (BATCH, BATCH * CONTEXT_TOKENS)
    decode_ms, mixed_ms = node.step_ms(*batch), node.step_ms(*batch, NEW_PROMPT_TOKENS)
    prefill_ms = node.step_ms(prefill_tokens=NEW_PROMPT_TOKENS)
    per_ms = 80 / (mixed_ms + 5 * decode_ms)
    step, mixed, prefill = per_ms * decode_ms, per_ms * mixed_ms, per_ms * prefill_ms
    figure, axes = new_diagram("In a split fleet, a new prompt does not hold up the decoding")

    _steps(axes, 20, 74, step, 2)
    text = f"the same, plus a prompt: {mixed_ms:.0f} ms"
    box(axes, (20 + 2 * step, 74), (mixed, 15), text, PROMPT)
    _steps(axes, 20 + 2 * step + mixed, 74, step, 3)
    label_point(axes, 20, 89, f"decode steps of {decode_ms:.0f} ms", OUTPUT, (1, 3))
    axes.axhline(64, color=GREY, lw=0.8, ls=":")

    box(axes, (20 + 2 * step, 40), (prefill, 15), f"the prompt: {prefill_ms:.0f} ms", PROMPT)
    done = 20 + 2 * step + prefill
    arrow(axes, (done, 40), (done + 1.5, 21))
    label_point(axes, done, 31, "its KV cache", GREY, (10, 0))
    _steps(axes, 20, 5, step, int(80 / step))
    for height, name in ((81, "Plain node"), (47, "Prefill node"), (12, "Decode node")):
        axes.text(0, height, name, color=INK, va="center")
    return Plot(
        figure,
        source="estimated",
        caption=f"Time runs to the right. {BATCH} requests are decoding, and each green step gives "
        f"every one a token. Then a prompt of {NEW_PROMPT_TOKENS:,} tokens arrives.",
        alt=f"Timelines. On a plain node, a new prompt stretches one step from {decode_ms:.0f} to "
        f"{mixed_ms:.0f} ms. In a split fleet a prefill node reads it and sends its cache to a "
        "decode node, whose steps stay even.",
    )


def _steps(axes: Axes, left: float, bottom: float, width: float, count: int) -> None:
    for number in range(count):
        box(axes, (left + number * width, bottom), (width, 15), colour=OUTPUT)
