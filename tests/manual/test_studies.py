"""The Python examples run as scripts, and their queries give Polars' answers."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from device_arrays import taken

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def _beside_the_examples(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)


@pytest.fixture
def run_example(monkeypatch, capsys, device):
    def run(name):
        monkeypatch.setenv("HEADRACE_DEVICE", device)
        monkeypatch.setattr(sys, "argv", [name, "20000"])
        names = runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        assert f" s on {device}" in capsys.readouterr().out
        return names

    return run


def test_tick_bars(run_example, check):
    study = run_example("tick_bars.py")
    check(study["bars"](study["trades"]))
    assert check(study["markouts"](study["trades"], study["quotes"])).height == 20


def test_card_velocity(run_example, check):
    study = run_example("card_velocity.py")
    honest, stolen = check(study["alerts"](study["simulate"](20_000))).iter_rows(named=True)
    assert stolen["bursts"] > stolen["payments"] / 2
    assert honest["bursts"] < honest["payments"] / 1000


def test_csv_to_delta(run_example, check, tmp_path):
    pytest.importorskip("deltalake")
    job = run_example("csv_to_delta.py")
    job["write_orders"](tmp_path, 20_000)
    orders = check(job["cleaned"](tmp_path), ordered=False)
    assert (orders["month"].n_unique(), set(orders["country"])) == (6, {"DE", "FR", "GB"})


def _matrix_of(query, engine):
    matrix = query.execute(engine=engine).to_matrix(pl.Float32)
    np.testing.assert_allclose(taken(matrix), query.collect().cast(pl.Float32).to_numpy(), rtol=1e-5, atol=1e-5)
    return matrix


def test_features_of_ticks(engine, tmp_path):
    study = runpy.run_path(str(EXAMPLES / "ticks_to_torch.py"))
    study["write_ticks"](tmp_path, 20_000)
    assert _matrix_of(study["features"](tmp_path), engine).shape > (5000, 9)


def test_features_of_payments(engine, tmp_path):
    study = runpy.run_path(str(EXAMPLES / "payments_to_xgboost.py"))
    study["write_payments"](tmp_path, 20_000)
    assert _matrix_of(study["features"](tmp_path), engine).shape == (20_000, 7)


@pytest.mark.parametrize(
    ("name", "library", "last_words"),
    [
        ("ticks_to_torch.py", "torch", r"step 200: loss 0\."),
        ("payments_to_xgboost.py", "xgboost", r"\[20\].*auc:0\.[89]"),
    ],
)
def test_a_model_learns(monkeypatch, capsys, device, name, library, last_words):
    module = pytest.importorskip(library)
    if library == "xgboost" and device != "cpu" and not module.build_info()["USE_CUDA"]:
        pytest.skip("this is xgboost-cpu, which takes no array on a GPU")
    monkeypatch.setenv("HEADRACE_DEVICE", device)
    monkeypatch.setattr(sys, "argv", [name, "20000"])
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    assert re.search(last_words, capsys.readouterr().out)
