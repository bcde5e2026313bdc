"""A bundle that this very build made must come out the same in every row, number and byte of its page."""

from collections.abc import Iterator, Sequence

from eval_assets import sql
from eval_assets.release import TABLES
from eval_assets.report.bundle import LINEAGE, RESULTS, SETTINGS, is_given
from eval_assets.report.verify.differences import DECIMALS, MALFORMED, brief, named
from eval_assets.report.verify.recomputing import Recomputed
from eval_assets.report.verify.release import Release
from eval_assets.store import Store


def differences(
    con: sql.Connection, released: Store, release: Release, again: Recomputed, *, hashes_hold: bool
) -> Iterator[str]:
    """Where the bundle's hashes hold, an asset that comes out with the same hash needs no closer look."""
    for name in sorted(release.records.keys() ^ again.records.keys()):
        yield f"{name}: {SETTINGS} and {LINEAGE} do not both have it."
    for name in (name for name in again.records if name in release.records):
        was, now = release.records[name], again.records[name]
        yield from named(f"{name}: setting", was.config, now.config, f"in {SETTINGS}")
        if is_given(now) or (hashes_hold and was.content_hash == now.content_hash):
            continue
        yield from named(f"{name}:", was.result, now.result)
        yield from named(f"{name}: the count of rows in", was.tables, now.tables)
        for table in (table for table in now.tables if table in was.tables):
            rows = released.scan(table, [was.version]), again.store.scan(table, [now.version])
            yield from (f"{name}: {found}" for found in other_rows(con, table, list(TABLES[table].columns), *rows))
    yield from (f"The release does not hold. {reason}" for reason in again.summary["withheld_because"])
    yield from named(f"{RESULTS}:", release.results, again.summary)


def other_rows(con: sql.Connection, table: str, columns: Sequence[str], one: str, other: str) -> Iterator[str]:
    """Names a row that only one of two table expressions has."""
    forms = {"DOUBLE": f"round({{}}, {DECIMALS})", "DOUBLE[]": f"list_transform({{}}, lambda x: round(x, {DECIMALS}))"}
    selected = ", ".join(
        f"{forms.get(TABLES[table].columns[name], '{}').format(sql.identifier(name))} AS {sql.identifier(name)}"
        for name in columns
    )
    one, other = (f"(SELECT {selected} FROM {rows})" for rows in (one, other))
    try:
        rows = sql.rows(con, f"(({one} EXCEPT ALL {other}) UNION ALL ({other} EXCEPT ALL {one})) LIMIT 1")
    except MALFORMED as error:
        yield f"the table {table} cannot be read: {brief(error)}"
        return
    for row in rows:
        texts = [f"{name} {value[:40]!r}" for name, value in row.items() if isinstance(value, str)]
        yield f"the table {table} differs from the recomputed one, at {', '.join(texts[:3])}."
