import json
import zipfile

import duckdb
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.projects import SHARED
from support.tables import FORMATS, Reader, problems, write_table, write_workbook

from eval_assets import sql
from eval_assets.readers import limits, load_outputs, load_ratings
from eval_assets.release import project_at

CLEAN = 'item_id,rater,score,rationale\na,Zoë,4.5,"fine, ""really""\nso"\nb,Zoë,2,\n'
EXPECTED = [("a", "Zoë", 4.5, 'fine, "really"\nso'), ("b", "Zoë", 2, None)]
SEMICOLONS = 'item_id;rater;score;rationale\na;Zoë;4,5;"fine, ""really""\nso"\nb;Zoë;2;\n'
LINES = "".join(json.dumps(dict(zip(CLEAN.split()[0].split(","), row, strict=True))) + "\n" for row in EXPECTED)
SAVED = {
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "unicode.txt": SEMICOLONS.replace(";", "\t").replace("\n", "\r\n").encode("utf-16"),
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "mixed.csv": CLEAN.replace("\n", "\r\n", 1),
    "semicolons.csv": SEMICOLONS,
    "sep.csv": "sep=;\n" + SEMICOLONS,
    "title.csv": 'Review, round 2,,,\n"Scores\nout of 5"\n\n' + CLEAN,
    "headers.CSV": CLEAN.replace("item_id,rater,score", " Item ID ,RATER,Score "),
    "empty_rows.csv": CLEAN.replace("\nb,", "\n\n,,,\n , , ,\nb,") + ",,,\n\n",
    "spaces.csv": 'item_id, rater, score, rationale\na, Zoë, 4.5, "fine, ""really""\nso"\nb, Zoë, 2,\n',
    "short_rows.csv": CLEAN.replace("2,\n", "2"),
    "trailing.csv": CLEAN.replace("2,\n", "2,,,\n"),
    "index.csv": CLEAN.replace("item_id", ",item_id").replace("\na,", "\n0,a,").replace("\nb,", "\n1,b,"),
    "joined.csv": CLEAN.replace("\nb,", "\nitem_id,rater,score,rationale\nb,"),
    "bom.jsonl": LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "powershell.jsonl": LINES.encode("utf-16"),
}
SEEDED = settings(
    max_examples=20, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)


def rated(read, content, name="r.csv"):
    return read.ratings(content, name=name, rubric={"scale": [1, 5]}, select="item_id, rater, score, rationale")


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, name):
    assert rated(read, SAVED[name], name) == EXPECTED


def test_a_workbook_may_have_notes_a_title_and_typed_cells(read):
    rows = [[], [None, "Review"], [], [None, "Item ID", "Score"], [None, 7, True], [], [None, "007", False]]
    path = write_workbook(read.dir / "r.xlsx", {"Notes": [["Read", "me", "first"]], "Data": rows})
    assert read.ratings(path, known=["7", "007"]) == [("007", 0, None), ("7", 1, None)]
    assert "r.xlsx, row 7:" in problems(read.ratings, path, known=["7"])[0]


def test_every_sheet_with_the_header_is_read(read):
    sheets = {"Ann": [["item_id", "score"], ["a", 1]], "Bo": [["item_id", "score"], ["b", 0], ["c", 3]]}
    path = write_workbook(read.dir / "r.xlsx", sheets)
    assert problems(read.ratings, path)[0].startswith("frozen/s/r.xlsx, sheet 'Bo', row 3:")


