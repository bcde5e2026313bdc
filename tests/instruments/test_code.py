import json
import os
import py_compile
import random
import re
import zipfile

import pandas as pd
import pytest
from support.conversations import FORMS
from support.projects import outputs, passes, ratings
from support.reports import page_text

import eval_assets as ea
from eval_assets.errors import EvalAssetsError, InputError
from eval_assets.release import project_at


def code(checks, **settings):
    return {"checks": {"kind": "code", "checks": checks, **settings}}


def checked(replies, checks, columns=None, **settings):
    """For each check, its table of ratings in the order of `replies`."""
    rows = pd.DataFrame({"item_id": [f"{n:04}" for n in range(len(replies))], "output": replies, **(columns or {})})
    found = ea.evaluate(outputs=rows, instruments=code(checks, **settings)).table("ratings").sort_values("item_id")
    found = found.astype(object).where(found.notna(), None)
    return {name: own.to_dict("list") for name, own in found.groupby("criterion")}


def configure(project, rows, checks, **settings):
    return project.write("outputs.jsonl", rows).configure(rubric=None, **{"instruments": code(checks)} | settings)


def mean(project):
    return project.evaluate()["scores"]["v1"]["checks"]["estimate"]


def test_text_checks_and_their_negations_give_reasons():
    replies = [" Café T-12\n", "cafe\u0301 T-12", "it's 50%", "", "Paris"]
    tests = {"equals": "Expected Answer", "contains": "'s 50%", "regex": r"T-\d+$"}
    checks = {f"{prefix}{key}": {f"{prefix}{key}": value} for key, value in tests.items() for prefix in ("", "not_")}
    checks["any_case"] = {"equals": {"text": "CAFÉ t-12"}, "ignore_case": True}
    checks["within"] = {"contains": {"column": "expected_answer"}}
    found = checked(replies, checks, {"Expected Answer": ["Café T-12", "café T-12", "50%", "x", " "]})
    assert {name: own["score"] for name, own in found.items()} == {
        "equals": [1, 1, 0, 0, None],
        "not_equals": [0, 0, 1, 1, None],
        "contains": [0, 0, 1, 0, 0],
        "not_contains": [1, 1, 0, 1, 1],
        "regex": [1, 1, 0, 0, 0],
        "not_regex": [0, 0, 1, 1, 1],
        "any_case": [1, 1, 0, 0, 0],
        "within": [1, 1, 1, 0, None],
    }
    assert found["equals"]["rationale"][2] == "Expected “50%”, got “it's 50%”."
    assert found["not_regex"]["rationale"][0] == r"Has “T-12”, which matches “T-\d+$”."
    assert found["equals"]["cause"] == [None] * 4 + ["blank"]
    assert all(
        (score == 1) == (why is None)
        for o in found.values()
        for score, why in zip(o["score"], o["rationale"], strict=True)
    )


def test_equals_overlooks_what_a_table_did_to_numbers_and_json():
    replies = ["4", "40", '{"b": 1, "a": [2]}', '{"a": [3], "b": 1}']
    columns = {"number": [4, 4, None, None], "object": ["[", "[", '{"a":[2],"b":1}', '{"a":[2],"b":1}']}
    found = checked(replies, {name: {"equals": name} for name in columns}, columns)
    assert (found["number"]["score"], found["object"]["score"]) == ([1, 0, None, None], [0, 0, 1, 0])


def test_json_is_what_a_strict_parser_takes():
    def is_json(text):
        try:
            json.loads(text, parse_constant=int)
        except ValueError:
            return False
        return True

    rng = random.Random(0)
    values = ["1", "01", "1.", "-", "NaN", "-Infinity", "nan", "null", "true", "True", '"nan, ]"', r'"\",]"', "'a'", ""]
    shapes = ["{}", "[{}]", "[{},]", "[{}, {}]", '{{"a": {}}}', '{{"a": {}, \n}}', "{} {}", "{} // a", "```\n{}\n```"]
    replies = [shape.format(rng.choice(values), rng.choice(values)) for shape in shapes for _ in range(60)]
    assert checked(replies, {"valid": {"json": True}})["valid"]["score"] == list(map(is_json, replies))


