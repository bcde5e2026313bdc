import hashlib
import json
import random
import shutil

import pandas as pd
import pytest
from support.projects import Project, outputs, passes, ratings

from eval_assets.errors import InputError

ROWS = outputs("a", range(40))
RATED = ratings("a", passes(30, 40))
EDITED = [row | {"output": "A better answer."} if row["item_id"] == "i3" else row for row in ROWS]


@pytest.fixture
def frozen(project):
    project.suite(ROWS, RATED).evaluate()
    return project


def score(project):
    found = project.evaluate()["scores"]["a"]["judge"]
    return found["n"], found["missing"]


def test_adding_outputs_is_routine(frozen):
    assert score(frozen.suite(outputs("a", range(50)), ratings("a", passes(30, 50)))) == (50, 0)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (EDITED, "row 4: the frozen output of item 'i3', system 'a', was changed"),
        (ROWS[:3] + ROWS[4:], "item 'i3', system 'a', was removed"),
        ([ROWS[0] | {"input": "Another?"}, *ROWS[1:]], "input or context of item 'i0'"),
    ],
)
def test_changing_or_removing_an_output_stops_the_suite_and_names_it(frozen, rows, message):
    lock = (frozen.dir / "frozen.lock").read_bytes()
    with pytest.raises(InputError, match=message):
        frozen.write("outputs.jsonl", rows).evaluate()

    assert (frozen.dir / "frozen.lock").read_bytes() == lock
    assert not (frozen.reports / "report.html").exists()


def test_after_freeze_an_old_rating_is_missing_in_a_fresh_clone_too(frozen, tmp_path):
    frozen.write("outputs.jsonl", EDITED)
    assert "version 2" in frozen.cli("freeze", "demo").stdout
    assert score(frozen) == (39, 1)

    shutil.copytree(frozen.root / "frozen", tmp_path / "clone" / "frozen")
    clone = Project(tmp_path / "clone")
    assert score(clone) == (39, 1)

    fresh = ratings("a", {3: 0})[0] | {"output_hash": hashlib.sha256(b"A better answer.").hexdigest()[:16]}
    assert score(clone.write("ratings.csv", [*RATED, fresh])) == (40, 0)
    assert clone.query("SELECT score FROM items WHERE item_id = 'i3'") == [(0,)]


def test_removing_an_output_and_adding_another_under_its_id_does_not_revive_the_rating(frozen):
    frozen.write("outputs.jsonl", ROWS[:3] + ROWS[4:]).cli("freeze", "demo")
    assert score(frozen) == (39, 0)
    assert score(frozen.write("outputs.jsonl", EDITED)) == (39, 1)


def test_a_damaged_lock_is_named(frozen):
    lock = frozen.dir / "frozen.lock"
    lock.write_text(lock.read_text() + "<<<<<<< HEAD\n")
    with pytest.raises(InputError, match=r"frozen.lock is damaged"):
        frozen.evaluate()


def test_a_lock_checked_out_with_windows_line_endings_still_holds(frozen):
    lock = frozen.dir / "frozen.lock"
    lock.write_bytes(lock.read_bytes().replace(b"\n", b"\r\n"))
    assert score(frozen) == (40, 0)


def test_order_format_and_line_endings_are_not_content(project, tmp_path):
    rng = random.Random(0)
    rows = [
        row
        for s in "ab"
        for row in outputs(s, range(30), output=lambda i: f"Line one\nline {i}", topic=lambda i: f"t{i % 2}")
    ]
    rated = [
        r for s in "ab" for who in "pqr" for r in ratings(s, [rng.randint(10, 50) / 10 for _ in range(30)], rater=who)
    ]
    settings = {
        "rubric": {"scale": [1, 5], "criteria": ["good"]},
        "comparisons": {"ab": {"a": "a", "b": "b", "instrument": "judge"}},
    }
    first = project.suite(rows, rated, **settings).evaluate()

    other = Project(tmp_path / "other")
    crlf = [row | {"output": row["output"].replace("\n", "\r\n")} for row in rng.sample(rows, len(rows))]
    other.write("outputs.csv", crlf).write("ratings.jsonl", rng.sample(rated, len(rated)))
    other.configure(
        outputs="outputs.csv", instruments={"judge": {"kind": "model", "ratings": "ratings.jsonl"}}, **settings
    )

    assert other.evaluate() == first
    assert first["scores"]["a"]["judge"]["estimate"] == pytest.approx(
        pd.DataFrame(rated).query("system == 'a'").score.mean()
    )
    hashes = "SELECT asset, content_hash FROM lineage ORDER BY 1"
    assert other.query(hashes) == project.query(hashes)
    assert (other.dir / "frozen.lock").read_bytes() == (project.dir / "frozen.lock").read_bytes()


def test_a_rating_does_not_outlive_the_question_it_was_given_for(frozen):
    frozen.write("outputs.jsonl", [ROWS[0] | {"input": "Another?"}, *ROWS[1:]]).cli("freeze", "demo")
    assert score(frozen) == (39, 1)


def test_a_score_blocked_by_changed_outputs_says_so(frozen):
    frozen.write("outputs.jsonl", [row | {"output": "Rewritten."} for row in ROWS[:9]] + ROWS[9:]).cli("freeze", "demo")
    assert "Rate the changed outputs again" in frozen.evaluate()["scores"]["a"]["judge"]["reason"]


