import duckdb
import pytest
from support.tables import FORMATS, Reader, problems, write_table

from eval_assets.readers import column_name

IDS = ["007", "7", "1.1", "1.10", "NA", "1234567890123456789"]


@pytest.mark.parametrize("extension", FORMATS)
def test_ids_that_look_like_numbers_stay_distinct(read, extension):
    path = write_table(read.dir / f"o.{extension}", ["item_id", "output"], [[item_id, "x"] for item_id in IDS])
    assert read.outputs(path, select="item_id") == [(item_id,) for item_id in sorted(IDS)]


def test_headers_are_normalised():
    assert [column_name(h) for h in (" Ticket  ID", "ticket-id", "TICKET_ID\n")] == ["ticket_id"] * 3


def test_blank_cells_are_null_but_a_blank_output_is_empty_text(read):
    rows = read.outputs("Item ID,Input,Context,Output,Zone,Area\n a ,  ,,  ,,north\nb,q,c, x ,z,south\n")
    assert rows == [
        ("default", "a", None, None, "", {"area": "north"}),
        ("default", "b", "q", "c", " x ", {"area": "south", "zone": "z"}),
    ]
    assert list(rows[1][5]) == ["area", "zone"]


def test_line_endings_are_not_content(read):
    text = '{"item_id": "a", "output": "1\\r\\n2\\r3\\n4", "note": "x\\r\\ny"}'
    assert read.outputs(text, "o.jsonl", select="output, extra") == [("1\n2\n3\n4", {"note": "x\ny"})]


def test_structured_values_become_the_same_canonical_json_in_any_format(read):
    expected = [('{"a":[1,2],"z":"é"}', "[not json")]
    line = '{"item_id": 1, "input": {"z": "\\u00e9",  "a": [1, 2]}, "output": "[not json"}'
    assert read.outputs(line, "o.jsonl", select="input, output") == expected
    path = read.dir / "o.parquet"
    duckdb.execute(f"COPY (SELECT 1 item_id, {{z: 'é', a: [1, 2]}} AS input, '[not json' AS output) TO '{path}'")
    assert read.outputs(path, select="input, output") == expected


def test_a_key_that_first_appears_late_is_read(read):
    lines = [f'{{"item_id": "a{i}", "output": "x"}}' for i in range(30_000)]
    text = "\n".join([*lines, '{"item_id": "z", "output": "x", "context": "late"}'])
    assert read.outputs(text, "o.jsonl", select="context")[-1] == ("late",)


def test_a_key_spelt_two_ways_is_an_error(read):
    text = '{"item_id": "a", "output": "x"}\n{"item_id": "b", "Output": "y"}'
    assert "two columns named 'output'" in problems(read.outputs, text, "o.jsonl")[0]


def test_a_mapping_names_the_users_columns(read):
    columns = {"item_id": "Case", "output": "Reply", "ticket": "Ticket No"}
    rows = read.outputs("case,reply,ticket no\n1,hi,t9\n", columns=columns, select="item_id, output, extra['ticket']")
    assert rows == [("1", "hi", "t9")]


def test_a_mapped_column_wins_over_one_that_has_our_name(read):
    rows = read.outputs("item_id,output,final\n1,draft,done\n", columns={"output": "final"}, select="output")
    assert rows == [("done",)]


def test_a_mapping_to_an_absent_column_gets_a_hint(read):
    (problem,) = problems(read.outputs, "item_id,reply\n1,hi\n", columns={"output": "replys"})
    assert "no column 'replys'" in problem and "Did you mean 'reply'?" in problem


def test_an_absent_output_column_is_an_error_that_lists_the_columns(read):
    (problem,) = problems(read.outputs, "item_id,reply\n1,hi\n")
    assert problem.startswith("frozen/s/outputs.csv has no column 'output'; it has 'item_id', 'reply'.")


def test_the_system_may_be_left_out_only_where_one_is_possible(read):
    text = "item_id,output\n1,hi\n"
    assert read.outputs(text, systems={"v2": {}}, select="system") == [("v2",)]
    assert "no column 'system'" in problems(read.outputs, text, systems={"v1": {}, "v2": {}})[0]


def test_exact_repeats_collapse_across_files(read):
    (read.dir / "a.csv").write_text("item_id,output,note\n1,hi,\n1,hi,\n")
    assert len(read.outputs('{"item_id": 1, "output": "hi"}', "a.jsonl", outputs="a.*")) == 1


def test_every_fault_is_reported_with_its_row(read):
    found = problems(read.outputs, "item_id,output\n1,hi\n\n1,bye\n,lost\n2,a,b\n")
    assert [problem.split(":")[0] for problem in found] == [f"frozen/s/outputs.csv, row {n}" for n in (6, 5, 4)]
    assert "differs from frozen/s/outputs.csv, row 2" in found[2] and "an id for each answer" in found[2]


@pytest.mark.parametrize(
    ("name", "text", "rows"),
    [
        ("o.csv", 'item_id,output\n\n\na,"two\n\nlines"\nb,x\n\nc,x\n', [4, 5, 7]),
        ("o.csv", "Title\n\nitem_id,output\na,x\n,\nb,x\n", [4, 6]),
        ("o.jsonl", '\n{"item_id": "a", "output": ""}\n \n\n{"item_id": "b", "output": ""}\n', [2, 5]),
    ],
)
def test_row_numbers_are_those_that_the_user_sees(read, name, text, rows):
    assert read.outputs(text, name, select="row_no") == [(row,) for row in rows]


def test_names_and_paths_stay_text(tmp_path):
    read = Reader(tmp_path / "it's [a]*" / "system=x")
    rows = read.outputs("item_id,system,output,it's \"x\"\n1,a'b/../c,=SUM(A1),<script>\n")
    assert rows == [("a'b/../c", "1", None, None, "=SUM(A1)", {'it\'s_"x"': "<script>"})]
