"""Records where each call ran, why pandas ran it, and what it moved."""

import contextlib
import dataclasses
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from types import FrameType

from headrace.pandas._callers import is_internal
from headrace.pandas._session import session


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

profiles: list["Profile"] = []


class Profile:
    def __init__(self) -> None:
        self._calls: dict[tuple[str, ...], Call] = {}

    def __enter__(self) -> "Profile":
        profiles.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        profiles.remove(self)

    @property
    def calls(self) -> list[Call]:
        """Repeats of one call are added up."""
        return list(self._calls.values())

    def add(self, call: Call) -> None:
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


@contextlib.contextmanager
def record(call: Call) -> Iterator[Call]:
    before, started = dataclasses.replace(session.thread_totals()), time.perf_counter()
    try:
        yield call
    finally:
        call.seconds = time.perf_counter() - started
        for name in _AMOUNTS:
            setattr(call, name, getattr(session.thread_totals(), name) - getattr(before, name))
        for profile in profiles:
            profile.add(call)


def line_of(frame: FrameType) -> str:
    return f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}"


def download() -> contextlib.AbstractContextManager[object]:
    """For a download that a call which is not recorded brings about."""
    line, entered, is_recorded = _origin() if profiles else ("", "", True)
    if is_recorded:
        return contextlib.nullcontext()
    return record(Call(line, entered or "a result", "pandas", "it needs the result on the host"))
