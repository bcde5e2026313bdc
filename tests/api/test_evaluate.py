import hashlib
import json
import pickle
import shutil
import subprocess
import sys
import tempfile
import time

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import yaml
from support.projects import SHARED, Project, outputs, passes, ratings

import eval_assets as ea

OUTPUTS = outputs("a", range(60)) + outputs("b", range(60))
RATINGS = ratings("a", passes(54, 60)) + ratings("b", passes(30, 60))
ASKED = {
    "rubric": {"scale": "pass_fail", "criteria": ["good"]},
    "comparisons": {"ab": {"a": "a", "b": "b", "instrument": "judge"}},
    "gates": {"better": {"comparison": "ab", "superior": True}},
}
NUMBERS = ["release", "scores", "comparisons", "gates", "ladder", "agreement", "leaderboard"]


def evaluate(output_rows=OUTPUTS, rating_rows=RATINGS, table=pd.DataFrame, **settings):
    instruments = {"judge": {"kind": "model", "ratings": table(rating_rows)}}
    return ea.evaluate(**{"outputs": table(output_rows), "instruments": instruments} | ASKED | settings)


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
def test_each_kind_of_table_gives_the_numbers_of_the_same_rows_in_files(tmp_path, table):
    result, from_files = evaluate(table=table), Project(tmp_path).suite(OUTPUTS, RATINGS, **ASKED).evaluate()

    assert result.released and result.gates["better"].status == "pass"
    assert result.comparisons["ab"].estimate == pytest.approx(24 / 60)
    assert result.scores["a"]["judge"].estimate == pytest.approx(54 / 60)
    assert [result.to_dict()[key] for key in NUMBERS] == [from_files[key] for key in NUMBERS]


def test_a_result_has_the_rows_and_the_page_and_leaves_no_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    result = evaluate()

    assert result.table("items").groupby("system").score.sum().to_dict() == {"a": 54, "b": 30}
    assert "90.0%" in result.to_html() and result._repr_html_().startswith("<iframe sandbox")
    assert not list(tmp_path.iterdir())
    with pytest.raises(ea.EvalAssetsError, match="items"):
        result.table("itmes")


def test_the_table_of_changes_has_the_worst_items_first():
    scores = ratings("a", [5] * 57 + [4, 1, 2]) + ratings("b", [5] * 60)
    result = evaluate(rating_rows=scores, rubric={"scale": [1, 5], "criteria": ["good"]})

    assert list(result.table("changes").item_id[:3]) == ["i58", "i59", "i57"]


def test_a_result_can_be_pickled_with_its_rows():
    assert pickle.loads(pickle.dumps(evaluate())).table("items").score.sum() == 54 + 30


