import pytest


def annotation(person, *results, **more):
    return {"completed_by": person, "result": results} | more


def control(name, kind, value, to="answer"):
    return {"from_name": name, "to_name": to, "type": kind, "value": {"text" if kind == "textarea" else kind: value}}


def verdict(word, name="verdict", **more):
    return control(name, "choices", [word], **more)


def task(number, *annotations, **more):
    return {"id": number, "data": {"question": f"Why {number}?", "answer": "So."}, "annotations": annotations} | more


def test_each_persons_latest_annotation_is_a_vote_and_a_task_with_none_is_missing(project, table):
    ann = {"id": 1, "email": "ann@example.com"}
    twice = [
        annotation(ann, verdict("Good"), updated_at="2026-02"),
        annotation(ann, verdict("Bad"), updated_at="2026-01"),
    ]
    tasks = [
        task(1, *twice, annotation(2, verdict("Bad"), control("comment", "textarea", ["Rude."]))),
        task(2, annotation(2, was_cancelled=True), predictions=[{"result": [verdict("Good")]}]),
    ]
    assert "1 predictions" in project.imports("label-studio", table(tasks))
    found = [
        (r["item_id"], r["rater"], r.get("cause", r["score"]), r.get("rationale"))
        for r in project.rows("ratings/people")
    ]
    assert sorted(found) == [
        ("1", "ann@example.com", 1, None),
        ("1", "user-2", 0, "Rude."),
        ("2", "people", "absent", None),
    ]


def test_stars_need_their_scale_and_other_words_their_meaning(project, table):
    path = table([task(1, annotation(1, control("stars", "rating", 1), verdict("Harmless", "safety")))])
    assert "--scale 1 5" in project.imports("label-studio", path, exit_code=2)
    assert "--word 'Harmless=SCORE'" in project.imports("label-studio", path, "--scale", 1, 5, exit_code=2)
    printed = project.imports("label-studio", path, "--scale", 1, 5, "--word", "harmless=pass")
    assert "stars (1 to 5), safety (pass/fail)" in printed


def test_controls_that_rate_different_texts_are_not_one_score(project, table):
    path = table([task(1, annotation(1, verdict("pass", "first"), verdict("fail", "second", to="other")))])
    assert "rate different texts" in project.imports("label-studio", path, exit_code=2)
    project.imports("label-studio", path, "--criterion", "first")
    assert project.scores("people") == [1]


def test_a_flat_export_is_read_too(project, table):
    text = 'id,question,answer,rating,annotator,lead_time\n1,q,a,"[{""rating"":4}]",7,1.5\n2,r,b,,,\n'
    project.imports("label-studio", table(text), "--scale", 1, 5)
    assert project.scores("people") == [4, "absent"]


def test_an_export_that_lacks_annotations_is_refused(project, table):
    path = table([task(1, annotation(1, verdict("pass")), total_annotations=2)])
    assert "task 1 has 1 of its 2 annotations" in project.imports("label-studio", path, exit_code=2)


@pytest.mark.parametrize("value", [{"choices": ["Rude", "Long"]}, {"choices": ["Bad"], "start": 0, "end": 2}])
def test_tags_and_marked_passages_are_no_scores_and_the_error_names_the_controls_that_are(project, table, value):
    path = table([task(1, annotation(1, verdict("Good"), verdict("", "issues") | {"value": value}))])
    assert "with --criterion verdict." in project.imports("label-studio", path, exit_code=2)
    project.imports("label-studio", path, "--criterion", "verdict")
    assert project.scores("people") == [1]
