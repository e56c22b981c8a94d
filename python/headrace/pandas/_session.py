"""The state of the installed accelerator: its settings, its device and its totals."""

import dataclasses
import os
import threading
import warnings
from typing import NoReturn

from headrace._contexts import CoreContext, shared_context
from headrace._errors import DeviceError, UnsupportedError
from headrace._options import Options

_MIN_ROWS = 100_000  # pandas finishes most calls on fewer rows before a GPU would have started
NEVER = 2**63  # more rows than any frame has


@dataclasses.dataclass(slots=True)
class Stats:
    """Totals for the process. Hashing is how a column that may have been written is compared with its mirror."""

    device_calls: int = 0
    host_calls: int = 0
    bytes_to_device: int = 0
    bytes_to_host: int = 0
    bytes_hashed: int = 0
    seconds_hashing: float = 0.0
    plans: int = 0  # that the device has run


class _Session:
    def __init__(self) -> None:
        self.totals = Stats()
        self.min_rows = NEVER
        self.weighs_costs = False
        self.sync = "background"
        self.options: Options | None = None
        self._context: CoreContext | None = None
        self._lock = threading.Lock()
        self._threads = threading.local()
        self._process = os.getpid()

    def start(self, options: Options, min_rows: int | None, sync: str) -> None:
        self.options, self.sync, self.weighs_costs = options, sync, min_rows is None
        self.min_rows = _MIN_ROWS if min_rows is None else min_rows

    def stop(self) -> None:
        self.options, self._context, self.min_rows = None, None, NEVER

    def give_up(self, problem: str) -> None:
        """From now on every call is plain pandas."""
        self.min_rows = NEVER
        advice = "`headrace info` shows what is missing and what to install"
        warnings.warn(f"Headrace {problem}. pandas runs on the CPU; {advice}.", stacklevel=2)

    @property
    def is_forked(self) -> bool:
        """A child has neither the core's threads nor the device, so it must not call the core."""
        return self._process != os.getpid()

    def forget_parent(self) -> None:
        self._lock, self.min_rows = threading.Lock(), NEVER
        if self._context is None:
            self._process = os.getpid()

    @property
    def context(self) -> CoreContext:
        """The device is opened by the first large frame, so a script that has none never starts CUDA."""
        if self._context is None:
            with self._lock:
                self._context = self._context or self._open()
        return self._context

    def _open(self) -> CoreContext:
        if self.options is None or self.min_rows == NEVER:
            decline("the accelerator is off")
        device = self.options.device
        try:
            return shared_context(self.options.for_device("cuda" if device == "auto" else device))
        except DeviceError as error:
            self.give_up(f"found no usable {'GPU' if device == 'auto' else device}: {error}")
            decline("there is no usable device")

    def thread_totals(self) -> Stats:
        """What the calling thread has moved and hashed."""
        totals: Stats = vars(self._threads).setdefault("totals", Stats())
        return totals

    def count(self, **amounts: float) -> None:
        with self._lock:
            for totals in (self.totals, self.thread_totals()):
                for name, amount in amounts.items():
                    setattr(totals, name, getattr(totals, name) + amount)


session = _Session()


def decline(reason: str) -> NoReturn:
    """Leaves the current call to pandas."""
    raise UnsupportedError(reason)


def require(condition: object, reason: str) -> None:
    if not condition:
        decline(reason)
