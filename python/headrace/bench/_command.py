"""`headrace bench`: from the parsed arguments to the report."""

import argparse
import dataclasses
import shutil
from collections.abc import Callable, Iterable
from functools import partial
from importlib.util import find_spec
from typing import Any

from . import (
    _choice,
    _cluster,
    _everyday,
    _groupby,
    _join,
    _limits,
    _machine,
    _operations,
    _overhead,
    _pdsh,
    _report,
    _shapes,
    _timeseries,
    _whole_script,
)
from ._arguments import CUDF_EXECUTORS, ENGINES, require
from ._link import Link
from ._measure import Judge, measure, save_answers, warm_page_cache
from ._progress import say
from ._runners import find_device
from ._suite import BenchError, Suite


def run(arguments: argparse.Namespace) -> int:
    """Returns the exit status. Mistakes in the arguments are found before the slow work starts."""
    _check_outputs(arguments)
    if arguments.suite == "overhead":
        return _overhead.run(arguments.rows, arguments.json)
    if arguments.suite == "script":
        return _whole_script.run(arguments)
    if arguments.suite == "choice":
        return _choice.run(arguments)
    if arguments.suite == "pandas":
        require("pandas", extra="pandas")
        require("pyarrow", extra="pandas")
        from . import _pandas

        return _pandas.run(arguments)
    if not arguments.workers:
        return _run_queries(arguments, None)
    if "first-run" in arguments.mode:
        raise BenchError("the first-run mode is for one process, and cannot have --workers")
    require("distributed", extra="dask")
    with _cluster.workers(arguments.workers, arguments.device) as client:
        return _run_queries(arguments, client)


def _run_queries(arguments: argparse.Namespace, client: Any) -> int:
    engines = _engines(arguments.engines, has_sql=arguments.suite in ("pdsh", "groupby", "join"))
    if CUDF_EXECUTORS.keys() & engines and not shutil.which(arguments.cudf_python):
        raise BenchError(f"cannot run {arguments.cudf_python}, which --cudf-python names")
    limits, device = arguments.device_limit, None
    if len(limits) > 1 and (len(arguments.mode) > 1 or "headrace" not in engines):
        raise BenchError("several device limits need Headrace among the engines, and one mode")
    for limit in limits.values() if "headrace" in engines else ():
        device = find_device({"device": device or arguments.device, "device_limit": limit, "scheduler": client})

    suite = _suite(arguments)
    if arguments.save_answers:
        save_answers(suite, arguments.save_answers)
    judge = Judge(suite, arguments.answers or arguments.save_answers)
    warm_page_cache(suite)
    largest = max(suite.paths(), key=lambda path: path.stat().st_size)
    link = Link.measure(device, largest) if device and not client else None
    machine = _cluster.describe(client, engines) if client else _machine.describe(engines)
    setting = _report.Setting(suite, arguments.repeats, device, link, machine, arguments.workers)

    _report.show_setting(setting)
    options = {"device": arguments.device, "scheduler": client} if client else {"device": device}
    options |= {"device": "auto"} if arguments.device == "auto" and device != "cpu" else {}
    options |= {"kernels": arguments.kernels} if arguments.kernels else {}
    trials = [(mode, options | {"device_limit": limit}) for mode in arguments.mode for limit in limits.values()]
    measured = measure(suite, engines, trials, arguments.repeats, judge, arguments.cudf_python)
    reports = (_report.Report(setting, mode, outcomes) for mode, outcomes in measured)
    shown = (_compare_limits if len(limits) > 1 else _compare_modes)(reports, arguments)
    return 1 if any(report.problems() for report in shown) else 0


# Each report is shown and saved as it ends, so that an interrupted run keeps what it measured.
def _compare_modes(reports: Iterable[_report.Report], arguments: argparse.Namespace) -> list[_report.Report]:
    shown = []
    for report in reports:
        shown.append(report)
        _report.show(report)
        if arguments.json:
            _report.save_json(report.setting, shown, arguments.json)
    if arguments.plot:
        _report.save_plot(shown, arguments.plot)
    return shown


def _compare_limits(reports: Iterable[_report.Report], arguments: argparse.Namespace) -> list[_report.Report]:
    shown = {}
    for limit, report in zip(arguments.device_limit, reports, strict=True):
        shown[limit] = report
        print(f"\nDevice limit: {limit}", end="")
        _report.show(report)
        if arguments.json:
            _limits.save_json(report.setting, shown, arguments.json)
    _limits.show(shown)
    if arguments.plot:
        _limits.save_plot(shown, arguments.plot)
    return list(shown.values())


def _engines(chosen: list[str] | None, has_sql: bool) -> list[str]:
    if not has_sql:
        if chosen and "duckdb" in chosen:
            raise BenchError("this suite has no SQL, so DuckDB cannot run it")
        chosen = chosen or [engine for engine in ENGINES if engine != "duckdb"]
    if chosen is None and find_spec("duckdb") is None:
        say("DuckDB is not installed, so it is left out.")
        return [engine for engine in ENGINES if engine != "duckdb"]
    if chosen and "duckdb" in chosen:
        require("duckdb")
    return chosen or list(ENGINES)


def _check_outputs(arguments: argparse.Namespace) -> None:
    for path in (arguments.json, arguments.plot):
        if path and not path.parent.is_dir():
            raise BenchError(f"cannot write {path}: its folder does not exist")
    if arguments.plot:
        require("matplotlib")
        if arguments.plot.suffix not in (".png", ".svg", ".pdf"):
            raise BenchError(f"cannot write {arguments.plot}: a chart's name ends in .png, .svg or .pdf")


def _in_store(make: Callable[[], Suite], url: str) -> Suite:
    """Copies what the store lacks. Its options come from the environment."""
    from obstore.store import from_url

    suite, store = make(), from_url(url)
    sizes = {found["path"]: found["size"] for found in store.list().collect()}
    for path in suite.paths():
        if sizes.get(key := str(path).lstrip("/")) != path.stat().st_size:
            store.put(key, path)
    return dataclasses.replace(suite, title=f"{suite.title}, from {url}", store=url.rstrip("/"))


def _suite(arguments: argparse.Namespace) -> Suite:
    if arguments.suite in ("everyday", "shapes"):
        make = partial((_everyday if arguments.suite == "everyday" else _shapes).suite, arguments.data, arguments.scale)
    elif arguments.suite == "pdsh" and arguments.as_generated:
        make = partial(_pdsh.suite_as_generated, arguments.data, arguments.scale)
    elif arguments.suite == "pdsh":
        make = partial(_pdsh.suite, arguments.data, arguments.scale, arguments.prices, arguments.compression)
    else:
        module = {"groupby": _groupby, "join": _join, "timeseries": _timeseries, "operations": _operations}
        make = partial(module[arguments.suite].suite, arguments.data, arguments.rows, arguments.compression)
    if arguments.store:
        require("obstore", extra="cloud")
        make = partial(_in_store, make, arguments.store)
    suite: Suite = make()
    numbers = arguments.queries or suite.queries
    if not set(numbers) <= set(suite.queries):
        raise BenchError(f"the queries of {arguments.suite} are numbered from 1 to {len(suite.queries)}")
    return dataclasses.replace(suite, queries={number: suite.queries[number] for number in numbers}, remake=make)
