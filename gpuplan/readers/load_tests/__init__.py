"""Read load tests: files and folders in, one `LoadRun` for each run out.

docs/reference/load-tests.md lists the formats.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from gpuplan.capacity.results import LoadRun
from gpuplan.errors import InputError
from gpuplan.readers.load_tests import (
    aiperf,
    guidellm,
    guidellm_csv,
    inference_perf,
    names,
    rates,
    requests,
    sglang,
    vllm,
)
from gpuplan.readers.load_tests.checks import self_checked
from gpuplan.readers.load_tests.fields import Fields
from gpuplan.readers.load_tests.foreign import NotALoadTest, companion, not_a_load_test
from gpuplan.readers.tables import NOT_UTF8, find_header, open_text, read_table

SUFFIXES = {".json", ".jsonl", ".csv", ".tsv", ".txt", ".md"}
MAX_CHARACTERS = 1_000_000_000
NOT_BLANK = re.compile(r"\S")
MAX_FILES = 5_000
HEADINGS = (*requests.OURS, *requests.LMBENCH, *vllm.HEADINGS, *rates.HEADINGS)
# How to recognize each JSON format, and how to read it. The first that fits is used.
JSON_FORMATS = (
    (sglang.recognizes, sglang.runs),
    (vllm.recognizes, vllm.runs),
    (guidellm.recognizes, guidellm.runs),
    (guidellm_csv.is_flat, guidellm_csv.flat_runs),
    (inference_perf.recognizes, inference_perf.runs),
    (aiperf.recognizes, aiperf.runs),
)


def read_load_tests(paths: Path | str | Iterable[Path | str]) -> list[LoadRun]:
    """The runs in these files, and in the files at any depth under these folders.

    In a folder, a file of another kind is passed over with a note. A damaged load test is an
    error wherever it is, because it may be the run that failed.
    """
    given = [Path(paths)] if isinstance(paths, Path | str) else [Path(path) for path in paths]
    files = {file.resolve(): file for path in given for file in _files(path)}
    runs: list[LoadRun] = []
    passed_over: list[NotALoadTest] = []
    companions: list[NotALoadTest] = []
    for file, name in zip(files.values(), names.short_names(list(files)), strict=True):
        if beside := companion(file):
            companions.append(beside)
            continue
        try:
            found = [self_checked(run, file) for run in _read_file(file)]
        except NotALoadTest as error:
            if file in given:
                raise
            passed_over.append(error)
            continue
        label = names.label(name, found[0].rate_rps if len(found) == 1 else None)
        runs += [replace(run, source=f"{name} {run.source}".strip(), label=label) for run in found]
    if not runs:
        folders = ", ".join(map(str, given))
        raise next(iter(passed_over + companions), not_a_load_test(folders, ""))
    notes = tuple(f"Passed over {error.where}: {error.cause}." for error in passed_over)
    return [replace(run, notes=run.notes + notes) for run in _each_once(runs)]


def _each_once(runs: list[LoadRun]) -> list[LoadRun]:
    """Join the files of one run: its summary, and its records if they are whole."""
    twins = defaultdict(list)
    for number, run in enumerate(runs):
        twins[run.run_id or number].append(run)
    joined = []
    for files in twins.values():
        run = max(files, key=lambda run: (bool(run.ttft_ms), run.served is not None, run.setup))
        whole = (
            each for each in files if each.served is not None and each.requests == run.requests
        )
        if run.served is None and (full := next(whole, None)):
            run = replace(run, served=full.served, lengths=full.lengths, sent_rps=full.sent_rps)
        joined.append(run)
    return joined


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        if not path.exists():
            raise InputError(f"{path}: no such file or folder.")
        return [path]
    files = []
    for file in path.rglob("*"):
        hidden = any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
        if _suffix(file) in SUFFIXES and not hidden and file.is_file():
            files.append(file)
        if len(files) > MAX_FILES:
            raise InputError(f"{path}: over {MAX_FILES:,} files. Name the load test's own folder.")
    return sorted(files)


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _read_file(path: Path) -> list[LoadRun]:
    text = ""
    if path.stat().st_size <= MAX_CHARACTERS:
        with open_text(path, "replace") as file:
            text = file.read(MAX_CHARACTERS + 1)
    if max(path.stat().st_size, len(text)) > MAX_CHARACTERS:
        raise InputError(f"{path}: over 1 GB. Export the load test without its generated text.")
    if "\0" in text[:64]:  # UTF-16, or a workbook
        raise InputError(f"{path}: {NOT_UTF8}")
    if re.match(r"\s*(\[\s*)?\{", text) or _suffix(path) in (".json", ".jsonl"):
        runs = _json_runs(_documents(path, text), text)
    else:
        runs = _table_runs(path, text)
    if not runs:
        raise InputError(f"{path}: no runs in the file.")
    return runs


def _documents(path: Path, text: str) -> list[Fields]:
    """The objects in a JSON file, a JSON list or JSON Lines."""
    decoder, documents, at = json.JSONDecoder(), [], 0
    try:
        while start := NOT_BLANK.search(text, at):
            value, at = decoder.raw_decode(text, start.start())
            documents += value if isinstance(value, list) else [value]
    except json.JSONDecodeError as error:
        cause = f"not valid JSON ({error.msg}). Was it cut off or edited?"
        raise InputError(f"{path}, line {error.lineno}: {cause}") from None
    if not documents or not all(isinstance(document, dict) for document in documents):
        raise not_a_load_test(path, text)
    if len(documents) == 1:
        return [Fields(documents[0], path)]
    return [Fields(each, path, f"run {number}") for number, each in enumerate(documents, start=1)]


def _json_runs(documents: list[Fields], text: str) -> list[LoadRun]:
    if aiperf.is_record(documents[0]):
        return [aiperf.records_run(documents)]
    runs = []
    for fields in documents:
        read = next((read for recognizes, read in JSON_FORMATS if recognizes(fields)), None)
        if read is None:
            raise not_a_load_test(fields.path, text)
        runs += read(fields)
    return runs


def _table_runs(path: Path, text: str) -> list[LoadRun]:
    if guidellm_csv.recognizes(text):
        return guidellm_csv.runs(path, text)
    if aligned := rates.aligned_table(path, text):
        return rates.runs(aligned)
    foreign = not_a_load_test(path, text)
    if foreign.recognized or not re.search("ttft|goodput", text[:50_000], re.I):
        raise foreign
    header = find_header(path, HEADINGS)
    if requests.recognizes(header):
        return [requests.run(path, header)]
    table = read_table(path, HEADINGS, "replace")
    if vllm.is_table(table):
        return vllm.table_runs(table)
    if rates.recognizes(table.cells.columns):
        return rates.runs(table)
    raise foreign
