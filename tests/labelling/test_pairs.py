"""People vote between two outputs, without knowing which is whose."""

import pytest
from support.projects import outputs
from support.review import read_csv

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
