"""CSV files as spreadsheets and people save them."""

import polars as pl
import pytest

PLAIN = 'name,paid\nZoë,1.5\n"Lee, Jo",-2.25\n'
ROWS = [("Zoë", 1.5), ("Lee, Jo", -2.25)]

SAVED = {
    "byte-order mark": ("\ufeff" + PLAIN, {}, ROWS),
    "CRLF": (PLAIN.replace("\n", "\r\n"), {}, ROWS),
    "CR": (PLAIN.replace("\n", "\r"), {"eol_char": "\r"}, ROWS),
    "no last newline": (PLAIN.rstrip(), {}, ROWS),
    "German": ("\ufeffname;paid\r\nZoë;1,5\r\nLee, Jo;-2,25\r\n", {"separator": ";", "decimal_comma": True}, ROWS),
    "tabs": ("name\tpaid\nZoë\t1.5\nLee, Jo\t-2.25\n", {"separator": "\t"}, ROWS),
    "title rows": ('"Payments,\nMay",\nin euros,\n' + PLAIN, {"skip_rows": 2}, ROWS),
    "units row": (PLAIN.replace("paid\n", "paid\n,EUR\n"), {"skip_rows_after_header": 1}, ROWS),
    "empty rows": (PLAIN + ",\n,\n", {}, [*ROWS, (None, None), (None, None)]),
    "quoted newline": ('name,paid\r\n"a ""b""\r\nc",1.5\r\n', {}, [('a "b"\r\nc', 1.5)]),
    "stray cell": (PLAIN + "Al,3,see note\n", {"truncate_ragged_lines": True}, [*ROWS, ("Al", 3.0)]),
}


@pytest.mark.parametrize(("text", "options", "rows"), SAVED.values(), ids=SAVED)
def test_saved_forms(check, tmp_path, text, options, rows):
    (file := tmp_path / "payments.csv").write_bytes(text.encode())
    scan = pl.scan_csv(file, **options)
    assert check(scan.select("name", "paid")).rows() == rows
    assert check(scan.select(pl.len())).item() == len(rows)


def test_another_encoding_is_an_error_unless_it_is_allowed_for(check, engine, tmp_path):
    (file := tmp_path / "payments.csv").write_bytes(PLAIN.encode("cp1252"))
    with pytest.raises(pl.exceptions.ComputeError, match=r"(?i)utf-?8"):
        pl.scan_csv(file).collect(engine=engine)
    assert check(pl.scan_csv(file, encoding="utf8-lossy"))["name"][0] == "Zo\ufffd"
