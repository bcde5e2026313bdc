"""`stop: when_settled`. The expected samples come from hashing the items here."""

import hashlib
import json
import re
import shutil
import uuid

import pytest
from support.judge_server import error, verdict
from support.live_project import LiveProject, judge_settings, read_lines
from support.projects import Project

from eval_assets.engine import Engine, Run
from eval_assets.errors import JudgingError
from eval_assets.judging import begin_rejudging
from eval_assets.release.decision import summarize
from eval_assets.release.graph import stage_nodes
from eval_assets.report.verify import verify
from eval_assets.stats import stopping
from eval_assets.store import Store

pytestmark = pytest.mark.journeys

# With a first look of 20, 50 items have looks at 20, 28 and 40, which share a fifth of 5%, and then at all.
ITEMS, EARLY, LAST = 50, 1 - 0.01 / 3, 0.96


@pytest.fixture(autouse=True)
def small_looks(monkeypatch):
    monkeypatch.setattr(stopping, "FIRST_ITEMS", 20)


def short_hash(text):
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def in_order(items=ITEMS):
    return sorted(range(items), key=lambda i: short_hash(f'[null,"{short_hash(f"Question {i}?")}"]'))


def failing(items):
    """The judge fails these items of v2."""
    return lambda request: verdict("fail" if any(f"Answer {i}!." in request.prompt for i in items) else "pass")


def judged(server):
    return {int(re.search(r"Answer (\d+)", request.prompt)[1]) for request in server.requests}


def comparing(root, server, items=ITEMS, margin=0.45):
    live = LiveProject(root, server.base_url(), items=items, systems=("v1", "v2"))
    live.settings["stop"] = "when_settled"
    live.config["rubric"]["criteria"] = {"good": "The answer is good."}
    live.config["comparisons"] = {"change": {"a": "v2", "b": "v1", "instrument": "judge"}}
    set_margin(live, margin)
    return live


def set_margin(live, margin):
    live.config["gates"] = {"holds": {"comparison": "change", "non_inferior": margin}}


@pytest.fixture
def live(tmp_path, server):
    return comparing(tmp_path / "project", server)


def run(live, **options):
    """The stages up to the gates."""
    suite, asked = live.suite(), Run(uuid.uuid4().hex, say=live.said.append, **options)
    with Engine(suite, stage_nodes(suite), Store(suite.project), asked) as engine:
        for name, node in engine.nodes.items():
            if node.kind not in ("leaderboard", "changes"):
                engine.materialize(name)
        return summarize(suite, engine.verify_all()).to_json()


def dry_run(live):
    result = Project(live.write()).cli("run", "--dry-run", "--json")
    found = json.loads(result.stdout)["suites"]["demo"]
    return result.exit_code, found["least"]["calls"], found["calls"]


def test_it_judges_the_first_items_by_hash_and_says_so_everywhere(live, server):
    (live.root.parent / "prompt.txt").write_text("{{ input }} {{ output }} {{ criterion }}")
    live.settings["prompt"] = "../../../prompt.txt"
    assert dry_run(live) == (0, 40, 100) and not (live.root / "store").exists()
    project = Project(live.root)
    result = project.cli("run", "--json")
    found = json.loads(result.stdout)["suites"]["demo"]
    assert result.exit_code == 0 and len(server.requests) == 40 and judged(server) == set(in_order()[:20])
    for interval in found["comparisons"]["change"], found["scores"]["v1"]["judge"]:
        assert (interval["n"], interval["missing"], interval["sample_of"]) == (20, 0, ITEMS)
        assert interval["confidence"] == pytest.approx(EARLY)
    assert found["gates"]["holds"]["confidence"] == pytest.approx(EARLY)
    (page,), (bundle,) = project.reports.glob("report.html"), project.reports.glob("*.zip")
    for text in page.read_text(), (project.reports / "summary.md").read_text():
        assert "random sample" in text and "99.67%" in text
    assert project.query("SELECT count(*) FILTER (covered), count(cause) FROM items") == [(40, 0)]
    assert dry_run(live) == (0, 0, 0)

    assert not verify(bundle).differences
    shutil.rmtree(live.root / "store")
    assert run(live)["gates"] == found["gates"] and len(server.requests) == 40


