"""Records where each call ran, why pandas ran it, and what it moved."""

import contextlib
import dataclasses
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any

from headrace.pandas._callers import is_disguised, is_internal
from headrace.pandas._session import Stats, session


@dataclasses.dataclass
class Call:
    line: str
    name: str
    where: str = "device"
    reason: str = ""
    count: int = 1
    seconds: float = 0.0
    bytes_to_device: int = 0
    bytes_to_host: int = 0
    seconds_hashing: float = 0.0


_AMOUNTS = ("bytes_to_device", "bytes_to_host", "seconds_hashing")

_NEEDS_THE_HOST = "it needs the result on the host"
_LEAST_SECONDS, _FEW_BYTES = 0.002, 1000  # for a call that Headrace does not wrap to be listed
profiles: list["Profile"] = []


class Profile:
    def __init__(self, *, of_every_call: bool = False) -> None:
        """By default it has only the calls that Headrace wraps, and downloads."""
        self._calls: dict[tuple[str, ...], Call] = {}
        self._watcher = _Watcher(self) if of_every_call else None
        self._earlier_tracer: Any = None

    def __enter__(self) -> "Profile":
        profiles.append(self)
        if self._watcher:
            self._earlier_tracer = sys.gettrace()
            sys.settrace(self._watcher.enter)
        return self

    def __exit__(self, *_: object) -> None:
        if self._watcher:
            sys.settrace(self._earlier_tracer)
        profiles.remove(self)

    @property
    def calls(self) -> list[Call]:
        """Repeats of one call are added up."""
        return list(self._calls.values())

    def add(self, call: Call) -> None:
        if self._watcher and self._watcher.absorbs(call):
            return
        key = call.line, call.name, call.where, call.reason
        if earlier := self._calls.get(key):
            for name in ("count", "seconds", *_AMOUNTS):
                setattr(earlier, name, getattr(earlier, name) + getattr(call, name))
        else:
            self._calls[key] = dataclasses.replace(call)

    def report(self) -> str:
        rows = [("Line", "Call", "Ran on", "Calls", "ms", "Hashing ms", "To device", "To host", "Why")]
        for call in self.calls:
            times = (f"{seconds * 1000:.1f}" for seconds in (call.seconds, call.seconds_hashing))
            moved = map(byte_count, (call.bytes_to_device, call.bytes_to_host))
            rows.append((call.line, call.name, call.where, str(call.count), *times, *moved, call.reason))  # type: ignore[arg-type]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        layout = "  ".join(f"{{:{side}{width}}}" for side, width in zip("<<<>>>>><", widths, strict=True))
        return "\n".join(layout.format(*row).rstrip() for row in rows)


class _Watcher:
    """Times each call from the user's code into pandas, on the thread that is profiled."""

    def __init__(self, profile: Profile) -> None:
        self._profile, self._thread = profile, threading.get_ident()
        self._call: Call | None = None
        self._before, self._started, self._listed = Stats(), 0.0, list[Call]()

    def enter(self, frame: FrameType, *_: object) -> Any:
        is_pandas = str(frame.f_globals.get("__name__")).startswith("pandas.") or is_disguised(frame)
        if (
            self._call
            or not is_pandas
            or not frame.f_back
            or is_internal(frame.f_back)
            or frame.f_code.co_name == "<module>"
        ):
            return None
        self._call, self._listed = Call(line_of(frame.f_back), frame.f_code.co_qualname), []
        self._before, self._started = dataclasses.replace(session.thread_totals()), time.perf_counter()
        frame.f_trace_lines = False
        return self._leave

    def absorbs(self, call: Call) -> bool:
        """A download counts toward the call that brought it about."""
        if self._call is None or threading.get_ident() != self._thread:
            return False
        if call.reason != _NEEDS_THE_HOST:
            self._listed.append(call)
        return call.reason == _NEEDS_THE_HOST

    def _leave(self, _: FrameType, event: str, __: object) -> Any:
        if event == "return" and (call := self._call):
            self._call = None
            _measure(call, self._before, self._started)
            for name in ("seconds", *_AMOUNTS):
                setattr(call, name, getattr(call, name) - sum(getattr(each, name) for each in self._listed))
            if call.bytes_to_host > _FEW_BYTES or not (
                self._listed or session.thread_totals().plans > self._before.plans
            ):
                call.where, call.reason = "pandas", "it has no form on the device"
            method = call.name.rpartition(".")[2]  # a wrapper names its object's class, and not the one that defines it
            is_listed = any(each.name.rpartition(".")[2] == method for each in self._listed)
            if (call.seconds >= _LEAST_SECONDS and not is_listed) or call.bytes_to_host > _FEW_BYTES:
                self._profile.add(call)
        return self._leave


def byte_count(count: float) -> str:
    for unit in ("B", "kB", "MB"):
        if count < 1000:
            return f"{count:.0f} {unit}" if unit == "B" else f"{count:.1f} {unit}"
        count /= 1000
    return f"{count:.2f} GB"


def _callers() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame:
        if frame.f_globals.get("__name__") != "contextlib":
            yield frame
        frame = frame.f_back


def _origin() -> tuple[str, str, bool]:
    """The user's line, the function of pandas that it called, and whether a call is already being recorded."""
    entered = ""
    for frame in _callers():
        if not is_internal(frame):
            return line_of(frame), entered, False
        if frame.f_code.co_name == "_recorded_call":
            return "", "", True
        if not frame.f_globals["__name__"].startswith("headrace."):
            entered = frame.f_code.co_qualname
    return "", entered, False


def _measure(call: Call, before: Stats, started: float) -> None:
    call.seconds = time.perf_counter() - started
    for name in _AMOUNTS:
        setattr(call, name, getattr(session.thread_totals(), name) - getattr(before, name))


@contextlib.contextmanager
def record(call: Call) -> Iterator[Call]:
    before, started = dataclasses.replace(session.thread_totals()), time.perf_counter()
    try:
        yield call
    finally:
        _measure(call, before, started)
        for profile in profiles:
            profile.add(call)


def line_of(frame: FrameType) -> str:
    return f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}"


def users_line(frame: FrameType) -> str:
    while is_internal(frame) and frame.f_back:
        frame = frame.f_back
    return line_of(frame)


def download() -> contextlib.AbstractContextManager[object]:
    """For a download that a call which is not recorded brings about."""
    line, entered, is_recorded = _origin() if profiles else ("", "", True)
    if is_recorded:
        return contextlib.nullcontext()
    return record(Call(line, entered or "a result", "pandas", _NEEDS_THE_HOST))
