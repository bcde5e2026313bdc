import shutil

import pytest
from scipy import stats
from support import weeks
from support.projects import Project, outputs, passes, ratings

GATE = {"system": "a", "instrument": "judge", "at_least": 0.97}


def look_at(project, n, gates=None, system="a", **columns):
    """Every output passes, so the lower bound is Clopper and Pearson's."""
    gates = gates or {"g": GATE}
    project.suite(outputs(system, range(n), **columns), ratings(system, passes(n, n)), gates=gates)
    return project.evaluate()["gates"][next(iter(gates))]


def test_each_look_after_an_inconclusive_one_is_stricter(project):
    for look, (n, risk) in enumerate([(60, 0.025), (130, 0.025 / 2), (170, 0.025 / 6)], 1):
        gate = look_at(project, n)
        assert (gate["status"], gate["look"]) == ("inconclusive", look)
        assert gate["low"] == pytest.approx(stats.beta.ppf(risk, n, 1), abs=0.001)
    assert look_at(project, 260)["status"] == "pass"
    assert "This is look 4" in (project.reports / "report.html").read_text()
    assert project.cli("verify", project.reports / "bundle.zip").exit_code == 0


def test_the_advice_allows_for_the_next_look(project):
    fewest = look_at(project, 60)["more_items_range"][0]
    assert fewest == pytest.approx(144 - 60, abs=3)  # 0.97 ** 144 is just under 0.0125
    assert look_at(project, 60 + fewest)["status"] == "pass"


def test_running_again_is_no_look_and_neither_is_growth_after_a_pass(project):
    assert [look_at(project, 60)["look"] for _ in range(2)] == [1, 1]
    easy = {"g": GATE | {"at_least": 0.5}}
    assert [look_at(project, n, easy)["look"] for n in (70, 80)] == [1, 1]


def test_neither_a_clone_nor_a_new_name_for_the_gate_forgets_a_look(project, tmp_path):
    look_at(project, 60)
    shutil.copytree(project.root / "frozen", tmp_path / "clone" / "frozen")
    gate = look_at(Project(tmp_path / "clone"), 130, {"renamed": GATE | {"at_least": 0.969}})
    assert (gate["status"], gate["look"]) == ("inconclusive", 2)


def test_a_new_candidate_under_the_same_name_starts_afresh(project):
    look_at(project, 60)
    project.write("outputs.jsonl", outputs("a", range(130), output=lambda i: f"New {i}.")).cli("freeze", "demo")
    hashes = {row.split(",")[1]: row.split(",")[3] for row in (project.dir / "frozen.lock").read_text().splitlines()}
    project.write("ratings.csv", [r | {"output_hash": hashes[r["item_id"]]} for r in ratings("a", passes(130, 130))])
    gate = project.evaluate()["gates"]["g"]
    assert (gate["status"], gate["look"]) == ("pass", 1)


