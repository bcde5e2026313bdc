from pathlib import Path

import pytest
from support.projects import Project, outputs
from support.tables import write_workbook
from support.votes import PEOPLE, both_orders, voted, votes

from eval_assets.instruments.questions import Wording

pytestmark = pytest.mark.journeys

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


def given(files, name, rows):
    return files.write(name, rows).dir / name


def said(result):
    return " ".join(result.output.split())


def cast(project):
    project.evaluate()
    return dict(project.query("SELECT instrument, count(winner) FROM votes GROUP BY 1"))


def test_votes_without_texts_are_still_held_to_their_order(project, files):
    imported(project, given(files, "v.csv", both_orders(["a"] * 20)))
    summary = project.evaluate()
    assert summary["comparisons"]["new_vs_old"]["by_position"] == 1
    assert summary["preferences"]["v"]["consistency"]["estimate"] == 0


@pytest.mark.parametrize("commands", [[[0, 1]], [[0], [1]], [[1, 0]]])
def test_a_growing_export_counts_once_under_any_name_and_in_any_number_of_commands(project, files, commands):
    first = votes(["a"] * 3, rater="Gemma") + votes(["b"], rater="bo")
    exports = [given(files, "may.csv", first), given(files, "june.csv", first + votes(["a"] * 2, rater="cy"))]
    for command in commands:
        assert "by people" in imported(project, *(exports[at] for at in command)).stdout
    assert list(cast(project).values()) == [6]


def test_what_may_be_a_repeat_or_a_new_vote_is_refused_with_a_way_on(project, files):
    def unnamed(winners):
        return [{name: cell for name, cell in row.items() if name != "rater"} for row in votes(winners)]

    imported(project, given(files, "crowd.csv", unnamed(["a", "b"])))
    imported(project, given(files, "crowd.csv", votes(["a"])))
    batch = given(files, "late.csv", unnamed(["a", "a"]))
    assert "may belong with those of 'crowd'" in said(imported(project, batch))
    assert "--rater NAME" in said(imported(project, batch, "--instrument", "crowd"))
    assert "2 votes" in imported(project, batch, "--instrument", "crowd", "--rater", "late").stdout
    assert "'Ann' gave another answer" in said(imported(project, given(files, "crowd.csv", votes(["b"], rater="Ann"))))
    mixed = given(files, "all.csv", votes(["a"], rater="gpt-4o") + votes(["a"], rater="dee"))
    assert "'gpt-4o' looks like a judge model" in said(imported(project, mixed))
    assert cast(project) == {"crowd": 5}


def test_the_same_answer_on_a_new_question_or_text_is_a_new_vote(project, files):
    project, rows = Project(project.root), votes(["a", "b"])
    settings = {"rubric": {"overall": "Kinder?"}, "instruments": {"crowd": PEOPLE}}
    voted(project, rows, 2, **settings).evaluate()
    project.configure(**settings | {"rubric": {"overall": "Truer?"}})
    asked = Wording(criterion="overall", text="Truer?", scale="0 to 1").hash
    again = given(files, "crowd.csv", rows + votes(["a", "b"], question_hash=asked))
    assert "2 votes by people; it had the other 2 already" in said(imported(project, again))
    assert "0 votes" in said(imported(project, again))
    assert cast(project) == {"crowd": 2}
    changed = [row | {"output": "Rewritten."} for row in outputs("new", range(2))] + outputs("old", range(2))
    project.write("outputs.jsonl", changed).cli("freeze", "demo")
    assert cast(project) == {"crowd": 0}
    ((a_hash, b_hash),) = project.query("SELECT DISTINCT a_hash, b_hash FROM votes WHERE item_id = 'i0'")
    anew = rows + votes(["a"], question_hash=asked, a_hash=a_hash, b_hash=b_hash)
    assert "1 vote by people; it had the other 2" in said(imported(project, given(files, "crowd.csv", anew)))


def test_another_models_votes_do_not_join_the_weekly_judges(project, files):
    compared = {"c": {"a": "$candidate", "b": "old", "instrument": "judge"}}
    judge = {"judge": PEOPLE | {"kind": "model"}}
    project = voted(Project(project.root), votes(["a"], rater="gpt-4o"), 2, instruments=judge, comparisons=compared)
    assert "Instrument judge: 1" in said(imported(project, given(files, "w.csv", votes({1: "a"}, rater="gpt-4o"))))
    other = said(imported(project, given(files, "w.csv", votes(["b"], rater="claude-3-haiku"))))
    assert "Instrument claude-3-haiku: 1" in other and "no comparison" in other


