"""Stopping a query, and showing its progress. Sources with no end stand in for long queries, so nothing is timed."""

import asyncio
import gc
import io
import os
import signal
import subprocess
import sys
import threading
import time
import types

import polars as pl
import pytest
from polars.io.plugins import register_io_source

import headrace as hr
from headrace import _contexts, _watch

c = pl.col
BATCH = pl.select(a=pl.int_range(10_000))

pytestmark = pytest.mark.filterwarnings("ignore::polars.exceptions.UnstableWarning")


class Source:
    """Gives batches until `is_done` holds."""

    def __init__(self, is_done=lambda: False):
        self.started, self.closed, self._is_done = threading.Event(), threading.Event(), is_done
        self.query = register_io_source(self._batches, schema=BATCH.schema).select(c("a").max())

    def _batches(self, *_):
        try:
            self.started.set()
            while not self._is_done():
                yield BATCH
        finally:
            self.closed.set()


INTERRUPTED = """
import os, signal, sys, threading, headrace, polars as pl
from polars.io.plugins import register_io_source

engine = headrace.Engine(device=sys.argv[1], device_limit="16MiB", raise_on_fail=False)
side = pl.select(a=pl.int_range(2_000_000)).lazy()
pairs, bits = side.join(side, how="cross"), pl.col("a") ^ pl.col("a_right")
endless = pairs.filter(bits == -1)
few = pl.select(a=pl.int_range(20_000)).lazy()
triples = few.join(few, how="cross").join(few, how="cross", suffix="_third")

few.sum().collect(engine=engine)  # Python can lose a signal that comes during an import

def stuck(*_):
    threading.Event().wait()
    yield

for run in (
    lambda: endless.collect(engine=engine),
    lambda: endless.sink_parquet("out.parquet", engine=engine),
    lambda: list(endless.collect_batches(engine=engine)),
    lambda: triples.select((bits ^ pl.col("a_third")).min()).map_batches(lambda frame: frame).collect(engine=engine),
    lambda: register_io_source(stuck, schema={"a": pl.Int64}).collect(engine=engine),
):
    try:
        threading.Timer(0.4, os.kill, [os.getpid(), signal.SIGINT]).start()
        run()
    except KeyboardInterrupt:
        print(engine.last_run, side.unique().select(pl.len()).collect(engine=engine).item())
"""


