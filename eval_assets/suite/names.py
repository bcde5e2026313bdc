"""Users' names, made safe for paths and Dagster keys, and listed in messages."""

import difflib
import hashlib
import re
from collections.abc import Iterable

LONGEST_SLUG = 60
MOST_NAMED = 10


def _plain(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "_", name)[:LONGEST_SLUG]


def slug(name: str) -> str:
    """The name itself if it is plain; otherwise a readable form with a hash that keeps it distinct."""
    plain = _plain(name)
    if plain == name:
        return name
    return f"{plain.strip('_')}_{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:6]}"


def first_few(names: Iterable[str], most: int = MOST_NAMED, *, separator: str = ", ") -> str:
    """Name the first ones and count the rest, as in `a, b and 3 more`."""
    listed = list(names)
    return separator.join(listed[:most]) + (f" and {len(listed) - most:,} more" if listed[most:] else "")


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists them."""
    names = sorted(known)
    if close := difflib.get_close_matches(name, names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {first_few(names, 20)}." if names else "None is declared."


def readable(names: Iterable[str]) -> dict[str, str]:
    """Each name as an identifier, with a hash only where two would otherwise be the same."""
    plain = {name: _plain(name).strip("_") for name in names}
    taken = list(plain.values())
    return {name: form if form and taken.count(form) == 1 else slug(name) for name, form in plain.items()}
