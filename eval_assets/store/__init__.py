"""Immutable Parquet tables with lineage records, and the DuckDB views over them."""

from eval_assets.store.record import Check, Record, State
from eval_assets.store.store import Store
from eval_assets.store.tables import TableSpec

__all__ = ["Check", "Record", "State", "Store", "TableSpec"]
