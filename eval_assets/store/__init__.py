"""Immutable Parquet tables with lineage records, and the DuckDB views over them."""

from eval_assets.store.record import Check, Record, State
from eval_assets.store.store import Store

__all__ = ["Check", "Record", "State", "Store"]
