"""Reading a score as people write it."""

from collections.abc import Iterable

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.readers.limits import quoted
from eval_assets.readers.text import trimmed
from eval_assets.suite import Scale

PASS = ["pass", "passed", "p", "yes", "y", "true", "t", "ok", "correct", "good", "✓", "✔", "✔️", "✅", "👍"]
FAIL = ["fail", "failed", "f", "no", "n", "false", "not ok", "incorrect", "bad", "✗", "✘", "❌", "👎"]
# What Excel writes for TRUE and FALSE in German, French, Spanish, Italian, Portuguese and Dutch.
PASS += ["wahr", "vrai", "verdadero", "vero", "verdadeiro", "waar"]
FAIL += ["falsch", "faux", "falso", "onwaar"]
NOT_APPLICABLE = (Cause.NOT_APPLICABLE, "n.a.", "not applicable")
BLANK = ("nan", "na", "<na>", "#n/a", "null", "none")  # how R, pandas, Excel and databases write a gap
ROUNDING = 1e-6
"""How far past an end of its scale arithmetic in single precision may leave a score."""


def is_one_of(word: str, words: Iterable[str]) -> str:
    # DuckDB turns a long IN into a join, which runs for every row, even inside a CASE.
    return f"list_position({sql.literals(words)}, {word}) IS NOT NULL"


def score_of(cell: str, scale: Scale, plain: str) -> str:
    """SQL for the score that a cell stands for; NULL if it is not one on this scale. `plain` is its cast to DOUBLE."""
    word = f"lower({trimmed(cell)})"
    fits = "IN (0, 1)" if scale.pass_fail else f"BETWEEN {scale.low!r} AND {scale.high!r}"
    local = f"TRY_CAST(translate({word}, ',\u2212', '.-') AS DOUBLE)"
    cases = [f"WHEN {plain} {fits} THEN {plain} + 0.0"]  # the sum turns -0 into 0
    if scale.bounds == (0, 1):
        cases += [f"WHEN {cell} = 'pass' THEN 1 WHEN {cell} = 'fail' THEN 0"]
        cases += [f"WHEN {is_one_of(word, PASS)} THEN 1 WHEN {is_one_of(word, FAIL)} THEN 0"]
    if _has_thousands(scale):
        cases += [f"WHEN regexp_full_match({word}, '-?[1-9]\\d{{0,2}},\\d{{3}}') THEN NULL"]
    cases += [f"WHEN {local} {fits} THEN {local} + 0.0"]
    if not scale.pass_fail:
        cases += [f"WHEN abs({local} - {end!r}) <= {ROUNDING!r} THEN {end!r}::DOUBLE" for end in scale.bounds]
    return f"CASE {' '.join(cases)} END"


def gap_of(cell: str) -> str:
    """SQL for why a cell has no score: 'n/a' or 'blank'; NULL if it claims to have one."""
    word = f"lower({trimmed(cell)})"
    blank = f"{word} IS NULL OR {is_one_of(word, BLANK)}"
    skipped = is_one_of(word, NOT_APPLICABLE)
    return f"CASE WHEN {blank} THEN '{Cause.BLANK}' WHEN {skipped} THEN '{Cause.NOT_APPLICABLE}' END"


def parse_scores(
    con: sql.Connection, cells: Iterable[str | None], scale: Scale
) -> dict[str | None, float | str | None]:
    """What each cell stands for: a score, 'n/a' or 'blank'; None if it is none of these."""
    score = score_of("cell", scale, "TRY_CAST(cell AS DOUBLE)")
    query = f"SELECT cell, {score}, {gap_of('cell')} FROM unnest($1::VARCHAR[]) cells(cell)"
    return {cell: gap or score for cell, score, gap in con.execute(query, [list(set(cells))]).fetchall()}


def _has_thousands(scale: Scale) -> bool:
    return max(-scale.low, scale.high) >= 1000


def not_a_score(cell: str, criterion: str, scale: Scale) -> str:
    if scale.pass_fail:
        fix = "Write pass or fail (or yes/no, true/false, 1/0), n/a or nothing; or change the rubric's scale."
    elif "," in cell and _has_thousands(scale):
        fix = "Its comma may mark decimals or thousands: write it with a decimal point, or with neither."
    else:
        fix = "Write a number in that range, n/a or nothing; or change the rubric's scale."
    return f"the score {quoted(cell)} of {quoted(criterion)} is not on its scale, {scale}. {fix}"
