"""Adding and replacing versions in a suite whose file is written once."""

import json
import re

import pandas as pd
import pytest
from support import weeks
from support.conversations import chat
from support.logs import inspect_log, promptfoo_result
from support.projects import Project, outputs, passes

import eval_assets as ea
from eval_assets.conversations import readable, tools_called

pytestmark = pytest.mark.journeys

ITEMS = 40


def frame(text="An answer.", passing=None, **columns):
    rows = pd.DataFrame(outputs("any", range(ITEMS), output=lambda i: f"{text} {i}")).drop(columns="system")
    return rows.assign(**columns, **({} if passing is None else {"good": passes(passing, ITEMS)}))


@pytest.fixture
def loop(project):
    """Its first release, v1, passes 30 of the 40 items."""
    weeks.start(Project(project.root))
    weeks.ship(project, "v1", items=range(ITEMS))
    return project


@pytest.fixture(params=["import", "python"])
def add(request, loop, tmp_path):
    def by_import(rows, system, replace=False):
        rows.to_csv(path := tmp_path / "table.csv", index=False)
        flags = ["--criterion", "good", "--instrument", "judge", "--kind", "model"] * ("good" in rows)
        result = loop.cli(
            "import", "table", path, "--suite", "demo", "--system", system, *flags, *["--replace"] * replace
        )
        if result.exit_code:
            raise ea.EvalAssetsError(result.output)

    def by_python(rows, system, replace=False):
        ea.open_project(loop.root).add("demo", rows, system=system, replace=replace)

    return by_import if request.param == "import" else by_python


def gain(project):
    return project.evaluate()["comparisons"]["regression"].get("estimate")


def test_versions_arrive_and_are_replaced_with_no_edit_and_no_loss(loop, add):
    settings = (loop.dir / "suite.yaml").read_bytes()
    add(frame("First.", 20), "v2")
    add(frame(latency_ms=range(ITEMS)), "v3")
    assert loop.config.roles.candidate == "v3"

    add(frame("Second.", 34), "v2", replace=True)
    assert gain(loop) == pytest.approx(0.1)
    add(frame("Second.", 38), "v2", replace=True)
    add(frame("Third.", input=[f"Question {i}?" for i in range(ITEMS)]), "v2", replace=True)
    assert gain(loop) is None
    add(frame("Second."), "v2", replace=True)
    assert gain(loop) == pytest.approx(0.2)

    assert (loop.dir / "suite.yaml").read_bytes() == settings
    (outdone,) = loop.dir.glob("replaced/ratings/*")
    assert pd.read_csv(outdone).item_id.tolist() == ["i34", "i35", "i36", "i37"]
    assert any("First. 7" in path.read_text() for path in loop.dir.glob("replaced/outputs/*"))


@pytest.mark.parametrize("add", ["python"], indirect=True)
def test_new_scores_count_after_the_system_message_changes(loop, add):
    def asking(instruction):
        said = [[{"role": "system", "content": instruction}, {"role": "user", "content": q}] for q in frame().input]
        return list(map(json.dumps, said))

    add(frame(passing=20, input=asking("Be kind.")), "v2")
    add(frame(passing=34, input=asking("Be right.")), "v2", replace=True)
    assert gain(loop) == pytest.approx(0.1)


@pytest.mark.parametrize("add", ["import"], indirect=True)
def test_a_refused_replacement_changes_nothing(loop, add):
    add(frame(passing=20), "v2")
    before = loop.contents()
    for rows, system, says in [
        (frame("New.", 40), "v1", "was promoted"),
        (frame("New.", 40).head(30), "v2", "lacks 10 of the items"),
        (frame("New.", good=7), "v2", "7"),
    ]:
        with pytest.raises(ea.EvalAssetsError, match=says):
            add(rows, system, replace=True)
        assert loop.contents() == before


