"""The offline labelling page, used as a rater would use it."""

from pathlib import Path

import pytest
from support.review import Review

pytestmark = pytest.mark.browser

RUBRIC = {
    "scale": [1, 5],
    "criteria": {"true": {"text": "Every claim is in the context.", "scale": "pass_fail"}, "clear": "It is clear."},
    "overall": {"text": "Would you send it?", "scale": [0, 100]},
}
MARKUP = "</script></template><img src=x onerror=alert(1)><b>{{ 1 + 1 }}</b>"
NO_STORAGE = "Object.defineProperty(window, 'localStorage', {get() { throw new Error('denied') }})"
FULL_STORAGE = "Storage.prototype.setItem = () => { throw new Error('full') }"


@pytest.fixture
def review(tmp_path):
    return Review(tmp_path / "project").start(items=3, rubric=RUBRIC)


def export(review, *options, instrument="people", rater="ann"):
    printed = review.labels("export", instrument, "--format", "html", "--rater", rater, *options)
    return next(line for line in printed.splitlines() if line.startswith("Wrote")).split()[1]


def visit(page, path):
    tab = page.context.new_page()
    tab.on("pageerror", lambda error: page.errors.append(str(error)))
    tab.goto(f"file://{path}")
    return tab


def press(tab, keys):
    for key in keys.split():
        tab.keyboard.press(key)


def shown(tab):
    """The system and item, which a test can tell from the output's words."""
    word, _, number = tab.inner_text(".judged pre").rstrip(".").split()
    return {"Fine": "alpha", "Poor": "beta"}[word], f"i{number}"


def save(tab, review):
    with tab.expect_download() as download:
        press(tab, "s")
    download.value.save_as(path := review.root / f"saved-{len(list(review.root.glob('saved-*')))}.json")
    return path


def stored(review, name="people"):
    return {(row["system"], row["item_id"], row["criterion"]): row["score"] for row in review.stored(name)}


def test_a_rater_labels_by_keyboard_closes_the_tab_resumes_and_loses_nothing(page, review):
    path, expected = export(review), {}

    def answer(tab, keys, true, clear):
        press(tab, keys)
        expected.update({(*shown(tab), "true"): true, (*shown(tab), "clear"): clear})

    tab = visit(page, path)
    for keys, *meant in [("p 5", "pass", "5"), ("f 1", "fail", "1"), ("n 3", "n/a", "3")]:
        answer(tab, keys, *meant)
        press(tab, "Enter")
    half = save(tab, review)
    assert "6 new" in review.labels("import", "people", half)
    press(tab, "f c")
    tab.keyboard.type(comment := '=1+1, "spçn" 5')
    tab.close()

    tab = visit(page, path)
    assert tab.inner_text("h1") == "Output 4 of 6" and "3 of 6 finished" in tab.inner_text("#count")
    answer(tab, "2", "fail", "2")
    commented = shown(tab)
    answer(tab, "ArrowLeft p 4", "pass", "4")
    answer(tab, "u p n", "pass", "n/a")
    answer(tab, "Enter f 3 Enter", "fail", "3")
    assert "finished them all" in tab.inner_text("#notice")
    whole, again = save(tab, review), save(tab, review)
    assert "--replace" in review.labels("import", "people", whole, exit_code=2)
    assert "6 new, 2 replaced" in review.labels("import", "people", whole, half, again, "--replace")
    assert stored(review) == expected and len(expected) == 12 and not page.errors
    assert {(r["system"], r["item_id"], r["rationale"]) for r in review.stored() if r["rationale"]} == {
        (*commented, f"'{comment}")  # The apostrophe keeps a spreadsheet from running it.
    }


def test_raters_pages_and_tabs_in_one_browser_keep_out_of_each_others_way(page, review):
    one, two = visit(page, path := export(review, "--size", 2)), visit(page, path)
    press(one, "p 5")
    press(two, "Enter f 1")
    one.get_by_text("2 of 4 finished").wait_for()
    for other in (export(review, rater="bo"), export(review, instrument="own")):
        assert "0 of" in visit(page, other).inner_text("#count")
    grown = visit(page, export(review, "--size", 3))
    assert "2 of 6 finished" in grown.inner_text("#count")
    assert "4 new" in review.labels("import", "people", save(one, review), save(grown, review))


