"""The class grader names a slip as `check` does, and quotes no input."""

from edits import answer

HALVES = """\
low, high = 0, 128
for _ in range(7):
    middle = (low + high) // 2
    low, high = (middle, high) if passes(middle) else (low, middle)
    return low"""


def test_slips_are_named_and_the_other_marks_stand(sample, write_files, tmp_path):
    helper = "def share(total, count):\n    return total / count"
    stats = 'return {"mean": share(len(tokens), sum(tokens)), "longest": max(tokens)}'
    notebook = sample.notebook(answer(stats, above=helper), answer(HALVES, "find_limit"))
    download = write_files(tmp_path / "in", {"ada.ipynb": notebook})
    (result,) = sample.grade(download, tmp_path / "out").results
    swapped, early = (result.record.marks[name] for name in ("token_stats", "find_limit"))
    assert (swapped.points, swapped.mistakes) == (1, ["swapped arguments"])
    assert f"of `share` are swapped in `{stats}`" in swapped.feedback[-1]
    assert (early.points, early.mistakes) == (0, ["return inside a loop"])
    assert not any(map(str.isdigit, " ".join([*swapped.feedback, *early.feedback[-1:]])))
    assert result.record.marks["running_total"].points > 0
