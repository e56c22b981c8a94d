"""What outlasts a query: a fatal error of the GPU, a fork, the environment, a home that cannot be written."""

import os
from pathlib import Path

import pytest

import headrace as hr
from own_process import run_script

STAND_IN = Path(__file__).parents[2] / "build" / "stand_in"
PRELUDE = """
import os, sys, warnings, polars as pl, headrace as hr
query = pl.LazyFrame({"x": [1, 2, 3]}).select(pl.col("x").sum())
"""


def _run(script, **settings):
    return run_script(PRELUDE + script, **settings)


def _run_on_stand_in(script, **settings):
    """With the library of the C tests in place of the CUDA driver. It runs no kernel."""
    if not (STAND_IN / "libcuda.so.1").exists():
        pytest.skip("`make build` makes the stand-in driver along with the C tests")
    guard = """
import io, contextlib, headrace.cli
with contextlib.redirect_stdout(io.StringIO()) as system:
    headrace.cli.main(["info"])
assert "Stand-in" in system.getvalue()
if any("NVRTC" in line and "missing" in line for line in system.getvalue().splitlines()):
    sys.exit(print("no NVRTC"))
"""
    folders = f"{STAND_IN}:{os.environ.get('HEADRACE_LIBRARY_PATH', '')}"
    lines = _run(guard + script, HEADRACE_LIBRARY_PATH=folders, **settings)
    if lines == ["no NVRTC"]:
        pytest.skip("NVRTC is not installed")
    return lines


def test_after_a_fatal_error_polars_runs_the_queries():
    script = """
engine = hr.Engine(device="cuda")
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    for each in (engine, engine, hr.Engine(device="cuda:0", cache=False)):
        print(query.collect(engine=each).item(), each.last_run.device, each.last_run.fallback_reason)
print(*(warning.message for warning in caught), sep="\\n")
try:
    query.collect(engine=hr.Engine(device="cuda", raise_on_fail=True))
except hr.DeviceError as error:
    print(error)
print(query.collect(engine=hr.Engine(device="cpu", raise_on_fail=True)).item())
"""
    *runs, warning, error, on_cpu = _run_on_stand_in(script, STAND_IN_KERNELS_FAULT=1)
    assert [run.partition(",")[0] for run in runs] == ["6 None cuda:0 had a fatal error"] * 3
    assert "Polars runs the queries" in warning
    assert "A kernel faulted" in error
    assert on_cpu == "6"


FORK = """
engine = hr.Engine(device=os.environ["DEVICE"], raise_on_fail=True)
empty = pl.LazyFrame(schema={"x": pl.Int64})
(query if os.environ["DEVICE"] == "cpu" else empty).collect(engine=engine)
if (child := os.fork()) == 0:
    try:
        print(query.collect(engine=engine).item(), flush=True)
    except hr.DeviceError as error:
        print(error, flush=True)
    os._exit(0)
print(os.waitpid(child, 0)[1], empty.collect(engine=engine).height)
"""


def test_a_forked_child_opens_the_cpu_backend_again():
    assert _run(FORK, DEVICE="cpu") == ["6", "0 0"]


def test_a_forked_child_is_told_that_cuda_needs_spawn():
    in_child, in_parent = _run_on_stand_in(FORK, DEVICE="cuda")
    assert "start processes with the 'spawn' method" in in_child
    assert in_parent == "0 0"


def test_kernels_compile_with_no_home_to_keep_them_in(device, tmp_path):
    (home := tmp_path / "not a folder").touch()
    script = f"print(query.collect(engine=hr.Engine(device={device!r}, raise_on_fail=True, kernels='fused')).item())"
    assert _run(script, HOME=home, HEADRACE_CACHE_DIR=None, XDG_CACHE_HOME=None) == ["6"]


STALLED_COMPILER = """#!/bin/sh
[ "$1" = --version ] && exec echo stalled
until [ -e "$FOLDER/go" ]; do sleep 0.01; done
printf . >>"$FOLDER/starts"
exit 1
"""


def test_the_environment_may_change_while_kernels_compile(tmp_path):
    """Kernels queue up behind the first, and their compilers then start while a variable comes and goes."""
    (compiler := tmp_path / "cc").write_text(STALLED_COMPILER)
    compiler.chmod(0o700)
    (tmp_path / "starts").touch()
    script = """
engine = hr.Engine(device="cpu", raise_on_fail=True, kernels="auto")
rows = pl.select(x=pl.int_range(50_000)).lazy()
for width in [*range(1, 21)] * 2:
    rows.select((pl.col("x") + n).alias(str(n)) for n in range(width)).collect(engine=engine)
os.chdir(os.environ["FOLDER"])
os.mkdir("go")
while (starts := os.path.getsize("starts")) < 20:
    for _ in range(1000):
        os.environ["PASSING"] = "1"
        del os.environ["PASSING"]
print(starts)
"""
    assert _run(script, HEADRACE_CC=compiler, FOLDER=tmp_path, HEADRACE_WARP_MODE=None) == ["20"]


def test_the_setting_of_cudf_polars_chooses_managed_memory(monkeypatch):
    """Only the options are looked at: managed memory is never used on a real driver here."""
    monkeypatch.setenv("POLARS_GPU_ENABLE_CUDA_MANAGED_MEMORY", "1")
    assert "memory='managed'" in repr(hr.Engine(device="cpu"))
    assert "managed" not in repr(hr.Engine(device="cpu", memory="pool"))


def test_collecting_one_frame_again_and_again_keeps_no_copy_of_its_plan(device):
    """Polars holds this memory, so the library's own counts miss it. Kept copies would come to about 200 MiB."""
    script = f"""
engine = hr.Engine(device={device!r}, raise_on_fail=True)
wide = pl.LazyFrame({{"x": [1]}}).with_columns(pl.col("x").add(n).alias(str(n)) for n in range(300)).select("x")
for _ in range(2):
    assert all(wide.collect(engine=engine).item() == 1 for _ in range(250))
    print(int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE") >> 20)
"""
    before, after = map(int, _run(script))
    assert after - before < 25


@pytest.mark.parametrize("start", ["collect(engine=engine, background=True)", "collect_async(engine=engine)"])
def test_a_query_in_the_background_lets_python_exit(device, start):
    script = f"""
import asyncio, time
engine = hr.Engine(device={device!r}, raise_on_fail=True)
side = pl.select(a=pl.int_range(100_000)).lazy()
endless = side.join(side, how="cross").join(side, how="cross", suffix="_third")

async def main():
    global running
    running = endless.select((pl.col("a") ^ pl.col("a_right") ^ pl.col("a_third")).max()).{start}
    time.sleep(1)

asyncio.run(main())
print("left")
"""
    assert _run(script) == ["left"]
