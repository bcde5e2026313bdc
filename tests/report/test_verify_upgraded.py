"""Bundles of another build.

format_1.zip was made by commit 88ae58a from invented data, and zipped again to be small. Its suite has every analysis,
and a live judge with two rounds. Every release must verify it as it is.
"""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from support.reports import Bundle, two_systems

from eval_assets.engine import Need, Node, Product, Stage
from eval_assets.files import write_text
from eval_assets.release import TABLES
from eval_assets.report.verify import recomputing, verify
from eval_assets.store import TableSpec

pytestmark = pytest.mark.journeys

FORMAT_1 = Path(__file__).with_name("format_1.zip")
RATINGS = "tables/ratings/judge.judge.parquet"


@pytest.fixture
def old(tmp_path):
    return Bundle(FORMAT_1, tmp_path)


@pytest.fixture
def upgraded(monkeypatch):
    monkeypatch.setattr("eval_assets.report.verify.release.code_hash", lambda: "a later build")


@pytest.fixture
def forged(released, tmp_path):
    """Today's bundle, in which `new` passes 54 of 60 items and `old` 30, claiming to be of another build."""
    bundle = Bundle(released.reports / "bundle.zip", tmp_path)
    bundle.claim_another_build()
    return bundle


def section(result, title):
    return re.search(rf"^{title}.*:\n((  .*\n)+)", result.stdout, re.MULTILINE)[1]


def test_a_bundle_of_format_1_verifies_and_says_what_was_not_checked(project, old):
    result = project.cli("verify", FORMAT_1)
    assert result.exit_code == 0, result.output
    assert re.search(r"Fingerprint: (\w{32})", result.stdout)[1].encode() in old.files["report.html"]
    assert int(re.search(r"(\d+) estimates were recomputed from 240 ratings", result.stdout)[1]) >= 70
    assert "The page's words" in section(result, "Not checked")
    assert not re.search(r": (.+) as released, \1 today", result.stdout)
    assert not re.search(r"^  (gates|drift)\.\w+: status", result.stdout, re.MULTILINE)


def test_todays_bundle_verifies_after_an_upgrade_that_changes_no_method(example, upgraded):
    result = example.cli("verify", example.reports / "bundle.zip")
    assert result.exit_code == 0, result.output
    assert "Every bound and decision is what today's methods give" in section(result, "Checked")
    assert int(re.search(r"with its bounds (\d+) times", result.stdout)[1]) > 30


def test_numbers_in_the_users_own_words_are_not_taken_for_results(project, upgraded):
    two_systems(project, description="Last year it scored 3.5 (3.1 to 3.9).").evaluate()
    result = project.cli("verify", project.reports / "bundle.zip")
    assert result.exit_code == 0, result.output


def test_wider_intervals_are_listed_with_the_decisions_that_they_would_change(released, upgraded, monkeypatch):
    from eval_assets.scoring import measurer as measure

    as_finding = measure.as_finding
    monkeypatch.setattr(
        measure, "as_finding", lambda interval, **more: as_finding(replace(interval, low=-0.125), **more)
    )
    result = released.cli("verify", released.reports / "bundle.zip")
    assert result.exit_code == 0, result.output
    assert re.search(r"comparisons.ab: 0\.2\d+ to .* as released, -0.125 to .* today", section(result, "Bounds"))
    assert "gates.wins: status pass as released, inconclusive today" in section(result, "Decisions")
    assert "The suite would be withheld" in section(result, "Decisions")


def test_new_columns_tables_and_stages_do_not_matter_and_locks_stay_in_scratch(released, upgraded, monkeypatch):
    stage_nodes, locks, notes = recomputing.stage_nodes, [], TableSpec("notes", {"system": "VARCHAR"}, by_system=True)
    monkeypatch.setitem(TABLES["ratings"].columns, "mood", "VARCHAR")
    monkeypatch.setitem(TABLES, "notes", notes)

    @dataclass(frozen=True)
    class Later(Stage[dict]):
        def compute(self, inputs):
            counts = inputs.rows(f"SELECT count(*) AS n, count(mood) AS m FROM {inputs.table(TABLES['ratings'])}")
            assert (counts, inputs.rows(f"FROM {inputs.table(notes)}")) == ([{"n": 120, "m": 0}], [])
            locks.append(lock := inputs.folder.dir / "new.lock")
            write_text(lock, "locked")
            return Product({})

    def later_nodes(suite):
        return stage_nodes(suite) | {"new": Node("new", "", Later(), needs=[Need("judge/judge")])}

    monkeypatch.setattr(recomputing, "stage_nodes", later_nodes)
    result = released.cli("verify", released.reports / "bundle.zip")
    assert result.exit_code == 0, result.output
    assert [lock.exists() for lock in locks] == [False]


