import zipfile

import pytest
import yaml
from python_calamine import CalamineWorkbook
from support.projects import outputs
from support.review import honestly


def drawn(review, instrument="people"):
    by_system = {}
    for row in review.stored(f"{instrument}.sample"):
        by_system.setdefault(row["system"], set()).add(row["item_id"])
    return by_system


def test_one_command_starts_a_review_that_the_suite_does_not_have_yet(review):
    review.start(items=120).labels("export", "people")
    declared = yaml.safe_load((review.dir / "suite.yaml").read_text())["instruments"]["people"]
    assert declared == {"kind": "human", "reading": "literal", "sampling": "random"}
    assert len(drawn(review)["alpha"]) == 100 and review.exported("people-rater-1.xlsx").exists()
    assert review.evaluate()["release"] == "released"


@pytest.mark.parametrize("format", ["xlsx", "csv", "label-studio"])
def test_no_file_tells_the_system_the_item_or_another_label(review, format):
    review.start().labels("export", "people", "--format", format)
    for path in review.exported("").iterdir():
        content = path.read_bytes()
        if path.suffix == ".xlsx":
            with zipfile.ZipFile(path) as archive:
                content = b"".join(archive.read(name) for name in archive.namelist() if "theme" not in name)
        assert not [word for word in (b"alpha", b"beta", b"i11", b"secret", b"judge_verdict") if word in content]


def test_each_rater_gets_the_same_outputs_in_another_order(review):
    ann, bo = (review.start().sheet("people", rater) for rater in ("ann", "bo"))
    ids = [[row["label_id"] for row in rows] for rows in (ann, bo)]
    assert ids[0] != ids[1] and sorted(ids[0]) == sorted(ids[1]) and len(set(ids[0])) == 24
    assert len({row["output"][:4] for row in ann[:12]}) == 2


def test_whole_items_are_drawn_and_the_same_for_each_system_whatever_their_ids(review):
    renamed = [row | {"item_id": f"{row['item_id']}#{k}"} for row in outputs("beta", range(30)) for k in (1, 2)]
    review.start(rows=outputs("alpha", range(30)) + renamed).sheet("people", "ann", "--size", 5)
    sample = drawn(review)
    assert len(sample["alpha"]) == 5 and sample["beta"] == {f"{i}#{k}" for i in sample["alpha"] for k in (1, 2)}


def test_the_draw_does_not_follow_the_files_order(review):
    review.start(items=400).sheet("people", "ann", "--size", 200)
    assert 80 <= sum(int(item[1:]) < 200 for item in drawn(review)["alpha"]) <= 120


def test_a_labelled_sample_can_grow_but_not_shrink(review):
    review.start().sheet("people", "ann", "--size", 4)
    first = drawn(review)
    assert len(review.sheet("people", "bo")) == 8 and drawn(review) == first
    review.deliver(honestly(review.sheet("people", "bo", "--size", 6)[:1]))
    assert first["alpha"] < drawn(review)["alpha"]
    assert "not shrink" in review.labels("export", "people", "--size", 5, exit_code=2)


def test_the_rungs_of_a_ladder_share_a_sample_and_each_has_its_own_instructions(review):
    rungs = {"literal": {}, "own": {"reading": "own"}, "overall": {"question": "overall"}}
    instruments = {name: {"kind": "human", "sampling": "random"} | more for name, more in rungs.items()}
    rubric = {"scale": "pass_fail", "criteria": {"good": "Every claim is in the context."}, "overall": "Send it?"}
    review.start(rubric=rubric, instruments=instruments, ladder={"system": "alpha", "rungs": list(rungs)})
    review.sheet("literal", "ann", "--size", 5)
    review.write("outputs.jsonl", [*review_rows(review), *outputs("alpha", range(12, 60))])
    assert "good" in review.sheet("own")[0] and "good" not in review.sheet("overall")[0]
    review.sheet("literal")
    assert drawn(review, "literal") == drawn(review, "own") == drawn(review, "overall")
    assert list(drawn(review, "own")) == ["alpha"]
    literal, own, overall = (review.exported(f"{name}-instructions.txt").read_text() for name in rungs)
    assert "exactly as it is written" in literal and "Every claim" in literal and "your own judgement" in own
    assert "Send it?" in overall and "Every claim" not in overall


def review_rows(review):
    return [yaml.safe_load(line) for line in (review.dir / "outputs.jsonl").read_text().splitlines()]


def test_a_sample_never_displaces_labels_that_are_there(review):
    review.start().deliver(honestly(review.sheet()))
    assert "would leave out" in review.labels("export", "people", "--size", 3, exit_code=2)
    assert "no instrument of people" in review.labels("export", "judge", exit_code=2)


def test_an_export_says_why_it_leaves_out_criteria_that_have_no_text(review):
    review.start(rubric={"scale": "pass_fail", "criteria": ["good"]})
    assert "`labels export` with a new name" in review.labels("status", "people", exit_code=2)
    assert "--reading own" in review.labels("export", "people", "--format", "csv")


def test_a_second_export_keeps_the_first_file_and_holds_only_what_is_left(review):
    rows = review.start().sheet()
    review.exported("people-ann.csv").write_text("half filled in")
    review.deliver(honestly(rows[:20]))
    assert review.sheet() == rows[20:]
    assert review.exported("people-ann.csv").read_text() == "half filled in"


def test_text_is_neither_run_nor_cut(review):
    texts = ["=SUM(A1)", "<r><t>x</t></r>", "😀" * 20_000 + "end"]
    review.start(rows=[row | {"output": text} for row, text in zip(outputs("alpha", range(3)), texts, strict=True)])
    assert "'=SUM(A1)" in [row["output"] for row in review.sheet()]
    review.labels("export", "people", "--rater", "ann")
    with zipfile.ZipFile(path := review.exported("people-ann.xlsx")) as archive:
        sheet = archive.read("xl/worksheets/sheet2.xml")
    assert b"<f>" not in sheet and b'<formula1>"pass,fail,n/a"</formula1>' in sheet
    header, *rows = CalamineWorkbook.from_path(path).get_sheet_by_name("Labels", load_merged_cells=False).to_python()
    assert header == ["label_id", "rater", "input", "output", "output (continued 2)", "good", "comment"]
    assert sorted((row[3] + row[4]).strip() for row in rows) == sorted(texts)


def test_a_further_column_is_shown_only_on_request(review):
    assert review.start().sheet("people", "ann", "--show", "Judge Verdict")[0]["judge_verdict"] == "secret"
    assert "undo the blinding" in review.labels("export", "people", "--show", "system", exit_code=2)


def test_outputs_added_after_the_draw_get_their_chance_to_be_in_the_sample(review):
    gates = {"good": {"system": "alpha", "instrument": "people", "at_least": 0.1}}
    instruments = {"people": {"kind": "human", "sampling": "random"}}
    review.start(rows=outputs("alpha", range(40)), instruments=instruments, gates=gates)
    review.deliver([row | {"good": "pass"} for row in review.sheet("people", "ann", "--size", 20)])
    before = drawn(review)["alpha"]
    review.write("outputs.jsonl", outputs("alpha", range(120)))
    assert review.evaluate()["gates"]["good"]["status"] == "blocked"
    more = review.sheet()
    added = drawn(review)["alpha"] - before
    assert 20 <= len(more) == len(added) <= 60 and all(int(item[1:]) >= 40 for item in added)
    review.deliver([row | {"good": "pass"} for row in more])
    assert review.evaluate()["gates"]["good"]["status"] == "pass"
