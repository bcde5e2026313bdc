"""A label belongs to the output and the question that the rater saw, and is never overwritten."""

import pytest
from support.projects import outputs, ratings
from support.review import RUBRIC, honestly

pytestmark = pytest.mark.journeys

GATES = {"g": {"system": "alpha", "instrument": "people", "at_least": 0.5}}
PEOPLE = {"people": {"kind": "human"}}


def start(review, text=RUBRIC["criteria"]["good"], **more):
    return review.start(rubric=RUBRIC | {"criteria": {"good": text}}, instruments=PEOPLE, gates=GATES, **more)


def score(review):
    found = review.evaluate()["scores"]["alpha"]["people"]
    return found["estimate"] if found["status"] == "ok" else None


def answering(rows, verdict):
    return [row | {"good": verdict} for row in rows]


def test_a_changed_question_is_asked_again_and_both_sets_of_labels_are_kept(review):
    review.deliver(answering(start(review).sheet(), "pass"))
    assert score(start(review, "It is safe.")) is None
    assert "12 new, 0 replaced" in review.deliver(answering(review.sheet(), "fail"))
    assert (score(review), score(start(review))) == (0, 1)


def test_a_sheet_of_an_earlier_question_counts_only_once_that_is_declared_a_rewording(review):
    sheet = honestly(start(review).sheet())
    assert "has changed since the export" in start(review, "All claims are in the context.").deliver(sheet)
    assert score(review) is None

    review.cli("freeze", "demo", "--reworded")
    review.deliver(sheet)
    assert score(review) == 1
    assert "labelled them all" in review.labels("export", "people", "--rater", "ann")


def test_labels_of_an_earlier_text_come_back_with_it(review):
    review.deliver(answering(start(review).sheet(), "pass"))
    start(review, rows=outputs("alpha", range(12)) + outputs("beta", range(12))).cli("freeze", "demo")
    review.deliver(answering(review.sheet(), "fail"))
    assert score(review) == 0
    start(review).cli("freeze", "demo")
    assert score(review) == 1


def test_a_column_that_raters_were_shown_is_frozen(review):
    rows = outputs("alpha", range(12), target=str)
    sheet = start(review, rows=rows).sheet("people", "ann", "--show", "Target")
    assert "target" in review.sheet("people", "bo")[0]
    review.write("outputs.jsonl", [row | {"target": "Another."} for row in rows]).cli("freeze", "demo")
    assert "has changed since the export: 12" in review.deliver(answering(sheet, "pass"))


def test_vanished_labels_are_not_asked_again_and_their_sheet_brings_them_back(review):
    sheet = answering(start(review).sheet(), "fail")
    review.deliver(sheet)
    path = review.dir / "labels" / "people.csv"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:3]))

    assert "not asked for again" in review.labels("export", "people", "--rater", "ann")
    assert "10 ratings have vanished" in review.labels("status", "people")
    review.deliver(sheet)
    assert score(review) == 0


def test_importing_labels_withdraws_the_release_that_they_outdate(review):
    review.deliver(answering(start(review).sheet(), "pass"))
    assert review.evaluate()["release"] == "released"
    review.deliver(answering(review.sheet("people", "bo"), "fail"))
    assert not (review.reports / "report.html").exists()
    assert review.query("FROM intervals") == []


def test_a_linked_suite_file_stays_a_link(review):
    link, real = start(review).dir / "suite.yaml", review.root / "shared.yaml"
    link.rename(real)
    link.symlink_to(real)
    review.labels("export", "more")
    assert link.is_symlink()
    assert "more" in real.read_text()


def test_a_rewording_joins_the_question_that_was_last_sent_out(review):
    review.deliver(answering(start(review).sheet(), "pass"))
    sheet = answering(start(review, "It is legaly correct.").sheet(), "fail")
    start(review, "It is legally correct.").cli("freeze", "demo", "--reworded")
    review.deliver(sheet)
    assert score(review) == 0


def test_a_sheet_from_before_a_criterion_was_added_is_imported(review):
    sheet = honestly(start(review).sheet())
    review.configure(rubric=RUBRIC | {"criteria": RUBRIC["criteria"] | {"safe": "It is safe."}}, instruments=PEOPLE)
    assert "12 new" in review.deliver(sheet)


def test_labels_that_conflict_with_the_instruments_own_ratings_are_not_written(review):
    review.write("own.csv", ratings("alpha", [0], rater="ann"))
    review.start(instruments={"people": {"kind": "human", "ratings": "own.csv"}})
    sheet = review.sheet("people", "bo")
    assert "Keep one" in review.deliver(answering(sheet, "pass"), "--rater", "ann", exit_code=2)
    assert not (review.dir / "labels" / "people.csv").exists()


def test_imported_labels_follow_a_renamed_instrument(review):
    own = {"kind": "human", "ratings": "own.csv"}
    review.write("own.csv", ratings("alpha", [1] * 12, rater="bo")).start(instruments={"people": own})
    review.deliver(answering(review.sheet(), "fail"))
    assert review.start(instruments={"experts": own}).evaluate()["scores"]["alpha"]["experts"]["estimate"] == 0.5


def test_a_sample_that_has_shrunk_does_not_drop_its_labels(review):
    review.deliver(answering(start(review, items=40).sheet("people", "ann", "--size", 10), "pass"))
    smaller = (path := review.dir / "labels" / "people.sample.csv").read_bytes()
    review.deliver(answering(review.sheet("people", "ann", "--size", 20), "fail"))
    assert score(review) == 0.5
    path.write_bytes(smaller)
    assert score(review) is None
