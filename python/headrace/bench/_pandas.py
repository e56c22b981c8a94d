"""`headrace bench pandas`: the accelerator beside plain pandas. Each time ends with the result on the host."""

import argparse
import contextlib
import dataclasses
import json
import math
import time
from collections.abc import Iterator
from typing import Any

import pandas as pd
from rich.console import Console
from rich.table import Table

import headrace as hr
import headrace.pandas
from headrace.pandas._profile import byte_count

from . import _machine, _parking
from ._parking import Step
from ._progress import say
from ._runners import find_device

_SMALL_ROWS = 1000
_WARM_UP_ROWS = 200_000
_OVERHEAD_ROUNDS = 15


@dataclasses.dataclass
class _Timing:
    seconds: float
    bytes_to_device: int
    bytes_to_host: int
    seconds_hashing: float


def _time(step: Step, data: Any, *, fetch: bool = True) -> tuple[_Timing, Any]:
    before, start = headrace.pandas.stats(), time.perf_counter()
    result = step(data)
    if fetch and isinstance(result, pd.DataFrame | pd.Series):
        result.iloc[:0]  # any indexing by position brings the whole result to the host
    seconds, after = time.perf_counter() - start, headrace.pandas.stats()
    names = [field.name for field in dataclasses.fields(_Timing)][1:]
    return _Timing(seconds, *(getattr(after, name) - getattr(before, name) for name in names)), result


class _Bench:
    def __init__(self, arguments: argparse.Namespace, engine: hr.Engine) -> None:
        self._engine, self._repeats = engine, arguments.repeats
        self._path = _parking.tickets_file(arguments.data, arguments.rows)
        self._steps = _parking.SEQUENCE | _parking.ANALYSIS
        self._answers: dict[str, Any] = {}
        self.plain: dict[str, float] = {}
        self.sections: dict[str, dict[str, _Timing]] = {}
        self.overhead: dict[str, dict[str, float]] = {}
        self.wrong: set[str] = set()

    @contextlib.contextmanager
    def _accelerated(self) -> Iterator[None]:
        headrace.pandas.install(self._engine)
        try:
            yield
        finally:
            headrace.pandas.uninstall()

    def run(self, *, with_pandas: bool) -> None:
        timing, tickets = _time(pd.read_parquet, self._path)
        if with_pandas:
            say("Running plain pandas.")
            self.plain["read_parquet"] = timing.seconds
            for name, step in self._steps.items():
                timing, self._answers[name] = _time(step, tickets)
                self.plain[name] = timing.seconds
        say("Running Headrace.")
        with self._accelerated():
            warm_up, _ = _time(_parking.everyday_script, tickets.iloc[-_WARM_UP_ROWS:].reset_index(drop=True))
            say(f"Opening the device and compiling on a sample took {warm_up.seconds:.2f} s, which is not counted.")
            self.sections["Analysis, with the first upload"] = self._pass(_parking.ANALYSIS, tickets)
            self._from_the_file()
        self._measure_overhead(tickets)

    def _pass(self, steps: dict[str, Step], tickets: Any) -> dict[str, _Timing]:
        timings = {}
        for name, step in steps.items():
            timings[name], result = _time(step, tickets)
            if name in self._answers and not result.equals(self._answers[name]):
                self.wrong.add(name)
        return timings

    def _from_the_file(self) -> None:
        reading, tickets = _time(pd.read_parquet, self._path, fetch=False)
        sequence = {"read_parquet": reading} | self._pass(_parking.SEQUENCE, tickets)
        self.sections["Counts around a fallback; read_parquet leaves the frame on the device"] = sequence
        passes = [self._pass(_parking.ANALYSIS, tickets) for _ in range(self._repeats)]
        self.sections["Analysis, resident"] = min(passes, key=lambda each: sum(t.seconds for t in each.values()))

    def _measure_overhead(self, tickets: Any) -> None:
        """The two take turns, so that a change in the machine's load touches both."""
        small = tickets.iloc[:_SMALL_ROWS].copy()
        for name, step, data in (
            (f"A script on {len(small):,} rows", _parking.everyday_script, small),
            (f"A scalar loop on {len(small):,} rows", _parking.scalar_loop, small),
            ("A scalar loop on a mirrored frame", _parking.scalar_loop, tickets.iloc[:_WARM_UP_ROWS].copy()),
        ):
            best = self.overhead[name] = {"pandas": math.inf, "headrace": math.inf}
            for _ in range(_OVERHEAD_ROUNDS):
                for engine in best:
                    with self._accelerated() if engine == "headrace" else contextlib.nullcontext():
                        frame = data.copy()
                        (frame[_parking.NUMBER] + 1).max()
                        best[engine] = min(best[engine], *(_time(step, frame)[0].seconds for _ in range(2)))


def _row(name: str, plain: float | None, timing: _Timing) -> list[str]:
    compared = [f"{plain * 1000:,.1f}", f"{plain / timing.seconds:,.1f}x"] if plain else ["", ""]
    moved = map(byte_count, (timing.bytes_to_device, timing.bytes_to_host))
    return [name, f"{timing.seconds * 1000:,.1f}", *compared, *moved, f"{timing.seconds_hashing * 1000:.1f}"]


def _show(bench: _Bench) -> None:
    console = Console(width=max(Console().width, 120), highlight=False, markup=False)
    for title, timings in bench.sections.items():
        table = Table(title=title, title_justify="left", box=None)
        table.add_column("Step")
        for heading in ("Headrace ms", "pandas ms", "Speed-up", "To device", "To host", "Hashing ms"):
            table.add_column(heading, justify="right")
        for name, timing in timings.items():
            table.add_row(*_row(name, bench.plain.get(name), timing))
        total = _Timing(*map(sum, zip(*map(dataclasses.astuple, timings.values()), strict=True)))
        table.add_row(*_row("total", sum(bench.plain.get(name, 0) for name in timings), total))
        console.print(table, "")
    for name, best in bench.overhead.items():
        plain, accelerated = best["pandas"] * 1000, best["headrace"] * 1000
        print(f"{name}: pandas {plain:.2f} ms, Headrace {accelerated:.2f} ms ({accelerated / plain - 1:+.1%})")
    for name in sorted(bench.wrong):
        print(f"WRONG: {name} differs from pandas' answer")


def run(arguments: argparse.Namespace) -> int:
    """Returns the exit status."""
    device = find_device({"device": arguments.device, "device_limit": arguments.device_limit})
    bench = _Bench(arguments, hr.Engine(device=device, device_limit=arguments.device_limit))
    bench.run(with_pandas=not arguments.no_pandas)
    machine = _machine.describe([]) | {"pandas": pd.__version__}
    where = "the CPU backend, whose times say nothing of a GPU's" if device == "cpu" else device
    print(f"{arguments.rows:,} rows on {where}; {machine['host']}; pandas {pd.__version__}\n")
    _show(bench)
    if arguments.json:
        sections = {title: {name: vars(t) for name, t in each.items()} for title, each in bench.sections.items()}
        document = {"suite": "pandas", "rows": arguments.rows, "device": device, "machine": machine}
        document |= {"pandas_seconds": bench.plain, "headrace": sections, "overhead_seconds": bench.overhead}
        arguments.json.write_text(json.dumps(document, indent=1) + "\n")
    return 1 if bench.wrong else 0
