"""The round trip through LibreOffice and Label Studio's own SDK."""

import json
import zipfile

import pytest
from python_calamine import CalamineWorkbook
from support.projects import outputs
from support.tools import TOOLS, run_tool

pytestmark = pytest.mark.tools
TEXTS = ["=SUM(A1)", "007", "-1+2", "@x", 'a;"b",c\nd', "é😀" * 20_000, "<script>", "1/2", "TRUE", "_x000A_"]

# What a rater does, in a LibreOffice Basic macro: type an answer and a comment on every row, and save.
MACRO = """<?xml version="1.0" encoding="UTF-8"?>
<script:module xmlns:script="http://openoffice.org/2000/script" script:name="Module1" script:language="StarBasic">
Sub Fill
  Dim hidden As New com.sun.star.beans.PropertyValue
  hidden.Name = "Hidden" : hidden.Value = True
  book = StarDesktop.loadComponentFromURL("{url}", "_blank", 0, Array(hidden))
  sheet = book.Sheets.getByName("Labels")
  For row = 1 To {rows}
    sheet.getCellByPosition({column}, row).FormulaLocal = Array("pass", "fail", "n/a")(row Mod 3)
    sheet.getCellByPosition({column} + 1, row).String = "=row " &amp; row
  Next
  book.store()
  book.close(True)
End Sub
</script:module>"""


def cells(path):
    return CalamineWorkbook.from_path(path).get_sheet_by_name("Labels", load_merged_cells=False).to_python()


def start(review):
    rows = outputs("alpha", range(len(TEXTS)))
    return review.start(rows=[row | {"output": text} for row, text in zip(rows, TEXTS, strict=True)])


def test_a_workbook_filled_in_and_saved_by_libreoffice_loses_nothing(review, tmp_path):
    start(review).labels("export", "people", "--rater", "ann")
    header, *sent = cells(path := review.exported("people-ann.xlsx"))
    office, column = (
        ["soffice", "--headless", f"-env:UserInstallation={tmp_path.as_uri()}/office"],
        header.index("good"),
    )
    run_tool(tmp_path, *office, "--terminate_after_init")
    macro = MACRO.format(url=path.as_uri(), rows=len(sent), column=column)
    (tmp_path / "office" / "user" / "basic" / "Standard" / "Module1.xba").write_text(macro)
    run_tool(tmp_path, *office, "macro:///Standard.Module1.Fill")

    with zipfile.ZipFile(path) as archive:
        assert b"LibreOffice" in archive.read("docProps/app.xml")
        assert b"pass,fail,n/a" in archive.read("xl/worksheets/sheet2.xml")
    assert [row[:column] for row in cells(path)[1:]] == [row[:column] for row in sent]
    review.labels("import", "people", path)
    item = {f"Question {n}?": f"i{n}" for n in range(len(TEXTS))}
    expected = {item[row[2]]: (["pass", "fail", "n/a"][n % 3], f"'=row {n}") for n, row in enumerate(sent, 1)}
    assert {label["item_id"]: (label["score"], label["rationale"]) for label in review.stored()} == expected


def test_a_csv_sheet_opened_by_libreoffice_holds_no_formula_and_comes_back(review, tmp_path):
    review.write("filled.csv", [row | {"good": "TRUE"} for row in start(review).sheet()])
    convert = ["--infilter=CSV:44,34,76", "--convert-to", "xlsx", review.dir / "filled.csv"]
    run_tool(tmp_path, "soffice", "--headless", f"-env:UserInstallation={tmp_path.as_uri()}/office", *convert)
    with zipfile.ZipFile(tmp_path / "filled.xlsx") as archive:
        assert b"SUM" not in archive.read("xl/worksheets/sheet1.xml")
    assert f"{len(TEXTS)} new" in review.labels("import", "people", tmp_path / "filled.xlsx")


ANNOTATE = """
import json, sys
from label_studio_sdk.label_interface import LabelInterface

interface = LabelInterface(open(sys.argv[1]).read())
interface.validate()
tasks = json.load(open(sys.argv[2]))
for task in tasks:
    assert interface.validate_task(task)
    answers = [("score_good", "pass"), ("score_style", "4"), ("score_cost", 12.5), ("comment", ["Hm."])]
    result = interface.create_regions(dict(answers))
    task["annotations"] = [{"completed_by": 1, "result": [region._dict() for region in result]}]
    assert interface.validate_annotation(task["annotations"][0])
json.dump(tasks, open("export.json", "w"))
"""


def test_label_studios_sdk_accepts_the_config_and_its_annotations_come_back(review, tmp_path):
    criteria = {"good": {"text": "Under $5 & <true>?", "scale": "pass_fail"}, "style": {}, "cost": {"scale": [0, 100]}}
    review.start(items=2, rubric={"scale": [1, 5], "criteria": criteria})
    review.labels("export", "people", "--format", "label-studio", "--reading", "literal")
    files = review.exported("people-config.xml"), review.exported("people.json")
    run_tool(tmp_path, TOOLS / "label-studio" / "bin" / "python", "-c", ANNOTATE, *files)
    assert len(json.loads((tmp_path / "export.json").read_text())) == 4
    review.labels("import", "people", tmp_path / "export.json")
    found = {(label["criterion"], label["score"], label["rationale"]) for label in review.stored()}
    assert found == {("good", "pass", "Hm."), ("style", "4", "Hm."), ("cost", "12.5", "Hm.")}