def test_it_does_not_import_dagster():
    script = """
import sys, polars, eval_assets
rows = polars.DataFrame({"item_id": range(40), "output": ["An answer."] * 40, "good": [1, 0] * 20})
rubric = {"scale": "pass_fail", "criteria": ["good"]}
eval_assets.evaluate(outputs=rows, rubric=rubric, instruments={"people": {"kind": "human", "ratings": rows}})
print("dagster" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


@pytest.mark.parametrize("missing", [None, float("nan"), pd.NA])
def test_missing_scores_block_the_interval_however_pandas_holds_them(missing):
    result = evaluate(rating_rows=ratings("a", [*passes(50, 50), *[missing] * 10]) + ratings("b", passes(30, 60)))
    assert (result.released, result.comparisons["ab"].status, result.comparisons["ab"].low) == (False, "blocked", None)


def test_each_instrument_keeps_its_own_tables_whatever_their_names():
    failing, *passing = (pd.DataFrame(ratings("a", [n > 0] * 60, rater=f"r{n}")) for n in range(3))
    instruments = {"panel_2": {"kind": "human", "ratings": failing}, "panel": {"kind": "human", "ratings": passing}}
    scores = evaluate(instruments=instruments, comparisons={}, gates={}).scores["a"]
    assert (scores["panel_2"].estimate, scores["panel"].estimate) == (0, 1)


def test_columns_of_bins_periods_and_bytes_are_read_as_text():
    rows = pd.DataFrame(OUTPUTS).assign(size=pd.cut([1, 3] * 60, [0, 2, 4]), month=pd.Period("2020-01"), image=b"\xff")
    assert list(evaluate(outputs=rows, slices=["size", "month"]).slices["size"]) == ["(0, 2]", "(2, 4]"]


def test_a_named_index_is_a_column():
    assert evaluate(table=lambda rows: pd.DataFrame(rows).set_index(["system", "item_id"])).released


@pytest.mark.parametrize(
    ("changed", "says"),
    [
        ({"rating_rows": ratings("a", [7] * 60)}, "ratings_of_judge"),
        ({"gatse": {}}, "gates"),
        ({"outputs": OUTPUTS}, "pandas, Polars or Arrow"),
        ({"output_rows": [{"answer": "No id."}]}, "item_id"),
    ],
)
def test_bad_input_raises_the_one_error_and_names_no_temporary_file(changed, says):
    with pytest.raises(ea.EvalAssetsError, match=says) as raised:
        evaluate(**changed)
    assert "parquet" not in str(raised.value) and "frozen/" not in str(raised.value)


@pytest.mark.skipif(not (SHARED / "real").exists(), reason="needs the real data")
@pytest.mark.parametrize("suite", ["tf1-fables", "tf2-translations", "d2t-football", "llm-rubric"])
def test_real_data_gives_the_digits_of_the_command(tmp_path, suite):
    project = Project(tmp_path, suite)
    for path in (SHARED / "real" / "frozen" / suite).iterdir():
        shutil.copyfile(path, project.dir / path.name)
    settings = yaml.safe_load((project.dir / "suite.yaml").read_text())
    settings["outputs"] = pd.read_json(project.dir / "outputs.jsonl", lines=True, dtype=False)
    rated = pd.read_csv(project.dir / "ratings.csv", keep_default_na=False)
    for instrument in settings["instruments"].values():
        instrument["ratings"] = rated

    found, printed = ea.evaluate(**settings).to_dict(), json.loads(project.cli("run", "--json").stdout)["suites"][suite]
    assert [found[key] for key in NUMBERS] == [printed[key] for key in NUMBERS]


def test_a_column_of_mixed_types_keeps_each_value():
    rows = [
        {"item_id": item, "criterion": criterion, "score": score}
        for item in range(1000)
        for criterion, score in [("valid", True), ("faithful", 0.2)]
    ]
    answers = [{"item_id": item, "output": {"b": [item], "a": "é"} if item % 2 else item} for item in range(1000)]
    result = evaluate(
        answers, rows, rubric={"scale": [0, 1], "criteria": ["valid", "faithful"]}, comparisons={}, gates={}
    )

    assert result.scores["default"]["judge"].estimate == pytest.approx(0.6)
    assert {"0", '{"a":"é","b":[1]}'} <= set(result.table("outputs").output)


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
def test_a_column_or_a_field_may_be_empty_throughout(table):
    reply = [{"role": "assistant", "content": "Yes.", "tool_calls": None}]
    result = evaluate([row | {"context": None, "output": reply} for row in OUTPUTS], table=table)
    assert result.comparisons["ab"].estimate == pytest.approx(24 / 60)


@pytest.mark.parametrize("kind", ["pandas", "polars", "arrow", "parquet"])
def test_of_two_columns_that_differ_only_in_case_neither_is_chosen(tmp_path, kind):
    def as_file(rows):
        pl.DataFrame(rows).write_parquet(path := tmp_path / f"{len(list(tmp_path.iterdir()))}.parquet")
        return path

    table = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.Table.from_pylist, "parquet": as_file}[kind]
    with pytest.raises(ea.EvalAssetsError, match="two columns named 'score'"):
        evaluate(rating_rows=[{"about": {"tags": ["x"]}, "Score": "pass"} | row for row in RATINGS], table=table)


def test_tables_that_stream_from_one_connection_are_read_in_turn():
    with duckdb.connect() as con:
        many = ratings("a", passes(54, 60)) * 300 + ratings("b", passes(30, 60))
        result = evaluate(OUTPUTS * 100, many, table=lambda rows: con.from_df(pd.DataFrame(rows)))
    assert result.comparisons["ab"].estimate == pytest.approx(24 / 60)


def test_ratings_that_arrive_slowly_are_all_waited_for():
    def batches():
        for half in (RATINGS[:60], RATINGS[60:]):
            time.sleep(0.3)
            yield pa.RecordBatch.from_pylist(half)

    slow = pa.RecordBatchReader.from_batches(pa.Table.from_pylist(RATINGS).schema, batches())
    result = evaluate(instruments={"judge": {"kind": "model", "ratings": slow}})

    assert result.released and result.comparisons["ab"].estimate == pytest.approx(24 / 60)


def test_each_of_many_outputs_is_stored_once_with_its_own_text_and_hash():
    texts = {str(i): f"Answer {i}." for i in range(25_000)}
    rows = pd.DataFrame({"item_id": list(texts), "output": list(texts.values()), "good": 1})
    with_copies = pd.concat([rows[:9_990], rows[9_000:]])
    result = ea.evaluate(
        outputs=with_copies, rubric=ASKED["rubric"], instruments={"judge": {"kind": "model", "ratings": rows}}
    )

    stored = result.table("outputs")[["item_id", "output", "output_hash"]].itertuples(index=False, name=None)
    expected = [(name, text, hashlib.sha256(text.encode()).hexdigest()[:16]) for name, text in texts.items()]
    assert list(stored) == sorted(expected)
