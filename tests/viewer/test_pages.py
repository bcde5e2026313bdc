"""What each page shows of the suite in support/viewer.py."""

import json
import re

import pytest
from support import votes, weeks
from support.conversations import anthropic, chat
from support.projects import outputs, ratings
from support.reports import Bundle
from support.viewer import regressed, viewing

from eval_assets.analyses.ladder import LADDER
from eval_assets.report.bundle import Manifest
from eval_assets.viewer.marking import marked_outputs, marked_words


def marks(page):
    return re.findall("<mark>(.*?)</mark>", page)


def test_a_comparison_opens_on_its_worst_item_with_the_differing_words_marked(viewer):
    page = viewer.get("compare")
    assert "Worse 30 Better 1 Same 29" in page.text
    assert page.ids[0] == "i17"
    assert marks(page.html)[:2] == ["14", "90"]


def test_the_pages_of_a_list_hold_each_item_once(viewer):
    first, second, beyond = (viewer.get(f"compare?page={number}").ids for number in (1, 2, 99))
    assert sorted(first + second) == sorted(f"i{i}" for i in range(30))
    assert beyond == second


def test_any_two_systems_compare_without_being_declared(viewer):
    page = viewer.get("compare?a=old&b=new&show=better")
    assert "Worse 1 Better 30 Same 29" in page.text
    assert page.ids[0] == "i17"


@pytest.mark.parametrize(
    ("query", "counts"),
    [
        ("slice.topic=billing", "Worse 15 Better 1 Same 14"),
        ("slice.topic=delivery&q=ORDER+1", "Worse 6 Better 0 Same 0"),
        ("q=%25", "Worse 0 Better 0 Same 0"),
        ("q=')+OR+true+--", "Worse 0 Better 0 Same 0"),
    ],
)
def test_filters_narrow_the_counts(viewer, query, counts):
    assert counts in viewer.get(f"compare?{query}").text


@pytest.mark.parametrize("name", ["agreement/judge/people", "ladder/1"])
def test_a_list_has_the_outputs_on_which_graders_differ_with_the_widest_gap_first(viewer, name):
    page = viewer.get(f"list?name={name}")
    assert page.ids == ["i40", "i5"]
    assert "i40 4 → 1" in page.text and "Why new got 4." in page.text
    assert viewer.get(f"list?name={name}&show=higher").ids == ["i5"]


def test_what_one_analysis_holds_back_is_in_no_list_of_another(viewer, monkeypatch):
    monkeypatch.setattr(LADDER, "held_back", lambda *_: "SELECT 'new' AS system, 'i40' AS item_id")
    page = viewer.get("list?name=agreement/judge/people")
    assert page.ids == ["i5"]
    assert "held out" in page.text


def test_a_number_names_its_files_and_leads_to_its_worst_rows(viewer):
    page = viewer.get(next(link for link in viewer.get("").links if link.endswith("number?name=new%2Fjudge")))
    assert f"{(29 * 3 + 1 + 29 * 4 + 5) / 60:.4f}" in page.text
    assert re.search(r"frozen/demo/ratings.csv \(SHA-256 \w{32}\)", page.text)
    assert page.ids[0] == "i17"


@pytest.mark.parametrize("query", ["compare?a=nobody", "item?system=new&id=x", "list?name=x", "outputs?q=%00", "x"])
def test_an_address_that_names_nothing_says_so(viewer, query):
    assert viewer.get(query).status == 404


def test_an_item_is_found_by_its_content_and_not_by_its_id(project):
    shifted = outputs("b", range(3), item_id=lambda i: f"i{(i + 1) % 3}")
    project.suite(outputs("a", range(3)) + shifted, ratings("a", [1, 1, 0]) + ratings("b", [1, 0, 1])).evaluate()
    with viewing(project.root) as viewer:
        text = viewer.get("item?system=a&id=i0").text
    assert "a on 0." in text and "b on 0." in text and "b on 2." not in text


def test_an_item_shows_the_votes_on_its_output_from_either_side(project):
    cast = [
        {"item_id": "i0", "a": "x", "b": "y", "rater": "ann", "winner": "b", "rationale": "Too curt."},
        {"item_id": "i0", "a": "y", "b": "x", "rater": "bo", "winner": "b", "rationale": "Clearer."},
        {"item_id": "i1", "a": "x", "b": "y", "rater": "cy", "winner": "tie", "rationale": "Alike."},
    ]
    crowd = {"crowd": {"kind": "human", "question": "preference", "ratings": "ratings.csv"}}
    project.suite(outputs("x", range(2)) + outputs("y", range(2)), cast, rubric=None, instruments=crowd).evaluate()
    with viewing(project.root) as viewer:
        text = viewer.get(next(link for link in viewer.get("outputs").links if "/item?" in link)).text
    assert "lost against y, which was shown second · ann Too curt." in text
    assert "won against y, which was shown first · bo Clearer." in text
    assert "Alike." not in text


def test_a_suite_shows_its_releases_and_each_one_has_its_report(project):
    weeks.ship(weeks.start(project), "v1")
    with viewing(project.root) as viewer:
        suite = viewer.get("")
        assert "“judge” over releases" in suite.text
        earlier = viewer.get(next(link for link in suite.links if "001-v1" in link)).text
    assert "Earlier report Release 1, v1." in earlier and "91.7%" in earlier


