"""The ladder's asset: the steps between its rungs, which sum to the gap."""

from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from eval_assets import sql, stats
from eval_assets.engine import CheckSpec, Inputs, Need, Node, Product, settings
from eval_assets.readers.ratings import UNNAMED_RATER
from eval_assets.scoring.grid import load_grid
from eval_assets.scoring.measure import TIE, Finding, Measurer, blocked, is_established, measuring_settings
from eval_assets.stages.agreement import AGREEMENT
from eval_assets.stages.design import LADDER_DESIGN
from eval_assets.stages.frozen import FROZEN
from eval_assets.stages.interval import has_interval, interval_check
from eval_assets.stages.items import items_needs
from eval_assets.stages.ladder.changes import changes
from eval_assets.stages.ladder.closer import compare_judges
from eval_assets.stages.ladder.family import family_effect
from eval_assets.stages.ladder.flips import flips_query, load_pairs
from eval_assets.stages.ladder.markers import form_markers
from eval_assets.stages.ladder.reference import REFERENCE_CHECK, attach_references
from eval_assets.stages.ratings import ratings_assets
from eval_assets.store.store import Rows
from eval_assets.suite import Ladder, Suite, SuiteConfig

LADDER = "decomposition"


def ladder_node(suite: Suite, ladder: Ladder) -> Node:
    config = suite.config
    systems = [ladder.system, *([ladder.control] if ladder.control else [])]
    labels = [
        asset for rung in ladder.rungs if config.kind(rung) == "human" for asset in ratings_assets(config, [rung])
    ]
    return Node(
        LADDER,
        f"Why {ladder.rungs[0]} and {ladder.rungs[-1]} score {ladder.system} differently, one change at a time.",
        partial(_compute, config, ladder),
        settings(
            ladder=ladder,
            families=[config.system_family(s) for s in systems],
            **measuring_settings(config, ladder.rungs),
        ),
        [
            Need(FROZEN, (ladder.system,)),
            *(
                Need(asset, tuple(systems) if asset in labels else (ladder.system,))
                for asset in ratings_assets(config, ladder.rungs)
            ),
            *items_needs(config, systems),
            *([Need(LADDER_DESIGN)] if ladder.control else []),
            Need(AGREEMENT),
        ],
        checks=[interval_check(), CheckSpec(REFERENCE_CHECK, "People agree well enough to measure a judge by.")],
    )


def _compute(config: SuiteConfig, ladder: Ladder, inputs: Inputs) -> Product:
    # The rungs are compared on the very same outputs, also where people labelled only some.
    inputs.con.execute(
        f"""CREATE TEMP TABLE common AS SELECT item_id FROM {inputs.table("items")}
            WHERE system = {sql.literal(ladder.system)} AND covered
                AND list_contains({sql.literals(ladder.rungs)}, instrument)
            GROUP BY 1 HAVING count(*) = {len(ladder.rungs)}"""
    )
    common = f"system <> {sql.literal(ladder.system)} OR item_id IN (FROM common)"
    raters = {rung: _raters(config, ladder.system, rung, inputs) for rung in ladder.rungs}
    result = {"system": ladder.system, **_decompose(config, ladder, ladder.rungs, None, common, inputs)}
    steps = result["steps"]
    for step in steps:
        step["changes"] = changes(config, step["from"], step["to"], raters)
        step["confounded"] = len(step["changes"]) > 1
        if "judge" in step["changes"] and step["status"] == "ok":
            step["against_people"] = compare_judges(config, ladder, step, common, inputs)
    result["criteria"] = {
        criterion: _decompose(config, ladder, rungs, criterion, common, inputs)
        for criterion, rungs in _rungs_by_criterion(config, ladder).items()
    }
    result["family_effect"] = family_effect(config, ladder, steps, common, inputs)
    result["sampling_effect"] = _sampling_effect(config, ladder, common, inputs)
    flips: Rows = []
    if result["gap"]["status"] == "ok":
        load_pairs(ladder, inputs)
        flips = flips_query(config, ladder, inputs)
        for step, markers in zip(steps, form_markers(config, ladder, inputs), strict=True):
            step["markers"] = markers
    reference = attach_references(config, result, inputs.results[AGREEMENT][AGREEMENT])
    weakest = weakest_part(result)
    markers = [{"from": s["from"], "to": s["to"], **marker} for s in steps for marker in s.get("markers", ())]
    return Product(
        {"ladder": _rows(result), "markers": markers, "flips": flips},
        result,
        [has_interval(weakest), reference],
        weakest["reason"],
    )


