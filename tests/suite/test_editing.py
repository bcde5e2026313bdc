import pytest

from eval_assets.errors import InputError
from eval_assets.release import Config
from eval_assets.suite import Project
from eval_assets.suite.editing import SuiteEditor

SUITE = """\
# Ours.
outputs:
- a.csv   # the first
rubric: {scale: [1, 5], criteria: [good]}
instruments:
    1.10: &people {kind: human}
    again: *people

# Releases wait for these.
gates:
description: |
  Two
  lines
"""


def edited(tmp_path, content, change):
    path = tmp_path / "frozen" / "s" / "suite.yaml"
    path.parent.mkdir(parents=True)
    path.write_bytes(content)
    editor = SuiteEditor(Project(tmp_path, Config), "s")
    change(editor)
    editor.save()
    return path.read_bytes()


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_additions_leave_every_other_byte_alone(tmp_path, encoding, newline):
    def change(editor):
        editor.append(["outputs"], "b.csv")
        editor.set(["rubric", "better"], "lower")
        editor.set(["instruments", "a: b"], {"kind": "human"})
        editor.set(["gates", "g"], {"system": "x", "instrument": "again", "at_least": 2})
        editor.set(["systems", "x"], {})

    expected = (
        SUITE.replace("first\n", "first\n- b.csv\n")
        .replace("[good]}", "[good], better: lower}")
        .replace("*people\n", "*people\n    'a: b': {kind: human}\n")
        .replace("gates:", "gates: {g: {system: x, instrument: again, at_least: 2}}")
    ) + "systems:\n  x: {}\n"
    saved = edited(tmp_path, SUITE.replace("\n", newline).encode(encoding), change)
    assert saved == expected.replace("\n", newline).encode(encoding)


def test_a_value_that_an_anchor_shares_is_not_edited(tmp_path):
    with pytest.raises(InputError, match="anchor"):
        edited(tmp_path, SUITE.encode(), lambda editor: editor.set(["instruments", "again", "sampling"], "random"))


def test_an_edit_that_would_break_the_suite_is_not_saved(tmp_path):
    with pytest.raises(InputError, match="it is unchanged"):
        edited(tmp_path, SUITE.encode(), lambda editor: editor.set(["instruments", "x"], {"kind": "robot"}))
    assert (tmp_path / "frozen" / "s" / "suite.yaml").read_text() == SUITE
