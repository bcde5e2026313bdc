import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import yaml
from starlette.testclient import TestClient
from statsmodels.stats.inter_rater import cohens_kappa
from support.audits import plain_alt_test
from support.projects import SHARED, Project, outputs, ratings

from eval_assets.errors import InputError
from eval_assets.release import project_at
from eval_assets.viewer.serving import viewer

RNG = np.random.default_rng(0)
TRUTH = {system: (RNG.random(120) < rate).astype(int) for system, rate in {"a": 0.75, "b": 0.45}.items()}


def erring(rate, seed):
    rng = np.random.default_rng(seed)
    return {system: dict(enumerate(truth ^ (rng.random(120) < rate))) for system, truth in TRUTH.items()}


def write(project, judges, people=None, extra=None, columns=None, **settings):
    """`judges` and `people` give each rater's scores by system and item. `extra` adds to the instruments' settings."""
    people = people or {"ann": erring(0.03, 1), "bob": erring(0.03, 2)}
    rows = [
        row
        for rater, by in (judges | people).items()
        for s, scores in by.items()
        for row in ratings(s, scores, rater=rater)
    ]
    instruments = {name: {"kind": "model", "ratings": "ratings.csv", "where": {"rater": name}} for name in judges}
    instruments["people"] = {"kind": "human", "ratings": "ratings.csv", "where": {"rater": list(people)}}
    instruments |= {name: instruments.get(name, {}) | more for name, more in (extra or {}).items()}
    texts = [row for system in TRUTH for row in outputs(system, range(120), **columns or {})]
    return project.suite(texts, rows, **{"instruments": instruments, "audit": {"people": "people"}} | settings)


def test_the_better_judge_is_named_and_gated_and_the_ladder_cites_it(project):
    gates = {
        "agrees": {"audit": "sharp", "at_least": 0.6},
        "leads": {"audit": "blunt", "metric": "versus_best", "at_least": -0.1},
        "level": {"audit": "sharp", "metric": "offset", "criterion": "good", "within": 0.15},
        "fair": {"audit": "sharp", "metric": "family_effect", "at_most": 0.1},
    }
    extra = {"both": {"panel": ["sharp", "blunt"]}, "exact": {"kind": "code", "checks": {"a": {"contains": "a on"}}}}
    ladder = {"system": "a", "rungs": ["blunt", "people"]}
    write(project, {"blunt": erring(0.3, 3), "sharp": erring(0.02, 4)}, extra=extra, gates=gates, ladder=ladder)
    assert "not current" in project.cli("judges", "demo").stderr
    found = project.evaluate()
    audit = found["audit"]
    assert (list(audit["judges"]), audit["best"], audit["conclusion"]) == (["sharp", "both", "blunt"], "sharp", "use")
    assert [gate["status"] for gate in found["gates"].values()] == ["pass", "fail", "pass", "blocked"]
    assert audit["judges"]["sharp"]["kappa"] == found["agreement"]["sharp"]["against"]["people"]["kappa"]
    assert [judge["alt_test"]["passed"] for judge in audit["judges"].values()] == [True, False, False]
    assert found["ladder"]["audit"] == audit["verdict"]
    assert project.cli("judges", "demo").stdout.endswith(f"\n{audit['verdict']}\n")
    assert json.loads(project.cli("judges", "demo", "--json").stdout) == {"schema_version": 1} | audit
    assert "Did you mean 'sharp'" in project.cli("judges", "demo", "shrap").stderr