def test_the_look_depends_on_the_gates_and_not_on_the_verdicts_that_exist(live, server):
    server.answer = failing(in_order()[:1])
    first = run(live)["gates"]
    set_margin(live, 0.02)
    tight = run(live)["gates"]["holds"]
    assert (tight["status"], tight["confidence"]) == ("inconclusive", pytest.approx(LAST))
    assert len(server.requests) == 100 == len(live.pinned())

    set_margin(live, 0.45)
    assert run(live)["gates"] == first and len(live.pinned()) == 100
    beyond = {f"{i:03}" for i in in_order()[20:]}
    kept = [row for row in live.pinned() if row["item_id"] not in beyond]
    for rows, missing in (kept, 0), (kept[1:], 1):
        (live.dir / "verdicts" / "judge.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        shutil.rmtree(live.root / "store")
        change = run(live)["comparisons"]["change"]
        assert (change["n"], change["missing"], change["confidence"]) == (20 - missing, missing, pytest.approx(EARLY))
    assert len(server.requests) == 100


def test_a_run_that_the_budget_or_the_server_cuts_short_resumes_to_the_same_decision(live, server, tmp_path):
    answer = server.answer = failing(in_order()[:3])
    expected = run(comparing(tmp_path / "other", server))["gates"]
    calls = len(server.requests)
    assert expected["holds"]["status"] == "pass" and 40 < calls < 100
    server.requests.clear()

    live.config["budget"] = {"calls": 39}
    assert dry_run(live)[0] == 3
    live.config["budget"] = {"calls": 50}
    assert dry_run(live) == (0, 40, 100)
    with pytest.raises(JudgingError, match=r"16 more judge calls .* 10 left"):
        run(live)
    server.answer = lambda request: error(401) if len(server.requests) > 46 else answer(request)
    with pytest.raises(JudgingError, match="could not finish"):
        run(live)
    server.answer, refused = answer, len(server.requests) - 46
    assert run(live)["gates"] == expected and len(server.requests) == calls + refused


def test_a_test_set_that_grows_after_an_inconclusive_gate_halves_the_risk_of_every_look(tmp_path, server):
    live = comparing(tmp_path / "project", server, items=8, margin=0.35)
    gate = run(live)["gates"]["holds"]
    assert (gate["status"], gate["confidence"]) == ("inconclusive", 0.95)
    live.outputs = comparing(tmp_path / "project", server).outputs
    gate = run(live)["gates"]["holds"]
    assert (gate["status"], gate["look"], gate["confidence"]) == ("pass", 2, pytest.approx(1 - 0.005 / 3))


def test_a_smaller_sample_of_the_same_verdicts_is_no_further_look(live, server):
    server.answer = failing(in_order()[20:38])
    set_margin(live, 0.02)
    before = run(live)["comparisons"]["change"]
    assert before["n"] > 20 and before["low"] < -0.45
    set_margin(live, 0.45)
    after = run(live)
    assert (after["comparisons"]["change"]["n"], after["gates"]["holds"]["look"]) == (20, 1)


def test_each_judge_stops_when_its_own_gates_are_settled_and_a_panel_uses_the_shared_sample(live, server):
    live.config["instruments"] |= {"other": judge_settings(model="judge-2", stop="when_settled", systems="v2")}
    live.config["instruments"] |= {"both": {"panel": ["judge", "other"]}}
    live.config["gates"] |= {
        "good": {"system": "v2", "instrument": "both", "at_least": 0.5},
        "very_good": {"system": "v2", "instrument": "other", "at_least": 0.76},
    }
    found = run(live)
    # With every output passing, the lower bound is near that of Clopper and Pearson: 0.73 at 20, and 0.80 at 28.
    assert {name: score["n"] for name, score in found["scores"]["v2"].items()} == {
        "judge": 20,
        "other": 28,
        "both": 20,
    }
    assert found["release"] == "released" and len(server.requests) == 40 + 28


def test_clusters_are_drawn_whole(live, server):
    live.config["cluster"] = "topic"
    live.outputs = [row | {"topic": str(int(row["item_id"]) // 2)} for row in live.outputs]
    set_margin(live, 0.9)
    change = run(live)["comparisons"]["change"]
    assert (change["n"], change["clusters"], len({item // 2 for item in judged(server)})) == (20, 10, 10)


@pytest.mark.parametrize("gates", [{}, {"agrees": {"agreement": "judge", "at_least": 0.5}}])
def test_everything_is_judged_at_the_usual_level_where_a_sample_cannot_decide(tmp_path, server, gates):
    live = comparing(tmp_path / "project", server, items=22)
    live.config["gates"] = gates and live.config["gates"] | gates
    change = run(live)["comparisons"]["change"]
    assert (change["n"], change["confidence"], "sample_of" in change) == (22, 0.95, False)
    assert any("judges everything" in line for line in live.said)


def test_a_fresh_round_repeats_the_sample_and_can_be_pinned(live, server):
    live.config["gates"]["steady"] = {"drift": "judge"}
    run(live)
    server.answer = failing(in_order()[:3])
    drift = run(live, rejudge=begin_rejudging(live.suite()))["drift"]["judge"]
    assert (drift["n"], drift["down"], len(server.requests)) == (40, 3, 80)
    assert Project(live.root).cli("pin", "demo", "judge").exit_code == 0
    found = run(live)
    assert found["release"] == "released" and len(server.requests) == 40 + 2 * found["comparisons"]["change"]["n"] > 80


def test_each_look_is_one_batch_after_the_trial(live, server):
    live.settings["batch"] = True
    server.answer = failing(in_order()[:3])
    assert (run(live)["comparisons"]["change"]["n"], len(server.batches)) == (28, 3)


def test_each_week_pays_for_the_candidate_alone_and_old_versions_count_where_they_are_whole(live, server):
    def arrive(number):
        live.outputs += [
            {"system": f"v{number}", "item_id": f"{i:03}", "input": f"Question {i}?", "output": f"Answer {i} {number}."}
            for i in range(ITEMS)
        ]
        server.requests.clear()

    live.outputs, project = [], Project(live.root)
    live.config["comparisons"]["change"] |= {"a": "$candidate", "b": "$released"}
    for number in 1, 2:
        arrive(number)
        live.write()
        project.evaluate(say=live.said.append)
        assert len(server.requests) == 20 and project.cli("promote", "demo").exit_code == 0
    arrive(3)
    assert dry_run(live) == (0, 20, 80)
    scores = project.evaluate(say=live.said.append)["scores"]
    assert {system: by["judge"]["n"] for system, by in scores.items()} == {"v1": 20, "v2": 20, "v3": 20}
    set_margin(live, 0.25)
    assert {system: by["judge"]["n"] for system, by in run(live)["scores"].items()} == {"v2": 28, "v3": 28}
    assert len(server.requests) == 20 + 2 * 8
    assert sum(row["system"] == "v1" for row in read_lines(live.dir / "verdicts" / "judge.jsonl")) == 20
    assert run(live, rejudge=begin_rejudging(live.suite()))["drift"]["judge"]["n"] == 2 * 28


def test_verdicts_on_an_earlier_version_hold_the_round_to_their_model(live, server):
    live.outputs, newer = live.outputs[:5], live.outputs[ITEMS : ITEMS + 5]
    live.config |= {
        "comparisons": {},
        "gates": {"good": {"system": "$candidate", "instrument": "judge", "at_least": 0}},
    }
    Project(live.write()).evaluate(say=live.said.append)
    live.outputs += newer
    server.answer = lambda request: verdict("pass", model="judge-next")
    with pytest.raises(JudgingError, match="now answers as judge-next"):
        Project(live.write()).evaluate(say=live.said.append)
