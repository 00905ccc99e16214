import pandas as pd
import pytest

from gpuplan.readers.public import public_table
from gpuplan.resources import data_path
from tools.data import served_runs
from tools.data.public_tables import write_tables


@pytest.fixture(scope="module")
def expected(shared):
    return pd.read_csv(shared / "data/expected.csv", index_col=[0, 1]).value.sort_index()


@pytest.mark.parametrize(
    ("table", "row", "file", "prefix"),
    [
        ("traces", "Azure chat", "traces/AzureLLMInferenceTrace_conv.csv", ""),
        ("traces", "Azure code", "traces/AzureLLMInferenceTrace_code.csv", ""),
        ("traces", "Mooncake", "traces/mooncake_conversation_trace.jsonl.gz", ""),
        ("traces", "DeepSeek-R1", "traces/servegen_deepseek-r1_prompt_hist.csv", ""),
        ("nature", "Hurricanes", "nature/hurdat2_atlantic_ace.csv", ""),
        ("nature", "Hurricanes, ACE above 0", "nature/hurdat2_atlantic_ace.csv", "ace>0/"),
        ("nature", "Earthquakes", "nature/usgs_m5_2013-2023.csv", ""),
    ],
)
def test_summary_matches_the_reference(expected, table, row, file, prefix):
    figures = public_table(table).loc[row].dropna().to_dict()
    assert len(figures) >= 4
    assert figures == pytest.approx({key: expected[file, prefix + key] for key in figures}, 2e-6)


def test_servegen_days_match_the_reference(expected):
    days, reference = (
        public_table("servegen_days"),
        expected["traces/servegen_m-large_rate_10min.csv"],
    )
    figures = {
        "mean_rate_rps": days.mean_rate_rps.mean(),
        "peak_10min_rate_rps": days.peak_10min_rate_rps.max(),
        **{f"peak_hour_share_{s}": days.peak_hour_share.agg(s) for s in ("min", "median", "max")},
    }
    assert figures == pytest.approx(reference[list(figures)].to_dict(), 2e-6)


def test_curves_agree_with_their_summaries():
    traces = public_table("traces")
    assert public_table("prompt_shares").loc[0.01].tolist() == traces.prompt_top1pct_share.tolist()
    assert public_table("prompt_quantiles").loc[1].tolist() == traces.prompt_max.tolist()
    assert public_table("servegen_hours").share_mean.sum() == pytest.approx(1)


def test_the_script_gives_the_shipped_tables(shared, tmp_path):
    write_tables(shared / "data", tmp_path)
    served_runs.write_table(shared / "serving/points.csv.gz", tmp_path)
    shipped = {file.name: file.read_text() for file in data_path("public").glob("*.csv")}
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == shipped
