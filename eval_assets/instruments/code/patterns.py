"""Patterns are run by DuckDB's RE2, whose time grows only with the length of the text."""

import re
from functools import cache

import duckdb

from eval_assets import sql

LINEAR_ONLY = (
    "So that no pattern can hang a run, look-ahead, look-behind and back-references are not supported. "
    "Use a second check with `not_regex`, or a Python check."
)
_database = cache(sql.connect)


def usable_pattern(pattern: str) -> str:
    try:
        with _database().cursor() as con:
            con.execute(f"SELECT regexp_matches('', {sql.literal(pattern)})")
    except duckdb.InvalidInputException as error:
        why = str(error).removeprefix("Invalid Input Error: ")
        advice = LINEAR_ONLY if re.search(r"\(\?<?[=!]|\\[1-9]", pattern) else "Correct it, following RE2's syntax."
        raise ValueError(f"RE2 cannot take this pattern ({why}). {advice}") from None
    if short := re.search(r"(?<!\\)\{,(\d+)\}", pattern):
        raise ValueError(f"RE2 would take {short[0]} for plain text. Write {{0,{short[1]}}}.")
    return pattern
