"""What a first-time reader finds on the page, in summary.md and in the terminal."""

import re

from support.judge_server import JudgeServer
from support.live_project import LiveProject
from support.projects import Project, outputs, passes, ratings
from support.reports import Page, page_text, two_systems

from eval_assets.cli.summary import print_summaries
from eval_assets.engine import Run
from eval_assets.release import project_at
from eval_assets.runs import SuiteRun

JUDGE = {"kind": "model", "ratings": "ratings.csv"}
PEOPLE = {"kind": "human", "ratings": "people.csv"}
MINUS = "\N{MINUS SIGN}"


def first_screen(project):
    return page_text(project).partition("Each number is an estimate")[0]


def summary_md(project):
    return (project.reports / "summary.md").read_text()


def terminal(project, capsys):
    with SuiteRun.checking(project_at(project.root), project.name) as run:
        print_summaries({project.name: run.summary()}, project.root, [])
    return " ".join(capsys.readouterr().out.split())


def test_the_finding_comes_before_the_gates(example):
    opening = first_screen(example)
    assert opening.index("v2 is 16.7 points better than rival.") < opening.index("no more than 3 points worse")
    assert "v2 scores 22.2 points lower with the human panel “overall”" in opening


def test_a_step_down_reads_as_a_fall(example, capsys):
    assert re.search(rf"93\.3% to 86\.7%[^+{MINUS}]*{MINUS}6\.7 ", page_text(example))
    assert "same_family to cross_family -0.067" in terminal(example, capsys)


def test_no_gates_and_too_few_items_still_give_the_counts(project, capsys):
    two_systems(project, a=3, b=1, n=4, comparisons={}, gates={}).evaluate()
    assert first_screen(project).startswith("No gates: demo") and "Released" not in page_text(project)
    assert summary_md(project).startswith("## demo: no gates")
    for text in (first_screen(project), summary_md(project), terminal(project, capsys)):
        assert re.search(r"new.{1,15}3 of 4 pass\W+too few for an interval.*old.{1,15}1 of 4 pass", text, re.S | re.I)


def test_one_cause_is_said_once_with_advice_that_would_work(project):
    sizes = {"a": 4, "b": 4, "c": 3, "d": 3}
    project.suite(
        [row for name, size in sizes.items() for row in outputs(name, range(size))],
        [row for name, size in sizes.items() for row in ratings(name, passes(1, size))],
        comparisons={pair: {"a": pair[0], "b": pair[1], "instrument": "judge"} for pair in ("ab", "ac", "bd", "cd")},
    )
    (reason,) = project.evaluate()["withheld_because"]
    assert reason.startswith("4 comparisons are blocked. The systems have only 3 or 4 items each")
    for text in (page_text(project), summary_md(project)):
        assert text.count("needs at least 5") == 1 and "missing: drop" not in text and "1 of 3 pass" in text


def test_models_that_graded_themselves_are_named_beside_the_finding(project):
    project.suite(
        outputs("new", range(20)) + outputs("old", range(20)),
        ratings("new", passes(18, 20), rater="new") + ratings("old", passes(5, 20), rater="old"),
        instruments={"judge": JUDGE | {"family": "anthropic, openai"}},
        comparisons={"ab": {"a": "new", "b": "old", "instrument": "judge"}},
    ).evaluate()
    assert "Each model graded itself." in first_screen(project) and "Each model graded itself." in summary_md(project)
    assert "Several judge models, of the anthropic and openai families" in page_text(project)


def test_a_flipped_output_is_all_there_in_words(project):
    def rated(rater, clear):
        return ratings("new", [1] * 8, rater=rater) + ratings("new", clear, rater=rater, criterion="clear")

    project.write("people.csv", rated("ann", passes(7, 8)))
    project.suite(
        outputs("new", range(8), context=lambda i: f"Page {i}.", output=lambda i: "long " * 900 + f"end {i}."),
        rated("model", [1] * 8),
        rubric={"scale": "pass_fail", "criteria": ["good", "clear"]},
        instruments={"judge": JUDGE, "people": PEOPLE},
        ladder={"system": "new", "rungs": ["judge", "people"]},
    ).evaluate()
    flip = page_text(project).partition("i7 pass → fail")[2]
    for part in ("Question 7?", "Context Page 7.", "long end 7.", "ann failed it on “clear”; passed it on “good”"):
        assert part in flip


