"""The `headrace` command."""

import argparse
import sys
from collections.abc import Sequence

import polars as pl

import headrace as hr
from headrace import _launch, _native
from headrace.bench import _arguments


def _describe_ucx() -> tuple[str, bool, str]:
    from headrace.dask._ucx import open_network

    try:
        open_network(None)
    except (hr.Error, OSError) as error:
        return "UCX", False, f"a cluster's rows go through Dask's messages; {error}"
    return "UCX", True, "it starts, and can carry a cluster's rows"


def _info(_: argparse.Namespace) -> int:
    print(f"Headrace {_native.library.hr_version().decode()}, Polars {pl.__version__}, Python {sys.version.split()[0]}")
    components = [*_native.describe_system(), _describe_ucx()]
    width = max(len(name) for name, _, _ in components)
    for name, found, detail in components:
        print(f"  {name:{width}}  {'found  ' if found else 'missing'}  {detail}")
    return 0


def _run(arguments: argparse.Namespace) -> int:
    hr.install()
    _launch.run(arguments)
    return 0


def _bench(arguments: argparse.Namespace) -> int:
    _arguments.require("rich")
    from headrace.bench import _command

    return _command.run(arguments)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="headrace", description="Headrace runs Polars queries on NVIDIA GPUs.")
    commands = parser.add_subparsers(title="commands", dest="command", required=True)

    info = commands.add_parser("info", help="list the devices and libraries found, and what to install for the rest")
    info.set_defaults(action=_info)

    run = commands.add_parser("run", help='run a Python script in which engine="gpu" means Headrace')
    _launch.add_arguments(run)
    run.set_defaults(action=_run)

    bench = commands.add_parser("bench", help="time Headrace against Polars and DuckDB, and check every answer")
    _arguments.add_suites(bench)
    bench.set_defaults(action=_bench)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit status. What a script raises is left alone, so that its traceback is shown."""
    parser = _parser()
    arguments = parser.parse_args(words := sys.argv[1:] if argv is None else argv)
    if arguments.command == "run":
        _launch.prepare(parser, arguments, words[1:])
        return _run(arguments)
    try:
        return int(arguments.action(arguments))
    except (hr.Error, OSError) as error:
        print(f"headrace: {error}", file=sys.stderr)
        return 2
