"""People vote between two outputs, without knowing which is whose."""

import json
from xml.etree import ElementTree

import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook
from support.projects import outputs
from support.review import read_csv

pytestmark = pytest.mark.journeys

CROWD = {"crowd": {"kind": "human", "question": "preference"}}


def for_alpha(rows):
    return [row | {"preferred": "A" if row["output A"].startswith("Fine") else " b "} for row in rows]


@pytest.fixture
def paired(review):
    comparisons = {"c": {"a": "alpha", "b": "beta", "instrument": "crowd"}}
    return review.start(items=60, instruments=CROWD, comparisons=comparisons)


def test_votes_come_back_with_their_order_and_a_drawn_pair_without_one_is_missing(paired):
    rows = paired.sheet("crowd", "ann", "--size", 40)
    assert list(rows[0]) == ["label_id", "rater", "input", "output A", "output B", "preferred", "comment"]
    assert "alpha" not in str(rows) and 12 <= sum(row["output A"].startswith("Fine") for row in rows) <= 28
    assert "Write A, B or tie" in paired.deliver([rows[0] | {"preferred": "alpha"}], instrument="crowd", exit_code=2)
    answered = [*for_alpha(rows[:38]), rows[38] | {"preferred": "Tie"}]
    assert "ann: 39 of 40 pairs" in paired.deliver(answered, instrument="crowd")
    assert paired.sheet("crowd", "Ann") == [rows[39] | {"rater": "Ann"}]
    paired.evaluate()
    outcome = "coalesce(cause, CASE winner WHEN 'a' THEN a WHEN 'b' THEN b ELSE winner END)"
    assert dict(paired.query(f"SELECT {outcome}, count(*) FROM votes GROUP BY 1")) == {
        "alpha": 38,
        "tie": 1,
        "absent": 1,
    }


def test_named_systems_are_paired_on_shared_items_with_what_each_retrieved(review):
    rows = [
        row
        for system, items in {"a": range(3), "b": range(1, 5), "tie": range(3)}.items()
        for row in outputs(system, items, context=lambda _, system=system: f"Found by {system}.")
    ]
    review.start(rows=rows, instruments=CROWD, identity=["input"])
    assert "--system A --system B" in review.labels("export", "crowd", exit_code=2)
    review.labels("export", "crowd", "--system", "a", "--system", "b", "--format", "csv")
    sheet = read_csv(review.exported("crowd-rater-1.csv"))
    assert sorted(row["input"] for row in sheet) == ["Question 1?", "Question 2?"]
    assert all(row[f"context {side}"] == f"Found by {row[f'output {side}'][0]}." for row in sheet for side in "AB")
    assert "2 of 2 pairs" in review.deliver([row | {"preferred": "B"} for row in sheet], instrument="crowd")
    assert {(row["item_id"], row["a"], row["winner"]) for row in review.stored("crowd")} == {
        (f"i{row['input'][-2]}", row["output A"][0], "second") for row in sheet
    }


def test_pairs_are_drawn_by_content_from_all_items_whatever_their_ids(review):
    def row(system, number, question):
        return {"system": system, "item_id": f"r{number}", "input": f"Q{question}", "output": f"{system} {question}"}

    rows = [row("alpha", n, n) for n in range(30)] + [row("beta", n, n if n < 4 else 33 - n) for n in range(30)]
    rows += [row("beta", 100 + n, n) for n in range(30)]
    comparisons = {"c": {"a": "alpha", "b": "beta", "instrument": "crowd"}}
    sheet = review.start(rows=rows, instruments=CROWD, comparisons=comparisons).sheet("crowd", "ann", "--size", 20)
    assert len(sheet) == 40 and all(row["output A"].split()[1] == row["output B"].split()[1] for row in sheet)
    answered = [row | {"preferred": "A" if row["output A"].startswith("beta") else "B"} for row in sheet]
    assert "40 of 40 pairs" in review.deliver(answered, instrument="crowd")
    found = review.evaluate()["comparisons"]["c"]
    assert (found["n"], found["estimate"], found["missing"]) == (20, -1, 0)


def test_votes_come_back_from_a_workbook_and_from_label_studio(paired):
    paired.labels("export", "crowd", "--rater", "ann", "--size", 10)
    sent = CalamineWorkbook.from_path(paired.exported("crowd-ann.xlsx"))
    header, *rows = sent.get_sheet_by_name("Labels", load_merged_cells=False).to_python()
    answered = for_alpha(dict(zip(header, row, strict=True)) for row in rows)
    with xlsxwriter.Workbook(path := paired.root / "returned.xlsx") as book:
        sheet = book.add_worksheet()
        for number, cells in enumerate([header, *(row.values() for row in answered)]):
            sheet.write_row(number, 0, cells)
    assert "ann: 10 of 10 pairs" in paired.labels("import", "crowd", path)
    paired.labels("export", "crowd", "--rater", "bo", "--format", "label-studio")
    tasks = json.loads((path := next(paired.exported("").glob("*.json"))).read_text())
    view = ElementTree.parse(paired.exported("crowd-config.xml")).getroot()
    choices, first = view.find(".//Choices"), next(key for key in tasks[0]["data"] if "output_A" in key)
    for task in tasks:
        chosen = choices[0 if task["data"][first].startswith("Fine") else 1].get("value")
        result = {"from_name": choices.get("name"), "type": "choices", "value": {"choices": [chosen]}}
        task["annotations"] = [{"completed_by": 1, "result": [result]}]
    path.write_text(json.dumps(tasks))
    assert "bo: 10 of 10 pairs" in paired.labels("import", "crowd", path)
    assert paired.evaluate()["comparisons"]["c"]["estimate"] == 1
