"""Finding and naming where two JSON values differ."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

import duckdb

from eval_assets.errors import EvalAssetsError

# The last bits of a float may differ between machines.
DECIMALS = 9
NAMED_PER_ASSET = 3
# What a stage raises on tables or results that no run wrote.
MALFORMED = (EvalAssetsError, duckdb.Error, LookupError, TypeError, ValueError, AttributeError, ArithmeticError)
_ABSENT = "(absent)"
Place = tuple[str, ...]


def is_same(one: Any, other: Any) -> bool:
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, abs_tol=10.0**-DECIMALS)
    return bool(one == other)


def named(subject: str, released: Any, found: Any, how: str = "recomputed") -> Iterator[str]:
    for place, was, now in islice(_differences(released, found, ()), NAMED_PER_ASSET):
        yield f"{subject} {'.'.join(place)} is {brief(was)} as released, but {brief(now)} {how}."


def _differences(released: Any, found: Any, place: Place) -> Iterator[tuple[Place, Any, Any]]:
    if isinstance(released, list) and isinstance(found, list):
        released, found = dict(enumerate(released)), dict(enumerate(found))
    if isinstance(released, dict) and isinstance(found, dict):
        for key in {**released, **found}:
            yield from _differences(released.get(key, _ABSENT), found.get(key, _ABSENT), (*place, str(key)))
    elif not is_same(released, found):
        yield place, released, found


def brief(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value).partition("\n")[0][:160]
