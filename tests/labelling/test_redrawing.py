"""Drawing again at another size, and for a new candidate each week."""

from collections import Counter

from support import weeks
from support.projects import outputs
from support.review import RUBRIC, honestly, read_csv


def drawn(review):
    return [(row["system"], row["item_id"]) for row in read_csv(review.dir / "labels" / "people.sample.csv")]


def passed(rows):
    return [row | {"good": "pass"} for row in rows]


def test_an_unlabelled_sample_shrinks_and_a_sheet_that_was_out_loses_nothing(review):
    large = review.start().sheet("people", "ann", "--size", 8)
    printed = review.labels("export", "people", "--size", 3, "--format", "csv")
    assert "A size of 3 items of each of 2 systems comes to 6 outputs." in printed
    assert "10 outputs have left the sample" in printed and len(drawn(review)) == 6
    printed = review.deliver(honestly(large))
    assert "larger --size takes them in: 10" in printed and "ann: 6 of 6" in printed and len(review.stored()) == 16
    assert "ann has labelled them all" in review.labels("export", "people", "--size", 8, "--rater", "ann")


def test_each_candidate_gets_a_sample_of_its_own_that_pairs_with_the_release(review):
    people = {"kind": "human", "sampling": "random"}
    comparisons = {"c": {"a": "$candidate", "b": "$released", "instrument": "people"}}
    weeks.start(review, rubric=RUBRIC, instruments={"people": people}, comparisons=comparisons, gates={})
    review.write("outputs/v1.jsonl", outputs("v1", range(40)))
    review.deliver(passed(review.sheet("people", "ann", "--size", 20)))
    first = drawn(review)
    review.evaluate()
    assert review.cli("promote", review.name).exit_code == 0

    review.write("outputs/v2.jsonl", outputs("v2", range(60)))
    second = review.sheet("people", "ann")
    assert {row["output"].split()[0] for row in second} == {"v2"}
    assert {item for _, item in first} < {item for system, item in drawn(review) if system == "v2"}

    review.write("outputs/v3.jsonl", outputs("v3", range(60)))
    third = review.sheet("people", "bo", "--size", 5)
    assert Counter(row["output"].split()[0] for row in third) == {"v3": 5, "v1": 20}
    assert Counter(system for system, _ in drawn(review)) == {"v1": 20, "v2": len(second), "v3": 5}
    assert f"{len(second)} new" in review.deliver(passed(second))
