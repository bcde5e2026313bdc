"""The names that programs rely on: keys of `run --json`, asset keys, and the views' columns.

interface.json lists them. Names may be added, and none may go. `python tests/test_interface.py` writes it again.
"""

import json
import tempfile
from pathlib import Path

from support.examples import example
from support.judge_server import JudgeServer
from support.walks import Walk

from eval_assets import build_definitions

SNAPSHOT = Path(__file__).with_name("interface.json")
# Under these keys come the user's own names, to this depth.
NAMED = {"scores": 2, "slices": 2, "against": 1, "rungs": 1, "criteria": 1, "judges": 1, "distances": 1, "p_values": 1}
NAMED |= dict.fromkeys(("gates", "comparisons", "corrected", "agreement", "leaderboard", "drift", "alpha_levels"), 1)
NAMED |= {"changes": 1, "quantiles": 1}


def _names(path, key):
    return 1 if (path, key) == ("json.releases[]", "scores") else NAMED.get(key, 0)


def shapes(value, path="", names=0):
    """Each object's place, with its keys."""
    if isinstance(value, list):
        for part in value:
            yield from shapes(part, f"{path}[]")
    elif isinstance(value, dict):
        if not names:
            yield path, set(value)
        for key, part in value.items():
            yield from shapes(part, f"{path}.{'*' if names else key}", names - 1 if names else _names(path, key))


def interface(folder):
    with JudgeServer() as server:
        walk = Walk(folder, server, 0)
        walk.toggle("gates.good.criterion")
        summaries = json.loads(walk.project.cli("run", "--json", "--rejudge").stdout)["suites"]
    summaries |= {name: example(walk.root, name).evaluate() for name in ("assistant", "support", "translation")}
    found = {}
    for path, keys in (shape for summary in summaries.values() for shape in shapes(summary, "json")):
        found.setdefault(path, set()).update(keys)
    for key in build_definitions(walk.root).resolve_asset_graph().get_all_asset_keys():
        found.setdefault(f"assets of {key.path[0]}", set()).add("/".join(key.path[1:]))
    for view, column in walk.project.query("SELECT table_name, column_name FROM information_schema.columns"):
        found.setdefault(f"view {view}", set()).add(column)
    return found


def test_no_name_has_gone(tmp_path):
    found = interface(tmp_path)
    gone = {
        place: set(names.split()) - found.get(place, set()) for place, names in json.loads(SNAPSHOT.read_text()).items()
    }
    assert {place: names for place, names in gone.items() if names} == {}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        lines = {place: " ".join(sorted(names)) for place, names in sorted(interface(Path(scratch)).items())}
    SNAPSHOT.write_text(json.dumps(lines, indent=1) + "\n")
