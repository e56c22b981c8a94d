"""The `headrace` command."""

import json
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import headrace as hr
from headrace import cli
from headrace.bench import _data, _overhead, _runners


def headrace(*arguments, **environment):
    paths = [str(Path(hr.__file__).parents[1]), *sys.path]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(paths), **environment}
    command = [sys.executable, "-m", "headrace", *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300, check=False)


@pytest.fixture
def bench(tmp_path, device):
    """bench(*arguments) runs two small joins, and returns the exit status and the saved results."""

    def run(*arguments):
        results = tmp_path / "results.json"
        command = ["bench", "join", "--rows=2000", "--queries=1,6", "--repeats=2", "--engines=polars,headrace"]
        status = cli.main([*command, f"--device={device}", f"--data={tmp_path}", f"--json={results}", *arguments])
        return status, json.loads(results.read_text()) if results.exists() else None

    return run


def test_bench_compares_device_limits(bench, tmp_path, capsys):
    large_join = ("--rows=40000", "--queries=10")  # which holds about 3 MB at once, if it may
    status, results = bench(*large_join, "--device-limit=default,1MiB", f"--plot={tmp_path / 'limits.svg'}")
    peaks = {
        limit: report["queries"]["10"]["headrace"]["counters"]["peak_device_bytes"]
        for limit, report in results["device_limits"].items()
    }
    assert status == 0
    assert list(peaks) == ["default", "1MiB"]
    assert 0 < peaks["1MiB"] <= 1 << 20 < peaks["default"]
    assert "x the time" in capsys.readouterr().out
    assert "1MiB" in (tmp_path / "limits.svg").read_text()


def test_bench_choice_sets_estimates_beside_times(tmp_path, device):
    options = [f"--device={device}", f"--data={tmp_path}", f"--json={tmp_path / 'results.json'}"]
    assert cli.main(["bench", "choice", "--rows=3000", "--plans=20", *options]) == 0
    plans = json.loads((tmp_path / "results.json").read_text())["plans"]
    assert len({plan.pop("plan") for plan in plans}) > 15
    assert all(0 < seconds < 60 for plan in plans for seconds in plan.values())


def test_info_lists_what_is_found_and_what_is_missing():
    process = headrace("info", CUDA_VISIBLE_DEVICES="")
    assert process.returncode == 0
    assert f"Polars {pl.__version__}" in process.stdout
    for word in ("NVRTC", "compiler", "UCX", "found", "missing"):
        assert word in process.stdout


def test_run_gives_a_script_its_arguments_its_folder_and_headrace(tmp_path, device):
    (tmp_path / "neighbour.py").write_text("VALUES = [1, 2, 3]")
    (tmp_path / "script.py").write_text(
        "import sys, neighbour, polars as pl\n"
        "engine = pl.GPUEngine(raise_on_fail=True)\n"
        "total = pl.LazyFrame({'x': neighbour.VALUES}).sum().collect(engine=engine).item()\n"
        "print(__name__, sys.argv[1:], total, engine.last_run.fallback_reason)\n"
        "sys.exit(7)\n"
    )
    process = headrace("run", tmp_path / "script.py", "--help", "x", HEADRACE_DEVICE=device)
    assert process.stdout == "__main__ ['--help', 'x'] 6 None\n", process.stderr
    assert process.returncode == 7


def test_run_takes_a_module_of_the_current_folder(tmp_path, monkeypatch):
    (tmp_path / "job").mkdir()
    (tmp_path / "job" / "__main__.py").write_text(
        "import sys, polars as pl\nprint(sys.argv[1:], pl.GPUEngine().last_run)"
    )
    monkeypatch.chdir(tmp_path)
    process = headrace("run", "-m", "job", "--", "-m")
    assert process.stdout == "['--', '-m'] None\n", process.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run absent.py", "no script at absent.py"),
        ("bench pdsh --scale 0", "expected a number"),
        ("bench pdsh --queries 3-1", "expected query numbers"),
        ("bench join --mode files,warm", "first-run,files,resident"),
        ("bench join --engines spark", "polars,duckdb,headrace"),
    ],
)
def test_bad_arguments_are_explained(capsys, arguments, message):
    with pytest.raises(SystemExit, match="2"):
        cli.main(arguments.split())
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("--queries=11", "from 1 to 10"),
        ("--answers=absent", "q1.parquet does not exist"),
        ("--plot=absent/chart.png", "folder does not exist"),
        ("--device-limit=plenty", "device_limit"),
    ],
)
def test_bench_stops_early_on_bad_settings(bench, capsys, argument, message):
    assert bench(argument) == (2, None)
    assert message in capsys.readouterr().err


def test_bench_counts_what_workers_shuffle(tmp_path, device):
    results = tmp_path / "results.json"
    options = ["--rows=20000", "--queries=10", "--repeats=1", "--engines=headrace", "--workers=2", f"--device={device}"]
    done = headrace("bench", "groupby", *options, f"--data={tmp_path}", f"--json={results}")
    assert done.returncode == 0, done.stderr
    (report,) = json.loads(results.read_text())["modes"].values()
    assert report["queries"]["10"]["headrace"]["counters"]["bytes_shuffled"] > 0


