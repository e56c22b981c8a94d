"""Which device and cores each worker takes, and how much memory it may use."""

import collections
import dataclasses
import functools
import os
import socket
from collections.abc import Sequence
from pathlib import Path

from headrace._native import describe_system
from headrace._options import CoreOptions

# Dask spills, pauses and kills a worker as its process passes 70, 80 and 95% of its memory_limit.
_USABLE_SHARE, _INTERPRETER_BYTES, _LEAST_ROOM = 0.7, 256 << 20, 64 << 20
_GPU_PERCENT = 80


Cores = tuple[int, ...]
_PCI_DEVICES = Path("/sys/bus/pci/devices")


@functools.cache
def visible_gpus() -> dict[str, str]:
    """The PCI slot of each by its UUID, in the order of their numbers.

    Numbers say little: under Slurm, each worker sees its own card as the first.
    """
    cards = (
        text.replace(",", "").split()
        for name, found, text in describe_system()
        if found and name.startswith("GPU cuda:")
    )
    return {uuid: slot for *_, slot, uuid in cards}


def cores_near(slot: Path, allowed: Cores) -> Cores:
    """All that are allowed, where the system names none of them."""
    try:
        mask = int((slot / "local_cpus").read_text().replace(",", ""), 16)
    except OSError:
        return allowed
    return tuple(core for core in allowed if mask >> core & 1) or allowed


@dataclasses.dataclass(frozen=True)
class Member:
    """What a worker says of itself."""

    address: str
    identity: str  # a worker that is started again at the same address has another
    machine: str
    gpus: tuple[str, ...]
    gpu: int | None  # the one that it took for an earlier query, and has its cache on
    cores: Cores = ()
    near_gpus: tuple[Cores, ...] = ()  # those of its cores that are near each GPU


def this_member(address: str, identity: str, looks_for_gpus: bool, gpu: int | None) -> Member:
    cards, cores = visible_gpus() if looks_for_gpus else {}, tuple(sorted(os.sched_getaffinity(0)))
    near = tuple(cores_near(_PCI_DEVICES / slot, cores) for slot in cards.values())
    return Member(address, identity, socket.gethostname(), tuple(cards), gpu, cores, near)


@dataclasses.dataclass(frozen=True)
class Seat:
    """A worker's place in the cluster."""

    address: str
    identity: str
    device: str
    on_device: int  # how many workers, itself included
    on_machine: int
    cores: Cores


def _device_for(member: Member, asked: str, taken: collections.Counter[str]) -> tuple[str, str]:
    """Its name on that worker, and one that every worker would give it."""
    cards = {f"cuda:{number}": card for number, card in enumerate(member.gpus)}
    if cards and asked in ("auto", "cuda"):
        asked = min(cards, key=lambda name: (taken[cards[name]], name != f"cuda:{member.gpu}"))
    name = "cpu" if asked == "auto" else asked
    return name, cards.get(name, f"{name} of {member.machine}")


def _share_cores(devices: dict[Member, str]) -> dict[Member, Cores]:
    """Workers that want the same cores take turns at them, which gives each the same mix of sibling threads."""
    rivals: dict[tuple[str, Cores], list[Member]] = collections.defaultdict(list)
    for member, device in devices.items():
        near = {f"cuda:{number}": cores for number, cores in enumerate(member.near_gpus)}
        rivals[member.machine, near.get(device, member.cores)].append(member)
    return {
        member: cores[turn % len(cores) :: len(members)] if cores else ()
        for (_, cores), members in rivals.items()
        for turn, member in enumerate(sorted(members, key=lambda member: member.address))
    }


def assign_seats(members: Sequence[Member], device: str) -> list[Seat]:
    """Workers spread over the GPUs that they see. Those with the least choice go first."""
    taken: collections.Counter[str] = collections.Counter()
    devices: dict[Member, tuple[str, str]] = {}
    for member in sorted(members, key=lambda member: (len(member.gpus), member.gpu is None)):
        devices[member] = _device_for(member, device, taken)
        taken[devices[member][1]] += 1
    machines = collections.Counter(member.machine for member in members)
    cores = _share_cores({member: name for member, (name, _) in devices.items()})
    return [
        Seat(m.address, m.identity, devices[m][0], taken[devices[m][1]], machines[m.machine], cores[m]) for m in members
    ]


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
    if seat.cores:
        options["cores"] = ",".join(map(str, seat.cores))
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
