"""The ctypes binding of src/cluster/cluster.h."""

import ctypes
import enum
import itertools
import weakref
from collections.abc import Callable, Sequence
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from typing import TYPE_CHECKING

from headrace import _native
from headrace._contexts import CoreContext
from headrace._native import COUNTERS, Message, Statistics, Status, array, check, library, raise_if_failed
from headrace._options import CoreOptions, core_array
from headrace._watch import Watch
from headrace.dask._failures import WorkerLostError

if TYPE_CHECKING:
    from headrace.dask._courier import Courier


class Goal(enum.IntEnum):
    RESULT_AT_HOME, RESULT_SPREAD, EXPLANATION = range(3)


class _Message(ctypes.Structure):
    _fields_ = (("address", c_void_p), ("size", c_size_t))

    def copy(self) -> bytes:
        return ctypes.string_at(self.address, self.size) if self.size else b""


class _Text(ctypes.Structure):
    """A message that is Python's."""

    _fields_ = (("bytes", c_char_p), ("size", c_size_t))


class Parcel(ctypes.Structure):
    _fields_ = (("address", c_void_p), ("size", c_int64))


class _Traffic(ctypes.Structure):
    _fields_ = (("bytes_shuffled", c_int64), ("bytes_by_ucx", c_int64), ("nanoseconds_shuffling", c_int64))


_MayUseUcx = ctypes.CFUNCTYPE(c_bool, c_void_p, c_size_t)
_Ask = ctypes.CFUNCTYPE(c_void_p, c_void_p, c_size_t, c_void_p, c_size_t)
_TakeReply = ctypes.CFUNCTYPE(c_bool, c_void_p, c_char_p, POINTER(Parcel))


class _Courier(ctypes.Structure):
    _fields_ = (("may_use_ucx", _MayUseUcx), ("ask", _Ask), ("take_reply", _TakeReply), ("data", c_void_p))


def _courier_of(courier: "Courier", failures: list[BaseException]) -> _Courier:
    def guarded(function: Callable[..., int]) -> Callable[..., int]:
        def call(_: int, *arguments: object) -> int:
            try:
                return 0 if failures else function(*arguments)
            except BaseException as failure:
                failures.append(failure)
                return 0

        return call

    def ask(peer: int, request: int, size: int) -> int:
        return ctypes.addressof(courier.ask(peer, ctypes.string_at(request, size)))

    def take_reply(trouble: bytes | None, reply: "ctypes._Pointer[Parcel]") -> bool:
        reply[0] = courier.take_reply(trouble.decode() if trouble else None)
        return True

    return _Courier(_MayUseUcx(guarded(courier.may_use_ucx)), _Ask(guarded(ask)), _TakeReply(guarded(take_reply)))


_P = c_void_p
_native._SIGNATURES.update(
    hr_coordinator_open=(c_int, _P, _P, c_size_t, _P, c_size_t, c_int, _P, _P),
    hr_coordinator_advance=(c_int, _P, _P, _P, _P, _P),
    hr_coordinator_shared_leaf=(_P, _P, c_size_t),
    hr_coordinator_explanation=(c_char_p, _P),
    hr_coordinator_close=(None, _P),
    hr_network_open=(c_int, c_char_p, ctypes.c_double, _P, _P),
    hr_network_close=(None, _P),
    hr_lane_open=(c_int, _P, _P, c_size_t, c_size_t, _P, _P),
    hr_lane_add_share=(c_int, _P, _P, _P, _P),
    hr_lane_work=(c_int, _P, _P, _P, _P, _P, _P, _P),
    hr_lane_result=(_P, _P),
    hr_lane_serve=(c_int, _P, c_char_p, c_size_t, _P, _P, _P),
    hr_lane_statistics=(None, _P, _P, _P),
    hr_lane_close=(None, _P),
)


class Coordinator:
    def __init__(self, context: CoreContext, joins: CoreOptions, plan: int, lane_count: int, goal: Goal) -> None:
        self.handle, self._lane_count = c_void_p(), lane_count
        options = core_array(joins)
        check(
            library.hr_coordinator_open,
            context.handle,
            options,
            len(options),
            plan,
            lane_count,
            goal,
            byref(self.handle),
        )
        self.close = weakref.finalize(self, library.hr_coordinator_close, self.handle)
        self.close.atexit = False

    def advance(self, reports: Sequence[bytes] | None) -> tuple[list[bytes], bool]:
        """Each lane's next orders, and whether they are the last."""
        orders, last = (_Message * self._lane_count)(), c_bool()
        texts = None if reports is None else array(_Text, [(report, len(report)) for report in reports])
        check(library.hr_coordinator_advance, self.handle, texts, orders, byref(last))
        return [message.copy() for message in orders], last.value

    def shared_leaves(self) -> list[int]:
        """The names of those that each lane needs a share of."""
        names = (library.hr_coordinator_shared_leaf(self.handle, index) for index in itertools.count())
        return list(itertools.takewhile(bool, names))

    def explanation(self) -> str:
        return str(library.hr_coordinator_explanation(self.handle).decode())


class Network:
    def __init__(self, devices: str | None, patience: float) -> None:
        self.handle = c_void_p()
        check(library.hr_network_open, devices.encode() if devices else None, patience, byref(self.handle))
        weakref.finalize(self, library.hr_network_close, self.handle).atexit = False


class Lane:
    """Owns all of the rows that a worker has for a plan. No thread may be using it when it is closed."""

    def __init__(self, context: CoreContext, network: Network | None, index: int, lane_count: int) -> None:
        self._handle, self._network = c_void_p(), network
        check(library.hr_lane_open, context.handle, network and network.handle, index, lane_count, byref(self._handle))
        self.close = weakref.finalize(self, library.hr_lane_close, self._handle)
        self.close.atexit = False

    def add_share(self, name: int, leaf: int) -> None:
        check(library.hr_lane_add_share, self._handle, name, leaf)

    def work(self, orders: bytes, courier: "Courier", watch: Watch, coordinator: Coordinator | None) -> bytes:
        """Gives the report."""
        failures: list[BaseException] = []
        report, calls = _Message(), _courier_of(courier, failures)
        home = coordinator.handle if coordinator else None
        try:
            with watch.watcher() as watcher:
                text = _Text(orders, len(orders))
                check(
                    library.hr_lane_work, self._handle, home, byref(text), byref(calls), byref(watcher), byref(report)
                )
        finally:
            if failures:
                raise failures.pop() from None
        return report.copy()

    def result(self) -> int | None:
        plan: int | None = library.hr_lane_result(self._handle)
        return plan

    def serve(self, request: bytes, watch: Watch, room: Parcel) -> Parcel:
        message = Message()
        with watch.watcher() as watcher:
            status = library.hr_lane_serve(
                self._handle, request, len(request), byref(watcher), byref(room), byref(message)
            )
        if status == Status.CANCELLED:
            raise WorkerLostError(f"a worker that asked for rows has not taken them: {message.text.decode()}")
        raise_if_failed(status, message)
        return room

    def counters(self) -> dict[str, int]:
        work, traffic = Statistics(), _Traffic()
        library.hr_lane_statistics(self._handle, byref(work), byref(traffic))
        moved = {field[0]: getattr(traffic, field[0]) for field in traffic._fields_}
        return {name: getattr(work, name) for name in COUNTERS} | moved