def test_held_out_clusters_give_the_figures_and_are_never_listed(project):
    ann, contrary = erring(0, 0), erring(1, 0)
    settings = {"audit": {"people": "people", "holdout": 0.5}, "ladder": {"system": "a", "rungs": ["judge", "people"]}}
    write(project, {"judge": contrary}, {"ann": ann}, columns={"doc": lambda i: i // 2}, cluster="doc", **settings)
    found = project.evaluate()
    listed = json.loads(project.cli("judges", "demo", "judge", "--json").stdout)["disagreements"]
    shown = {int(row["item_id"][1:]) for row in listed}
    held = sorted(set(range(120)) - shown)
    assert 40 <= len(held) == found["audit"]["items"] <= 80
    assert len(listed) == 2 * len(shown) == 4 * len({item // 2 for item in shown})
    offset = np.mean([1 - 2 * truth[held] for truth in TRUTH.values()])
    assert found["audit"]["judges"]["judge"]["offset"]["estimate"] == pytest.approx(offset)
    assert found["audit"]["conclusion"] == "none_agrees"
    assert "two raters" in found["audit"]["judges"]["judge"]["alt_test"]["reason"]
    page = (project.reports / "report.html").read_text(encoding="utf-8")
    assert "Which judge to trust" in page
    assert not any(f"Question {item}?" in page for item in held)
    with viewer(project.root, None) as server, TestClient(server.config.app, "http://localhost") as browser:
        for name in ("audit/judge", "agreement/judge/people", "ladder/1"):
            page = browser.get("/suites/demo/list", params={"name": name}).text
            assert set() < set(map(int, re.findall(r"Question (\d+)\?", page))) <= shown
    for view in ("flips", "disagreements"):
        assert {int(item[1:]) for (item,) in project.query(f"SELECT item_id FROM {view}")} == shown


def test_judges_are_compared_on_the_outputs_that_both_scored(project):
    """One judge skips the items that both would get wrong, so its own kappa flatters it."""
    whole = {s: {i: t ^ (i < 40) for i, t in enumerate(truth)} for s, truth in TRUTH.items()}
    choosy = {s: {i: score if i >= 40 else "n/a" for i, score in scores.items()} for s, scores in whole.items()}
    gates = {"agrees": {"audit": "choosy", "at_least": 0.5}}
    found = write(project, {"whole": whole, "choosy": choosy}, {"ann": erring(0, 0)}, gates=gates).evaluate()
    judge = found["audit"]["judges"]["choosy"]
    assert (judge["kappa"]["estimate"], judge["versus_best"]["estimate"], judge["versus_best"]["n"]) == (1, 0, 80)
    assert (found["audit"]["best"], found["gates"]["agrees"]["status"]) == (None, "blocked")
    assert "“choosy” has no score for 80 labelled outputs" in found["audit"]["verdict"]


@pytest.mark.parametrize(
    ("rate", "rival"), [(0.35, {"fair": erring(0.1, 6)}), (0.35, {}), (0.04, {"fair": erring(0.04, 5)})]
)
def test_a_judge_gains_nothing_by_leaving_its_mistakes_blank(project, rate, rival):
    coy = {s: {i: x for i, x in scores.items() if x == TRUTH[s][i]} for s, scores in erring(rate, 7).items()}
    audit = write(project, {"coy": coy} | rival, {"ann": TRUTH}).evaluate()["audit"]
    blank = 240 - sum(map(len, coy.values()))
    assert (audit["conclusion"], audit["contenders"]) == ("cannot_tell", ["coy", *rival])
    assert f"“coy” has no score for {blank} labelled outputs" in audit["verdict"]


def test_a_few_blanks_or_a_declared_sample_do_not_cost_a_clear_lead(project):
    blanks = {s: dict(list(scores.items())[2:]) for s, scores in erring(0.02, 4).items()}
    sample, extra = {s: truth[:60] for s, truth in TRUTH.items()}, {"sharp": {"sampling": "random", "sample_size": 60}}
    for name, sharp, more in (("blanks", blanks, None), ("sample", sample, extra)):
        written = write(Project(project.root / name), {"sharp": sharp, "blunt": erring(0.3, 3)}, extra=more)
        assert written.evaluate()["audit"]["best"] == "sharp"


@pytest.mark.parametrize(("other", "best"), [(erring(0.15, 3), None), (TRUTH, "whole")])
def test_a_judge_that_skipped_a_system_is_not_recommended_and_passes_no_gate(project, other, best):
    judges = {"half": {"a": erring(0.2 if best else 0, 4)["a"]}, "whole": other}
    found = write(project, judges, {"ann": TRUTH}, gates={"agrees": {"audit": "half", "at_least": 0.1}}).evaluate()
    half = found["audit"]["judges"]["half"]
    assert (half["unmeasured"], half["unscored"], half["kappa"]["status"]) == (["b"], 120, "ok")
    assert (found["audit"]["best"], found["gates"]["agrees"]["status"]) == (best, "blocked")
    assert "all those of “b”" in project.cli("judges", "demo").stdout


@pytest.mark.parametrize("alignment", [None, "accuracy"])
def test_a_plain_table_with_gaps_and_no_inputs_gets_the_papers_alt_test(project, alignment):
    rng = np.random.default_rng(2)
    truth = rng.uniform(1, 5, 150)
    table, judge = (np.clip(np.round(truth + rng.normal(0, 0.8, shape)), 1, 5).T for shape in ((7, 150), 150))
    table[rng.random(table.shape) < [0.1, 0.3, 0.4, 0.5, 0.6, 0.6, 0.9]], judge[:15] = np.nan, np.nan
    columns = {"judge": judge} | {f"rater{i}": column for i, column in enumerate(table.T)}
    given = {name: {i: score for i, score in enumerate(column) if score > 0} for name, column in columns.items()}
    read = {"ratings": "ratings.csv"}
    project.suite(
        [{"system": "a", "item_id": f"i{i}", "output": "The same text."} for i in range(150)],
        [row for name, scores in given.items() for row in ratings("a", scores, rater=name)],
        rubric={"scale": [1, 5], "criteria": ["good"]},
        instruments={
            "judge": read | {"kind": "model", "where": {"rater": "judge"}},
            "people": read | {"kind": "human", "where": {"rater": list(given)[1:]}},
        },
        audit={"people": "people", "alignment": alignment},
    )
    test, expected = (
        project.evaluate()["audit"]["judges"]["judge"]["alt_test"],
        plain_alt_test(judge, table, alignment or "neg_rmse", 0.2),
    )
    assert 0 < expected[0] < 1
    assert (test["winning_rate"], test["advantage_probability"]) == pytest.approx(expected)


def test_lower_is_better_and_a_judge_on_another_scale_is_only_ranked(project):
    """People flag with a 1. One judge flags nothing; the other gives 5 stars to what they do not flag."""
    stars = {s: 5 - 4 * truth for s, truth in TRUTH.items()}
    judges, extra = {"blind": {s: [0] * 120 for s in TRUTH}, "stars": stars}, {"scale": [1, 5], "better": "higher"}
    rubric = {"scale": "pass_fail", "criteria": ["good"], "better": "lower"}
    write(project, judges, {"ann": TRUTH}, {"stars": {"rubric": extra}}, rubric=rubric)
    blind, stars = project.evaluate()["audit"]["judges"].values()
    assert (blind["false_pass"]["estimate"], blind["false_fail"]["estimate"], blind["system_tau"]) == (1, 0, None)
    assert (stars["spearman"]["estimate"], stars["system_tau"]) == pytest.approx((1, 1))
    assert (stars["kappa"]["status"], stars["false_pass"], stars["differs"]) == ("blocked", None, None)


@pytest.mark.parametrize(
    ("sample", "labelled", "says"),
    [
        ({"sampling": "targeted"}, 60, "targeted sample"),
        ({"sampling": "random", "sample_size": 12}, 12, "about 8 more labelled items (16 outputs)"),
        ({}, 12, "supply them, for 216 outputs"),
    ],
)
def test_weak_labels_name_no_judge(project, sample, labelled, says):
    people, judges = {"ann": {s: truth[:labelled] for s, truth in TRUTH.items()}}, {"x": TRUTH, "y": erring(0.5, 1)}
    audit = write(project, judges, people, {"people": sample}).evaluate()["audit"]
    assert (audit["best"], audit["items"]) == (None, labelled)
    assert says in audit["verdict"]


def test_where_lower_is_better_a_preference_is_a_lower_score(project):
    rng, names, rows = np.random.default_rng(1), "abcde", []
    added = {"a": -2, "b": 2}
    for system in names:
        truth = rng.integers(3, 8, 40)
        rows += ratings(system, truth, rater="people")
        for judge in names:
            scores = truth + rng.integers(-1, 2, 40) + added.get(judge, 0) * (judge == system)
            rows += ratings(system, scores, rater=judge)
    kinds = {name: {"kind": "model", "family": name} for name in names} | {"people": {"kind": "human"}}
    project.suite(
        [row for system in names for row in outputs(system, range(40))],
        rows,
        systems={name: {"family": name.upper()} for name in names},
        rubric={"scale": [0, 10], "criteria": ["good"], "better": "lower"},
        instruments={name: kind | {"ratings": "ratings.csv", "where": {"rater": name}} for name, kind in kinds.items()},
        audit={"people": "people"},
    )
    effects = {name: judge["family_effect"] for name, judge in project.evaluate()["audit"]["judges"].items()}
    assert [name for name, effect in effects.items() if effect["family_preference"]] == ["a"]
    assert all(effect["low"] < added.get(name, 0) < effect["high"] for name, effect in effects.items())


def test_labels_that_never_vary_condemn_no_judge(project):
    audit = write(project, {"judge": TRUTH}, {"ann": {s: [1] * 120 for s in TRUTH}}).evaluate()["audit"]
    assert (audit["conclusion"], audit["judges"]["judge"]["kappa"]["estimate"]) == ("cannot_tell", pytest.approx(0))


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"audit": {"people": "judge"}}, "must name people"),
        ({"audit": {"people": "peple"}}, "Did you mean 'people'"),
        ({"audit": {"people": "people", "holdout": 50}}, "less than 1"),
        ({"audit": None, "gates": {"g": {"audit": "judge", "at_least": 0.5}}}, "needs an audit"),
        ({"gates": {"g": {"audit": "people", "at_least": 0.5}}}, "must name a judge"),
        ({"gates": {"g": {"audit": "judge", "at_least": 60}}}, "outside -1 to 1"),
        ({"gates": {"g": {"audit": "judge", "criterion": "god", "at_least": 0.5}}}, "Did you mean 'good'"),
    ],
)
def test_mistakes_in_suite_yaml_are_named(project, settings, says):
    write(project, {"judge": TRUTH}, **settings)
    with pytest.raises(InputError, match=says):
        project_at(project.root).suite("demo")