@pytest.mark.parametrize("storage", [NO_STORAGE, FULL_STORAGE], ids=["forbidden", "full"])
def test_without_storage_the_page_says_so_and_goes_on_from_a_saved_file(page, review, storage):
    page.context.add_init_script(storage)
    tab = visit(page, path := export(review, instrument="overall"))
    assert tab.is_visible("#unkept")
    press(tab, "7 2 . 5 Enter 1 5 0 Enter")
    assert tab.inner_text("h1") == "Output 2 of 6" and "from 0 to 100" in tab.inner_text(".question .flag")
    press(tab, "Backspace Enter")
    asked = []
    tab.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    with tab.expect_event("dialog"):
        tab.close(run_before_unload=True)
    saved = save(tab, review)
    tab = visit(page, path)
    tab.set_input_files("#file", saved)
    tab.get_by_text("Loaded 2 of the 2").wait_for()
    press(tab, "n")
    review.labels("import", "overall", save(tab, review))
    assert sorted(stored(review, "overall").values()) == ["15", "72.5", "n/a"] and asked == ["beforeunload"]


def test_the_keys_that_edit_a_number_or_a_comment_stay_in_it(page, review):
    tab = visit(page, export(review, instrument="overall"))
    press(tab, "9 0 Enter 5 ArrowLeft ArrowLeft 7 ArrowRight ArrowRight . 2 9 Shift+ArrowLeft 5 Home Delete 6 End c")
    press(tab, "s n ArrowLeft u Home Delete End Shift+Enter e ArrowUp ArrowDown Backspace ?")
    alt_gr = {"key": "ś", "code": "KeyS", "ctrlKey": True, "altKey": True, "bubbles": True, "cancelable": True}
    assert tab.evaluate("keys => document.activeElement.dispatchEvent(new KeyboardEvent('keydown', keys))", alt_gr)
    assert tab.inner_text("h1") == "Output 2 of 6" and tab.input_value("#comment") == "un\n?"
    press(tab, "Escape Enter ArrowLeft Shift+Enter")
    assert tab.inner_text("h1") == "Output 1 of 6"
    review.labels("import", "overall", save(tab, review))
    assert sorted(stored(review, "overall").values()) == ["65.25", "90"]


def test_markup_stays_text_and_the_source_names_no_system_or_verdict(page, review):
    talk = [{"role": "system", "content": "You are zebra."}, {"role": "user", "content": MARKUP}]
    row = {"item_id": "item-77", "system": "zebra", "input": talk, "output": MARKUP, "verdict": "secret"}
    rubric = {"scale": "pass_fail", "criteria": {MARKUP: MARKUP}}
    review.start(rows=[row], rubric=rubric, instruments={"people": {"kind": "human"}})
    page.goto(f"file://{(path := export(review, rater=MARKUP))}")
    for place in (".turn.user pre", ".judged pre", "header b"):
        assert page.inner_text(place) == MARKUP
    assert page.inner_text(".question p") == f"{MARKUP}: {MARKUP}"
    source = Path(path).read_text(encoding="utf-8")
    assert not [word for word in ("zebra", "secret", "item-77") if word in source]
    press(page, "p")
    review.labels("import", "people", saved := save(page, review))
    assert [(row["rater"], row["criterion"]) for row in review.stored()] == [(MARKUP, MARKUP)]
    assert "zebra" not in saved.read_text()
    assert not page.locator("img").count() and not page.errors and page.urls == [f"file://{path}"]


def test_a_long_context_leaves_the_output_in_sight_until_it_is_unfolded(page, review):
    review.start(rows=[{"item_id": "i0", "system": "alpha", "context": "A line.\n" * 200, "output": "Fine."}])
    tab = visit(page, export(review))
    press(tab, "?")
    assert tab.locator(".judged").bounding_box()["y"] < 600
    press(tab, "e")
    assert tab.locator(".judged").bounding_box()["y"] > 2000


def test_a_lead_is_asked_only_what_raters_differ_on(page, review):
    first = review.sheet()[0] | {"true": "pass"}
    review.deliver([first | {"clear": "1"}, first | {"clear": "5", "rater": "bo"}])
    tab = visit(page, export(review, "--disagreements"))
    tab.set_viewport_size({"width": 375, "height": 667})
    assert tab.is_visible("#guide p >> nth=0") and tab.locator("#task").bounding_box()["y"] < 667 / 2
    assert tab.locator(".question:visible").count() == 1 and "clear: 1, 5" in tab.inner_text("#task")
    press(tab, "4")
    assert "Rulings by ann: 1" in review.labels("import", "people", save(tab, review), "--final")


def test_pairs_stand_side_by_side_and_come_back_with_the_order_that_was_shown(page, review):
    tab, firsts = visit(page, export(review, "--reading", "preference")), {}
    for _ in range(3):
        left, right = tab.locator(".judged").all()
        assert left.bounding_box()["y"] == right.bounding_box()["y"]
        word, _, number = left.locator("pre").inner_text().rstrip(".").split()
        firsts[f"i{number}"] = ("alpha", "first") if word == "Fine" else ("beta", "second")
        press(tab, "a Enter" if word == "Fine" else "b Enter")
    review.labels("import", "people", save(tab, review))
    assert {row["item_id"]: (row["a"], row["winner"]) for row in review.stored()} == firsts
