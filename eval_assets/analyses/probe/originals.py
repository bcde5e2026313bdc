"""The original text that each of the probe's rewrites was made from, as locks/rewrites.json records it."""

from dataclasses import dataclass

from pydantic import BaseModel

from eval_assets import sql
from eval_assets.store import Store
from eval_assets.store.ledger import Ledger
from eval_assets.suite import SuiteFolder

Systems = tuple[str, str]
"""That of the originals, and that of the rewrites."""


class Rewrite(BaseModel, frozen=True):
    output: str
    rewritten_by: str | None = None


class Originals(BaseModel):
    of: dict[str, dict[str, list[str]]] = {}
    """By item_id and then by the hash of a rewrite's text: the hashes of the originals that it stands for."""
    replaced: dict[str, dict[str, Rewrite]] = {}
    """By item_id and then by the hash of the original: rewrites that were taken out, in case that comes back."""

    def known(self, item_id: str, rewrite: str) -> list[str]:
        return self.of.get(item_id, {}).get(rewrite, [])

    def add(self, item_id: str, rewrite: str, original: str) -> None:
        if original not in self.known(item_id, rewrite):
            self.of.setdefault(item_id, {}).setdefault(rewrite, []).append(original)


@dataclass(frozen=True)
class Pair:
    """A rewrite as it stands in the outputs today. Its text and its original's are given as hashes."""

    item_id: str
    rewrite: str
    original: str | None

    def is_stale(self, originals: Originals) -> bool:
        known = originals.known(self.item_id, self.rewrite)
        return bool(known) and self.original not in known


def originals_ledger(suite: SuiteFolder) -> Ledger[Originals]:
    return Ledger(suite, "rewrites", Originals)


def pairs(con: sql.Connection, outputs: str, systems: Systems) -> list[Pair]:
    """A rewrite's original has its id and its item. Failing that, it is all the item's repeats, or else has its id."""
    original, rewrite = (
        f"(SELECT item_id, item_hash, {sql.text_hash('output')} AS text FROM {outputs} WHERE system = {system})"
        for system in map(sql.literal, systems)
    )
    repeats = f"SELECT item_hash, string_agg(DISTINCT text, ' ' ORDER BY text) AS text FROM {original} GROUP BY 1"
    found = con.execute(
        f"""SELECT r.item_id, r.text, if(o.item_hash = r.item_hash, o.text, coalesce(repeats.text, o.text))
            FROM {rewrite} r LEFT JOIN {original} o ON o.item_id = r.item_id
            LEFT JOIN ({repeats}) repeats ON repeats.item_hash = r.item_hash ORDER BY 1"""
    )
    return [Pair(*row) for row in found.fetchall()]


def note_originals(con: sql.Connection, outputs: str, suite: SuiteFolder, systems: Systems) -> None:
    """Tie each rewrite that is seen for the first time to its original as that is now."""
    with Store(suite.project).lock(suite.name, "originals"):
        originals = originals_ledger(suite).read_or_empty()
        for pair in pairs(con, outputs, systems):
            if pair.original and not originals.known(pair.item_id, pair.rewrite):
                originals.add(pair.item_id, pair.rewrite, pair.original)
        if originals.of:
            originals_ledger(suite).write(originals)


def stale_rewrites(con: sql.Connection, outputs: str, suite: SuiteFolder, systems: Systems) -> list[Pair]:
    """Those whose original has changed or gone."""
    originals = originals_ledger(suite).read_or_empty()
    return [pair for pair in pairs(con, outputs, systems) if pair.is_stale(originals)]
