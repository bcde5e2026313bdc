"""The audit of a live judge."""

import pytest
from support.judge_server import INPUT_TOKENS, verdict
from support.live_project import LiveProject
from support.projects import Project


def test_its_cost_is_known_and_its_drift_lists_nothing_that_is_held_out(tmp_path, server):
    live = LiveProject(tmp_path, server.base_url(), items=12)
    live.config["rubric"]["criteria"] = {"good": "The answer is good.", "kind": "The answer is kind."}
    live.config["instruments"]["people"] = {"kind": "human", "ratings": "people.csv"}
    live.config["audit"] = {"people": "people", "holdout": 0.5}
    live.settings["price"] = {"input": 1e4 / INPUT_TOKENS, "output": 0}
    project = Project(live.write())
    project.write(
        "people.csv", [{"system": "v1", "item_id": row["item_id"], "good": 0, "kind": 0} for row in live.outputs]
    )
    live.judge()
    server.answer = lambda request: verdict("fail")
    live.judge(rejudge=True)
    found = project.evaluate()
    assert found["audit"]["judges"]["judge"]["cost"] == pytest.approx(1000 * 2 * 0.01)  # A cent for each criterion.
    listed = {item for (item,) in project.query("SELECT item_id FROM disagreements")}
    assert 0 < len(listed) == 12 - found["audit"]["items"] < 12
    assert {flip["item_id"] for flip in found["drift"]["judge"]["flips"]} == listed
    assert found["drift"]["judge"]["down"] == 24
