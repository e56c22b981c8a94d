"""Eight threads on one engine. `make threads` runs this under ThreadSanitizer."""

import random
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

import workload

pytestmark = pytest.mark.many_rows

THREADS = 8


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return [*workload.cases(tmp_path_factory.mktemp("workload")).values()]


@pytest.mark.parametrize("limits", [{}, {"device_limit": "8MiB", "host_limit": "64KiB"}], ids=["roomy", "spilling"])
def test_threads_share_an_engine(make_engine, cases, tmp_path, limits):
    engine = make_engine(spill_dir=tmp_path, target_partition_size=65536, **limits)

    def sort_more_than_the_limit():
        """The cases spill only if enough of them happen to overlap."""
        numbers = pl.select(n=pl.int_range(1_200_000))
        assert numbers.reverse().lazy().sort("n").collect(engine=engine).equals(numbers)
        return engine.last_run.bytes_spilled

    def work(seed):
        spilled = 0 if seed else sort_more_than_the_limit()
        for case in random.Random(seed).sample(cases, len(cases)) * 2:
            case.check(engine)
            spilled += engine.last_run.bytes_spilled
        return spilled

    with ThreadPoolExecutor(THREADS) as threads:
        assert any([*threads.map(work, range(THREADS))]) == bool(limits)
