"""DLPack and Arrow's device interface, out and in."""

import ctypes
import gc
import textwrap
from decimal import Decimal
from random import Random

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import headrace as hr
from device_arrays import taken, to_host, xp
from headrace import _capsules
from own_process import run_script
from random_nested import random_frame

c = pl.col
KINDS = [np.dtype(code) for code in ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"]]
on_the_cpu_backend = pytest.mark.skipif(xp is not np, reason="this consumer reads host memory")


@pytest.fixture(scope="module")
def engine(make_engine):
    return make_engine(target_partition_size="64KiB")


def numbers(kind, rows=9001):
    random = np.random.default_rng(kind.num)
    if kind.kind in "iu":
        return random.integers(np.iinfo(kind).min, np.iinfo(kind).max, rows, kind, endpoint=True)
    return random.random(rows) < 0.5 if kind.kind == "b" else random.normal(0, 1e9, rows).astype(kind)


def assert_same(got, want):
    np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_a_column_goes_in_and_out(engine, kind):
    values = numbers(kind)
    assert_same(taken(pl.LazyFrame({"a": 1, "v": values}).execute(engine=engine)["v"]), values)
    unaligned = np.frombuffer(b"\0" + values.tobytes(), kind, offset=1)
    for given in (values, unaligned, xp.asarray(values)):
        for part in (slice(None), slice(None, None, -3), slice(0)):
            result = engine.from_dlpack({"v": given[part]})
            assert_frame_equal(result.lazy().collect(engine=engine), pl.DataFrame({"v": values[part].copy()}))


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
@pytest.mark.parametrize("width", [1, 11, 50, 131])
def test_a_matrix_of_floats(engine, width, dtype):
    frame = pl.DataFrame({str(place): numbers(KINDS[place % len(KINDS)]) for place in range(width)})
    query = frame.lazy().with_columns(pl.when(pl.int_range(pl.len()) % 5 > 0).then(pl.nth(range(0, width, 3))))
    matrix = query.execute(engine=engine).to_matrix(dtype)
    assert (matrix.shape, engine.last_run.bytes_to_host < 1000) == (frame.shape, True)
    assert xp.from_dlpack(matrix).flags.c_contiguous
    assert_same(taken(matrix), query.collect().cast(dtype).to_numpy())


def test_a_matrix_is_cast_as_polars_casts(engine):
    frame = pl.DataFrame({"a": [1.9, -2.0], "b": [True, False], "c": [Decimal("7.00"), Decimal(300)], "d": [4, 5]})
    result = frame.lazy().execute(engine=engine)
    for dtype in (pl.Int16, pl.Float32):
        assert_same(taken(result.to_matrix(dtype)), frame.cast(dtype).to_numpy())
    with pytest.raises(pl.exceptions.InvalidOperationError, match="'c'"):
        result.to_matrix(pl.Int8)
    assert taken(frame.lazy().clear().execute(engine=engine).to_matrix()).shape == (0, 4)
    assert np.isnan(taken(frame.lazy().select("a", n=None).execute(engine=engine).to_matrix())[:, 1]).all()


def test_what_an_array_cannot_hold_is_named(engine):
    frame = pl.LazyFrame({"fine": [1, 2], "gap": [1.0, None], "text": "a"})
    result = frame.execute(engine=engine)
    for make in (lambda: result["gap"], lambda: frame.drop("text").execute(engine=engine).to_matrix(pl.Int64)):
        with pytest.raises(ValueError, match="'gap' has nulls"):
            make()
    for make in (lambda: result["text"], result.to_matrix):
        with pytest.raises(TypeError, match="'text' is String"):
            make()
    with pytest.raises(TypeError, match="not of Date"):
        result.to_matrix(pl.Date)
    with pytest.raises(pl.exceptions.ColumnNotFoundError, match="absent"):
        result["absent"]
    assert_same(taken(frame.drop_nulls().execute(engine=engine)["gap"]), np.ones(1))


@pytest.mark.parametrize(
    ("arrays", "error", "words"),
    [
        ({"a": np.ones((2, 2))}, ValueError, "'a' has 2 dimensions"),
        ({"a": np.ones(2), "b": np.ones(3)}, ValueError, "'b' has 3 rows, but 'a' has 2"),
        ({"a": np.ones(2, "c8")}, ValueError, "'a' is not of Booleans"),
        ({"a": [1, 2]}, TypeError, "'a' is a list"),
        ({}, ValueError, "no arrays"),
        (np.ones(2), TypeError, "takes a dict"),
    ],
)
def test_arrays_that_are_no_columns(engine, arrays, error, words):
    with pytest.raises(error, match=words):
        engine.from_dlpack(arrays)


def test_writes_on_either_side_change_no_answer(engine):
    given = xp.arange(50_000)
    result = engine.from_dlpack({"v": given})
    given[:] = 0
    xp.from_dlpack(result["v"])[:] = 0
    assert result.lazy().sum().collect(engine=engine).item() == sum(range(50_000))


class _Asking:
    """Passes other options to a producer than its consumer would."""

    def __init__(self, array, **options):
        self.__dlpack_device__ = array.__dlpack_device__
        self.__dlpack__ = lambda **_: array.__dlpack__(**options)


def test_the_options_of_the_protocol(engine):
    array = engine.from_dlpack({"v": np.arange(5)})["v"]
    shared, copied = xp.from_dlpack(array), xp.from_dlpack(_Asking(array, max_version=(1, 0), copy=True))
    shared[0] = 9
    assert (taken(_Asking(array))[0], to_host(copied)[0], np.from_dlpack(array, device="cpu")[0]) == (9, 0, 9)
    assert_same(taken(engine.from_dlpack({"v": _Asking(array)})["v"]), to_host(shared))
    with pytest.raises(BufferError, match="only to the host"):
        array.__dlpack__(dl_device=(2, 7))


def test_an_array_is_held_while_queries_spill_and_then_given_back(make_engine):
    engine, rows = make_engine(device_limit="8MiB"), pl.select(n=pl.int_range(700_000)).lazy()
    held = xp.from_dlpack(rows.execute(engine=engine)["n"])
    gc.collect()
    assert_frame_equal(rows.sort(-c("n")).collect(engine=engine), rows.reverse().collect())
    assert engine.last_run.bytes_spilled > 0
    assert engine.last_run.peak_device_bytes <= 8 << 20
    assert_same(to_host(held), np.arange(700_000))
    result = rows.execute(engine=engine)
    with pytest.raises(hr.OutOfMemoryError, match="other libraries"):
        result["n"]
    del held
    for options in ({}, {"max_version": (1, 1)}, {}):
        result["n"].__dlpack__(**options)  # nobody takes these
    result.__arrow_c_device_array__()
    result.__arrow_c_device_stream__()
    assert_same(taken(result["n"]), np.arange(700_000))


def test_arrays_outlive_their_engine_and_the_interpreter(device):
    script = f"""
        import gc, numpy as np, headrace as hr
        result = hr.Engine(device={device!r}, device_limit="9MiB").from_dlpack({{"v": np.arange(5)}})
        kept, untaken = np.from_dlpack(result["v"], device="cpu"), result["v"].__dlpack__()
        del result
        hr.Engine(device={device!r}).from_dlpack({{"v": kept}})
        gc.collect()
        print(kept.sum())
    """
    assert run_script(textwrap.dedent(script)) == ["10"]


def _events():
    return pl.select(i=pl.int_range(20_000)).with_columns(
        flag=pl.when(c("i") % 3 > 0).then(c("i") % 2 == 0),
        text=pl.format("long enough for the heap, {}", "i"),
        at=c("i").cast(pl.Datetime("us", "Europe/Paris")),
        plain=c("i").cast(pl.Datetime("ms")),
        price=c("i").cast(pl.Decimal(9, 2)),
        side=(c("i") % 2).cast(pl.String).cast(pl.Enum(["1", "0"])),
    )


def _batches_of(result):
    """PyArrow reads no device streams."""
    capsule = result.__arrow_c_device_stream__()
    stream = _capsules.pointer_in(capsule, b"arrow_device_array_stream")
    call = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    get_schema, get_next = map(call, (ctypes.c_void_p * 3).from_address(stream)[1:])
    while True:
        schema, array = (ctypes.c_void_p * 9)(), (ctypes.c_void_p * 16)()
        assert get_next(stream, array) == 0
        if not array[8]:
            return
        assert get_schema(stream, schema) == 0
        yield pa.RecordBatch._import_from_c_device(ctypes.addressof(array), ctypes.addressof(schema))


@on_the_cpu_backend
@pytest.mark.parametrize("rows", [0, 1, None])
@pytest.mark.parametrize("make", [_events, lambda: _events().with_columns(all=pl.concat_list(pl.struct("at", "text")))])
def test_arrow_takes_a_whole_result(engine, make, rows):
    frame = make().slice(0, rows)
    result, want = frame.lazy().execute(engine=engine), frame.cast({"side": pl.String})
    batch, batches = pa.record_batch(result), list(_batches_of(result))
    del result
    batch.validate(full=True)
    assert_frame_equal(pl.DataFrame(batch), want)
    assert_frame_equal(pl.DataFrame(pa.Table.from_batches(batches, batch.schema)), want)
    assert (len(batches) > 1) == (rows is None)


@on_the_cpu_backend
@pytest.mark.parametrize("seed", range(4))
def test_arrow_takes_nested_columns(make_engine, seed):
    frame = random_frame(Random(seed), 300)
    batch = pa.record_batch(frame.lazy().execute(engine=make_engine(target_partition_size=4096)))
    batch.validate(full=True)
    assert_frame_equal(pl.DataFrame(batch).cast(frame.schema), frame)


@on_the_cpu_backend
def test_a_stream_passes_more_than_the_device_holds(make_engine):
    result = pl.select(n=pl.int_range(1_000_000)).lazy().execute(engine=make_engine(device_limit="2MiB"))
    assert sum(batch["n"].sum().as_py() for batch in _batches_of(result)) == sum(range(1_000_000))
    with pytest.raises(hr.OutOfMemoryError):
        pa.record_batch(result)
