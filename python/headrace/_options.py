"""An engine's options, from its arguments and the environment. docs/options.md describes them."""

import dataclasses
import numbers
import os
from collections.abc import Mapping
from typing import Any

from headrace._errors import OptionError
from headrace._native import Option, array, check, library

CoreOptions = tuple[tuple[str, str], ...]

_SIZES = ("device_limit", "host_limit", "target_partition_size", "broadcast_limit")
_CORE_NAMES = ("device", "spill_dir", "memory", "cache", "decompress", "kernels", "join_strategy", *_SIZES)
_MEMORY_KINDS = ("pool", "managed")

NAMES = sorted(("raise_on_fail", "progress", "scheduler", *_CORE_NAMES))
_FLAGS = {"true": True, "1": True, "yes": True, "on": True, "false": False, "0": False, "no": False, "off": False}


def _flag(name: str, value: object) -> bool:
    flag = _FLAGS.get(str(value).lower())
    if flag is None:
        raise OptionError(f"{name}={value!r} is not valid; the values are True and False")
    return flag


def _text(name: str, value: object) -> str:
    if name == "cache":
        return str(_flag(name, value)).lower()
    if name == "spill_dir" and isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if name in _SIZES and isinstance(value, numbers.Real) and not isinstance(value, bool) and value % 1 == 0:
        return str(int(value))  # type: ignore[call-overload]
    if "\0" in str(value) or (name == "spill_dir" and not isinstance(value, str)):
        raise OptionError(f"{name}={value!r} is not valid")
    return str(value)  # the core knows which values are valid, and lists them


def _check_features(values: Mapping[str, Any]) -> None:
    if values.get("memory", "pool") not in _MEMORY_KINDS:
        raise OptionError(f"memory={values['memory']!r} is not valid; the values are 'pool' and 'managed'")
    scheduler = values.get("scheduler", "synchronous")
    if not (scheduler in ("synchronous", "distributed") or hasattr(scheduler, "nthreads")):
        valid = "a distributed.Client, 'distributed' for the current one, and 'synchronous'"
        raise OptionError(f"scheduler={scheduler!r} is not valid; the values are {valid}")


def core_array(options: CoreOptions) -> Any:
    return array(Option, [(name.encode(), os.fsencode(value)) for name, value in options])


@dataclasses.dataclass(frozen=True)
class Options:
    device: str
    raise_on_fail: bool
    others: CoreOptions  # what the core takes, besides the device
    scheduler: object = None
    progress: bool = dataclasses.field(default=True, kw_only=True)

    @classmethod
    def parse(cls, arguments: Mapping[str, Any]) -> "Options":
        """An argument that is None is left to the environment."""
        if unknown := [name for name in arguments if name not in NAMES]:
            raise OptionError(f"unknown option {unknown[0]!r}; the options are {', '.join(NAMES)}")
        values: dict[str, Any] = {name: text for name in NAMES if (text := os.environ.get(f"HEADRACE_{name.upper()}"))}
        values |= {name: value for name, value in arguments.items() if value is not None}
        if os.environ.get("POLARS_GPU_ENABLE_CUDA_MANAGED_MEMORY") == "1":  # as cudf-polars is told
            values.setdefault("memory", "managed")
        _check_features(values)
        if values.get("memory") == "pool":  # the default, so such engines share its context
            del values["memory"]
        core = {name: _text(name, values[name]) for name in _CORE_NAMES if name in values}
        device = core.pop("device", "auto")
        if device not in ("auto", "cpu", "cuda") and not device.startswith("cuda:"):
            raise OptionError(f"device={device!r} is not valid; the values are 'auto', 'cpu', 'cuda' and 'cuda:N'")
        raise_on_fail = _flag("raise_on_fail", values.get("raise_on_fail", False))
        progress = _flag("progress", values.get("progress", True))
        options = cls(device, raise_on_fail, tuple(core.items()), values.get("scheduler"), progress=progress)
        if core or ":" in device:
            checked = core_array(options.for_device("cuda" if device == "auto" else device))
            check(library.hr_options_check, checked, len(checked), invalid=OptionError)
        return options

    def for_device(self, device: str) -> CoreOptions:
        return (("device", device), *self.others)
