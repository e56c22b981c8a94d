"""Every public operation of Polars, with a few plain uses of each. They are found by inspection, so none is missed."""

import datetime as dt
import inspect
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import polars as pl
from polars.exceptions import PanicException

Use = pl.Expr | pl.LazyFrame
_Call = Callable[[Any], Use]  # takes a method

_TIMES = [dt.datetime(2024, 1, day, 12) for day in (1, 2, 4)]
TABLE = pl.DataFrame(
    {
        "int": [1, 2, 2],
        "float": [0.5, 0.25, None],
        "bool": [True, False, True],
        "text": ["1", "1", None],
        "day": ["2024-01-02"] * 3,
        "clock": ["12:30:00"] * 3,
        "bytes": [b"1", b"1", None],
        "time": _TIMES,
        "zoned": pl.Series(_TIMES).dt.replace_time_zone("Europe/London"),
        "span": [dt.timedelta(days=1)] * 3,
        "category": pl.Series(["1", "2", "1"], dtype=pl.Categorical),
        "ints": [[1, 2], [2, 1], [3, 3]],
        "texts": [["1"], ["2"], []],
        "bools": [[True], [False], []],
        "struct": [{"x": 1, "z": 2}] * 3,
    }
).with_columns(
    pl.col(name).list.gather([0, 0], null_on_oob=True).list.to_array(2).alias(f"two_{name}")
    for name in ("ints", "texts")
)

INT, FLOAT, BOOL, TEXT, TIME = map(pl.col, ("int", "float", "bool", "text", "time"))

_RECEIVERS = {
    "Expr": ("float", "int", "bool", "ints"),
    "str": ("text", "day", "clock"),
    "bin": ("bytes",),
    "dt": ("time", "zoned", "span"),
    "cat": ("category",),
    "list": ("ints", "texts", "bools"),
    "arr": ("two_ints", "two_texts"),
    "struct": ("struct",),
}

# For required parameters, by name. Any other takes 1.
_ARGUMENTS: dict[str, object] = {
    **dict.fromkeys(("pattern", "prefix", "suffix", "separator", "by", "literal"), "1"),
    **dict.fromkeys(("other", "others", "more_exprs", "exprs", "a", "b", "x", "y", "start", "end"), INT),
    **dict.fromkeys(("columns", "column", "names", "on", "index_column"), "int"),
    **dict.fromkeys(("every", "period", "half_life"), "1d"),
    **dict.fromkeys(("breaks", "quantiles", "intervals", "ranks"), (0.5,)),
    **dict.fromkeys(("indices", "dimensions"), (1,)),
    **dict.fromkeys(("predicate", "predicates", "condition"), BOOL),
    "function": lambda *values: values[0],
    "expr": pl.element().max(),
    "dtype": pl.Int32,
    "encoding": "hex",
    "format": "%F",
    "labels": False,
    "name": "x",
    "patterns": ["1"],
    "quantile": 0.5,
    "time": dt.time(1),
    "time_unit": "ms",
    "time_zone": "UTC",
    "window_size": 2,
}


def _call(*args: object, **options: object) -> _Call:
    return lambda method: method(*args, **options)