def weakest_part(ladder: dict[str, Any]) -> Finding:
    """The first part that is blocked, which blocks the whole ladder; otherwise the gap."""
    parts: list[Finding] = [ladder["gap"], *ladder["steps"], ladder["family_effect"]]
    return next((part for part in parts if part and part["status"] != "ok"), parts[0])


def _raters(config: SuiteConfig, system: str, rung: str, inputs: Inputs) -> set[str]:
    ratings = inputs.table("ratings", *ratings_assets(config, [rung]))
    rows = inputs.rows(f"SELECT DISTINCT rater FROM {ratings} WHERE system = {sql.literal(system)}")
    return {row["rater"] for row in rows} - {UNNAMED_RATER}


def _rungs_by_criterion(config: SuiteConfig, ladder: Ladder) -> dict[str, list[str]]:
    """For each criterion, the rungs that score it on one scale."""
    asked: dict[str, list[str]] = {}
    for rung in (rung for rung in ladder.rungs if config.lead(rung).question == "criteria"):
        for name, criterion in config.grading(rung).criteria.items():
            if name not in asked or config.grading(asked[name][0]).scale_of(name) == criterion.scale:
                asked.setdefault(name, []).append(rung)
    return {name: rungs for name, rungs in asked.items() if len(rungs) > 1}


def _decompose(
    config: SuiteConfig, ladder: Ladder, rungs: list[str], criterion: str | None, common: str, inputs: Inputs
) -> dict[str, Any]:
    cells = [(ladder.system, rung) for rung in rungs]
    grid = load_grid(
        inputs.con, inputs.table("items"), config, cells, criterion=criterion, only=common, same_outputs=True
    )
    measurer = Measurer(config, grid, drop=ladder.missing == "drop")
    scores = np.array([grid.columns[cell].score for cell in cells])
    scores = scores[:, measurer.meant(cells) & ~np.isnan(scores).any(axis=0)]

    def measure(weights: dict[str, float]) -> Finding:
        if not config.share_scale(rungs, criterion):
            return blocked("The rungs are on different scales, so their differences mean nothing. Put them on one.")
        # Every step uses the items that are complete on all rungs, so that the steps sum to the gap.
        return measurer.paired({(system, rung): weights.get(rung, 0) for system, rung in cells})

    def step(upper: str, lower: str) -> Finding:
        finding = measure({upper: 1, lower: -1})
        shift = scores[rungs.index(upper)] - scores[rungs.index(lower)]
        return {
            "from": upper,
            "to": lower,
            "down": int((shift > TIE).sum()),
            "up": int((shift < -TIE).sum()),
            **finding,
            "established": is_established(finding),
            **_more_items(finding),
        }

    result = {"gap": step(rungs[0], rungs[-1]), "steps": [step(*pair) for pair in pairwise(rungs)]}
    return result if criterion else {"rungs": {rung: measure({rung: 1}) for rung in rungs}, **result}


def _more_items(finding: Finding) -> Finding:
    more = stats.more_items(stats.Interval.from_dict(finding), 0)
    if not more or not more.likely:
        return {"more_items": None}
    return {"more_items": more.likely, "more_items_range": [more.fewest, more.most]}


def _sampling_effect(config: SuiteConfig, ladder: Ladder, common: str, inputs: Inputs) -> Finding | None:
    """The judge's score of the whole suite minus its score of a targeted sample: the gap that choosing it made."""
    cell = ladder.system, ladder.rungs[0]
    if config.sampling(cell[1]) or all(config.sampling(rung) != "targeted" for rung in ladder.rungs):
        return None
    whole = load_grid(inputs.con, inputs.table("items"), config, [cell])
    chosen = load_grid(inputs.con, inputs.table("items"), config, [cell], only=common)
    masks = [whole.columns[cell].due, chosen.columns[cell].due]
    return Measurer(config, whole, drop=ladder.missing == "drop").of_sides([{cell: 1}, {cell: -1}], masks=masks)


def _rows(result: dict[str, Any]) -> list[dict[str, Any]]:
    rows = []
    for criterion, part in [(None, result), *result["criteria"].items()]:
        rows += [{"kind": "gap", "criterion": criterion, **part["gap"]}]
        rows += [{"kind": "step", "criterion": criterion, **step} for step in part["steps"]]
    family = result["family_effect"]
    effects = {"family_effect": family}
    for kind, key in (("matched_family_effect", "matched"), ("matched_other_judge", "other_matched")):
        found = family and family[key]
        effects[kind] = found and {"from": found["judge"], "to": found["people"], **found}
    effects["sampling_effect"] = result["sampling_effect"]
    return rows + [{"kind": kind, **finding} for kind, finding in effects.items() if finding]
