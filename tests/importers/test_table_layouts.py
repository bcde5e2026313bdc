"""Tables as scripts and other tools write them."""

import pandas as pd
import pytest

ROWS = [{"question": f"Why {n}?", "answer": "So.", "score": score} for n, score in enumerate([1, 0, 1])]


@pytest.mark.parametrize("orient", ["columns", "index", "records", "split", "table"])
def test_each_layout_of_pandas_gives_the_same_rows(project, table, orient):
    project.imports("table", table(pd.DataFrame(ROWS).to_json(orient=orient), "review.json"))
    assert [row["input"] for row in project.rows("outputs")] == ["Why 0?", "Why 1?", "Why 2?"]
    assert project.scores("people") == [1, 0, 1]


def test_rows_are_found_under_a_key_and_several_lists_are_asked_about(project, table):
    project.imports("table", table({"judge": "gpt-4o", "tags": [{"x": 1}], "run": {"results": ROWS}}))
    assert project.scores("judge") == [1, 0, 1] and project.config.instruments["judge"].family == "openai"
    both = table({"new": ROWS, "old": ROWS})
    assert "--rows 'new' or --rows 'old'" in project.imports("table", both, exit_code=2)
    project.imports("table", both, "--rows", "new", "--rows", "old")
    assert list(project.config.systems) == ["review", "new", "old"]


def test_a_mean_beside_the_rows_is_checked_to_its_own_precision(project, table):
    assert "records 0.9" in project.imports("table", table({"averages": {"score": 0.9}, "rows": ROWS}), exit_code=2)
    assert "1 of 1 the same" in project.imports("table", table({"mean_score": 0.67, "rows": ROWS}))


@pytest.mark.parametrize("extension", ["json", "csv"])
def test_nested_fields_are_found_by_their_names_or_a_dotted_path(project, table, extension):
    rows = [{"data": {"question": "Why?"}, "choices": [{"text": "So."}], "grades": {"tone.v2": 0.25}}]
    path = table(rows if extension == "json" else pd.DataFrame(rows).to_csv())
    options = ["--column", "output=choices.0.text"]
    assert "--criterion 'grades.tone.v2'" in project.imports("table", path, *options, exit_code=2)
    project.imports("table", path, *options, "--criterion", "grades.tone.v2")
    assert [(r["input"], r["output"]) for r in project.rows("outputs")] == [("Why?", "So.")]
    assert project.scores("people") == [0.25]


def test_ragas_metrics_are_an_instrument_each_and_runs_pair_by_question(project, table):
    header = "user_input,retrieved_contexts,response,faithfulness,answer_relevancy,noise_sensitivity(mode=relevant)\n"
    new = table(header + "q,['x'],a,0.75,1.0000000000000002,0\nr,['y'],b,0.5,,0.5\n", "new.csv")
    old = table(header + "r,['z'],c,0.25,0.5,0\nq,['z'],d,0.5,0.5,0\n", "old.csv")
    project.imports("table", new, old)
    found = project.evaluate()["comparisons"]["new_vs_old"]
    assert (found["design"], found["estimate"], project.config.kind("faithfulness")) == ("paired", 0.25, "model")
    assert project.config.grading("answer_relevancy").scale.bounds == (0, 1)
    assert project.config.grading("noise_sensitivity_mode_relevant").better == "lower"


def test_mlflows_judges_have_their_scale_and_reasons_and_its_expectations_are_no_scores(project, table):
    columns = ["inputs", "outputs", "relevance/v1/score", "relevance/v1/justification", "expected_response/value"]
    project.imports("table", table({"columns": columns, "data": [["q", "a", 1, "Off the point.", "yes"]]}))
    assert list(project.config.instruments) == ["relevance"] and project.config.rubric.scale == (1, 5)
    assert project.rows("ratings/relevance")[0]["rationale"] == "Off the point."


