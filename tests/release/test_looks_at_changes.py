"""What changes after a gate did not pass: some of the outputs, or the scores of the same ones."""

import hashlib
import json

import pytest
from scipy import stats
from support import weeks
from support.projects import outputs, passes, ratings

pytestmark = pytest.mark.journeys
N = 120
REPLACED = "some outputs were replaced or removed after an earlier result"
INSTRUMENTS = {
    "model": {"kind": "model", "ratings": "ratings/*.csv"},
    "human": {"kind": "human", "ratings": "ratings/*.csv"},
    "code": {"kind": "code", "checks": {"good": {"contains": "Right"}}},
}


def start(project, kind="model", system="v1", **gate):
    comparisons = {"c": {"a": system, "b": "v0" if system == "v1" else "$released", "instrument": "judge"}}
    return weeks.start(
        project,
        instruments={"judge": INSTRUMENTS[kind]},
        comparisons=comparisons if "comparison" in gate else {},
        gates={"g": gate or {"system": system, "instrument": "judge", "at_least": 0.9}},
    )


def write(project, wrong, system="v1", items=range(N), redone=(), rater="ann"):
    """An output's text says whether it is right, so one that changes its score is a new output."""

    def text(i):
        return f"{'Wrong' if i in wrong else 'Right'} on {i}{' again' * (i in redone)}."

    scores = ratings(system, {i: int(i not in wrong) for i in items}, rater=rater)
    hashes = ({"output_hash": hashlib.sha256(text(i).encode()).hexdigest()[:16]} for i in items)
    project.write(f"outputs/{system}.jsonl", outputs(system, items, output=text))
    return project.write(f"ratings/{system}.csv", [row | of for row, of in zip(scores, hashes, strict=True)])


def gate_of(project):
    assert project.cli("freeze", "demo").exit_code == 0
    return project.evaluate()["gates"]["g"]


def brief(gate):
    return gate["status"], gate["look"], REPLACED in gate["reason"]


@pytest.mark.parametrize(("kind", "system"), [("model", "v1"), ("human", "$candidate"), ("code", "v1")])
def test_redoing_the_outputs_that_scored_badly_is_a_look(project, kind, system):
    start(project, kind, system)
    gates = [gate_of(write(project, range(wrong))) for wrong in (40, 12, 0)]
    assert list(map(brief, gates)) == [("fail", 1, False), ("inconclusive", 2, True), ("pass", 3, True)]
    assert gates[2]["low"] == pytest.approx(stats.beta.ppf(0.025 / 6, N, 1), abs=0.001)


def test_every_face_says_that_outputs_were_replaced(project):
    gate_of(write(start(project), range(40)))
    write(project, ()).cli("freeze", "demo")
    ran = project.cli("run")
    said = [ran.stdout, *((project.reports / name).read_text() for name in ("report.html", "summary.md", "junit.xml"))]
    assert ran.exit_code == 0 and all(REPLACED in " ".join(text.split()) for text in said)
    assert project.cli("verify", project.reports / "bundle.zip").exit_code == 0


@pytest.mark.parametrize("redo", [{"wrong": ()}, {"wrong": range(60), "system": "v0"}], ids=["candidate", "baseline"])
def test_redoing_outputs_on_either_side_of_a_comparison_is_a_look(project, redo):
    write(start(project, comparison="c", superior=True), range(30), "v0")
    assert brief(gate_of(write(project, range(30)))) == ("inconclusive", 1, False)
    assert brief(gate_of(write(project, **redo))) == ("pass", 2, True)


def test_redoing_outputs_of_the_released_system_is_a_look(project):
    write(start(project, system="$candidate", comparison="c", superior=True), range(30), "v0").evaluate()
    assert project.cli("promote", "demo").exit_code == 0
    assert brief(gate_of(write(project, range(30)))) == ("inconclusive", 1, False)
    assert brief(gate_of(write(project, range(60), "v0"))) == ("pass", 2, True)


@pytest.mark.parametrize(("redone", "look"), [(60, 2), (61, 1)])
def test_a_candidate_is_new_only_when_over_half_of_its_outputs_are(project, redone, look):
    gate_of(write(start(project), range(40)))
    assert brief(gate_of(write(project, (), redone=range(redone)))) == ("pass", look, look > 1)


def test_the_count_goes_on_when_several_rounds_add_up_to_over_half(project):
    start(project)
    assert [gate_of(write(project, range(n, n + 20)))["look"] for n in (0, 20, 40)] == [1, 2, 3]
    assert gate_of(write(project, (), redone=range(40, 80)))["look"] == 4


@pytest.mark.parametrize(
    ("items", "look"),
    [(range(70, N), 2), (range(70, N + 80), 2), (range(N, 2 * N), 1)],
    ids=["removed", "swapped for others", "a whole new set"],
)
def test_taking_out_the_outputs_that_scored_badly_is_a_look(project, items, look):
    gate_of(write(start(project), range(70)))
    assert brief(gate_of(write(project, (), items=items))) == ("pass", look, look > 1)


