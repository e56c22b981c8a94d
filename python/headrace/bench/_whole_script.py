"""`headrace bench script`: a short script from the start of its process to the end, with default options."""

import argparse
import glob
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

from . import _everyday, _three_queries
from ._answers import Reference
from ._data import generate, part_folder
from ._suite import BenchError

_SIZES = (1 / 60, 1 / 6, 1, 5)  # in line items of the scale


def _inputs(data: Path, scale: float) -> list[Path]:
    """A folder of files for each size."""
    items = part_folder(_everyday.generated(data, scale), 0) / "items.parquet"

    def write(index: int, part: Path) -> None:
        for copy in range(int(_SIZES[index])):
            shutil.copy(items, part / f"{copy}.parquet")
        if _SIZES[index] < 1:
            rows = pl.scan_parquet(items, glob=False)
            rows.head(int(rows.select(pl.len()).collect().item() * _SIZES[index])).sink_parquet(part / "0.parquet")

    generate(folder := data / f"script-{scale:g}", len(_SIZES), write)
    return [part_folder(folder, index) for index in range(len(_SIZES))]


def _run_once(engine: str, folder: Path, device: str | None) -> tuple[float, list[pl.DataFrame]]:
    with tempfile.TemporaryDirectory() as answers, tempfile.TemporaryDirectory() as caches:
        settings = {"HEADRACE_CACHE_DIR": caches, "CUDA_CACHE_PATH": caches, "PYTHONPATH": os.pathsep.join(sys.path)}
        settings |= {"HEADRACE_DEVICE": device} if device else {}
        files = f"{glob.escape(str(folder))}/*.parquet"
        started = time.perf_counter()
        subprocess.check_call(
            [sys.executable, "-P", _three_queries.__file__, engine, files, answers], env=os.environ | settings
        )
        seconds = time.perf_counter() - started
        return seconds, [pl.read_ipc(path.read_bytes()) for path in sorted(Path(answers).iterdir())]


def _compare(folder: Path, arguments: argparse.Namespace) -> dict[str, float]:
    """The engines take turns, so that a change in the machine's load touches both."""
    times: dict[str, list[float]] = {"polars": [], "headrace": []}
    for _ in range(arguments.repeats):
        runs = {engine: _run_once(engine, folder, arguments.device) for engine in times}
        for want, got in zip(runs["polars"][1], runs["headrace"][1], strict=True):
            if difference := Reference(want).difference(got):
                raise BenchError(f"an answer is wrong: {difference}")
        for engine, (seconds, _answers) in runs.items():
            times[engine].append(seconds)
    return {engine: statistics.median(each) for engine, each in times.items()}


def run(arguments: argparse.Namespace) -> int:
    results = {}
    for folder in _inputs(arguments.data, arguments.scale):
        size = sum(path.stat().st_size for path in folder.iterdir())
        results[size] = times = _compare(folder, arguments)
        polars, headrace = times.values()
        print(f"{size / 1e6:8,.0f} MB: Polars {polars:.3f} s, Headrace {headrace:.3f} s, {polars / headrace:.2f}x")
    print("Every answer is right.")
    if arguments.json:
        arguments.json.write_text(json.dumps({"suite": "script", "seconds_by_bytes": results}, indent=1) + "\n")
    return 0