def test_ctrl_c_stops_a_query_and_the_next_has_its_memory(device, tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", INTERRUPTED, device],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background jobs ignore it
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert (done.stdout, done.stderr) == ("None 2000000\n" * 5, "")
    assert not list(tmp_path.iterdir())


KEYED = pl.select(a=pl.int_range(20_000)).select(key=c("a") % 7, value=c("a").hash())
PROBES = KEYED.head(3).sort("value").lazy()


def running_sums(rows):
    return rows.select(c("key").cum_sum().over("key", order_by="value"))


def latest_before(rows):
    return PROBES.join_asof(
        rows.select("key", value=pl.lit(0, pl.UInt64)), on="value", by="key", check_sortedness=False
    )


@pytest.mark.parametrize(
    ("build", "limit", "last_report"),
    [
        pytest.param(lambda rows: rows.sort("value"), "1GiB", 16, id="sort"),
        pytest.param(running_sums, "1GiB", 16, id="window"),
        pytest.param(running_sums, "1MiB", 40, id="spilled window"),
        pytest.param(latest_before, "1GiB", 16, id="as-of join"),
    ],
)
def test_ctrl_c_reaches_a_step_that_holds_all_its_input(monkeypatch, build, limit, last_report):
    """Reports are 50 ms apart, so a slower watcher hears of every chance to stop. Chunks alone give too few."""
    reports, reported = [], threading.Event()

    def proceed(*_):
        reports.append(1)
        reported.set()
        time.sleep(0.051)
        if len(reports) == last_report:
            raise KeyboardInterrupt
        return True

    def batches(*_):
        reported.wait(60)
        yield KEYED

    engine = hr.Engine(device="cpu", device_limit=limit, raise_on_fail=True)  # a GPU sorts so few rows in fewer kernels
    query = build(register_io_source(batches, schema=KEYED.schema))
    monkeypatch.setattr(_watch.Watch, "_proceed", proceed)
    with pytest.raises(KeyboardInterrupt):
        query.collect(engine=engine)
    monkeypatch.undo()
    assert query.collect(engine=engine).equals(build(KEYED.lazy()).collect())


def test_ctrl_c_stops_the_download_of_a_result(engine, monkeypatch):
    drain, outcomes = _contexts.Table.drain, []

    def proceed(*_):
        if outcomes:
            raise KeyboardInterrupt
        return True

    def interrupted_drain(table, names):
        time.sleep(0.051)  # a report is now due
        outcomes.append("started")
        stream = drain(table, names)
        outcomes.append("finished")
        return stream

    query = KEYED.lazy().filter(c("key") > 0)
    monkeypatch.setattr(_watch.Watch, "_proceed", proceed)
    monkeypatch.setattr(_contexts.Table, "drain", interrupted_drain)
    with pytest.raises(KeyboardInterrupt):
        query.collect(engine=engine)
    assert outcomes == ["started"]
    monkeypatch.undo()
    assert query.collect(engine=engine).equals(query.collect())


def test_cancelling_or_dropping_a_background_query_stops_it(engine):
    source = Source()
    handle = source.query.collect(engine=engine, background=True)
    assert source.started.wait(60)
    handle.cancel()
    assert source.closed.wait(60)
    with pytest.raises(pl.exceptions.ComputeError, match="interrupted"):
        handle.fetch_blocking()

    source = Source()
    handle = source.query.collect(engine=engine, background=True)
    assert source.started.wait(60)
    del handle
    gc.collect()
    assert source.closed.wait(60)


def test_a_timeout_stops_an_awaited_query(engine):
    source = Source()

    async def main():
        result = source.query.collect_async(engine=engine)
        await asyncio.to_thread(source.started.wait, 60)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(result, 0.01)
        assert await asyncio.to_thread(source.closed.wait, 60)

    asyncio.run(main())


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def run_watched(monkeypatch):
    """Runs a query that lasts until the core has reported on it twice."""
    reports, proceed = [], _watch.Watch._proceed
    monkeypatch.setattr(_watch, "_SECONDS_BEFORE_BAR", 0)
    monkeypatch.setattr(_watch.Watch, "_proceed", lambda *arguments: reports.append(1) or proceed(*arguments))
    return lambda engine: Source(lambda: len(reports) >= 2).query.collect(engine=engine)


def test_a_terminal_shows_a_bar_and_is_left_clean(engine, run_watched, monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    run_watched(engine)
    assert "rows read" in screen.getvalue()
    assert screen.getvalue().endswith("\r\x1b[K")
    assert "\n" not in screen.getvalue()


@pytest.mark.parametrize(("screen", "progress"), [(io.StringIO, None), (Terminal, False)])
def test_no_bar_in_a_pipe_or_when_turned_off(make_engine, run_watched, monkeypatch, screen, progress):
    monkeypatch.setattr(sys, "stderr", screen())
    run_watched(make_engine(progress=progress))
    assert not sys.stderr.getvalue()


def test_a_notebook_shows_a_bar(engine, run_watched, monkeypatch):
    ipython, shown = pytest.importorskip("IPython"), []
    handle = types.SimpleNamespace(update=lambda content, raw: shown.append(content))
    monkeypatch.setattr(ipython, "get_ipython", lambda: types.SimpleNamespace(kernel=None))
    monkeypatch.setattr("IPython.display.display", lambda *_, **__: handle)
    run_watched(engine)
    assert "<progress" in shown[0]["text/html"]
    assert shown[-1] == {"text/plain": ""}