# Where that does not make a valid call, or makes one that does nothing.
_OTHER = TABLE.lazy().select("int", "time")
_CALLS: dict[str, _Call] = {
    "LazyFrame.bottom_k": _call(1, by="int"),
    "LazyFrame.cast": _call({"int": pl.Int8}),
    "LazyFrame.explode": _call("ints"),
    "LazyFrame.fill_null": _call(0),
    "LazyFrame.group_by": lambda method: method("int").len(),
    "LazyFrame.group_by_dynamic": lambda method: method("time", every="1d").agg(INT.sum()),
    "LazyFrame.join": _call(_OTHER, on="int"),
    "LazyFrame.join_asof": _call(_OTHER, on="time"),
    "LazyFrame.join_where": _call(_OTHER, pl.col("int_right") > INT),
    "LazyFrame.match_to_schema": _call({"int": pl.Int64}, extra_columns="ignore"),
    "LazyFrame.merge_sorted": lambda method: method(method.__self__, "int"),
    "LazyFrame.pivot": _call("int", [1, 2], index="time", values="float", aggregate_function="sum"),
    "LazyFrame.rename": _call({"int": "x"}),
    "LazyFrame.rolling": lambda method: method("time", period="1d").agg(INT.sum()),
    "LazyFrame.sort": _call("int"),
    "LazyFrame.sql": _call("select int + 1 from self"),
    "LazyFrame.top_k": _call(1, by="int"),
    "LazyFrame.unnest": _call("struct"),
    "LazyFrame.unpivot": _call(["int", "float"]),
    "LazyFrame.update": _call(_OTHER, on="int"),
    "LazyFrame.drop": _call("int"),
    "pl.concat": _call([_OTHER] * 2),
    "pl.union": _call([_OTHER] * 2),
    "pl.merge_sorted": _call([_OTHER] * 2, "int"),
    "pl.when": lambda method: method(BOOL).then(INT),
    "pl.concat_str": _call(TEXT, INT),
    "pl.format": _call("{}!", INT),
    "pl.sql_expr": _call("int + 1"),
    "pl.date": _call(INT, 1, 1),
    "pl.datetime": _call(INT, 1, 1),
    "pl.time": _call(INT),
    "pl.duration": _call(days=INT),
    "pl.quantile": _call("int", 0.5),
    "pl.nth": _call(0),
    "pl.map_batches": _call(["int"], lambda columns: columns[0], pl.Int64),
    "pl.map_groups": _call(["int"], lambda columns: columns[0], pl.Int64),
    **dict.fromkeys(("pl.all", "pl.any"), _call("bool")),
    **dict.fromkeys(("pl.all_horizontal", "pl.any_horizontal"), _call(BOOL, INT > 1)),
    **{f"pl.{kind}_horizontal": _call(INT, FLOAT) for kind in ("min", "max", "sum", "mean", "cum_sum")},
    **dict.fromkeys(("pl.coalesce", "pl.struct", "pl.concat_list", "pl.list"), _call(FLOAT, INT)),
    **dict.fromkeys(("pl.arange", "pl.int_range"), _call(0, pl.len())),
    "pl.repeat": _call(1, pl.len()),
    **dict.fromkeys(("pl.ones", "pl.zeros"), _call(pl.len())),
    **dict.fromkeys(("pl.date_range", "pl.datetime_range"), _call(TIME.min(), TIME.max())),
    **dict.fromkeys(("pl.date_ranges", "pl.datetime_ranges"), _call(TIME, TIME)),
    **dict.fromkeys(("pl.time_range", "pl.time_ranges"), _call(TIME.dt.time().min())),
    **dict.fromkeys(("pl.fold", "pl.cum_fold"), _call(0, lambda a, b: a + b, [INT, FLOAT])),
    **dict.fromkeys(("pl.reduce", "pl.cum_reduce"), _call(lambda a, b: a + b, [INT, FLOAT])),
    "pl.business_day_count": _call(TIME.dt.date(), TIME.dt.date()),
    "pl.int_ranges": _call(0, INT),
    "pl.linear_space": _call(0, INT.max(), 2),
    **{f"Expr.{name}_by": _call(by=TIME) for name in ("min", "max", "top_k", "bottom_k")},  # no ties
    **{f"Expr.{name}_by": _call(by=INT) for name in ("sort", "repeat", "interpolate")},
    **{
        f"Expr.rolling_{kind}_by": _call(TIME, "1m")
        for kind in ("min", "max", "sum", "mean", "median", "std", "var", "rank")
    },
    "Expr.rolling_quantile_by": _call(TIME, "1m", quantile=0.5),
    **{f"Expr.ewm_{kind}": _call(alpha=0.5) for kind in ("mean", "std", "var", "sum")},
    **{f"Expr.ewm_{kind}_by": _call(TIME, half_life="1d") for kind in ("mean", "sum")},
    "Expr.rolling": lambda method: method.__self__.sum().rolling("time", period="1d"),
    "Expr.over": lambda method: method.__self__.sum().over("int"),
    "Expr.clip": _call(0, 1),
    "Expr.fill_null": _call(0),
    "Expr.is_in": _call([1]),
    "Expr.item": lambda method: method.__self__.head(1).item(),
    "Expr.replace": _call(1, 2),
    "Expr.replace_strict": _call(1, 2, default=0),
    "Expr.reinterpret": _call(signed=False),
    "Expr.reshape": _call((-1, 1)),
    "Expr.gather_every": _call(2),
    "Expr.gather": _call([1, 0]),
    "str.replace": _call("1", "2"),
    "str.replace_all": _call("1", "2"),
    "str.replace_many": _call(["1"], ["2"]),
    "str.extract_groups": _call("(1)"),
    "str.json_path_match": _call("$"),
    "str.strptime": _call(pl.Date, "%F"),
    "str.to_date": _call("%F"),
    "str.to_datetime": _call("%F"),
    "str.to_time": _call("%T"),
    **dict.fromkeys(("str.decode", "bin.decode"), _call("hex", strict=False)),
    "dt.add_business_days": _call(1, roll="forward"),
    "dt.offset_by": _call("1mo"),
    "dt.to_string": _call("%F"),
    "dt.replace": _call(day=1),
    "list.filter": _call(pl.element() > 1),
    "list.gather": _call([0]),
    "list.to_array": _call(2),
    "list.to_struct": _call(fields=["a", "b"]),
    "list.item": _call(allow_empty=True),
    **{f"list.set_{kind}": _call("ints") for kind in ("union", "difference", "intersection", "symmetric_difference")},
    "struct.rename_fields": _call(["a", "b"]),
    "struct.drop": _call(["x"]),
    "pl.concat_arr": _call(INT, INT),
    "pl.date_diff": _call(TIME, TIME, "day"),
    "str.from_code_point": lambda _: INT.str.from_code_point(),
    "bin.get": _call(0),
    "bin.find_many": _call([b"1"]),
    "cat.to": lambda _: INT.cast(pl.UInt32).cat.to(pl.Enum(list("abc"))),
    "list.to_map": lambda _: pl.concat_list(pl.struct(key=INT, value=INT)).list.to_map(),
    "arr.dot": _call(pl.col("two_ints")),
    "arr.eval": _call(pl.element() + 1),
}

