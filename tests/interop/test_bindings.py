"""The structs, enums and functions that Python declares are those of the headers. The C compiler compares them."""

import ctypes
import enum
import importlib
import re
import subprocess
from pathlib import Path

import pytest

import headrace
from headrace import _native

ROOT = Path(__file__).parents[2]
HEADERS = '#include "headrace.h"\n#include "cluster/cluster.h"\n#include "interop/mirror/mirror.h"\n'
HEADERS += '#include "interop/device/capsules.h"\n'

STRUCTS = {
    "Aggregate": "hr_aggregate",
    "ArrayRequest": "hr_array_request",
    "ArrowArray": "struct ArrowArray",
    "ArrowArrayStream": "struct ArrowArrayStream",
    "ArrowReader": "hr_arrow_reader",
    "AsofJoin": "hr_asof_join",
    "ByteSource": "hr_byte_source",
    "Costs": "hr_costs",
    "Dlpack": "hr_dlpack",
    "Fetch": "hr_fetch",
    "FileList": "hr_file_list",
    "Inequality": "hr_inequality",
    "Island": "hr_island",
    "IslandCall": "hr_island_call",
    "Join": "hr_join",
    "Message": "hr_error",
    "Option": "hr_option",
    "Parcel": "hr_parcel",
    "ParquetOptions": "hr_parquet_options",
    "ParquetOutline": "hr_parquet_outline",
    "ParquetScan": "hr_parquet_scan",
    "Progress": "hr_progress",
    "RangeJoin": "hr_range_join",
    "ScanColumn": "hr_scan_column",
    "SortKey": "hr_sort_key",
    "Statistics": "hr_statistics",
    "Terms": "hr_terms",
    "TextLayout": "hr_text_layout",
    "TextScan": "hr_text_scan",
    "Type": "hr_type",
    "UnusualRecords": "hr_unusual_records",
    "Watcher": "hr_watcher",
    "WindowFrame": "hr_frame",
    "WindowFunction": "hr_window_function",
    "_Courier": "hr_courier",
    "_Image": "hr_mirror_image",
    "_Message": "hr_message",
    "_Pick": "hr_mirror_column",
    "_Text": "hr_message",
    "_Traffic": "hr_lane_traffic",
}

# What comes before a member's name in C.
ENUMS = {
    "AggregateKind": "HR_AGG_",
    "AsofStrategy": "HR_ASOF_",
    "CastMode": "HR_CAST_",
    "Compression": "HR_",
    "FrameKind": "HR_FRAME_",
    "Goal": "HR_",
    "Interpolation": "HR_QUANTILE_",
    "JoinKind": "HR_JOIN_",
    "JoinOrder": "HR_ORDER_",
    "Keep": "HR_KEEP_",
    "ResultUse": "HR_TO_",
    "ScanColumnKind": "HR_",
    "Sharing": "HR_",
    "Status": "HR_",
    "TypeId": "HR_",
    "WindowKind": "HR_WINDOW_",
}
SPELLED_OTHERWISE = {"HR_ORDER_NONE": "HR_ORDER_ANY"}

# A value of each class, as __builtin_classify_type tells them apart.
SAMPLES = {ctypes.c_double: "0.0", _native.Type: "(hr_type){0}"}


def _compiler(source, *options):
    command = ["cc", "-xc", "-D_GNU_SOURCE", f"-I{ROOT}/include", f"-I{ROOT}/src", *options, "-"]
    return subprocess.run(command, input=HEADERS + source, capture_output=True, text=True, check=False)


def _failures(checks):
    return _compiler("\n".join(checks), "-fsyntax-only").stderr


@pytest.fixture(scope="module")
def declarations():
    return " ".join(_compiler("", "-E", "-P").stdout.split())


