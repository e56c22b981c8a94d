"""CSV and NDJSON files that the core parses. Tiny batches make records straddle every kind of boundary."""

import datetime as dt
import gzip
import json
import os
import random
import time

import polars as pl
import pyarrow as pa
import pytest
from polars import col
from polars.exceptions import PolarsError
from polars.io.plugins import register_io_source

SEEDS = range(int(os.environ.get("HEADRACE_TEST_SEEDS", "24")))
TEXTS = ["", "a", "NA", " x ", 'say "hi"', '"', "a,b;c|d\te", "two\nlines", "\r\n", "'", "#", "東京 and a longer text"]
FIELDS = {
    pl.Int64(): ["0", "-7", "+5", "007", "9223372036854775807"],
    pl.UInt8(): ["0", "255", "12"],
    pl.Float64(): ["1.5", "-0.0", "1e-320", "0.1234567890123456789", "inf", "NaN", ".5", "3"],
    pl.Float32(): ["0.1", "1.00000005960464477539062501", "-1e39"],
    pl.Boolean(): ["true", "False", "TRUE"],
    pl.String(): TEXTS,
    pl.Categorical(): TEXTS,
    pl.Enum(["b", "a"]): ["a", "b"],
    pl.Decimal(9, 2): ["1.25", "-3", "0.125", "1e2"],
    pl.Date(): ["2024-02-29", "0001-01-01"],
    pl.Time(): ["23:59:59", "01:02:03.456"],
    pl.Datetime("us"): ["2024-01-02T03:04:05", "1969-12-31T23:59:59.1234567"],
    pl.Datetime("ms", "UTC"): ["2024-01-02 03:04:05+01:30", "1969-12-31 23:59:59.5+00:00"],
}
ODD_FIELDS = [" 1", "1 ", "x", "1\r", "256", "2024-1-2", "1_0", "\udcff", "-", "1.5", '"a"b', "2023-02-29"]


@pytest.fixture(scope="module")
def engines(make_engine):
    return [make_engine(), make_engine(target_partition_size=2048), make_engine(target_partition_size=300)]


def random_options(rng):
    separator = rng.choice(",,;|\t")
    return {
        "separator": separator,
        "quote_char": rng.choice(['"', '"', "'", None]),
        "comment_prefix": rng.choice([None, "#", "//"]),
        "null_values": rng.choice([None, "NA", ["NA", "-7"], {"c0": "0"}]),
        "empty_string_is_null": rng.random() < 0.8,
        "decimal_comma": separator != "," and rng.random() < 0.4,
        "has_header": rng.random() < 0.8,
        rng.choice(["skip_lines", "skip_rows"]): rng.choice([0, 0, 2]),
    }


def random_field(rng, dtype, options, is_alone):
    nulls = ["NA", "NA" if dtype in (pl.Enum, pl.Time) else ""] if options["null_values"] == "NA" else []
    text, quote = rng.choice(FIELDS[dtype] + nulls), options["quote_char"]
    text = text.replace(".", ",") if options["decimal_comma"] and dtype.is_numeric() else text
    if quote:
        needs_quotes = set(text) & {quote, options["separator"], "\n", "#"} or (is_alone and not text)
        return quote + text.replace(quote, 2 * quote) + quote if needs_quotes or rng.random() < 0.2 else text
    return "".join(each for each in text if each not in ",;|\t\r\n" or dtype.is_numeric()) or "NA" * is_alone


def random_csv(rng, schema, options, rows, oddness=0):
    lines = ["a title"] * (options.get("skip_lines") or options.get("skip_rows") or 0)
    comments = [f"{options['comment_prefix']} a, note"] if options["comment_prefix"] else []
    lines += [*comments, options["separator"].join(schema)] * options["has_header"]
    for _ in range(rows):
        fields = [random_field(rng, dtype, options, len(schema) == 1) for dtype in schema.values()]
        if rng.random() < oddness:
            at = rng.randrange(len(fields))
            fields[at:] = rng.choice([[], [*fields[at:], "1"], *[[odd, *fields[at + 1 :]] for odd in ODD_FIELDS]])
        lines += [options["separator"].join(fields), *comments * (rng.random() < 0.1)]
    ending = rng.choice(["\n", "\r\n"])
    text = rng.choice(["", "\ufeff"]) + ending.join(lines) + rng.choice(["", ending])
    return text.encode(errors="surrogateescape")


