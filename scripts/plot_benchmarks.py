"""Draws the charts of docs/benchmarks.md from its tables, so that each figure is written in one place.

PYTHONPATH=tests python scripts/plot_benchmarks.py
"""

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from manual import ROOT, rows, section

COLOUR, GREY = "#0b7a75", "#8a94a6"


def save(axes: Axes, figure: Figure, name: str) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": name}):  # so that equal figures give an equal file
        figure.savefig(ROOT / "docs" / name, metadata={"Date": None})


def draw_speedups() -> None:
    figures = rows(section("benchmarks.md", "PDS-H against Polars and DuckDB"))
    labels, ratios, *_ = zip(*(row for row in figures if row[1].endswith("x")), strict=True)
    figure = Figure(figsize=(8, 2.4), layout="constrained")
    axes = figure.add_subplot()
    bars = axes.barh(labels, [float(ratio.removesuffix("x")) for ratio in ratios], color=COLOUR)
    axes.bar_label(bars, ratios, padding=8)
    axes.axvline(1, color=GREY, linewidth=1)
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.set(title="PDS-H at scale 10 on an H200", xlabel="Speed-up over the faster of Polars and DuckDB on 16 cores")
    save(axes, figure, "speedups.svg")


def draw_limits() -> None:
    figures = rows(section("benchmarks.md", "Time against the memory limit"))
    _, limits, seconds, *_ = zip(*(row for row in figures if row[0] == "10"), strict=True)
    figure = Figure(figsize=(6, 2.8), layout="constrained")
    axes = figure.add_subplot()
    axes.bar_label(axes.bar(limits, list(map(float, seconds)), color=COLOUR), [f"{each} s" for each in seconds])
    axes.margins(y=0.15)
    axes.set(title="PDS-H at scale 10 on an H200", xlabel="device_limit", ylabel="Seconds")
    save(axes, figure, "limits.svg")


if __name__ == "__main__":
    draw_speedups()
    draw_limits()