def test_a_schema_is_checked_and_no_pattern_backtracks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    slow, hard = "^(a+)+$", "a" * 80 + "!"
    schema = {"properties": {"id": {"$ref": "#/$defs/id"}}, "$defs": {"id": {"pattern": slow}}}
    schema |= {"patternProperties": {slow: {}}, "additionalProperties": False}
    (tmp_path / "reply.json").write_text(json.dumps(schema), encoding="utf-8-sig")
    (tmp_path / "any.json").write_text("{}")
    replies = [json.dumps({"id": "aa"}), json.dumps({"id": hard}), json.dumps({hard: 1}), hard]
    found = checked(replies, {"fits": {"json": "reply.json"}, "any": {"json": "any.json"}, "slow": {"regex": slow}})
    assert [found[name]["score"] for name in ("fits", "any", "slow")] == [[1, 0, 0, 0], [1, 1, 1, 0], [0] * 4]
    assert found["fits"]["rationale"][1].startswith("Does not fit the schema at id: ")


def test_checks_read_the_last_reply_unless_they_ask_for_more(tmp_path):
    (tmp_path / "c.py").write_text(
        "def f(row):\n    return False, f\"{row['output']} {row.tools} {row.turns[-1].role}\""
    )
    replies = [*(json.dumps(form("Where?", "Here.")) for form in FORMS), "lookup_order shipped"]
    checks = {
        "reply": {"equals": {"text": "Here."}},
        "result": {"contains": "shipped"},
        "whole": {"contains": "shipped", "read": "conversation"},
        "tool": {"calls_tool": "lookup_order"},
        "other": {"calls_tool": "lookup"},
        "none": {"not_calls_tool": "lookup_order"},
        "own": {"python": f"{tmp_path}/c.py:f"},
    }
    found = checked(replies, checks)
    talks, text = [1, 1, 1, 0], [0, 0, 0, 1]
    assert [found[name]["score"] for name in checks] == [talks, text, [1] * 4, talks, [0] * 4, text, [0] * 4]
    assert found["other"]["rationale"][0] == "Does not call lookup. It calls lookup_order."
    assert found["own"]["rationale"][:3] == ["Here. ['lookup_order'] assistant"] * 3


def test_what_a_python_check_returns_or_raises(tmp_path, capfd):
    (tmp_path / "c.py").write_text("import sys\ndef f(row):\n    print('noise')\n    return eval(row['output'])\n")
    cases = {
        "True": (5, None, None),
        "False": (1, None, "f returned False."),
        "2.5, 'Thin.'": (2.5, None, "Thin."),
        "row['My Note'] is None and row.get('my_note', 3)": (3, None, "f returned 3."),
        "'n/a'": (None, "n/a", None),
        "6": (None, "off scale", "f returned 6. That is off the instrument's `scale`."),
        "float('nan')": (None, "off scale", "f returned nan. That is off the instrument's `scale`."),
        "None": (None, "error", "f returned None. Return True, False or a score."),
        "'False'": (None, "error", "f returned 'False'. Return True, False or a score."),
        "row['nope']": (None, "error", "KeyError: 'nope' (c.py, line 4)"),
        "sys.exit(3)": (None, "error", "SystemExit: 3 (c.py, line 4)"),
        "int(__file__)": (None, "error", "ValueError: invalid literal for int() with base 10: 'c.py' (c.py, line 4)"),
    }
    notes = {"My Note": ["a"] + [None] * (len(cases) - 1)}
    found = checked(list(cases), {"own": {"python": f"{tmp_path}/c.py:f"}}, notes, scale=[1, 5])["own"]
    assert list(zip(found["score"], found["cause"], found["rationale"], strict=True)) == list(cases.values())
    assert "noise" not in capfd.readouterr().out


