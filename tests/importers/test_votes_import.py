from pathlib import Path

import pytest
from support.projects import Project, outputs
from support.votes import both_orders

PUBLIC = Path(__file__).parents[3] / "shared" / "preferences"


@pytest.fixture
def files(tmp_path):
    return Project(tmp_path / "elsewhere")


def imported(project, *arguments):
    return project.cli("import", "votes", *arguments, "--suite", "demo")


def test_votes_beside_their_texts_make_a_suite_and_a_second_export_adds_only_its_new_votes(project, files):
    battle = {"model_a": "x", "model_b": "y", "response_a": "Longer.", "response_b": "No.", "winner": "model_a"}
    rows = [battle | {"prompt": f"Question {item}?"} for item in range(5)]
    rows += [rows[0] | {"response_a": "Again.", "winner": "tie (bothbad)"}]
    assert imported(project, files.write("arena.csv", rows).dir).exit_code == 0
    more = imported(project, files.write("arena.csv", [*rows, rows[1] | {"winner": "y"}]).dir / "arena.csv")
    assert "Instrument arena: 1 vote by people; it had the other 6 already" in more.stdout
    summary = project.evaluate()
    compared = summary["comparisons"]["x_vs_y"]
    assert (compared["n"], compared["estimate"]) == (5, pytest.approx((0.5 + 0 + 3) / 5))
    assert summary["preferences"]["arena"]["longer_wins"]["estimate"] == pytest.approx(5 / 6)


def test_a_faulty_row_is_named_in_the_users_own_file_and_nothing_is_written(project, files):
    files.write("answers.jsonl", outputs("new", range(2)) + outputs("old", range(2)))
    refused = imported(project, files.write("votes.csv", both_orders(["new", "nwe"])).dir)
    assert "votes.csv, row 3: the winner 'nwe' is neither 'new' nor 'old'" in " ".join(refused.stderr.split())
    assert not [path for path in project.dir.rglob("*") if path.is_file()]


@pytest.mark.skipif(not PUBLIC.exists(), reason="needs the public votes")
def test_the_public_votes_need_no_option(project):
    assert imported(project, PUBLIC / "llmfao").exit_code == 0
    found = project.evaluate()["preferences"]
    assert [round(found[name]["ranking"][0]["rating"], 1) for name in ("crowd", "gpt4")] == [172.1, 647.7]
    other = Project(project.root / "other")
    assert imported(other, PUBLIC / "llmbar").exit_code == 0
    falcon = other.evaluate()["preferences"]["Falcon"]
    assert (falcon["against"]["people"]["estimate"], falcon["consistency"]["estimate"]) == pytest.approx((0.74, 0.52))