def random_scan(rng, folder, oddness=0, **extra):
    options, dtypes = random_options(rng), [dtype for dtype in FIELDS if not (oddness and dtype.is_temporal())]
    schema = {f"c{at}": rng.choice(dtypes) for at in range(rng.randint(1, 6))}
    paths = [folder / f"{number}.csv" for number in range(rng.choice([1, 3]) if options["has_header"] else 1)]
    for path in paths:
        path.write_bytes(random_csv(rng, schema, options, rng.choice([1, 5, 120]), oddness))
    scan = pl.scan_csv(paths, schema=schema, **options, **extra)
    return scan if rng.random() < 0.5 else scan.select(rng.sample(list(schema), rng.randint(1, len(schema))))


@pytest.mark.parametrize("seed", SEEDS)
def test_csv(check, engines, tmp_path, seed):
    rng, engine = random.Random(seed), engines[seed % 3]
    scan = random_scan(rng, tmp_path)
    check(scan.with_row_index() if seed % 2 else scan, engine=engine, exact=True)
    is_left_to_polars = "stream" in engine.explain(scan)  # for its null values
    assert is_left_to_polars or engine.last_run.rows_read_by_polars == 0


def check_outcome(check, query, engine):
    try:
        query.collect()
    except PolarsError:  # of several faults, either may be met first
        with pytest.raises(PolarsError):
            query.collect(engine=engine)
    else:
        check(query, engine=engine, exact=True)


@pytest.mark.parametrize("seed", SEEDS)
def test_polars_reads_odd_records(check, engines, tmp_path, seed):
    rng = random.Random(seed)
    lenient = {"ignore_errors": seed % 4 > 0, "truncate_ragged_lines": seed % 4 > 0, "encoding": "utf8-lossy"}
    check_outcome(check, random_scan(rng, tmp_path, 0.03, **lenient if seed % 5 else {}), engines[seed % 3])


