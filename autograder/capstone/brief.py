"""A commission as it would reach a planner: one untidy message, with figures to ignore."""

from autograder.capstone.commission import Commission, commission_for
from autograder.scenario.brief import Prose
from gpuplan.hardware.gpu import Gpu
from gpuplan.hardware.memory import GIB
from gpuplan.readers.gpus import load_gpu


def commission_notes(student_id: object) -> Prose:
    commission = commission_for(student_id)
    paragraphs = [" ".join(text.split()) for text in _paragraphs(commission)]
    rows = [
        _price_row(load_gpu(gpu), usd_per_month)
        for gpu, usd_per_month in commission.usd_per_gpu_month.items()
    ]
    table = "\n".join(["| GPU | Memory | Dollars a month for each GPU |", "|:--|--:|--:|", *rows])
    return Prose("\n>\n".join(f"> {paragraph}" for paragraph in paragraphs) + f"\n\n{table}")


def _price_row(gpu: Gpu, usd_per_month: int) -> str:
    return f"| {gpu.name} | {gpu.memory_gib * GIB / 1e9:.1f} GB | {usd_per_month:,} |"


def _paragraphs(c: Commission) -> list[str]:
    slo = c.service.slo
    quality = (
        "found that answers got worse at 4 bits, and could not tell FP8 from the original"
        if c.fp8_allowed
        else "found that answers got worse at 4 bits and in FP8, so we stay with the original bf16"
    )
    return [
        f"**From the head of engineering, about the {c.service.name}**",
        f"""We pay a provider by the token to run `{c.service.model}`, and the board wants it on
        GPUs of our own. I need to tell the supplier what to send. Their price list is below. Their
        salesman says that the newest GPU always works out cheapest, and that eight to a node is
        the standard.""",
        f"""I have attached five ordinary weekdays from our gateway, which records one request in
        {c.sampled_one_in}, chosen at random. Our dashboard shows the most requests in the late
        morning. {c.service.heavy_cause}, but there are fewer requests by then, so nobody has
        looked into it. Prompts hardly ever repeat, so do not count on a prefix cache.""",
        f"""Our contracts say that in any five minutes, {slo.goodput:.0%} of answers start within
        {slo.ttft_ms / 1000:g} seconds and then stream at {1000 / slo.itl_ms:g} tokens a second or
        better. The penalty applies on days when a node has broken down, too, though we have
        never known two to be down at once.""",
        f"""Our quality team tried the model with smaller weights. They {quality}. They have not
        tried shrinking the KV cache, so that stays in bf16. We will serve with vLLM at its default
        settings.""",
        f"""Traffic is growing by {100 * c.growth_per_month:g}% a month, at all hours alike. Our
        forecasts are usually good: the worst day last year came in {c.worst_overshoot:.0%} above
        its forecast. The supplier has nodes serving {c.lead_time_weeks} weeks after an order, and
        has never been late. The board will not look at a second order until
        {c.months_to_next_order} months from today. Please do not pad the figure, because they
        read these closely.""",
    ]
