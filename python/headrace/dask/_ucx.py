"""Where a worker may use UCX, which neither encrypts nor authenticates."""

import importlib.util
import logging
import socket
import time
from pathlib import Path

from headrace._errors import Error
from headrace._native import add_library_folder, add_library_folders
from headrace.dask._core import Network

_SECONDS_OF_PATIENCE = 60  # a worker may have to spill before it takes more rows
_SECONDS_BEFORE_ANOTHER_TRY = 600
_INTERFACES = Path("/sys/class/net")
_log = logging.getLogger("distributed.worker.headrace")


def devices_on(interface: Path) -> str:
    """UCX's names for a network interface, and for the RDMA port behind it."""
    adapters = sorted(interface.glob("device/infiniband/*"))
    ports = (f"{adapter.name}:{int((interface / 'dev_port').read_text()) + 1}" for adapter in adapters)
    return ",".join([interface.name, *ports])


def _devices_at(host: str) -> str | None:
    import psutil

    addresses = {found[4][0] for found in socket.getaddrinfo(host, None)}
    names = (name for name, own in psutil.net_if_addrs().items() if addresses & {each.address for each in own})
    return next((devices_on(_INTERFACES / name) for name in names), None)


def _host_of(address: str) -> str:
    from distributed.comm.addressing import get_address_host

    return get_address_host(address)


def open_network(devices: str | None) -> Network:
    """With no devices it stays in the host."""
    add_library_folders()
    if (wheel := importlib.util.find_spec("libucx")) and wheel.origin:
        add_library_folder(Path(wheel.origin).with_name("lib"))
    return Network(devices, _SECONDS_OF_PATIENCE)


class Ucx:
    """It uses the interface that Dask listens on. Under TLS, or any protocol but plain TCP, it stays in the host."""

    def __init__(self, address: str) -> None:
        self._host = _host_of(address)
        self._next_tries: dict[str, float] = {}
        self.network: Network | None = None
        try:
            self._devices = _devices_at(self._host) if address.startswith("tcp://") else None
            self.network = open_network(self._devices)
        except (Error, OSError) as error:
            _log.info("Rows go through Dask's messages: %s", error)

    def _place_of(self, peer: str) -> str:
        """A firewall stands before a whole host, and finding that out takes seconds."""
        return peer if (host := _host_of(peer)) == self._host else host

    def may_reach(self, peer: str) -> bool:
        place = self._place_of(peer)
        is_allowed = self.network is not None and (self._devices is not None or place == peer)
        return is_allowed and time.monotonic() >= self._next_tries.get(place, 0)

    def note_unreached(self, peer: str) -> None:
        _log.warning("UCX does not reach %s, so its rows go through Dask's messages for now", peer)
        self._next_tries[self._place_of(peer)] = time.monotonic() + _SECONDS_BEFORE_ANOTHER_TRY
