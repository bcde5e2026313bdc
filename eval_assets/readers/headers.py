"""Matching column names however they are cased or spaced, and finding the row that holds them."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import lru_cache

SEPARATORS = r"[\s_.\-]+"


@lru_cache(maxsize=4096)
def column_name(header: str) -> str:
    """The normalised form of a header: `Ticket ID` is `ticket_id`."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "_", unicodedata.normalize("NFC", header).lower()).strip("_")


@lru_cache(maxsize=4096)
def squashed(header: str) -> str:
    """What two spellings of one name share: `itemId`, `Item ID` and `item.id` are all `itemid`."""
    return re.sub(SEPARATORS, "", column_name(header))


def header_fit(cells: Sequence[str], keys: Collection[str]) -> tuple[int, int]:
    """How much a row looks like the header, which has the `keys` or, failing that, the most cells."""
    names = {squashed(cell) for cell in cells} - {""}
    hits = len(names & {squashed(key) for key in keys})
    unnamed_index = len(names) > 1 and not cells[0]  # This is how pandas writes its index.
    return (hits, min(len(names), 2)) if hits else (0, len(names) + unnamed_index)