@pytest.mark.parametrize(
    ("then", "look"),
    [({"redone": [7]}, 2), ({"items": range(1, 2000)}, 2), ({"items": range(3000)}, 1)],
    ids=["one replaced", "one removed", "only added"],
)
def test_a_set_larger_than_the_records_sample_shows_a_single_change(project, then, look):
    gate_of(write(start(project, "code"), range(900), items=range(2000)))
    assert gate_of(write(project, range(900), **{"items": range(2000)} | then))["look"] == look


def test_redoing_outputs_after_a_pass_is_no_look_and_neither_is_going_back(project):
    start(project)
    assert [gate_of(write(project, range(wrong)))["look"] for wrong in (1, 0, 40, 12, 40)] == [1, 1, 1, 2, 1]


def test_a_new_name_does_not_hide_that_outputs_were_replaced(project):
    start(project, system="$candidate")
    for wrong in (40, 12):
        gate_of(write(project, range(wrong)))
    assert brief(gate_of(write(project, range(12), "v2"))) == ("inconclusive", 2, True)


def graded(project, rows, kind="model", criteria=("good",), **gate):
    settings = {
        "rubric": {"scale": "pass_fail", "criteria": list(criteria)},
        "instruments": {"judge": {"kind": kind, "ratings": "ratings.csv"}},
        "gates": {"g": {"system": "a", "instrument": "judge", "at_least": 0.9} | gate},
    }
    found = project.suite(outputs("a", range(N)), rows, **settings).evaluate()["gates"]["g"]
    return found["status"], found["look"], "graded again" in found["reason"]


@pytest.mark.parametrize("kind", ["model", "human"])
def test_grading_the_same_outputs_again_is_a_look_in_a_suite_without_roles(project, kind):
    found = [graded(project, ratings("a", passes(passing, N)), kind) for passing in (80, N)]
    assert found == [("fail", 1, False), ("pass", 2, True)]


def test_marking_bad_outputs_not_applicable_is_a_look(project):
    found = [graded(project, ratings("a", [1] * 114 + [last] * 6)) for last in (0, "n/a")]
    assert found == [("inconclusive", 1, False), ("pass", 2, True)]


def test_a_gate_on_a_criterion_counts_the_changes_to_that_criterion(project):
    def look(good, short):
        rows = ratings("a", passes(good, N)) + ratings("a", passes(short, N), criterion="short")
        return graded(project, rows, criteria=("good", "short"), criterion="good")[1]

    # While no output is short, the combined score is 0 throughout.
    assert [look(80, 0), look(80, 50), look(N, 0)] == [1, 1, 2]


def test_casting_votes_again_is_a_look(project):
    def look(wins):
        votes = [
            {"item_id": f"i{i}", "a": a, "b": b, "rater": "ann", "winner": "new" if i < wins else "old"}
            for i in range(40)
            for a, b in (("new", "old"), ("old", "new"))
        ]
        project.write("outputs.jsonl", outputs("new", range(40)) + outputs("old", range(40))).write("votes.csv", votes)
        project.configure(
            instruments={"crowd": {"kind": "human", "question": "preference", "ratings": "votes.csv"}},
            comparisons={"c": {"a": "new", "b": "old", "instrument": "crowd"}},
            gates={"g": {"comparison": "c", "superior": True}},
        )
        return brief(project.evaluate()["gates"]["g"])[:2]

    assert [look(5), look(38)] == [("fail", 1), ("pass", 2)]


@pytest.mark.parametrize(("redone", "look"), [((), 2), (range(N), 1)], ids=["some", "all"])
def test_an_agreement_counts_the_replacing_of_some_outputs(project, redone, look):
    def agreed(wrong, redone=()):
        write(project, wrong, redone=redone, rater="bob")
        bobs = (project.dir / "ratings" / "v1.csv").read_text()
        (project.dir / "ratings" / "ann.csv").write_text(bobs.replace("bob,good,0", "bob,good,1").replace("bob", "ann"))
        return brief(gate_of(project))

    start(project, "human", agreement="judge", metric="pairwise", at_least=0.9)
    assert [agreed(range(40)), agreed((), redone)] == [("fail", 1, False), ("pass", look, look > 1)]


def test_a_record_in_the_earlier_form_keeps_counting(project):
    gate_of(write(start(project), range(12)))
    (lock,) = project.dir.glob("locks/looks.*.json")
    (look,) = json.loads(lock.read_text())["inconclusive"]
    numbers = {key: look["evidence"][key] for key in ("items", "ratings", "estimate", "standard_error")}
    earlier = {"evidence": numbers, "low": look["low"], "high": look["high"], "outputs": {"v1": {"i0": "0" * 16}}}
    lock.write_text(json.dumps({"inconclusive": [earlier | {"texts": look["evidence"]["outputs"]}]}))
    assert brief(gate_of(write(project, range(11)))) == ("inconclusive", 2, True)
    assert brief(gate_of(write(project, range(12)))) == ("inconclusive", 1, False)


