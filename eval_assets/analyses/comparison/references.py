"""Whether two systems' outputs were checked against the same reference answers and assertions."""

from collections.abc import Iterable, Iterator

from eval_assets import sql
from eval_assets.dataset.frozen import output_column
from eval_assets.dataset.ratings import ASSERTED, WITH_FILES
from eval_assets.display.units import count
from eval_assets.readers.text import trimmed
from eval_assets.scoring.design import Key


def differing_references(con: sql.Connection, outputs: str, key: Key, columns: Iterable[str]) -> Iterator[str]:
    """`outputs` are the two systems'. An answer corrected in one's file alone would pass for a difference."""
    for column in dict.fromkeys(columns):
        cell = f"hash({trimmed(output_column(column))})"
        differing = f"""SELECT {key} FROM {outputs} GROUP BY 1
                        HAVING min({cell}) <> max({cell}) AND min(system) <> max(system)"""
        if items := sql.scalar(con, f"SELECT count(*) FROM ({differing})"):
            yield (
                f"On {count(items, 'item')}, the two sides were checked against different values of the column "
                f"{column}. Give both systems the same."
            )


def has_assertions(con: sql.Connection, items: str) -> bool:
    """One quick query for each system, by which the comparisons of most suites are spared the slow one."""
    return bool(sql.rows(con, f"SELECT 1 FROM {items} WHERE contains(prompt_version, '{ASSERTED}') LIMIT 1"))


def differing_assertions(con: sql.Connection, items: str, key: Key, instrument: str) -> Iterator[str]:
    """`items` are the two systems' per-item rows. An assertion that was eased would pass for an improvement."""
    stated = f"regexp_replace(prompt_version, '{WITH_FILES}[0-9a-f]+', '', 'g')"
    asserted = f"""SELECT system, {key}, list_sort(list(DISTINCT {stated})) AS stated,
                          list_sort(list(DISTINCT prompt_version)) AS whole FROM {items}
                   WHERE instrument = {sql.literal(instrument)} AND contains(prompt_version, '{ASSERTED}')
                         AND score IS NOT NULL
                   GROUP BY 1, 2"""
    # A side with no record of its files is compared by its assertions alone.
    differing = f"""SELECT count(DISTINCT stated) > 1 AS assertions,
                           count(DISTINCT whole) FILTER (whole <> stated) > 1 AS files
                    FROM ({asserted}) GROUP BY {key}"""
    counts = f"SELECT count_if(assertions), count_if(files AND NOT assertions) FROM ({differing})"
    faults = "had different assertions or targets", "are not known to have had the same assertion scripts or files"
    for found, fault in zip(con.execute(counts).fetchall()[0], faults, strict=True):
        if found:
            yield (
                f"On {count(found, 'item')}, the two sides {fault}. The difference may come from those, so run both "
                "systems with the same."
            )
