"""Parquet as pandas, Polars, Arrow and Spark write it."""

from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.tables import problems

CELLS = {"item_id": [5, 3, 1], "output": ["é", "b", None], "score": [1.0, 0.0, None], "level": [0.5, None, 1.5]}
NAN = {"score": [1.0, 0.0, float("nan")], "level": [0.5, float("nan"), 1.5]}


def arrow(path, columns, **options):
    pq.write_table(pa.table(CELLS | columns), path, **options)


def counting():
    return pd.DataFrame(CELLS).drop(columns="item_id").set_axis(pd.RangeIndex(5, 0, -2, name="item_id"))


WRITERS = {
    "a stored index": lambda path: counting().to_parquet(path, index=True),
    "a counting index": lambda path: counting().to_parquet(path, row_group_size=2),
    "an index that is a column too": lambda path: counting().assign(item_id=[5, 3, 1]).to_parquet(path),
    "categories": lambda path: pd.DataFrame(CELLS).astype("category").to_parquet(path, compression="gzip"),
    "NaN from Arrow": lambda path: arrow(path, NAN, compression="brotli"),
    "NaN from Polars": lambda path: pl.DataFrame(CELLS | NAN).write_parquet(path, compression="lz4"),
    "booleans": lambda path: arrow(path, {"score": [True, False, None]}, compression="zstd"),
    "decimals": lambda path: arrow(path, {"score": [Decimal("1.00"), Decimal("0.00"), None]}, flavor="spark"),
    "text as bytes": lambda path: arrow(path, {"output": pa.array(CELLS["output"], pa.large_binary())}),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_the_same_rows_are_read_however_they_were_written(read, writer):
    WRITERS[writer](path := read.dir / "t.parquet")
    found = read.outputs(path, select="item_id, output, extra['level']")
    assert found == [("1", "", "1.5"), ("3", "b", None), ("5", "é", "0.5")]
    assert read.ratings(path, known=["1", "3", "5"]) == [("1", None, "blank"), ("3", 0, None), ("5", 1, None)]


def test_an_index_of_rows_that_were_since_filtered_is_not_used(read):
    pq.write_table(pa.Table.from_pandas(counting()).slice(1), path := read.dir / "t.parquet")
    assert "has no column 'item_id'" in problems(read.outputs, path)[0]


@pytest.mark.parametrize("image", [b"\x89PNG\xff", {"bytes": b"\x89PNG\xff", "path": "a.png"}])
def test_a_column_of_images_is_named(read, image):
    arrow(path := read.dir / "t.parquet", {"photo": [image] * 3})
    assert "the column 'photo' holds bytes that are not UTF-8 text" in problems(read.outputs, path)[0]


@pytest.mark.parametrize(
    "ids", [pl.Series([1, 2, 3], dtype=pl.Int128), pl.Series([[200]] * 3, dtype=pl.List(pl.UInt128))]
)
def test_a_column_of_128_bit_integers_is_named_if_it_is_read(read, ids):
    pl.DataFrame(CELLS | {"item_id": ids}).write_parquet(path := read.dir / "t.parquet")
    assert "the column 'item_id' holds 128-bit integers" in problems(read.outputs, path)[0]
    pl.DataFrame({"unread": ids} | CELLS).write_parquet(path)
    assert len(read.ratings(path, known=["1", "3", "5"])) == 3


def test_a_folder_of_parts_is_read_through_the_glob_that_its_error_gives(read):
    (folder := read.dir / "run.parquet").mkdir()
    arrow(folder / "part-00000.snappy.parquet", {})
    (folder / "_SUCCESS").touch()
    assert "is a folder. Name its files, as in run.parquet/*.parquet." in problems(read.outputs, folder)[0]
    assert len(read.outputs(folder, outputs="run.parquet/*.parquet")) == 3
