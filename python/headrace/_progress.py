"""The progress bar of a long query: on a terminal or in a notebook, and nowhere else."""

import contextlib
import shutil
import sys
import threading
from typing import Any

_BAR_COLUMNS = 30
_only_one = threading.Lock()  # bars of several threads would draw over each other


def _count(rows: int) -> str:
    scale, unit = next(pair for pair in ((10**9, "G"), (10**6, "M"), (10**3, "k"), (0, "")) if rows >= pair[0])
    return f"{rows / scale:.1f}{unit}" if scale else str(rows)


class _Terminal:
    def __init__(self) -> None:
        self._stream = sys.stderr

    def draw(self, share: float, words: str) -> None:
        done = int(share * _BAR_COLUMNS)
        line = f"Headrace [{'#' * done}{'.' * (_BAR_COLUMNS - done)}] {words}"
        self._write(line[: shutil.get_terminal_size().columns - 1])

    def erase(self) -> None:
        self._write("")

    def _write(self, line: str) -> None:
        with contextlib.suppress(OSError, ValueError):  # a terminal that has gone is no reason to fail a query
            print(f"\r{line}\x1b[K", end="", file=self._stream, flush=True)


class _Notebook:
    def __init__(self, ipython: Any) -> None:
        self._handle = ipython.display.display({"text/plain": ""}, raw=True, display_id=True)

    def draw(self, share: float, words: str) -> None:
        html = f'Headrace <progress value="{share:.3f}"></progress> {words}'
        self._handle.update({"text/html": html, "text/plain": f"Headrace {words}"}, raw=True)

    def erase(self) -> None:
        self._handle.update({"text/plain": ""}, raw=True)


def _screen() -> _Terminal | _Notebook | None:
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        return _Notebook(ipython)
    with contextlib.suppress(AttributeError, ValueError):  # there may be no stderr, or a closed one
        return _Terminal() if sys.stderr.isatty() else None
    return None


class Bar:
    def __init__(self) -> None:
        self._holds_lock = _only_one.acquire(blocking=False)
        self._screen = _screen() if self._holds_lock else None

    def draw(self, rows_read: int, rows_to_read: int, seconds: float) -> None:
        """Only reading can be measured, so the bar is not full until the query ends."""
        if self._screen:
            share = min(rows_read / max(rows_to_read, 1), 0.99)
            self._screen.draw(share, f"{share:.0%}, {_count(rows_read)} rows read, {seconds:.0f} s")

    def close(self) -> None:
        if self._holds_lock:
            _only_one.release()
        if self._screen:
            self._screen.erase()
