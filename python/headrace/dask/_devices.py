"""Which device each worker takes, and how much memory it may use."""

import collections
import dataclasses
import functools
import os
import socket
from collections.abc import Sequence

from headrace._native import describe_system
from headrace._options import CoreOptions

# Dask spills, pauses and kills a worker as its process passes 70, 80 and 95% of its memory_limit.
_USABLE_SHARE, _INTERPRETER_BYTES, _LEAST_ROOM = 0.7, 256 << 20, 64 << 20
_GPU_PERCENT = 80


@functools.cache
def visible_gpus() -> tuple[str, ...]:
    """The UUID of each, by its number. Numbers say little: under Slurm, each worker sees its own card as the first."""
    return tuple(text.split()[-1] for name, found, text in describe_system() if found and name.startswith("GPU cuda:"))


@dataclasses.dataclass(frozen=True)
class Member:
    """What a worker says of itself."""

    address: str
    identity: str  # a worker that is started again at the same address has another
    machine: str
    gpus: tuple[str, ...]
    gpu: int | None  # the one that it took for an earlier query, and has its cache on


def this_member(address: str, identity: str, looks_for_gpus: bool, gpu: int | None) -> Member:
    return Member(address, identity, socket.gethostname(), visible_gpus() if looks_for_gpus else (), gpu)


@dataclasses.dataclass(frozen=True)
class Seat:
    """A worker's place in the cluster."""

    address: str
    identity: str
    device: str
    on_device: int  # how many workers, itself included
    on_machine: int


def _device_for(member: Member, asked: str, taken: collections.Counter[str]) -> tuple[str, str]:
    """Its name on that worker, and one that every worker would give it."""
    cards = {f"cuda:{number}": card for number, card in enumerate(member.gpus)}
    if cards and asked in ("auto", "cuda"):
        asked = min(cards, key=lambda name: (taken[cards[name]], name != f"cuda:{member.gpu}"))
    name = "cpu" if asked == "auto" else asked
    return name, cards.get(name, f"{name} of {member.machine}")


def assign_seats(members: Sequence[Member], device: str) -> list[Seat]:
    """Workers spread over the GPUs that they see. Those with the least choice go first."""
    taken: collections.Counter[str] = collections.Counter()
    devices: dict[Member, tuple[str, str]] = {}
    for member in sorted(members, key=lambda member: (len(member.gpus), member.gpu is None)):
        devices[member] = _device_for(member, device, taken)
        taken[devices[member][1]] += 1
    machines = collections.Counter(member.machine for member in members)
    return [Seat(m.address, m.identity, devices[m][0], taken[devices[m][1]], machines[m.machine]) for m in members]


def _at_most(given: str | None, most: int) -> str:
    from dask.utils import parse_bytes

    if given is None:
        return str(most)
    whole = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    try:
        wanted = float(given[:-1]) * whole / 100 if given.endswith("%") else parse_bytes(given)
    except ValueError:
        return given
    return given if wanted <= most else str(most)


def context_options(seat: Seat, given: CoreOptions, memory_limit: int | None, folder: str | None) -> CoreOptions:
    """`memory_limit` and `folder` are the Dask worker's. The CPU backend's device memory counts towards that limit."""
    options = dict(given)
    on_cpu = seat.device == "cpu"
    if folder:
        options.setdefault("spill_dir", folder)
    if memory_limit:
        room = max(int(_USABLE_SHARE * memory_limit) - _INTERPRETER_BYTES, _LEAST_ROOM)
        options["host_limit"] = _at_most(options.get("host_limit"), room * (3 if on_cpu else 6) // 10)
        if on_cpu:
            options["device_limit"] = _at_most(options.get("device_limit"), room * 4 // 10)
    elif seat.on_machine > 1:
        options.setdefault("host_limit", f"{25 / seat.on_machine:.3f}%")
    if seat.on_device > 1:
        options.setdefault("device_limit", f"{(25 if on_cpu else _GPU_PERCENT) / seat.on_device:.3f}%")
    return (("device", seat.device), *options.items())
