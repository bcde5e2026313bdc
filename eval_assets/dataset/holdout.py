"""What the audit holds out, and the lock by which an item that was once open for tuning stays open."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from eval_assets import sql
from eval_assets.dataset.frozen import FROZEN, OUTPUTS
from eval_assets.dataset.items import items_needs
from eval_assets.dataset.ratings import ratings_assets
from eval_assets.engine import Facts, Inputs, Need, Node, Product, Stage
from eval_assets.files import replacing
from eval_assets.store import ledger
from eval_assets.store.tables import TableSpec, texts
from eval_assets.suite import Scoring, Suite, SuiteConfig, SuiteFolder

HOLDOUT = "holdout"
HELD_OUT = TableSpec("held_out", texts("system", "item_id"))
# An input that one system has in more items than this is an instruction, such as "Summarise", and no question.
MOST_CONTEXTS = 10
# Each item draws a whole number below this, and is held out while that is in the lowest share. An open item has this.
OPEN = 1_000_000
_LOCKED = {"question": "VARCHAR", "content": "VARCHAR", "draw": "INTEGER"}


def holdout_of(config: SuiteConfig) -> float | None:
    """The share of the items that the suite's audit holds out."""
    return getattr(getattr(config, "audit", None), "holdout", None)


def holdout_needs(config: SuiteConfig) -> list[Need]:
    return [Need(HOLDOUT)] if holdout_of(config) else []


def is_held_out(inputs: Inputs) -> str:
    """A condition on `system` and `item_id`, for a stage with `holdout_needs`."""
    if HOLDOUT not in inputs.records:
        return "false"
    return f"((system, item_id) IN (SELECT (h.system, h.item_id) FROM {inputs.table(HELD_OUT)} h))"


def has_labels(config: Scoring, instrument: str) -> bool:
    """Whether people give any of its scores."""
    return instrument in config.scorers() and any(config.kind(name) == "human" for name in config.members(instrument))


def assets_with_labels(config: SuiteConfig) -> list[str]:
    """Those whose rows have people's labels of held-out items."""
    people = [name for name in config.scorers() if config.kind(name) == "human"]
    return (
        [*ratings_assets(config, people), *(need.asset for need in items_needs(config))] if holdout_of(config) else []
    )


def listable_rows(items: str, inputs: Inputs, config: Scoring, instrument: str, key: str = "item_hash") -> str:
    """A per-item table without the items, by `key`, on which this instrument would show people's held-out labels."""
    if HOLDOUT not in inputs.records or not has_labels(config, instrument):
        return items
    return f"(FROM {items} WHERE {key} NOT IN (SELECT {key} FROM {items} WHERE {is_held_out(inputs)}))"


def with_questions(outputs: str) -> str:
    """The outputs' hashes, with the `question` that each answers: its input if that is one, and otherwise its item.

    `contexts_differ` is true where the systems have a question as different items, as when each retrieves a context.
    """
    return f"""(
        WITH hashes AS (SELECT system, item_id, item_hash, cluster, asked_hash, context_hash FROM {outputs}),
        questions AS (
            SELECT asked_hash, count(DISTINCT item_hash) > max(own) AS differ FROM (
                SELECT asked_hash, item_hash, count(*) OVER (PARTITION BY asked_hash, system) AS own
                FROM (SELECT DISTINCT asked_hash, system, item_hash FROM hashes WHERE asked_hash IS NOT NULL))
            GROUP BY 1 HAVING max(own) <= {MOST_CONTEXTS})
        SELECT hashes.*, coalesce(min(questions.asked_hash) OVER item, item_hash) AS question,
               coalesce(bool_or(differ) OVER item, false) AS contexts_differ
        FROM hashes LEFT JOIN questions USING (asked_hash) WINDOW item AS (PARTITION BY item_hash))"""


@dataclass(frozen=True)
class Split:
    held_out: int
    """In outputs."""


@dataclass(frozen=True)
class Splitting(Stage[Split]):
    share: float | None
    """None once the holdout is given up, which opens every item."""

    def compute(self, inputs: Inputs) -> Product[Split]:
        con, limit = inputs.con, round((self.share or 0) * OPEN)
        locked = _read_lock(con, inputs.folder)
        # What an output was asked does not depend on `identity`. With no text at all, only its id says so.
        content = (
            "if(coalesce(asked_hash, context_hash) IS NULL, to_json(item_id), json_array(asked_hash, context_hash))"
        )
        drawn = sql.keep(
            con,
            f"""SELECT system, item_id, question, content,
                       coalesce(max(known) OVER one, max(of_cluster) OVER one, fresh) AS draw
                FROM (
                    SELECT o.*, greatest(q.draw, c.draw) AS known,
                           max(known) OVER (PARTITION BY coalesce(cluster, question)) AS of_cluster,
                           max({sql.text_number("'holdout ' || coalesce(cluster, question)")} % {OPEN})
                               OVER (PARTITION BY question) AS fresh
                    FROM (SELECT *, {sql.text_hash(content)} AS content FROM {with_questions(inputs.table(OUTPUTS))}) o
                    LEFT JOIN (SELECT question, max(draw) AS draw FROM {locked} GROUP BY 1) q USING (question)
                    LEFT JOIN (SELECT content, max(draw) AS draw FROM {locked} GROUP BY 1) c USING (content))
                WINDOW one AS (PARTITION BY question)""",
        )
        _write_lock(
            con,
            inputs.folder,
            f"""SELECT question, content, max(draw) AS draw FROM (
                    SELECT question, content, if(draw < {limit}, draw, {OPEN}) AS draw FROM {drawn}
                    UNION ALL FROM {locked})
                GROUP BY 1, 2 ORDER BY 1, 2""",
        )
        held = f"SELECT system, item_id FROM {drawn} WHERE draw < {limit}"
        return Product(Split(sql.scalar(con, f"SELECT count(*) FROM ({held})")), {HELD_OUT: held})

    def facts(self, result: Split) -> Facts:
        return {"held-out outputs": result.held_out}


def holdout_nodes(suite: Suite) -> Iterator[Node]:
    share, lock = holdout_of(suite.config), _lock_file(suite)
    if share or lock.exists():
        yield Node(
            HOLDOUT,
            "The items that are held out from tuning a judge's prompt. One that was ever open stays open.",
            Splitting(share),
            [Need(FROZEN)],
            sources=lambda: [lock],
            rewrites=[lock],
        )


def _lock_file(folder: SuiteFolder) -> Path:
    return folder.locks_dir / "holdout.csv"


def _read_lock(con: sql.Connection, folder: SuiteFolder) -> str:
    if not ledger.exists(folder, path := _lock_file(folder)):
        return f"(SELECT {', '.join(f'NULL::{kind} AS {name}' for name, kind in _LOCKED.items())} LIMIT 0)"
    try:
        table = sql.keep(con, f"FROM {sql.own_csv(path, _LOCKED)}")
    except sql.BAD_CSV:
        raise ledger.damaged(folder, path) from None
    if sql.scalar(con, f"SELECT count(*) = 0 OR count(*) > count(draw) FROM {table}"):
        raise ledger.damaged(folder, path)
    return table


def _write_lock(con: sql.Connection, folder: SuiteFolder, rows: str) -> None:
    if folder.project.writes_locks:
        with replacing(path := _lock_file(folder)) as scratch:
            sql.write_csv(con, rows, scratch)
        ledger.remember(folder, path)
