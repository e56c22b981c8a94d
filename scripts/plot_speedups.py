"""Draws the README's chart from files that `headrace bench --json` saved, with a bar for each suite and mode.

python scripts/plot_speedups.py docs/speedups.svg pdsh.json groupby.json ...
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.figure import Figure

_SUITES = {"pdsh": "PDS-H", "groupby": "Group-by", "join": "Join", "timeseries": "Time series"}
_PEERS = {"polars": "Polars", "duckdb": "DuckDB"}


class Bar(NamedTuple):
    label: str
    seconds: float
    peer: str
    peer_seconds: float

    @property
    def speedup(self) -> float:
        return self.peer_seconds / self.seconds


def _pandas_bar(results: dict[str, Any]) -> Bar:
    steps = results["headrace"]["Analysis, resident"]
    seconds = sum(step["seconds"] for step in steps.values())
    plain = sum(results["pandas_seconds"][name] for name in steps)
    return Bar(f"pandas analysis, {results['rows'] / 1e6:.0f}M rows, resident", seconds, "pandas", plain)


def _bars(results: dict[str, Any]) -> Iterator[Bar]:
    if results["suite"] == "pandas":
        yield _pandas_bar(results)
        return
    size = f"scale {results['scale']:g}" if "scale" in results else f"{results['rows'] / 1e6:g}M rows"
    for mode, report in results["modes"].items():
        how = f"{results['compression']} files" if mode == "files" else mode.replace("-", " ")
        totals, peer = report["total_seconds"], report["faster_peer"]
        yield Bar(f"{_SUITES[results['suite']]}, {size}, {how}", totals["headrace"], _PEERS[peer], totals[peer])


def draw(bars: list[Bar], path: Path) -> None:
    figure = Figure(figsize=(9, 1 + 0.36 * len(bars)), layout="constrained")
    axes = figure.add_subplot()
    lengths = [bar.speedup - 1 for bar in bars]
    drawn = axes.barh([bar.label for bar in bars], lengths, left=1, color="#0b7a75")
    for bar, patch in zip(bars, drawn, strict=True):
        text = f"  {bar.speedup:.1f}x: {bar.seconds:.2f} s against {bar.peer}'s {bar.peer_seconds:.1f} s"
        axes.text(max(bar.speedup, 1), patch.get_center()[1], text.replace("s's", "s'"), va="center", fontsize=9)
    axes.axvline(1, color="#8a94a6")
    axes.set(xscale="log", xlim=(0.3, 20 * max(bar.speedup for bar in bars)), xlabel="Speed-up over the faster peer")
    axes.set_xticks([1, 10, 100], ["1x", "10x", "100x"])
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    draw([bar for name in sys.argv[2:] for bar in _bars(json.loads(Path(name).read_text()))], Path(sys.argv[1]))
