"""Arrays on the device, to and from other libraries by DLPack."""

import ctypes
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

from headrace import _capsules
from headrace._contexts import CoreContext
from headrace._native import (
    ArrayRequest,
    Dlpack,
    Message,
    Sharing,
    Status,
    Type,
    array,
    check,
    library,
    raise_if_failed,
)

_HOST, _CUDA, _CUDA_MANAGED = 1, 2, 13  # DLPack's kinds of device
_DEFAULT_STREAM = 1
_VERSIONED, _UNVERSIONED = b"dltensor_versioned", b"dltensor"


class Array:
    """A copy of one column, or of several as a matrix, for `torch.from_dlpack`, `cupy.from_dlpack` and their like.

    Its consumers share its memory and may write to it. That memory is freed when this and they have all let go.
    """

    def __init__(
        self, device: str, table: ctypes.c_void_p, columns: Mapping[int, object], kind: Type, is_matrix: bool
    ) -> None:
        """`columns` has each one's name by its place in the table."""
        self._handle, self.device = ctypes.c_void_p(), device
        request = ArrayRequest(array(ctypes.c_size_t, list(columns)), len(columns), kind, is_matrix)
        with_nulls, message = ctypes.c_size_t(), Message()
        status = library.hr_table_to_array(table, request, *map(ctypes.byref, (self._handle, with_nulls, message)))
        if status == Status.CONVERSION:
            name = list(columns.values())[with_nulls.value]
            raise ValueError(
                f"the column {name!r} has nulls; fill them, or make a matrix of floats, where they are NaN"
            )
        raise_if_failed(status, message)
        weakref.finalize(self, library.hr_array_free, self._handle).atexit = False
        rows = int(library.hr_table_rows(table))
        self.shape: tuple[int, ...] = (rows, len(columns)) if is_matrix else (rows,)

    def __repr__(self) -> str:
        return f"<headrace.Array of shape {self.shape} on {self.device}>"

    def __reduce__(self) -> Any:
        raise TypeError("an Array is not copied or pickled; take it with from_dlpack first")

    def __dlpack_device__(self) -> tuple[int, int]:
        return (_HOST, 0) if self.device == "cpu" else (_CUDA, int(self.device.partition(":")[2]))

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """The array is finished, so it is ready for any stream."""
        sharing = Sharing.COPY_ARRAY if copy else Sharing.SHARE_ARRAY
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            if dl_device[0] != _HOST or copy is False:
                raise BufferError(f"the array is on {self.device}, and can be copied from there only to the host")
            sharing = Sharing.DOWNLOAD_ARRAY
        is_versioned, tensor = max_version is not None and max_version[0] >= 1, ctypes.c_void_p()
        check(library.hr_array_to_dlpack, self._handle, sharing, is_versioned, ctypes.byref(tensor))
        return _capsules.owning(tensor.value, _VERSIONED if is_versioned else _UNVERSIONED)


def _capsule_of(name: str, producer: Any) -> object:
    if not hasattr(producer, "__dlpack__"):
        raise TypeError(f"{name!r} is a {type(producer).__name__}, which has no __dlpack__")
    stream = {"stream": _DEFAULT_STREAM} if producer.__dlpack_device__()[0] in (_CUDA, _CUDA_MANAGED) else {}
    try:
        return producer.__dlpack__(**stream, max_version=(1, 0))
    except TypeError:  # the protocol has a consumer try again so, for a producer of before version 1
        return producer.__dlpack__(**stream)


def table_of(context: CoreContext, names: Sequence[str], producers: Sequence[object]) -> ctypes.c_void_p:
    """The capsules are only read, so each frees its own tensor."""
    capsules, columns = list(map(_capsule_of, names, producers)), []
    for name, capsule in zip(names, capsules, strict=True):
        if (kind := _capsules.name_of(capsule)) not in (_VERSIONED, _UNVERSIONED):
            raise TypeError(f"the __dlpack__ of {name!r} gave a capsule named {kind!r}")
        columns.append((name.encode(), _capsules.pointer_in(capsule, kind), kind == _VERSIONED))
    table = ctypes.c_void_p()
    check(
        library.hr_table_from_dlpack,
        context.handle,
        array(Dlpack, columns),
        len(columns),
        ctypes.byref(table),
        invalid=ValueError,
    )
    return table