def test_scores_beside_the_outputs_follow_their_instruments_settings(tmp_path):
    graders = {
        name: {"kind": "model", "ratings": "all.csv", "where": {"by": name}, "columns": {"score": "Mark"}}
        for name in "xy"
    }
    marks = [{"item_id": f"i{i}", "system": "a", "by": name, "Mark": 1} for i in range(ITEMS) for name in "xy"]
    files = Project(tmp_path).write("outputs.jsonl", outputs("a", range(ITEMS))).write("all.csv", marks)
    project, scores = ea.open_project(files.configure(instruments=graders).root), frame(passing=10)[["item_id", "good"]]
    with pytest.raises(ea.EvalAssetsError, match="x or y"):
        project.add("demo", frame(), system="b", scores=scores)
    project.add("demo", frame(), system="b", scores={"y": scores})
    assert {name: score["estimate"] for name, score in files.evaluate()["scores"]["b"].items()} == {"y": 0.25}


def test_the_first_import_shows_a_loop_that_keeps_the_check_on_families(project, tmp_path):
    project.imports("inspect", inspect_log(tmp_path / "1.json", "gpt-4o", "C" * ITEMS), "--system", "v1")
    path = project.dir / "suite.yaml"
    uncommented = re.sub(r"(?m)^# (?=\w+:$|  )", "", path.read_text()).replace(
        "kind: code, method: string match", "kind: model, family: anthropic"
    )
    path.write_text(settings := uncommented + "  good: {system: $candidate, instrument: match, at_least: 0.5}\n")
    project.evaluate()
    assert project.cli("promote", "demo").exit_code == 0

    project.imports("inspect", inspect_log(tmp_path / "2.json", "claude-opus-4", "C" * ITEMS), "--system", "v2")
    summary = project.evaluate()
    assert path.read_text() == settings and summary["comparisons"]["regression"]["n"] == ITEMS
    assert summary["gates"]["good"]["status"] == "blocked" and "family" in summary["gates"]["good"]["reason"]


def test_an_older_suite_keeps_its_conversations_as_plain_text(project, tmp_path):
    def log(model, asked):
        return inspect_log(tmp_path / f"{model}.json", model, "CI" * 6, input=asked)

    def messages(n):
        return [{"role": "system", "content": "Be brief."}, {"role": "user", "content": f"Why {n}?"}]

    project.imports("inspect", log("a", lambda n: f"system: Be brief.\n\nuser: Why {n}?"))
    before = project.contents()
    project.imports("inspect", log("a", messages))
    assert project.contents() == before
    project.imports("inspect", log("b", messages))
    assert project.evaluate()["comparisons"]["b_vs_a"]["design"] == "paired"


def test_a_table_keeps_conversations_that_pandas_wrote_in_pythons_notation(project, tmp_path):
    pd.DataFrame({"input": ["Where?"], "output": [chat("Where?", "Here.")], "score": [1]}).to_csv(tmp_path / "a.csv")
    project.imports("table", tmp_path / "a.csv")
    assert json.loads(project.rows("outputs")[0]["output"]) == chat("Where?", "Here.")


def test_promptfoo_keeps_a_history_and_each_vendors_tool_calls(project, tmp_path):
    test = {"vars": {"messages": [{"role": "user", "content": "Hello."}], "question": "Where?"}}
    answers = [chat("", "")[1]["tool_calls"], 'Wait.\n\n{"type":"tool_use","id":"t","name":"lookup_order","input":{}}']
    results = [
        promptfoo_result(n, 0, f"m{n}", "p", True, testCase=test, response={"output": a}) for n, a in enumerate(answers)
    ]
    (tmp_path / "r.json").write_text(json.dumps({"results": {"version": 3, "results": results}}))
    project.imports("promptfoo", tmp_path / "r.json")
    found = [(readable(row["input"]), tools_called(row["output"])) for row in project.rows("outputs")]
    assert found == [("User:\n| Hello.\n\nUser:\n| question: Where?", ["lookup_order"])] * 2
