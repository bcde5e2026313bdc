import re
from dataclasses import replace

import pytest
from support.projects import outputs, passes, ratings
from support.reports import HOSTILE, Page, hostile_suite, page_text, two_systems

from eval_assets.display.units import Units
from eval_assets.scoring.finding import blocked
from eval_assets.suite import Scale

OVERCLAIMS = re.compile(r"parity|comparable|equal|equivalent|on par|as good as", re.IGNORECASE)
JUDGE = {"kind": "model", "ratings": "ratings.csv"}


def test_the_page_opens_with_the_decision_and_each_gate(released):
    opening = page_text(released).partition("Comparisons")[0]
    assert "Released Its one gate passes." in opening
    assert "The data show that new is better than old" in opening
    assert "new minus old is +40.0 points" in opening


def test_the_example_has_every_section_and_advises_only_on_established_steps(example):
    text = page_text(example)
    assert "Paired: v2 and rival have the same 60 items." in text
    assert "On the 60 items that every rung graded, v2 gets" in text
    assert "v2 gets 93.3% from the judge “same_family”, and 71.1% from the human panel “overall”" in text
    advice = text.partition("What to fix")[2].partition("How far people agree")[0]
    assert "Rewrite the rubric" in advice
    assert advice.count("is stricter than") == 1
    assert "The judge favours" not in text
    for part in ("Exploratory", "The steps for each criterion", "agree poorly", "The probe", "Cost", "own.csv"):
        assert part in text
    assert not OVERCLAIMS.search(text)


def test_no_separation_and_a_reported_mean_get_no_claim(project):
    two_systems(
        project,
        a=40,
        b=40,
        systems={"paper": {"reported": {"instrument": "judge", "mean": 0.5}}},
        comparisons={name: {"a": "new", "b": name, "instrument": "judge"} for name in ("old", "paper")},
        gates={},
    ).evaluate()
    for text in (page_text(project), (project.reports / "summary.md").read_text()):
        assert "no gates: nothing was checked" in text
        assert "No separation shown" in text
        assert re.search(r"\+16\.7 (points \()?no interval", text)
        assert "scores better" not in text
        assert not OVERCLAIMS.search(text)


def test_where_lower_is_better_the_higher_score_is_called_worse(project):
    two_systems(project, rubric={"scale": "pass_fail", "criteria": ["good"], "better": "lower"}).evaluate()
    text = page_text(project)
    assert "The data show that new is worse than old" in text
    assert "new scores worse than old" in text
    assert "The gate needs all of it below 0." in text
    assert text.index("old rank 1") < text.index("new rank 2")


def test_every_kind_of_gate_gets_a_sentence_and_what_would_settle_it(project):
    project.write("people.csv", ratings("new", passes(45, 60), rater="p"))
    summary = two_systems(
        project,
        instruments={"judge": JUDGE, "people": {"kind": "human", "ratings": "people.csv"}},
        ladder={"system": "new", "rungs": ["judge", "people"]},
        corrected={"fixed": {"system": "new", "judge": "judge", "labels": "people"}},
        gates={
            "margin": {"comparison": "ab", "non_inferior": 0.01},
            "near": {"system": "new", "instrument": "judge", "at_least": 0.85},
            "ceiling": {"system": "new", "instrument": "judge", "criterion": "good", "at_most": 0.5},
            "true_score": {"corrected": "fixed", "at_least": 0.5},
            "close": {"gap": "ladder", "at_most": 0.5},
            "valid": {"agreement": "judge", "against": "people", "metric": "false_fail", "at_most": 0.3},
            "reliable": {"agreement": "people", "at_least": 0.5},
        },
    ).evaluate()
    text = page_text(project)
    for sentence in (
        "Stopped by 3 of 7 gates: near, ceiling, reliable.",
        "show that new is no more than 1 point worse than old",
        "do not settle whether new scores above 85%",
        f"If the estimate is right, about {summary['gates']['near']['more_items']:,} more items",
        "would probably make it a pass",
        "show that new scores above 50% on “good”",
        "show that the human panel “people” would score new above 50%",
        "differ by less than 50 points",
        "false-fail rate of the judge against the human panel “people” is below 30%",
        "nothing is claimed about “people”",
        "Scores corrected by human labels",
    ):
        assert sentence in text