@pytest.mark.skipif(not (SHARED / "real").is_dir(), reason="needs the public data")
def test_the_football_audit_matches_pandas(tmp_path):
    project = Project(tmp_path)
    shutil.copytree(SHARED / "real/frozen/d2t-football", project.dir, dirs_exist_ok=True, copy_function=shutil.copyfile)
    families = {"o3-mini": "openai", "gpt4o": "openai", "llama3-3": "meta", "gemini-2-0-flash-thinking": "google"}
    families |= {"claude-3-7-sonnet": "anthropic", "deepseek-r1": "deepseek"}
    suite, read = yaml.safe_load((project.dir / "suite.yaml").read_text()), {"ratings": "ratings.csv"}
    instruments = {
        name: read | {"kind": "model", "family": f, "where": {"rater": name}} for name, f in families.items()
    }
    instruments["crowd"] = suite["instruments"]["crowd"]
    project.configure(
        systems=suite["systems"], rubric=suite["rubric"], instruments=instruments, audit={"people": "crowd"}
    )
    audit = project.evaluate()["audit"]

    rows = pd.read_csv(project.dir / "ratings.csv")
    for criterion, chosen in {None: rows, "no_misleading": rows.query("criterion == 'no_misleading'")}.items():
        table = chosen.pivot_table("score", ["system", "item_id"], "rater", "min")
        people, kappas = table[["slot-0", "slot-1"]].mean(axis=1), {}
        for name in families:
            judge, found = table[name], audit["judges"][name]
            counts = np.array([1 - judge, judge]) @ np.array([1 - people, people]).T
            kappas[name] = cohens_kappa(counts).kappa
            expected = {
                "kappa": kappas[name],
                "spearman": scipy.stats.spearmanr(judge, people).statistic,
                "offset": (judge - people).mean(),
                "false_pass": counts[1, 0] / counts[:, 0].sum(),
                "false_fail": counts[0, 1] / counts[:, 1].sum(),
            }
            part = found["criteria"][criterion] if criterion else found
            assert {metric: part[metric]["estimate"] for metric in expected} == pytest.approx(expected)
            if not criterion:
                means = (scores.groupby("system").mean() for scores in (judge, people))
                assert found["system_tau"] == pytest.approx(scipy.stats.kendalltau(*means).statistic)
                test = plain_alt_test(judge, table[["slot-0", "slot-1"]].to_numpy(), "accuracy", 0.2)
                assert (found["alt_test"]["winning_rate"], found["alt_test"]["advantage_probability"]) == pytest.approx(
                    test
                )
                assert found["differs"] == (judge != people).sum()
        if not criterion:
            leads = {name: kappas[name] - max(k for other, k in kappas.items() if other != name) for name in kappas}
            assert {name: j["versus_best"]["estimate"] for name, j in audit["judges"].items()} == pytest.approx(leads)
    assert audit["best"] is None
    assert not any(judge["family_effect"]["family_preference"] for judge in audit["judges"].values())