@pytest.mark.parametrize("label", ["Average:", "", "Mean score", "Grand total", "Pass rate (%)"])
def test_a_row_of_totals_is_no_output(project, table, label):
    path = table(f"user_input;response;faithfulness\nq;a;0,25\nr;b;0,75\n{label};;0,5\n")
    assert "row 4: this looks like a row of totals" in project.imports("table", path, exit_code=2)


def test_a_criterion_with_no_scores_is_not_dropped_from_the_rubric(project, table):
    path = table("question,answer,fluent,safe\nq,a,,pass\n")
    printed = project.imports("table", path, "--criterion", "fluent", "--criterion", "safe", exit_code=2)
    assert "'fluent' has no score in any row" in printed


def votes(project, instrument="people"):
    return [(row["rater"], row["criterion"], row["score"]) for row in project.rows(f"ratings/{instrument}")]


def test_a_column_for_each_annotator_gives_raters_and_not_criteria(project, table):
    project.imports("table", table("question,answer,Rater 1 tone,Rater 2 tone\nq,a,pass,fail\nr,b,pass,\n"))
    assert votes(project) == [("rater_1", "tone", 1), ("rater_2", "tone", 0), ("rater_1", "tone", 1)]


@pytest.mark.parametrize("headers", [("annotator_ann", "annotator_bo"), ("label 1", "label 2")])
def test_columns_that_may_be_raters_are_asked_about(project, table, headers):
    path = table(f"question,answer,{','.join(headers)}\nq,a,pass,fail\n")
    assert "--rater" in project.imports("table", path, exit_code=2)
    project.imports("table", path, "--rater", headers[0], "--rater", headers[1])
    assert votes(project) == [(headers[0], "score", 1), (headers[1], "score", 0)]


@pytest.mark.parametrize(
    "text",
    ["prompt,reply,human_label,judge_label\nq,a,pass,fail\n", "prompt,reply,rater,score\nq,a,Gemma,1\nq,a,gpt-4o,0\n"],
)
def test_people_and_a_judge_are_never_averaged(project, table, text):
    project.imports("table", table(text))
    assert (project.scores("people"), project.scores("judge")) == ([1], [0])


def test_columns_named_for_models_are_asked_about_and_become_a_judge_each(project, table):
    path = table("question,answer,gpt-4o,prometheus-7b\nq,a,pass,fail\n")
    assert "--rater 'gpt-4o'" in project.imports("table", path, exit_code=2)
    project.imports("table", path, "--rater", "gpt-4o", "--rater", "prometheus-7b")
    assert (project.scores("judge_gpt_4o"), project.scores("judge_prometheus_7b")) == ([1], [0])


def test_good_and_bad_are_verdicts_and_other_words_are_mapped(project, table):
    path = table("question,answer,label\nq,a,Good\nr,b,bad\ns,c,ok\nt,d,ok\nu,e,skipped\n")
    assert project.imports("table", path, exit_code=2).count("--word 'ok=SCORE'") == 1
    project.imports("table", path, "--word", "OK=0.5", "--word", "skipped=missing")
    assert project.scores("people") == [1, 0, 0.5, 0.5, "blank"]


def test_a_score_off_the_scale_is_an_error_that_names_the_way_to_make_it_missing(project, table):
    path = table("question,answer,score\nq,a,4\nr,b,-1\n")
    assert "row 3: the score '-1'" in (printed := project.imports("table", path, "--scale", 1, 5, exit_code=2))
    assert "--off-scale missing" in printed
    project.imports("table", path, "--scale", 1, 5, "--off-scale", "missing")
    assert project.scores("people") == [4, "unparseable"]


def test_scores_need_no_outputs_unless_a_column_looks_like_them(project, table):
    unnamed = table("question,Final,score\nq,It is so.,1\n")
    assert "--column output=HEADER" in project.imports("table", unnamed, exit_code=2)
    assert "If they are systems" in project.imports("table", table("question,x,y\nq,pass,fail\n"), exit_code=2)
    assert "no outputs" in project.imports("table", table("May's review\n\nquestion;score\nq;1\nr;0\n"))
    assert project.means("review") == {"people": 0.5}


