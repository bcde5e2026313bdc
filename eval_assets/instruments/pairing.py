"""Which outputs a live judge of pairs sets against each other."""

from collections.abc import Iterator

from eval_assets import judging, sql
from eval_assets.dataset.frozen import output_column
from eval_assets.scoring.design import Designer
from eval_assets.suite import Contrast

ROWS_AT_A_TIME = 250


class Pairing:
    """Outputs pair as a comparison's design has them: by their item's content, and by id only where there is none."""

    def __init__(self, con: sql.Connection, outputs: str) -> None:
        self._con, self._outputs = con, outputs
        self._keys: dict[tuple[str, str], str] = {}

    def _key(self, a: str, b: str) -> str:
        if (a, b) not in self._keys:
            with self._con.cursor() as cursor:
                both = f"(FROM {self._outputs} WHERE system IN ({sql.literal(a)}, {sql.literal(b)}))"
                design = Designer(cursor, both, identity_declared=True).decide(a, b, Contrast(design="paired"))
            self._keys[a, b] = design.key
        return self._keys[a, b]

    def stream(
        self, a: str, b: str, columns: list[str]
    ) -> Iterator[tuple[judging.OutputToJudge, judging.OutputToJudge]]:
        """An item's repeats are matched one to one, those with the same id first.

        The shorter side is gone through again, so that every output is seen and the calls grow only as the repeats do.
        """
        cells = ", ".join(map(output_column, columns))
        query = f"""
            WITH ids AS (SELECT system, item_id, item, count(*) OVER (PARTITION BY item, item_id) AS holders
                         FROM (SELECT system, item_id, {self._key(a, b)} AS item FROM {self._outputs}
                               WHERE system IN ($a, $b))),
                 ranked AS (SELECT *, row_number() OVER (same ORDER BY holders DESC, item_id) - 1 AS place,
                                   count(*) OVER same AS repeats
                            FROM ids WINDOW same AS (PARTITION BY system, item)),
                 matched AS (SELECT x.item_id AS x_id, y.item_id AS y_id FROM ranked x JOIN ranked y USING (item)
                             WHERE x.system = $a AND y.system = $b
                               AND x.place % least(x.repeats, y.repeats) = y.place % least(x.repeats, y.repeats)),
                 texts AS NOT MATERIALIZED (
                     SELECT system, item_id, output_hash, item_hash, [{cells}] AS cells FROM {self._outputs})
            SELECT x.*, y.* FROM matched JOIN texts x ON (x.system = $a AND x.item_id = x_id)
                                         JOIN texts y ON (y.system = $b AND y.item_id = y_id)
            ORDER BY x_id, y_id"""

        def output(system: str, item_id: str, text: str, item: str, texts: list[str | None]) -> judging.OutputToJudge:
            return judging.OutputToJudge(system, item_id, text, dict(zip(columns, texts, strict=True)), item)

        with self._con.cursor() as cursor:
            cursor.execute(query, {"a": a, "b": b})
            while rows := cursor.fetchmany(ROWS_AT_A_TIME):
                yield from ((output(*row[:5]), output(*row[5:])) for row in rows)
