"""How ratings become scores: criteria per rater, then raters per output, then a panel's members."""

import math

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.suite import Grading, Scale

MEAN_DECIMALS = 12
_NA = sql.literal(Cause.NOT_APPLICABLE)


def exact_mean(expression: str, scale: Scale) -> str:
    """A mean summed in integers, so that neither row order nor threads move its last digit."""
    if scale.is_measure:
        # No unit of integers fits values of every size, so these are summed in sorted order.
        return f"list_avg(list_sort(list({expression})))"
    unit = 2.0 ** (52 - math.ceil(math.log2(max(abs(scale.low), abs(scale.high)))))
    return f"round(avg((({expression}) * {unit:.17e})::BIGINT) / {unit:.17e}, {MEAN_DECIMALS})"


def _on_common_scale(grading: Grading) -> str:
    """A criterion with its own scale is stretched onto the rubric's, so that each weighs the same in the mean."""
    whole = grading.scale
    cases = [
        f"WHEN {sql.literal(name)} THEN {whole.low} + "
        f"(score - {c.scale.low}) * {whole.high - whole.low} / {c.scale.high - c.scale.low}"
        for name, c in grading.criteria.items()
        if c.scale.bounds != whole.bounds
    ]
    return f"CASE criterion {' '.join(cases)} ELSE score END" if cases else "score"


def rater_scores(ratings: str, grading: Grading) -> str:
    """A row per output and rater: `score` or `cause`; and for the i-th criterion by name, `c{i}` and `na{i}`."""
    finished = f"count(score) + count(*) FILTER (cause = {_NA}) = {len(grading.criteria)}"
    if grading.combine == "all":
        score = f"CASE WHEN min(score) = 0 OR {finished} THEN min(score) END"
    elif grading.combine == "any":
        score = f"CASE WHEN max(score) = 1 OR {finished} THEN max(score) END"
    else:
        score = f"CASE WHEN {finished} THEN {exact_mean(_on_common_scale(grading), grading.scale)} END"
    criteria = ", ".join(
        f"max(CASE WHEN criterion = {name} THEN score END) AS c{i}, "
        f"bool_or(criterion = {name} AND cause IS NOT DISTINCT FROM {_NA}) AS na{i}"
        for i, name in enumerate(map(sql.literal, sorted(grading.criteria)))
    )
    return f"""
        SELECT * EXCLUDE (combined, why), combined AS score, CASE WHEN combined IS NULL THEN why END AS cause FROM (
            SELECT system, item_id, rater, {criteria}, {score} AS combined, max(prompt_version) AS prompt_version,
                   coalesce(bool_or(cause = '{Cause.VANISHED}'), false) AS vanished,
                   CASE WHEN {finished} THEN {_NA} ELSE coalesce(max(nullif(cause, {_NA})), '{Cause.ABSENT}') END AS why
            FROM {ratings} GROUP BY system, item_id, rater)"""


def output_scores(raters: str, grading: Grading) -> str:
    """A row per output, scored by the raters who finished it. They cannot stand in for one who vanished."""

    def mean(column: str, scale: Scale) -> str:
        return f"CASE WHEN NOT bool_or(vanished) THEN {exact_mean(column, scale)} END"

    criteria = ", ".join(
        f"{mean(f'c{i}', c.scale)} AS c{i}, bool_or(na{i}) AND count(c{i}) = 0 AND NOT bool_or(vanished) AS na{i}"
        for i, (_, c) in enumerate(sorted(grading.criteria.items()))
    )
    return f"""
        SELECT system, item_id, {criteria}, {mean("score", grading.scale)} AS score,
               CASE WHEN bool_or(vanished) THEN '{Cause.VANISHED}' WHEN count(score) > 0 THEN NULL
                    WHEN bool_or(cause = {_NA}) THEN {_NA} ELSE max(cause) END AS cause,
               count(score) AS raters, count(nullif(cause, {_NA})) AS unfinished_raters,
               max(prompt_version) AS prompt_version
        FROM ({raters}) GROUP BY system, item_id"""


def panel_scores(members: str, size: int, grading: Grading, *, standing_in: bool = False) -> str:
    """A row per output, from its members' rows. Judges differ too much for one to stand in, even for an n/a.

    With `standing_in`, the others do stand in for an n/a, as they did in the bundles of format 1.
    """

    def mean_of_all(value: str, skipped: str, scale: Scale) -> str:
        excused = f"count(*) FILTER ({skipped})" if standing_in else "0"
        return f"CASE WHEN count({value}) + {excused} = {size} THEN {exact_mean(value, scale)} END"

    means = [mean_of_all(f"c{i}", f"na{i}", c.scale) for i, (_, c) in enumerate(sorted(grading.criteria.items()))]
    criteria = ", ".join(
        f"{mean} AS c{i}, {mean} IS NULL AND count(c{i}) + count(*) FILTER (na{i}) = {size} AS na{i}"
        for i, mean in enumerate(means)
    )
    score = mean_of_all("score", f"cause = {_NA}", grading.scale)
    return f"""
        SELECT system, item_id, {criteria}, {score} AS score,
               CASE WHEN {score} IS NULL THEN coalesce(max(nullif(cause, {_NA})), {_NA}) END AS cause,
               sum(raters) AS raters, sum(unfinished_raters) AS unfinished_raters,
               string_agg(DISTINCT prompt_version, ' ' ORDER BY prompt_version) AS prompt_version,
               bool_and(covered) AS covered, sum(lost_labels) AS lost_labels, min(risk_share) AS risk_share
        FROM ({members}) GROUP BY system, item_id"""
