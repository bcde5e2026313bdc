import shutil

import pytest
from support.projects import Project, outputs, passes, ratings

from eval_assets.errors import InputError
from eval_assets.readers.text import same_person

ROWS = outputs("a", range(40))
KIND, HARSH = ratings("a", [1] * 40, rater="Kim"), ratings("a", passes(8, 40), rater="Hal")
PEOPLE = {"people": {"kind": "human", "ratings": "ratings.csv"}}
GATES = {"g": {"system": "a", "instrument": "people", "at_least": 0.8}}


def rubric(text="It is polite.", scale="pass_fail", **others):
    return {"scale": scale, "criteria": {"good": text, **others}}


@pytest.fixture
def rated(project):
    project.suite(ROWS, KIND + HARSH, instruments=PEOPLE, gates=GATES, rubric=rubric())
    assert score(project) == (0.6, 40)
    return project


def finding(project):
    return project.evaluate()["scores"]["a"]["people"]


def score(project):
    """None while it is blocked."""
    found = finding(project)
    return (pytest.approx(found["estimate"]), found["n"]) if found["status"] == "ok" else None


def ask(project, *args, **others):
    return project.configure(instruments=PEOPLE, gates=GATES, rubric=rubric(*args, **others))


def cloned(project, tmp_path):
    shutil.copytree(project.root / "frozen", tmp_path / "clone" / "frozen")
    return Project(tmp_path / "clone")


@pytest.mark.parametrize(
    "left",
    [HARSH[:8], [], [row | {"score": row["score"] or ""} for row in HARSH]],
    ids=["cut short", "deleted", "blanked"],
)
def test_losing_one_raters_rows_blocks_the_score_until_they_are_back(rated, tmp_path, left):
    rated.write("ratings.csv", KIND + left)
    assert "vanished" in finding(rated)["reason"]
    assert score(cloned(rated, tmp_path)) is None
    assert score(rated.write("ratings.csv", KIND + HARSH)) == (0.6, 40)


def test_new_ratings_do_not_hide_lost_ones(rated):
    more = ratings("a", dict.fromkeys(range(40, 80), 1), rater="Hal")
    assert score(rated.write("outputs.jsonl", outputs("a", range(80))).write("ratings.csv", KIND + more)) is None


def test_a_few_vanished_ratings_are_missing_and_not_replaced_by_the_other_raters(rated):
    found = finding(rated.write("ratings.csv", KIND + HARSH[:-2]))
    assert (found["n"], found["missing"], found["estimate"]) == (38, 2, pytest.approx(23 / 38))
    assert rated.query("SELECT DISTINCT rater, cause FROM ratings WHERE score IS NULL") == [("Hal", "vanished")]


def test_a_setting_that_leaves_a_rater_out_is_a_loss_too(rated):
    assert (
        score(
            rated.configure(
                instruments={"people": PEOPLE["people"] | {"where": {"rater": "Kim"}}}, rubric=rubric(), gates=GATES
            )
        )
        is None
    )


def test_freeze_accepts_a_loss_on_the_record(rated):
    printed = rated.write("ratings.csv", KIND + HARSH[:8]).cli("freeze", "demo").stdout
    assert "accepted the loss of 32 ratings of a by Hal" in printed
    assert score(rated) == (1, 40)
    assert "the loss of 32 ratings of a by Hal was accepted" in (rated.reports / "report.html").read_text()


def test_agreement_cannot_be_raised_by_losing_the_few_disagreements(project):
    second = ratings("a", passes(21, 40), rater="Hal")
    gates = {"g": {"agreement": "people", "at_least": 0.1}}
    project.suite(ROWS, ratings("a", passes(20, 40), rater="Kim") + second, instruments=PEOPLE, gates=gates).evaluate()
    project.write("ratings.csv", ratings("a", passes(20, 40), rater="Kim") + second[:20] + second[21:])
    assert project.evaluate()["gates"]["g"]["status"] == "blocked"