@pytest.fixture(scope="module")
def modules():
    """All that declare anything, so that a new struct cannot be overlooked."""
    package = Path(headrace.__file__).parent
    files = [file for file in package.rglob("*.py") if re.search(r"Structure\)|IntEnum\)", file.read_text())]
    names = (".".join(file.relative_to(package.parent).with_suffix("").parts) for file in files)
    return [importlib.import_module(name) for name in names]


def _classes(modules, base):
    found = (each for module in modules for each in vars(module).values() if isinstance(each, type))
    return {each for each in found if issubclass(each, base) and each.__module__.startswith("headrace")}


def _names(text):
    """Of the fields or parameters that are declared there."""
    flat = re.sub(r"\[[^]]*]", "", re.sub(r"\(\*(\w+)\)\([^)]*\)", r" \1", text))
    return [name for name in re.findall(r"(\w+)\s*(?:[,;]|$)", flat) if name != "void"]


def _is_like(expression, kind):
    checks = [f"sizeof({expression}) == {ctypes.sizeof(kind)}"]
    if not issubclass(kind, ctypes.Array | ctypes.Structure | ctypes.c_bool) or kind in SAMPLES:
        is_pointer = kind in (ctypes.c_void_p, ctypes.c_char_p) or not issubclass(kind, ctypes._SimpleCData)
        sample = SAMPLES.get(kind, "(void *)0" if is_pointer else "0")
        checks.append(f"__builtin_classify_type({expression}) == __builtin_classify_type({sample})")
    return " && ".join(checks)


def _struct_checks(struct, name, declarations):
    pattern = rf"{name} \{{([^}}]*)}}" if " " in name else rf"\{{([^{{}}]*)}} {name};"
    yield f'_Static_assert(sizeof({name}) == {ctypes.sizeof(struct)}, "the size of {name}");'
    for field, (own, kind) in zip(_names(re.search(pattern, declarations)[1]), struct._fields_, strict=True):
        is_there = f"offsetof({name}, {field}) == {getattr(struct, own).offset}"
        yield f'_Static_assert({is_there} && {_is_like(f"(({name} *)0)->{field}", kind)}, "{name}.{field}");'


def test_structs(modules, declarations):
    structs = _classes(modules, ctypes.Structure)
    assert {struct.__name__ for struct in structs} == set(STRUCTS)
    assert not _failures(
        c for struct in structs for c in _struct_checks(struct, STRUCTS[struct.__name__], declarations)
    )


def test_a_wrong_struct_is_noticed(declarations):
    class Swapped(ctypes.Structure):
        _fields_ = (("descending", ctypes.c_bool), ("nulls_last", ctypes.c_bool), ("value", ctypes.c_void_p))

    assert "hr_sort_key.value" in _failures(_struct_checks(Swapped, "hr_sort_key", declarations))


def test_enums(modules):
    members = {
        ENUMS[kind.__name__] + each.name: each.value for kind in _classes(modules, enum.IntEnum) for each in kind
    }
    assert not _failures(
        f'_Static_assert({SPELLED_OTHERWISE.get(name, name)} == {value}, "{name}");' for name, value in members.items()
    )


@pytest.mark.usefixtures("modules")
def test_functions(declarations):
    from headrace.pandas._device import _SIGNATURES as OF_MIRRORS

    signatures = _native._SIGNATURES | {f"hr_private_mirror_{name}": types for name, types in OF_MIRRORS.items()}
    checks = []
    for name, (result, *arguments) in signatures.items():
        parameters = re.search(rf"\b{name}\((.*?)\);", declarations)[1]
        names = _names(parameters)
        call = f"{name}({', '.join(names)})"
        facts = [_is_like(*pair) for pair in zip(names, arguments, strict=True)]
        facts.append(_is_like(call, result) if result else f"__builtin_types_compatible_p(__typeof__({call}), void)")
        checks.append(f'void check_{name}({parameters}) {{ _Static_assert({" && ".join(facts)}, "{name}"); }}')
    assert not _failures(checks)
