"""Shows a benchmark's results as a table, as JSON and as a chart."""

import json
import sys
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

from . import _cluster
from ._link import Link
from ._measure import Mode, Outcomes
from ._suite import Suite

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PEER_NAMES = {
    "polars": "Polars",
    "duckdb": "DuckDB",
    "cudf-streaming": "cudf-polars (streaming)",
    "cudf-in-memory": "cudf-polars (in-memory)",
}
COLOURS = {
    "headrace": "#0b7a75",
    "polars": "#8a94a6",
    "duckdb": "#e0b040",
    "cudf-streaming": "#7a4fb5",
    "cudf-in-memory": "#b89be0",
}
_LINK_HEADINGS = {"bytes_to_device": "MB in", "bytes_to_host": "MB out"}
_LARGE_RESULT = 1_000_000
_MODES = {
    "files": "Every engine reads the files from the page cache. Best of {repeats}.",
    "resident": "Headrace's third pass with its column cache; the peers' best of {repeats} on tables in memory.",
    "first-run": "Each GPU engine's only pass, in a new process with empty caches; the others' best of {repeats}.",
}


@dataclass(frozen=True)
class Setting:
    """What the modes of one run have in common."""

    suite: Suite
    repeats: int
    device: str | None  # None, as is the link, if Headrace does not run
    link: Link | None
    machine: Mapping[str, str]
    workers: int | None = None  # of a cluster, which has no one link


@dataclass(frozen=True)
class Report:
    setting: Setting
    mode: Mode
    outcomes: Outcomes

    @property
    def numbers(self) -> list[int]:
        return list(self.setting.suite.queries)

    def name(self, engine: str) -> str:
        return _PEER_NAMES.get(engine) or f"Headrace ({'CPU backend' if self.setting.device == 'cpu' else 'GPU'})"

    def total(self, engine: str, numbers: Collection[int]) -> float | None:
        """None unless every one of these queries gave the right answer."""
        times = [seconds for number in numbers if (seconds := self.outcomes[engine][number].seconds) is not None]
        return sum(times) if len(times) == len(numbers) else None

    def speedup(self, peer: str, numbers: Collection[int]) -> float | None:
        ours, theirs = self.total("headrace", numbers), self.total(peer, numbers)
        return theirs / ours if ours and theirs else None

    def peers(self) -> list[str]:
        """The engines that Headrace is compared with."""
        return [engine for engine in self.outcomes if engine != "headrace" and "headrace" in self.outcomes]

    def against_faster_peer(self, numbers: Collection[int]) -> tuple[str, float] | None:
        ratios = {peer: ratio for peer in self.peers() if (ratio := self.speedup(peer, numbers))}
        return min(ratios.items(), key=lambda item: item[1], default=None)

    def counters(self, numbers: Collection[int]) -> Counter[str]:
        """Headrace's, summed."""
        return sum((Counter(self.outcomes["headrace"][number].counters) for number in numbers), Counter[str]())

    def floor(self, numbers: Collection[int]) -> float | None:
        """The least time in which the link could have moved what Headrace moved."""
        link = self.setting.link
        return link.floor_seconds(self.counters(numbers)) if link and self.total("headrace", numbers) else None

    def problems(self) -> list[str]:
        return [
            f"{self.name(engine)}, query {number} {outcome.problem}"
            for engine, outcomes in self.outcomes.items()
            for number, outcome in outcomes.items()
            if outcome.problem
        ]


def _totals(report: Report) -> dict[str, list[int]]:
    """Large results are also totalled apart, since moving them to the host takes most of their time."""
    numbers = report.numbers
    large = [n for n in numbers if any((each[n].rows or 0) > _LARGE_RESULT for each in report.outcomes.values())]
    small = [number for number in numbers if number not in large]
    return ({"small results": small, "large results": large} if small and large else {}) | {"total": numbers}


def _cells(report: Report, numbers: list[int]) -> list[str]:
    def cell(value: float | None, template: str, factor: float = 1, otherwise: str = "") -> str:
        return otherwise if value is None else template.format(value * factor)

    cells = [cell(report.total(engine, numbers), "{:,.1f}", 1000, "FAILED") for engine in report.outcomes]
    cells += [cell(report.speedup(peer, numbers), "{:.2f}x") for peer in report.peers()]
    if "headrace" in report.outcomes:
        cells += [cell(report.counters(numbers)[name], "{:,.1f}", 1e-6) for name in _LINK_HEADINGS]
        shuffled = cell(report.counters(numbers)["bytes_shuffled"], "{:,.1f}", 1e-6)
        cells.append(shuffled if report.setting.workers else cell(report.floor(numbers), "{:,.1f}", 1000))
    return cells


