"""Which cells are numbers, dates, categories or missing."""

import json
import math

import pytest
from tables.support import read, values, years

from leastwise import DataError
from leastwise.tables import ColumnType, ReadOptions, match_levels, open_table

LATE = 70_000


@pytest.mark.parametrize(
    ("cells", "delimiter", "expected"),
    [
        (["1,234.50", "12", "1,23,456"], ",", [1234.5, 12, 123456]),
        (["1,234", "12"], ",", [1234, 12]),
        (["1.234", "12"], ",", [1.234, 12]),
        (["1.234", "12"], "\t", [1.234, 12]),
        (["$5.00", "-$2", "$-1", "($1,000.25)"], ",", [5, -2, -1, -1000.25]),
        (["12%", "-50 %"], ",", [0.12, -0.5]),
        (["\N{MINUS SIGN}3", "4.5-", "+1e3", "-inf"], ",", [-3, -4.5, 1000, -math.inf]),
        (["1.234,5", "1\xa0234,5 €", "1.234", ",5"], ";", [1234.5, 1234.5, 1234, 0.5]),
        (["1'234.5", "1.234"], ";", [1234.5, 1.234]),
        (["99999999999999999999", "1"], ",", [1e20, 1]),
        (["1", "", "NA", "N/A", "NaN", "null", "#N/A", "-", "?"], ",", [1] + [None] * 8),
    ],
)
def test_numbers(column, cells, delimiter, expected):
    assert read(column(cells, delimiter))["v"] == expected


@pytest.mark.parametrize(("cell", "delimiter"), [("1.234", ";"), ("1,234", ";"), ("1,234", "\t")])
def test_ambiguous_decimal_asks_for_the_flag(column, cell, delimiter):
    path = column(["5", cell], delimiter)
    with pytest.raises(DataError, match=f"row 2: '{cell}'.*--decimal"):
        read(path)
    assert {read(path, decimal=mark)["v"][1] for mark in ".,"} == {1.234, 1234}


def test_another_column_settles_the_decimal_mark(write):
    assert read(write("a;b\n1.234;0,5\n2.000;7\n"))["a"] == [1234, 2000]
    assert read(write("a;b\n1.234;0.5\n2.000;7\n"))["a"] == [1.234, 2]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.5", "2,5"], "row 2: '2,5' is not written like '1.5'"),
        (["$1", "€2"], "mixes the currencies"),
        (["1", "2", "oops"], "row 3: 'oops' is not a number"),
        (["1", "0x10", "3"], "row 2: '0x10'"),
        ([*range(50), *["unknown"] * 50], "row 51: 'unknown'.*--na"),
        ([f"{n} kg" for n in range(30)], "with a unit"),
        (["2024-02-28", "2024-02-30", "2024-03-01"], "row 2: '2024-02-30' is not a date"),
        (["13/01/2024", "01/13/2024"], "is not written like"),
    ],
)
def test_faulty_column_is_a_problem_of_that_column_alone(column, cells, message):
    path = column(cells)
    table = open_table(path)
    assert list(table.types) == list(table.batch(0).columns) == ["n"]
    with pytest.raises(DataError, match=message):
        read(path)


def test_decimal_flag_that_does_not_fit(column):
    with pytest.raises(DataError, match=r"'1\.5' does not fit the --decimal"):
        read(column(["1.5"]), decimal=",")


def test_late_decimal_makes_the_whole_column_float(column):
    table = open_table(column([1] * LATE + [1.5]))
    assert len(table) > 1
    assert not table.types["v"].whole
    assert table.batch(0).columns["v"].dtype == float
    assert values(table)["v"][-2:] == [1, 1.5]


def test_late_stray_is_named(column):
    with pytest.raises(DataError, match=f"'v', row {LATE + 1}: 'oops'"):
        read(column([1] * LATE + ["oops"]))


