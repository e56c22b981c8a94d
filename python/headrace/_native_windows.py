"""The structs of headrace.h for windows, as-of joins and range joins."""

import ctypes
import enum
from ctypes import POINTER, c_bool, c_double, c_int, c_int32, c_int64, c_size_t, c_void_p

FRAME_START, FRAME_END = -(2**63), 2**63 - 1


class FrameKind(enum.IntEnum):
    ROWS, RANGE = range(2)


class WindowKind(enum.IntEnum):
    LEN, COUNT, SUM, PRODUCT, MEAN, VAR, COV, SKEW, KURTOSIS, QUANTILE, RANK_IN_FRAME = range(11)
    MIN, MAX, FIRST, LAST, EWM_MEAN, EWM_VAR, EWM_SUM, RANK_MIN, RANK_MAX, RANK_DENSE = range(11, 21)


class Interpolation(enum.IntEnum):
    NEAREST, LOWER, HIGHER, MIDPOINT, LINEAR, EQUIPROBABLE = range(6)


class AsofStrategy(enum.IntEnum):
    BACKWARD, FORWARD, NEAREST_FIRST, NEAREST_LAST = range(4)


class WindowFrame(ctypes.Structure):
    _fields_ = (
        ("kind", c_int),
        ("first", c_int64),
        ("last", c_int64),
        ("first_base", c_void_p),
        ("last_base", c_void_p),
        ("ends_at_row", c_bool),
    )


class WindowFunction(ctypes.Structure):
    _fields_ = (
        ("kind", c_int),
        ("input", c_void_p),
        ("other", c_void_p),
        ("frame", WindowFrame),
        ("min_count", c_int64),
        ("fraction", c_double),
        ("half_life", c_double),
        ("ddof", c_int32),
        ("interpolation", c_int),
        ("skips_nulls", c_bool),
        ("keeps_nans", c_bool),
        ("adjusts", c_bool),
        ("weights", POINTER(c_double)),
    )


class AsofJoin(ctypes.Structure):
    _fields_ = (
        ("strategy", c_int),
        ("left_on", c_void_p),
        ("right_on", c_void_p),
        ("left_keys", POINTER(c_void_p)),
        ("right_keys", POINTER(c_void_p)),
        ("key_count", c_size_t),
        ("tolerance", c_void_p),
        ("strict", c_bool),
        ("requires_order", c_bool),
    )


class Inequality(ctypes.Structure):
    _fields_ = (("low", c_void_p), ("high", c_void_p), ("or_equal", c_bool))


class RangeJoin(ctypes.Structure):
    _fields_ = (
        ("left_below", Inequality),
        ("right_below", Inequality),
        ("left_keys", POINTER(c_void_p)),
        ("right_keys", POINTER(c_void_p)),
        ("key_count", c_size_t),
    )
