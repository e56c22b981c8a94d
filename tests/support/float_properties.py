"""Seeded floats on which rounding shows, and what must hold of their sums however the rows are divided."""

import math
from fractions import Fraction
from itertools import accumulate

import numpy as np
import polars as pl

c = pl.col
SEEDS = range(3)


def samples(seed, rows=3000, groups=7):
    random = np.random.default_rng(seed)
    key = random.integers(0, groups, rows)
    spread = random.lognormal(0, 6, rows)
    return {
        "key": key,
        "same": np.full(rows, round(random.uniform(0.1, 200), 2)),
        "flat": (random.random(groups) * 10.0 ** random.integers(-8, 12, groups))[key],
        "volume": np.where(random.random(rows) < 0.6, 0, spread),
        "flow": np.where(random.random(rows) < 0.3, 0, spread * random.choice([-1, 1], rows)),
        "netting": random.permutation(
            np.r_[spread[: rows // 3] * 1e3, spread[: rows // 3] * -1e3, [0.1] * (rows // 3)]
        ),
        "growth": np.where(random.random(rows) < 0.5, 1, 1 + random.random(rows) / 1000),
        "chance": np.where(random.random(rows) < 0.5, 1, random.random(rows)),
        "offset": 1e9 + random.random(rows) / 100,
    }


def exact_variance(values):
    exact = [Fraction(value) for value in values]
    mean = sum(exact) / len(exact)
    return float(sum((value - mean) ** 2 for value in exact) / (len(exact) - 1))


def exact_running_sum(values):
    return [float(total) for total in accumulate(map(Fraction, values))]


def assert_follows_its_terms(results, terms, neutral):
    """A running result of positive values, or a running sum."""
    steps, signs = np.sign(np.diff(results)), np.sign(np.asarray(terms)[1:] - neutral)
    assert ((steps == 0) | (steps == signs)).all()


def check_aggregates(scan, engine):
    """`scan` has the columns of `samples`."""
    data = scan.collect()
    summed = c("volume", "flow", "netting")
    for keys, constant in ((["key"], "flat"), ([], "same")):
        exprs = (
            c(constant).mean().alias("mean"),
            c(constant).var().alias("no_variance"),
            c("offset").var(),
            summed.sum(),
            c("flow").mean().alias("average"),
        )
        got = (scan.group_by(keys).agg(exprs) if keys else scan.select(exprs)).collect(engine=engine)
        parts = data.partition_by(keys, as_dict=True) if keys else {(): data}
        assert got.height == len(parts)
        for row in got.head(40).iter_rows(named=True):
            part = parts[tuple(row[key] for key in keys)]
            assert row["mean"] == part[constant][0]
            assert (row["volume"], row["flow"]) == (math.fsum(part["volume"]), math.fsum(part["flow"]))
            assert (
                abs(row["netting"] - math.fsum(part["netting"]))
                <= math.ulp(row["netting"]) + 1e-26 * part["netting"].abs().sum()
            )
            assert math.isclose(row["average"], math.fsum(part["flow"]) / part.height, rel_tol=3e-16)
            if part.height > 1:
                assert row["no_variance"] == 0
                assert math.isclose(row["offset"], exact_variance(part["offset"]), rel_tol=1e-9)


def check_running(scan, engine):
    data = scan.collect()
    running = c("volume", "flow").cum_sum(), c("growth", "chance").cum_prod()
    whole = scan.select(running).collect(engine=engine)
    grouped = scan.select("key", *(expr.over("key") for expr in running)).collect(engine=engine)
    for got, terms in ((whole, data), (grouped.filter(key=0), data.filter(key=0))):
        for name, neutral in {"volume": 0, "flow": 0, "growth": 1, "chance": 1}.items():
            assert_follows_its_terms(got[name].to_numpy(), terms[name], neutral)
        assert got["flow"].to_list() == exact_running_sum(terms["flow"])
        for name in ("growth", "chance"):
            np.testing.assert_allclose(got[name], terms[name].cum_prod(), rtol=1e-11, atol=1e-300)
