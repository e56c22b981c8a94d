"""Scans and sinks of s3:// paths, from a mock server on loopback."""

import io
import os

import polars as pl
import pytest

from headrace.polars import _versions

boto3, moto_server = pytest.importorskip("boto3"), pytest.importorskip("moto.server")
c = pl.col
FORMATS = ["parquet", "csv", "ndjson", "ipc"]


@pytest.fixture(scope="module")
def storage():
    """The storage options of a bucket that holds two hive partitions of each format."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
            patch.delenv(name)
        server = moto_server.ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        server.start()
        options = {
            "aws_endpoint_url": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
            "aws_access_key_id": "test",
            "aws_secret_access_key": "test",
            "aws_region": "us-east-1",
        }
        for name, value in (options | {"aws_ec2_metadata_disabled": "true"}).items():
            patch.setenv(name.upper(), value)
        client = boto3.client("s3", endpoint_url=options["aws_endpoint_url"], region_name=options["aws_region"])
        client.create_bucket(Bucket="bucket")
        for kind in FORMATS:
            for day in (1, 2):
                frame = pl.select(id=pl.int_range(1000) * day, name=pl.int_range(1000).mod(3).cast(pl.String) + "x")
                getattr(frame, f"write_{kind}")(body := io.BytesIO())
                client.put_object(Bucket="bucket", Key=f"{kind}/day={day}/0.{kind}", Body=body.getvalue())
        yield options | {"aws_allow_http": "true"}
        server.stop()


@pytest.mark.parametrize("kind", FORMATS)
def test_scans(check, engine, storage, kind):
    files = getattr(pl, f"scan_{kind}")(f"s3://bucket/{kind}/*/*.{kind}", storage_options=storage)
    assert check(files.filter(c("id") > 500).group_by("name").agg(c("id").sum()), ordered=False).height == 3
    assert engine.last_run.rows_read_by_polars == 0
    assert check(files.select(pl.len())).item() == 2000


def test_hive_partitions_and_a_credential_provider(check, engine, storage):
    def credentials():
        return {name: storage[name] for name in ("aws_access_key_id", "aws_secret_access_key")}, None

    others = {name: value for name, value in storage.items() if "key" not in name}
    files = pl.scan_parquet("s3://bucket/parquet/", storage_options=others, credential_provider=credentials)
    assert check(files.filter(c("day") == 2, c("id") < 10)).height == 5
    assert engine.last_run.rows_read_by_polars == 0


@pytest.mark.parametrize("kind", ["parquet", "csv", "ndjson"])
@pytest.mark.parametrize("key", ["out", "a b/100%+é=%41"])
def test_a_sink(check, engine, storage, kind, key):
    query, url = pl.LazyFrame({"a": [1, 2, 3]}).filter(c("a") > 1), f"s3://bucket/{key}.{kind}"
    getattr(query, f"sink_{kind}")(url, storage_options=storage, engine=engine)
    assert engine.last_run.rows_written_by_polars == 0
    assert check(getattr(pl, f"scan_{kind}")(url, storage_options=storage))["a"].to_list() == [2, 3]
    assert engine.last_run.rows_read_by_polars == 0


def test_a_partitioned_sink(engine, storage):
    query = pl.LazyFrame({"k": ["a b", "c/d%", None, "a b"], "v": range(4)})
    query.sink_parquet(pl.PartitionBy("s3://bucket/ours/", key="k"), storage_options=storage, engine=engine)
    assert engine.last_run.rows_written_by_polars == 0
    query.sink_parquet(pl.PartitionBy("s3://bucket/theirs/", key="k"), storage_options=storage)
    ours, theirs = (
        pl.scan_parquet(f"s3://bucket/{name}/", storage_options=storage, include_file_paths="path")
        .with_columns(c("path").str.replace(name, ""))
        .collect()
        for name in ("ours", "theirs")
    )
    assert ours.equals(theirs)


def test_a_sink_that_fails_leaves_the_old_object(make_engine, storage):
    url, engine = "s3://bucket/kept.parquet", make_engine(target_partition_size="4KiB")
    pl.DataFrame({"a": [7]}).write_parquet(url, storage_options=storage)
    query = pl.LazyFrame({"a": range(50_000)}).select(c("a").cast(pl.Int16))
    with pytest.raises(pl.exceptions.InvalidOperationError):
        query.sink_parquet(url, storage_options=storage, engine=engine)
    assert pl.read_parquet(url, storage_options=storage).item() == 7


def test_a_sink_to_a_bucket_that_is_not_there(engine, storage):
    with pytest.raises(OSError, match="absent"):
        pl.LazyFrame({"a": [1]}).sink_parquet("s3://absent/out.parquet", storage_options=storage, engine=engine)


@pytest.mark.skipif(not _versions.POLARS_2, reason="Polars 1 hides how a table's files may differ")
def test_a_delta_table(check, engine, storage):
    pytest.importorskip("deltalake")
    for rows in ({"a": [1, 2]}, {"a": [3], "b": ["x"]}):
        options = {"schema_mode": "merge"}
        pl.DataFrame(rows).write_delta(
            "s3://bucket/delta", mode="append", storage_options=storage, delta_write_options=options
        )
    assert check(pl.scan_delta("s3://bucket/delta", storage_options=storage).sort("a")).height == 3
    assert engine.last_run.rows_read_by_polars == 0
