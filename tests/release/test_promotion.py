"""`$candidate`, `$released` and `promote`."""

import json
import shutil

import pytest
from support.projects import Project, outputs, ratings
from support.weeks import ITEMS, LOOP, arrive, recorded, ship, start

from eval_assets import promoting
from eval_assets.errors import InputError
from eval_assets.release import project_at
from eval_assets.runs import suite_nodes

pytestmark = pytest.mark.journeys


@pytest.fixture(scope="module")
def shipped_once(tmp_path_factory):
    project = start(Project(tmp_path_factory.mktemp("shipped")))
    ship(project, "v1")
    return project.root


@pytest.fixture
def weekly(shipped_once, tmp_path):
    """v1 is released, and passes 110 of 120 items."""
    return Project(shutil.copytree(shipped_once, tmp_path / "project"))


def test_the_first_candidate_is_withheld_until_it_is_promoted(project):
    arrive(start(project), "v1")
    before = project.evaluate()
    assert (before["release"], before["candidate"], before["baseline"]) == ("withheld", "v1", None)
    assert "promote" in before["gates"]["no_regression"]["reason"]
    assert list(before["scores"]) == ["v1"]
    assert project.cli("promote", "demo").exit_code == 0
    ran = project.cli("run", "--json")
    after = json.loads(ran.stdout)["suites"]["demo"]
    assert (ran.exit_code, after["candidate"], after["gates"]["no_regression"]["status"]) == (0, "v1", "blocked")
    (release,) = after["releases"]
    assert (release["system"], release["override"]) == ("v1", None)
    assert release["scores"]["judge"]["estimate"] == pytest.approx(110 / 120)
    (kept,) = project.reports.glob("history/001-v1-*")
    assert release["fingerprint"] in (kept / "report.html").read_text()


def test_a_first_promotion_still_needs_the_other_gates(project):
    arrive(start(project), "v1", failing=range(100))
    project.evaluate()
    refused = project.cli("promote", "demo")
    assert refused.exit_code == 1 and "Gate good: fail" in refused.stderr and "no_regression" not in refused.stderr
    assert (project.dir / "locks" / "releases.json").read_text().strip() == "{}"


def test_a_promotion_keeps_the_very_report_that_was_released(weekly):
    from typer.testing import CliRunner

    from eval_assets.cli import app

    arrive(weekly, "v2", failing=range(4))
    found = weekly.evaluate()
    assert (found["release"], found["candidate"], found["baseline"]) == ("released", "v2", "v1")
    assert found["comparisons"]["regression"]["estimate"] == pytest.approx(6 / 120)
    page = (weekly.reports / "report.html").read_bytes()
    assert weekly.cli("promote", "demo").exit_code == 0
    (kept,) = weekly.reports.glob("history/002-v2-*")
    assert (kept / "report.html").read_bytes() == page
    for bundle in (kept / "bundle.zip", *weekly.reports.glob("history/001-v1-*/bundle.zip")):
        verified = CliRunner().invoke(app, ["verify", str(bundle)])
        assert verified.exit_code == 0, verified.output
    again = weekly.cli("promote", "demo")
    assert again.exit_code == 0 and "already" in again.stdout and len(recorded(weekly)) == 2
    assert weekly.evaluate()["comparisons"] == found["comparisons"]


def test_a_candidate_that_nobody_has_run_is_not_promoted(weekly):
    arrive(weekly, "v2")
    weekly.evaluate()
    arrive(weekly, "v3")
    for options in ([], ["--override", "It is urgent."]):
        assert weekly.cli("promote", "demo", *options).exit_code == 1
    assert len(recorded(weekly)) == 1


def test_an_override_is_recorded_and_excuses_only_what_was_known(weekly):
    arrive(weekly, "v2", failing=range(40))
    assert weekly.evaluate()["gates"]["no_regression"]["status"] == "fail"
    assert weekly.cli("promote", "demo").exit_code == 1
    assert weekly.cli("promote", "demo", "--override", " ").exit_code == 2
    assert weekly.cli("promote", "demo", "--override", "A <b>legal</b> fix.").exit_code == 0
    found = weekly.evaluate()
    assert (found["release"], found["gates"]["no_regression"]["status"]) == ("released", "fail")
    assert recorded(weekly)[1]["override"] == "A <b>legal</b> fix."
    assert "A &lt;b&gt;legal&lt;/b&gt; fix." in (weekly.reports / "report.html").read_text()
    arrive(weekly, "v2", failing=range(45))
    assert weekly.evaluate()["release"] == "withheld"


