"""The checks that are one SQL expression. Each reads the `text` and `tools` of an output."""

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.dataset.frozen import output_column
from eval_assets.instruments.code.check import Check, Operand
from eval_assets.readers.text import trimmed

LONGEST_QUOTE = 60
# DuckDB's parser also takes NaN, Infinity and a comma before a closing bracket, and JSON does not.
_NOT_STRICT = sql.literal(r'(?is)^(?:[^"]|"(?:[^"\\]|\\.)*")*(?:nan|inf|,\s*[\]}])')
IS_JSON = f"CASE WHEN json_valid(text) THEN NOT regexp_matches(text, {_NOT_STRICT}) ELSE false END"
WHY_NOT_JSON = """CASE WHEN contains(text, '```') THEN 'Is not JSON: it has a Markdown code fence.'
                       ELSE 'Is not JSON.' END"""


def verdicts(check: Check, rows: str) -> str:
    """A query for the `score`, `cause` and `rationale` of each of `rows`."""
    if check.operand:
        holds, why = _TESTS[check.test](check)
        wanted = _cell(check.operand)
    else:
        holds, why, wanted = IS_JSON, WHY_NOT_JSON, "''"
    blank = sql.literal(f"The column {check.operand and check.operand.column} is blank.")
    return f"""
        SELECT system, item_id, output_hash, passes::INT AS score,
               CASE WHEN wanted IS NULL THEN '{Cause.BLANK}' END AS cause,
               CASE WHEN wanted IS NULL THEN {blank} WHEN NOT passes THEN {why} END AS rationale
        FROM (SELECT *, CASE WHEN wanted IS NOT NULL THEN ({holds}) <> {check.is_negated} END AS passes
              FROM (SELECT *, {wanted} AS wanted FROM {rows}))"""


def _cell(operand: Operand) -> str:
    return trimmed(output_column(operand.column)) if operand.column else sql.literal(operand.text)


def _plain(check: Check, text: str) -> str:
    return f"lower(nfc_normalize({text}))" if check.ignore_case else f"nfc_normalize({text})"


def _quoted(text: str) -> str:
    return f"'“' || left({text}, {LONGEST_QUOTE}) || if(length({text}) > {LONGEST_QUOTE}, '…”', '”')"


def _equals(check: Check) -> tuple[str, str]:
    reply, wanted = (_plain(check, f"coalesce({trimmed(cell)}, '')") for cell in ("text", "wanted"))
    # These two undo what tables do to a cell: 4 becomes 4.0 beside a blank, and JSON loses its spaces and order.
    holds = f"""CASE WHEN {reply} = {wanted} THEN true
                     WHEN regexp_full_match(wanted, '-?\\d+\\.0') THEN {reply} || '.0' = wanted
                     WHEN wanted[1] IN ('[', '{{') AND {IS_JSON}
                         THEN coalesce(try(json_normalize({reply}) = json_normalize({wanted})), false)
                     ELSE false END"""
    if check.is_negated:
        return holds, f"'Equals ' || {_quoted('wanted')} || '.'"
    return holds, f"'Expected ' || {_quoted('wanted')} || ', got ' || {_quoted('text')} || '.'"


def _contains(check: Check) -> tuple[str, str]:
    said = "Contains" if check.is_negated else "Does not contain"
    return f"contains({_plain(check, 'text')}, {_plain(check, 'wanted')})", f"'{said} ' || {_quoted('wanted')} || '.'"


def _regex(check: Check) -> tuple[str, str]:
    pattern = f"nfc_normalize({sql.literal(check.regex or check.not_regex)})"
    options = "'i'" if check.ignore_case else "'c'"
    # In most other engines `$` also matches before a last line break, and replies often end with one.
    whole, cut = "nfc_normalize(text)", "nfc_normalize(text[:-2])"
    matches, cut_matches = (f"regexp_matches({text}, {pattern}, {options})" for text in (whole, cut))
    holds = f"{matches} OR (ends_with(text, chr(10)) AND {cut_matches})"
    if check.is_negated:
        found = f"regexp_extract(if({matches}, {whole}, {cut}), {pattern}, 0, {options})"
        return holds, f"'Has ' || {_quoted(found)} || ', which matches ' || {_quoted('wanted')} || '.'"
    return holds, f"'Does not match ' || {_quoted('wanted')} || '.'"


def _calls_tool(check: Check) -> tuple[str, str]:
    called = "coalesce(nullif(left(array_to_string(list_sort(list_distinct(tools)), ', '), 100), ''), 'no tool')"
    why = "'Calls ' || wanted" if check.is_negated else f"'Does not call ' || wanted || '. It calls ' || {called}"
    return "list_contains(tools, wanted)", f"{why} || '.'"


_TESTS = {"equals": _equals, "contains": _contains, "regex": _regex, "calls_tool": _calls_tool}
"""Each gives the SQL for whether it holds, before any negation, and for the reason when the check fails."""