def test_stages_may_have_had_other_names(forged, released):
    names = {"frozen": "dataset", "judge/judge": "verdicts/judge", "interval/ab": "comparison/ab"}
    lineage = {names.get(name, name): record for name, record in forged.json("lineage.json").items()}
    forged.files["lineage.json"] = json.dumps(lineage).encode()
    for pair in names.items():
        was, now = (f"/{name.replace('/', '.')}.parquet" for name in pair)
        forged.files = {name.replace(was, now): content for name, content in forged.files.items()}
    result = released.cli("verify", forged.reseal().save())
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize(
    ("name", "was", "now"),
    [
        ("report.html", "Release report", "Audited release report"),
        ("results.json", '"more_items": null', '"more_items": 1'),
        ("suite.json", '"kind": "model"', '"kind": "model", "family": "other"'),
        ("manifest.json", '"made_by": "', '"made_by": "1'),
    ],
)
def test_the_fingerprint_covers_the_page_and_every_other_file(released, tmp_path, upgraded, name, was, now):
    bundle = Bundle(released.reports / "bundle.zip", tmp_path)
    bundle.replace(name, was, now)
    result = released.cli("verify", bundle.save())
    assert (result.exit_code, "which report.html does not show" in result.stdout) == (1, True)


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        (lambda b: b.update_table(RATINGS, "UPDATE t SET score = 1 WHERE item_id = 'i59'"), "item_id 'i59'"),
        (lambda b: b.update_table("tables/items/items.old.parquet", "UPDATE t SET score = 0"), "Per-item scores"),
        (lambda b: b.update_table("tables/outputs/frozen.parquet", "UPDATE t SET input = 'x'"), "the input of item"),
        (lambda b: b.set("results.json", "comparisons.ab.estimate", 0.45), "ab.estimate is 0.45 as released, but 0.4"),
        (lambda b: b.set("results.json", "comparisons.ab.estimate", None), "ab has bounds, and no estimate"),
        (lambda b: b.set("results.json", "scores.new.judge.n", 600), "scores.new.judge.n is 600"),
        (lambda b: b.set("results.json", "gates", {}), "gates.wins: results.json and suite.json"),
        (lambda b: b.replace("suite.json", '"superior": true', '"non_inferior": 0.1'), "gates.wins.floor is 0"),
        (lambda b: b.replace("report.html", "+40.0", "+45.0"), "report.html shows '+45.0"),
    ],
)
def test_claiming_another_build_hides_no_edit_though_every_hash_is_updated(forged, released, edit, named):
    edit(forged)
    result = released.cli("verify", forged.reseal().save())
    assert result.exit_code == 1
    assert named in result.stdout


def test_a_forged_bound_or_decision_is_listed(forged, released):
    forged.set("results.json", "leaderboard.judge.pairs.0.low", 0.39)
    forged.set("results.json", "gates.wins.low", forged.json("results.json")["gates"]["wins"]["low"] + 0.001)
    forged.replace("report.html", "<small>+", "<small>about ")
    forged.set("results.json", "leaderboard.judge.systems.1.best_rank", 1)
    result = released.cli("verify", forged.reseal().save())
    assert "leaderboard.judge.pairs.new/old: 0.39 to" in section(result, "Bounds").splitlines()[-1]
    assert "gates.wins" in section(result, "Bounds")
    assert "systems.old: best_rank 1 as released, 2 today" in section(result, "Decisions")
    assert "What is listed above" in section(result, "Not checked")


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        (lambda b: b.replace("report.html", "+50.0", "+55.0"), "report.html shows '+55.0"),
        (lambda b: b.set("results.json", "probe.high", -0.1), "results.json: probe."),
        (lambda b: b.set("manifest.json", "made_at", "2020-01-01"), "another suite, date or version"),
        (lambda b: b.set("suite.json", "description", "Real data."), "which report.html does not show"),
    ],
)
def test_an_edited_bundle_of_format_1_fails(project, old, edit, named):
    edit(old)
    result = project.cli("verify", old.save())
    assert result.exit_code == 1
    assert named in result.stdout


def test_a_panel_whose_members_stood_in_for_each_other_verifies_by_that_rule():
    """Made by 0.1.0 from invented ratings. On 5 of 20 items, one member gave a fail and the other n/a."""
    found = verify(FORMAT_1.with_name("format_1_panel.zip"))
    assert found.differences == [] and found.today.estimates
    assert any("one member of a panel gave n/a" in line for line in found.today.decisions)
