"""Tables in memory: pandas, Polars, Arrow, and whatever else offers Arrow's stream interface."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import duckdb
from pydantic_core import to_jsonable_python

from eval_assets import sql
from eval_assets.errors import InputError
from eval_assets.readers.text import compact_json


def is_frame(value: object) -> bool:
    return hasattr(value, "__arrow_c_stream__") and getattr(value, "ndim", 2) == 2


@contextmanager
def queried(frame: Any, shown: str) -> Iterator[duckdb.DuckDBPyRelation]:
    """The frame as a relation. An error in reading it, inside the block too, names it as `shown`."""
    if not is_frame(frame):
        raise InputError(f"{shown} is a {type(frame).__name__}. Give a pandas, Polars or Arrow table.")
    # DuckDB ignores case, and would rename the second of the two, so that the first was read in silence.
    names = Counter(str(name).lower() for name in getattr(frame, "column_names", None) or getattr(frame, "columns", ()))
    if twice := [name for name, count in names.items() if count > 1]:
        raise InputError(f"{shown} has two columns named {twice[0]!r}. Rename or remove one.")
    if type(frame).__module__.startswith("polars.dataframe"):
        frame = frame.cast({name: typed for name, kind in frame.schema.items() if (typed := _typed(kind)) != kind})
    with sql.connect() as con:
        # To keep the rows in order, several threads would hold most of a second copy.
        con.execute("SET threads = 1")
        try:
            yield con.from_df(_plain(frame)) if hasattr(frame, "iloc") else con.from_arrow(_Stream(frame))
        except duckdb.Error as error:
            raise InputError(f"{shown} cannot be read: {str(error).splitlines()[0]}") from None


def _typed(kind: Any) -> Any:
    """A Polars type with text in the place of Null, whose columns Polars streams in a form that DuckDB refuses."""
    import polars as pl

    if isinstance(kind, pl.Struct):
        return pl.Struct({field.name: _typed(field.dtype) for field in kind.fields})
    if isinstance(kind, pl.List):
        return pl.List(_typed(kind.inner))
    return pl.String if kind == pl.Null else kind


def _plain(frame: Any) -> Any:
    """A pandas table with its named index, such as item_id, as a column, and with one type in each column."""
    from pandas.api.types import infer_dtype

    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = (frame.reset_index(named) if named else frame).rename(columns=str)
    # DuckDB would take such a column's type from a sample, and then read 0.2 as true.
    mixed = [name for name, cells in frame.items() if cells.dtype.kind == "O" and infer_dtype(cells) != "string"]
    return frame.assign(**{name: frame[name].map(_as_text, na_action="ignore").astype("string") for name in mixed})


def _as_text(cell: Any) -> str:
    """As the same value reads from a file of JSON Lines."""
    plain = to_jsonable_python(
        cell, bytes_mode="hex", fallback=lambda value: value.tolist() if hasattr(value, "tolist") else str(value)
    )
    return plain if isinstance(plain, str) else compact_json(plain)


class _Stream:
    """Offers DuckDB nothing but the stream, which it reads without needing PyArrow."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._frame.__arrow_c_stream__(requested_schema)
