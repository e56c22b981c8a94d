"""The PyCapsules of DLPack's and Arrow's protocols."""

import ctypes
import functools

from headrace import _native
from headrace._errors import OutOfMemoryError
from headrace._native import library

_new = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))


@functools.cache
def _lasting(name: bytes) -> bytes:
    """A capsule borrows its name, and may outlive this module."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(name))
    return name


def borrowing(address: int, name: bytes) -> object:
    return _new(address, _lasting(name), None)


def owning(address: int | None, name: bytes) -> object:
    """It frees what no consumer has taken."""
    return _new(address, _lasting(name), ctypes.cast(_native._load().hr_private_capsule_free, ctypes.c_void_p))


def for_arrow_struct(name: bytes) -> tuple[object, int]:
    """A capsule, and the address of the struct that is to be filled in."""
    if not (address := library.hr_private_capsule_room()):
        raise OutOfMemoryError("out of host memory")
    return owning(address, name), address
