"""An import only adds, and adds all of its results or none."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path

import pytest
from support.imports import EmptyFolder
from support.logs import inspect_log, promptfoo_result

from eval_assets.errors import InputError
from eval_assets.importers import Options, import_runs, read_runs

HEADER = "id,model,prompt,reply,verdict\n"
JANUARY = HEADER + "1,prod,Why so?,a,pass\n2,prod,Why not?,b,pass\n"


@pytest.mark.parametrize(
    "february",
    [
        HEADER + "3,prod,Why so?,c,fail\n4,prod,How?,d,fail\n",
        HEADER + "3,prod, why  so?,c,fail\n",
        "id,model,prompt,context,reply,verdict\n3,prod,Why so?,Retrieved.,c,fail\n",
        "id,model,reply,verdict\n3,prod,c,fail\n",
    ],
    ids=["other ids", "typed again", "other context", "no inputs"],
)
def test_a_new_run_is_never_averaged_with_the_old_one_under_its_name(project, table, february):
    first, second = table(JANUARY, "jan.csv"), table(february, "feb.csv")
    assert "--system" in project.imports("table", first, second, exit_code=2)
    project.imports("table", first)
    before = project.contents()
    assert "--system" in project.imports("table", second, exit_code=2)
    assert project.contents() == before


def test_a_task_that_was_renamed_is_a_new_run_but_another_task_adds_items(project, tmp_path):
    project.imports("inspect", inspect_log(tmp_path / "a.json", "m", "CCC"))
    renamed = inspect_log(tmp_path / "b.json", "m", "III", task="quiz_v2", input=lambda n: f"quiz {n}?")
    assert "3 of these inputs under other ids" in project.imports("inspect", renamed, exit_code=2)
    other = inspect_log(tmp_path / "c.json", "m", "III", task="essay", input=lambda n: f"quiz {n * 10}?")
    assert "gains 3" in project.imports("inspect", other)


def test_tests_that_moved_to_other_numbers_are_a_new_run(project, table):
    for index, exit_code in ((0, 0), (5, 2)):
        row = promptfoo_result(0, 0, "m", "p", True) | {"testIdx": index}
        project.imports("promptfoo", table({"results": {"version": 3, "results": [row]}}), exit_code=exit_code)


def test_a_sheet_that_has_grown_adds_its_new_rows_votes_and_raters_without_blocking_a_run(project, table):
    sheet = "prompt,reply,rater,verdict\nq,a,ann,pass\nr,b,ann,{}\n"
    project.imports("table", table(sheet.format("")))
    project.evaluate()
    project.imports("table", table(sheet.format("fail") + "q,a,bo,fail\ns,c,bo,pass\n"))
    assert len(project.rows("outputs")) == 3 and project.means("review") == {"people": (0.5 + 0 + 1) / 3}
    assert "another score" in project.imports("table", table(sheet.format("pass")), exit_code=2)


def test_a_second_judge_is_not_averaged_with_the_first(project, table):
    sheet = "prompt,reply,judge,verdict\nq,a,{},pass\n"
    project.imports("table", table(sheet.format("gpt-4o")))
    assert "--instrument" in project.imports("table", table(sheet.format("claude-3")), exit_code=2)
    project.imports("table", table(sheet.format("gpt-4o") + "q,a,claude-3,fail\n"))
    assert list(project.config.instruments) == ["judge", "judge_claude_3"]


def test_a_tools_metric_joins_the_instrument_under_which_the_suite_has_it(project, table):
    sheet = "user_input,response,faithfulness\nq,a,0.5\n"
    project.imports("table", table(sheet, "old.csv"), "--criterion", "faithfulness", "--instrument", "people")
    project.imports("table", table(sheet, "new.csv"), "--criterion", "faithfulness")
    assert project.config.comparisons["new_vs_old"].instrument == "people"


def test_imports_at_once_all_reach_suite_yaml(project, table):
    def add(name):
        options = Options(instrument=f"panel_{name}")
        runs, _ = read_runs("table", [table(JANUARY.replace("prod", name), f"{name}.csv")], options)
        import_runs(project.root, project.name, runs, options)

    with ThreadPoolExecutor() as pool:
        list(pool.map(add, "abc"))
    assert sorted(project.config.instruments) == ["panel_a", "panel_b", "panel_c"]


def test_an_import_that_is_killed_at_any_step_has_added_nothing_and_can_be_repeated(
    project, table, tmp_path, monkeypatch
):
    """A copy of the folder taken just before each rename is what a kill at that moment would leave."""
    project.imports("table", table(JANUARY))
    more = table(HEADER + "3,prod,How?,c,fail\n1,next,Why so?,d,fail\n")
    stopped, rename = [], os.replace

    def copy_and_rename(source, target):
        if project.dir in Path(target).parents:
            stopped.append(EmptyFolder(tmp_path / f"killed_{len(stopped)}"))
            shutil.copytree(project.dir, stopped[-1].dir)
        rename(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", copy_and_rename)
        project.imports("table", more)
    assert len(stopped) == 10
    for killed in stopped[3::2]:
        assert {system: found["people"]["n"] for system, found in killed.evaluate()["scores"].items()} == {"prod": 2}
    stopped[-1].imports("table", more)
    assert json.dumps(stopped[-1].rows("outputs")) == json.dumps(project.rows("outputs"))
    assert stopped[-1].means("prod") == {"people": pytest.approx(2 / 3)}


def test_an_import_withdraws_the_report_that_it_outdates(project, table):
    project.imports("table", table(JANUARY))
    project.evaluate()
    assert (report := project.root / "reports" / project.name / "report.html").exists()
    project.imports("table", table(HEADER + "3,prod,How?,c,fail\n"))
    assert not report.exists()


@pytest.mark.parametrize(
    ("old", "old_scale", "new", "new_scale"),
    [
        ("4", ["--scale", 1, 5], "4", ["--scale", 1, 10]),
        ("4", ["--scale", 1, 5], "pass", []),
        ("pass", [], "1", ["--scale", 1, 5]),
    ],
)
def test_scores_that_fit_the_suites_scale_but_have_another_are_refused(project, table, old, old_scale, new, new_scale):
    project.imports("table", table(f"question,answer,score\nq,a,{old}\n", "old.csv"), *old_scale)
    path = table(f"question,answer,score\nq,b,{new}\n", "new.csv")
    assert "cannot be compared" in project.imports("table", path, *new_scale, exit_code=2)
    project.imports("table", path, *new_scale, "--instrument", "other")
    assert project.config.grading("other").scale != project.config.grading("people").scale


def test_a_system_that_lacks_a_criterion_gets_no_score_from_the_others(project, table):
    project.imports("table", table("question,answer,facts,tone\nq,a,pass,fail\n", "old.csv"))
    assert "These results lack tone" in project.imports("table", table("question,answer,facts\nq,b,pass\n", "new.csv"))
    assert project.evaluate()["comparisons"]["new_vs_old"]["status"] == "blocked"


@pytest.mark.journeys
@pytest.mark.parametrize("texts", ["ab", "ac"], ids=["new scores", "a new output"])
def test_a_replacement_that_is_killed_at_any_step_is_whole_or_undone_and_can_be_repeated(
    project, table, tmp_path, monkeypatch, texts
):
    """The old version passes both items, and the new one fails both. So any mix of them scores a half."""
    project.imports("table", table(JANUARY))
    project.evaluate()
    again = table(HEADER + "1,prod,Why so?,{},fail\n2,prod,Why not?,{},fail\n".format(*texts))
    old = {row for path in project.dir.rglob("*.jsonl") for row in path.read_text().splitlines()}
    stopped = {}

    def copying_first(step):
        def copy_and_go_on(*paths, **options):
            files = (path for path in project.dir.rglob("*") if path.is_file() and path.suffix != ".tmp")
            if (state := frozenset((path, path.read_bytes()) for path in files)) not in stopped:
                stopped[state] = EmptyFolder(tmp_path / f"killed_{len(stopped)}")
                shutil.copytree(project.dir, stopped[state].dir)
            step(*paths, **options)

        return copy_and_go_on

    with monkeypatch.context() as patch:
        for name in ("replace", "rename", "unlink"):
            patch.setattr(os, name, copying_first(getattr(os, name)))
        project.imports("table", again, "--replace")

    seen = []
    for killed in stopped.values():
        kept = (path for path in killed.dir.rglob("*.jsonl*") if path.is_file())
        assert old <= {row for path in kept for row in path.read_text().splitlines()}
        try:
            seen.append((killed.means("prod")["people"], killed.query("SELECT max(output) FROM outputs")[0][0]))
        except InputError as error:
            assert "import" in str(error) or "eval-assets freeze" in str(error)
            seen.append("stops")
    assert [state for state, _ in groupby(seen)] == [(1, "b"), "stops", (0, texts[1])]
    for place in (seen.index("stops") - 1, seen.index("stops")):
        (killed := list(stopped.values())[place]).imports("table", again, "--replace")
        assert killed.means("prod") == {"people": 0} and not list(killed.dir.glob(".*"))
        assert [killed.rows(f) for f in ("outputs", "ratings/people")] == [
            project.rows(f) for f in ("outputs", "ratings/people")
        ]
