"""Reading a score as people write it."""

from eval_assets import sql
from eval_assets.readers.limits import quoted
from eval_assets.suite import Scale

PASS = ("pass", "passed", "p", "yes", "y", "true", "t", "ok", "correct", "✓", "✔", "✔️", "✅", "👍")
FAIL = ("fail", "failed", "f", "no", "n", "false", "not ok", "incorrect", "✗", "✘", "❌", "👎")
# What Excel writes for TRUE and FALSE in German, French, Spanish, Italian, Portuguese and Dutch.
PASS += ("wahr", "vrai", "verdadero", "vero", "verdadeiro", "waar")  # type: ignore[assignment]
FAIL += ("falsch", "faux", "falso", "onwaar")  # type: ignore[assignment]
NOT_APPLICABLE = ("n/a", "n.a.", "not applicable")
BLANK = ("nan", "na", "<na>", "#n/a", "null", "none")  # how R, pandas, Excel and databases write a gap
CAUSES = ("absent", "refused", "truncated", "unparseable", "error")


def is_one_of(word: str, words: tuple[str, ...]) -> str:
    return f"{word} IN ({', '.join(map(sql.literal, words))})"


def score_of(word: str, scale: Scale) -> str:
    """SQL for the score that a trimmed, lower-case cell stands for; NULL if it is not one on this scale."""
    number = f"TRY_CAST(translate({word}, ',\u2212_', '.-?') AS DOUBLE)"
    fits = f"{number} IN (0, 1)" if scale.pass_fail else f"{number} BETWEEN {scale.low!r} AND {scale.high!r}"
    cases = [f"WHEN {fits} THEN {number} + 0.0"]
    if scale.bounds == (0, 1):
        cases += [f"WHEN {is_one_of(word, PASS)} THEN 1", f"WHEN {is_one_of(word, FAIL)} THEN 0"]
    if max(-scale.low, scale.high) >= 1000:
        cases.insert(0, f"WHEN regexp_full_match({word}, '-?[1-9]\\d{{0,2}},\\d{{3}}') THEN NULL")
    return f"CASE {' '.join(cases)} END"


def gap_of(word: str) -> str:
    """SQL for why a cell has no score: 'n/a' or 'blank'; NULL if it claims to have one."""
    blank = f"{word} IS NULL OR {is_one_of(word, BLANK)}"
    return f"CASE WHEN {blank} THEN 'blank' WHEN {is_one_of(word, NOT_APPLICABLE)} THEN 'n/a' END"


def not_a_score(cell: str, criterion: str, scale: Scale) -> str:
    if scale.pass_fail:
        fix = "Write pass or fail (or yes/no, true/false, 1/0), n/a or nothing; or change the rubric's scale."
    elif "," in cell and max(-scale.low, scale.high) >= 1000:
        fix = "Its comma may mark decimals or thousands: write it with a decimal point, or with neither."
    else:
        fix = "Write a number in that range, n/a or nothing; or change the rubric's scale."
    return f"the score {quoted(cell)} of {quoted(criterion)} is not on its scale, {scale}. {fix}"
