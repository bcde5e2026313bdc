import pytest
from support.logs import inspect_log
from support.projects import Project, outputs, ratings

from eval_assets.importers.comparisons import pairs
from eval_assets.suite.families import family_of


@pytest.fixture
def log(tmp_path):
    def write(model, values, **options):
        return inspect_log(tmp_path / f"{len(list(tmp_path.iterdir()))}.json", model, values, **options)

    return write


def test_adding_a_system_keeps_the_users_edits_and_compares_it_with_the_old(project, log):
    project.imports("inspect", log("v1", "CCII"))
    path = project.dir / "suite.yaml"
    edited = (
        "# Ask Sam before changing this.\n" + path.read_text().replace("  match: {", "  exact: {") + "confidence: 0.9\n"
    )
    path.write_text(edited)
    project.imports("inspect", log("v2", "CCCI"))
    assert [line for line in path.read_text().splitlines() if line in edited.splitlines()] == edited.splitlines()
    assert project.config.comparisons["v2_vs_v1"].instrument == "exact"
    assert project.evaluate()["comparisons"]["v2_vs_v1"]["estimate"] == 0.25


def test_importing_twice_changes_nothing(project, log):
    first = log("v1", "CI")
    project.imports("inspect", first)
    before = project.contents()
    project.imports("inspect", first)
    assert project.contents() == before


@pytest.mark.parametrize("again", ["CIC", "IC"], ids=["other outputs", "other scores"])
def test_other_results_under_a_taken_name_overwrite_nothing(project, log, again):
    project.imports("inspect", log("v1", "CI"))
    before, rerun = project.contents(), log("v1", again)
    assert "--system" in project.imports("inspect", log("v0", "II"), rerun, exit_code=2)
    assert project.contents() == before
    project.imports("inspect", rerun, "--system", "rerun")
    assert list(project.config.comparisons) == ["rerun_vs_v1"]


def test_two_runs_of_one_model_are_two_systems(project, log):
    project.imports("inspect", log("m", "CI"), log("m", "CC"))
    assert list(project.config.systems) == ["m", "m (2)"]


def test_partial_credit_in_a_later_system_widens_the_scale(project, log):
    project.imports("inspect", log("v1", "CI"))
    project.imports("inspect", log("v2", "CP"))
    assert project.evaluate()["comparisons"]["v2_vs_v1"]["estimate"] == 0.25


def test_a_scale_is_never_guessed_from_the_scores(project, log):
    graded = log("m", [2, 4, 3])
    assert "runs from 2 to 4" in project.imports("inspect", graded, exit_code=2)
    project.imports("inspect", graded, "--scale", 1, 5)
    project.imports("inspect", log("worse", [1, 1, 1]))
    assert project.config.grading("match").scale.bounds == (1, 5)


def test_a_log_that_lacks_samples_needs_the_users_consent_and_the_suite_says_so(project, log):
    short = log("m", "CC", total=10)
    assert "holds 2 samples of m, but the run had 10" in project.imports("inspect", short, exit_code=2)
    project.imports("inspect", short, "--partial")
    assert "the run had 10" in project.config.description


def test_a_scorer_does_not_apply_to_tasks_that_never_use_it(project, log):
    project.imports("inspect", log("m", "CCCI"), log("m", "CI", task="essay", scorer="qa"))
    scores = project.evaluate()["scores"]["m"]
    assert [(scores[name]["estimate"], scores[name]["missing"]) for name in ("match", "qa")] == [(0.75, 0), (0.5, 0)]


def test_a_suite_written_by_hand_gains_a_system_under_its_own_column_names(project, log):
    rows = [{"reply" if key == "output" else key: value for key, value in row.items()} for row in outputs("old", [0])]
    Project(project.root).suite(rows, ratings("old", [1]), columns={"output": "reply"}).evaluate()
    project.imports("inspect", log("new", "CI"))
    scores = project.evaluate()["scores"]
    assert (scores["old"]["judge"]["estimate"], scores["new"]["match"]["estimate"]) == (1, 0.5)


def test_outputs_with_no_system_column_are_not_handed_to_the_new_system(project, log):
    Project(project.root).suite([{"item_id": "i0", "output": "x"}], [{"item_id": "i0", "score": 1}])
    before = project.contents()
    assert "'system'" in project.imports("inspect", log("new", "CI"), exit_code=2)
    assert project.contents() == before


def test_awkward_names_and_text_stay_inside_the_suite(project, log):
    output = {"completion": "half an emoji \ud83d\r\n"}
    project.imports(
        "inspect", log("a'b/../c: #1", "CI", task="../up", output=lambda _: output), log("null", "CC", task="../up")
    )
    assert {path.relative_to(project.dir).parts[0] for path in project.contents() if path.is_file()} == {
        "outputs",
        "ratings",
        "suite.yaml",
    }
    assert [found["estimate"] for found in project.evaluate()["comparisons"].values()] == [-0.5]
    assert project.cli("import", "inspect", log("m", "C"), "--suite", "../out").exit_code == 2


def test_a_few_systems_are_all_compared_and_many_only_with_the_first():
    assert pairs([], "abc", {name: set("abc") for name in "abc"}) == [("a", "b"), ("a", "c"), ("b", "c")]
    assert pairs("a", "bcde", {name: set("abcde") for name in "abcde"}) == [(new, "a") for new in "bcde"]


def test_a_family_comes_from_the_model_and_not_from_who_serves_it():
    models = [
        "openai/gpt-4o",
        "o3-mini",
        "bedrock/us.anthropic.claude-3",
        "ollama/gemma3",
        "openai/Llama-3",
        "ollama/x",
    ]
    assert [family_of(model) for model in models] == ["openai", "openai", "anthropic", "google", "meta", None]
