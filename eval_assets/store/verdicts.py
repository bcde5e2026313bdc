"""The judges' journal and pinned files, as DuckDB reads them."""

from eval_assets import sql

COLUMNS = {
    **dict.fromkeys(("suite", "instrument", "round", "system", "item_id", "criterion"), "VARCHAR"),
    "score": "DOUBLE",
    **dict.fromkeys(("cause", "rationale", "reply", "requested_model", "returned_model", "server"), "VARCHAR"),
    **dict.fromkeys(("input_tokens", "output_tokens"), "BIGINT"),
    **dict.fromkeys(("cost", "seconds"), "DOUBLE"),
    "shared": "BOOLEAN",
    "judged_at": "TIMESTAMP",
    **dict.fromkeys(("run_id", "prompt_version", "output_hash", "key", "b", "b_item_id", "b_hash"), "VARCHAR"),
}


def read_verdicts(files: str) -> str:
    """A table expression over a quoted path or glob. A line torn by a crash has no `key`."""
    once = ", ".join(f"if(is_copy, 0, {name}) AS {name}" for name in ("input_tokens", "output_tokens", "cost"))
    rows = sql.json_lines(files, COLUMNS | {"is_copy": "BOOLEAN"})
    return f"(SELECT * EXCLUDE (is_copy) REPLACE ({once}, shared OR coalesce(is_copy, false) AS shared) FROM {rows})"
