import re
from datetime import date
from pathlib import Path

import pytest

from gpuplan.errors import InputError
from gpuplan.plan.decision import decide
from gpuplan.readers.plans import read_case, read_plan_file
from gpuplan.readers.plans.files import as_toml
from gpuplan.readers.plans.options import with_options
from gpuplan.readers.plans.schema import PlanFile, Section
from gpuplan.resources import data_path

TODAY = date(2027, 1, 4)
LENGTHS = "[prompts]\nmean_tokens = 890\n[outputs]\nmean_tokens = 320\n"
STATED = f"[traffic]\npeak_rps = 130\n{LENGTHS}[capacity]\nrps = 14\n"


@pytest.fixture
def case(tmp_path):
    def read(text, **options):
        path = tmp_path / "my plan's.toml"
        path.write_text(f"format = 1\n{text}", encoding="utf-8")
        return read_case(with_options(path, **options), TODAY, str(path))

    return read


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[traffic]\ndaily_users = 50.000", "50.000, is that point for thousands"),
        ("[prompts]\nmean_tokens = 1.155", "1.155, is that point for thousands"),
        ('[traffic]\npeak_rps = "130"', "no quotes"),
        ("[fleet]\nutilisation = 0.7", "fleet.utilisation is not a key. Did you mean fleet.utiliz"),
        ("[growth]\nutilization = 0.7", "Did you mean fleet.utilization"),
        ("[Fleet]\nutilization = 0.7", "Did you mean fleet?"),
        ("[fleet]\nutilization = 70", "fleet.utilization is 70, but should be less than or equal"),
        ("[fleet]\nutilization = 0,7", "line 3"),
        ("[fleet]\ncurrent_nodes = true", "fleet.current_nodes is True"),
        ("[fleet]\nredundancy = 'N+3'", "fleet.redundancy is 'N+3'"),
        ("[fleet]\nutilization = 0.7\nqueue_budget_ms = 300", "two ways to give one thing"),
        ("[growth]\nper_month = 8", "write 0.08 for 8%"),
        ("[traffic]\npeak_rps = nan", "traffic.peak_rps is nan"),
        ("[traffic]\ndaily_users = 5000", "burst_factor must be given too"),
        ("[prompts]\nmedian_tokens = 480", "work follows the mean"),
        ("[prompts]\nalpha = 0.9\nfloor_tokens = 256", "no finite mean"),
        ("today = '04/01/2027'", "written as 2027-01-31"),
        (LENGTHS, "no peak"),
        (STATED + "[levers]\nprefix_caching = true", "needs levers.hit_rate"),
        (STATED + "[growth]\nper_month = 0.8\nhorizon_months = 24", "multiplies traffic"),
    ],
)
def test_a_fault_is_named_with_its_file(case, text, message):
    with pytest.raises(InputError, match=f"my plan's.toml.*{re.escape(message)}"):
        case(text)


@pytest.mark.parametrize("text", ["", "format = 2"])
def test_the_format_is_required(tmp_path, text):
    (tmp_path / "p.toml").write_text(text)
    with pytest.raises(InputError, match="format = 1"):
        read_plan_file(tmp_path / "p.toml")


def test_a_file_saved_on_windows_and_a_saved_file_read_the_same(tmp_path):
    original, copy = data_path("plans/new-product.toml"), tmp_path / "p.toml"
    copy.write_text(original.read_text("utf-8"), encoding="utf-8-sig", newline="\r\n")
    assert read_plan_file(copy) == read_plan_file(original)
    copy.write_text(as_toml(read_plan_file(original)), encoding="utf-8")
    assert read_plan_file(copy) == read_plan_file(original)


def test_business_figures_and_a_latency_budget():
    inputs = read_case(read_plan_file(data_path("plans/new-product.toml")), TODAY).inputs
    assert inputs.peak_rps == pytest.approx(120_000 * 15 * 0.09 / 3600 * 1.4)
    assert inputs.utilization == pytest.approx(0.6)
    assert inputs.serving.running_node.name == "h100-8b-fp8"


def test_a_log_is_scaled_and_then_counts_as_assumed(case, write_log):
    log = write_log()
    plain = case("", logs=[log])
    assert (plain.inputs.peak_rps, plain.origins["peak"].basis) == (pytest.approx(5), "measured")
    assert not plain.caching_saves
    assert "cannot show the daily peak" in plain.notes["traffic"][0]
    scaled = case("[log]\npath = 'log.csv'\nscale = 10\ndaily_peak_factor = 1.5")
    assert (scaled.inputs.peak_rps, scaled.origins["peak"].basis) == (pytest.approx(75), "assumed")
    assert scaled.inputs.mean_rps == pytest.approx(75 / 2.98, rel=0.01)  # an assumed daily shape


def test_a_capacity_is_never_reused_for_other_lengths(case, write_log):
    logs = [write_log(prompt_factor=2)]
    with pytest.raises(InputError, match="Run a load test with those lengths"):
        case(STATED, logs=logs)
    with pytest.raises(InputError, match="nothing says which lengths 14 req/s"):
        case("[capacity]\nrps = 14", logs=logs)
    scaled = case(STATED, logs=logs, node="lesson")
    assert decide(scaled).plan.alone_rps < 10
    assert scaled.origins["capacity"].basis == "simulated"


@pytest.mark.parametrize(
    ("settings", "faster"),
    [
        ({"slo.ttft_ms": 500}, False),
        ({"levers.fp8": True}, True),
        ({"prompts.mean_tokens": 1780, "prompts.median_tokens": 960}, False),
    ],
)
def test_an_option_leaves_the_capacity_with_its_own_conditions(settings, faster):
    capacity_rps = decide(read_case(with_options(None, settings=settings), TODAY)).plan.alone_rps
    assert capacity_rps > 16 if faster else capacity_rps < 12


def test_another_node_drops_the_capacity():
    inputs = read_case(
        with_options(data_path("plans/lesson.toml"), node="h100-8b-fp8"), TODAY
    ).inputs
    assert (inputs.baseline, inputs.gpus_per_node) == (None, 1)
    assert "fp8" in inputs.serving.levers


def test_a_load_test_is_the_baseline(tmp_path):
    table = tmp_path / "knee.csv"
    table.write_text("rate_rps,goodput\n8,1\n10,0.99\n12,0.8\n")
    found = read_case(with_options(None, load_tests=[table]), TODAY)
    assert (decide(found).plan.alone_rps, found.origins["capacity"].basis) == (10, "measured")
    table.write_text("rate_rps,goodput\n8,0.5\n")
    with pytest.raises(InputError, match="no rate that meets"):
        read_case(with_options(None, load_tests=[table]), TODAY)


def test_the_manual_lists_every_key():
    manual = (Path(__file__).parents[2] / "docs/reference/plan-files.md").read_text("utf-8")
    for name, field in PlanFile.model_fields.items():
        keys = type(field.default).model_fields if isinstance(field.default, Section) else [name]
        assert [key for key in keys if f"`{key}`" not in manual] == []


def test_a_choice_may_be_typed_in_any_letter_case(case):
    typed = case(STATED + 'basis = "Measured"\n[fleet]\nrounding = "One-Line"')
    plain = case(STATED + 'basis = "measured"\n[fleet]\nrounding = "one-line"')
    assert typed.inputs.rounding == "one-line"
    assert typed.origins == plain.origins