@pytest.mark.parametrize(
    ("early", "late", "delimiter", "expected"),
    [
        ("1.50", ["a", "b", "c", "d"] * 5000, ",", "1.50"),
        ("1,234", ["0,5"], ",", 1.234),
        ("1.234", ["0.5"], ";", 1.234),
        ("01/02/2024", ["01/13/2024"], ",", years(2024, 1, 2)),
        ("12345", ["02134"], ",", "12345"),
        ("NA", ["7"], ",", None),
    ],
    ids=["labels", "comma", "point", "date order", "codes", "missing"],
)
def test_late_cells_decide_how_early_ones_are_read(column, early, late, delimiter, expected):
    found = read(column([early] * LATE + late, delimiter))["v"]
    assert found[0] == found[LATE - 1] == pytest.approx(expected)


def test_whole_numbers_stay_whole_with_gaps(column):
    assert open_table(column(["1", "", "3"])).types["v"].whole
    assert not open_table(column(["1.0", "3.0"])).types["v"].whole


def test_few_numbers_with_a_common_label_are_categories(column):
    assert read(column(["0", "1", "2", "3+"] * 10))["v"][:4] == ["0", "1", "2", "3+"]


def test_leading_zeros_are_codes(column):
    assert read(column(["02134", "10001"]))["v"] == ["02134", "10001"]
    assert read(column([*range(100), "007"]))["v"][-1] == 7


def test_early_zeros_do_not_make_later_amounts_codes(column):
    assert read(column(["01"] * LATE + ["2.5"]))["v"][LATE - 1 :] == [1, 2.5]


def test_categorical_numbers_are_in_numeric_order(column):
    labels = open_table(column(["10", "2.0", "NA", "2"]), categorical=["V"]).batch(0).columns["v"]
    assert repr(labels.levels) == "[2, 10]"
    assert labels.codes.tolist() == [1, 0, -1, 0]


def test_na_is_a_level_unless_the_file_uses_it_for_missing(write):
    alone = write("region,x\nNA,1\nEU,2\n", "alone.csv")
    shared = write("region,x\nNA,1\nEU,NA\n", "shared.csv")
    assert read(alone)["region"] == read(shared, na=[])["region"] == ["NA", "EU"]
    assert read(alone, na=["NA"])["region"] == read(shared)["region"] == [None, "EU"]
    assert read(shared, wanted=["region"]) == {"region": [None, "EU"]}
    (note,) = open_table(alone).notes
    assert (note.kind, note.terms) == ("na_reading", ("region",))
    assert "as a level, not" in note.message
    assert "as a missing value, not" in open_table(shared).notes[0].message


def test_missing_categories(column):
    assert read(column(["a", "?", "N/A", " ", "-", "Na"]))["v"] == ["a", *[None] * 4, "Na"]
    assert read(column(["+", "-"]))["v"] == ["+", "-"]
    assert read(column(["yes", "NA", "no"]))["v"] == ["yes", None, "no"]


def test_na_flag_names_sentinels(column):
    assert read(column(["1", "-999", "-999.0", "lost"]), na=["-999", "lost"])["v"][1:] == [None] * 3


def test_answers_in_several_cases_are_one_level(column):
    labels = open_table(column(["Yes", "yes", "YES", "Yes", "no"])).batch(0).columns["v"]
    assert labels.levels == ["no", "Yes"]
    assert repr(read(column(["TRUE", "false", "True"]))["v"]) == "[True, False, True]"


def test_other_cases_are_kept_apart_with_a_warning(column):
    path = column(["Paris", "paris", "Paris", "Rome"])
    (note,) = open_table(path).notes
    assert (note.kind, note.terms, note.warns) == ("similar_levels", ("v",), True)
    assert "'Paris' / 'paris'" in note.message
    assert "--ignore-case" in note.message
    assert read(path)["v"][1] == "paris"
    assert read(path, ignore_case=True)["v"][1] == "Paris"


def test_accents_stored_two_ways_are_one_level(column):
    assert read(column(["caf\xe9", "cafe\u0301"]))["v"] == ["caf\xe9"] * 2