@pytest.mark.parametrize(
    ("check", "file", "message"),
    [
        ({"regex": "(?<!a)b"}, "", "instruments.checks.checks.it.regex: RE2 cannot take .* look-behind"),
        ({"regex": "a{,3}"}, "", "Write {0,3}"),
        ({"regex": "\bword"}, "", "single quotes"),
        ({"contains": "a", "regex": "b"}, "", "exactly one of: equals"),
        ({"contians": "a"}, "", "Did you mean 'contains'"),
        ({"contains": ["a"]}, "", "it.contains: Input should be a valid string"),
        ({"json": False}, "", "give true, or the path"),
        ({"json": True, "ignore_case": True}, "", "does not take ignore_case"),
        ({"equals": "expceted"}, "", "further columns are: expected"),
        ({"contains": "expected"}, "", "could mean the text 'expected', or the column"),
        ({"json": "absent.json"}, "", "absent.json does not exist"),
        ({"json": "c.py"}, "type: object", "c.py is not valid JSON .*line 1"),
        ({"json": "c.py"}, '{"pattern": "(?=a)"}', "look-ahead"),
        ({"json": "c.py"}, '{"$ref": "urn:example:other"}', "may only point inside this file"),
        ({"python": "c.py"}, "", "give a file and a function"),
        ({"python": "c.py:f"}, "def f(:", "f cannot be loaded from c.py: SyntaxError"),
        ({"python": "c.py:f"}, "", "has no attribute 'f'"),
        ({"python": "c.py:f"}, "import os\nf = lambda row: os._exit(0)", "ended with the code 0 while f was on item"),
        ({"python": "c.py:f", "timeout": 1}, "import time\nf = lambda row: time.sleep(9)", "over 1 s on item 'i0'"),
    ],
)
def test_a_faulty_check_is_explained(project, check, file, message):
    (project.dir / "c.py").write_text(file)
    configure(project, outputs("v1", range(3), expected=str), {"it": check})
    with pytest.raises(InputError, match=message):
        project.evaluate()


def test_a_changed_column_check_or_schema_changes_the_number(project):
    def rows(right):
        return outputs("v1", range(20), output=str, expected=lambda n: n if n < right else -1)

    assert mean(configure(project, rows(10), {"it": {"equals": "expected"}})) == 0.5
    assert mean(configure(project, rows(15), {"it": {"equals": "expected"}})) == 0.75
    assert mean(configure(project, rows(15), {"it": {"not_equals": "expected"}})) == 0.25
    for most, share in ((1, 0.1), (3, 0.2)):
        (project.dir / "s.json").write_text(json.dumps({"maximum": most}))
        assert mean(configure(project, rows(15), {"it": {"json": "s.json"}})) == share


def test_an_edit_to_a_check_or_to_what_it_reads_is_seen_despite_old_bytecode(project):
    def edit(name, text):
        """The size and the time stay the same, which is all that Python's bytecode goes by."""
        (path := project.dir / name).write_text(text)
        os.utime(path, (1e9, 1e9))

    (project.dir / "lib").mkdir()
    source = "from lib import a\nf = lambda row: int(row['output']) < 1 + a.N + int(open('n.txt').read())"
    files = {"c.py": source, "lib/a.py": "from .b import N", "lib/b.py": "N = 1", "n.txt": "0"}
    for name, text in files.items():
        edit(name, text)
    for name in ("c.py", "lib/b.py"):
        py_compile.compile(project.dir / name)
    configure(project, outputs("v1", range(20), output=str), {"it": {"python": "c.py:f", "files": "n.txt"}})
    assert mean(project) == 0.1
    for name, text, share in (
        ("c.py", source.replace("1 +", "3 +"), 0.2),
        ("lib/b.py", "N = 3", 0.3),
        ("n.txt", "2", 0.4),
    ):
        edit(name, text)
        assert mean(project) == share


