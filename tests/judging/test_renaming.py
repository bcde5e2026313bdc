"""A judge, or its suite, under a new name."""

import shutil

import pytest
from support.judge_server import error, verdict
from support.live_project import LiveProject, judge_settings, judges_of

from eval_assets import judging
from eval_assets.errors import InputError, JudgingError
from eval_assets.release import project_at


@pytest.fixture
def live(tmp_path, server):
    """Each verdict differs from all others in its evidence."""
    project = LiveProject(tmp_path / "project", server.base_url(), items=4)
    project.config["rubric"]["criteria"] = {"good": "The answer is good."}
    server.answer = lambda request: verdict("pass", f"Reply {request.number}.")
    return project


def rename(live, old, new):
    live.config["instruments"][new] = live.config["instruments"].pop(old)


def history(live, name):
    return live.pinned(name), live.rounds(name).finished()


@pytest.mark.parametrize("middle", ["strict", "vendor/a judge with a name that is far too long for the name of a file"])
def test_a_renamed_judge_keeps_its_pin_and_its_rounds(live, server, middle):
    live.judge()
    live.judge(rejudge=True)
    before = history(live, "judge")
    for old, new in [("judge", middle), (middle, "last")]:
        rename(live, old, new)
        assert judging.estimate(live.judges())[new].calls == 0
        live.judge()
    assert history(live, "last") == before and len(server.requests) == 8
    assert [path.name for path in sorted(live.dir.glob("*/*.json*"))] == ["verdicts.last.json", "last.jsonl"]


@pytest.mark.parametrize("gone", [["store"], ["store", "frozen/demo/locks"]], ids=["clone", "clone with no lock"])
def test_also_in_a_fresh_clone_and_with_a_new_output(live, server, gone):
    live.judge()
    before = live.pinned()
    for folder in gone:
        shutil.rmtree(live.root / folder)
    rename(live, "judge", "strict")
    live.outputs.append({"system": "v1", "item_id": "new", "output": "More."})
    live.judge()
    assert live.pinned("strict")[:4] == before and len(server.requests) == 5


@pytest.mark.parametrize("moved", [["verdicts/{}.jsonl"], ["verdicts/{}.jsonl", "locks/verdicts.{}.json"]])
def test_the_rounds_follow_files_that_were_renamed_by_hand_or_in_another_clone(live, server, moved):
    live.judge()
    live.judge(rejudge=True)
    before = history(live, "judge")
    rename(live, "judge", "strict")
    for file in moved:
        (live.dir / file.format("judge")).rename(live.dir / file.format("strict"))
    live.judge()
    assert history(live, "strict") == before
    rename(live, "strict", "judge")
    live.judge()
    assert history(live, "judge") == before and len(server.requests) == 8


def test_a_rename_does_not_ask_for_lost_verdicts(live, server):
    live.judge()
    live.rounds().pinned_file.unlink()
    shutil.rmtree(live.root / "store")
    rename(live, "judge", "strict")
    live.judge()
    assert len(server.requests) == 4 and "lost 4" in live.said[-1]


def test_an_unfinished_first_round_is_resumed(live, server):
    live.resource["concurrency"] = 1
    server.answer = lambda request: error(401) if request.number == 4 else verdict("pass")
    with pytest.raises(JudgingError):
        live.judge()
    rename(live, "judge", "strict")
    live.judge()
    assert len(server.requests) == 5


def test_a_new_judge_may_take_the_old_name_in_the_same_edit(live, server):
    live.judge()
    before = history(live, "judge")
    rename(live, "judge", "strict")
    live.config["instruments"]["judge"] = judge_settings(model="judge-2")
    live.judge()
    assert history(live, "strict") == before
    assert [request.body["model"] for request in server.requests[4:]] == ["judge-2"] * 4


@pytest.mark.parametrize("names", [("two", "judge"), ("two", "three")], ids=["exchanged", "passed on"])
def test_judges_may_take_each_others_names_in_one_edit(live, server, names):
    live.config["instruments"]["two"] = judge_settings(model="judge-2")
    live.judge()
    live.judge(rejudge=True)
    before = [history(live, name) for name in ("judge", "two")]
    live.config["instruments"] = dict(zip(names, live.config["instruments"].values(), strict=True))
    assert [tally.calls for tally in judging.estimate(live.judges()).values()] == [0, 0]
    for _ in range(2):
        live.judge()
    assert [history(live, name) for name in names] == before and len(server.requests) == 16
    assert sorted(path.stem for path in live.dir.glob("verdicts/**/*.jsonl")) == sorted(names)


def test_a_judge_that_changes_to_a_removed_judges_model_keeps_its_own_files(live, server):
    live.config["instruments"]["two"] = judge_settings(model="judge-2")
    live.judge()
    before = live.pinned(), live.pinned("two")
    for model in ("judge-2", "judge-1"):
        live.config["instruments"] = {"judge": judge_settings(model=model)}
        live.judge()
    assert (live.pinned(), live.pinned("two")) == before and len(server.requests) == 12


def test_judges_with_the_same_settings_stay_two(live, server):
    live.judge()
    live.config["instruments"]["twin"] = judge_settings()
    live.judge()
    first, second = history(live, "judge"), history(live, "twin")
    assert len(server.requests) == 8 and first[0] != second[0]
    rename(live, "twin", "again")
    live.judge()
    assert (history(live, "judge"), history(live, "again")) == (first, second)

    live.config["instruments"] = {"which": judge_settings()}
    with pytest.raises(InputError, match=r"again.jsonl and .*judge.jsonl would each answer"):
        live.judge()
    (live.dir / "verdicts" / "judge.jsonl").rename(live.dir / "verdicts" / "which.jsonl")
    live.judge()
    assert history(live, "which") == first and len(server.requests) == 8


def test_a_renamed_suite_keeps_each_judges_rounds_and_a_copy_takes_none(live, server):
    def rounds_after_a_run(name):
        suite = project_at(live.root).suite(name)
        assert not judging.update(judges_of(suite), name, say=live.said.append)
        return [(rounds := judging.Rounds(suite, judge)).finished() for judge in ("judge", "twin")], rounds

    live.config["instruments"]["twin"] = judge_settings()
    live.judge()
    live.judge(rejudge=True)
    before, journal = [live.rounds(name).finished() for name in ("judge", "twin")], live.journal("twin")
    shutil.copytree(live.dir, live.dir.with_name("copy"))
    assert [len(finished) for finished in rounds_after_a_run("copy")[0]] == [1, 1]
    live.dir.rename(live.dir.with_name("moved"))
    after, twin = rounds_after_a_run("moved")
    assert after == before and len(server.requests) == 16
    assert journal[-1]["rationale"] in twin.file(journal[-1]["round"]).read_text()
