import json
from xml.etree import ElementTree

from support.projects import SHARED


def tasks_of(review, *options):
    review.labels("export", "people", "--format", "label-studio", *options)
    return json.loads(next(review.exported("").glob("*.json")).read_text())


def annotation(person, choice, minute=0, **more):
    result = [{"from_name": "score_good", "to_name": "output", "type": "choices", "value": {"choices": [choice]}}]
    return {"completed_by": person, "result": result, "updated_at": f"2026-01-01T10:{minute:02}:00Z"} | more


def send(review, tasks, **options):
    (review.root / "export.json").write_text(json.dumps(tasks))
    return review.labels("import", "people", review.root / "export.json", **options)


def test_each_person_has_one_vote_and_the_rest_is_counted(review):
    tasks, bo = tasks_of(review.start()), {"id": 2, "email": "bo@example.com"}
    tasks[0]["annotations"] = [annotation(1, "fail", 5), annotation(1, "pass", 1), annotation(bo, "pass")]
    tasks[1]["annotations"] = [annotation(1, "pass", was_cancelled=True)]
    tasks[2]["predictions"] = [annotation(None, "pass")]
    foreign = {"data": {"label_id": "L00000000000000-000000"}, "annotations": [annotation(1, "pass")]}
    printed = send(review, [*tasks, foreign])
    assert [(row["rater"], row["score"]) for row in review.stored()] == [("bo@example.com", "pass"), ("user-1", "fail")]
    for why in ("earlier annotations", "cancelled annotations", "predictions", "tasks of another suite"):
        assert next(line for line in printed.splitlines() if why in line).endswith(": 1")


def test_a_named_raters_tasks_are_theirs_alone(review):
    tasks = tasks_of(review.start(), "--rater", "ann")
    tasks[0]["annotations"] = [annotation(1, "pass")]
    assert "ann: 1 of 24" in send(review, tasks)
    tasks[1]["annotations"] = [annotation(2, "pass")]
    assert "annotated by user-1, user-2" in send(review, tasks, exit_code=2)


def test_the_rubrics_text_never_enters_the_config(review):
    tasks = tasks_of(review.start(rubric={"scale": [0, 100], "criteria": {"cost <b>": "Under $output & </View>?"}}))
    view = ElementTree.parse(review.exported("people-config.xml")).getroot()
    assert {text.get("value")[1:] for text in view.iter("Text")} == set(tasks[0]["data"]) - {"label_id"}
    assert tasks[0]["data"]["question_1"].endswith("Under $output & </View>?")
    assert view.find("Number").get("max") == "100"


def test_an_export_of_another_project_is_refused(review):
    tasks_of(review.start())
    assert "not JSON-MIN" in send(review, [{"label_id": "x", "score_good": "pass"}], exit_code=2)
    if (real := SHARED / "exports" / "label-studio" / "label-studio-sdk" / "csv_test2.json").exists():
        assert "no label_id in it belongs" in review.labels("import", "people", real, exit_code=2)
