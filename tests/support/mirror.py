"""Compares what Dagster shows of a suite with the store's own files."""

import json
import re
from pathlib import Path

import dagster as dg

from eval_assets.defs.loading import load_graphs
from eval_assets.release import Config
from eval_assets.suite import Project


def _plain(name):
    return re.sub(r"[^A-Za-z0-9_]+", "_", name).strip("_")


def _key(suite, asset):
    return dg.AssetKey([_plain(part) for part in [suite, *asset.split("/", 1)]])


def _stored(root, suite):
    """The suite's current records, by asset key."""
    states = (json.loads(path.read_bytes() or "{}") for path in root.glob("store/current/*.json"))
    versions = next((set(state["versions"].values()) for state in states if state.get("suite") == suite), set())
    records = (json.loads(path.read_bytes()) for path in root.glob("store/records/*.json") if path.stem in versions)
    return {_key(suite, record["asset"]): record for record in records}


def _checks(root, suite):
    """Those that the definitions would declare, which are all that Dagster shows."""
    graphs = load_graphs(Project(root, Config), suite)
    places = (item for graph in graphs for item in graph.places.items())
    return [(key, check.name) for key, place in places for check in place.checks]


def _false_claims(root, suite, materialization, record):
    shown = {key: entry.value for key, entry in materialization.metadata.items()}
    if materialization.asset_key.path[1] == "report":
        yield from (
            f"names {value}" for value in shown.values() if "report.html" in str(value) and not _released(root, suite)
        )
    elif not record or record["blocked"]:
        if claims := sorted(set(shown) - {"status"}):
            yield f"shows {', '.join(claims)}, but is {'blocked' if record else 'not current'}"
    elif materialization.tags["dagster/data_version"] != record["content_hash"]:
        yield f"has the data version {materialization.tags['dagster/data_version']}, not that of the store"
    else:
        result = record["result"]
        for key in ("estimate", "low", "high"):
            if key in shown and abs(shown[key] - result[key]) > 1e-4:
                yield f"shows {key} {shown[key]}, not {result[key]}"
        if record["version"] not in shown.get("sql", record["version"]):
            yield "shows a query for another version"
        unmet = [gate for gate in result.get("gates", {}).values() if gate["status"] != "pass"]
        if shown.get("decision") == "release" and (unmet or result["obstacles"]):
            yield "shows the decision to release"


def _released(root, suite):
    return (root / "reports" / suite / "report.html").exists()


def dagster_disagreements(project, suite_name, instance):
    """Each latest materialization or check of the suite that says otherwise than the store.

    `project` is a folder, or has one as `root`. Names that differ only in punctuation are not told apart.
    """
    root = project if isinstance(project, Path) else Path(project.root)
    current = _stored(root, suite_name)
    keys = [key for key in instance.get_asset_keys(prefix=[_plain(suite_name)]) if key.path[1] != "file"]
    found = []
    for key in keys:
        if event := instance.get_latest_materialization_event(key):
            claims = _false_claims(root, suite_name, event.asset_materialization, current.get(key))
            found += [f"{key.to_user_string()} {claim}" for claim in claims]
    for key, name in _checks(root, suite_name):
        execution = instance.get_latest_asset_check_evaluation_record(dg.AssetCheckKey(key, name))
        passed = getattr(execution and execution.evaluation, "passed", None)
        stored = {check["name"]: check["passed"] for check in current[key]["checks"]} if key in current else {}
        if passed is None:
            continue
        expected = stored.get(name, name == "current" and key in current and not current[key]["blocked"])
        if passed != (expected and (name != "released" or _released(root, suite_name))):
            found.append(f"{key.to_user_string()}: the check {name} {'passes' if passed else 'fails'} in Dagster alone")
    return found
