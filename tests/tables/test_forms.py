"""Encodings, dialects and layouts of delimited text."""

import bz2
import gzip
import lzma
import zipfile

import pyarrow as pa
import pytest
from tables.support import read, values

from leastwise import DataError
from leastwise.tables import ColumnType, ReadOptions, delimited, find_column, open_table

CLEAN = "city,size,price\nZürich,3,1.5\nGenève,4,20.25\nZürich,9,-3.0\nBern,1,7.5\n"
EXPECTED = {
    "city": ["Zürich", "Genève", "Zürich", "Bern"],
    "size": [3, 4, 9, 1],
    "price": [1.5, 20.25, -3.0, 7.5],
}
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
HEADER, BODY = CLEAN.split("\n", 1)

FORMS = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "cp1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bz2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": SEMICOLONS,
    "padding": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "padded quotes": "".join('"' + '", "'.join(r.split(",")) + '"\n' for r in CLEAN.split()),
    "blank rows": CLEAN.replace("\n", "\n\n   \n,,\n , , \n"),
    "title": "My report\n\n" + CLEAN,
    "padded title": "My report,,\n,,\n" + CLEAN,
    "title and empty columns": ("My report,,\n" + CLEAN).replace("\n", ",,,,,\n"),
    "title with a comma": "Sales, 2024\n" + SEMICOLONS,
    "details above": "Exported,2024-01-05\nBy,Ann\n\n" + CLEAN,
    "group names above": "Place,Measures,\n" + CLEAN,
    "comments": "# made by us\n# at home, by day, in May\n" + CLEAN,
    "separator line": "sep=;\n" + SEMICOLONS,
    "delimiter after data rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "totals": CLEAN + "Total,17,26.25\n",
    "totals and a remark": CLEAN + "Grand total,17,26.25\nSource: us,,\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_form_reads_as_the_clean_file(write, form):
    found = read(write(FORMS[form]))
    assert {name: cells for name, cells in found.items() if any(cells)} == EXPECTED


def test_gbk(write):
    text = "城市,价格\n北京,1\n上海,2\n广州,3\n"
    assert read(write(text.encode("gbk")))["城市"] == ["北京", "上海", "广州"]


def test_zip_of_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "data.csv.zip", "w") as archive:
        archive.writestr("data.csv", CLEAN)
    assert read(tmp_path / "data.csv.zip") == EXPECTED


def test_late_bytes_of_another_encoding_name_the_row_and_flag(write):
    path = write(("a,b\n" + "x,1\n" * 100_000 + "Zürich,2\n").encode("cp1252"))
    with pytest.raises(DataError, match=r"row 100001 .*--encoding"):
        read(path)
    assert read(path, encoding="cp1252")["a"][-1] == "Zürich"


def test_no_header_is_a_message_that_flags_settle(write):
    path = write(BODY)
    with pytest.raises(DataError, match="--no-header"):
        read(path)
    with pytest.raises(DataError, match="no header"):
        read(path, types={"size": ColumnType("number")})
    assert read(path, header=False)["column_2"] == EXPECTED["size"]
    assert read(write("name,2019\na,1\nb,2\n"), header=True)["2019"] == [1, 2]


def test_numbered_columns_are_a_header(write):
    assert read(write("0,1\n5,6\n7,8\n")) == {"0": [5, 7], "1": [6, 8]}
    assert read(write("land,2019,2020,2021\nPeru,1,2,3\n"))["2020"] == [2]


@pytest.mark.parametrize("header", ['"x","y"', '"","x","y"', ",x,y"])
def test_row_names(write, header):
    found = read(write(f'{header}\n"1",10,20\n"2",30,40\n'))
    assert found == {"Unnamed: 0": [1, 2], "x": [10, 30], "y": [20, 40]}


def test_rows_all_longer_than_the_header_are_not_row_names(write):
    with pytest.raises(DataError, match=r"row 1 .*3 cells"):
        read(write("x,y\n1,5,2\n2,5,4\n"))


def test_units_row_is_named(write):
    with pytest.raises(DataError, match=r"'size', row 1: 'm2'.*units"):
        read(write(f"{HEADER}\n,m2,CHF\n{BODY}"))


def test_labelled_totals_leave_a_note_and_can_be_kept(write):
    path = write(FORMS["totals"])
    assert [(note.kind, note.warns) for note in open_table(path).notes] == [("rows_skipped", True)]
    assert read(path, totals=False)["city"][-1] == "Total"


def test_unlabelled_totals_are_a_message(write):
    path = write(CLEAN + ",17,26.25\n")
    with pytest.raises(DataError, match="--totals"):
        read(path)
    assert read(path, totals=True) == EXPECTED


def test_totals_are_found_wherever_chunks_end(write, monkeypatch):
    path = write("name,x\n" + "a,1\n" * 200 + "Total,200\n\n\n")
    for size in range(790, 820):
        monkeypatch.setattr(delimited, "CHUNK_BYTES", (size, size))
        assert read(path)["x"] == [1] * 200


