"""Runs a suite on each engine, pass by pass, and checks every answer."""

import json
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

import polars as pl

from . import _answers, _runners
from ._answers import Reference
from ._apart import open_apart
from ._arguments import CUDF_EXECUTORS
from ._data import usable_cores
from ._progress import steps
from ._runners import Runner
from ._suite import BenchError, Suite

Mode = Literal["files", "resident", "first-run"]

_ORIGIN = "headrace.bench"  # a key in the footer of the answers that `save_answers` writes


@dataclass
class Outcome:
    """One query on one engine. A query with a problem has no time."""

    times: list[float] = field(default_factory=list)
    warm_up_times: list[float] = field(default_factory=list)
    rows: int | None = None
    counters: Mapping[str, int] = field(default_factory=dict)
    problem: str | None = None

    @property
    def seconds(self) -> float | None:
        return None if self.problem else min(self.times)


Outcomes = dict[str, dict[int, Outcome]]  # by engine, then by query


class Judge:
    """Checks answers against the files in `stored`, if given, and otherwise against Polars' streaming engine."""

    def __init__(self, suite: Suite, stored: Path | None = None) -> None:
        self._suite = suite
        self._stored = stored
        self._references: dict[int, Reference] = {}
        self._rounded = {
            number for number in suite.queries if stored and not _is_from_polars(suite, _answer_file(stored, number))
        }

    def difference(self, engine: str, number: int, answer: pl.DataFrame) -> str | None:
        query = self._suite.queries[number]
        if number not in self._references:
            if self._stored:
                rows = pl.read_parquet(_answer_file(self._stored, number), glob=False)
                rows.columns = query.frame(self._suite.scan()).collect_schema().names()
            elif engine == "polars" and query.limit is None:
                rows = answer  # saves a run, which at a large scale takes minutes
            else:
                rows = _reference_rows(self._suite, number)
            self._references[number] = Reference(rows, query.order, query.limit)
        return self._references[number].difference(answer, self._strictness(engine, number in self._rounded))

    def _strictness(self, engine: str, rounded: bool) -> _answers.Strictness:
        if self._suite.settings.get("prices") == "decimal" and (rounded or engine not in ("polars", "headrace")):
            return _answers.SQL_DECIMALS
        if rounded:
            return _answers.TO_THE_CENT
        return _answers.LIKE_POLARS if engine in ("polars", "headrace") else _answers.SAME_VALUES


def _origin(suite: Suite) -> str:
    return json.dumps({name: value for name, value in suite.settings.items() if name != "compression"})


def _is_from_polars(suite: Suite, file: Path) -> bool:
    """Whether `save_answers` wrote the file. Any other is taken for a published answer, which is rounded."""
    if not file.is_file():
        raise BenchError(f"an answer is missing: {file} does not exist")
    try:
        origin = pl.read_parquet_metadata(file).get(_ORIGIN)
    except pl.exceptions.ComputeError as error:
        raise BenchError(f"cannot read the answer {file}: {error}") from error
    if origin not in (None, _origin(suite)):
        raise BenchError(f"{file} is the answer for {origin}, not for {_origin(suite)}")
    return origin is not None


def _answer_file(folder: Path, number: int) -> Path:
    return folder / f"q{number}.parquet"


def _reference_rows(suite: Suite, number: int) -> pl.DataFrame:
    return suite.queries[number].frame(suite.scan(), _answers.SPARE_ROWS).collect(engine="streaming")


def save_answers(suite: Suite, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with steps(f"Saving Polars' answers in {folder}", len(suite.queries)) as advance:
        for number in suite.queries:
            rows = _reference_rows(suite, number)
            rows.write_parquet(_answer_file(folder, number), metadata={_ORIGIN: _origin(suite)})
            advance(f"q{number}")


def measure(
    suite: Suite,
    engines: list[str],
    trials: list[tuple[Mode, dict[str, Any]]],
    repeats: int,
    judge: Judge,
    cudf_python: str,
) -> Iterator[tuple[Mode, Outcomes]]:
    """A trial is a mode, with the options of Headrace's engine. The engines run one after another."""

    @cache  # several trials compare with the same runs on files
    def run_peer(engine: str, in_memory: bool) -> dict[int, Outcome]:
        open_peer = _runners.open_polars if engine == "polars" else _runners.open_duckdb
        return _run_passes(suite, engine, judge, open_peer(suite, in_memory), 0, repeats)

    @cache
    def run_cudf(engine: str, mode: Mode) -> dict[int, Outcome]:
        open_cudf = partial(_runners.open_cudf_polars, in_memory=mode == "resident", executor=CUDF_EXECUTORS[engine])
        warm_ups, timed = (0, 1) if mode == "first-run" else (1, repeats)
        return _run_passes(suite, engine, judge, open_apart(suite, open_cudf, cudf_python), warm_ups, timed)

    def run(engine: str, mode: Mode, options: Mapping[str, Any]) -> dict[int, Outcome]:
        if engine in CUDF_EXECUTORS:
            return run_cudf(engine, mode)
        if engine != "headrace":
            return run_peer(engine, mode == "resident")
        open_headrace = partial(_runners.open_headrace, options={**options, "cache": mode == "resident"})
        warm_ups, timed = {"first-run": (0, 1), "files": (1, repeats), "resident": (2, 1)}[mode]
        runner = open_apart(suite, open_headrace) if mode == "first-run" else open_headrace(suite)
        return _run_passes(suite, engine, judge, runner, warm_ups, timed)

    for mode, options in trials:
        yield mode, {engine: run(engine, mode, options) for engine in engines}


def warm_page_cache(suite: Suite) -> None:
    def read(path: Path) -> None:
        buffer = bytearray(1 << 20)
        with path.open("rb", buffering=0) as file:
            while file.readinto(buffer):
                pass

    with ThreadPoolExecutor(usable_cores()) as pool:
        list(pool.map(read, suite.paths()))


def _run_passes(
    suite: Suite, engine: str, judge: Judge, runner: AbstractContextManager[Runner], warm_ups: int, timed: int
) -> dict[int, Outcome]:
    outcomes = {number: Outcome() for number in suite.queries}

    def run_query(run: Runner, number: int, counts: bool) -> str:
        outcome = outcomes[number]
        if outcome.problem:
            return "skipped"
        try:
            result = run(suite.queries[number])
            rows = result.take_rows(suite.queries[number], suite)
            difference = judge.difference(engine, number, rows)
        except (Exception, pl.exceptions.PanicException) as error:
            outcome.problem = f"failed: {type(error).__name__}: {error}"
            return "FAILED"
        if difference:
            outcome.problem = f"wrong: {difference}"
            return "WRONG"
        outcome.rows, outcome.counters = rows.height, result.counters
        (outcome.times if counts else outcome.warm_up_times).append(result.seconds)
        return f"{result.seconds * 1000:.1f}"

    with runner as run:
        for index in range(warm_ups + timed):
            counts = index >= warm_ups
            title = f"{engine}, pass {index + 1} of {warm_ups + timed}{'' if counts else ', warming up'} (ms)"
            with steps(title, len(outcomes)) as advance:
                for number in outcomes:
                    advance(f"q{number}={run_query(run, number, counts)}")
    return outcomes
