"""Typed results as JSON, and back. This happens only at the edges: the store's records and tables, and `--json`."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import Field, TypeAdapter

T = TypeVar("T")
Json = dict[str, Any]
IfAny = Annotated[T, Field(exclude_if=lambda value: not value)]
"""A field that JSON leaves out while it is false, zero, empty or None."""
IfKnown = Annotated[T | None, Field(exclude_if=lambda value: value is None)]
"""A field that JSON leaves out while it is None."""


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def dump(value: Any) -> Any:
    """A result, or a mapping or list of results, as plain values."""
    if isinstance(value, dict):
        return {key: dump(part) for key, part in value.items()}
    if isinstance(value, list):
        return list(map(dump, value))
    return _adapter(type(value)).dump_python(value, mode="json", by_alias=True)


def load(shape: type[T], stored: Json) -> T:
    result: T = _adapter(shape).validate_python(stored)
    return result


def as_row(result: Any, **columns: Any) -> Json:
    """For a table, which takes the fields that it has columns for."""
    return {**dump(result), **columns}