# They choose columns, or run, show or copy a query.
_NOT_OPERATIONS = {
    "LazyFrame": "clone|collect.*|describe|execute|explain|from_.*|lazy|pipe.*|profile|remote|serialize|show.*|sink_.*",
    "pl": "align_frames|col|collect.*|.*dtype.*|element|ex.*|escape_regex|field|select|set_random_seed|struct_with.*",
    "Expr": "exclude|pipe.*",
}


def _guess(method: Callable[..., Use]) -> Use:
    args: list[object] = []
    options = {}
    for name, parameter in inspect.signature(method).parameters.items():
        if parameter.default is parameter.empty and parameter.kind != parameter.VAR_KEYWORD:
            if parameter.kind == parameter.KEYWORD_ONLY:
                options[name] = _ARGUMENTS.get(name, 1)
            elif not name.startswith("more_") or not args:
                args.append(_ARGUMENTS.get(name, 1))
    return method(*args, **options)


def as_query(use: Use, table: pl.DataFrame = TABLE) -> pl.LazyFrame:
    return table.lazy().select(use) if isinstance(use, pl.Expr) else use


def _valid_uses(call: _Call, methods: list[Any], table: pl.DataFrame) -> Iterator[Use]:
    for method in methods:
        try:
            with warnings.catch_warnings(action="ignore"):
                as_query(use := call(method), table).collect(engine="in-memory")
        except (Exception, PanicException):
            continue
        yield use


def _owners() -> Iterator[tuple[str, list[Any], Sequence[str]]]:
    yield "LazyFrame", [TABLE.lazy().select("int", "float"), TABLE.lazy()], dir(pl.LazyFrame)
    yield "pl", [pl], pl.functions.__all__
    for space, columns in _RECEIVERS.items():
        owners = [pl.col(name) if space == "Expr" else getattr(pl.col(name), space) for name in columns]
        yield space, owners, dir(type(owners[0]))


def operations() -> dict[str, Callable[[pl.DataFrame], Iterator[Use]]]:
    """For each name, such as "str.slice", a maker of the uses that Polars can run on a table with TABLE's columns."""
    found: dict[str, Callable[[pl.DataFrame], Iterator[Use]]] = {}
    for space, owners, names in _owners():
        home = owners[0] if space == "pl" else type(owners[0])
        for name in names:
            if (
                name[0] != "_"
                and inspect.isfunction(getattr(home, name, None))
                and not re.fullmatch(_NOT_OPERATIONS.get(space, ""), name)
            ):
                call = _CALLS.get(f"{space}.{name}", _guess)
                found[f"{space}.{name}"] = partial(_valid_uses, call, [getattr(owner, name) for owner in owners])
    return found
