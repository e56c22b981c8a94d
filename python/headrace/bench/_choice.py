"""`headrace bench choice`: how often the estimates choose the slower of Polars and the device, on random plans."""

import argparse
import dataclasses
import json
import random
import time
from collections.abc import Callable

import polars as pl
from polars import col

import headrace as hr
from headrace import _choice
from headrace._contexts import Rival, estimate
from headrace.polars._prepared import prepare
from headrace.polars._query import Query

from ._data import generate_rows, label, random_amount, random_below, table_files
from ._runners import find_device

_SIZES = (1, 3, 10, 30)  # as divisors of the rows
_NUMBERS = pl.LazyFrame({"number": range(10_000)}, {"number": pl.Int32})
_KEYS = ("few", "some", "many", "word")
_LOSS_FACTOR, _LOSS_SECONDS = 1.2, 0.003
_LONG_SECONDS = 0.15  # a second run would change no verdict

Step = Callable[[pl.LazyFrame, random.Random], pl.LazyFrame]

_ROW_STEPS: dict[str, Step] = {
    "add": lambda rows, _: rows.with_columns(value=col("price") * col("size") + 1),
    "exp": lambda rows, _: rows.with_columns(price=(col("price") / 50).exp()),
    "filter": lambda rows, draw: rows.filter(col("some") < draw.choice([10, 1000, 9000])),
    "search": lambda rows, _: rows.filter(col("word").str.contains("[1-7]$")),
    "upper": lambda rows, _: rows.with_columns(col("word").str.to_uppercase()),
    "total": lambda rows, draw: rows.with_columns(col("size").cum_sum().over(draw.choice(_KEYS))),
    "mean": lambda rows, draw: rows.with_columns(col("price") - col("price").mean().over(draw.choice(_KEYS))),
    "join": lambda rows, draw: rows.join(_NUMBERS, left_on=draw.choice(_KEYS[:2]), right_on="number"),
}
_ENDINGS: dict[str, Step] = {
    "all": lambda rows, _: rows,
    "two": lambda rows, _: rows.select("price", "few"),
    "sum": lambda rows, _: rows.select(col("price", "size").sum()),
    "group": lambda rows, draw: rows.group_by(draw.choice(_KEYS)).agg(col("price").mean(), col("size").sum()),
    "unique": lambda rows, draw: rows.unique(draw.choice(_KEYS)),
    "sort": lambda rows, draw: rows.sort(draw.choice(_KEYS), "price"),
    "top": lambda rows, _: rows.sort("price").head(100),
}


@dataclasses.dataclass
class _Outcome:
    plan: str
    polars: float
    device: float
    polars_estimate: float
    device_estimate: float

    @property
    def is_lost(self) -> bool:
        chosen = self.device if self.device_estimate <= self.polars_estimate else self.polars
        best = min(self.polars, self.device)
        return chosen > max(_LOSS_FACTOR * best, best + _LOSS_SECONDS)


def _sources(arguments: argparse.Namespace) -> dict[str, pl.LazyFrame]:
    sources: dict[str, pl.LazyFrame] = {}
    for rows in (max(arguments.rows // size, 1) for size in _SIZES):
        keys = {"few": random_below(20, 1), "some": random_below(10_000, 2), "many": random_below(rows, 3)}
        rest = {"word": label(random_below(1000, 4), 6), "price": random_amount(5), "size": random_below(100, 6)}
        folder = arguments.data / f"choice-{rows}"
        generate_rows(folder, rows, "zstd", lambda numbers, own=keys | rest: {"rows": numbers.select(**own)})  # type: ignore[misc]
        scan = pl.scan_parquet(table_files(folder, ["rows"])["rows"])
        sources |= {f"{rows} in files": scan, f"{rows} in memory": scan.collect().lazy()}
    return sources


def _best_seconds(query: pl.LazyFrame, engine: object) -> float:
    def seconds() -> float:
        started = time.perf_counter()
        query.collect(engine=engine)  # type: ignore[call-overload]
        return time.perf_counter() - started

    first = seconds()
    return first if first > _LONG_SECONDS else min(first, seconds())


def _measure(sources: dict[str, pl.LazyFrame], seed: int, engine: hr.Engine) -> _Outcome:
    draw = random.Random(seed)
    source, steps = draw.choice(list(sources)), draw.sample(list(_ROW_STEPS), draw.randrange(4))
    query = sources[source]
    for name in (steps := [*steps, draw.choice(list(_ENDINGS))]):
        query = (_ROW_STEPS | _ENDINGS)[name](query, draw)
    with prepare(Query(query, pl.QueryOptFlags())) as plan:
        on_device, in_polars = estimate(None, plan.collected, Rival(_choice.rival_threads()))
    times = _best_seconds(query, "auto"), _best_seconds(query, engine)
    return _Outcome(f"{source}: {', '.join(steps)}", *times, in_polars, on_device)


def run(arguments: argparse.Namespace) -> int:
    device = find_device({"device": arguments.device})
    engine, sources = hr.Engine(device=device, raise_on_fail=True, cache=False), _sources(arguments)
    outcomes = []
    print(
        f"Milliseconds in Polars on {_choice.rival_threads()} threads, and on {device}; each as run, and as estimated"
    )
    for seed in range(arguments.seed, arguments.seed + arguments.plans):
        outcomes.append(each := _measure(sources, seed, engine))
        figures = (each.polars, each.polars_estimate, each.device, each.device_estimate)
        print(*(f"{seconds * 1e3:8.1f}" for seconds in figures), "lost" if each.is_lost else "    ", each.plan)
    lost = sum(each.is_lost for each in outcomes)
    print(f"The choice loses over 20% and 3 ms on {lost} of {len(outcomes)} plans.")
    if device == "cpu":
        print("These are not GPU times: the estimates are for a GPU, and the CPU backend is there for testing.")
    if arguments.json:
        document = {"suite": "choice", "device": device, "lost": lost, "plans": list(map(dataclasses.asdict, outcomes))}
        arguments.json.write_text(json.dumps(document, indent=1) + "\n")
    return 0
