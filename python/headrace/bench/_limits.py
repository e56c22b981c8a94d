"""A suite's time against Headrace's device limit."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

from . import _report
from ._report import Report

Reports = Mapping[str, Report]  # by limit, in the order that was asked for


def _total(report: Report, engine: str = "headrace") -> float | None:
    return report.total(engine, report.numbers)


def show(reports: Reports) -> None:
    """Compares the limits with the first."""
    table = Table("Device limit", box=box.SIMPLE_HEAD if sys.stdout.isatty() else box.MARKDOWN)
    for heading in ("Total s", f"vs {next(iter(reports))}", "MB spilled", "Peak MB"):
        table.add_column(heading, justify="right")
    first = _total(next(iter(reports.values())))
    for limit, report in reports.items():
        seconds = _total(report)
        table.add_row(
            limit,
            f"{seconds:,.2f}" if seconds else "FAILED",
            f"{seconds / first:.2f}x the time" if seconds and first else "",
            f"{report.counters(report.numbers)['bytes_spilled'] / 1e6:,.1f}",
            f"{max(report.counters([number])['peak_device_bytes'] for number in report.numbers) / 1e6:,.1f}",
        )
    print()
    Console(width=None if sys.stdout.isatty() else 200).print(table)


def save_json(setting: _report.Setting, reports: Reports, path: Path) -> None:
    limits = {limit: {"mode": report.mode, **_report.as_json(report)} for limit, report in reports.items()}
    path.write_text(json.dumps({**_report.setting_as_json(setting), "device_limits": limits}, indent=1) + "\n")


def save_plot(reports: Reports, path: Path) -> None:
    from matplotlib.figure import Figure

    first = next(iter(reports.values()))
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.add_subplot()
    totals = [_total(report) for report in reports.values()]
    bars = axes.bar(
        list(reports), [total or 0 for total in totals], color=_report.COLOURS["headrace"], label=first.name("headrace")
    )
    axes.bar_label(bars, [f"{total:.2f} s" if total else "failed" for total in totals])
    for peer in first.peers():
        if seconds := _total(first, peer):
            axes.axhline(seconds, color=_report.COLOURS[peer], label=f"{first.name(peer)}: {seconds:.2f} s")
    axes.set(title=f"{first.setting.suite.title} ({first.mode})", xlabel="device_limit", ylabel="s (lower is better)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(frameon=False, loc="outside lower center", ncols=len(first.outcomes))
    figure.savefig(path, dpi=150)
