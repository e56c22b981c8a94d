"""The link between host and device, and the least time that a query's transfers can take on it."""

import ctypes
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from headrace import _native


@dataclass(frozen=True)
class Link:
    """Rates in bytes per second."""

    to_device: float
    to_host: float

    @classmethod
    def measure(cls, device: str, file: Path) -> "Link":
        rates = (ctypes.c_double * 2)()
        _native.check(_native._load().hr_private_link_rates, device.encode(), os.fsencode(file), rates)
        return cls(*rates)

    def floor_seconds(self, counters: Mapping[str, int]) -> float:
        return counters["bytes_to_device"] / self.to_device + counters["bytes_to_host"] / self.to_host