@pytest.mark.parametrize("has_raters", [True, False])
def test_naming_the_instrument_does_not_pool_two_models_or_a_model_with_people(project, files, has_raters):
    def by(model, item):
        rows = votes({item: "a"}, rater=model)
        return given(
            files, f"{model}.csv", [{k: v for k, v in row.items() if has_raters or k != "rater"} for row in rows]
        )

    first, other = by("gpt-4o", 0), by("claude-3-haiku", 1)
    assert "would count as one judge" in said(imported(project, first, other, "--instrument", "judge"))
    assert imported(project, first, "--instrument", "judge").exit_code == 0
    assert "would count as one judge" in said(imported(project, other, "--instrument", "judge"))
    assert "1 vote" in imported(project, by("gpt-4o", 2), "--instrument", "judge").stdout
    assert imported(project, given(files, "crowd.csv", votes(["b"]))).exit_code == 0
    assert "'crowd' holds people's votes" in said(imported(project, other, "--instrument", "crowd"))
    assert cast(project) == {"judge": 2, "crowd": 1}


def test_a_file_that_is_named_after_its_two_systems_does_not_name_its_voter(project, files):
    def contest(system, name, *options):
        rows = [{"item_id": "i0", "a": system, "b": "v1", "winner": "a"}]
        return said(imported(project, given(files, name, rows), *options))

    assert "1 vote by people" in contest("llama-3", "Llama-3_vs_v1.csv")
    judged = ("--instrument", "judge", "--kind", "model")
    for system in ("gpt-4o", "claude-3-opus"):
        assert "judge: 1 vote" in contest(system, f"{system}_vs_v1.csv", *judged)
    assert "judge: 1 vote" in contest("gemma-2", "gemma-2_vs_v1_by_gpt-4o.csv", *judged)
    assert "would count as one judge" in contest("phi-3", "phi-3_vs_v1_by_phi-3.csv", *judged)


def test_an_id_that_may_be_the_votes_own_is_not_taken_for_the_items(project, files):
    rows = [{"id": n, "turn": f"Q{n % 8}", "a": "x", "b": "y", "winner": "a"} for n in range(40)]
    path = files.write("arena.csv", rows).dir / "arena.csv"
    assert "'turn' repeats" in imported(project, path).stderr
    assert imported(project, path, "--column", "item_id=turn").exit_code == 0
    assert project.evaluate()["comparisons"]["x_vs_y"]["n"] == 8


def test_replace_is_refused_with_what_to_do_instead(project, files):
    refused = imported(project, files.write("votes.csv", both_orders(["new", "old"])).dir, "--replace")
    assert refused.exit_code == 2
    assert "For a new version, give it a name of its own" in " ".join(refused.stderr.split())


def answers(project, table, text, *options, ids="i"):
    rows = "".join(
        f"{ids}{n},{system},Q{n},{said}\n" for n in range(2) for system, said in (("x", text), ("y", "Base"))
    )
    project.imports("table", table("item_id,system,input,output\n" + rows), *options)


def vote(project, table, text=None):
    """Votes for x, by the item's input, or by its id and with `text` beside it."""
    header, row = ("item_id,response_a,response_b", f"i{{}},{text},Base") if text else ("prompt", "Q{}")
    rows = "".join(f"{row.format(n)},x,y,x,ann\n" for n in range(2))
    return " ".join(project.imports("votes", table(f"{header},a,b,winner,rater\n{rows}", "crowd.csv")).split())


def counted(project):
    return project.evaluate()["preferences"]["crowd"]["first_wins"]["n"]


@pytest.mark.parametrize("text", [None, "Old"])
@pytest.mark.parametrize(
    ("ids", "note"), [("i", "2 votes on outputs that have changed"), ("j", "2 on removed outputs")]
)
def test_votes_on_a_replaced_text_do_not_count_for_the_new_one(project, table, text, ids, note):
    answers(project, table, "Old")
    answers(project, table, "New", "--replace", ids=ids)
    assert note in vote(project, table, text)
    assert {row["output"] for row in project.rows("outputs")} == {"New", "Base"}
    assert not project.rows("ratings/crowd") or counted(project) == 0


def test_votes_beside_the_new_text_count_for_it_and_not_for_the_old_one(project, table):
    answers(project, table, "Old")
    answers(project, table, "New", "--replace")
    assert "have changed" not in vote(project, table, "New") and counted(project) == 2
    answers(project, table, "Old", "--replace")
    assert counted(project) == 0


@pytest.mark.parametrize(
    ("command", "header"),
    [("table", ["item_id", "system", "score", "answer"]), ("votes", ["prompt", "a", "b", "response_a"])],
)
def test_an_output_that_a_spreadsheet_did_not_find_is_not_imported_as_empty(project, tmp_path, command, header):
    path = write_workbook(tmp_path / "t.xlsx", {"S": [[*header, "winner"], ["q", "x", "1", ["#N/A"], "x"]]})
    printed = " ".join(project.imports(command, path, exit_code=2).split())
    assert f"row 2: '{header[-1]}' holds the spreadsheet error #N/A" in printed