def test_scores_are_ranked_and_given_by_criterion_with_agreement_on_each(project, capsys):
    def rated(system, rater, base):
        scores = {"tone": [base + i % 2 for i in range(12)], "facts": [base + 1] * 11 + [base + (rater == "bob")]}
        return [row for name, own in scores.items() for row in ratings(system, own, rater=rater, criterion=name)]

    bases = {"alpha": 1, "zeta": 4}
    project.write("people.csv", [row for s, b in bases.items() for who in ("ann", "bob") for row in rated(s, who, b)])
    found = project.suite(
        outputs("alpha", range(12)) + outputs("zeta", range(12)),
        [row for system, base in bases.items() for row in rated(system, "bob", base)],
        rubric={"scale": [1, 5], "criteria": ["tone", "facts"]},
        instruments={"judge": JUDGE, "people": PEOPLE},
    ).evaluate()
    text, printed = page_text(project), terminal(project, capsys)
    assert found["scores"]["zeta"]["judge"]["criteria"]["tone"]["estimate"] == 4.5
    assert re.search(r"By criterion, under judge System tone facts zeta 4\.50 \S+ to \S+ 5\.00 ", text)
    assert re.search(r"\| zeta \| judge \| 4\.75 \(.*\) \| 1 \|.*\n\| alpha \| judge \| 1\.75", summary_md(project))
    assert re.search(r"zeta, judge 4\.750 \S+ \S+ rank 1.*alpha, judge 1\.750 \S+ \S+ rank 2", printed)
    assert "judge against people" in printed
    assert re.search(r"people 2 by criterion, below \S+ \S+ to \S+ ordinal", text)
    assert "facts 91.7%" in text  # The two raters differ on 2 of 24 outputs.


def test_a_release_loop_lists_the_candidate_first_and_leaves_other_versions_to_the_page(project, capsys):
    rows, rated = [], []
    for system, passed in (("v1", 19), ("v2", 10)):
        rows, rated = rows + outputs(system, range(20)), rated + ratings(system, passes(passed, 20))
        gates = {"good": {"system": "$candidate", "instrument": "judge", "at_least": 0.1}}
        project.suite(rows, rated, gates=gates).evaluate()
    assert "v2, judge" in (printed := terminal(project, capsys)) and "v1, judge" not in printed
    assert "| v2 | judge | 50.0%" in summary_md(project) and "| and 1 more |" in summary_md(project)
    assert "95.0%" in page_text(project)


def test_a_judge_with_one_round_and_no_drift_gate_is_not_shown_as_blocked(tmp_path, capsys):
    with JudgeServer() as server:
        project = Project(LiveProject(tmp_path / "live", server.base_url(), items=5).write())
        assert project.evaluate()["release"] == "released"
    printed = terminal(project, capsys)
    assert "judge not checked" in printed and "blocked" not in printed + page_text(project).partition("Drift over")[2]


def test_no_link_is_dead_whatever_is_current(released):
    two_systems(released, a=10).evaluate()
    with SuiteRun(project_at(released.root), "demo", Run("test")) as run:
        for failed in ([], ["changes"], ["items/new"], ["frozen"]):
            run.engine.failures = dict.fromkeys(failed, "It broke.")
            run.settle()
            source = (released.reports / "withheld.html").read_text()
            assert set(re.findall(r'href="#([^"]*)"', source)) <= set(re.findall(r' id="([^"]*)"', source))
            assert ("See the items that got worse." in Page(released.reports / "withheld.html").text) == (not failed)
