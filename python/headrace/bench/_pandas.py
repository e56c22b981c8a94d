"""`headrace bench pandas`: whole scripts beside pandas and cudf.pandas; single calls; small data."""

import argparse
import contextlib
import functools
import json
import math
import os
import pickle
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console
from rich.table import Table

import headrace as hr
import headrace.pandas

from . import _machine, _pandas_calls, _script_process
from ._data import generate, part_folder, usable_cores
from ._progress import say
from ._runners import find_device
from ._suite import BenchError

_SMALL_ROWS, _MIRRORED_ROWS = 1000, 1_000_000
_NAMES = {"pandas": "pandas", "cudf": "cudf.pandas", "headrace": "Headrace"}
_PEER_SETTINGS = {"CUDF_PANDAS_RMM_MODE": "async"}  # managed memory can hang a shared GPU
Times = dict[str, dict[str, float]]  # seconds, by what was run and by the engine


def _scripts(wanted: list[str] | None) -> list[Path]:
    own = {path.stem: path for path in sorted(Path(__file__).with_name("_scripts").glob("[a-z]*.py"))}
    found = [own.get(name, Path(name).absolute()) for name in wanted or own]
    if missing := [path.name for path in found if not path.is_file()]:
        raise BenchError(f"there is no script {missing[0]}; the names are {', '.join(own)}")
    return found


def _command(python: str, *arguments: object) -> list[str]:
    return [python, "-P", _script_process.__file__, *map(str, arguments)]


def _data_of(data: Path, rows: int, script: Path) -> Path:
    folder = data / f"pandas-{script.stem}-{rows}"

    def make(_: int, part: Path) -> None:
        subprocess.check_call(_command(sys.executable, "make", rows, part, script))

    generate(folder, 1, make)
    return part_folder(folder, 0)


