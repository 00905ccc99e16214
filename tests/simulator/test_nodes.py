import pytest

from gpuplan.errors import InputError
from gpuplan.readers.nodes import IDENTITY, load_node, node_names
from gpuplan.resources import data_path

TEXT = data_path("nodes/blis-h20.toml").read_text(encoding="utf-8")


def test_the_shipped_nodes():
    origins = {name: load_node(name.upper()).origin for name in node_names()}
    assert origins == {
        "blis-h20": "fitted",
        "h100-8b-bf16": "measured",
        "h100-8b-fp8": "measured",
        "lesson": "fitted",
    }


def test_a_file_saved_on_windows(tmp_path):
    path = tmp_path / "my node.toml"
    path.write_text(TEXT, encoding="utf-8-sig", newline="\r\n")
    assert load_node(path) == load_node("blis-h20").variant(name="my node")


@pytest.mark.parametrize("precision", ["bf16", "fp8"])
def test_a_copy_that_does_not_say_what_it_runs_is_known_by_its_step_times(tmp_path, precision):
    lines = data_path(f"nodes/h100-8b-{precision}.toml").read_text(encoding="utf-8").splitlines()
    kept = [line for line in lines if line.partition(" =")[0] not in IDENTITY]
    assert len(kept) == len(lines) - 4
    (path := tmp_path / "mine.toml").write_text("\n".join(kept), encoding="utf-8")
    assert load_node(path) == load_node(f"h100-8b-{precision}").variant(name="mine")
    assert load_node(path).precision == precision


def test_the_example_in_the_manual_loads(tmp_path, pytestconfig):
    manual = (pytestconfig.rootpath / "docs/reference/node-files.md").read_text(encoding="utf-8")
    (path := tmp_path / "mine.toml").write_text(manual.split("```toml")[1].split("```")[0])
    assert load_node(path).step_ms(decode_requests=1) == 12


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "format = 2", "has format = 2"),
        ("format = 1", "", "has no format"),
        ("kv_blocks = 2000", "kv_blocks = 2,000", "line 12"),
        ("kv_blocks = 2000", "kv_blocks = 2.000", "kv_blocks: .*integer"),
        ("kv_blocks = 2000", "kv_blocks = 0", "kv_blocks: .*greater than"),
        ("kv_blocks = 2000", "kv_block = 2000", "kv_blocks: .*required.*kv_block: .*not permitted"),
        ("delivery_ms = 1.805", "delivery_ms = nan", "delivery_ms: .*finite"),
        ("tokens = [0]", "tokens = [0, 100]", "2 entries but ms has 1"),
        ("tokens = [0]\nms = [", "tokens = [5, 5]\nms = [1, ", "tokens must increase"),
        ("tokens = [0]\nms = [", "tokens = [0, 5]\nms = [9, ", "must not fall"),
    ],
)
def test_a_fault_is_named_with_its_file(tmp_path, old, new, message):
    (path := tmp_path / "bad.toml").write_text(TEXT.replace(old, new))
    with pytest.raises(InputError, match=f"bad.toml: .*{message}"):
        load_node(path)


def test_an_unknown_name_lists_the_nodes():
    with pytest.raises(InputError, match=r"h100: no such node.*h100-8b-bf16"):
        load_node("h100")


def test_a_variant_is_checked_too():
    with pytest.raises(InputError, match="node lesson: token_budget"):
        load_node("lesson").variant(token_budget=0)
