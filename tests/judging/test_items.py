"""A judge sees what makes the item, and one call never counts as several items."""

import json

import pytest
from support.judge_server import verdict
from support.live_project import LiveProject
from support.old_release import judge_as_released
from support.projects import Project

from eval_assets import judging, sql
from eval_assets.errors import JudgingError
from eval_assets.instruments.unshown import unshown_columns
from eval_assets.readers import load_outputs


@pytest.fixture
def asked(tmp_path, server):
    """20 questions in a column of another name, all answered alike."""
    project = LiveProject(tmp_path / "project", server.base_url())
    project.config["rubric"]["criteria"] = {"right": "The answer is right."}
    project.outputs = [
        {"system": "v1", "item_id": f"id{i:02}", "question": f"Is {i} even?", "output": "Yes."} for i in range(20)
    ]
    return project


def run(project, *options):
    result = Project(project.write()).cli("run", "--json", *options)
    document = json.loads(result.stdout)
    return result.exit_code, document["suites"]["demo"], document.get("error")


def test_a_question_in_another_column_stops_the_run_until_the_judge_is_shown_it(asked, server):
    server.answer = lambda request: verdict("fail" if int(request.prompt.split("Is ")[1].split()[0]) % 2 else "pass")
    code, _, message = run(asked)
    assert code == 2 and "`identity: [question]`" in message and not server.requests
    asked.config["identity"] = ["Question", "item_id"]
    score = run(asked)[1]["scores"]["v1"]["judge"]
    assert (score["estimate"], score["n"], len(server.requests)) == (0.5, 20, 20)
    assert not any("id0" in request.prompt for request in server.requests)


@pytest.mark.parametrize(
    ("cells", "settings", "prose", "maybe_questions"),
    [
        ({"context": "A policy.", "question": "Is # even?", "score": "#"}, {}, ["question"], ["question"]),
        ({"context": "A policy.", "question": "数字#是偶数吗"}, {}, ["question"], ["question"]),
        ({"number": "#", "model": "Our model"}, {}, [], ["number"]),
        ({"question": "Is # even?"}, {"cluster": "question"}, ["question"], ["question"]),
        ({"topic": "Topic #", "ticket": "#"}, {"slices": "topic", "cluster": "ticket"}, [], []),
        ({"input": "Choose.", "choices": "Either # or none"}, {}, ["choices"], []),
        ({"note": "Note #"}, {"identity": "item_id"}, (), ()),
    ],
)
def test_only_a_column_that_could_be_the_question_is_in_doubt(asked, cells, settings, prose, maybe_questions):
    for i, row in enumerate(asked.outputs):
        del row["question"]
        row |= {name: cell.replace("#", str(i)) for name, cell in cells.items()}
    asked.config |= settings
    with sql.connect() as con:
        outputs = load_outputs(con, suite := asked.suite())
        assert unshown_columns(con, outputs, suite.config, "judge") == (prose, maybe_questions)


@pytest.mark.parametrize("has_prompt", [False, True])
def test_different_items_with_one_prompt_each_get_a_call_and_systems_still_share(asked, server, has_prompt):
    if has_prompt:
        asked.outputs = [row | {"input": row["question"]} for row in asked.outputs]
        asked.settings["prompt"] = "prompt.txt"
        asked.write()
        (asked.dir / "prompt.txt").write_text("{{ output }} {{ criterion }}")
    asked.judge()
    assert len(server.requests) == len({row["key"] for row in asked.pinned()}) == 20
    asked.outputs += [row | {"system": "v0"} for row in asked.outputs]
    asked.outputs.append(
        {"system": "v1", "item_id": "a first", "input": "Is it?" * has_prompt or None, "output": "Yes."}
    )
    asked.judge()
    assert (len(server.requests), len(asked.pinned())) == (21, 41)


def test_one_call_of_an_earlier_release_counts_once_and_nothing_is_bought(asked, server):
    asked.config["gates"] = {"good": {"system": "v1", "instrument": "judge", "at_least": 0.5}}
    judge_as_released(asked, server)
    code, suite, _ = run(asked)
    assert (code, suite["gates"]["good"]["status"], server.requests) == (1, "blocked", [])
    counts = Project(asked.root).query("SELECT cause, count(*) FROM ratings GROUP BY 1 ORDER BY 2")
    assert counts == [(None, 1), ("same call", 19)]


def test_a_round_of_an_earlier_release_that_never_saw_the_item_keeps_counting_but_takes_no_more(asked, server):
    asked.outputs = [row | {"output": f"Yes, {i}."} for i, row in enumerate(asked.outputs)]
    asked.config |= {"identity": "question", "gates": {"stable": {"drift": "judge"}}}
    judge_as_released(asked, server, rounds=2)
    pinned = asked.pinned()
    code, suite, _ = run(asked)
    assert (code, suite["scores"]["v1"]["judge"]["n"], server.requests) == (0, 20, [])
    assert "shown question, and the pinned one was not" in run(asked, "--rejudge")[1]["gates"]["stable"]["reason"]
    assert len(server.requests) == 20 and all("even?" in request.prompt for request in server.requests)

    asked.outputs.append({"system": "v1", "item_id": "new", "question": "Is 99 even?", "output": "No."})
    with pytest.raises(JudgingError, match=r"was not shown question.*--rejudge"):
        asked.judge()
    assert asked.pinned() == pinned and len(server.requests) == 20
    judging.pin(asked.judges())
    asked.judge()
    assert len(asked.pinned()) == len(server.requests) == 21