@pytest.mark.parametrize(
    "gate",
    [
        {"comparison": "ab", "non_inferior": 0.001},
        {"gap": "ladder", "at_most": 0.001},
        {"corrected": "true", "at_least": 0.5},
        {"agreement": "judge", "against": "people", "at_least": 0.999},
        {"system": "a", "instrument": "judge", "criterion": "good", "at_least": 0.5},
    ],
    ids=lambda gate: next(iter(gate)),
)
def test_every_kind_of_gate_counts_its_looks(project, gate):
    comparison = {"a": "a", "b": "b", "instrument": "judge"}
    settings = {
        "instruments": {
            "judge": {"kind": "model", "ratings": "ratings.csv"},
            "people": {"kind": "human", "ratings": "ratings.csv"},
        },
        "comparisons": {"ab": comparison, "same": comparison},
        "ladder": {"system": "a", "rungs": ["judge", "people"]},
        "corrected": {"true": {"system": "a", "judge": "judge", "labels": "people"}},
    }
    found = []
    for n in (30, 60):
        rows, scores = outputs("a", range(n)) + outputs("b", range(n)), [1, 0] * (n // 2)
        gates = {"g": gate, "twin": {"comparison": "same", "superior": True}}
        summary = project.suite(rows, ratings("a", scores) + ratings("b", scores), gates=gates, **settings).evaluate()
        found.append([(g["status"], g["look"], g["confidence"]) for g in summary["gates"].values()])
    assert found == [[("inconclusive", 1, 0.95)] * 2, [("inconclusive", 2, pytest.approx(0.975))] * 2]


def test_a_harmless_change_of_setting_starts_no_new_count(project):
    look_at(project, 60)
    assert [look_at(project, 130, {"g": GATE | more})["look"] for more in ({"criterion": "good"}, {})] == [2, 2]


def test_a_gate_has_its_record_before_it_is_ever_inconclusive(project):
    """Otherwise a branch could add the file, and going back to the main branch would look like its loss."""
    assert look_at(project, 60, {"g": GATE | {"at_least": 0.5}})["status"] == "pass"
    assert len(list(project.dir.glob("locks/looks.*"))) == 1


def test_more_repeats_of_the_same_items_are_a_look_and_another_system_is_not(project):
    def look(repeats, others):
        rows = outputs("a", range(60 * repeats), input=lambda i: f"Question {i % 60}?") + outputs("b", range(others))
        scores = ratings("a", [int(i % 7 > 0) for i in range(60 * repeats)]) + ratings("b", passes(others, others))
        return project.suite(rows, scores, gates={"g": GATE | {"at_least": 0.85}}).evaluate()["gates"]["g"]["look"]

    assert [look(1, 0), look(1, 20), look(2, 20), look(2, 20), look(3, 20)] == [1, 1, 2, 2, 3]


def test_the_advice_asks_for_missing_scores_before_more_items(project):
    project.suite(outputs("a", range(100)), ratings("a", passes(90, 96)), gates={"g": GATE | {"at_least": 0.91}})
    assert "First supply the missing scores, of 4 items" in project.evaluate()["gates"]["g"]["reason"]


def timed(project, slow, items=300, slowest=lambda i: 3000, gate=None):
    """The first `slow` outputs take over two seconds, and the others about a second."""
    rows = outputs("a", range(items), ms=lambda i: slowest(i) if i < slow else 1000 + i)
    instruments = {"latency": {"kind": "measure", "column": "ms", "unit": "ms"}}
    gates = {"g": {"system": "a", "instrument": "latency", "at_most": 2000} | (gate or {"quantile": 0.95})}
    project.write("outputs.jsonl", rows).configure(rubric=None, instruments=instruments, gates=gates)
    gate = project.evaluate()["gates"]["g"]
    return gate["status"], gate.get("look")


def test_measuring_the_same_outputs_again_after_any_result_but_a_pass_is_a_look(project):
    # At 95% the upper bound is the 8th highest of 300 values, and at 99.17% the 6th.
    assert [stats.binom.ppf(risk, 300, 0.05) for risk in (0.025, 0.025 / 6)] == [8, 6]
    assert [timed(project, slow) for slow in (60, 60, 15, 7, 0)] == [
        ("fail", 1),
        ("fail", 1),
        ("inconclusive", 2),
        ("inconclusive", 3),
        ("pass", 4),
    ]
    assert "This is look 4: outputs were measured or graded again" in (project.reports / "report.html").read_text()
    assert project.cli("verify", project.reports / "bundle.zip").exit_code == 0


def test_measuring_again_after_a_pass_is_no_look_and_a_new_item_does_not_hide_one(project):
    assert [timed(project, slow) for slow in (0, 1, 60)] == [("pass", 1), ("pass", 1), ("fail", 1)]
    assert timed(project, 0, items=301) == ("pass", 2)


def test_measuring_again_until_a_heavy_tail_is_gone_is_a_look(project):
    assert timed(project, 20, slowest=lambda i: 2000 * 2**i, gate={"quantile": None}) == ("blocked", None)
    assert timed(project, 0, gate={"quantile": None}) == ("pass", 2)


def test_grading_a_candidates_outputs_again_is_a_look_and_filling_a_gap_is_not(project):
    def graded(passing, of, items=120):
        project.write("outputs/v1.jsonl", outputs("v1", range(items)))
        project.write("ratings/v1.csv", ratings("v1", passes(passing, of)))
        gate = project.evaluate()["gates"]["good"]
        return gate["status"], gate["look"]

    weeks.start(project)
    assert [graded(60, 118), graded(60, 120), graded(20, 120), graded(62, 120), graded(120, 130, 130)] == [
        ("inconclusive", 1),
        ("inconclusive", 1),
        ("fail", 2),
        ("inconclusive", 3),
        ("pass", 4),
    ]


def test_neither_filling_in_a_latency_nor_a_further_item_after_a_fail_is_a_look(project, tmp_path):
    with_gaps = timed(project, 10, slowest=lambda i: 3000 if i > 2 else None)
    assert [with_gaps, timed(project, 10)] == [("inconclusive", 1)] * 2
    assert [timed(Project(tmp_path / "other"), 60, items) for items in (300, 310)] == [("fail", 1)] * 2


def test_going_back_to_earlier_values_goes_back_to_their_look(project):
    assert [timed(project, slow)[1] for slow in (60, 15, 14, 60, 15, 13)] == [1, 2, 3, 1, 2, 4]


def tried(project, system, passing, items=range(120), blank=(), text="Answer {}.".format):
    """A version whose outputs do not hold its name."""
    project.write(f"outputs/{system}.jsonl", outputs(system, items, output=text))
    project.write(f"ratings/{system}.csv", ratings(system, {i: int(i < passing) for i in items if i not in blank}))
    gate = project.evaluate()["gates"]["good"]
    return gate["status"], gate["look"]


@pytest.mark.parametrize("also", [{"blank": [100]}, {"items": range(121)}], ids=["another gap", "a new item"])
def test_grading_again_is_a_look_even_if_other_rows_come_or_go(project, also):
    weeks.start(project)
    assert [tried(project, "v1", 40), tried(project, "v1", 110, **also)] == [("fail", 1), ("pass", 2)]


def test_the_same_outputs_under_a_new_name_keep_their_looks_until_they_are_promoted(project):
    weeks.ship(weeks.start(project), "v0", failing=range(90, 120))
    assert [tried(project, name, passing)[1] for name, passing in (("v1", 60), ("v2", 60), ("v3", 62))] == [1, 1, 2]
    assert project.evaluate()["gates"]["no_regression"]["look"] == 2
    assert tried(project, "v4", 62, range(130)) == ("inconclusive", 3)
    assert project.cli("promote", "demo", "--override", "Urgent.").exit_code == 0
    assert project.evaluate()["gates"]["good"]["look"] == 3
    assert tried(project, "v5", 120, range(130)) == ("pass", 1)


@pytest.mark.parametrize(
    "texts",
    [("Answer {}.".format, lambda i: f"Answer {i or 'none'}."), (lambda i: "",) * 2],
    ids=["one differs", "none were kept"],
)
def test_a_new_name_starts_afresh_unless_its_outputs_are_known_to_be_the_same(project, texts):
    weeks.start(project)
    assert [tried(project, f"v{n}", 60 + n, text=text)[1] for n, text in enumerate(texts)] == [1, 1]
