"""Exploratory: how the outputs that a step marks down differ in form from the others."""

from typing import Any

import numpy as np

from eval_assets import sql, stats
from eval_assets.analyses.ladder.model import Ladder, Marker, Phrase
from eval_assets.conversations import derived, graded_turns, with_replies
from eval_assets.dataset.frozen import OUTPUTS
from eval_assets.engine import Inputs
from eval_assets.scoring.finding import as_finding
from eval_assets.suite import Scoring

OPENING_WORDS = 25
PHRASES_SHOWN = 3
# This many outputs of each group are looked at, chosen by hash, so that the cost has a ceiling.
SAMPLE = 1000
_WORDS = r"regexp_extract_all(lower({}), '[\p{{L}}\p{{N}}'']+')"


def form_markers(config: Scoring, ladder: Ladder, pairs: str, step: int, inputs: Inputs) -> list[Phrase | Marker]:
    """The markers of one step's fallen outputs against the rest. `pairs` is from `load_pairs`."""
    worse = "down" if config.grading(ladder.rungs[0]).better == "higher" else "up"
    sample = sql.keep(
        inputs.con,
        f"""SELECT fell, input, output FROM {inputs.table(OUTPUTS)} JOIN (
                SELECT item_id, direction IS NOT DISTINCT FROM '{worse}' AS fell FROM {pairs} WHERE step = {step}
                QUALIFY row_number() OVER (PARTITION BY fell ORDER BY item_hash, item_id) <= {SAMPLE}
            ) USING (item_id)""",
    )
    question = f"coalesce({derived(inputs.con, sample, 'input', _last_question) or 'NULL'}, input)"
    forms = sql.keep(
        inputs.con,
        rf"""SELECT fell, {_WORDS.format("reply")} AS words, len(words) AS length,
                    regexp_matches(reply, '(?m)^\s*([-*•]|\d+[.)])\s+\S') AS has_list,
                    list_distinct(list_filter({_WORDS.format("question")}, lambda word: len(word) > 3)) AS asked,
                    coalesce(len(list_intersect(asked, words[:{OPENING_WORDS}]))
                             >= greatest(len(asked) * 0.6, 2), false) AS restates
             FROM (SELECT *, {question} AS question FROM {with_replies(inputs.con, sample)})""",
    )
    arrays = inputs.con.execute(f"SELECT fell, length, has_list, restates FROM {forms}").fetchnumpy()
    fell = np.asarray(arrays["fell"], dtype=bool)
    if fell.all() or not fell.any():
        return []

    def marker(name: str, values: Any) -> Marker:
        values = np.asarray(values, dtype=float)
        scale = 0, max(float(values.max()), 1)
        interval = stats.independent_interval(values[fell], values[~fell], scale=scale, confidence=config.confidence)
        flipped, others = float(values[fell].mean()), float(values[~fell].mean())
        return Marker(**as_finding(interval).core(), marker=name, flipped=flipped, others=others)

    return [
        marker("length in words", arrays["length"]),
        marker("has a list", arrays["has_list"]),
        marker("restates the question", arrays["restates"]),
        *(Phrase(marker=f'says "{row.pop("phrase")}"', **row) for row in _shared_phrases(forms, inputs)),
    ]


def _last_question(text: str) -> str | None:
    """What the user said last. None for a text that is no conversation."""
    turns = graded_turns(text)
    return None if turns is None else next((turn.text for turn in reversed(turns) if turn.role == "user"), "")


def _shared_phrases(forms: str, inputs: Inputs) -> list[dict[str, Any]]:
    """Three-word phrases that at least three fallen outputs share, and that are much rarer in the others."""
    found = inputs.rows(
        f"""WITH uses AS (
                SELECT fell, unnest(list_distinct(list_transform(
                    list_zip(words, words[2:], words[3:], true), lambda w: concat_ws(' ', w[1], w[2], w[3])))) AS phrase
                FROM {forms}),
            sizes AS (SELECT count(*) FILTER (fell) AS fallen, count(*) FILTER (NOT fell) AS rest FROM {forms})
            SELECT phrase, count(*) FILTER (fell) / fallen AS flipped, count(*) FILTER (NOT fell) / rest AS others
            FROM uses, sizes GROUP BY phrase, fallen, rest
            HAVING count(*) FILTER (fell) >= 3 AND flipped - others >= 0.25
            ORDER BY flipped - others DESC, phrase LIMIT 50"""
    )
    distinct: list[dict[str, Any]] = []
    for row in found:
        # Neighbouring pieces of one longer phrase say nothing new.
        if all(not set(row["phrase"].split()) & set(kept["phrase"].split()) for kept in distinct):
            distinct.append(row)
    return distinct[:PHRASES_SHOWN]
