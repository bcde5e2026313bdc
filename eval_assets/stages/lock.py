"""frozen.lock: a CSV row for each output ever frozen. It is held as `locked`, against the present outputs' `hashes`."""

import duckdb

from eval_assets import sql
from eval_assets.errors import InputError
from eval_assets.files import replacing
from eval_assets.suite import Suite

_COLUMNS = dict.fromkeys(("system", "item_id", "content_hash", "output_hash"), "VARCHAR") | {
    # For good: from then on a rating must carry the hash of the text that it was given for.
    "changed": "BOOLEAN",
    "removed": "BOOLEAN",
    "version": "INTEGER",
}


def read_lock(con: sql.Connection, suite: Suite) -> None:
    damaged = InputError(f"{suite.project.show(suite.lock_file)} is damaged. Restore it from version control.")
    con.execute(f"CREATE OR REPLACE TEMP TABLE locked ({', '.join(f'{n} {t} NOT NULL' for n, t in _COLUMNS.items())})")
    if not suite.lock_file.exists():
        return
    try:
        con.execute(
            f"""INSERT INTO locked FROM read_csv(
                    {sql.path_literal(suite.lock_file)}, columns = {sql.column_types(_COLUMNS)},
                    header = true, auto_detect = false, quote = '"', escape = '"', hive_partitioning = false)"""
        )
    except (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.ConstraintException):
        raise damaged from None
    if sql.scalar(con, "SELECT count(*) = 0 OR count(*) > count(DISTINCT (system, item_id)) FROM locked"):
        raise damaged


def bind_to_new_content(con: sql.Connection) -> None:
    """Once an output's input or context has changed, its hash covers those too, so that no old rating matches it."""
    bound = sql.text_hash("h.output_hash || h.content_hash")
    con.execute(
        f"""UPDATE hashes h SET output_hash = {bound} FROM locked l
            WHERE (l.system, l.item_id) = (h.system, h.item_id)
                AND (l.content_hash <> h.content_hash OR (l.changed AND l.output_hash = {bound}))"""
    )


def differences(con: sql.Connection, suite: Suite) -> list[str]:
    """A sentence for each frozen output that was changed or removed."""
    found = con.execute(
        """SELECT system, item_id, file, row_no, l.content_hash <> h.content_hash
           FROM locked l LEFT JOIN hashes h USING (system, item_id)
           WHERE NOT removed AND (h.output_hash IS DISTINCT FROM l.output_hash OR h.content_hash <> l.content_hash)
           ORDER BY file, row_no, system, item_id"""
    )
    sentences = []
    for system, item, file, row, other_content in found.fetchall():
        what = f"the frozen {'input or context' if other_content else 'output'} of item {item!r}, system {system!r},"
        where = f"{file}, row {row}" if file else ", ".join(suite.config.outputs)
        sentences.append(f"{where}: {what} was {'changed' if file else 'removed'}.")
    return sentences


def update_lock(con: sql.Connection, suite: Suite, *, new_version: bool) -> int:
    """Record the outputs as they are now. Gives the lock's version."""
    version: int = sql.scalar(con, "SELECT coalesce(max(version), 1) FROM locked") + new_version
    added = "SELECT count(*) FROM hashes ANTI JOIN (FROM locked WHERE NOT removed) USING (system, item_id)"
    if new_version or sql.scalar(con, added):
        con.execute(
            f"""CREATE OR REPLACE TEMP TABLE locked AS
                SELECT system, item_id, coalesce(h.content_hash, l.content_hash) AS content_hash,
                       coalesce(h.output_hash, l.output_hash) AS output_hash,
                       coalesce(l.changed OR l.output_hash <> h.output_hash OR l.content_hash <> h.content_hash, false)
                           AS changed,
                       h.output_hash IS NULL AS removed,
                       CASE WHEN l.removed AND h.output_hash IS NULL THEN l.version
                            WHEN NOT l.removed AND l.output_hash = h.output_hash AND l.content_hash = h.content_hash
                            THEN l.version ELSE {version} END AS version
                FROM locked l FULL JOIN hashes h USING (system, item_id)"""
        )
        with replacing(suite.lock_file) as scratch:
            target = sql.literal(str(scratch))
            con.execute(f"COPY (FROM locked ORDER BY system, item_id) TO {target} (FORMAT csv, HEADER)")
    return version
