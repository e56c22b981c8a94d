"""The Python examples run as scripts, and their queries give Polars' answers."""

import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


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