def test_an_override_of_a_blocked_comparison_lets_dagster_finish(weekly):
    arrive(weekly, "v2", items=range(60))
    weekly.evaluate()
    assert weekly.cli("promote", "demo", "--override", "Half the items are retired.").exit_code == 0
    assert weekly.materialize().success and (weekly.reports / "report.html").exists()


def test_systems_that_arrive_together_need_one_named_until_a_newer_comes(weekly):
    arrive(weekly, "v2")
    arrive(weekly, "v3", failing=range(60))
    with pytest.raises(InputError, match=r"any of v2, v3.*--candidate"):
        weekly.evaluate()
    with pytest.raises(InputError, match="Did you mean 'v2'"):
        promoting.choose_candidate(project_at(weekly.root), ["demo"], "v22")
    assert weekly.cli("run", "--candidate", "v2").exit_code == 0
    found = weekly.evaluate()
    assert (found["candidate"], found["unchecked"]) == ("v2", ["v3"])
    for name in ("summary.md", "report.html"):
        assert "No gate covers v3." in (weekly.reports / name).read_text()
    arrive(weekly, "a0", failing=range(60))
    found = weekly.evaluate()
    assert (found["candidate"], found["release"]) == ("a0", "withheld")


def test_a_new_system_that_the_file_names_may_or_may_not_be_the_candidate(weekly):
    arrive(weekly, "v2")
    weekly.evaluate()
    rival = {"rival": {"a": "$candidate", "b": "theirs", "instrument": "judge"}}
    arrive(weekly.configure(**LOOP | {"comparisons": LOOP["comparisons"] | rival}), "theirs", failing=range(40))
    with pytest.raises(InputError, match="any of v2, theirs"):
        weekly.evaluate()
    promoting.choose_candidate(project_at(weekly.root), ["demo"], "v2")
    found = weekly.evaluate()
    assert (found["candidate"], found["comparisons"]["rival"]["estimate"]) == ("v2", pytest.approx(0.25))
    promoting.choose_candidate(project_at(weekly.root), ["demo"], "theirs")
    assert "Both sides are theirs" in weekly.evaluate()["comparisons"]["rival"]["reason"]


def test_a_candidate_that_the_file_also_names_has_its_rows_once(weekly):
    arrive(weekly.configure(**LOOP, systems={"v2": {"family": "acme"}, "$candidate": {"family": "other"}}), "v2")
    assert weekly.materialize().success
    assert weekly.query("SELECT system, count(*) FROM items GROUP BY 1 ORDER BY 1") == [("v1", ITEMS), ("v2", ITEMS)]
    assert project_at(weekly.root).suite("demo").config.system_family("v2") == "acme"


def test_no_asset_is_named_after_the_system_in_a_role(weekly):
    people = {"kind": "human", "ratings": "ratings/*.csv"}
    weekly.configure(
        **LOOP | {"instruments": LOOP["instruments"] | {"people": people}},
        ladder={"system": "$candidate", "rungs": ["judge", "people"], "control": "$released"},
        corrected={"true": {"system": "$candidate", "judge": "judge", "labels": "people"}},
        slices=["input"],
    )
    suite = project_at(weekly.root).suite("demo")
    assert suite.config.roles.candidate == "v1"
    assert set(suite_nodes(suite)) == set(suite_nodes(suite.outline))


def test_a_grown_test_set_pairs_on_the_items_of_the_release(weekly):
    arrive(weekly, "v2", failing={*range(4), *range(ITEMS, ITEMS + 30)}, items=range(ITEMS + 30))
    found = weekly.evaluate()
    compared = found["comparisons"]["regression"]
    assert (compared["design"], compared["n"], compared["missing"], compared["not_compared"]) == ("paired", 120, 0, 30)
    assert (compared["estimate"], found["release"]) == (pytest.approx(6 / 120), "released")
    assert found["scores"]["v2"]["judge"]["estimate"] == pytest.approx(116 / 150)
    assert "items changed" in (weekly.reports / "report.html").read_text()


def test_a_candidate_that_lacks_items_of_the_release_is_blocked(weekly):
    arrive(weekly, "v2", items=range(10, ITEMS + 30))
    assert weekly.evaluate()["gates"]["no_regression"]["status"] == "blocked"


def test_items_that_the_release_has_lost_do_not_pass_for_newer_ones(weekly):
    arrive(weekly, "v1", items=range(80))
    arrive(weekly, "v2", failing={*range(10), *range(80, ITEMS)})
    assert weekly.cli("freeze", "demo").exit_code == 0
    assert weekly.evaluate()["gates"]["no_regression"]["status"] == "blocked"


