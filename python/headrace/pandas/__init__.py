"""Runs pandas on the GPU with no change to the script: `python -m headrace.pandas script.py`, `%load_ext
headrace.pandas`, or `install()`. Objects stay pandas' own, and whatever the device cannot do is plain pandas."""

import dataclasses
import importlib.util
import os
import re
import threading
import warnings
from typing import TYPE_CHECKING, Any

import headrace
from headrace._errors import OptionError
from headrace._options import Options
from headrace.pandas._session import Stats, session

if TYPE_CHECKING:
    from headrace._arrays import Array
    from headrace.engine import Engine

__all__ = ["install", "stats", "sync", "to_matrix", "uninstall"]

_TESTED_PANDAS = ((3, 0), (3, 1))
_SYNC_MODES = ("background", "lazy", "verify")

_lock = threading.RLock()
_installed: list[Any] = []  # the module that patched pandas


def install(engine: "Engine | None" = None, min_rows: int | None = None) -> None:
    """Accelerates pandas, including objects that already exist. A second call replaces the settings.

    engine: its device and memory limits are used. By default they are read from the environment, as for `Engine()`.
    min_rows: smaller data stays with pandas. The default is HEADRACE_PANDAS_MIN_ROWS. With neither, it is 100,000,
        and more for calls that pandas makes quickly on data that the device lacks.
    """
    if engine is not None and not isinstance(engine, headrace.Engine):
        raise OptionError(f"engine={engine!r} is not valid; it must be a headrace.Engine")
    options = Options.parse({}) if engine is None else engine._runner.options
    rows = os.environ.get("HEADRACE_PANDAS_MIN_ROWS") or None if min_rows is None else min_rows
    if rows is not None and not str(rows).isdecimal():
        raise OptionError(f"min_rows={rows!r} is not valid; it must be a whole number, zero or more")
    mode = os.environ.get("HEADRACE_PANDAS_SYNC") or _SYNC_MODES[0]
    if mode not in _SYNC_MODES:
        raise OptionError(f"HEADRACE_PANDAS_SYNC={mode!r} is not valid; the values are {', '.join(_SYNC_MODES)}")
    if problem := _missing_requirement():
        warnings.warn(f"Headrace leaves pandas as it is: {problem}.", stacklevel=2)
        return
    from headrace.pandas import _installation

    with _lock:
        uninstall()
        _installation.install()
        _installed.append(_installation)
        if not session.is_forked:
            session.start(options, None if rows is None else int(rows), mode)


def uninstall() -> None:
    """Restores pandas. Results that are on the device alone are downloaded first, so every object stays usable."""
    with _lock:
        if _installed:
            _installed[0].uninstall()
            _installed.clear()


def sync() -> None:
    """Waits until the write queue is empty. Answers never depend on it."""
    if _installed and not session.is_forked:
        from headrace.pandas import _queue

        _queue.drain()


def stats() -> Stats:
    """Totals since the process began: device_calls, host_calls, bytes_to_device and bytes_to_host, among others."""
    return dataclasses.replace(session.totals)


def to_matrix(frame: Any, dtype: Any = "float64") -> "Array":
    """A DataFrame's columns as one array on the device, with `__dlpack__`. Missing values are NaN among floats."""
    from headrace.pandas import _matrix

    return _matrix.to_matrix(frame, dtype)


def load_ipython_extension(shell: Any) -> None:
    install()
    shell.register_magic_function(_profile_cell(shell), "cell", "headrace.pandas.profile")


def unload_ipython_extension(shell: Any) -> None:
    uninstall()


def _profile_cell(shell: Any) -> Any:
    def profile(line: str, cell: str) -> None:
        """Runs the cell, and shows where each pandas call ran, why, and the bytes that it moved."""
        from headrace.pandas._profile import Profile

        with Profile(of_every_call=True) as recorded:
            shell.run_cell(cell)
        print(recorded.report())

    return profile


def _missing_requirement() -> str | None:
    for package in ("pandas", "pyarrow"):
        if importlib.util.find_spec(package) is None:
            return f"{package} is missing; pip install 'headrace[pandas]'"
    import numpy
    import pandas

    if _release(pandas.__version__) not in _TESTED_PANDAS:
        tested = " and ".join(f"{major}.{minor}" for major, minor in _TESTED_PANDAS)
        return f"it is tested with pandas {tested}, and this is {pandas.__version__}"
    return f"it needs NumPy 2, and this is {numpy.__version__}" if _release(numpy.__version__) < (2, 0) else None


def _release(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))