@pytest.mark.parametrize("lock", ["ratings.people.csv", "questions.people.json"])
def test_a_lost_or_damaged_lock_stops_the_run(rated, lock):
    path = rated.dir / "locks" / lock
    path.write_text(path.read_text() + "<<<<<<< HEAD\n")
    with pytest.raises(InputError, match=f"{lock} is damaged"):
        rated.evaluate()
    path.unlink()
    with pytest.raises(InputError, match=f"{lock} is gone"):
        rated.evaluate()
    rated.cli("freeze", "demo")
    assert score(rated) == (0.6, 40)


@pytest.mark.parametrize("changed", [("It is medically safe.",), ("It is polite.", [0.5, 5])])
def test_ratings_count_only_for_the_question_that_was_asked(rated, tmp_path, changed):
    assert "The question has changed" in finding(ask(rated, *changed))["reason"]
    assert "add --reworded" in rated.cli("freeze", "demo").stdout
    assert score(cloned(rated, tmp_path)) is None
    assert score(ask(rated)) == (0.6, 40)


def test_spacing_is_no_change_of_question(rated):
    assert score(ask(rated, "It is\n  polite. ")) == (0.6, 40)


def test_freeze_reworded_keeps_them_on_the_record(rated):
    ask(rated, "It is courteous.").cli("freeze", "demo", "--reworded")
    assert score(rated) == (0.6, 40)
    assert "given for “It is polite.” (0 to 1) were kept" in (rated.reports / "withheld.html").read_text()
    assert score(ask(rated, "It is safe.")) is None


def test_a_rewording_does_not_bring_back_the_question_before_last(rated):
    ask(rated, "It is safe.").evaluate()
    ((message,),) = rated.query("SELECT checks[1].message FROM lineage WHERE asset = 'labels/people'")
    fresh = ratings("a", passes(10, 40), rater="Kim")
    key = message.split("question_hash: ")[1].split()[0]
    assert score(rated.write("ratings.csv", KIND + HARSH + [r | {"question_hash": key} for r in fresh])) == (0.25, 40)

    assert "rated for both" in rated.cli("freeze", "demo", "--reworded").stdout
    ask(rated, "It is harmless.")
    for _ in range(2):
        rated.cli("freeze", "demo", "--reworded")
        assert score(rated) == (0.25, 40)
    assert score(ask(rated)) == (0.6, 40)


def test_only_the_changed_criterion_is_lost(project):
    both = KIND + ratings("a", passes(20, 40), rater="Kim", criterion="brief")
    gates = {name: GATES["g"] | {"criterion": name} for name in ("good", "brief")}
    project.suite(ROWS, both, instruments=PEOPLE, rubric=rubric(brief="Short."), gates=gates).evaluate()
    found = project.configure(instruments=PEOPLE, rubric=rubric(brief="One line."), gates=gates).evaluate()["gates"]
    assert (found["good"]["status"], found["brief"]["status"]) == ("pass", "blocked")


def test_one_person_spelt_in_two_ways_is_one_rater(project):
    twice = ratings("a", passes(20, 40), rater="Mary Ann") + ratings("a", passes(20, 40), rater="mary  ANN")
    assert project.suite(ROWS, twice, instruments=PEOPLE).evaluate()["agreement"]["people"]["raters"] == 1
    with pytest.raises(InputError, match="Keep one"):
        project.write("ratings.csv", [*twice, *ratings("a", [0], rater="MARY ANN")]).evaluate()


@pytest.mark.parametrize(
    ("one", "other"),
    [("Strauß", " STRAUSS "), ("Νίκος", "ΝΊΚΟΣ"), ("山田\u3000太郎", "山田 太郎"), ("Zoë", "zoe\u0308")],
)
def test_spellings_of_one_name_are_one_person(one, other):
    assert same_person(one) == same_person(other) != same_person(f"{other}a")