def test_a_label_of_totals_may_stand_under_the_outputs_but_a_question_about_totals_is_an_item(project, table):
    rows = "question,answer,score\nWhat is the average?,,0\nAverage,The mean.,1\n"
    assert "row 4: this looks like" in project.imports("table", table(rows + ",Pass rate,0.5\n"), exit_code=2)
    project.imports("table", table(rows))
    assert project.scores("people") == [0, 1]


@pytest.mark.parametrize("words", [("good", "bad"), ("Passed", "Failed"), ("✅", "❌")])
def test_a_criterion_in_other_words_than_its_neighbour_is_asked_about(project, table, words):
    path = table("question,answer,facts,tone\nq,a,pass,{}\nr,b,pass,{}\n".format(*words))
    assert "--criterion 'facts' --criterion 'tone'" in project.imports("table", path, exit_code=2)
    project.imports("table", path, "--criterion", "facts", "--criterion", "tone")
    assert project.scores("people") == [1, 1, 1, 0]


def test_a_word_for_the_bottom_of_a_scale_is_no_pass(project, table):
    project.imports("table", table("question,answer,rating\nq,a,poor\n"), "--word", "poor=1", "--scale", 1, 3)
    assert project.config.rubric.scale == (1, 3)


def test_a_yes_to_a_fault_is_not_taken_for_a_pass(project, table):
    path = table("question,answer,Hallucinated?,not_toxic,bias\nq,a,Yes,yes,0.9\nr,b,no,yes,0.1\n")
    printed = project.imports("table", path, "--criterion", "Hallucinated?", exit_code=2)
    assert "--word no=pass --word yes=fail" in printed
    project.imports("table", path, "--criterion", "Hallucinated?", "--word", "no=pass", "--word", "yes=fail")
    assert project.scores("people") == [0, 1]
    printed = project.imports("table", path, "--metric", "not_toxic", "--metric", "bias")
    assert "A higher 'bias' counts as better" in printed and project.scores("not_toxic") == [1, 1]


def test_the_right_answer_is_not_taken_for_the_output(project, table):
    printed = project.imports("table", table("question,answer,prediction,correct\nq,A,B,false\n"), exit_code=2)
    assert "--column output='answer' or --column output='prediction'" in printed


def test_flattened_fields_are_found_as_nested_ones_are(project, table):
    project.imports("table", table("inputs.question,reference.answer,outputs.answer,score\nq,right,given,1\n"))
    assert [(row["input"], row["output"]) for row in project.rows("outputs")] == [("q", "given")]


def test_a_document_that_lacks_some_of_its_rows_is_refused(project, table):
    rows = [{"question": f"Why {n}?", "answer": "So.", "correct": n > 0} for n in range(3)]
    printed = project.imports("table", table({"summary": {"total_questions": 10}, "rows": rows}), exit_code=2)
    assert "gives 10 as its 'summary.total_questions'" in printed
    assert "records 0.2" in project.imports("table", table({"accuracy": 0.2, "rows": rows}), exit_code=2)
    whole = {"total": 3, "correct": 2, "accuracy": 66.7, "rows": rows}
    assert "1 of 1 the same" in project.imports("table", table(whole))


@pytest.mark.parametrize("at_once", [True, False])
def test_a_cosine_below_zero_in_a_later_run_widens_the_scale(project, table, at_once):
    scores = {"old.csv": 0.5, "new.csv": -0.25}
    paths = [table(f"user_input,response,answer_relevancy\nq,a,{score}\n", name) for name, score in scores.items()]
    for files in [paths] if at_once else [paths[:1], paths[1:]]:
        project.imports("table", *files)
    assert project.config.grading("answer_relevancy").scale.bounds == (-1, 1)
    assert project.scores("answer_relevancy") == [-0.25, 0.5]
