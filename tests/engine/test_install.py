import polars as pl
import pytest

import headrace as hr

QUERY = pl.LazyFrame({"a": [1, 2, 3]}).select(pl.col("a").sum())
DECLINED = pl.LazyFrame({"a": [1, 2, 3]}).select(pl.col("a").hash())


@pytest.fixture(autouse=True)
def _installed(monkeypatch, device):
    monkeypatch.setenv("HEADRACE_DEVICE", device)
    before = set(vars(pl.GPUEngine))
    hr.install()
    yield
    for name in set(vars(pl.GPUEngine)) - before:
        delattr(pl.GPUEngine, name)


def test_gpu_engine_means_headrace():
    engine = pl.GPUEngine(device=0, raise_on_fail=True, executor="streaming", executor_options={"cluster": "single"})
    assert QUERY.collect(engine=engine).item() == 6
    assert engine.last_run.kernels_launched > 0
    with pytest.raises(hr.UnsupportedError, match="hash"):
        DECLINED.collect(engine=engine)


def test_the_name_falls_back():
    assert DECLINED.collect(engine="gpu").equals(DECLINED.collect())


def test_the_name_and_the_affinity_mean_headrace(monkeypatch, tmp_path):
    monkeypatch.setenv("HEADRACE_RAISE_ON_FAIL", "true")
    assert pl.collect_all([QUERY], engine="gpu")[0].item() == 6
    with pytest.raises(hr.UnsupportedError):
        DECLINED.sink_csv(tmp_path / "out.csv", engine="gpu")
    with pl.Config(engine_affinity="gpu"):
        assert QUERY.collect().item() == 6
        with pytest.raises(hr.UnsupportedError):
            DECLINED.collect()


def test_unknown_settings_are_errors():
    with pytest.raises(hr.OptionError, match="devise"):
        QUERY.collect(engine=pl.GPUEngine(devise=0))
