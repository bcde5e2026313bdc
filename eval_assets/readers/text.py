"""Opening text files, and the SQL for the text in cells."""

import json
import re
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, TextIO

from eval_assets import sql

_SPACE = sql.literal(" \t\r\n\u00a0\u202f\u3000\u200b\ufeff")
_GUARD = r"^'([ \t\r\n]*[=+@'-])"
NOT_UTF8 = "this is not UTF-8 text, so its letters would be a guess. Save it as UTF-8 (in Excel, as CSV UTF-8 or xlsx)."


def encoding(path: Path) -> str:
    """UTF-8, 16 or 32, with or without a byte order mark."""
    with path.open("rb") as file:
        return json.detect_encoding(file.read(4))


def open_text(path: Path, errors: str = "strict") -> TextIO:
    return path.open(encoding=encoding(path), errors=errors)


def first_undecodable_line(path: Path) -> int:
    with open_text(path, "replace") as file:
        return next((number for number, line in enumerate(file, 1) if "\ufffd" in line), 1)


def trimmed(cell: str) -> str:
    """A name or id without the space around it; NULL if blank."""
    # Trimming costs ten times as much as seeing that both ends are visible ASCII.
    plain = f"{cell} BETWEEN '!' AND '~~' AND {cell}[-1] BETWEEN '!' AND '~'"
    return f"CASE WHEN {plain} THEN {cell} ELSE nullif(trim({cell}, {_SPACE}), '') END"


def person(rater: str) -> str:
    """What is left of a rater's name when case and spacing do not matter."""
    lowered = f"lower(nfc_normalize(regexp_replace({rater}, '[\\s\\pZ]+', ' ', 'g')))"
    # These two letters do not come back from capitals.
    return f"replace(replace({lowered}, '\u00df', 'ss'), '\u03c2', '\u03c3')"


_database = cache(sql.connect)


@lru_cache(maxsize=65_536)
def same_person(rater: str) -> str:
    """`person` of one name, which is empty if the name is blank."""
    with _database().cursor() as con:
        return con.execute(f"SELECT {person(trimmed('$1'))}", [rater]).fetchall()[0][0] or ""


def compact_json(value: Any) -> str:
    """The text of a cell that is no string. It matches what the readers make of it in a file, and so has that hash."""
    return json.dumps(value, ensure_ascii=False, sort_keys=True, separators=(",", ":"))


def prose(cell: str) -> str:
    """Text as it is, but for its line endings; NULL if blank."""
    return f"CASE WHEN regexp_matches({cell}, '[^\\s\u00a0]') THEN {sql.unix_newlines(cell)} END"


def formula_safe(text: str) -> str:
    """A CSV cell that a spreadsheet shows and does not run."""
    return "'" + text if re.match(_GUARD, "'" + text) else text


def unguarded(text: str) -> str:
    return re.sub(_GUARD, r"\1", text)


def without_formula_guard(cell: str) -> str:
    """`unguarded`, in SQL."""
    return f"regexp_replace({cell}, {sql.literal(_GUARD)}, '\\1')"
