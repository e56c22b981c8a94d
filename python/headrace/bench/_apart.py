"""Runs an engine in a process of its own, which may have another Python and another Polars."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path

import polars as pl

from ._runners import Runner, Timed
from ._suite import BenchError, Query, Suite

# This package comes last on the path, so that the other Python keeps its own Polars.
_START = f"import sys; sys.path.append(sys.argv[1]); from {__name__} import serve; serve(int(sys.argv[2]))"
_PEER_SETTINGS = {"POLARS_GPU_ENABLE_CUDA_MANAGED_MEMORY": "0"}  # managed memory can hang a shared GPU


def _by_name(suite: Suite) -> Mapping[str, Query]:
    """Numbers would not do, since one suite's depend on the release of Polars."""
    return {query.about or str(number): query for number, query in suite.queries.items()}


def serve(descriptor: int) -> None:
    with Connection(descriptor) as parent, suppress(EOFError):
        make_suite, open_engine = parent.recv()
        queries = _by_name(suite := make_suite())
        with open_engine(suite) as run:
            while name := parent.recv():
                try:
                    timed = run(queries[name])
                    rows = timed.rows if isinstance(timed.rows, Path) else timed.rows.write_ipc(None).getvalue()
                    parent.send((rows, timed.seconds, timed.counters))
                except (Exception, pl.exceptions.PanicException) as error:
                    parent.send(f"{type(error).__name__}: {error}")


@contextmanager
def open_apart(
    suite: Suite, open_engine: Callable[[Suite], AbstractContextManager[Runner]], python: str = sys.executable
) -> Iterator[Runner]:
    """The process has started no device, and its caches of kernels are empty."""
    names = {id(query): name for name, query in _by_name(suite).items()}
    child, its_end = Pipe()

    def run(query: Query) -> Timed:
        try:
            child.send(names[id(query)])
            reply = child.recv()
        except (EOFError, ConnectionError) as error:
            raise BenchError(f"its process, of {python}, has ended") from error
        if isinstance(reply, str):
            raise BenchError(reply)
        return Timed(reply[0] if isinstance(reply[0], Path) else pl.read_ipc(reply[0]), *reply[1:])

    with tempfile.TemporaryDirectory() as folder, child:
        caches = {"HEADRACE_CACHE_DIR": f"{folder}/headrace", "CUDA_CACHE_PATH": f"{folder}/cuda"}
        command = [python, "-c", _START, str(Path(__file__).parents[2]), str(its_end.fileno())]
        with its_end:
            process = subprocess.Popen(command, pass_fds=[its_end.fileno()], env=os.environ | caches | _PEER_SETTINGS)
        with process, child:
            with suppress(ConnectionError):  # each query then says so
                child.send((suite.remake, open_engine))
            yield run
