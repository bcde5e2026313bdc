"""Whether two systems' outputs were checked against the same reference answers."""

from collections.abc import Iterable, Iterator

from eval_assets import sql
from eval_assets.dataset.frozen import output_column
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
