from support.projects import outputs, ratings


def test_a_panel_that_lacks_one_members_score_is_not_taken_to_have_other_targets(project):
    members = {name: {"kind": "model", "ratings": "ratings.csv", "where": {"rater": name}} for name in ("x", "y")}
    rows = [
        row | {"prompt_version": f"assertions:{name}"}
        for name in members
        for system in "ab"
        for row in ratings(system, [1, 0] * 20, rater=name)
    ]
    project.suite(
        outputs("a", range(40)) + outputs("b", range(40)),
        rows[1:],
        instruments=members | {"both": {"panel": list(members)}},
        comparisons={"ab": {"a": "a", "b": "b", "instrument": "both"}},
    )
    compared = project.evaluate()["comparisons"]["ab"]
    assert compared["missing"] == 1 and "mixed_graders" not in compared