def test_only_a_run_starts_a_check_and_the_page_calls_it_no_judge(project):
    ran, source = project.dir / "ran", "open('ran', 'w').close()\nf = lambda row: row['system'] == 'v2'\n"
    (project.dir / "c.py").write_text(source)
    rows = [row for s in ("v1", "v2") for row in outputs(s, range(40), expected=str, private=str, output=str)]
    rows[0]["expected"] = "Corrected since."
    configure(
        project,
        rows,
        {"own": {"python": "c.py:f"}, "exact": {"equals": "expected"}},
        systems={"v2": {"family": "openai"}},
        comparisons={"c": {"a": "v2", "b": "v1", "instrument": "checks"}},
        gates={"better": {"comparison": "c", "non_inferior": 0.03, "accept": ["mixed_graders"]}}
        | {"exact": {"system": "v2", "instrument": "checks", "criterion": "exact", "at_least": 0.8}},
    )
    assert project.evaluate()["withheld_because"] == []
    assert not re.findall(r"(?<!No )\bjudge", page_text(project), re.IGNORECASE)
    assert "On 1 item, the two sides were checked against different values of the column expected" in page_text(project)
    with zipfile.ZipFile(project.reports / "bundle.zip") as bundle:
        assert "frozen/demo/c.py" in json.loads(bundle.read("lineage.json"))["checks/checks"]["sources"]
        with bundle.open("tables/outputs/frozen.parquet") as table:
            assert [name for name, _ in pd.read_parquet(table).extra[0]] == ["expected"]
    ran.unlink()
    (project.dir / "c.py").write_text(source + "# Edited.")
    assert project.cli("verify", project.reports / "bundle.zip").exit_code == 0
    assert "c.py changed" in project.cli("explain", "demo", "c").output
    assert project.cli("sql", "FROM ratings").exit_code == 0
    assert project.cli("run", "--dry-run").exit_code == 0
    assert not ea.open_project(project.root).results("demo").released
    assert not ran.exists()


def test_checks_are_not_judges(project):
    instruments = code({"it": {"contains": "1"}}) | {"people": {"kind": "human", "ratings": "ratings.csv"}}
    project.suite(outputs("v1", range(20)), ratings("v1", passes(10, 20)), instruments=instruments)
    assert list(project.evaluate()["agreement"]) == ["people"]
    for settings in (
        {"ladder": {"system": "v1", "rungs": ["checks", "people"]}},
        {"gates": {"g": {"agreement": "checks", "at_least": 0.5}}},
        {"instruments": instruments | {"both": {"panel": ["checks", "people"]}}},
    ):
        project.configure(**{"instruments": instruments} | settings)
        with pytest.raises(EvalAssetsError, match="judges or people, and 'checks' is neither"):
            project_at(project.root).suite("demo")


def test_a_reference_that_was_corrected_for_one_system_alone_blocks_the_gate(project):
    rows = [
        row
        for system, expected in (("v1", "wrong"), ("v2", "Paris"))
        for row in outputs(system, range(30), output=lambda _: "Paris", expected=lambda _, text=expected: text)
    ]
    configure(
        project,
        rows,
        {"exact": {"equals": "expected"}},
        comparisons={"c": {"a": "v2", "b": "v1", "instrument": "checks"}},
        gates={"better": {"comparison": "c", "superior": True}},
    )
    gate = project.evaluate()["gates"]["better"]
    assert gate["status"] == "blocked" and "On 30 items" in gate["reason"]


def test_each_run_tries_again_the_outputs_on_which_a_check_raised_and_no_others(project):
    (project.dir / "c.py").write_text(
        "import os\n"
        "def f(row):\n"
        "    print(row['output'], file=open('calls', 'a'))\n"
        "    return int(row['output']) < 17 or os.stat('service') and False\n"
    )
    configure(project, outputs("v1", range(20), output=str), {"it": {"python": "c.py:f"}, "also": {"regex": "."}})

    def run():
        (calls := project.dir / "calls").write_text("")
        score = json.loads(project.cli("run", "--json").stdout)["suites"]["demo"]["scores"]["v1"]["checks"]
        return len(calls.read_text().split()), score["missing"], score["estimate"]

    assert run()[:2] == (20, 3)
    assert run()[:2] == (3, 3)
    (project.dir / "service").touch()
    assert [run(), run()] == [(3, 0, 0.85), (0, 0, 0.85)]