def test_a_doubling_series_is_not_totals(write):
    text = "n,grains\n" + "".join(f"{n},{2**n}\n" for n in range(30))
    assert read(write(text))["grains"][-1] == 2**29


def test_subtotals_are_noted(write):
    table = open_table(write(CLEAN + "Subtotal,17,26.25\nBasel,1,2\n"))
    assert [(note.kind, note.warns) for note in table.notes] == [("totals", True)]


def test_a_level_called_mean_is_data(write):
    assert read(write("method,x\nmean,1\nmax,5\nmean,2\n"))["x"] == [1, 5, 2]


def test_quotes_and_line_breaks_in_text(write):
    text = 'item,n\n5" nail,1\n\'90s,2\n"two\nlines, ""quoted""",3\n6" nail,4\n'
    assert read(write(text))["item"] == ['5" nail', "'90s", 'two\nlines, "quoted"', '6" nail']


def test_line_breaks_in_cells_across_chunks(write):
    rows = "".join(f'{row},5" nail,"a\nb\n,c"\n' for row in range(40_000))
    found = read(write("n,item,text\n" + rows), memory=1)
    assert found["n"] == list(range(40_000))
    assert set(found["text"]) == {"a\nb\n,c"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('a,b\n1,x\n2,"y\n3,z\n', "row 2 .*never closed"),
        ('a,b\n1,"x"\n2,"y\n3,"z"\n', "row 2 .*never closed"),
        ('"a,b\n1,2\n', "header .*never closed"),
        ("a,b,c\n1,2,3\n\n  \n4,5\n6,7,8\n", "row 2 .*2 cells .* 3"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "row 2 .*3 cells .* 2"),
        ("a,b\n1,2\n" + "3,4\n" * 99_998 + "5\n", "row 100000 .*1 cell "),
        ("a;b;c\n1;2\n3;4;5;6\n", "--delimiter"),
        ("x,x\n1,2\n", "two columns named 'x'"),
        ("a,b,a\n1,2,3\n", "two columns named 'a'"),
        ("", "is empty"),
        (bytes(range(256)), "data.csv"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cannot read"),
        ("x" * (17 << 20), "longer than 16 MB"),
        ("a,b\n" + "1,2\n" * 300 + "x" * (20 << 20), "row 301 .*longer than 16 MB"),
        ("a," * 100_001 + "\n", "limit is 100,000"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value[:50] == value else "",
)
def test_damaged_file_is_named(write, text, message):
    with pytest.raises(DataError, match=message):
        read(write(text))


def test_header_only_has_no_rows(write):
    table = open_table(write("a,b\n"))
    assert (table.names, table.rows, len(table)) == (["a", "b"], 0, 0)


def test_one_column(write):
    assert read(write('x\n1\n""\n\n3\n')) == {"x": [1, None, 3]}


def test_names_match_despite_case_and_spaces():
    assert find_column("Unit Price", ["unitprice", "x"]) == "unitprice"
    assert find_column("X", ["x", "X"]) == "X"
    with pytest.raises(DataError, match="did you mean 'price'"):
        find_column("prise", ["price", "city"])
    with pytest.raises(DataError, match="could be any of"):
        find_column("ab", ["AB", "Ab"])


def test_only_wanted_columns_are_decoded(write):
    table = open_table(write("id,x,y\n007,1,a\n 08,2,b\n"), wanted=["X"], verbatim=["ID"])
    assert values(table) == {"x": [1, 2]}
    assert table.batch(0).verbatim["id"].to_pylist() == ["007", " 08"]


@pytest.mark.parametrize(
    "option",
    [
        {"memory": "lots"},
        {"decimal": ";"},
        {"delimiter": "ab"},
        {"encoding": "zip"},
        {"date_format": "dd/mm/yyyy"},
    ],
)
def test_bad_option_names_its_flag(option):
    with pytest.raises(DataError, match="--" + next(iter(option)).replace("_", "-")):
        ReadOptions(**option)


def test_memory_sizes():
    sizes = [ReadOptions(memory=size).memory_bytes for size in ("256MB", "1.5 GiB", 77)]
    assert sizes == [256_000_000, 3 << 29, 77]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "memo", ["short", "long" * 200_000, '"' + "line\n" * 200_000 + '"'], ids=len
)
def test_rows_stay_whole_in_a_chunk_of_many_blocks(write, end, memo):
    rows = [f"{row},{'filler' * 10}" for row in range(30_000)]
    rows[15_000] = f"15000,{memo}"
    assert read(write(end.join(["n,memo", *rows])), wanted=["n"]) == {"n": list(range(30_000))}
    with pytest.raises(DataError, match=r"row 30001 of .* has 3 cells"):
        open_table(write(end.join(["n,memo", *rows, "1,2,3", "4,5"])))