def test_an_earlier_report_is_shown_only_as_it_was_released(project, tmp_path):
    weeks.ship(weeks.start(project), "v1")
    (kept,) = project.reports.glob("history/001-*")
    (withdrawn := kept.with_name("2020-01-02T03-04-05.000000Z.zip")).write_bytes((kept / "bundle.zip").read_bytes())
    forged = (kept / "report.html").read_bytes().replace(b"91.7%", b"99.9%")
    for page in (kept / "report.html", withdrawn.with_suffix(".html")):
        page.write_bytes(forged)
    edited = Bundle(kept / "bundle.zip", tmp_path)
    edited.files["report.html"] = forged
    with viewing(project.root) as viewer:

        def shown():
            pages = [viewer.get(f"earlier?name={name}") for name in (kept.name, withdrawn.stem)]
            return [(page.status, "91.7%" in page.text, "99.9%" in page.text) for page in pages]

        assert shown() == [(200, True, False)] * 2
        for content in (edited.save().read_bytes(), b"PK"):
            for path in (kept / "bundle.zip", withdrawn):
                path.write_bytes(content)
            assert shown() == [(409, False, False)] * 2
        manifest, page = Manifest.model_validate_json(edited.files["manifest.json"]).sealed(forged.decode())
        edited.files |= {"manifest.json": manifest.model_dump_json().encode(), "report.html": page.encode()}
        (kept / "bundle.zip").write_bytes(edited.save().read_bytes())
        assert "fingerprint" in viewer.get(f"earlier?name={kept.name}").text and shown()[0] == (409, False, False)


def test_marking_keeps_every_character_and_leaves_unlike_texts_alone():
    assert marked_words("a <b> c\n d", "a <i> c\n d") == tuple(f"a &lt;<mark>{x}</mark>&gt; c\n d" for x in "bi")
    assert marks("".join(marked_words("我喜欢猫。", "我喜欢狗。"))) == ["猫", "狗"]
    assert marked_words("one two three four", "five six seven eight") is None


def test_the_last_replies_of_two_conversations_are_marked():
    before, after = (
        json.dumps(chat("Where?", "It left on Monday.")),
        json.dumps(anthropic("Where?", "It left on Friday.")),
    )
    assert marks("".join(marked_outputs(before, after))) == ["Monday", "Friday"]


def test_a_gate_on_votes_leads_to_the_worst_loss_with_both_answers_and_the_reasons(project):
    cast = votes.both_orders(["new"] * 4 + ["old", "tie"], rationale="Ann's reason.")
    cast += votes.both_orders({0: "old", 4: "old"}, rater="bo", rationale="Bo's reason.")
    compared = {"ab": {"a": "new", "b": "old", "instrument": "crowd"}}
    votes.voted(project, cast, 6, comparisons=compared, gates={"wins": {"comparison": "ab", "superior": True}})
    project.evaluate()
    with viewing(project.root) as viewer:
        page = viewer.get(next(link for link in viewer.get("").links if "/compare?" in link))
        assert "Worse 3 Better 1 Same 2" in viewer.get("compare?a=old&b=new").text
    assert page.ids == ["i4"]
    assert all(words in page.text for words in ("new: lost", "new on 4", "old on 4", "Ann's reason.", "Bo's reason."))
    assert "arrow" not in page.text
    assert "→" not in project.cli("diff", "demo").stdout


def test_a_system_is_not_compared_with_itself(viewer):
    text = viewer.get("compare?a=new&b=new").text
    assert "Choose two different systems" in text and "different items" not in text


def test_a_fall_on_the_ladder_has_a_minus_sign_everywhere_but_in_the_json(project):
    gates = {"close": {"gap": "ladder", "at_most": 1}}
    result = regressed(project, ladder={"system": "new", "rungs": ["judge", "people"]}, gates=gates).evaluate()
    # People give 3 less than the judge on one item and 1 more on another.
    with viewing(project.root) as viewer:
        suite, number = viewer.get("").text, viewer.get("number?name=ladder").text
    assert "The ladder's gap is \N{MINUS SIGN}0.03" in suite
    assert "judge to people \N{MINUS SIGN}0.0333" in number
    assert "+0.03 " not in suite + number
    assert result["gates"]["close"]["estimate"] == pytest.approx(2 / 60)


def test_a_gate_is_drawn_against_its_threshold(project):
    regressed(project, gates={"good": {"system": "new", "instrument": "judge", "at_least": 3.0}}).evaluate()
    with viewing(project.root) as viewer:
        page = viewer.get("number?name=good").html
    (dashed,) = re.findall(r'<line x1="([\d.]+%)"[^>]*dasharray', page)
    assert re.search(rf'<text x="{dashed}"[^>]*>3</text>', page)


def test_agreement_is_explained(project):
    regressed(project).write("people.csv", [r for who in "ab" for r in ratings("new", [1, 2, 3] * 20, rater=who)])
    project.evaluate()
    with viewing(project.root) as viewer:
        text = viewer.get("number?name=agreement/people").text
    assert "Pairs of raters that agree" in text and "100.0%" in text and "at the ordinal level" in text
