"""Files are read and written on the device, with pandas' own dtypes, values and text."""

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from pandas_checks import assert_same, check_on_device, check_on_host, compare, sample_frame


def plain_frame():
    frame = sample_frame().drop(columns=["kind", "local"])
    frame.attrs = {}
    return frame.assign(time=frame.time.dt.floor("s"), quoted='a "b", c\nd')


def written(path, text):
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"usecols": ["word", "id"]},
        {"encoding": "ISO-8859-1"},
        {"parse_dates": ["time"], "index_col": "id"},
        {"index_col": ["key", "word"]},
        {"index_col": "time", "parse_dates": True},
        {"dtype": {"id": "int32", "word": "category", "key": str, "price": "float32", "maybe": "Int64"}},
        {"na_values": ["pear"], "low_memory": False},
        {"header": 0, "names": list("abcdefghi")},
    ],
)
@pytest.mark.parametrize("name", ["rows.csv", "rows.csv.gz"])
def test_read_csv(options, name, tmp_path):
    plain_frame().to_csv(tmp_path / name, index=False)
    check_on_device(lambda _: pd.read_csv(tmp_path / name, **options))


@pytest.mark.parametrize("late", ["2.5,x", ",x", "NA,null", "7,", '"7","NA"', "1e3,y", "\n7,x", "7,x\r"])
def test_a_column_may_change_after_the_first_rows(late, tmp_path):
    path = written(tmp_path / "late.csv", "\ufeffa,b\n" + "1,x\n" * 3000 + late + "\n")
    (check_on_device if "e" not in late or pd.__version__ >= "3.1" else compare)(lambda _: pd.read_csv(path))


@pytest.mark.parametrize(
    "late", ["x,x", " 7,x", "1,x,3", "1", "1,a\rb", '1,a"b', "1,a\0b", "NAN,x", "99999999999999999999,x", '1,"x', "  "]
)
def test_an_unusual_record_leaves_the_file_to_pandas(late, tmp_path):
    path = written(tmp_path / "late.csv", "a,b\n" + "1,x\n" * 3000 + late + "\n")
    check_on_host(lambda _: pd.read_csv(path))


@pytest.mark.parametrize("nulls", [-99, ["-99", "?"], [0, -99]], ids=str)
@pytest.mark.parametrize("dtype", [None, {"whole": "Int16", "real": "float32", "text": "category"}], ids=["", "typed"])
@pytest.mark.parametrize(
    ("late", "check"),
    [
        ("-99,-99,-99", check_on_device),
        ("-99.0,-99.0,-99.0", check_on_device),
        ("0,0.0,0", check_on_device),
        ("7,-99.5,-99.00", check_on_device),
        ("-099,2,x", check_on_host),
        ("7,-99.00,x", check_on_host),
        ("-0,-0.0,x", compare),
    ],
)
def test_a_number_may_stand_for_a_null(nulls, dtype, late, check, tmp_path):
    path = written(tmp_path / "coded.csv", "whole,real,text\n" + "1,2.5,x\n" * 3000 + late + "\n")
    check(lambda _: pd.read_csv(path, na_values=nulls, dtype=dtype, index_col=None if dtype else "whole"))


@pytest.mark.parametrize("late", ["é".encode(), b"\xe9"])
def test_bytes_outside_ascii_are_read_in_the_given_encoding(late, tmp_path):
    (path := tmp_path / "rows.csv").write_bytes(b"a,b\n" + b"1,x\n" * 2000 + b"2," + late + b"\n")
    check_on_host(lambda _: pd.read_csv(path, encoding="latin-1"))


def test_a_header_of_several_lines_leaves_the_file_to_pandas(tmp_path):
    path = written(tmp_path / "header.csv", 'a,"b\nc"\rfirst,row\n' + "s,t\n" * 50)
    check_on_host(lambda _: pd.read_csv(path))


def test_text_that_pandas_takes_for_numbers_in_one_chunk_is_left_to_it(tmp_path):
    rest = ",1" * 255 + "\n"
    path = written(
        tmp_path / "mixed.csv", "".join(f"c{n}," for n in range(255)) + "z\n" + ("x" + rest) * 2048 + "5" + rest
    )
    check_on_host(lambda _: pd.read_csv(path, usecols=["c0"]))