def test_only_an_odd_batch_goes_to_polars(check, engines, tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n" + "1,2\n" * 5000 + "3\n" + "1,2\n" * 5000)
    check(pl.scan_csv(tmp_path / "a.csv"), engine=engines[1])
    assert 0 < engines[1].last_run.rows_read_by_polars < 1000


def test_an_error_is_polars_own_and_names_the_file(engine, tmp_path):
    (tmp_path / "bad.csv").write_text("a\n" + "1\n" * 200 + "x\n")
    with pytest.raises(pl.exceptions.ComputeError, match=r"(?s)could not parse `x`.*bad\.csv"):
        pl.scan_csv(tmp_path / "bad.csv").collect(engine=engine)


@pytest.mark.parametrize("filler", ["plain, ", 'a "quoted" word\n', "no quotes at all\n", '"\n'])
def test_long_quoted_text(check, engines, tmp_path, filler):
    pl.DataFrame({"id": range(6), "text": [filler * (9000 + at) for at in range(6)]}).write_csv(tmp_path / "a.csv")
    for engine in engines:
        check(pl.scan_csv(tmp_path / "a.csv"), engine=engine)
    assert engines[0].last_run.rows_read_by_polars == 0


def test_a_stray_quote(check, engines, tmp_path):
    (tmp_path / "a.csv").write_text("id,item\n" + "1,disk\n" * 300 + '2,5" disk\n' + "3,tape\n" * 300)
    for engine in engines:
        check_outcome(check, pl.scan_csv(tmp_path / "a.csv"), engine)


def test_inferred_types_and_given_names(check, engine, tmp_path):
    frame = pl.DataFrame(
        {"a,b": [1, None], "": [0.5, 2.0], "when": [dt.datetime(2024, 1, 2, 3), None], "x": [True] * 2}
    )
    frame.write_csv(tmp_path / "a.csv")
    choices = {"try_parse_dates": True}, {"new_columns": list("pqrs")}, {"schema_overrides": {"a,b": pl.Float32}}
    for options in (*choices, {"infer_schema": False}, {"skip_rows_after_header": 1}):
        check(pl.scan_csv(tmp_path / "a.csv", **options).filter(pl.nth(1).is_not_null()))
        assert engine.last_run.rows_read_by_polars == 0


@pytest.mark.parametrize(
    "texts", [[b"b,a\n1,2\n"], [b"a,b\n1,2\n", b"b,a\n3,4\n"], [b"a,b\n1,2\n", b""], [gzip.compress(b"a,b\n1,2\n")]]
)
def test_files_that_polars_reads(check, engine, tmp_path, texts):
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.csv").write_bytes(text)
    check_outcome(check, pl.scan_csv(tmp_path / "*.csv", schema={"a": pl.Int8, "b": pl.Int8}), engine)


@pytest.mark.parametrize(("scan", "line"), [(pl.scan_csv, b"%s\n"), (pl.scan_ndjson, b'{"a":"%s"}\n')])
def test_bad_utf8_is_an_error(engine, tmp_path, scan, line):
    (tmp_path / "a").write_bytes(line % b"a" * 200 + line % b"\xff")
    with pytest.raises(pl.exceptions.ComputeError):
        scan(tmp_path / "a").collect(engine=engine)


def test_quotes_in_a_name(check, tmp_path):
    (tmp_path / "a.csv").write_text('"a","b"\n"1","2"\n')
    check(pl.scan_csv(tmp_path / "a.csv", separator=";"))


def test_many_columns_and_many_files(check, engine, tmp_path):
    wide = pl.DataFrame({f"c{at}": [at, None] for at in range(1000)})
    wide.write_csv(tmp_path / "wide.csv")
    wide.write_ndjson(tmp_path / "wide.json")
    for number in range(500):
        (tmp_path / f"{number:03}.txt").write_text("a" + f"\n{number}" * (number % 3))
    for scan in (
        pl.scan_csv(tmp_path / "wide.csv"),
        pl.scan_ndjson(tmp_path / "wide.json"),
        pl.scan_csv(tmp_path / "*.txt", schema={"a": pl.Int16}),
    ):
        check(scan)
        assert engine.last_run.rows_read_by_polars == 0
    assert engine.last_run.kernels_launched < 20


def test_a_file_may_grow_while_it_is_read(make_engine, tmp_path):
    (path := tmp_path / "log.csv").write_text("a\n" + "1\n" * 300_000)

    def append(batch):
        with path.open("a") as log:
            log.write("0\n")
        return batch

    engine = make_engine(raise_on_fail=False, target_partition_size="64KiB")
    query = pl.scan_csv(path).select(col("a").map_batches(append, pl.Int64, is_elementwise=True).sum())
    assert query.collect(engine=engine).item() == 300_000


LEAVES = {
    pl.Int64(): [0, -5, 2**63 - 1],
    pl.Float64(): [1, 0.1, -1e-320, 2**63],
    pl.Float32(): [0.1, 16777217],
    pl.Boolean(): [True, False],
    pl.String(): TEXTS,
    pl.Categorical(): TEXTS,
    pl.Null(): [None],
}


def random_dtype(rng, depth):
    if depth and rng.random() < 0.4:
        fields = {name: random_dtype(rng, depth - 1) for name in "xé"}
        return pl.Struct(fields) if rng.random() < 0.5 else pl.List(fields["x"])
    return rng.choice([dtype for dtype in LEAVES if depth == 2 or dtype != pl.Categorical])


def random_value(rng, dtype, oddness):
    if rng.random() < 0.1 + oddness:
        return rng.choice([1.5, "1", True, [1], {"x": 1}, 2**64]) if rng.random() < 5 * oddness else None
    if isinstance(dtype, pl.Struct):
        fields = rng.sample([*dtype.to_schema().items(), ("extra", pl.List(pl.String))], len(dtype.fields))
        return {name: random_value(rng, each, oddness) for name, each in fields}
    if isinstance(dtype, pl.List):
        return [random_value(rng, dtype.inner, oddness) for _ in range(rng.randrange(3))]
    return rng.choice(LEAVES[dtype])


@pytest.mark.parametrize("seed", SEEDS)
def test_ndjson(check, engines, tmp_path, seed):
    rng, engine, oddness = random.Random(seed), engines[seed % 3], 0.02 * (seed % 2)
    schema = {name: random_dtype(rng, 2) for name in "abc"}
    for number in range(2):
        rows = (random_value(rng, pl.Struct(schema), oddness) or {} for _ in range(rng.choice([1, 80])))
        lines = (json.dumps(row, ensure_ascii=rng.random() < 0.5) + rng.choice(["", "", "\r", "\n "]) for row in rows)
        (tmp_path / f"{number}.json").write_text("\n".join(lines))
    scan = pl.scan_ndjson(tmp_path / "*.json", schema=schema, ignore_errors=seed % 4 == 1)
    check_outcome(check, scan if seed % 5 else scan.select("c", "a"), engine)
    assert oddness or engine.last_run.rows_read_by_polars == 0


def _zstd(text):
    return pa.compress(text, "zstd", asbytes=True)


@pytest.mark.parametrize("pack", [gzip.compress, _zstd])
@pytest.mark.parametrize("kind", ["csv", "ndjson"])
def test_compressed_files(check, engines, tmp_path, pack, kind):
    rows = pl.DataFrame({"text": TEXTS * 300}).with_row_index()
    text = getattr(rows, f"write_{kind}")().encode()
    header = text[: text.index(b"\n") + 1]
    files = [pack(text), pack(text[:-1]), text, pack(text[:999]) + pack(text[999:]) + pack(b""), *[pack(header)] * 20]
    for number, stored in enumerate(files):
        (tmp_path / f"{number:02}").write_bytes(stored)
    for engine in engines:
        check(getattr(pl, f"scan_{kind}")(tmp_path / "*"), engine=engine)
        assert engine.last_run.rows_read_by_polars == 0


@pytest.mark.parametrize("pack", [gzip.compress, _zstd])
@pytest.mark.parametrize("damage", [lambda b: b[:-1], lambda b: b[: len(b) // 2], lambda b: b + b"more"])
def test_a_damaged_compressed_file_is_polars_to_judge(engines, tmp_path, pack, damage):
    (tmp_path / "a").write_bytes(damage(pack(pl.select(n=pl.int_range(300_000)).write_csv().encode())))
    query = pl.scan_csv(tmp_path / "a", schema={"n": pl.Int64}).select(col("n").sum())

    def outcome(engine):
        try:
            return query.collect(engine=engine).item()
        except (PolarsError, OSError) as error:
            return type(error)

    assert outcome(engines[0]) == outcome("streaming")


def test_the_cache(check, make_engine, tmp_path):
    engine, paths = make_engine(cache=True, target_partition_size="16KiB"), [tmp_path / "a.csv", tmp_path / "b.csv"]
    rows = pl.DataFrame({"text": TEXTS * 300}).with_row_index()

    def reads(query):
        check(query, engine=engine)
        return engine.last_run.bytes_read > 0

    for own in (rows, rows.reverse()):
        for path in paths:
            path.write_text(own.write_csv()[:-1], newline="")
        time.sleep(0.03)  # until a write would change their times
        files = pl.scan_csv(paths)
        assert [reads(files.select("index")), reads(files.select("index"))] == [True, False]
        assert [reads(files), reads(files), reads(files.select("text"))] == [True, False, False]
        assert reads(pl.scan_csv(paths, null_values="NA"))
        assert reads(pl.scan_csv(paths, schema_overrides={"index": pl.Float64}))
        assert reads(pl.scan_csv(paths[0]))


def test_a_python_source_beside_text_that_is_declined_late(make_engine, tmp_path):
    """The source could not be started again."""
    lines = "".join(f"line {number},x\n" for number in range(40_000))
    (tmp_path / "a.csv").write_text("n,text\n" + "1,a\n" * 9000 + f'2,"{lines}"\n')
    batches = iter([pl.DataFrame({"n": [3], "text": ["b"]})])
    source = register_io_source(lambda *_: batches, schema={"n": pl.Int64, "text": pl.String})
    engine = make_engine(raise_on_fail=False, target_partition_size="16KiB")
    assert pl.concat([source, pl.scan_csv(tmp_path / "a.csv")]).collect(engine=engine).height == 9002
