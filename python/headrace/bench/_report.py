"""Shows a benchmark's results as a table, as JSON and as a chart."""

import json
import sys
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

from ._measure import Mode, Outcomes
from ._suite import Suite

_PEER_NAMES = {"polars": "Polars", "duckdb": "DuckDB"}
_COLOURS = {"headrace": "#0b7a75", "polars": "#8a94a6", "duckdb": "#e0b040"}
_LARGE_RESULT = 1_000_000
_MODES = {
    "files": "Every engine reads the files from the page cache. Best of {repeats}, with kernels already compiled.",
    "resident": "Headrace's third pass with its column cache; the peers' best of {repeats} on tables in memory.",
    "first-run": "Headrace's only pass, in a new process with no kernel compiled; the peers' best of {repeats}.",
}


@dataclass(frozen=True)
class Report:
    suite: Suite
    mode: Mode
    repeats: int
    device: str | None  # None if Headrace did not run
    machine: Mapping[str, str]
    outcomes: Outcomes

    def name(self, engine: str) -> str:
        return _PEER_NAMES.get(engine) or f"Headrace ({'CPU backend' if self.device == 'cpu' else 'GPU'})"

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

    def against_faster_peer(self) -> tuple[str, float] | None:
        ratios = {peer: ratio for peer in self.peers() if (ratio := self.speedup(peer, self.suite.queries))}
        return min(ratios.items(), key=lambda item: item[1], default=None)

    def problems(self) -> list[str]:
        return [
            f"{self.name(engine)}, query {number} {outcome.problem}"
            for engine, outcomes in self.outcomes.items()
            for number, outcome in outcomes.items()
            if outcome.problem
        ]


def _totals(report: Report) -> dict[str, list[int]]:
    """Large results are also totalled apart, since moving them to the host takes most of their time."""
    numbers = list(report.suite.queries)
    large = [n for n in numbers if any((each[n].rows or 0) > _LARGE_RESULT for each in report.outcomes.values())]
    small = [number for number in numbers if number not in large]
    return ({"small results": small, "large results": large} if small and large else {}) | {"total": numbers}


def _cells(report: Report, numbers: list[int]) -> list[str]:
    def cell(value: float | None, template: str, factor: float = 1, otherwise: str = "") -> str:
        return otherwise if value is None else template.format(value * factor)

    cells = [cell(report.total(engine, numbers), "{:,.1f}", 1000, "FAILED") for engine in report.outcomes]
    cells += [cell(report.speedup(peer, numbers), "{:.2f}x") for peer in report.peers()]
    if ours := report.outcomes.get("headrace"):
        cells.append(cell(sum(ours[number].counters.get("bytes_to_device", 0) for number in numbers), "{:,.1f}", 1e-6))
    return cells


def _table(report: Report) -> Table:
    table = Table("Query", box=box.SIMPLE_HEAD if sys.stdout.isatty() else box.MARKDOWN)
    headings = [f"{report.name(engine)} ms" for engine in report.outcomes]
    headings += [f"vs {report.name(peer)}" for peer in report.peers()]
    if "headrace" in report.outcomes:
        headings.append("MB to device")
    for heading in headings:
        table.add_column(heading, justify="right")
    for number, query in report.suite.queries.items():
        table.add_row(f"{number} {query.about}", *_cells(report, [number]))
    for title, numbers in _totals(report).items():
        table.add_row(title, *_cells(report, numbers), style="bold")
    return table


def show(report: Report) -> None:
    print(report.suite.title, _MODES[report.mode].format(repeats=report.repeats), sep="\n")
    for name, value in report.machine.items():
        print(f"  {name}: {value}")
    Console(width=None if sys.stdout.isatty() else 200).print(_table(report))
    if comparison := report.against_faster_peer():
        peer, ratio = comparison
        print(f"In total, Headrace runs at {ratio:.2f}x the speed of the faster peer, {report.name(peer)}.")
    if report.device == "cpu":
        print("These are not GPU times: the CPU backend is there for testing, not for speed.")
    print("\n".join(report.problems()) or "Every answer is right.")


def save_json(report: Report, path: Path) -> None:
    peer, ratio = report.against_faster_peer() or (None, None)
    document = {
        **report.suite.settings,
        "mode": report.mode,
        "repeats": report.repeats,
        "device": report.device,
        "machine": report.machine,
        "total_seconds": {engine: report.total(engine, report.suite.queries) for engine in report.outcomes},
        "faster_peer": peer,
        "speedup": ratio,
        "queries": {
            number: {
                engine: {"seconds": each[number].seconds, **asdict(each[number])}
                for engine, each in report.outcomes.items()
            }
            for number in report.suite.queries
        },
    }
    path.write_text(json.dumps(document, indent=1) + "\n")


def save_plot(report: Report, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 4), layout="constrained")
    axes = figure.subplots()
    numbers = list(report.suite.queries)
    width = 0.8 / len(report.outcomes)
    for slot, (engine, outcomes) in enumerate(report.outcomes.items()):
        total = report.total(engine, numbers)
        axes.bar(
            [index - 0.4 + (slot + 0.5) * width for index in range(len(numbers))],
            [(outcomes[number].seconds or 0) * 1000 for number in numbers],
            width,
            color=_COLOURS[engine],
            label=f"{report.name(engine)}: " + ("incomplete" if total is None else f"{total:.2f} s in all"),
        )
    axes.set_xticks(range(len(numbers)), map(str, numbers))
    axes.set(title=f"{report.suite.title} ({report.mode})", xlabel="Query", ylabel="Milliseconds (lower is better)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=150)
