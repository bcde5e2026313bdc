import shutil

from support.projects import outputs, ratings
from support.review import Review, honestly
from support.tables import text_hash, write_workbook


def test_labels_come_back_in_a_fresh_clone_and_give_a_paired_interval(review, tmp_path):
    instruments = {"people": {"kind": "human"}}
    review.start(instruments=instruments, comparisons={"ab": {"a": "alpha", "b": "beta", "instrument": "people"}})
    rows = review.sheet("people", "ann", "--size", 8)
    shutil.copytree(review.root / "frozen", tmp_path / "clone" / "frozen")
    clone = Review(tmp_path / "clone")
    assert "ann: 16 of 16 outputs finished" in clone.deliver(honestly(rows))
    found = clone.evaluate()["comparisons"]["ab"]
    assert (found["design"], found["n"], found["estimate"]) == ("paired", 8, 1)
    label = clone.stored()[0]
    assert label["output_hash"] == text_hash(f"Fine answer {label['item_id'][1:]}.")


def test_deliveries_add_up_and_a_blank_erases_nothing(review):
    rows = review.start().sheet()
    assert "ann: 10 of 24" in review.deliver(honestly(rows[:10]) + rows[10:])
    later = [row | {"rater": " ANN"} for row in rows[:5] + honestly(rows[5:])]
    assert "14 new, 0 replaced, 5 imported before" in review.deliver(later)
    assert len(review.stored()) == 24 and "ann: 24 of 24" in review.labels("status", "people")


def test_a_returned_sheet_with_an_error_for_a_score_is_refused(review):
    first = review.start().sheet()[0] | {"good": ["#NAME?"]}
    path = write_workbook(review.root / "back.xlsx", {"Labels": [list(first), list(first.values())]})
    assert "row 2: 'good' holds the spreadsheet error #NAME?" in review.labels("import", "people", path, exit_code=2)


def test_a_half_scored_output_is_begun(review):
    rows = review.start(rubric={"scale": [1, 5], "criteria": {"good": "Good?", "output": "Tidy?"}}).sheet()
    printed = review.deliver([rows[0] | {"good": "4,5", "score: output": "N/A"}, rows[1] | {"good": "2"}])
    assert "1 of 24 outputs finished, 1 begun" in printed
    assert sorted(label["score"] for label in review.stored()) == ["2", "4.5", "n/a"]


def test_a_changed_answer_is_a_conflict_until_the_user_says_what_it_is(review):
    first = review.start().sheet()[0]
    review.deliver([first | {"good": "pass"}])
    assert "row 2: 'ann' scores 'good' as fail, but as pass" in review.deliver([first | {"good": "fail"}], exit_code=2)
    review.deliver([first | {"good": "fail"}], "--rater", "bo")
    assert [(label["rater"], label["score"]) for label in review.stored()] == [("ann", "pass"), ("bo", "fail")]
    review.deliver([first | {"good": "fail"}], "--replace")
    assert [label["score"] for label in review.stored()] == ["fail", "fail"]


def test_faults_are_reported_together_and_nothing_is_imported(review):
    rows = honestly(review.start().sheet())
    rows[1]["good"], rows[2]["label_id"], rows[3]["rater"] = "maybe", "L12 typed over", ""
    printed = review.deliver([*rows, rows[0] | {"good": "n/a"}], exit_code=2)
    assert sorted(int(line.split(", row ")[1].split(":")[0]) for line in printed.splitlines()) == [3, 4, 5, 26]
    assert not (review.dir / "labels" / "people.csv").exists()


def test_a_sheet_of_another_rung_is_refused(review):
    review.start().sheet("own")
    assert "exported for 'people'" in review.deliver(honestly(review.sheet()), instrument="own", exit_code=2)


def test_a_label_of_an_output_that_has_changed_since_is_left_out(review):
    rows = review.start(rows=outputs("alpha", range(3))).sheet()
    review.write("outputs.jsonl", [*outputs("alpha", range(2)), outputs("alpha", [2])[0] | {"output": "New."}])
    assert review.cli("freeze", "demo").exit_code == 0
    assert "changed since the export: 1" in review.deliver(honestly(rows))
    assert [label["item_id"] for label in review.stored()] == ["i0", "i1"]


def test_the_labels_file_holds_no_formula_and_reads_back_exactly(review):
    review.start(rows=[outputs("=a'b/../c", [0])[0] | {"item_id": "'-1"}], instruments={"people": {"kind": "human"}})
    row = review.sheet("people", "@ann")[0] | {"good": "pass", "comment": "=HYPERLINK(1)"}
    review.deliver([row])
    assert "1 imported before" in review.deliver([row | {"comment": ""}])
    assert [cell for cell in review.stored()[0].values() if cell[0] == "'"] == [
        "'=a'b/../c",
        "''-1",
        "'@ann",
        "'=HYPERLINK(1)",
    ]
    assert "@ann: 1 of 1" in review.labels("status", "people")


def test_imported_labels_join_the_instruments_own_ratings(review):
    instruments = {"people": {"kind": "human", "ratings": "earlier.csv", "where": {"rater": "bo"}}}
    review.start(instruments=instruments).write("earlier.csv", ratings("alpha", [1, 1], rater="bo"))
    printed = review.deliver(honestly(review.sheet()))
    assert "ann: 24 of 24" in printed and "bo: 2 of 24" in printed
