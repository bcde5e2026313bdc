import hashlib
from collections import Counter

import pytest
from support.tables import problems, text_hash

ONE_TO_FIVE = {"scale": [1, 5]}
TWO_CRITERIA = {"criteria": ["grounded", "is_polite"]}


def column(*cells):
    ids = [f"i{number:02}" for number in range(len(cells))]
    return "item_id;score\n" + "".join(f"{i};{cell}\n" for i, cell in zip(ids, cells, strict=True)), ids


def scores(read, *cells, **options):
    text, ids = column(*cells)
    return [score if cause is None else cause for _, score, cause in read.ratings(text, known=ids, **options)]


def test_usual_spellings_of_pass_and_fail_are_read_as_meant(read):
    assert scores(read, "PASS", "Pass ", "yes", "TRUE", "1", "1.0", "y", "✓", "WAHR") == [1] * 9
    assert scores(read, "FAIL", " failed", "No", "false", "0", "0,0", "n", "✗", "FAUX") == [0] * 9


def test_a_decimal_comma_is_a_decimal_point(read):
    assert scores(read, "4,5", "4.5", "\u00a04,50", rubric=ONE_TO_FIVE) == [4.5] * 3


def test_a_comma_that_may_mark_thousands_is_refused(read):
    assert "decimals or thousands" in problems(scores, read, "1,250", rubric={"scale": [0, 2000]})[0]


def test_gaps_are_missing_and_never_zero(read):
    assert scores(read, "", "NaN", " ", "NA", "#N/A", "N/A", "n/a") == ["blank"] * 5 + ["n/a"] * 2


def test_scores_off_the_scale_are_reported_together_and_never_clamped(read):
    found = problems(scores, read, "3", "inf", "8", "-1", "good", "pass", rubric=ONE_TO_FIVE)
    assert [p.split(" of ")[0] for p in found] == [
        f"frozen/s/ratings.csv, row {row}: the score {cell!r}"
        for row, cell in enumerate(["inf", "8", "-1", "good", "pass"], 3)
    ]


def test_partial_credit_is_not_a_pass(read):
    assert "pass/fail" in problems(scores, read, "0.5")[0]


def test_each_criterion_is_held_to_its_own_scale(read):
    rubric = {"scale": [1, 5], "criteria": {"style": None, "safe": {"scale": "pass_fail"}}}
    assert read.ratings("item_id,style,safe\na,4,yes\n", rubric=rubric, select="criterion, score") == [
        ("safe", 1),
        ("style", 4),
    ]
    assert "'4' of 'safe'" in problems(read.ratings, "item_id,style,safe\na,4,4\n", rubric=rubric)[0]


def test_a_rounding_error_past_the_end_of_the_scale_is_that_end_but_no_more_is(read):
    assert scores(read, "5.000000000000001", "0.99999994", rubric=ONE_TO_FIVE) == [5, 1]
    assert "not on its scale" in problems(scores, read, "5.001", rubric=ONE_TO_FIVE)[0]


def test_the_list_of_problems_is_capped(read):
    found = problems(scores, read, *["middling"] * 50)
    assert len(found) == 21 and "more problems" in found[-1]


def test_the_same_rating_twice_is_one_rating(read):
    assert read.ratings("item_id,score\na,pass\na,TRUE\nb,\nb,fail\n") == [("a", 1, None), ("b", 0, None)]
    assert +Counter(read.counts) == {"rows": 2, "duplicates": 2}


@pytest.mark.parametrize("second", ["fail", "n/a"])
def test_two_different_scores_are_an_error_naming_both_rows(read, second):
    (problem,) = problems(read.ratings, "item_id,score\nb,1\na,pass\n", f"item_id,score\n\n\na,{second}\n")
    assert problem.startswith("frozen/s/1ratings.csv, row 4:") and "frozen/s/ratings.csv, row 3" in problem


@pytest.mark.parametrize(
    ("given", "meant"), [("7", "007"), ("1.1", "1.10"), ("1.23457E+18", "1234567890123456789"), ("Tick-9", "tick-9")]
)
def test_a_near_miss_in_an_id_gets_a_hint(read, given, meant):
    known = ["007", "1.10", "1234567890123456789", "tick-9"]
    (problem,) = problems(read.ratings, f"item_id,score\n{given},1\n", known=known)
    assert f"no item {given!r}" in problem and f"Did you mean {meant!r}?" in problem


def test_a_wrong_system_in_many_rows_does_not_hide_other_faults(read):
    text = "item_id,system,score\n" + "a,V1,1\n" * 30 + "b,v1,7\nc,v1,1\nc,v1,0\n"
    unknown, score, conflict = problems(read.ratings, text)
    assert "row 2: there is no system 'V1'" in unknown and "Did you mean 'v1'?" in unknown and "29 more" in unknown
    assert "row 32" in score and "row 34" in conflict


def test_blank_keys_are_errors(read):
    text = "item_id,rater,criterion,score\n,ann,good,1\na,,good,1\na,ann,,1\n"
    assert [p.split(": ")[1].split(".")[0] for p in problems(read.ratings, text)] == [
        f"{name} is blank" for name in ("item_id", "rater", "criterion")
    ]


