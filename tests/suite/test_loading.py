import pytest

from eval_assets.errors import InputError
from eval_assets.release import project_at

BASE = """\
outputs: outputs.jsonl
rubric: {scale: pass_fail, criteria: [good]}
instruments:
  judge: {kind: model, ratings: ratings.csv}
"""
COMPARED = BASE + "comparisons:\n  ab: {a: a, b: b, instrument: judge}\n"


def load(project, text, encoding="utf-8"):
    (project.dir / "suite.yaml").write_text(text, encoding=encoding)
    return project_at(project.root).suite("demo").config


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE + "gatse: {}", "line 5: gatse: unknown key. Did you mean 'gates'"),
        (BASE + "  people: {kind: human, raitings: x.csv}", "line 5: instruments.people.raitings: unknown key"),
        (BASE + "  judge: {kind: human}", "line 5: .*'judge' is given twice"),
        (BASE.replace("judge: {", "judge:\u00a0{") + "  x: y\n z", "no-break spaces"),
        (BASE + "gates: [", "not valid YAML"),
        ("", "outputs: this key is required"),
        (BASE.replace("pass_fail", "[5, 1]"), "line 2: rubric.scale: a scale is"),
        (BASE + "comparisons:\n  ab: {a: a, b: b, instrument: jduge}", "line 6: .*Did you mean 'judge'"),
        (COMPARED + "gates:\n  g: {comparison: ab}", "exactly one of: non_inferior, superior"),
        (COMPARED + "gates:\n  g: {comparison: ab, non_inferior: 3}", "spans the whole scale"),
        (COMPARED + "gates:\n  g: {comparison: ab, non_inferior: -0.1}", "greater than or equal to 0"),
        (COMPARED + "gates:\n  g: {comparison: ab, superior: false}", "superior"),
        (BASE + "gates:\n  g: {system: a, instrument: judge, at_most: 80}", "outside 0 to 1"),
        (BASE + "  live: {kind: model, resource: r, model: m}", "needs the text of 'good'"),
        (BASE + "  two: {kind: human, rubric: {scale: [1, 5]}}\n  both: {panel: [judge, two]}", "same scales"),
        (BASE + "nightly: {timezone: Mars/Base}", "not a time zone"),
        (BASE.replace("pass_fail", "[0, 1e200]"), "within a billion"),
        (BASE + "corrected:\n  c: {system: a, judge: judge, labels: judge}", "`labels` people"),
    ],
)
def test_a_mistake_is_named_with_its_line(project, text, message):
    with pytest.raises(InputError, match=message):
        load(project, text)


def test_names_that_look_like_numbers_or_booleans_stay_text(project):
    config = load(project, BASE + "comparisons:\n  no: {a: 1.10, b: 007, instrument: judge}")
    assert (config.comparisons["no"].a, config.comparisons["no"].b) == ("1.10", "007")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(project, encoding):
    assert load(project, COMPARED.replace("\n", "\r\n"), encoding) == load(project, COMPARED)


def test_a_key_pasted_in_place_of_its_name_is_refused_and_not_repeated(project):
    (project.root / "resources").mkdir()
    (project.root / "resources" / "r.yaml").write_text("protocol: openai\napi_key_env: sk-secret-123")
    with pytest.raises(InputError, match="never the key") as error:
        project_at(project.root).resource("r")
    assert "secret" not in str(error.value)


@pytest.mark.parametrize("value", ["!!float 95%", "!!int many", "!!bool perhaps", "!!timestamp soon", "!what 1"])
def test_a_bad_yaml_tag_is_named_with_its_line(project, value):
    (project.dir / "suite.yaml").write_text(f"outputs: outputs.csv\nconfidence: {value}\n")
    result = project.cli("freeze", "demo")
    assert (result.exit_code, "line 2" in result.stderr) == (2, True)


@pytest.mark.parametrize("name", ["suite.yml", "Suite.yaml", "suite.yaml.txt", "frozen.lock"])
def test_a_suite_whose_file_is_misnamed_or_lost_is_not_passed_over(project, name):
    (project.dir / name).write_text("outputs: outputs.csv\n")
    result = project.cli("run")
    assert (result.exit_code, "frozen/demo/suite.yaml does not exist" in result.stderr) == (2, True)
