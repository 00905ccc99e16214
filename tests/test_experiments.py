"""A lesson's instructions, held to its declared experiments and to its sliders."""

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from tools.book.frames import sliders_code
from tools.course.experiments import experiment_faults

CONTROLS = [
    {"name": "alpha", "start": 1.52, "stops": [1.2, 1.3, 1.52, 3]},
    {"name": "floor", "start": 304, "stops": [128, 304]},
    {"name": "percent", "start": 30, "stops": [0, 30, 50]},
    {"name": "model", "start": "Small, FP8", "stops": ["Small, FP8", "Large, bf16"]},
]
LOWER = {"Lower α to 1.2": {"alpha": 1.2}}


def faults_of(prose, tried, far_away=""):
    cells = [
        new_markdown_cell(far_away),
        new_code_cell("print(1)"),
        new_markdown_cell(prose),
        new_code_cell("show.sliders(alpha, floor)"),
    ]
    declared = [{"phrase": phrase, "settings": settings} for phrase, settings in tried.items()]
    return list(experiment_faults(cells, declared, CONTROLS))


@pytest.mark.parametrize(
    ("prose", "tried"),
    [
        ("1. Lower **α** to\n   1.2, and the fleet grows to 30 nodes.", LOWER),
        ("Lower α to 1.2. Then put α back to 1.52.", LOWER),
        ("A lower α makes 1 prompt in 100 longer. Make your prediction first.", {}),
        ("Set the rate to zero.", {"Set the rate to zero": {"percent": 0}}),
        ("Raise the rate to 50%.", {"Raise the rate to 50%": {"percent": 50}}),
        (
            "Lower α to 1.2. Then pick Large.",
            LOWER | {"pick Large": {"alpha": 1.2, "model": "Large, bf16"}},
        ),
        (
            "Lower α to 1.2. Go back, and pick Large.",
            LOWER | {"pick Large": {"model": "Large, bf16"}},
        ),
        ("In the notebook, set `LOG` to a path.", {}),
    ],
)
def test_sound_instructions_pass(prose, tried):
    assert faults_of(prose, tried, far_away="Take 5 requests, and cut 1 of them.") == []


@pytest.mark.parametrize(
    ("prose", "tried", "fault"),
    [
        ("Set α to 1.3.", {}, "declare that"),
        ("Now raise the floor, and watch.", {}, "declare that"),
        ("Then pick Large.", {}, "declare that"),
        ("Lower α to 1.2 and raise the rate to 50%.", LOWER, "'raise the rate to 50%'"),
        ("Lower α to 1.2 and the floor to 128.", LOWER, "declare that"),
        ("Lower α to 1.25.", LOWER, "declare that"),
        ("Go back to 1.3.", {}, "declare that"),
        ("Nothing to do.", LOWER, "no longer says"),
        ("Set α to 1.3.", {"Set α to 1.3": {"alpha": 1.2}}, "says 1.3"),
        ("Set α to 1.234.", {"Set α to 1.234": {"alpha": 1.234}}, "no slider stops"),
        ("Set the limit to 50.", {"Set the limit to 50": {"limit": 50}}, "no slider stops"),
        ("Set α to 50.", {"Set α to 50": {"percent": 50}}, "declared with alpha=1.52"),
        ("Set α to 3.", {"Set α to 3": {"alpha": 3, "floor": 128}}, "set floor to 128"),
        (
            "Lower α to 1.2. Then pick Large.",
            LOWER | {"pick Large": {"model": "Large, bf16"}},
            "alpha still at 1.2",
        ),
        ("Change `seed`, and look again.", {}, "in the notebook"),
        ("Replace the 5 in the next cell with 9.", {}, "in the notebook"),
    ],
)
def test_an_instruction_that_the_page_cannot_follow_is_caught(prose, tried, fault):
    assert fault in "\n".join(faults_of(prose, tried))


def test_an_instruction_far_from_the_sliders_is_caught():
    assert "declare that" in faults_of("", {}, far_away="To see it, set α to 1.3.")[0]


def test_the_book_runs_only_the_statements_that_the_sliders_need():
    cells = [
        "alpha, floor = 1.2, 256\nimport pandas as pd\nfrom lessons import one as show",
        "price = 1\nprice = 2\nslow = simulate()\napi = {'input': price}",
        "show.sliders(alpha, floor, api)",
        "api = None",
    ]
    assert sliders_code(new_notebook(cells=list(map(new_code_cell, cells)))).splitlines() == [
        "alpha, floor = (1.2, 256)",
        "from lessons import one as show",
        "price = 2",
        "api = {'input': price}",
        "show.sliders(alpha, floor, api)",
    ]