def test_a_lock_that_spells_a_name_as_an_earlier_release_did_loses_no_rating(project):
    project.suite(ROWS, ratings("a", passes(20, 40), rater="Strauß"), instruments=PEOPLE).evaluate()
    lock = project.dir / "locks" / "ratings.people.csv"
    lock.write_bytes(lock.read_bytes().replace(b"strauss", "strauß".encode()))
    assert score(project) == (0.5, 40)


@pytest.mark.parametrize("command", [("sql", "FROM intervals"), ("explain", "demo", "a")])
def test_reading_writes_no_lock_and_the_next_run_still_locks_what_is_new(rated, command):
    rated.write("ratings.csv", KIND + HARSH + ratings("a", [1] * 40, rater="Nia"))
    before = {path: path.read_bytes() for path in rated.dir.rglob("*.*")}
    rated.cli(*command)
    assert {path: path.read_bytes() for path in rated.dir.rglob("*.*")} == before
    assert rated.query("SELECT count(*) FROM ratings") == [(120,)]

    rated.evaluate()
    assert score(rated.write("ratings.csv", KIND + HARSH)) is None


def test_reading_moves_no_lock_after_an_instrument_is_renamed(rated):
    gates = {"g": GATES["g"] | {"instrument": "staff"}}
    rated.configure(instruments={"staff": PEOPLE["people"]}, gates=gates, rubric=rubric())
    before = sorted(rated.dir.rglob("*"))
    assert "staff was called people" in rated.cli("sql", "FROM ratings").stderr
    assert sorted(rated.dir.rglob("*")) == before


def test_a_score_off_the_scale_is_an_error_that_names_the_setting(project):
    scores, scale = ratings("a", [-1] + [4] * 39), {"scale": [1, 5], "criteria": ["good"]}
    with pytest.raises(InputError, match="off_scale: missing"):
        project.suite(ROWS, scores, rubric=scale, instruments=PEOPLE).evaluate()
    found = finding(
        project.configure(rubric=scale, instruments={"people": PEOPLE["people"] | {"off_scale": "missing"}})
    )
    assert (found["estimate"], found["missing"]) == (4, 1)


@pytest.mark.parametrize(
    "damage", [lambda path: path.unlink(), lambda path: path.write_text("item_id,score\ni0,maybe\n")]
)
def test_an_invalid_file_withholds_the_release_and_leaves_the_numbers_that_never_read_it(project, damage):
    instruments = PEOPLE | {"spare": {"kind": "human", "ratings": "spare.csv"}}
    project.write("spare.csv", HARSH).suite(ROWS, KIND, instruments=instruments, gates=GATES).evaluate()
    damage(project.dir / "spare.csv")

    result = project.cli("run")
    assert (result.exit_code, "spare.csv" in result.stderr) == (2, True)
    assert not (project.reports / "report.html").exists()
    assert project.query("SELECT instrument, estimate FROM intervals ORDER BY 1") == [("people", 1), ("spare", None)]
    assert project.write("spare.csv", HARSH).cli("run").exit_code == 0


def test_a_renamed_instrument_keeps_its_locks(rated):
    def renamed(name, **settings):
        return rated.configure(instruments={name: PEOPLE["people"]}, **settings).evaluate()["scores"]["a"][name]

    rated.write("ratings.csv", KIND)
    assert "vanished" in renamed("experts", rubric=rubric())["reason"]
    rated.write("ratings.csv", KIND + HARSH)
    assert "question has changed" in renamed("lawyers", rubric=rubric("It is legal."))["reason"]
    assert score(ask(rated)) == (0.6, 40)


def test_a_frozen_lock_that_lost_its_rows_does_not_revive_ratings_of_an_earlier_text(rated):
    rated.write("outputs.jsonl", [row | {"output": "Unrated."} for row in ROWS]).cli("freeze", "demo")
    lock = rated.dir / "frozen.lock"
    lock.write_text("".join(lock.read_text().splitlines(keepends=True)[:2]))
    assert score(rated) is None
