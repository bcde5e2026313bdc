import pytest

from eval_assets.errors import InputError
from eval_assets.release.declared import Config
from eval_assets.suite.loading import parse_model
from eval_assets.suite.references import find_problems

RUBRIC = "rubric: {scale: pass_fail, criteria: {good: Is it good}}\n"


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{kind: model, ratings: r.csv, resorce: a}", "it.resorce: unknown key. Did you mean 'resource'?"),
        ("{kind: model, ratings: r.csv, batch: true}", "it: batch is for live judges. Remove it, or add `resource`."),
        ("{kind: model, resource: a, model: m, ratings: r.csv}", "it: ratings is for recorded ratings."),
        ("{kind: human, resource: a, model: m}", "it: an instrument with a `resource` needs `kind: model`"),
        ("{panel: [people], reading: own, family: x}", "it: a panel takes family, reading from its members."),
        ("{ratings: r.csv}", "it: add `kind: model` or `kind: human`."),
        ("", "it: add `kind: model` or `kind: human`."),
        ("{kind: robot}", "it.kind: Input should be 'model'"),
        ("{kind: [model]}", "it.kind: Input should be 'model'"),
        ("model", "it: give keys with values here"),
    ],
)
def test_a_key_of_another_kind_is_explained(entry, message):
    text = f"outputs: o.csv\n{RUBRIC}instruments:\n  people: {{kind: human}}\n  it: {entry}"
    with pytest.raises(InputError) as error:
        parse_model(text.encode(), "suite.yaml", Config, find_problems)
    assert f"line 5: instruments.{message}" in str(error.value)


def test_raters_need_a_rubric():
    with pytest.raises(InputError, match="line 1: rubric: this key is required"):
        parse_model(b"outputs: o.csv\ninstruments: {people: {kind: human}}", "suite.yaml", Config, find_problems)
