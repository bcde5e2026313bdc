"""The per-item table: a row for each output and instrument, with its score or the cause of its absence."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from eval_assets import sql
from eval_assets.engine import CheckSpec, Inputs, Need, Node, Product, settings
from eval_assets.errors import InputError
from eval_assets.scoring.graders import count_graders
from eval_assets.scoring.scores import NOT_APPLICABLE, output_scores, panel_scores, rater_scores
from eval_assets.stages.frozen import FROZEN
from eval_assets.stages.ratings import ratings_asset, ratings_assets
from eval_assets.store import Check
from eval_assets.suite import Suite, SuiteConfig
from eval_assets.suite.names import suggestion

OTHER_ITEMS = "other_systems"
Coverage = dict[str, dict[str, dict[str, Any]]]
# The largest bias, as a share of the scale, that uneven repeats may give a sample of single outputs.
TOLERATED_TILT = 0.01
COMPLETE = CheckSpec("complete", "Every output that an instrument was meant to rate has a score.")


def items_nodes(suite: Suite) -> list[Node]:
    """An asset for each system that suite.yaml names, and one for the rest, which are known only from the outputs."""
    config, named = suite.config, suite.config.named_systems()
    shared = {
        name: {"panel": i.panel, "grading": config.grading(name), "sampling": i.sampling, "size": i.sample_size}
        for name, i in config.instruments.items()
    }

    def node(name: str, description: str, system: str | None) -> Node:
        asked = sorted(instrument for s, instrument in config.asked() if s == system)
        return Node(
            name,
            description,
            partial(_compute, config, system),
            settings(
                instruments=shared, asked=asked, without=None if system else named, expected=_expected(config, system)
            ),
            [Need(asset, (system,) if system else None) for asset in [FROZEN, *ratings_assets(config)]],
            checks=[COMPLETE],
        )

    return [
        *(node(f"items/{system}", f"Each output of {system}, scored by each instrument.", system) for system in named),
        node(OTHER_ITEMS, "The per-item table of the systems that suite.yaml does not name.", None),
    ]


def items_needs(config: SuiteConfig, systems: Iterable[str] | None = None) -> list[Need]:
    """The per-item tables of `systems`, or of all."""
    if systems is None:
        return [*items_needs(config, config.named_systems()), Need(OTHER_ITEMS)]
    return [Need(f"items/{system}") for system in systems if not config.reported(system)]


def rated_cells(inputs: Inputs) -> list[tuple[str, str]]:
    """The (system, instrument) pairs that are meant to have scores, among the per-item tables of `inputs`."""
    coverage = (result["coverage"] for result in inputs.results.values() if "coverage" in result)
    return sorted((system, name) for systems in coverage for system, names in systems.items() for name in names)


def _compute(config: SuiteConfig, system: str | None, inputs: Inputs) -> Product:
    con = inputs.con
    mine = "true" if system else f"NOT list_contains({sql.literals(config.named_systems())}, system)"
    con.execute(
        f"""CREATE TEMP TABLE mine AS
            SELECT system, item_id, item_hash, cluster, output_hash, changed
            FROM {inputs.table("outputs")} WHERE {mine}"""
    )
    if system:
        _refuse_misspelt(config, system, inputs)
    parts = []
    for name in config.instruments:
        grading = config.grading(name)
        members = [_member_rows(config, member, name, system, mine, inputs) for member in config.members(name)]
        scored = members[0]
        if len(members) > 1:
            scored = panel_scores(" UNION ALL ".join(f"({rows})" for rows in members), len(members), grading)
        order = {c: i for i, c in enumerate(sorted(grading.criteria))}
        values = ", ".join(f"c{i}" for i in order.values())
        skipped = ", ".join(f"CASE WHEN na{i} THEN {sql.literal(c)} END" for c, i in order.items())
        parts.append(
            f"""SELECT mine.*, {sql.literal(name)} AS instrument, covered, score,
                       CASE WHEN covered THEN cause END AS cause,
                       map({sql.literals(order)}, [{values}]) AS criteria,
                       list_filter([{skipped}], lambda name: name IS NOT NULL) AS not_applicable,
                       raters, unfinished_raters, lost_labels, prompt_version
                FROM ({scored}) JOIN mine USING (system, item_id)"""
        )
    con.execute(f"CREATE TEMP TABLE items AS {' UNION ALL '.join(parts)}")
    coverage = _coverage(inputs)
    gaps = [
        f"{name} lacks {sum(row['missing'].values())} of {row['outputs']} outputs of {s} "
        f"({', '.join(f'{count} {cause}' for cause, count in row['missing'].items())})"
        for s, instruments in coverage.items()
        for name, row in instruments.items()
        if row["missing"]
    ]
    gaps += [
        f"{name} has lost {row['lost_labels']} outputs of {s} from its sample"
        for s, instruments in coverage.items()
        for name, row in instruments.items()
        if row["lost_labels"]
    ]
    message = (
        f"{'; '.join(gaps)}. Rate or restore them: past 5% an interval is blocked." if gaps else "No score is missing."
    )
    return Product(
        {"items": "FROM items", "graders": count_graders(f"(FROM {inputs.table('ratings')} WHERE {mine})")},
        {"coverage": coverage},
        [Check(name=COMPLETE.name, passed=not gaps, message=message)],
    )


def _expected(config: SuiteConfig, system: str | None) -> bool:
    return system in config.systems or bool(config.probe and config.probe.rewrite == system)


def _refuse_misspelt(config: SuiteConfig, system: str, inputs: Inputs) -> None:
    """A system that has lost its rows, or is yet to get them, is blocked later. One never heard of is a slip."""
    rows = f"SELECT (SELECT count(*) FROM mine) + (SELECT count(*) FROM {inputs.table('removed_outputs')})"
    if not _expected(config, system) and not sql.scalar(inputs.con, rows):
        known = inputs.records[FROZEN].result["systems"]
        raise InputError(
            f"suite.yaml names the system {system!r}, which is not in the outputs. {suggestion(system, known)}"
        )


def _member_rows(
    config: SuiteConfig, member: str, instrument: str, system: str | None, mine: str, inputs: Inputs
) -> str:
    """Every output, with the score that one instrument's own ratings give it, and whether it was meant to."""
    asset, grading = ratings_asset(config, member), config.grading(member)
    ratings = f"(FROM {inputs.table('ratings', asset)} WHERE {mine})"
    declared, asked = config.instruments[member], (system, instrument) in config.asked()
    covered, lost = "true" if asked else f"system IN (SELECT DISTINCT system FROM {ratings})", "0"
    if declared.sampling:
        covered = f"(system, item_id) IN (SELECT (system, item_id) FROM {inputs.table('samples', asset)})"
    if declared.sampling == "random":
        covered = _whole_items(covered)
    if declared.sample_size:
        found = "count(*) FILTER (covered) OVER (PARTITION BY system)"
        drawn = f"least({declared.sample_size}, count(*) OVER (PARTITION BY system))"
        lost = f"CASE WHEN {asked} OR {found} > 0 THEN greatest({drawn} - {found}, 0) ELSE 0 END"
    return f"""
        SELECT system, item_id, scores.* EXCLUDE (system, item_id) REPLACE (
                   CASE WHEN score IS NULL THEN coalesce(cause, 'absent') END AS cause,
                   coalesce(raters, 0) AS raters, coalesce(unfinished_raters, 0) AS unfinished_raters),
               covered, {lost} AS lost_labels
        FROM (SELECT system, item_id, {covered} AS covered FROM mine)
        LEFT JOIN ({output_scores(rater_scores(ratings, grading), grading)}) scores USING (system, item_id)"""