def test_bench_modes(bench, capsys):
    status, results = bench("--mode=files,resident,first-run", "--kernels=interpreted")
    assert status == 0
    assert capsys.readouterr().out.count("Every answer is right") == 3
    rates = results["link_bytes_per_second"]
    for mode, warm_ups, timed_passes in [("files", 1, 2), ("resident", 2, 1), ("first-run", 0, 1)]:
        report = results["modes"][mode]
        first = report["queries"]["1"]
        counters = first["headrace"]["counters"]
        assert len(first["headrace"]["times"]) == timed_passes
        assert len(first["headrace"]["warm_up_times"]) == warm_ups
        assert counters["kernels_compiled"] == 0
        assert (counters["bytes_read"] > 0) == (mode != "resident")
        floor = counters["bytes_to_device"] / rates["to_device"] + counters["bytes_to_host"] / rates["to_host"]
        assert first["floor_seconds"] == pytest.approx(floor)
        totals = report["total_seconds"]
        assert report["speedup"] == pytest.approx(totals["polars"] / totals["headrace"])


@pytest.mark.parametrize(
    ("suite", "queries"),
    [
        ("everyday --scale=0.001", 25),
        ("shapes --scale=0.001", 20),
        ("operations --rows=300", 400),
        ("pdsh --scale=0.001 --as-generated", 22),
    ],
)
def test_bench_suites_give_right_answers(tmp_path, device, suite, queries):
    options = [f"--device={device}", f"--data={tmp_path}", f"--json={tmp_path}/results", "--engines=headrace"]
    assert cli.main(["bench", *suite.split(), *options, "--repeats=1"]) == 0
    assert len(json.loads((tmp_path / "results").read_text())["modes"]["files"]["queries"]) >= queries


def test_bench_runs_cudf_polars_apart_and_without_managed_memory(bench, tmp_path, capsys):
    (tmp_path / "cudf_polars.py").write_text(
        "import os, polars as pl\n"
        "assert os.environ['POLARS_GPU_ENABLE_CUDA_MANAGED_MEMORY'] == '0'\n"
        "pl.GPUEngine = lambda executor: executor\n"
    )
    (python := tmp_path / "python").write_text(
        f'#!/bin/sh\nPYTHONPATH={tmp_path}:$PYTHONPATH exec {sys.executable} "$@"\n'
    )
    python.chmod(0o755)
    engines = "--engines=headrace,cudf-streaming,cudf-in-memory"
    status, results = bench(engines, f"--cudf-python={python}")
    assert status == 0
    assert results["modes"]["files"]["faster_peer"].startswith("cudf-")
    assert bench(engines, "--cudf-python=true")[0] == 1
    assert "its process, of true, has ended" in capsys.readouterr().out


def test_bench_measures_the_overhead(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(_overhead, "_IMPORTS", 1)
    monkeypatch.setattr(_overhead, "_QUERIES", 3)
    assert cli.main(["bench", "overhead", f"--json={tmp_path}/overhead.json"]) == 0
    results = json.loads((tmp_path / "overhead.json").read_text())
    assert results["import_seconds"] > 0
    assert {name: list(times) for name, times in results["query_seconds"].items()} == {
        "memory": ["polars", "headrace"],
        "Parquet": ["polars", "headrace"],
    }
    assert "10,000 rows" in capsys.readouterr().out


def test_bench_without_a_gpu_says_that_it_uses_the_cpu_backend(tmp_path):
    chart = tmp_path / "chart.svg"
    arguments = ["bench", "pdsh", "--scale=0.001", "--queries=6", "--repeats=1", "--data", tmp_path, "--plot", chart]
    process = headrace(*arguments, CUDA_VISIBLE_DEVICES="", HEADRACE_DEVICE="auto")
    assert process.returncode == 0, process.stderr
    assert "no usable GPU" in process.stderr
    assert "not GPU times" in process.stdout
    assert "Headrace (CPU backend)" in chart.read_text()


def test_a_wrong_answer_fails_the_run_but_not_the_other_queries(bench, tmp_path, capsys):
    answers = tmp_path / "answers"
    assert bench(f"--save-answers={answers}")[0] == 0
    assert bench(f"--answers={answers}", "--rows=3000")[0] == 2
    assert "q1.parquet is the answer for" in capsys.readouterr().err
    pl.read_parquet(answers / "q1.parquet").with_columns(pl.col("len") + 1).write_parquet(answers / "q1.parquet")
    status, results = bench(f"--answers={answers}")
    assert status == 1
    assert "query 1 wrong: len differs" in capsys.readouterr().out
    assert results["modes"]["files"]["queries"]["6"]["headrace"]["seconds"] > 0
    assert results["modes"]["files"]["speedup"] is None


def test_a_query_that_raises_is_reported(bench, monkeypatch):
    def decline(*_):
        raise hr.UnsupportedError("no joins today")

    monkeypatch.setattr(_runners, "_collect", decline)
    status, results = bench()
    assert status == 1
    assert [each["headrace"]["problem"] for each in results["modes"]["files"]["queries"].values()] == [
        "failed: UnsupportedError: no joins today"
    ] * 2


def test_interrupted_generation_resumes_where_it_stopped(tmp_path):
    written = []

    def write_part(index, folder):
        assert not list(folder.iterdir())
        (folder / "table.parquet").touch()
        written.append(index)
        if written.count(2) == 1 and index == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        _data.generate(tmp_path, 3, write_part)
    assert len(list(tmp_path.glob("part-*"))) == 2
    _data.generate(tmp_path, 3, write_part)
    _data.generate(tmp_path, 3, write_part)
    assert sorted(written) == [0, 1, 2, 2]
    assert len(list(tmp_path.glob("*/table.parquet"))) == 3