def test_dropped_rows_declared_designs_and_missing_values_are_said(project):
    project.write("people.csv", ratings("new", passes(10, 60), rater="p"))
    project.suite(
        outputs("new", range(60)) + outputs("old", range(60)),
        ratings("new", [1] * 50 + [""] * 10) + ratings("old", passes(20, 60)),
        comparisons={"ab": {"a": "new", "b": "old", "instrument": "judge", "missing": "drop", "design": "independent"}},
        gates={"wins": {"comparison": "ab", "superior": True, "accept": ["dropped"]}},
        instruments={"judge": JUDGE, "people": {"kind": "human", "ratings": "people.csv"}},
        ladder={"system": "new", "rungs": ["judge", "people"], "missing": "drop"},
    ).evaluate()
    text = page_text(project)
    assert "set to accept dropped rows" in text.partition("Comparisons")[0]
    assert "is stricter than “judge” among the rows that were kept" in text
    assert "new scores better than old among the rows that were kept" in text
    assert "Independent, as declared, though the content says paired" in text
    assert "new judge 50 of 60 10 blank" in text


def test_a_targeted_sample_is_said_with_the_gap_that_choosing_it_made(project):
    project.write("people.csv", ratings("new", dict.fromkeys(range(30, 60), 0), rater="p"))
    two_systems(
        project,
        instruments={"judge": JUDGE, "people": {"kind": "human", "ratings": "people.csv", "sampling": "targeted"}},
        ladder={"system": "new", "rungs": ["judge", "people"]},
    ).evaluate()
    text = page_text(project)
    assert "A targeted sample: this describes those outputs only." in text
    assert "is stricter than “judge” on the targeted outputs" in text
    assert re.search(r"Due to sampling [^+]*\+10\.0", text)  # 54 of 60, less 24 of 30


def test_fixes_come_largest_first_and_a_long_list_of_flips_is_cut(project):
    rungs = {"judge": 200, "rival": 170, "people": 70}
    for name, count in rungs.items():
        project.write(f"{name}.csv", ratings("new", passes(count, 200), rater=name))
    project.write("outputs.jsonl", outputs("new", range(200), output=lambda i: "word " * 2000)).configure(
        instruments={
            name: {"kind": "human" if name == "people" else "model", "ratings": f"{name}.csv"} for name in rungs
        },
        ladder={"system": "new", "rungs": list(rungs)},
    ).evaluate()
    text = page_text(project)
    assert text.index("Bring the judge in line with people \N{MINUS SIGN}50.0") < text.index(
        "Check the choice of judge \N{MINUS SIGN}15.0"
    )
    assert "Family preference is not shown." in text
    assert "These are the 50 largest moves" in text
    assert text.count("word " * 1999) == 30 + 50
    assert (project.reports / "report.html").stat().st_size < 80 * (10_000 + 1_500) + 250_000


def test_markup_stays_text_in_the_page_and_the_summary(project):
    hostile_suite(project).evaluate()
    page = Page(project.reports / "report.html")
    assert not page.tags & {"script", "img"}
    for place in ("system", "judge", "criterion", "gate", "topic", "output", "rationale", "description"):
        assert place + HOSTILE in page.text
    assert "<" not in (project.reports / "summary.md").read_text()


@pytest.mark.parametrize(
    ("scale", "low", "written"),
    [
        (Scale(0, 1, pass_fail=True), 0.0002, "+10.00 points (+0.02 to +20.00)"),
        (Scale(0, 1, pass_fail=True), -0.05, "+10.0 points (\N{MINUS SIGN}5.0 to +20.0)"),
        (Scale(1, 5), 0.004, "+0.100 (+0.004 to +0.200)"),
        (Scale(1, 5), 0.0, "+0.10 (0.00 to +0.20)"),
    ],
)
def test_a_bound_is_never_rounded_onto_its_threshold(scale, low, written):
    assert (
        Units.of(scale, signed=True).interval(replace(blocked(""), status="ok", estimate=0.1, low=low, high=0.2))
        == written
    )
