"""Why a suite has no release: said once, and not as a failure before its first run."""

from support.projects import outputs, ratings
from support.viewer import regressed, viewing

LADDER = {"system": "new", "rungs": ["judge", "people"]}


def test_a_suite_that_has_never_run_says_so_and_is_not_withheld(project):
    regressed(project)
    with viewing(project.root) as viewer:
        pages = [viewer.get(page).text for page in ("", "report", "compare", "number?name=ab")]
    assert "Not run yet" in pages[0]
    assert all("has not been run yet" in page for page in pages[1:])
    assert not any("Withheld" in page or "aterialize" in page for page in pages)
    assert "has not been run yet" in project.cli("diff", "demo").stderr


def test_a_changed_file_is_named_once_however_much_it_blocks(project):
    regressed(project, ladder=LADDER).evaluate()
    project.write("ratings.csv", ratings("new", [4] * 60) + ratings("old", [4] * 60))
    with viewing(project.root) as viewer:
        for page in ("", "report"):
            text = viewer.get(page).text
            assert text.count("ratings.csv changed") == text.count("eval-assets run .") == 1


def test_a_suite_without_gates_is_withheld_for_a_cause_that_is_said_once(project):
    rows = [row for system in "abc" for row in outputs(system, range(4), ms=lambda i: 5 if i else None)]
    judged = [row for system in "abc" for row in ratings(system, [1, 0, 1, 1])]
    instruments = {"judge": {"kind": "model", "ratings": "ratings.csv"}, "time": {"kind": "measure", "column": "ms"}}
    comparisons = {"ab": {"a": "a", "b": "b", "instrument": "judge"}}
    project.suite(rows, judged, instruments=instruments, comparisons=comparisons)
    regressed(type(project)(project.root, "another"))
    printed = " ".join(project.cli("run", "demo").stdout.split())
    with viewing(project.root) as viewer:
        suites, report = viewer.get("/").text, viewer.get("report").text
    assert "The suite has no gates. It is withheld because" in suites and "only 4 items each" in suites
    for said in (printed, report, (project.reports / "summary.md").read_text()):
        assert said.count("so the mean has no bound") == 1
        assert "c lacks 1 under time" in said