def numbered_by_row(project, questions, wrong, tool="test"):
    """As a tool writes them that numbers its tests: the ids shift when a question comes or goes."""
    rows = [
        {"system": "a", "item_id": f"{tool}{n}", "input": f"Q{i}", "output": f"{'Wrong' if wrong(i) else 'Right'} {i}"}
        for n, i in enumerate(questions)
    ]
    gates = {"g": {"system": "a", "instrument": "judge", "at_least": 0.9}}
    project.write("outputs.jsonl", rows).configure(instruments={"judge": INSTRUMENTS["code"]}, gates=gates)
    return brief(gate_of(project))


@pytest.mark.parametrize(
    ("every", "then", "expected"),
    [
        (5, [i for i in range(N) if i % 5], ("pass", 2, True)),
        (10, range(-20, N), ("inconclusive", 2, False)),
        (4, [*range(100), -1, *range(100, N)], ("fail", 1, False)),
    ],
    ids=["bad ones removed", "added at the top", "added after a fail"],
)
def test_outputs_are_known_by_their_items_when_their_ids_shift(project, every, then, expected):
    assert numbered_by_row(project, range(N), lambda i: i % every == 0)[0] != "pass"
    assert numbered_by_row(project, then, lambda i: i % every == 0) == expected


@pytest.mark.parametrize(
    ("then", "wrong", "expected"),
    [
        (range(12, N), 12, ("pass", 2, True)),
        (range(N), 0, ("pass", 2, True)),
        (range(N), 12, ("inconclusive", 1, False)),
    ],
    ids=["bad ones removed", "bad ones redone", "nothing else changed"],
)
def test_outputs_are_known_by_their_items_when_every_id_is_new(project, then, wrong, expected):
    assert numbered_by_row(project, range(N), lambda i: i < 12) == ("inconclusive", 1, False)
    assert numbered_by_row(project, then, lambda i: i < wrong, tool="case") == expected


@pytest.mark.parametrize("kept", [range(80), range(200, 280)], ids=["its good labels", "another sample"])
def test_taking_bad_labels_out_of_a_sample_is_a_look(project, kept):
    def look(scores):
        people = {"kind": "human", "ratings": "ratings.csv", "sampling": "random", "sample_size": len(scores)}
        gates = {"g": {"system": "a", "instrument": "people", "at_least": 0.9}}
        project.suite(outputs("a", range(400)), ratings("a", scores), instruments={"people": people}, gates=gates)
        return gate_of(project)

    assert brief(look(passes(80, 100))) == ("fail", 1, False)
    gate = look(dict.fromkeys(kept, 1))
    assert (gate["look"], gate["remeasured"]) == (2, True)
    assert gate["low"] == pytest.approx(stats.beta.ppf(0.025 / 2, 80, 1), abs=0.001)


def test_a_gate_on_a_criterion_counts_its_changes_while_another_is_unrated(project):
    def look(good):
        rows = ratings("a", passes(good, N)) + ratings("a", [""] * N, criterion="short")
        return graded(project, rows, criteria=("good", "short"), criterion="good")

    assert [look(80), look(N)] == [("fail", 1, False), ("pass", 2, True)]


def test_supplying_a_missing_criterion_is_no_look(project):
    def look(rated):
        rows = ratings("a", passes(116, N)) + ratings("a", [1] * rated, criterion="short")
        return graded(project, rows, criteria=("good", "short"))

    assert [look(112), look(N)] == [("inconclusive", 1, False), ("pass", 1, False)]


def test_raters_who_meet_in_the_middle_are_a_look_at_their_agreement(project):
    def look(ann, bob):
        rows = ratings("a", [ann] * 40 + [3, 4] * 40, rater="ann") + ratings("a", [bob] * 40 + [3, 4] * 40, rater="bob")
        project.suite(
            outputs("a", range(N)),
            rows,
            rubric={"scale": [1, 5], "criteria": ["good"]},
            instruments={"people": {"kind": "human", "ratings": "ratings.csv"}},
            gates={"g": {"agreement": "people", "metric": "pairwise", "at_least": 0.9}},
        )
        return brief(project.evaluate()["gates"]["g"])[:2]

    assert [look(1, 3), look(2, 2)] == [("fail", 1), ("pass", 2)]


def test_taking_lost_votes_out_of_a_sample_is_a_look(project):
    def look(items):
        votes = [
            {"item_id": f"i{i}", "a": a, "b": b, "rater": "ann", "winner": "new" if i < 30 else "old"}
            for i in range(items)
            for a, b in (("new", "old"), ("old", "new"))
        ]
        project.write("outputs.jsonl", outputs("new", range(60)) + outputs("old", range(60))).write("votes.csv", votes)
        crowd = {"kind": "human", "question": "preference", "ratings": "votes.csv", "sampling": "random"}
        project.configure(
            instruments={"crowd": crowd},
            comparisons={"c": {"a": "new", "b": "old", "instrument": "crowd"}},
            gates={"g": {"comparison": "c", "superior": True}},
        )
        return brief(gate_of(project))[:2]

    assert [look(60), look(33)] == [("inconclusive", 1), ("pass", 2)]
