"""Runs a suite on each engine, pass by pass, and checks every answer."""

import glob
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import polars as pl

from . import _answers, _runners
from ._answers import Reference
from ._data import usable_cores
from ._progress import steps
from ._runners import Runner
from ._suite import BenchError, Suite

Mode = Literal["files", "resident", "first-run"]


@dataclass
class Outcome:
    """One query on one engine. A query with a problem has no time."""

    times: list[float] = field(default_factory=list)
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
        for number in suite.queries if stored else ():
            if stored and not (file := _answer_file(stored, number)).is_file():
                raise BenchError(f"there is no answer for query {number}: {file} does not exist")

    def difference(self, engine: str, number: int, answer: pl.DataFrame) -> str | None:
        query = self._suite.queries[number]
        if number not in self._references:
            if self._stored:
                rows = pl.read_parquet(_answer_file(self._stored, number))
                rows.columns = query.frame(self._suite.scan()).collect_schema().names()
            elif engine == "polars" and query.limit is None:
                rows = answer  # saves a run, which at a large scale takes minutes
            else:
                rows = _reference_rows(self._suite, number)
            self._references[number] = Reference(rows, query.order, query.limit)
        return self._references[number].difference(answer, self._strictness(engine))

    def _strictness(self, engine: str) -> _answers.Strictness:
        if self._suite.settings.get("prices") == "decimal" and (self._stored or engine == "duckdb"):
            return _answers.SQL_DECIMALS
        if self._stored:
            return _answers.TO_THE_CENT
        return _answers.SAME_VALUES if engine == "duckdb" else _answers.LIKE_POLARS


def _answer_file(folder: Path, number: int) -> Path:
    return folder / f"q{number}.parquet"


def _reference_rows(suite: Suite, number: int) -> pl.DataFrame:
    return suite.queries[number].frame(suite.scan(), _answers.SPARE_ROWS).collect(engine="streaming")


def save_answers(suite: Suite, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with steps(f"Saving Polars' answers in {folder}", len(suite.queries)) as advance:
        for number in suite.queries:
            _reference_rows(suite, number).write_parquet(_answer_file(folder, number))
            advance(f"query {number}")


def measure(
    suite: Suite, engines: list[str], mode: Mode, repeats: int, options: Mapping[str, Any], judge: Judge
) -> Outcomes:
    """`options` are those of Headrace's engine. The engines run one after another, each with the machine to itself."""

    def schedule(engine: str) -> tuple[AbstractContextManager[Runner], int, int]:
        """The runner, its passes to warm up, and its timed passes."""
        if engine != "headrace":
            open_peer = _runners.open_polars if engine == "polars" else _runners.open_duckdb
            return open_peer(suite, in_memory=mode == "resident"), 0, repeats
        if mode == "first-run":
            return _runners.open_headrace_afresh(suite, {**options, "cache": False}), 0, 1
        if mode == "resident":
            return _runners.open_headrace(suite, {**options, "cache": True}), 2, 1
        return _runners.open_headrace(suite, {**options, "cache": False}), 1, repeats

    _warm_page_cache(suite)
    return {engine: _run_passes(suite, engine, judge, *schedule(engine)) for engine in engines}


def _warm_page_cache(suite: Suite) -> None:
    def read(path: str) -> None:
        buffer = bytearray(1 << 20)
        with Path(path).open("rb", buffering=0) as file:
            while file.readinto(buffer):
                pass

    with ThreadPoolExecutor(usable_cores()) as pool:
        list(pool.map(read, (path for files in suite.files.values() for path in glob.glob(files))))  # noqa: PTH207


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
        except (Exception, pl.exceptions.PanicException) as error:
            outcome.problem = f"failed: {type(error).__name__}: {error}"
            return outcome.problem
        if difference := judge.difference(engine, number, result.rows):
            outcome.problem = f"wrong: {difference}"
            return outcome.problem
        outcome.rows, outcome.counters = result.rows.height, result.counters
        if counts:
            outcome.times.append(result.seconds)
        return f"{result.seconds * 1000:.1f} ms" + ("" if counts else " (warming up)")

    passes = warm_ups + timed
    with steps(f"Running {engine}", passes * len(outcomes)) as advance, runner as run:
        for index in range(passes):
            for number in outcomes:
                advance(f"pass {index + 1} of {passes}, query {number}: {run_query(run, number, index >= warm_ups)}")
    return outcomes
