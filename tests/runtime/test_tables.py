import csv
import datetime
import io
import random

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from artsim.runtime import tables
from artsim.runtime.errors import ArtsimError
from artsim.runtime.tables import parse_table, read_table, write_table

ROWS = [
    {"file": "a.jpg", "artist": "Cézanne, Paul", "year": "1895"},
    {"file": "b.jpg", "artist": "", "year": "1888"},
]
CLEAN_CSV = 'file,artist,year\na.jpg,"Cézanne, Paul",1895\nb.jpg,,1888\n'


def build_workbook(*sheets):
    workbook, buffer = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    workbook.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN_CSV,
        "\ufeffFile;ARTIST;Year\r\na.jpg;Cézanne, Paul;1895\r\n;;\r\n\r\nb.jpg;;1888\r\n",
        "sep=;\nfile;artist;year;;\na.jpg;Cézanne, Paul;1895;;\nb.jpg;;1888;;",
        "Loans, spring\r\rfile\tartist\tyear\ra.jpg\tCézanne, Paul\t1895\rb.jpg\t\t1888\r",
        ' file , artist , year\na.jpg, "Cézanne, Paul", 1895\nb.jpg, , 1888\n',
        CLEAN_CSV.replace("file", "File name"),
    ],
)
def test_parse_table_reads_spreadsheet_csv_dialects(text):
    assert parse_table("t.csv", text.encode(), ["file"], {"file_name": "file"}) == ROWS


def test_parse_table_skips_xlsx_cover_sheet_and_title():
    rows = [["Loans"], [], ["File", "Artist", "Year"], ["a.jpg", "Cézanne, Paul", 1895.0], []]
    data = build_workbook([["About this list"]], [*rows, ["b.jpg", None, 1888]])
    assert parse_table("t.xlsx", data, ["file"]) == ROWS


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "it is empty"),
        (b"name,artist\nx,y\n", "with file; its columns are name, artist"),
        (CLEAN_CSV.encode("cp1252"), "Line 2 .* not UTF-8"),
        (b"file,artist\na.jpg,Monet, Claude\n", "Row 2 .* more cells"),
        (b'file,title\na.jpg,x\nb.jpg,"open\nc.jpg,y\n', "Line 3 .* quotation mark"),
        (b"file,title,Title\na.jpg,x,y\n", "two columns named title"),
        (b"\xd0\xcf\x11\xe0 rest", "old or locked Excel"),
        (build_workbook([["file"]])[:300], "damaged"),
    ],
    ids=range(8),
)
def test_parse_table_error_names_cause(data, cause):
    with pytest.raises(ArtsimError, match=cause):
        parse_table("t", data, ["file"])


def test_parse_table_reads_every_sheet_with_the_same_columns():
    data = build_workbook([["a", "b"], [1, 2]], [["note"], ["x"]], [["b", "a"], [4, 3]])
    assert parse_table("t.xlsx", data, ["a"]) == [{"a": "1", "b": "2"}, {"a": "3", "b": "4"}]


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (17, "00000", "00017"),
        (123456, "000", "123456"),
        (17, '"INV-"0000', "INV-0017"),
        (17004, "000\\-000", "017-004"),
        (1985.01, "0.000", "1985.010"),
        (0.1234, "0.00", "0.1234"),
        (1888, "#,##0", "1888"),
        (datetime.datetime(1906, 1, 1), "yyyy", "1906"),
        ("=B1&C1", "General", "=B1&C1"),
    ],
)
def test_parse_table_formats_a_cell_as_displayed_without_rounding(value, number_format, expected):
    workbook, buffer = openpyxl.Workbook(), io.BytesIO()
    workbook.active.append(["id"])
    workbook.active.cell(2, 1, value).number_format = number_format
    workbook.save(buffer)
    assert parse_table("t.xlsx", buffer.getvalue(), ["id"]) == [{"id": expected}]


def test_read_table_limits_uncompressed_workbook_size(tmp_path, monkeypatch):
    (path := tmp_path / "t.xlsx").write_bytes(build_workbook([["file"], ["a" * 30_000]]))
    monkeypatch.setattr(tables, "MAX_TABLE_MEGABYTES", 0.02)
    assert path.stat().st_size < 20_000
    with pytest.raises(ArtsimError, match="limit"):
        read_table(path, ["file"])


def test_write_table_escapes_formulas_and_round_trips(tmp_path):
    rows = [{"title": title} for title in ("=1+1", "-é.jpg", "'@home", "'t Zand")]
    write_table(path := tmp_path / "t.csv", ["title"], rows)
    written = path.read_text("utf-8").split("\n")
    assert written == ["\ufefftitle", "'=1+1", "'-é.jpg", "''@home", "'t Zand", ""]
    assert read_table(path, ["title"]) == rows


cell_strategy = st.text(st.sampled_from('ab é,;|\t"\n='), min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(cell_strategy, cell_strategy), max_size=6), st.sampled_from(",;\t"))
def test_parse_table_round_trips_arbitrary_cells(rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("file", "title"), *rows])
    parsed_rows = parse_table("t.csv", text.getvalue().encode(), ["file", "title"])
    assert [tuple(row.values()) for row in parsed_rows] == rows


@pytest.mark.parametrize(
    "sample", [CLEAN_CSV.encode(), build_workbook([["file"], ["a.jpg"]])], ids=range(2)
)
def test_parse_table_returns_rows_or_user_error_for_corrupt_bytes(sample):
    rng, outcomes = random.Random(0), set()
    for _ in range(150):
        data = bytearray(sample)
        for _ in range(rng.randint(1, 4)):
            start = rng.randrange(len(data))
            data[start : start + rng.randint(0, 2)] = rng.choices(b'",;\n\r\0\xff a', k=1)
        try:
            outcomes.add(all("file" in row for row in parse_table("t", bytes(data), ["file"])))
        except ArtsimError:
            outcomes.add("message")
    assert outcomes <= {True, "message"} and "message" in outcomes
