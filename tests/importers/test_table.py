import re

import pytest
from support.tables import write_workbook


def test_a_spreadsheet_with_usual_headers_gives_a_paired_interval(project, tmp_path):
    rows = [["Review of May"], [], ["Model", "Question", "Response", "Grounded", "Polite", "Cached", "Tokens"]]
    for model, good in (("v2", 9), ("v1", 6)):
        rows += [[model, f"Why {n}?", "So.", "PASS" if n < good else "Fail", "pass", False, 80] for n in range(10)]
    printed = project.imports("table", write_workbook(tmp_path / "review.xlsx", {"Sheet1": rows}))
    assert "not taken for scores: 'Cached'." in printed
    assert "'v2' is no more than 0.03 worse than 'v1'" in (project.dir / "suite.yaml").read_text()
    found = project.evaluate()["comparisons"]["v2_vs_v1"]
    assert (found["design"], found["n"], found["estimate"]) == ("paired", 10, pytest.approx(0.3))
    assert list(project.config.rubric.criteria) == ["grounded", "polite"]


def test_columns_of_numbers_are_never_guessed_to_be_scores(project, table):
    path = table("prompt;reply;fluency;safe;tokens\nq;a;4,5;yes;80\nr;b;2;no;95\n")
    assert "--criterion 'fluency' --criterion 'safe' --criterion 'tokens'" in project.imports(
        "table", path, exit_code=2
    )
    chosen = ["--criterion", "fluency", "--criterion", "safe"]
    assert "--scale 1 5" in project.imports("table", path, *chosen, exit_code=2)
    project.imports("table", path, *chosen, "--scale", 1, 5)
    assert project.evaluate()["scores"]["review"]["people"]["estimate"] == ((4.5 + 5) / 2 + (2 + 1) / 2) / 2


def test_rows_that_repeat_an_output_are_its_raters_and_criteria(project, table):
    text = "input,output,judge,criterion,score\nq,a,gpt-4o,x,1\nq,a,gpt-4o,y,0\nq,b,gpt-4o,x,1\nq,b,gpt-4o,y,n/a\n"
    project.imports("table", table(text), "--system", "v1")
    assert len(project.rows("outputs")) == 2 and project.scores("judge") == [1, 0, 1, "n/a"]
    assert (project.config.instruments["judge"].kind, project.config.instruments["judge"].family) == ("model", "openai")


def test_files_and_sheets_with_no_system_column_are_never_pooled(project, tmp_path):
    sheets = {name: [["prompt", "reply", "score"], ["q", name, 1]] for name in ("old", "new")}
    sheets["old"] = [["prompt", "output", "answer", "score"], ["q", "old", "gold", 1]]
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "results.csv").write_text(f"prompt,reply,score\nq,{name},1\n")
    project.imports("table", write_workbook(tmp_path / "both.xlsx", sheets), *tmp_path.glob("?/results.csv"))
    assert len(project.config.systems) == 4 and list(project.config.systems)[:2] == ["old", "new"]


def test_an_ambiguous_header_is_asked_about(project, table):
    path = table("question,answer,response,score\nq,gold,guess,1\n")
    assert "--column output='answer' or --column output='response'" in project.imports("table", path, exit_code=2)
    project.imports("table", path, "--column", "output=response")
    assert (project.rows("outputs")[0]["output"], project.rows("outputs")[0]["answer"]) == ("guess", "gold")


def test_faults_are_reported_together_by_the_rows_of_the_users_file(project, table):
    path = table("id,output,score\n1,a,4\n2,b,8\n1,c,4\n\n1,a,3\n,d,2\n")
    printed = project.imports("table", path, "--scale", 1, 5, exit_code=2)
    assert [line.split("review.csv, ")[1][:5] for line in printed.splitlines()] == [f"row {n}" for n in (3, 4, 6, 7)]
    assert project.contents() == {}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("prompt,reply,fluency,safe\nq,a,4,pass\n", ["--criterion", "fluency", "--criterion", "safe"]),
        ("prompt,reply,metric,score\nq,a,fluency,4\nq,a,safe,pass\n", []),
    ],
)
def test_a_criterion_that_always_passes_is_not_the_bottom_of_another_ones_scale(project, table, text, options):
    assert "fluency (1 to 5), safe (pass/fail)" in project.imports("table", table(text), *options, "--scale", 1, 5)
    assert project.config.grading("people").scale_of("safe").pass_fail


def test_each_judge_in_a_table_is_an_instrument_with_its_family(project, table):
    project.imports("table", table("prompt,reply,judge,verdict\nq,a,gpt-4o,pass\nq,a,claude-3,fail\n"))
    families = {name: instrument.family for name, instrument in project.config.instruments.items()}
    assert families == {"judge_gpt_4o": "openai", "judge_claude_3": "anthropic"}
    assert (project.scores("judge_gpt_4o"), project.scores("judge_claude_3")) == ([1], [0])


def test_a_slip_in_the_case_of_a_system_does_not_make_another_system(project, table):
    path = table("model,prompt,reply,score\nBot,q,a,1\nbot,r,b,0\n")
    assert "row 3: the system 'bot' differs from 'Bot'" in project.imports("table", path, exit_code=2)


def test_systems_side_by_side_each_get_their_own_score(project, table):
    path = table("question,Answer A,Answer B,Score A,Score B\nq,a,b,pass,fail\n")
    assert "may score another output" in project.imports("table", path, "--column", "output=Answer A", exit_code=2)
    for name in "AB":
        columns = ["--column", f"output=Answer {name}", "--column", f"score=Score {name}"]
        project.imports("table", path, *columns, "--system", name)
    assert project.scores("people") == [1, 0] and list(project.config.comparisons) == ["B_vs_A"]


def test_added_scores_of_a_criterion_that_the_suite_lacks_are_not_dropped_in_silence(project, table):
    project.imports("table", table("model,prompt,reply,good\nold,q,a,pass\n"))
    assert "and not safe" in project.imports("table", table("model,prompt,reply,safe\nnew,q,b,fail\n"), exit_code=2)
    assert "and not safe" in project.imports("table", table("model,prompt,reply,good,safe\nnew,q,b,pass,fail\n"))


def test_a_table_of_outputs_alone_starts_a_suite_whose_comments_lead_to_a_release(project, table):
    def version(name):
        rows = "".join(f"Why {n}?,Because {name}.,{100 + n}\n" for n in range(200))
        return table(f"question,answer,latency_ms\n{rows}", f"{name}.csv")

    assert "only checks that no output is blank" in project.imports("table", version("v1"))
    assert project.means("v1") == {"checks": 1, "latency": 199.5}
    path = project.dir / "suite.yaml"
    path.write_text(re.sub(r"(?m)^# (?=\w+:$|  )", "", path.read_text()).replace("INSTRUMENT", "checks"))
    project.evaluate()
    assert project.cli("promote", "demo").exit_code == 0
    project.imports("table", version("v2"))
    assert project.evaluate()["gates"]["no_regression"]["status"] == "pass"


def test_a_column_that_could_hold_scores_is_asked_about_until_the_user_says_that_none_does(project, table):
    path = table("question,answer,turns\nq,a,3\nr,b,1\n")
    assert "--column score=-" in project.imports("table", path, exit_code=2)
    project.imports("table", path, "--column", "score=-")
    assert project.evaluate()["release"] == "released" and project.rows("outputs")[0]["turns"] == "3"
