"""Checks `upstream` in suite.yaml, since one key that Dagster refuses would stop every suite from loading."""

from collections.abc import Iterator, Sequence

import dagster as dg

from eval_assets.defs.graph import SuiteGraph
from eval_assets.defs.keys import SUITE_FILE
from eval_assets.errors import InputError
from eval_assets.suite import Suite
from eval_assets.suite.names import suggestion


def check_upstream(suite: Suite, group: str) -> None:
    if suite.config.upstream and (problems := list(_problems(suite, SuiteGraph.of(suite, group, None)))):
        file = suite.project.show(suite.dir / SUITE_FILE)
        raise InputError(*(f"{file}: upstream: {problem}" for problem in problems))


def _problems(suite: Suite, graph: SuiteGraph) -> Iterator[str]:
    own = {*graph.places, *map(graph.keys.of_file, graph.patterns)}
    accepted: list[dg.AssetKey] = []
    for name, files in suite.config.upstream.items():
        key = dg.AssetKey.from_user_string(name)
        if key in own:
            yield f"{name!r} is an asset of this suite. Name your own asset that writes its files."
        elif not (all(key.path) and _can_be_parents([*accepted, key])):
            yield f"Dagster cannot depend on {name!r}. Give the key as its catalog does, such as warehouse/answers."
        else:
            accepted.append(key)
        for file in (file for file in files or () if file not in graph.patterns):
            yield f"{name!r} writes {file!r}, which this suite does not name. {suggestion(file, graph.patterns)}"


def _can_be_parents(keys: Sequence[dg.AssetKey]) -> bool:
    try:
        dg.multi_asset(name="trial", specs=[dg.AssetSpec(["eval_assets", "trial"], deps=keys)])(lambda: None)
    except dg.DagsterInvalidDefinitionError:
        return False
    return True
