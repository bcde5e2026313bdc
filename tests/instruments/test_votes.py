import pytest
from support.projects import outputs
from support.votes import PEOPLE, voted, votes

from eval_assets.errors import InputError
from eval_assets.readers.winners import as_number, as_word


def read(project):
    project.evaluate()
    return [cell for (cell,) in project.query("SELECT coalesce(winner, cause) FROM votes ORDER BY item_id, rater, 1")]


@pytest.mark.parametrize(
    ("meaning", "cells"),
    [
        ("a", ["A", "left", "model_a", "Response A", "[[A]]", "Output (a)", "A is better", "leftvote", "A>>B"]),
        ("b", ["b", "Right", "Model B", "second", "B wins", "B>A"]),
        ("tie", ["Tie", "tie (bothbad)", "both bad", "both_bad", "neither", "draw", "A=B", "[[C]]", "bothbad_vote"]),
        ("blank", ["NaN", "null", "n/a"]),
        (None, ["good", "better", "-", "ab", "yes", "C", "1"]),
    ],
)
def test_winners_are_read_in_their_usual_spellings(meaning, cells):
    assert [as_word(cell) for cell in cells] == [meaning] * len(cells)


def test_numbers_are_places_only_where_the_file_counts_from_one():
    assert [as_number(cell, ["1", "2.0", "1.5"]) for cell in ("1", "2.0", "1.5")] == ["a", "b", "tie"]
    assert [as_number("1", others) for others in (["1"], ["0", "1"], ["0", "1", "2"])] == [None] * 3


def test_other_headers_names_and_blanks_are_read(project):
    cells = ["left", " OLD ", "both bad", "", "new"]
    rows = [{"Prompt": f"i{i}", "L": "new", "R": "old", "winner": cell, "set": "x"} for i, cell in enumerate(cells)]
    crowd = PEOPLE | {"columns": {"item_id": "Prompt", "a": "L", "b": "R"}, "where": {"set": "x"}}
    voted(project, [*rows, rows[0] | {"set": "y"}], 5, instruments={"crowd": crowd})
    assert read(project) == ["a", "b", "tie", "blank", "a"]


def test_faulty_rows_are_named_with_their_cause(project):
    rows = votes(["a"], "old", "a") + votes(["tie"], "tie", "old") + votes(["maybe", "0"], "old", "a")
    rows += votes(["b"], "old", "old") + votes(["b"], "old", "olde") + votes(["a"], "a", "old")
    with pytest.raises(InputError) as refused:
        voted(project, rows, 2, systems=("a", "tie", "old")).evaluate()
    expected = [
        "row 2: the winner 'a' may mean the one shown first, or the system of that name",
        "row 3: the winner 'tie' may mean a tie, or the system of that name",
        "row 4: the winner 'maybe' is neither 'old' nor 'a'",
        "row 5: tools differ on which side",
        "row 6: a and b are both 'old'",
        "row 7: there is no system 'olde'",
    ]
    assert all(part in problem for part, problem in zip(expected, refused.value.problems, strict=True))


def test_a_vanished_vote_is_missing_until_freeze_accepts_that(project):
    rows = votes(["a", "b"]) + votes(["tie"])
    assert read(voted(project, rows, 2)) == ["a", "tie", "b"]
    assert read(project.write("votes.csv", votes(["a", ""], rater="ANN"))) == ["a", "vanished", "vanished"]
    assert "the loss of 2 ratings of new against old by ann" in project.cli("freeze", "demo").stdout
    assert read(project) == ["a", "blank"]


def test_a_vote_belongs_to_both_texts(project):
    voted(project, votes(["a", "b"]), 2).evaluate()
    first = outputs("new", range(2)) + outputs("old", range(2))
    project.write("outputs.jsonl", [*first[:3], first[3] | {"output": "Rewritten."}]).cli("freeze", "demo")
    assert read(project) == ["a", "changed since rated"]
    ((a_hash, b_hash),) = project.query("SELECT a_hash, b_hash FROM votes WHERE item_id = 'i1'")
    project.write("votes.csv", votes(["a", "b"]) + votes({1: "tie"}, a_hash=a_hash, b_hash=b_hash))
    assert read(project) == ["a", "tie"]
    project.write("outputs.jsonl", first).cli("freeze", "demo")
    assert read(project) == ["a", "b"]


def test_a_vote_belongs_to_its_question(project):
    voted(project, votes(["a"]), 1, rubric={"overall": "Which is better?"}).evaluate()
    project.configure(rubric={"overall": "Which is the better one?"}, instruments={"renamed": PEOPLE})
    assert read(project) == ["other question"]
    project.cli("freeze", "demo", "--reworded")
    assert read(project) == ["a"]


def test_votes_cannot_stand_where_scores_are_needed(project):
    voted(project, votes(["a"]), 1, gates={"good": {"system": "new", "instrument": "crowd", "at_least": 0.5}})
    with pytest.raises(InputError, match="this needs scores, and 'crowd' gives votes"):
        project.evaluate()


def test_a_random_sample_must_be_able_to_name_items_whose_ids_differ(project):
    shifted = [row | {"item_id": f"i{n if n < 6 else 17 - n}"} for n, row in enumerate(outputs("old", range(12)))]
    settings = {"instruments": {"crowd": PEOPLE | {"sampling": "random"}}}
    voted(project, votes(["a"] * 6), 12, **settings, comparisons={"c": {"a": "new", "b": "old", "instrument": "crowd"}})
    with pytest.raises(InputError, match="different ids for 6 of the items"):
        project.write("outputs.jsonl", outputs("new", range(12)) + shifted).evaluate()
    rows = [row | {"b_item_id": row["item_id"]} for row in votes(["a"] * 8)]
    rows[7]["b_item_id"] = "i10"
    assert (
        "Items that lack votes: 1 absent" in project.write("votes.csv", rows).evaluate()["comparisons"]["c"]["reason"]
    )