def _table(report: Report) -> Table:
    table = Table("Query", box=box.SIMPLE_HEAD if sys.stdout.isatty() else box.MARKDOWN)
    headings = [f"{report.name(engine)} ms" for engine in report.outcomes]
    headings += [f"vs {report.name(peer)}" for peer in report.peers()]
    if "headrace" in report.outcomes:
        headings += [*_LINK_HEADINGS.values(), "MB shuffled" if report.setting.workers else "Floor ms"]
    for heading in headings:
        table.add_column(heading, justify="right")
    for number, query in report.setting.suite.queries.items():
        fell_back = "headrace" in report.outcomes and report.counters([number])["fell_back"]
        table.add_row(f"{number} {query.about}{' (fell back)' if fell_back else ''}", *_cells(report, [number]))
    for title, numbers in _totals(report).items():
        table.add_row(title, *_cells(report, numbers), style="bold")
    return table


def show_setting(setting: Setting) -> None:
    print(setting.suite.title)
    for name, value in setting.machine.items():
        print(f"  {name}: {value}")
    if link := setting.link:
        print(f"  link: {link.to_device / 1e9:.1f} GB/s in from the page cache, {link.to_host / 1e9:.1f} GB/s out")


def show(report: Report) -> None:
    print(f"\n{_MODES[report.mode].format(repeats=report.setting.repeats)}")
    Console(width=None if sys.stdout.isatty() else 200).print(_table(report))
    if comparison := report.against_faster_peer(report.numbers):
        peer, ratio = comparison
        print(f"In total, Headrace runs at {ratio:.2f}x the speed of the faster peer, {report.name(peer)}.")
        lowest, number = min((each[1], n) for n in report.numbers if (each := report.against_faster_peer([n])))
        print(f"Its lowest ratio to the faster peer is {lowest:.2f}x, on query {number}.")
    first_pass = [each.warm_up_times[:1] for each in report.outcomes.get("headrace", {}).values()]
    if first_pass and all(first_pass):
        print(f"Headrace's first pass, with the device open, took {1000 * sum(map(sum, first_pass)):,.1f} ms.")
    if "headrace" in report.outcomes and (rate := _cluster.shuffle_rate(report.counters(report.numbers))):
        print(rate)
    if report.setting.device == "cpu":
        print("These are not GPU times: the CPU backend is there for testing, not for speed.")
    print("\n".join(report.problems()) or "Every answer is right.", flush=True)


def as_json(report: Report) -> dict[str, object]:
    peer, ratio = report.against_faster_peer(report.numbers) or (None, None)
    return {
        "total_seconds": {engine: report.total(engine, report.numbers) for engine in report.outcomes},
        "floor_seconds": report.floor(report.numbers),
        "faster_peer": peer,
        "speedup": ratio,
        "queries": {
            number: {
                "floor_seconds": report.floor([number]),
                **{
                    engine: {"seconds": each[number].seconds, **asdict(each[number])}
                    for engine, each in report.outcomes.items()
                },
            }
            for number in report.numbers
        },
    }


def setting_as_json(setting: Setting) -> dict[str, object]:
    return {
        **setting.suite.settings,
        "repeats": setting.repeats,
        "device": setting.device,
        "workers": setting.workers,
        "machine": setting.machine,
        "link_bytes_per_second": setting.link and asdict(setting.link),
    }


def save_json(setting: Setting, reports: Sequence[Report], path: Path) -> None:
    document = {**setting_as_json(setting), "modes": {report.mode: as_json(report) for report in reports}}
    path.write_text(json.dumps(document, indent=1) + "\n")


def _draw(report: Report, axes: "Axes") -> None:
    numbers = report.numbers
    width = 0.8 / len(report.outcomes)
    for slot, (engine, outcomes) in enumerate(report.outcomes.items()):
        total = report.total(engine, numbers)
        axes.bar(
            [index - 0.4 + (slot + 0.5) * width for index in range(len(numbers))],
            [(outcomes[number].seconds or 0) * 1000 for number in numbers],
            width,
            color=COLOURS[engine],
            label=f"{report.name(engine)}: " + ("incomplete" if total is None else f"{total:.2f} s in all"),
        )
    axes.set_xticks(range(len(numbers)), map(str, numbers))
    axes.set(title=f"{report.setting.suite.title} ({report.mode})", xlabel="Query", ylabel="ms (lower is better)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(y=0.15)  # room for the legend
    axes.legend(frameon=False, loc="upper left", ncols=len(report.outcomes))


def save_plot(reports: Sequence[Report], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 3.5 * len(reports)), layout="constrained")
    for row, report in enumerate(reports, start=1):
        _draw(report, figure.add_subplot(len(reports), 1, row))
    figure.savefig(path, dpi=150)