def test_nor_does_a_rating_that_carries_the_outputs_hash(project):
    hashed = [
        r | {"output_hash": hashlib.sha256(o["output"].encode()).hexdigest()} for r, o in zip(RATED, ROWS, strict=True)
    ]
    assert score(project.suite(ROWS, hashed)) == (40, 0)
    project.write("outputs.jsonl", [ROWS[0] | {"input": "Another?"}, *ROWS[1:]]).cli("freeze", "demo")
    assert score(project) == (39, 1)

    locked = pd.read_csv(project.dir / "frozen.lock", dtype=str).set_index("item_id").output_hash
    assert score(project.write("ratings.csv", [*hashed, hashed[0] | {"output_hash": locked["i0"]}])) == (40, 0)


def hashed(project, rows):
    locked = pd.read_csv(project.dir / "frozen.lock", dtype=str).set_index("item_id").output_hash
    return [row | {"output_hash": locked[row["item_id"]]} for row in rows]


def refrozen(project, rows):
    assert project.write("outputs.jsonl", rows).cli("freeze", "demo").exit_code == 0
    return score(project)


@pytest.mark.parametrize("change", [{"output": "Another answer."}, {"input": "Another?"}, {"key": "Another."}])
@pytest.mark.parametrize("with_hashes", [False, True])
def test_going_back_to_an_earlier_version_brings_back_its_ratings(project, change, with_hashes):
    rows = [row | {"key": "The reference."} for row in ROWS]
    project.suite(rows, RATED, instruments={"judge": {"kind": "human", "ratings": "ratings.csv", "show": "key"}})
    project.evaluate()
    rated = hashed(project, RATED) if with_hashes else RATED
    project.write("ratings.csv", rated)

    assert refrozen(project, [rows[0] | change, *rows[1:]]) == (39, 1)
    project.write("ratings.csv", [*rated, *hashed(project, ratings("a", [0]))])
    assert project.evaluate()["scores"]["a"]["judge"]["estimate"] == 29 / 40
    assert refrozen(project, rows) == (40, 0)
    assert project.evaluate()["scores"]["a"]["judge"]["estimate"] == 30 / 40


def test_an_old_text_under_a_new_input_does_not_get_the_old_rating(frozen):
    frozen.write("ratings.csv", hashed(frozen, RATED))
    for change in ({"input": "New?"}, {"input": "New?", "output": "New."}, {"input": "New?"}):
        assert refrozen(frozen, [ROWS[0] | change, *ROWS[1:]]) == (39, 1)


def test_a_column_that_makes_the_item_is_frozen_from_when_it_is_named_and_for_good(project):
    rows = outputs("a", range(40), task=lambda i: f"Add {i} and 2.")
    project.suite(rows, RATED).evaluate()
    assert score(project.configure(identity=["Task"])) == (40, 0)

    project.write("outputs.jsonl", [rows[0] | {"task": "Add 0 and 3."}, *rows[1:]])
    for settings in ({"identity": ["task"]}, {}):
        with pytest.raises(InputError, match="input or context or task of item 'i0'"):
            project.configure(**settings).evaluate()


def test_a_lost_lock_stops_the_run_and_freeze_brings_it_back(frozen):
    frozen.write("outputs.jsonl", EDITED)
    (frozen.dir / "frozen.lock").unlink()
    with pytest.raises(InputError, match=r"frozen.lock is gone"):
        frozen.evaluate()

    assert "Brought back frozen/demo/frozen.lock" in frozen.cli("freeze", "demo").stdout
    assert score(frozen) == (39, 1)


def test_a_store_that_kept_no_copy_of_the_lock_still_misses_it(frozen):
    shutil.rmtree(frozen.root / "store" / "remembered")
    (frozen.dir / "frozen.lock").unlink()
    with pytest.raises(InputError, match=r"frozen.lock is gone"):
        frozen.evaluate()


def test_a_new_suite_may_take_an_old_name(frozen):
    shutil.rmtree(frozen.dir)
    again = Project(frozen.root).suite(EDITED, RATED)
    assert again.cli("freeze", "demo", "--afresh").exit_code == 0
    assert score(again) == (40, 0)


def test_scores_in_the_rows_of_replaced_outputs_are_said_to_be_of_the_earlier_text(project):
    instruments = {"judge": {"kind": "model", "ratings": "outputs.jsonl"}}
    project.write("outputs.jsonl", [row | {"good": 1} for row in ROWS]).configure(instruments=instruments).evaluate()
    project.write("outputs.jsonl", [row | {"output": "New.", "good": 0} for row in ROWS]).cli("freeze", "demo")
    reason = project.evaluate()["scores"]["a"]["judge"]["reason"]
    assert "of their earlier text" in reason
    assert "new system name" in reason


def test_the_documented_hash_of_a_json_output_works(project):
    values = [{"z": [i, 2.5, None, True], "a": {"é": "line\n“two”"}} for i in range(40)]
    texts = (json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False) for value in values)
    rated = [r | {"output_hash": hashlib.sha256(t.encode()).hexdigest()} for r, t in zip(RATED, texts, strict=True)]
    assert score(project.suite(outputs("a", range(40), output=values.__getitem__), rated)) == (40, 0)