def _whole_items(sampled: str) -> str:
    """Drawing single outputs would favour the items with most repeats, so where those vary, whole items are due."""
    uneven = f"""
        SELECT system FROM (
            SELECT system, count(*) AS repeats, avg(count(*)) OVER (PARTITION BY system) AS usual
            FROM mine GROUP BY system, item_hash)
        GROUP BY 1 HAVING sum(abs(repeats - usual)) / 2 > {TOLERATED_TILT} * sum(repeats)"""
    touched = f"SELECT (system, item_hash) FROM mine WHERE {sampled} AND system IN ({uneven})"
    return f"({sampled} OR (system, item_hash) IN ({touched}))"


def _coverage(inputs: Inputs) -> Coverage:
    """System: instrument: how many outputs it was meant to rate, and the gaps among them."""
    coverage: Coverage = {}
    for row in inputs.rows(
        f"""SELECT system, instrument, count(*) AS outputs, count(score) AS scored,
                   count(*) FILTER (cause = {sql.literal(NOT_APPLICABLE)}) AS not_applicable,
                   coalesce(histogram(nullif(cause, {sql.literal(NOT_APPLICABLE)})), MAP {{}}) AS missing,
                   sum(unfinished_raters)::BIGINT AS unfinished_ratings,
                   max(lost_labels) AS lost_labels, min(raters) AS fewest_raters, max(raters) AS most_raters
            FROM items WHERE covered GROUP BY 1, 2 ORDER BY 1, 2"""
    ):
        coverage.setdefault(row.pop("system"), {})[row.pop("instrument")] = row
    return coverage