def test_other_answers_under_the_name_of_a_release_withhold(weekly):
    weekly.write("outputs/v1.jsonl", outputs("v1", range(ITEMS), output=lambda i: f"v1 on {i}." if i else "Other."))
    arrive(weekly, "v2", failing=())
    assert weekly.cli("freeze", "demo").exit_code == 0
    assert any("v1 was promoted with other outputs on 1 item" in why for why in weekly.evaluate()["withheld_because"])


def test_a_new_version_under_the_name_of_the_latest_release_is_withheld(weekly):
    arrive(weekly, "v1", failing=range(ITEMS, ITEMS + 10), items=range(ITEMS + 20))
    assert any("20 outputs that it was not promoted with" in why for why in weekly.evaluate()["withheld_because"])
    arrive(weekly, "v2", failing=())
    found = weekly.evaluate()
    assert (found["release"], found["comparisons"]["regression"]["not_compared"]) == ("released", 20)


def test_a_gate_must_vouch_for_the_candidate(weekly):
    arrive(weekly, "v2", failing=range(100))
    weekly.configure(
        **LOOP | {"comparisons": {"regression": {"a": "$released", "b": "$candidate", "instrument": "judge"}}}
    )
    with pytest.raises(InputError, match="Swap them"):
        weekly.evaluate()
    weekly.configure(**LOOP | {"gates": {"good": {"system": "$released", "instrument": "judge", "at_least": 0.5}}})
    weekly.evaluate()
    refused = weekly.cli("promote", "demo")
    assert refused.exit_code == 1 and "No gate covers v2" in refused.stderr


def test_a_branch_from_the_first_release_runs_and_keeps_the_report_of_another(weekly, tmp_path):
    main = shutil.copytree(weekly.dir, tmp_path / "main")
    for failing in (range(4), range(6)):
        shutil.rmtree(weekly.dir)
        shutil.copytree(main, weekly.dir)
        ship(weekly, "v2", failing=failing)
    assert len(list(weekly.reports.glob("history/002-v2-*/bundle.zip"))) == 2


def test_an_import_of_the_same_answers_with_other_latencies_is_refused(project):
    def imported(latency):
        rows = outputs("v1", range(8), helpful=lambda _: "pass", latency_ms=lambda i: latency + i)
        return project.cli("import", "table", project.write("run.csv", rows).dir / "run.csv", "--suite", "bot")

    assert [imported(100).exit_code, imported(100.0).exit_code] == [0, 0]
    assert "has another latency_ms" in imported(9000).stderr


def test_the_plot_marks_another_grader(weekly):
    assert "grader changed" not in (weekly.reports / "report.html").read_text().replace("the grader changed", "")
    arrive(weekly, "v2", rater="another judge")
    weekly.evaluate()
    assert '<span class="tag">grader changed' in (weekly.reports / "withheld.html").read_text()


@pytest.mark.parametrize("lost", ["releases.json", "promoted.001.csv"])
def test_a_clone_that_lacks_the_record_releases_nothing(weekly, lost):
    arrive(weekly, "v2", failing=range(40))
    weekly.evaluate()
    shutil.rmtree(weekly.root / "store")
    (weekly.dir / "locks" / lost).unlink()
    ran = weekly.cli("run")
    assert ran.exit_code in (1, 2) and not (weekly.reports / "report.html").exists()


def test_a_new_candidate_starts_its_looks_afresh(weekly):
    weekly.configure(**LOOP | {"gates": {"good": {"system": "$candidate", "instrument": "judge", "at_least": 0.9}}})
    looks = []
    for system, items in (("v2", 120), ("v2", 140), ("v3", 160)):
        arrive(weekly, system, items=range(items))
        looks.append(weekly.evaluate()["gates"]["good"]["look"])
    assert looks == [1, 2, 1]


def test_a_promotion_that_fails_leaves_no_record(weekly, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    arrive(weekly, "v2", failing=range(40))
    weekly.evaluate()
    with monkeypatch.context() as patched:
        patched.setattr(promoting, "_keep_report", full)
        assert weekly.cli("promote", "demo", "--override", "Why not.").exit_code == 2
    assert len(recorded(weekly)) == 1 and not (weekly.reports / "report.html").exists()
    assert weekly.evaluate()["release"] == "withheld"


def test_a_suite_that_names_its_systems_says_which_no_gate_covers(project):
    rows = [row for system in ("v1", "v2", "v3") for row in outputs(system, range(20))]
    scores = [row for system in ("v1", "v2", "v3") for row in ratings(system, [1] * 20)]
    project.suite(rows, scores, gates={"good": {"system": "v2", "instrument": "judge", "at_least": 0.5}})
    found = project.evaluate()
    assert (found["unchecked"], found["candidate"], found["releases"]) == (["v1", "v3"], None, [])
    assert "has no candidate" in project.cli("promote", "demo").stderr
