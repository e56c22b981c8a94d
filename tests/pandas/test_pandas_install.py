"""Starting and stopping the accelerator, its profiler, and life with threads, forks and pickles."""

import copy
import json
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import headrace as hr
import headrace.pandas
from headrace import cli
from headrace.pandas import _queue
from headrace.pandas._profile import Profile
from pandas_checks import DEVICE, accelerated, assert_same

SCRIPT = """
import sys
import pandas as pd
import headrace.pandas

numbers = pd.Series([1.0, 2.0])
numbers.map(id)
print(__name__, sys.argv[1:], numbers.sum(), headrace.pandas.stats().device_calls, "polars" in sys.modules)
sys.exit(3)
"""


def python(*arguments, folder):
    settings = {"HEADRACE_DEVICE": DEVICE, "HEADRACE_PANDAS_MIN_ROWS": "0", "IPYTHONDIR": str(folder)}
    environment = os.environ | settings | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True)


def numbers():
    return pd.DataFrame({"key": np.arange(50) % 3, "value": np.arange(50.0)})


@pytest.mark.parametrize("target", [["--profile", "script.py"], ["-m", "script"]])
def test_a_script_runs_as_under_python(target, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = python("-m", "headrace.pandas", *target, "-m", "--profile", folder=tmp_path)
    assert (done.returncode, done.stdout) == (3, "__main__ ['-m', '--profile'] 3.0 1 False\n")
    # Any other call is listed too, if a busy machine makes it slow.
    report = [" ".join(line.split()) for line in done.stderr.splitlines() if "Series.map" in line or ".sum" in line]
    if "--profile" in target:
        assert report[0].startswith("script.py:7 Series.map pandas 1 ")
        assert report[0].endswith("0 B 0 B the function uses id")
        assert report[1].startswith("script.py:8 Series.sum device 1 ")
    else:
        assert not done.stderr


def test_the_ipython_extension_and_its_profiler(tmp_path):
    pytest.importorskip("IPython")
    cells = "%load_ext headrace.pandas", "%%headrace.pandas.profile\nimport pandas\npandas.Series([1.0]).sum()"
    code = f"import IPython; shell = IPython.InteractiveShell.instance(); [shell.run_cell(c) for c in {cells!r}]"
    assert "Series.sum device" in " ".join(python("-c", code, folder=tmp_path).stdout.split())


def test_uninstall_restores_pandas_and_leaves_objects_usable():
    owners = [pd, pd.DataFrame, pd.Series, pd.DataFrame.__base__, pd.Index, pd.api.typing.DataFrameGroupBy]
    before, frame = [dict(vars(owner)) for owner in owners], numbers()
    with accelerated():
        chosen, grouped, text = frame[frame.value > 9], frame.groupby("key").value, frame.key.astype("str").str
    assert [dict(vars(owner)) for owner in owners] == before
    assert "_headrace" not in vars(chosen)
    assert_same((chosen, grouped.sum(), text.len()), (frame[10:], frame.groupby("key").value.sum(), frame.key * 0 + 1))
    frame.iat[0, 1] = 5.0
    assert frame.value.sum() == 1230


def test_uninstall_ends_the_write_queue(monkeypatch):
    def is_running():
        return any(thread.name == "headrace-pandas-sync" for thread in threading.enumerate())

    monkeypatch.setattr(_queue, "_QUIET_SECONDS", 3600)  # so that the thread cannot end by itself
    column, text = pd.Series(np.zeros(50)), pd.Series(["a", "b"] * 25)
    with accelerated():
        column.sum(), text.count()
        column.iloc[0] = 1.0
        assert is_running()
    assert not is_running()
    column.iloc[0], text.iloc[0] = 2.0, None
    assert not is_running()


def test_small_frames_never_open_the_device():
    before = headrace.pandas.stats()
    headrace.pandas.install(hr.Engine(device="cuda:63"))
    try:
        assert numbers().value.sum() == 1225
    finally:
        headrace.pandas.uninstall()
    after = headrace.pandas.stats()
    assert (after.device_calls - before.device_calls, after.host_calls - before.host_calls) == (0, 1)


def test_no_device_warns_once_and_runs_pandas():
    headrace.pandas.install(hr.Engine(device="cuda:63"), min_rows=0)
    try:
        with pytest.warns(UserWarning, match="pandas runs on the CPU") as caught:
            assert [numbers().value.sum() for _ in range(2)] == [1225, 1225]
    finally:
        headrace.pandas.uninstall()
    assert len(caught) == 1


@pytest.mark.parametrize("version", ["2.3.3", "3.2.0"])
def test_an_untested_pandas_is_left_alone(version, monkeypatch):
    monkeypatch.setattr(pd, "__version__", version)
    original = pd.Series.sum
    with pytest.warns(UserWarning, match=version), accelerated():
        assert pd.Series.sum is original


@pytest.mark.parametrize("arguments", [{"min_rows": -1}, {"min_rows": "many"}, {"engine": "gpu"}])
def test_bad_settings_are_errors(arguments):
    with pytest.raises(hr.OptionError, match=next(iter(arguments))):
        headrace.pandas.install(**arguments)


def test_an_unknown_sync_mode_lists_the_valid_ones(monkeypatch):
    monkeypatch.setenv("HEADRACE_PANDAS_SYNC", "never")
    with pytest.raises(hr.OptionError, match="background, lazy, verify"):
        headrace.pandas.install()


def test_pickles_and_copies_hold_no_trace():
    frame = numbers()
    with accelerated():
        chosen = frame[frame.value > 9]
        pickled, copied = pickle.dumps((chosen, frame.groupby("key"))), copy.deepcopy(frame[frame.value > 9])
    assert b"headrace" not in pickled
    unpickled, grouped = pickle.loads(pickled)
    assert_same((unpickled, copied, grouped.sum()), (frame[10:], frame[10:], frame.groupby("key").sum()))


def test_threads_share_results_and_write_their_own_frames():
    def work(number):
        mine, totals = numbers(), []
        for row in range(20):
            mine.iat[row, 1] = number
            totals.append(mine.value.sum() == mine.value.iloc[:].to_numpy(copy=True).sum())
        return all(totals), shared.iat[number, 1], shared.value.sum()

    with accelerated(), ThreadPoolExecutor(4) as pool:
        shared = numbers() * 2
        assert list(pool.map(work, range(8))) == [(True, 2.0 * number, 2450.0) for number in range(8)]


def test_a_forked_child_has_every_result_and_runs_plain_pandas():
    def child():
        calls = headrace.pandas.stats().device_calls
        frame.iat[0, 1] = 1.0
        totals = doubled.value.sum(), frame.value.sum()
        headrace.pandas.uninstall()
        sys.exit(0 if totals == (2450, 1226) and headrace.pandas.stats().device_calls == calls else 1)

    with accelerated(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*fork")
        frame = numbers()
        doubled = frame * 2
        process = multiprocessing.get_context("fork").Process(target=child)
        process.start()
        process.join(60)
        process.kill()
        assert (process.exitcode, doubled.value.sum()) == (0, 2450)


def test_the_benchmark_checks_its_answers(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("HEADRACE_PANDAS_MIN_ROWS", "2000")
    (tmp_path / "unsteady.py").write_text("import os\nmake = lambda root, n: None\nrun = lambda root: [os.getpid()]")
    options = ["bench", "pandas", "--rows", "3000", "--device", DEVICE, "--repeats", "1", "--data", str(tmp_path)]
    assert cli.main([*options, "--scripts", "taxi_trips", "--json", str(tmp_path / "out.json")]) == 0
    assert json.loads((tmp_path / "out.json").read_text())["seconds"]["taxi_trips"].keys() == {"pandas", "headrace"}
    assert cli.main([*options, "--scripts", str(tmp_path / "unsteady.py")]) == 1
    assert "WRONG: unsteady differs" in capsys.readouterr().out


@pytest.mark.parametrize(("work", "row"), [("calls", "d.price.rank()"), ("small", "a loop over scalars")])
def test_the_benchmark_times_calls_and_small_data(work, row, tmp_path, capsys):
    options = [
        "--rows",
        "500",
        "--device",
        DEVICE,
        "--repeats",
        "1",
        "--data",
        str(tmp_path),
        "--scripts",
        "clickstream",
    ]
    assert cli.main(["bench", "pandas", "--work", work, *options]) == 0
    assert row in capsys.readouterr().out


def test_the_profiler_lists_a_call_that_is_not_wrapped(monkeypatch):
    monkeypatch.setattr("headrace.pandas._profile._LEAST_SECONDS", 0)
    frame = pd.DataFrame({"value": np.arange(200_000.0)})
    with accelerated(), Profile(of_every_call=True) as profile:
        (frame + 1).to_json()
    assert [(call.name, call.where, call.bytes_to_host) for call in profile.calls] == [
        ("DataFrame.__add__", "device", 0),
        ("NDFrame.to_json", "pandas", 1_600_000),
    ]


@pytest.mark.parametrize("flag", ["-c", "-"])
def test_the_launcher_takes_code(flag):
    code = "import pickle, sys, pandas\nclass Own: pass\npickle.dumps(Own())\n"
    code += "print(__name__, sys.argv, pandas.Series._headrace)"
    words = [flag, code] if flag == "-c" else [flag]
    command = [sys.executable, "-m", "headrace.pandas", *words, "--profile"]
    done = subprocess.run(command, input=code, capture_output=True, text=True, check=True)
    assert done.stdout == f"__main__ {[flag, '--profile']} None\n"
