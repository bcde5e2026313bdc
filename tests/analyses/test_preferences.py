from pathlib import Path

import pytest
from support.projects import outputs
from support.votes import PEOPLE, both_orders, voted, votes
from typer.testing import CliRunner

from eval_assets import evaluate, open_project
from eval_assets.cli import app

PUBLIC = Path(__file__).parents[3] / "shared" / "preferences"
COMPARED = {"comparisons": {"c": {"a": "new", "b": "old", "instrument": "crowd"}}}
GATES = {"better": {"comparison": "c", "superior": True}, "no_worse": {"comparison": "c", "non_inferior": 0.1}}


def statuses(summary):
    return [gate["status"] for gate in summary["gates"].values()]


def test_votes_are_averaged_within_orders_and_items_and_the_losses_are_listed(project):
    rows = both_orders(["new"] * 30 + ["old"] * 6 + ["tie"] * 4, rationale="Clearer.")
    rows += votes({0: "old"}, rater="bob") + votes({0: "old"}, rater="cy")
    voted(project, rows, 40, **COMPARED, gates=GATES, slices="half")
    halves = [row for system in ("new", "old") for row in outputs(system, range(40), half=lambda item: item // 20)]
    assert project.write("outputs.jsonl", halves).cli("run").exit_code == 0
    result = open_project(project.root).results("demo")
    net = (29 + (-1 / 3 + 1) / 2 - 6) / 40
    assert (result.comparisons["c"].estimate, result.comparisons["c"].win_rate) == pytest.approx((net, (1 + net) / 2))
    assert result.slices["half"]["1"].comparisons["c"].estimate == pytest.approx(4 / 20)
    diff = result.diff()
    assert (diff.worse, diff.better, diff.same) == (6, 30, 4)
    assert (diff.items[0].item_id, diff.items[0].change, diff.items[0].a.reasons[0].text) == ("i30", -1, "Clearer.")
    assert project.query("SELECT count(*) FROM changes WHERE status = 'worse'") == [(6,)]
    assert "crowd: 82 of 82 votes cast" in project.cli("explain", "demo", "better").stdout
    assert "win rate 79.2%" in (project.reports / "report.html").read_text(encoding="utf-8")
    verified = CliRunner().invoke(app, ["verify", str(next(project.reports.glob("*.zip")))])
    assert verified.exit_code == 0 and "recomputed from 82 votes" in verified.stdout


def test_a_judge_that_always_picks_the_first_passes_no_gate_and_is_called_out(project):
    summary = voted(project, both_orders(["a"] * 100), 100, **COMPARED, gates=GATES).evaluate()
    assert summary["comparisons"]["c"]["estimate"] == 0
    assert statuses(summary) == ["inconclusive", "blocked"]
    found = summary["preferences"]["crowd"]
    assert (found["first_wins"]["estimate"], found["consistency"]["estimate"]) == (1, 0)
    assert "always picks the output that is shown first" in found["position_bias"]


@pytest.mark.parametrize(("differing", "status"), [(9, "blocked"), (1, "pass")])
def test_the_place_cannot_hide_a_loss_on_a_few_pairs_that_differ(project, differing, status):
    gates = {"no_worse": GATES["no_worse"] | {"non_inferior": 0.07}}
    voted(project, both_orders(["a"] * differing + ["tie"] * (100 - differing)), 100, **COMPARED, gates=gates)
    old = [row | {"output": f"Reply {n}."} for n, row in enumerate(outputs("old", range(100)))]
    new = [row | {"system": "new"} | ({"output": "Bad."} if n < differing else {}) for n, row in enumerate(old)]
    summary = project.write("outputs.jsonl", old + new).evaluate()
    assert statuses(summary) == [status]
    assert summary["comparisons"]["c"]["position_room"] == pytest.approx(differing / 100)


def test_votes_in_one_order_pass_no_gate_unless_that_is_accepted(project):
    gates = GATES | {"accepted": GATES["better"] | {"accept": ["position_bias"]}}
    summary = voted(project, votes(["a"] * 35 + ["b"] * 5), 40, **COMPARED, gates=gates).evaluate()
    assert statuses(summary) == ["blocked", "blocked", "pass"]
    assert "new was shown first on 40 of 40 items" in summary["gates"]["better"]["reason"]
    assert [(place["best_rank"], place["worst_rank"]) for place in summary["preferences"]["crowd"]["ranking"]] == [
        (1, 2)
    ] * 2


def test_missing_votes_block_and_further_raters_are_a_second_look(project):
    rows = both_orders(["new", "old", "new", "tie"] * 5)
    summary = voted(project, rows[2:18] + rows[22:38], 20, **COMPARED, gates=GATES).evaluate()
    assert "Items that lack votes: 4 absent" in summary["comparisons"]["c"]["reason"]
    assert project.write("votes.csv", rows).evaluate()["gates"]["better"]["look"] == 1
    more = both_orders(["new"] * 3, rater="bob")
    assert project.write("votes.csv", rows + more).evaluate()["gates"]["better"]["look"] == 2


def test_a_candidate_is_voted_against_the_release_on_the_items_of_that_release(project):
    settings = {"comparisons": {"c": {"a": "$candidate", "b": "$released", "instrument": "crowd"}}, "gates": GATES}
    voted(project, [], 30, systems=["old"], **settings)
    (project.dir / "votes.csv").write_text("item_id,a,b,winner\n")
    project.cli("run")
    assert project.cli("promote", "demo").exit_code == 0
    project.write("outputs.jsonl", outputs("old", range(30)) + outputs("new", range(40)))
    summary = project.write("votes.csv", both_orders(["new"] * 30)).evaluate()
    assert (summary["release"], summary["comparisons"]["c"]["not_compared"]) == ("released", 10)


@pytest.mark.skipif(not PUBLIC.exists(), reason="needs the public votes")
def test_llmbar_gives_its_published_accuracy_and_consistency():
    published = {
        "GPT-4": (0.955, 0.95, 0.505, -0.15),
        "ChatGPT": (0.815, 0.71, 0.605, -0.17),
        "LLaMA2": (0.805, 0.79, 0.515, -0.13),
        "Falcon": (0.74, 0.52, 0.74, -0.10),
    }
    judge = PEOPLE | {"kind": "model", "ratings": PUBLIC / "llmbar/judges.csv"}
    result = evaluate(
        outputs=PUBLIC / "llmbar/outputs.jsonl",
        instruments={name: judge | {"where": {"rater": name}} for name in published}
        | {"people": PEOPLE | {"ratings": PUBLIC / "llmbar/people.csv"}},
        comparisons={name: {"a": "output_1", "b": "output_2", "instrument": name} for name in published},
    )
    for name, figures in published.items():
        found = result.preferences[name]
        findings = found.against["people"], found.consistency, found.first_wins, result.comparisons[name]
        assert [finding.estimate for finding in findings] == pytest.approx(figures)
        assert bool(found.position_bias) == (name in ("ChatGPT", "Falcon"))


@pytest.mark.skipif(not PUBLIC.exists(), reason="needs the public votes")
def test_llmfao_gives_evalicas_ratings_and_no_intervals():
    crowd = PEOPLE | {"columns": {"item_id": "prompt", "a": "left", "b": "right"}}
    result = evaluate(
        outputs=PUBLIC / "llmfao/outputs.jsonl",
        instruments={name: crowd | {"ratings": PUBLIC / f"llmfao/{name}.csv"} for name in ("crowd", "gpt4")},
    )
    expected = {
        "crowd": {"GPT 4": 172.1, "Platypus-2 Instruct (70B)": 112.4, "Dolly v2 (3B)": -154.3},
        "gpt4": {"GPT 3.5 Turbo": 647.7, "GPT 3.5 Turbo (16k)": 637.2, "Luminous Extended": -561.1},
    }
    for name, ratings in expected.items():
        ranking = result.preferences[name].ranking
        assert {place.system: round(place.rating, 1) for place in (*ranking[:2], ranking[-1])} == ratings
        assert {(place.low, place.best_rank, place.worst_rank) for place in ranking} == {(None, 1, 59)}