def test_wide_and_long_tables_give_the_same_rows(read):
    expected = [("a", "ann", "grounded", 1, None), ("a", "ann", "is_polite", None, "blank")]
    options = {"rubric": TWO_CRITERIA, "select": "item_id, rater, criterion, score, cause"}
    long = "item_id,rater,criterion,score,minutes\na,ann, Grounded,1,3\na,ann,Is Polite,,3\n"
    assert read.ratings(long, **options) == expected
    assert read.ratings("itemId,Rater,GROUNDED,is polite,score\na,ann,pass,,0.5\n", **options) == expected
    mapping = {"item_id": "Case", "grounded": "Q1", "is_polite": "Q2", "rater": "Who"}
    assert read.ratings("Case,Who,Q1,Q2\na,ann,pass,\n", columns=mapping, **options) == expected


def test_a_criterion_may_be_named_like_a_column(read):
    assert read.ratings("item_id,score\na,1\n", rubric={"criteria": ["score"]}) == [("a", 1, None)]
    rows = read.ratings("item_id,rationale\na,1\n", rubric={"criteria": ["rationale"]}, select="score, rationale")
    assert rows == [(1, None)]


def test_columns_with_one_possible_value_may_be_left_out(read):
    assert read.ratings("item_id,score\na,1\n", select="system, rater, criterion") == [("v1", "unnamed", "good")]
    two_systems = [("v1", "a", "0" * 16, False), ("v2", "a", "0" * 16, False)]
    found = problems(read.ratings, "item_id,score\na,1\n", known=two_systems, rubric=TWO_CRITERIA)
    assert ["'system'" in found[0], "'criterion'" in found[1]] == [True, True]


def test_other_criteria_are_counted_and_not_validated(read):
    assert read.ratings("item_id,criterion,score\na,good,1\na,length,812\nzz,tone,warm\n") == [("a", 1, None)]
    assert read.counts["other_criteria"] == 2


@pytest.mark.parametrize(
    "text", ["item_id,criterion,score\na,grounded,1\na,is_polit,1\n", "item_id,grounded,is_polit\na,1,1\n"]
)
def test_a_misspelt_criterion_is_named(read, text):
    assert "'is_polite' has no ratings, but 'is_polit' has" in problems(read.ratings, text, rubric=TWO_CRITERIA)[0]


def test_a_numbered_criterion_that_is_yet_to_be_rated_is_no_misspelling(read):
    text = "item_id,criterion,score\na,question_1,1\na,question_3,1\n"
    assert read.ratings(text, rubric={"criteria": ["question_1", "question_2"]}) == [("a", 1, None)]


def test_a_file_with_no_criterion_of_the_rubric_says_so(read):
    assert "the rows have 'tone'" in problems(read.ratings, "item_id,criterion,score\na,tone,1\n")[0]


def test_where_keeps_the_matching_rows(read):
    text = "item_id,Rater Kind,score\na,human,1\nb, Human,0\nzz,model,junk\n"
    assert read.ratings(text, where={"rater_kind": "human"}) == [("a", 1, None), ("b", 0, None)]
    assert "'human', 'model'" in problems(read.ratings, text, where={"rater_kind": "people"})[0]
    assert "no column 'team'" in problems(read.ratings, text, where={"team": "x"})[0]


def test_a_mapping_of_no_known_column_is_an_error(read):
    assert "Did you mean 'rater'?" in problems(read.ratings, "item_id,score\n", columns={"raters": "score"})[0]


def test_a_cause_explains_a_gap_and_never_stands_beside_a_score(read):
    text = "item_id,score,cause\na,,Refused\nb,0,made it up\nc,,who knows\n"
    assert read.ratings(text) == [("a", None, "refused"), ("b", 0, None), ("c", None, "blank")]
    assert "both a score and the cause" in problems(read.ratings, "item_id,score,cause\na,0,error\n")[0]


def test_a_rating_belongs_to_the_text_it_was_given_for(read):
    new, old, whole = text_hash("new"), text_hash("old"), hashlib.sha256(b"new").hexdigest().upper()
    known = [*(("v1", item, new, item != "e") for item in "abcde"), ("v1", "f", None, True)]
    text = f"item_id,score,output_hash\na,1,\nb,1,{old}\nc,1,{old}\nc,0,{new}\nd,1,{whole}\ne,1,\nf,1,\n"
    assert read.ratings(text, known=known, select="item_id, score, cause, output_hash") == [
        ("a", None, "absent", new),
        ("b", None, "absent", new),
        ("c", 0, None, new),
        ("d", 1, None, new),
        ("e", 1, None, new),
    ]
    assert +Counter(read.counts) == {"rows": 5, "stale": 3, "removed": 1}


def test_a_hash_that_a_spreadsheet_mangled_is_an_error(read):
    assert "hex digits" in problems(read.ratings, "item_id,score,output_hash\na,1,1.23457E+15\n")[0]


@pytest.mark.parametrize("contents", [(), ("item_id,score\n",), ("",)])
def test_no_ratings_is_an_empty_table(read, contents):
    assert read.ratings(*contents) == []


def test_the_labels_file_is_read_without_the_instruments_mapping_or_its_formula_guards(read):
    labels = read.dir / "labels" / "people.csv"
    labels.parent.mkdir()
    labels.write_text("item_id,rater,criterion,score,rationale\n'-1,ann,good,pass,'=why\n")
    options = {"columns": {"item_id": "Case"}, "where": {"team": "x"}, "known": ["-1", "a"]}
    rows = read.ratings("Case,team,score\na,x,0\n", labels, select="item_id, rationale", **options)
    assert rows == [("-1", "=why"), ("a", None)]
