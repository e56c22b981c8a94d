"""Scans of s3:// paths, from a mock server on loopback."""

import io
import os

import polars as pl
import pytest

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
def test_scans(check, storage, kind):
    files = getattr(pl, f"scan_{kind}")(f"s3://bucket/{kind}/*/*.{kind}", storage_options=storage)
    assert check(files.filter(c("id") > 500).group_by("name").agg(c("id").sum()), ordered=False).height == 3
    assert check(files.select(pl.len())).item() == 2000


def test_hive_partitions_and_a_credential_provider(check, storage):
    def credentials():
        return {name: storage[name] for name in ("aws_access_key_id", "aws_secret_access_key")}, None

    others = {name: value for name, value in storage.items() if "key" not in name}
    files = pl.scan_parquet("s3://bucket/parquet/", storage_options=others, credential_provider=credentials)
    assert check(files.filter(c("day") == 2, c("id") < 10)).height == 5


def test_a_sink(engine, storage):
    query = pl.LazyFrame({"a": [1, 2, 3]}).filter(c("a") > 1)
    query.sink_parquet("s3://bucket/out.parquet", storage_options=storage, engine=engine)
    assert pl.read_parquet("s3://bucket/out.parquet", storage_options=storage)["a"].to_list() == [2, 3]