@pytest.mark.parametrize(
    "cell",
    [
        "2024-02-15",
        "2024/2/15",
        "15/02/2024",
        "2/15/24",
        "15.02.2024",
        "15 Feb 2024",
        "15-FEB-24",
        "Thursday, February 15th, 2024",
        "2024-02-15 12:00 AM",
        "2024-02-15T00:00:00.000Z",
        "2024-02-14T18:30:00-05:30",
    ],
)
def test_dates(column, cell):
    assert read(column([cell, "NA"]))["v"] == [pytest.approx(years(2024, 2, 15), abs=1e-12), None]


def test_dates_that_could_swap_ask_for_the_flag(column):
    path = column(["01/01/2024", "01/02/2024"])
    with pytest.raises(DataError, match=r"row 2: '01/02/2024'.*--date-format %d/%m/%Y"):
        read(path)
    assert read(path, date_format="%d/%m/%Y")["v"][1] == pytest.approx(years(2024, 2, 1))
    assert read(path, date_format="%m/%d/%Y")["v"][1] == pytest.approx(years(2024, 1, 2))


def test_date_format_reads_unusual_dates_and_spares_numbers(column):
    found = read(column(["20240215", "20231101"]), date_format="%Y%m%d")
    assert found == {"n": [0, 1], "v": pytest.approx([years(2024, 2, 15), years(2023, 11, 1)])}


def test_unique_text_is_not_held(column):
    table = open_table(column(f"id-{row}" for row in range(300_000)))
    assert table.types["v"].kind == "text"
    assert list(table.batch(0).columns) == ["n"]


def saved(types):
    return {n: ColumnType.from_dict(json.loads(json.dumps(t.to_dict()))) for n, t in types.items()}


def test_a_later_file_is_read_as_the_first_was(write):
    first = write("day;x;zip;region;rank\n15/02/2024;1,5;02134;NA;1\n16/02/2024;2;10001;EU;2\n")
    types = open_table(first, categorical=["rank"]).types
    assert saved(types) == types
    later = write("RANK;region;zip;x;day\n2,0;NA;10001;1.234;01/02/2024\n", "later.csv")
    day = [pytest.approx(years(2024, 2, 1))]
    expected = {"day": day, "x": [1234], "zip": ["10001"], "region": ["NA"], "rank": [2]}
    assert read(later, types=types) == expected
    abroad = write("rank,region,zip,x,day\n2,NA,10001,1.234,2024-02-01\n", "abroad.csv")
    assert read(abroad, types=types) == expected | {"x": [1.234]}


def test_given_types_fail_at_once(write):
    with pytest.raises(DataError, match="'x', row 1: 'abc' is not a number"):
        open_table(write("x,y\nabc,1\n"), ReadOptions(), types={"x": ColumnType("number")})
    with pytest.raises(DataError, match="no column 'z'"):
        open_table(write("x,y\n1,1\n"), types={"z": ColumnType("number")})


@pytest.mark.parametrize(
    "junk",
    [
        [],
        {},
        {"kind": "colour"},
        {"kind": "number", "whole": 1},
        {"kind": "number", "missing": "NA"},
        {"kind": "number", "extra": 1},
        {"kind": "date", "date_format": 5},
        {"kind": "date", "date_format": "%d%d"},
    ],
)
def test_junk_type_is_refused(junk):
    with pytest.raises((TypeError, ValueError)):
        ColumnType.from_dict(junk)


@pytest.mark.parametrize(
    ("known", "seen", "expected"),
    [
        ([1, 2], [2.0, "2", "2.0", " 1", "x", 3], [1, 1, 1, 0, -1, -1]),
        (["02134", "7"], [2134, 7.0, "2134"], [0, 1, -1]),
        ([False, True], ["true", "FALSE", "yes", 0], [1, 0, 1, 0]),
        (["No", "Yes"], ["yes", "NO", True], [1, 0, 1]),
        (["Paris"], ["paris", "Paris "], [-1, 0]),
        (["1.1", "1.10"], [1.1, "1.10"], [-1, 1]),
    ],
)
def test_match_levels(known, seen, expected):
    assert match_levels(ColumnType("category"), known, seen).tolist() == expected


def test_match_levels_ignoring_case():
    assert match_levels(ColumnType("category", ignore_case=True), ["a", "B"], ["b"]).tolist() == [1]