def _with_data(scripts: list[Path], data: Path, rows: int) -> dict[Path, Path]:
    with ThreadPoolExecutor(max(usable_cores() // 2, 1)) as pool:
        return dict(zip(scripts, pool.map(functools.partial(_data_of, data, rows), scripts), strict=True))


def _first_runs(engine: str, python: str, options: dict[str, Any], jobs: dict[Path, Path]) -> dict[str, Any]:
    say(f"Running {_NAMES[engine]}.")
    with tempfile.TemporaryDirectory() as folder:
        caches = {name: f"{folder}/.{name}" for name in ("HEADRACE_CACHE_DIR", "CUDA_CACHE_PATH")}
        command = _command(python, engine, json.dumps(options), folder, *(path for job in jobs.items() for path in job))
        subprocess.run(command, env=os.environ | caches | _PEER_SETTINGS, check=False)
        files = {script.stem: Path(folder, script.stem) for script in jobs}
        ended = {"error": "its process has ended"}
        return {name: pickle.loads(file.read_bytes()) if file.exists() else ended for name, file in files.items()}


def _in_pandas(jobs: dict[Path, Path], at_once: int) -> dict[str, Any]:
    shares = [dict(list(jobs.items())[first::at_once]) for first in range(min(at_once, len(jobs)))]
    with ThreadPoolExecutor(at_once) as pool:
        runs = pool.map(functools.partial(_first_runs, "pandas", sys.executable, {}), shares)
        return {name: outcome for each in runs for name, outcome in each.items()}


def _difference(got: list[Any], want: list[Any]) -> str | None:
    try:
        for mine, theirs in zip(got, want, strict=True):
            is_narrow = "float32" in set(map(str, pd.DataFrame(theirs[1]).dtypes))
            for part, wanted in zip(mine, theirs, strict=True):
                compare = pd.testing.assert_frame_equal if wanted.ndim == 2 else pd.testing.assert_series_equal
                compare(part, wanted, rtol=1e-5 if is_narrow else 1e-8, atol=1e-6 if is_narrow else 1e-9)
    except (AssertionError, ValueError) as error:
        return " ".join(str(error).split())[:300]
    return None


def _whole_scripts(arguments: argparse.Namespace, options: dict[str, Any]) -> tuple[Times, list[str]]:
    """Also gives what went wrong in Headrace."""
    jobs = _with_data(_scripts(arguments.scripts), arguments.data, arguments.rows)
    runs = {} if arguments.no_pandas else {"pandas": _in_pandas(jobs, arguments.at_once)}
    pythons = {"cudf": arguments.cudf_python, "headrace": sys.executable}
    runs |= {engine: _first_runs(engine, python, options, jobs) for engine, python in pythons.items() if python}
    times: Times = {script.stem: {} for script in jobs}
    faults = []
    for engine, outcomes in runs.items():
        for name, outcome in outcomes.items():
            if "error" in outcome:
                say(message := f"{name} failed in {_NAMES[engine]}: {outcome['error']}")
                faults += [message] if engine == "headrace" else []
                continue
            times[name][engine] = outcome["seconds"]
            want = runs.get("pandas", {}).get(name, {}).get("digests")
            if engine == "headrace" and want and (difference := _difference(outcome["digests"], want)):
                faults.append(f"WRONG: {name} differs from pandas' answer: {difference}")
    return times, faults


@contextlib.contextmanager
def _accelerated(engine: hr.Engine) -> Iterator[None]:
    headrace.pandas.install(engine)
    try:
        yield
    finally:
        headrace.pandas.uninstall()


def _in_turns(engine: hr.Engine, repeats: int, prepare: Callable[[], Callable[[], Any]]) -> dict[str, float]:
    """The two take turns, so that a change in the machine's load touches both. No mirror outlives a turn."""
    best = {"pandas": math.inf, "headrace": math.inf}
    for _ in range(repeats):
        for name in best:
            with _accelerated(engine) if name == "headrace" else contextlib.nullcontext():
                step = prepare()
                started = time.perf_counter()
                getattr(step(), "_mgr", None)
                best[name] = min(best[name], time.perf_counter() - started)
    return best


def _small_data(arguments: argparse.Namespace, engine: hr.Engine) -> Times:
    def loop_on(rows: int) -> Callable[[], None]:
        frame = _pandas_calls.names_for(rows)["d"]
        frame.groupby("key")["price"].cumsum()
        return functools.partial(_pandas_calls.scalar_loop, frame)

    def again(step: Callable[[], Any]) -> Callable[[], Any]:
        """Patching pandas makes Python forget how it had tuned pandas' code."""
        step()
        return step

    steps: dict[str, Callable[[], Callable[[], Any]]] = {
        script.stem: functools.partial(again, functools.partial(_script_process.load(script).run, root))
        for script, root in _with_data(_scripts(arguments.scripts), arguments.data, _SMALL_ROWS).items()
    }
    steps["a loop over scalars"] = functools.partial(loop_on, _SMALL_ROWS)
    steps["the same, on a mirrored frame"] = functools.partial(loop_on, _MIRRORED_ROWS)
    return {name: _in_turns(engine, arguments.repeats, prepare) for name, prepare in steps.items()}


def _single_calls(arguments: argparse.Namespace, engine: hr.Engine) -> Times:
    names, times = _pandas_calls.names_for(arguments.rows), {}
    for call in _pandas_calls.CALLS:
        before, step = headrace.pandas.stats().plans, functools.partial(eval, compile(call, "<call>", "eval"), names)
        best = _in_turns(engine, arguments.repeats, lambda step=step: step)  # type: ignore[misc]
        times[call if headrace.pandas.stats().plans > before else f"{call}, left to pandas"] = best
    return times


def _show(times: Times) -> None:
    engines = [name for name in _NAMES if any(name in each for each in times.values())]
    peers = [name for name in engines if name != "headrace"]
    table, ratios = Table(box=None), {peer: list[float]() for peer in peers}
    table.add_column("")
    for heading in (*(f"{_NAMES[name]} ms" for name in engines), *(f"Against {_NAMES[name]}" for name in peers)):
        table.add_column(heading, justify="right")
    for name, seconds in times.items():
        own = {peer: seconds[peer] / seconds["headrace"] for peer in peers if {peer, "headrace"} <= seconds.keys()}
        cells = [f"{seconds[each] * 1000:,.1f}" if each in seconds else "failed" for each in engines]
        table.add_row(name, *cells, *(f"{own[peer]:.2f}x" if peer in own else "" for peer in peers))
        for peer, ratio in own.items():
            ratios[peer].append(ratio)
    means = [f"{statistics.geometric_mean(each):.2f}x" if each else "" for each in ratios.values()]
    table.add_row("geometric mean", *[""] * len(engines), *means)
    Console(width=max(Console().width, 140), highlight=False, markup=False).print(table)


def run(arguments: argparse.Namespace) -> int:
    """Returns the exit status."""
    if arguments.cudf_python and not shutil.which(arguments.cudf_python):
        raise BenchError(f"cannot run {arguments.cudf_python}, which --cudf-python names")
    options = {"device": arguments.device, "device_limit": arguments.device_limit}
    options["device"] = device = find_device(options)
    if arguments.work == "scripts":
        times, faults = _whole_scripts(arguments, options)
    else:
        times, faults = (
            (_small_data if arguments.work == "small" else _single_calls)(arguments, hr.Engine(**options)),
            [],
        )
    machine = _machine.describe([]) | {"pandas": pd.__version__}
    where = "the CPU backend, whose times say nothing of a GPU's" if device == "cpu" else device
    rows = _SMALL_ROWS if arguments.work == "small" else arguments.rows
    print(f"{rows:,} rows on {where}; {machine['host']}; pandas {pd.__version__}\n")
    _show(times)
    print(*faults, sep="\n")
    if arguments.json:
        document = {"suite": "pandas", "work": arguments.work, "rows": rows, "device": device, "machine": machine}
        arguments.json.write_text(json.dumps(document | {"seconds": times}, indent=1) + "\n")
    return 1 if faults else 0