def test_read_json(tmp_path):
    frame = plain_frame().assign(tiny=lambda d: d.price / 1e9, whole=1.0, seen_at=1_600_000_000_000)
    frame.rename(columns={"time": "date"}).to_json(
        path := tmp_path / "rows.json", orient="records", lines=True, date_format="iso", double_precision=15
    )
    check_on_device(lambda _: pd.read_json(path, lines=True))
    want, got = pd.read_json(path, lines=True), []
    compare(lambda _: got.append(pd.read_json(path, lines=True)))
    assert got[1].equals(want)


@pytest.mark.parametrize("late", ['{"a":1,"b":2}', '{"a":"x"}', '{"a":[1]}', '{"a":1,"a":2}', "[1]", '{"a":true}'])
def test_an_unusual_json_record_leaves_the_file_to_pandas(late, tmp_path):
    path = written(tmp_path / "late.json", '{"a":1}\n' * 3000 + late + "\n")
    check_on_host(lambda _: pd.read_json(path, lines=True))


@pytest.mark.parametrize(
    ("index", "options"),
    [
        (None, {}),
        (None, {"columns": ["word", "id"]}),
        ("id", {"columns": ["price"]}),
        (["word", "time"], {}),
        (None, {"filters": [("price", "!=", 3.5), ("word", "not in", ["pear"])], "columns": ["id", "kind"]}),
        ("time", {"filters": [[("id", "<", 9)], [("maybe", "=", 2), ("key", "in", [1, 2])]]}),
    ],
)
def test_read_parquet(index, options, tmp_path):
    frame = sample_frame().assign(day=pd.Timestamp("2024-05-06").date())
    frame.attrs = {}
    (frame.set_index(index) if index else frame).to_parquet(path := tmp_path / "rows.parquet")
    check_on_device(lambda _: pd.read_parquet(path, **options))


@pytest.mark.parametrize("filters", [None, [("key", ">", 0), ("id", "<", 200)]])
def test_read_parquet_of_partitions(filters, tmp_path):
    plain_frame().assign(side=lambda d: np.where(d.flag, "buy", "sell")).to_parquet(
        tmp_path, partition_cols=["key", "side"]
    )
    check_on_device(lambda _: pd.read_parquet(tmp_path, filters=filters))


RESULTS = (
    lambda d: d,
    lambda d: d[d.id > 9],
    lambda d: d[d.id >= 0][::2],
    lambda d: d.groupby(["key", "word"]).last(),
    lambda d: d.dropna().groupby("time").first(),
    lambda d: d.dropna().assign(day=lambda d: d.time.dt.date, small=lambda d: d.price.astype("float32") / 7),
)


@pytest.mark.parametrize("result", RESULTS)
@pytest.mark.parametrize("options", [{}, {"index": False, "compression": "zstd"}, {"index": True, "compression": None}])
def test_to_parquet(result, options, tmp_path):
    paths = iter([tmp_path / "pandas", tmp_path / "device"])
    _, calls = compare(lambda d: result(d).to_parquet(next(paths), **options), plain_frame)
    assert (calls[-1].name, calls[-1].where) == ("DataFrame.to_parquet", "device")
    assert_same(pd.read_parquet(tmp_path / "device"), pd.read_parquet(tmp_path / "pandas"))
    assert pq.read_table(tmp_path / "device").equals(pq.read_table(tmp_path / "pandas"), check_metadata=True)


@pytest.mark.parametrize(
    "result",
    [
        *RESULTS,
        lambda d: d.price * 1e17,
        lambda d: d.dropna().groupby(["key", "time"]).size(),
        lambda d: d.assign(kind=d.word.astype("category"), month=d.time.dt.to_period("M"), day=d.time.dt.normalize()),
        lambda d: d.assign(time=d.time + pd.Timedelta("5ms"), price=d.price / 1e5),
    ],
)
@pytest.mark.parametrize("options", [{}, {"sep": "\t", "na_rep": "NULL", "header": False}])
def test_to_csv(result, options, tmp_path):
    paths = iter([tmp_path / "pandas", tmp_path / "device"])
    _, calls = compare(lambda d: result(d).to_csv(next(paths), **options), plain_frame)
    assert (calls[-1].name.split(".")[1], calls[-1].where) == ("to_csv", "device"), calls[-1].reason
    assert (tmp_path / "device").read_bytes() == (tmp_path / "pandas").read_bytes()
