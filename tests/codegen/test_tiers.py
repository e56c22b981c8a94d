"""Interpreted and fused kernels give the same bits, and nothing waits for a compiler."""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import row_wise_samples as samples
from own_process import run_script

pytestmark = pytest.mark.many_rows

ROWS = samples.table(0, 5000).lazy()
PRELUDE = """
import os, pathlib, time, polars as pl, headrace as hr
import row_wise_samples as samples
def make_engine(**options):
    return hr.Engine(device=os.environ["DEVICE"], raise_on_fail=True, **options)
query = pl.select(x=pl.int_range(100_000)).lazy().select((pl.col("x") * 3 % 7).sum())
"""


@pytest.fixture
def run(tmp_path):
    """Runs a script with default options and an empty kernel cache."""
    defaults = {"DEVICE": "cpu", "HEADRACE_KERNELS": None, "HEADRACE_CACHE_DIR": tmp_path / "cache"}
    return lambda script, **settings: run_script(PRELUDE + script, **defaults | settings)


def _assert_same_bits(make_engine, query):
    interpreted, fused = (query.collect(engine=make_engine(kernels=tier)) for tier in ("interpreted", "fused"))
    assert_frame_equal(samples.bits(interpreted), samples.bits(fused), check_exact=True)


@pytest.mark.parametrize("seed", range(6))
def test_random_expressions_give_the_same_bits(make_engine, seed):
    made = samples.expressions(seed, 20, exact=seed % 2)
    _assert_same_bits(make_engine, ROWS.filter(samples.Maker(seed).test(0)).select(made))


def test_library_functions_give_the_same_bits(make_engine):
    _assert_same_bits(make_engine, samples.table(1, 100_000).lazy().select(samples.maths()))


def test_more_live_values_than_shared_memory_holds(make_engine):
    terms = [pl.col("x") * number for number in range(1, 200)]
    _assert_same_bits(make_engine, ROWS.select(a=pl.sum_horizontal(terms), b=pl.sum_horizontal(terms[::-1])))


def test_the_tier_changes_in_the_middle_of_a_query(run, device, tmp_path):
    script = """
from polars.io.plugins import register_io_source
batch, made = samples.table(2, 20_000), samples.expressions(9, 20, exact=True)
expected = samples.bits(batch.lazy().select(made).collect(engine=make_engine(kernels="interpreted")))
engine = make_engine(target_partition_size=1 << 19)

def collect(batches):
    def read(columns, *_):
        return (each.select(columns or pl.all()) for each in batches)
    return samples.bits(register_io_source(read, schema=batch.schema).select(made).collect(engine=engine))

def until_it_is_fused():
    for _ in range(600):
        if any(path.is_file() for path in pathlib.Path(os.environ["HEADRACE_CACHE_DIR"]).rglob("*")):
            break
        yield batch
        time.sleep(0.05)
    time.sleep(0.5)
    yield from [batch] * 10

collect([batch.head(1)])
print(all(part.equals(expected) for part in collect(until_it_is_fused()).iter_slices(batch.height)))
"""
    assert run(script, DEVICE=device, HEADRACE_TRACE=tmp_path / "trace") == ["True"]
    last_query = (tmp_path / "trace").read_text().split(" query\n")[-2]
    launched = {line.split()[4] for line in last_query.splitlines() if line.split()[3:4] == ["kernel"]}
    assert any(name.startswith("hr_interpret") for name in launched)
    assert any("-" in name for name in launched), "a fused kernel's name ends with a hash"


def test_only_what_is_repeated_is_fused(run):
    script = """
engine = make_engine()
for _ in range(2):
    print(query.collect(engine=engine).item(), engine.last_run.kernels_compiled > 0)
"""
    assert run(script) == ["300001 False", "300001 True"]


def test_no_compiler_is_needed(run):
    script = """
engine = make_engine()
print({query.collect(engine=engine).item() for _ in range(20)})
try:
    query.collect(engine=make_engine(kernels="fused"))
except hr.DeviceError as error:
    print(error)
"""
    answers, error = run(script, PATH="", CC=None, HEADRACE_CC=None)
    assert answers == "{300001}"
    assert "needs a C compiler" in error


def test_a_process_ends_its_compiler_and_does_not_wait(run, tmp_path):
    (compiler := tmp_path / "slow").write_text(
        f'#!/bin/sh\n[ "$1" = --version ] && exec echo slow\necho $$ > {tmp_path}/id\nexec sleep 300\n'
    )
    compiler.chmod(0o755)
    (scratch := tmp_path / "scratch").mkdir()
    script = f"""
engine = make_engine()
while not os.path.exists("{tmp_path}/id") or not os.path.getsize("{tmp_path}/id"):
    assert query.collect(engine=engine).item() == 300001
time.sleep(0.1)
print(os.getpriority(os.PRIO_PROCESS, int(open("{tmp_path}/id").read())))
"""
    assert run(script, HEADRACE_CC=compiler, TMPDIR=scratch) == ["19"]
    assert not Path("/proc", (tmp_path / "id").read_text().strip()).exists()
    assert not any(scratch.iterdir())


def test_a_pipeline_too_long_for_a_compiler_is_interpreted(check, make_engine):
    fused = make_engine(kernels="fused")
    total = pl.sum_horizontal(pl.col("n") * factor % 1009 for factor in range(2, 1000))
    check(pl.LazyFrame({"n": range(100)}).select(total), engine=fused)
    assert fused.last_run.kernels_compiled == 0
