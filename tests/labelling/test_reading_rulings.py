"""Wherever an output's ratings are shown, a ruling stands beside the votes that it replaced."""

from support.projects import outputs, ratings
from support.viewer import viewing


def test_every_list_of_outputs_shows_the_ruling_its_reason_and_the_votes(project):
    """The raters' mean on i0 and i1 is the judge's 3, so only the rulings make them differ. One has no comment."""
    judged = [row for system in ("new", "old") for row in ratings(system, [3] * 12)]
    people = [
        *ratings("old", [3] * 12, rater="ann"),
        *ratings("new", [2, 2] + [3] * 10, rater="ann"),
        *ratings("new", [4, 4], rater="bo"),
        *ratings("new", [1, 1], rater="lee (final ruling)"),
    ]
    people[-2]["rationale"] = "Made up."
    project.write("people.csv", people).suite(
        outputs("new", range(12)) + outputs("old", range(12)),
        judged,
        rubric={"scale": [1, 5], "criteria": ["good"]},
        instruments={
            "judge": {"kind": "model", "ratings": "ratings.csv"},
            "people": {"kind": "human", "ratings": "people.csv"},
        },
        comparisons={"c": {"a": "new", "b": "old", "instrument": "people"}},
        audit={"people": "people"},
        ladder={"system": "new", "rungs": ["judge", "people"]},
    ).evaluate()
    with viewing(project.root) as viewer:
        compared, item = viewer.get("compare").text, viewer.get("item?system=new&id=i0").text
    assert "people 1 ann 2 bo 4 lee (final ruling) 1 Made up." in item
    for shown in (project.cli("diff", "demo").output, project.cli("judges", "demo", "judge").output, compared):
        said = ("lee (final ruling) gave it 1", "ann gave it 2", "bo gave it 4", "Made up.", "None")
        assert [shown.count(words) for words in said] == [2, 2, 2, 1, 0]
    assert project.query("SELECT to_score, to_rationale FROM flips ORDER BY item_id") == [
        (1, f"good (lee (final ruling), 1){why}\ngood (ann, 2)\ngood (bo, 4)") for why in (": Made up.", "")
    ]