def test_a_cell_merged_down_belongs_to_each_of_its_rows(read):
    with xlsxwriter.Workbook(read.dir / "o.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row("B2", ["item_id", "input", "output"])
        sheet.merge_range("C3:C4", "Why?")
        sheet.write_column("B3", ["a", "b", "c"])
    assert read.outputs(read.dir / "o.xlsx", select="input") == [("Why?",), ("Why?",), (None,)]


@pytest.mark.parametrize("error", ["#NAME?", "#N/A"])
@pytest.mark.parametrize("column", ["item_id", "system", "input", "context", "output"])
def test_an_error_cell_of_an_output_is_named(read, column, error):
    header = ["item_id", "system", "input", "context", "output"]
    faulty = [[error] if name == column else "b" for name in header]
    path = write_workbook(read.dir / "o.xlsx", {"S": [[[error]], header, ["a"] * 5, faulty, faulty]})
    (found,) = problems(read.outputs, path)
    assert f"o.xlsx, row 4: '{column}' holds the spreadsheet error {error}. The same goes for 1 more." in found


def test_text_that_spells_an_error_is_text_and_a_further_column_may_have_gaps(read):
    path = write_workbook(read.dir / "o.xlsx", {"S": [["item_id", "output", "topic"], ["a", "#NAME?", ["#N/A"]]]})
    assert read.outputs(path, select="output, extra") == [("#NAME?", {})]


def test_among_ratings_only_not_available_is_a_blank_and_unread_columns_do_not_matter(read):
    rows = [["item_id", "score", "mean"], ["a", ["#N/A"], ["#DIV/0!"]]]
    assert read.ratings(write_workbook(read.dir / "r.xlsx", {"S": rows})) == [("a", None, "blank")]
    path = write_workbook(read.dir / "r.xlsx", {"S": [*rows, ["b", ["#REF!"]]]})
    assert "row 3: 'score' holds the spreadsheet error #REF!" in problems(read.ratings, path)[0]


def test_a_text_that_pandas_wrote_as_a_formula_is_not_read_as_zero(read):
    frame = pd.DataFrame({"item_id": ["a", "b", "c"], "output": ["2", "=1+1 is two", "=A1"]})
    with pd.ExcelWriter(read.dir / "o.xlsx", engine="xlsxwriter") as writer:
        pd.DataFrame({"notes": ["=1"] * 9}).to_excel(writer, sheet_name="Notes")
        frame.to_excel(writer, sheet_name="R&D", index=False, startrow=1, startcol=27)
    (found,) = problems(read.outputs, read.dir / "o.xlsx")
    assert "row 4: 'output' holds a formula that was never calculated. The same goes for 1 more." in found


def with_markup(path, replacements):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    for old, new in replacements.items():
        (name,) = (name for name, part in parts.items() if old in part)
        parts[name] = parts[name].replace(old, new)
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return path


@pytest.mark.parametrize("result", ["<v />", "<v></v>", ""])
def test_a_score_whose_formula_lost_its_result_is_not_read_as_blank(read, result):
    path = write_workbook(read.dir / "r.xlsx", {"S": [["item_id", "score"], ["a", [1]], ["b", [7]]]})
    with_markup(path, {"<v>7</v>": result, '"worksheets/sheet1': '"/xl/worksheets/sheet1', ' fullCalcOnLoad="1"': ""})
    (found,) = problems(read.ratings, path)
    assert "row 3: 'score' holds a formula that was never calculated. If" in found and "Ctrl+Shift+F9" in found


def test_formulas_that_a_spreadsheet_calculated_give_their_results(read):
    rows = [["item_id", "score", "unread"], ["a", [0], [""]], ["b", ["empty"]], ["c", [1]]]
    path = write_workbook(read.dir / "r.xlsx", {"S": rows})
    with_markup(path, {"<v>empty</v>": "<v></v>", ' fullCalcOnLoad="1"': ""})
    assert read.ratings(path) == [("a", 0, None), ("b", None, "blank"), ("c", 1, None)]


def test_a_formula_whose_writer_gave_it_the_result_false_is_read(read):
    path = write_workbook(read.dir / "r.xlsx", {"S": [["item_id", "score"], ["a", [False]], ["b", [True]]]})
    assert read.ratings(path) == [("a", 0, None), ("b", 1, None)]


def test_typed_parquet_columns_are_read(read):
    path = read.dir / "r.parquet"
    duckdb.execute(f"COPY (FROM (VALUES (1234567890123456789, 1.0::DOUBLE), (7, 'NaN')) t(item_id, score)) TO '{path}'")
    rows = read.ratings(path, known=["7", "1234567890123456789"])
    assert rows == [("1234567890123456789", 1, None), ("7", None, "blank")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("r.csv", CLEAN.encode("cp1252"), "r.csv, line 2: this is not UTF-8"),
        ("r.csv", "item_id,rater,score\na,ann,4,5\n", "r.csv, row 2: the header has 3 cells and this row has 4"),
        ("r.csv", 'item_id,score,rationale\na,4,"open\nb,3,x\n', "r.csv, row 2: a quote"),
        ("r.csv", "item_id,score,Score\na,4,3\n", "two columns named 'score'"),
        ("r.csv", b"PK\x03\x04\x00\x00\xff\xfe", "r.csv"),
        ("r.jsonl", '{"item_id": "a", "score": 1}\n\n{"item_id": "b", "sco', "r.jsonl, line 3: this is not valid JSON"),
        ("r.jsonl", '{"item_id": "a", "score": 1}\n7\n', "r.jsonl, line 2: this is not a JSON object"),
        ("r.jsonl", '{"item_id": "a", "score": 1, "score": 2}\n', "r.jsonl"),
        ("r.jsonl", '{"item_id": "é"}'.encode("cp1252"), "r.jsonl, line 1:"),
        ("r.json", '{\r\n "results": []\r\n}', "an object that runs over several lines"),
        ("r.parquet", "item_id,score\n", "not a whole Parquet file"),
        ("r.xlsx", "item_id,score\n", "not a workbook"),
        ("r.xls", "", "not in a supported format"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_with_the_cause(read, name, content, message):
    assert message in problems(rated, read, content, name)[0]


@pytest.mark.parametrize("extension", ["csv", "jsonl"])
def test_a_row_may_be_long_but_not_past_the_limit(read, extension):
    path = write_table(read.dir / f"o.{extension}", ["item_id", "output"], [["a", "x" * 3 * limits.MB]])
    assert read.outputs(path, select="length(output)") == [(3 * limits.MB,)]
    write_table(path, ["item_id", "output"], [["a", "x" * (limits.ROW_BYTES + 1)]])
    assert "past the limit of 16 MB" in problems(read.outputs, path)[0]


def test_nesting_past_the_limit_is_refused(read):
    def nested(depth):
        return '{"item_id": "a", "output": "[[", "input": ' + "[" * depth + "]" * depth + "}"

    assert len(read.outputs(nested(100), "o.jsonl")) == 1
    assert "line 1: this is nested past the limit" in problems(read.outputs, nested(100_000), "o.jsonl")[0]


def test_too_many_columns_are_refused(read):
    assert "limit of 1000 columns" in problems(read.outputs, "item_id,output," + ",".join(map(str, range(1000))))[0]


def test_a_file_past_the_size_limit_is_refused_unread(read, monkeypatch):
    monkeypatch.setattr(limits, "TABLE_BYTES", 10)
    assert "past the limit" in problems(rated, read, CLEAN)[0]


def test_a_workbook_is_measured_unpacked(read, monkeypatch):
    monkeypatch.setattr(limits, "LOADED_WHOLE_BYTES", limits.MB)
    path = write_table(read.dir / "r.xlsx", ["item_id", "score"], [])
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", " " * 2 * limits.MB)
    assert "past the limit" in problems(read.ratings, path)[0]


def test_a_stray_cell_in_the_far_corner_of_a_sheet_is_refused(read):
    with xlsxwriter.Workbook(read.dir / "r.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["item_id", "score"])
        sheet.write("XFD1048576", "oops")
    assert "XFD1048576" in problems(read.ratings, read.dir / "r.xlsx")[0]


AWKWARD = st.sampled_from(
    ['"', ",", ";", "\t", "\n", "\r\n", " ", "\\", "'", "=", "NULL", "007", "{}", "😀", "_x000A_"]
)
LETTERS = st.characters(exclude_categories=["Cs", "Cc", "Cn", "Zs"], exclude_characters="\ufeff\u200b")
TEXT = st.lists(AWKWARD | st.text(LETTERS, max_size=4), max_size=5).map("".join)
ID = TEXT.map(lambda text: " ".join(text.split())).filter(bool)


def content(text):
    return text.replace("\r\n", "\n") if text.strip(" \t\r\n") else None


@SEEDED
@given(st.dictionaries(st.tuples(ID, ID), st.tuples(TEXT, TEXT, TEXT), min_size=1, max_size=6))
def test_any_outputs_read_back_the_same_from_every_format(tmp_path_factory, table):
    read = Reader(tmp_path_factory.mktemp("p"))
    expected = {
        key: (content(asked), None, content(output) or "", {"note": content(note)} if content(note) else {})
        for key, (asked, output, note) in table.items()
    }
    for extension in FORMATS:
        header, rows = ["system", "item_id", "input", "output", "note"], [[*k, *v] for k, v in table.items()]
        found = read.outputs(write_table(read.dir / f"o.{extension}", header, rows))
        assert {row[:2]: row[2:] for row in found} == expected, extension


@settings(SEEDED, max_examples=8)
@given(st.dictionaries(st.tuples(ID, ID), st.tuples(*[st.none() | st.floats(-3, 3)] * 2), min_size=1, max_size=6))
def test_any_ratings_read_back_the_same_from_every_format_long_or_wide(tmp_path_factory, table):
    read = Reader(tmp_path_factory.mktemp("p"))
    expected = {(*key, name): score for key, pair in table.items() for name, score in zip("xy", pair, strict=True)}
    layouts = {
        ("item_id", "rater", "criterion", "score"): [[*key, score] for key, score in expected.items()],
        ("item_id", "rater", "x", "y"): [[*key, *pair] for key, pair in table.items()],
    }
    options = {"rubric": {"scale": [-3, 3], "criteria": ["x", "y"]}, "known": {item for item, _ in table}}
    for extension in FORMATS:
        for header, rows in layouts.items():
            cells = [[repr(cell) if isinstance(cell, float) else cell for cell in row] for row in rows]
            path = write_table(read.dir / f"r.{extension}", header, cells)
            found = read.ratings(path, select="item_id, rater, criterion, score", **options)
            assert {row[:3]: row[3] for row in found} == expected, extension


@pytest.mark.skipif(not (SHARED / "real").exists(), reason="needs the public data sets")
def test_a_public_data_set_loads_as_pandas_counts_it():
    import pandas as pd

    suite, con = project_at(SHARED / "real").suite("llm-rubric"), sql.connect()
    known = f"(SELECT system, item_id, '' AS output_hash, false AS changed FROM {load_outputs(con, suite)})"
    read = load_ratings(con, suite, "people", suite.files(["ratings.csv"]), known)
    people = pd.read_csv(suite.dir / "ratings.csv").query("rater_kind == 'human'")
    asked = people[people.criterion.isin(["Q2", "Q6", "Q7", "Q8"])]
    assert read.left_out["other_criteria"] == len(people) - len(asked)
    assert con.sql(f"SELECT count(*), sum(score) FROM {read.table}").fetchall() == [(len(asked), asked.score.sum())]
