"""Each operator's place, rows and time, under the user's names for columns."""

import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from polars import col as c
from polars.testing import assert_frame_equal

import headrace as hr
from headrace.polars import _versions

TRADES = pl.select(number=pl.int_range(1000)).select(symbol=c("number") % 10, price=c("number") / 4, note=pl.lit("x"))
NAMES = pl.LazyFrame({"symbol": range(8), "name": list("aabbccdd")})
TOTALS = TRADES.lazy().filter(c("price") < 100).join(NAMES, on="symbol").group_by("name").agg(total=c("price").sum())
TOP = TOTALS.sort("total").head(3)


def rows_of(run, *words):
    (operator,) = [each for each in run.operators if all(word in each.name for word in words)]
    return operator.ran_on, operator.rows


@pytest.mark.parametrize("options", [{}, {"target_partition_size": 1024}])
def test_each_operator_gives_its_rows(make_engine, options):
    TOP.collect(engine=(engine := make_engine(**options)))
    run = engine.last_run
    assert rows_of(run, "read a frame", "price") == ("device", 1000)
    assert rows_of(run, "build a join table on symbol") == ("device", 8)
    assert rows_of(run, "group by name") == ("device", 4)
    assert rows_of(run, "keep the top 3 by total") == rows_of(run, "download") == ("device", 3)
    assert all(operator.seconds > 0 for operator in run.operators)
    assert sum(operator.seconds for operator in run.operators) < run.seconds


def test_explain_names_columns_as_the_user_did(engine):
    query = TRADES.lazy().rename({"price": "cost"}).with_columns(usual=c("cost").cum_max().over("symbol")).sort("usual")
    text = engine.explain(query.filter(c("usual") > c("cost").cum_min()))
    for words in (
        "of cost",
        "over symbol",
        "sort by usual",
        "filter by usual, cost",
        "output symbol, cost, note, usual",
    ):
        assert words in text


def test_odd_names_keep_to_their_line(engine):
    name = "tab\tline\n<b>" + "é" * 40
    profile = engine.profile(pl.LazyFrame({name: [2, 1]}).sort(name))
    assert rows_of(profile.run, "sort by tab line <b>éé") == ("device", 2)
    assert "\N{REPLACEMENT CHARACTER}" not in repr(profile)
    assert "<b>" not in profile._repr_html_()


def test_a_profile_has_the_result_and_a_line_for_each_operator(engine):
    profile = engine.profile(TOP)
    assert_frame_equal(profile.result, TOP.collect())
    assert profile.run is engine.last_run
    heading, _, *lines, rest = str(profile).splitlines()
    assert f"on {engine.last_run.device}" in heading
    assert "plan the query" in rest
    for line, operator in zip(lines, profile.run.operators, strict=True):
        assert line.split()[:2] == ["device", f"{operator.rows:,}"]
        assert operator.name in line
        assert operator.name in profile._repr_html_()


@pytest.mark.skipif(not _versions.DESCRIBES_EXPRESSIONS, reason="only users' functions are islands")
def test_what_polars_runs_is_listed_as_its_own(make_engine):
    engine = make_engine(raise_on_fail=False)
    island = engine.profile(TRADES.lazy().filter(c("symbol") < 5).with_columns(c("symbol").hash()).sort("symbol")).run
    assert [(each.name, each.rows) for each in island.operators if each.ran_on == "polars"] == [("Hash", 500)]
    assert rows_of(engine.profile(TOTALS.map_batches(lambda rows: rows)).run, "the rest") == ("polars", 4)
    assert rows_of(engine.last_run, "group by name") == ("device", 4)
    assert rows_of(hr.Engine(device="auto").profile(TOP).run, "the whole query") == ("polars", 3)


def test_sinks_and_streams_have_operators(engine, tmp_path):
    TOTALS.sink_parquet(tmp_path / "totals.parquet", engine=engine)
    assert rows_of(engine.last_run, "group by name") == ("device", 4)
    list(TOP.collect_batches(engine=engine))
    assert rows_of(engine.last_run, "keep the top") == ("device", 3)


def test_a_profiler_gets_a_range_for_each_operator(device):
    listener = Path(__file__).parents[2] / "build/stand_in/libnvtx_listener.so.1"
    if not listener.exists():
        pytest.skip("it needs the C tests' build")
    query = f"pl.LazyFrame({{'a': [2, 1]}}).sort('a').collect(engine=hr.Engine(device={device!r}))"
    code = f"import polars as pl, headrace as hr; {query}"
    environment = os.environ | {"NVTX_INJECTION64_PATH": str(listener), "PYTHONPATH": os.pathsep.join(sys.path)}
    lines = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).splitlines()
    assert "push pipeline 1: sort by a" in lines
    assert lines[1::2] == ["pop"] * len(lines[::2])
