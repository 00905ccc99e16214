"""The home page's answers, against what the commands print for the same inputs."""

import json
import math
import re
import shlex
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from gpuplan.commands import app
from gpuplan.errors import InputError
from gpuplan.readers.models import load_model
from tools.book.contents import Chapter
from tools.book.home import fleets
from tools.book.home.answers import STAGES, answer_for
from tools.book.home.fleets import MODELS, Choice, Fleet, cheapest_fleet
from tools.book.home.page import FIRST, _credit_html, _lessons_by_part


def answer_to(choice):
    return answer_for(cheapest_fleet(choice), [])


def printed_by(command, *more):
    result = CliRunner().invoke(app, [*shlex.split(command)[1:], *more], catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def compared(choice):
    command = f"gpuplan compare --model {choice.model} --gpu {choice.gpu} --json"
    command += f" --set traffic.peak_rps={choice.peak_rps} --set traffic.mean_rps=1"
    return json.loads(printed_by(command, "--precision", load_model(choice.model).precision))


@pytest.mark.parametrize(
    "choice",
    [FIRST, Choice("gpt-oss-120b", "MI300X", 10), Choice("Llama-3.1-8B", "L40S", 2000)],
    ids=str,
)
def test_an_answer_is_the_first_row_of_compare(choice):
    answer, best = answer_to(choice), compared(choice)["options"][0]
    assert answer["verdict"] == f"{best['gpus']:,} GPUs"
    assert answer["summary"] == f"{best['nodes']:,} nodes of {best['tp']} × {choice.gpu}"
    assert answer["carry"] == f"{best['capacity_in_fleet_rps']:.4g} requests/s"
    assert answer["cost"] == f"${best['usd_per_month']:,.0f} a month"
    assert answer["error"] == f"±{best['step_error']:.0%}"
    assert ("unmeasured" in answer) == (choice.gpu != "H100")


def test_the_command_that_is_shown_prints_the_same_steps():
    answer = answer_to(FIRST)
    printed = printed_by(answer["command"])
    steps = re.findall(r"→ (.+)", printed)
    assert steps == [*(answer[stage] for stage in STAGES), answer["verdict"]]
    assert all(
        answer[f"{stage}_working"].removesuffix(", rounded up") in printed for stage in STAGES[1:]
    )
    assert f"That fleet costs {answer['cost']}." in printed
    assert f"{sum(int(answer[f'{stage}_adds']) for stage in STAGES)} nodes" == answer["headroom"]


@pytest.mark.parametrize(
    ("choice", "verdict", "step"),
    [
        (Choice("Llama-3.1-405B", "H100", 130), "It does not fit", "fit"),
        (Choice("DeepSeek-R1", "A100", 130), "It cannot run", "fit"),
        (Choice("Llama-3.3-70B", "L4", 130), "Too slow", "carry"),
    ],
)
def test_a_refusal_gives_the_reason_that_compare_gives(choice, verdict, step):
    found = compared(choice)
    runs = Fleet(replace(choice, gpu="B200"), tp=8, capacity_rps=1)
    of_another_model = Fleet(replace(choice, model="gpt-oss-20b", gpu="B300"), tp=1, capacity_rps=1)
    refused = cheapest_fleet(choice)
    answer = answer_for(refused, [refused, runs, of_another_model])
    assert found["options"] == []
    assert (answer["verdict"], answer["summary"]) == (verdict, "This model runs on B200")
    assert found["ruled_out"][-1]["reason"] in answer[f"{step}_working"]
    assert not answer.keys() & {*STAGES, "cost"}


@pytest.mark.parametrize("capacity_rps", [1.29974, 11.4266, 2.15276, 0.224731, 14])
@pytest.mark.parametrize("peak_rps", [130, 2000])
def test_the_division_that_is_shown_comes_out_by_hand(capacity_rps, peak_rps):
    fleet = Fleet(replace(FIRST, peak_rps=peak_rps), 4, capacity_rps, capacity_rps)
    answer = answer_for(fleet, [])
    peak, capacity, shown = re.findall(r"[\d.]+", answer["peak_working"].replace(",", ""))
    by_hand = float(peak) / float(capacity)
    assert (shown, answer["peak"]) == (f"{by_hand:.2f}", f"{math.ceil(by_hand):,} nodes")


def test_a_node_that_only_just_meets_the_slo_is_explained():
    assert (
        "so near those limits" in answer_to(Choice("Llama-3.1-405B", "H200", 10))["carry_working"]
    )
    assert "so near those limits" not in answer_to(FIRST)["carry_working"]


def test_every_model_offered_is_a_different_one_from_the_catalogue():
    assert len({load_model(name).name for name in MODELS}) == len(MODELS)


def test_fleets_are_planned_again_only_when_the_library_changes(tmp_path, monkeypatch):
    planned = []
    monkeypatch.setattr(fleets, "KEPT", tmp_path)
    monkeypatch.setattr(fleets, "cheapest_fleet", lambda c: planned.append(c) or Fleet(c, tp=1))
    counts = []
    for digest in ("old", "old", "new"):
        monkeypatch.setattr(fleets, "library_digest", digest.__str__)
        offered = len(fleets._kept("a-model"))
        counts.append(len(planned) / offered)
    assert counts == [1, 1, 2]


def test_the_lessons_are_listed_from_their_own_titles(tmp_path):
    chapters = [
        Chapter("14_spec_sheet", tmp_path / "14.ipynb", "<h1>14 · Will it <i>fit</i>?</h1>"),
        Chapter("glossary", tmp_path / "glossary.md", "<h1>Glossary</h1>"),
        Chapter("01_a", tmp_path / "01.ipynb", "<h1>01 · Who?</h1>"),
    ]
    assert list(_lessons_by_part(chapters).values()) == [
        [("01_a", "01", "Who?")],
        [("14_spec_sheet", "14", "Will it fit?")],
    ]


def test_the_credit_is_the_readmes(tmp_path):
    readme = tmp_path / "README.md"
    readme.write_text("# A\n\n## Credit\n\nThanks.\n\n## Next\n\nMore.\n")
    assert _credit_html(readme) == "<p>Thanks.</p>\n"
    readme.write_text("# A\n")
    with pytest.raises(InputError, match="needs a `## Credit` section"):
        _credit_html(readme)
