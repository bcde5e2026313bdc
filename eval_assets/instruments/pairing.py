"""Which outputs are set against each other, for a live judge and for people."""

from collections.abc import Iterator

from eval_assets import judging, sql
from eval_assets.dataset.frozen import output_column
from eval_assets.scoring.design import Designer, ItemSet
from eval_assets.suite import Contrast

ROWS_AT_A_TIME = 250


def matched(con: sql.Connection, outputs: str, a: str, b: str) -> str:
    """A table of the ids of a's and b's outputs that meet, as `a_id` and `b_id`.

    Outputs pair as a comparison's design has them: by their item's content, and by id only where there is none. An
    item's repeats are matched one to one, those with the same id first. The shorter side is gone through again, so
    that every output is seen and the pairs grow only as the repeats do.
    """
    one, other = sql.literal(a), sql.literal(b)
    both = f"(FROM {outputs} WHERE system IN ({one}, {other}))"
    items = {system: ItemSet.read(con, f"(FROM {both} WHERE system = {sql.literal(system)})") for system in (a, b)}
    key = Designer(items.__getitem__, identity_declared=True).decide(a, b, Contrast(design="paired")).key
    return f"""(
        WITH ids AS (SELECT system, item_id, item, count(*) OVER (PARTITION BY item, item_id) AS holders
                     FROM (SELECT system, item_id, {key} AS item FROM {both})),
             ranked AS (SELECT *, row_number() OVER (same ORDER BY holders DESC, item_id) - 1 AS place,
                               count(*) OVER same AS repeats
                        FROM ids WINDOW same AS (PARTITION BY system, item))
        SELECT x.item_id AS a_id, y.item_id AS b_id FROM ranked x JOIN ranked y USING (item)
        WHERE x.system = {one} AND y.system = {other}
          AND x.place % least(x.repeats, y.repeats) = y.place % least(x.repeats, y.repeats))"""


class Pairing:
    """The texts of the outputs that meet."""

    def __init__(self, con: sql.Connection, outputs: str) -> None:
        self._con, self._outputs = con, outputs
        self._matched: dict[tuple[str, str], str] = {}

    def stream(
        self, a: str, b: str, columns: list[str]
    ) -> Iterator[tuple[judging.OutputToJudge, judging.OutputToJudge]]:
        if (a, b) not in self._matched:
            with self._con.cursor() as cursor:
                self._matched[a, b] = matched(cursor, self._outputs, a, b)
        cells = ", ".join(map(output_column, columns))
        query = f"""
            WITH texts AS NOT MATERIALIZED (
                SELECT system, item_id, output_hash, item_hash, [{cells}] AS cells FROM {self._outputs})
            SELECT x.*, y.* FROM {self._matched[a, b]} JOIN texts x ON (x.system = $a AND x.item_id = a_id)
                                                      JOIN texts y ON (y.system = $b AND y.item_id = b_id)
            ORDER BY a_id, b_id"""

        def output(system: str, item_id: str, text: str, item: str, texts: list[str | None]) -> judging.OutputToJudge:
            return judging.OutputToJudge(system, item_id, text, dict(zip(columns, texts, strict=True)), item)

        with self._con.cursor() as cursor:
            cursor.execute(query, {"a": a, "b": b})
            while rows := cursor.fetchmany(ROWS_AT_A_TIME):
                yield from ((output(*row[:5]), output(*row[5:])) for row in rows)
