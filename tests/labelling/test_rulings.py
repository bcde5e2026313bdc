"""A lead rules on what raters differ on."""

import pytest

pytestmark = pytest.mark.journeys


def item(row):
    return int(row["output"].split()[-1].rstrip("."))


@pytest.fixture
def disputed(review):
    """Of alpha's 12 outputs, ann passes all. bo fails the first three, and finds that the fourth does not apply."""
    review.start(instruments={"people": {"kind": "human"}})
    bo = {0: "fail", 1: "fail", 2: "fail", 3: "n/a"}
    rows = review.sheet("people", "ann", "--system", "alpha")
    by_bo = [row | {"rater": "bo", "good": bo.get(item(row), "pass"), "comment": "Made up."} for row in rows]
    assert "Raters differ on 4" in review.deliver([row | {"good": "pass"} for row in rows] + by_bo)
    return review


def rule(review, answers, *options, lead="lee", rows=None, **expected):
    rows = rows or review.sheet("people", lead, "--disagreements")
    filled = [row | {"good": answers.get(item(row), ""), "rater": lead} for row in rows]
    return review.deliver(filled, "--final", *options, **expected)


def scores(review):
    review.evaluate()
    rows = review.query("SELECT item_id, coalesce(score::VARCHAR, cause) FROM items WHERE system = 'alpha'")
    return [dict(rows)[f"i{n}"] for n in range(5)]


def test_rulings_become_the_score_and_leave_the_votes_and_their_agreement(disputed):
    agreement = "SELECT metric, estimate FROM agreement ORDER BY ALL"
    assert scores(disputed) == ["0.5", "0.5", "0.5", "1.0", "1.0"]
    before, votes = disputed.query(agreement), disputed.stored()
    rows = disputed.sheet("people", "lee", "--disagreements")
    assert sorted(map(item, rows)) == [0, 1, 2, 3]
    assert {row["what the raters said"] for row in rows} == {
        "good: fail, pass\nComment: Made up.",
        "good: pass, n/a\nComment: Made up.",
    }
    assert "Rulings by lee: 3" in rule(disputed, {0: "fail", 1: "pass", 3: "n/a"}, rows=rows)
    assert scores(disputed) == ["0.0", "1.0", "0.5", "n/a", "1.0"]
    assert before and disputed.query(agreement) == before and all(vote in disputed.stored() for vote in votes)
    assert disputed.query("SELECT DISTINCT rater FROM rulings") == [("lee",)]
    assert "Rulings by lee take the place" in (disputed.reports / "report.html").read_text(encoding="utf-8")
    assert [item(row) for row in disputed.sheet("people", "lee", "--disagreements")] == [2]


def test_a_ruling_is_never_taken_for_a_vote_nor_for_another_leads(disputed):
    rows = disputed.sheet("people", "lee", "--disagreements")
    assert "with --final" in disputed.deliver([row | {"good": "pass"} for row in rows], exit_code=2)
    assert "not a lead's" in rule(disputed, {0: "pass"}, rows=disputed.sheet("people", "cy"), exit_code=2)
    rule(disputed, {0: "pass"}, rows=rows)
    assert "'lee' has ruled pass" in rule(disputed, {0: "fail"}, "--replace", lead="max", rows=rows, exit_code=2)


def test_a_ruling_that_vanishes_leaves_a_gap_and_one_of_an_earlier_text_does_not_count(disputed):
    rule(disputed, {0: "fail", 1: "fail"})
    kept = [row for row in disputed.stored() if not (row["item_id"] == "i0" and "lee" in row["rater"])]
    disputed.write("labels/people.csv", kept)
    assert scores(disputed)[:2] == ["vanished", "0.0"]
    texts = disputed.dir / "outputs.jsonl"
    texts.write_text(texts.read_text().replace("Fine answer 1.", "Finer answer 1."))
    assert "accepted the loss of 1" in disputed.cli("freeze", disputed.name).output
    disputed.deliver([row | {"good": "pass"} for row in disputed.sheet("people", "ann", "--system", "alpha")])
    assert scores(disputed)[:2] == ["0.5", "1.0"]


def test_a_lead_cannot_overrule_raters_who_agree(review):
    review.start(items=2, rubric={"scale": "pass_fail", "criteria": {"good": "Is right.", "brief": "Is short."}})
    first = review.sheet()[0] | {"good": "pass", "brief": "pass"}
    review.deliver([first, first | {"rater": "bo", "good": "fail"}])
    [row] = review.sheet("people", "lee", "--disagreements")
    printed = review.deliver([row | {"good": "fail", "brief": "fail"}], "--final")
    assert "raters do not differ" in printed and "Rulings by lee: 1" in printed
    review.deliver([first | {"rater": "bo"}], "--replace")
    review.deliver([row | {"good": "pass"}], "--final", "--replace")
    assert [(r["criterion"], r["score"]) for r in review.stored() if "lee" in r["rater"]] == [("good", "pass")]
