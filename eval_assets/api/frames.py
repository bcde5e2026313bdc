"""Tables in memory: pandas, Polars, Arrow, and whatever else offers Arrow's stream interface."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import duckdb

from eval_assets import sql
from eval_assets.errors import InputError


def is_frame(value: object) -> bool:
    return hasattr(value, "__arrow_c_stream__")


@contextmanager
def queried(frame: Any, shown: str) -> Iterator[duckdb.DuckDBPyRelation]:
    """The frame as a relation. An error in reading it, inside the block too, names it as `shown`."""
    if not is_frame(frame):
        raise InputError(f"{shown} is a {type(frame).__name__}. Give a pandas, Polars or Arrow table.")
    with sql.connect() as con:
        try:
            yield con.from_df(_with_index(frame, shown)) if hasattr(frame, "iloc") else con.from_arrow(_Stream(frame))
        except duckdb.Error as error:
            raise InputError(f"{shown} cannot be read: {str(error).splitlines()[0]}") from None


def _with_index(frame: Any, shown: str) -> Any:
    """A pandas index that has a name, such as item_id, is a column like the others."""
    if twice := frame.columns[frame.columns.duplicated()].tolist():
        raise InputError(f"{shown} has two columns named {twice[0]!r}. Rename or remove one.")
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return (frame.reset_index(named) if named else frame).rename(columns=str)


class _Stream:
    """Offers DuckDB nothing but the stream, which it reads without needing PyArrow."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._frame.__arrow_c_stream__(requested_schema)
