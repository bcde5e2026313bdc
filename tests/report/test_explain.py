import hashlib
import re

import pytest


def test_a_gate_is_traced_to_its_design_rows_and_source_files(released):
    result = released.cli("explain", "demo", "wins")
    digest = hashlib.sha256((released.dir / "ratings.csv").read_bytes()).hexdigest()[:32]
    assert result.exit_code == 0
    for fact in (
        "The comparison ab: new minus old",
        "0.4000, 95% interval",
        "Paired: new and old have the same 60 items.",
        "old by judge: 60 of 60 outputs scored",
        f"frozen/demo/ratings.csv (SHA-256 {digest})",
        "frozen/demo/outputs.jsonl",
    ):
        assert fact in result.stdout
    assert len(released.query(re.search("FROM items .*", result.stdout)[0])) == 120


@pytest.mark.parametrize(
    ("name", "source", "other"),
    [
        ("v2/own", "own.csv", "literal.csv"),
        ("good_enough", "overall.csv", "own.csv"),
        ("probe", "cross_family.csv", "own.csv"),
        ("agreement/literal", "literal.csv", "own.csv"),
        ("ladder", "overall.csv", "absent.csv"),
        ("design/v2_vs_rival", "outputs.jsonl", "own.csv"),
    ],
)
def test_a_number_names_only_the_files_that_it_rests_on(example, name, source, other):
    said = example.cli("explain", "support", name).stdout
    assert source in said
    assert other not in said


def test_a_number_whose_rows_are_gone_is_not_shown(released):
    (released.dir / "ratings.csv").unlink()
    result = released.cli("explain", "demo", "ab")
    assert result.exit_code == 1
    assert "ratings.csv does not exist" in result.stdout
    assert "0.4" not in result.stdout
    assert not (released.reports / "report.html").exists()


def test_a_misspelt_name_gets_a_suggestion(released):
    result = released.cli("explain", "demo", "wnis")
    assert result.exit_code == 2
    assert "Did you mean 'wins'?" in result.stderr
