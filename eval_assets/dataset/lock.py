"""frozen.lock: a CSV row for each output ever frozen.

An output's hash is that of its text while its item is as it was first frozen. Otherwise it covers the item's content
too. So a rating fits one version of an output only, and fits again when that version comes back.
"""

import csv
from collections.abc import Collection, Sequence

import duckdb

from eval_assets import sql
from eval_assets.errors import InputError
from eval_assets.files import replacing
from eval_assets.store import Store, ledger
from eval_assets.suite import Suite

_REQUIRED = dict.fromkeys(("system", "item_id", "content_hash", "output_hash"), "VARCHAR") | {
    # True while the output is not as it was first frozen. A rating must then carry the hash of its text.
    "changed": "BOOLEAN",
    "removed": "BOOLEAN",
    "version": "INTEGER",
}
# The hashes of the first version, which are blank while the output has not changed.
_FIRST = ("first_content_hash", "first_output_hash")
_UNKNOWN = sql.literal("unknown")
_FURTHER = "first:"


def first_hash_column(column: str) -> str:
    """The name of the column for the hash that a further column of the outputs had at first."""
    return sql.identifier(_FURTHER + column)


class OutputLock:
    """The lock's rows, in `table`. Its methods take `hashes`, a table of the present outputs' hashes."""

    def __init__(self, con: sql.Connection, suite: Suite, further: Sequence[str] = ()) -> None:
        self._con, self._suite = con, suite
        self.table, self._versions = sql.table_name(), sql.table_name()
        self.removed = f"(FROM {self.table} WHERE removed)"
        header = _header(suite) if _exists(suite) else []
        self.further = sorted(
            {*further, *(name.removeprefix(_FURTHER) for name in header if name.startswith(_FURTHER))}
        )
        """The further columns that it holds to: those that it has ever held to, and the ones given."""
        optional = [*_FIRST, *map(first_hash_column, self.further)]
        shape = [*(f"{name} {kind} NOT NULL" for name, kind in _REQUIRED.items()), *(f"{n} VARCHAR" for n in optional)]
        con.execute(f"CREATE TEMP TABLE {self.table} ({', '.join(shape)})")
        if not header:
            return
        types = {name: _REQUIRED.get(name, "VARCHAR") for name in header}
        try:
            con.execute(f"INSERT INTO {self.table} BY NAME FROM {sql.own_csv(suite.lock_file, types)}")
        except (*sql.BAD_CSV, duckdb.BinderException):
            raise ledger.damaged(suite, suite.lock_file) from None
        if sql.scalar(con, f"SELECT count(*) = 0 OR count(*) > count(DISTINCT (system, item_id)) FROM {self.table}"):
            raise ledger.damaged(suite, suite.lock_file)

    def bind_to_content(self, hashes: str) -> None:
        """Make the hashes of each output that was frozen before cover whatever has changed in its item since then."""
        firsts = [first_hash_column(column) for column in self.further]
        moved = " || ".join(f"if(l.{c} <> h.{c}, {sql.literal(c)} || h.{c}, '')" for c in firsts) or "''"
        own = sql.text_hash("h.output_hash || l.content_hash")
        self._con.execute(
            f"""CREATE OR REPLACE TEMP TABLE {self._versions} AS
                SELECT system, item_id,
                       if(({moved}) = '', h.content_hash, {sql.text_hash(f"h.content_hash || {moved}")}) AS content,
                       -- A lock that says only `changed` may have forgotten what the first version was.
                       coalesce(l.first_content_hash,
                                if(l.changed AND l.output_hash = {own}, {_UNKNOWN}, l.content_hash)) AS first_content,
                       coalesce(l.first_output_hash, if(l.changed, {_UNKNOWN}, l.output_hash)) AS first_output,
                       if(content = first_content, h.output_hash, {sql.text_hash("h.output_hash || content")}) AS output
                FROM {hashes} h JOIN {self.table} l USING (system, item_id)
                WHERE l.changed OR l.output_hash <> h.output_hash OR l.content_hash <> h.content_hash
                      OR ({moved}) <> '';
                UPDATE {hashes} h SET content_hash = content, output_hash = output, changed = output <> first_output
                FROM {self._versions} v WHERE (v.system, v.item_id) = (h.system, h.item_id)"""
        )

    def differences(self, hashes: str, apart_from: Collection[str] = ()) -> list[str]:
        """A sentence for each frozen output that was changed or removed, `apart_from` those of some systems."""
        found = self._con.execute(
            f"""SELECT system, item_id, file, row_no, l.content_hash <> h.content_hash
               FROM {self.table} l LEFT JOIN {hashes} h USING (system, item_id)
               WHERE NOT removed AND (h.output_hash IS DISTINCT FROM l.output_hash OR h.content_hash <> l.content_hash)
                     AND NOT list_contains({sql.literals(apart_from)}, system)
               ORDER BY file, row_no, system, item_id"""
        )
        content, sentences = " or ".join(["input", "context", *self.further]), []
        for system, item, file, row, other_content in found.fetchall():
            what = f"the frozen {content if other_content else 'output'} of item {item!r}, system {system!r},"
            where = f"{file}, row {row}" if file else ", ".join(self._suite.config.outputs)
            sentences.append(f"{where}: {what} was {'changed' if file else 'removed'}.")
        return sentences

    def update(self, hashes: str, *, new_version: bool) -> int:
        """Record the outputs as they are now. Gives the lock's version."""
        version: int = sql.scalar(self._con, f"SELECT coalesce(max(version), 1) FROM {self.table}") + new_version
        firsts = [first_hash_column(column) for column in self.further]
        complete = "NOT removed AND changed = (first_output_hash IS NOT NULL)"
        complete += "".join(f" AND {column} IS NOT NULL" for column in firsts)
        unrecorded = (
            f"SELECT count(*) FROM {hashes} ANTI JOIN (FROM {self.table} WHERE {complete}) USING (system, item_id)"
        )
        if new_version or sql.scalar(self._con, unrecorded):
            self._con.execute(
                f"""CREATE OR REPLACE TEMP TABLE {self.table} AS
                    SELECT system, item_id, coalesce(h.content_hash, l.content_hash) AS content_hash,
                           coalesce(h.output_hash, l.output_hash) AS output_hash,
                           coalesce(h.changed, l.changed) AS changed, h.output_hash IS NULL AS removed,
                           CASE WHEN l.removed AND h.output_hash IS NULL THEN l.version
                                WHEN NOT l.removed AND l.output_hash = h.output_hash AND l.content_hash = h.content_hash
                                THEN l.version ELSE {version} END AS version,
                           CASE WHEN h.changed THEN first_content WHEN h.changed IS NULL THEN l.first_content_hash END
                               AS first_content_hash,
                           CASE WHEN h.changed THEN first_output WHEN h.changed IS NULL THEN l.first_output_hash END
                               AS first_output_hash
                           {"".join(f", coalesce(l.{c}, h.{c}) AS {c}" for c in firsts)}
                    FROM {self.table} l FULL JOIN {hashes} h USING (system, item_id)
                    LEFT JOIN {self._versions} USING (system, item_id)"""
            )
            if self._suite.project.writes_locks:
                self._write()
        ledger.remember(self._suite, self._suite.lock_file)
        return version

    def _write(self) -> None:
        has_changed = sql.scalar(self._con, f"SELECT bool_or(changed) FROM {self.table}")
        blank = "" if has_changed else f"EXCLUDE ({', '.join(_FIRST)})"
        with replacing(self._suite.lock_file) as scratch:
            sql.write_csv(self._con, f"SELECT * {blank} FROM {self.table} ORDER BY system, item_id", scratch)


def _exists(suite: Suite) -> bool:
    if ledger.exists(suite, suite.lock_file):
        return True
    # A store from before it kept copies of the locks remembers this one by its records.
    if not ledger.memory_dir(suite.project, suite.name).exists() and Store(suite.project).knows(suite.name):
        raise InputError(
            f"{suite.project.show(suite.lock_file)} is gone, so outputs may have changed since they were rated. "
            "Restore it from version control. If this is a new suite under an old name, run "
            f"`eval-assets freeze {suite.name} --afresh`."
        )
    return False


def _header(suite: Suite) -> list[str]:
    with suite.lock_file.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        header = next(csv.reader([file.readline(100_000)]), [])
    if not set(header) >= set(_REQUIRED):
        raise ledger.damaged(suite, suite.lock_file)
    return header
