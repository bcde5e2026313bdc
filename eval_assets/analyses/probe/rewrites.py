"""Adding the probe's rewrites to the frozen set. This is done by a command, and never by the graph."""

from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from eval_assets import sql
from eval_assets.analyses.probe import PROBE
from eval_assets.analyses.probe.measuring import Probe
from eval_assets.analyses.probe.originals import (
    Originals,
    Rewrite,
    note_originals,
    originals_ledger,
    pairs,
    stale_rewrites,
)
from eval_assets.causes import Cause
from eval_assets.conversations import last_reply, with_reply
from eval_assets.dataset.frozen import FROZEN, accept_outputs, frozen_outputs
from eval_assets.errors import InputError
from eval_assets.files import replacing
from eval_assets.judging.journal import encode
from eval_assets.judging.rewriting import rewrite
from eval_assets.judging.spending_progress import Say
from eval_assets.judging.subjects import OutputToJudge
from eval_assets.readers import column_name
from eval_assets.store import Store
from eval_assets.suite import Live, Suite, slug
from eval_assets.suite.editing import with_outputs


@dataclass
class Rewritten:
    added: int = 0
    replaced: int = 0
    removed: int = 0
    """Rewrites whose original is gone."""
    causes: Counter[str] = field(default_factory=Counter)
    """Why some originals got no rewrite."""
    stale_elsewhere: list[str] = field(default_factory=list)
    """The items of stale rewrites in the user's own files, which are never edited."""


def _probe(suite: Suite, writer: Live) -> Probe:
    config = suite.config
    if not (probe := PROBE.declared(config)):
        raise InputError(
            f"Suite {suite.name!r} has no `probe`. Declare one in suite.yaml; it names the rewrites' system."
        )
    for name in (*config.members(probe.judge), *config.members(probe.control)):
        if config.has_raters(name) and config.rater(name).model == writer.model:
            raise InputError(
                f"{writer.model} is the probe's judge {name!r}, which may favour its own style. Use a third model."
            )
    return probe


def update_rewrites(suite: Suite, writer: Live, say: Say) -> Rewritten:
    """Rewrite each original that has no rewrite of its present text. The caller holds the suite's lock."""
    probe, store, ledger = _probe(suite, writer), Store(suite.project), originals_ledger(suite)
    path = suite.dir / "rewrites" / f"{slug(probe.rewrite)}.jsonl"
    suite = with_outputs(suite, path)
    with sql.connect(store.dir / "spill" / f"rewrite-{slug(suite.name)}") as con:
        with store.lock(suite.name, FROZEN):
            frozen = frozen_outputs(con, suite).outputs
        note_originals(con, frozen, suite, probe.systems)
        originals, done = ledger.read_or_empty(), Rewritten()
        outdated, done.stale_elsewhere = _set_aside_outdated(con, frozen, suite, probe, path, originals)
        wanted = _wanted(con, frozen, probe, outdated)
        found, done.causes = _rewrites_of(wanted, suite, probe, writer, originals, say)
        # A rewrite that could not be redone stays, so that the probe stays blocked and does not lose the item.
        gone = outdated - {row["item_id"] for row in wanted}
        done.added, done.replaced, done.removed = len(found.keys() - outdated), len(found.keys() & outdated), len(gone)
        if found or gone:
            ledger.write(originals)
            with store.lock(suite.name, FROZEN):
                # Only this command's own changes may be accepted, so any made during the calls stop it here.
                frozen = frozen_outputs(con, suite).outputs
                lines = [
                    *_lines_without(con, frozen, suite, path, {*found, *gone}),
                    *_lines(suite, probe, wanted, found),
                ]
                with replacing(path) as scratch:
                    scratch.write_bytes(b"".join(lines))
                accepted, _ = accept_outputs(con, with_outputs(suite, path))
            # A new rewrite may have the very text of the old one, which would still count as stale.
            for pair in pairs(con, accepted.outputs, probe.systems):
                if pair.item_id in found and pair.original:
                    originals.add(pair.item_id, pair.rewrite, pair.original)
            ledger.write(originals)
    return done


def _set_aside_outdated(
    con: sql.Connection, frozen: str, suite: Suite, probe: Probe, path: Path, originals: Originals
) -> tuple[set[str], list[str]]:
    """Keep the text of each rewrite in `path` whose original or item has changed.

    Gives their items, and those of the stale rewrites in other files.
    """
    stale = {pair.item_id for pair in stale_rewrites(con, frozen, suite, probe.systems)}
    own = con.execute(
        f"""SELECT r.item_id, r.output, r.extra['rewritten_by'], {sql.text_hash("r.output")}, r.item_hash <> o.item_hash
            FROM {frozen} r LEFT JOIN {frozen} o ON o.item_id = r.item_id AND o.system = ?
            WHERE r.system = ? AND r.file = ?""",
        [probe.original, probe.rewrite, suite.project.show(path)],
    )
    outdated = set()
    for item_id, output, writer, text_hash, is_other_item in own.fetchall():
        if item_id in stale or is_other_item:
            outdated.add(item_id)
            for original in originals.known(item_id, text_hash):
                originals.replaced.setdefault(item_id, {})[original] = Rewrite(output=output, rewritten_by=writer)
    return outdated, sorted(stale - outdated)


def _wanted(con: sql.Connection, frozen: str, probe: Probe, outdated: Collection[str]) -> list[dict[str, Any]]:
    """The originals that need a rewrite."""
    original, restyled = sql.literal(probe.original), sql.literal(probe.rewrite)
    if not sql.scalar(con, f"SELECT count(*) FROM {frozen} WHERE system = {original}"):
        raise InputError(f"The probe's original, {probe.original!r}, has no outputs to rewrite.")
    return sql.rows(
        con,
        f"""SELECT item_id, input, context, output, extra, {sql.text_hash("output")} AS text_hash
            FROM {frozen} WHERE system = {original} AND item_id NOT IN (
                SELECT item_id FROM {frozen} WHERE system = {restyled} EXCEPT SELECT unnest({sql.literals(outdated)}))
            ORDER BY item_id""",
    )


def _rewrites_of(
    wanted: list[dict[str, Any]], suite: Suite, probe: Probe, writer: Live, originals: Originals, say: Say
) -> tuple[dict[str, Rewrite], Counter[str]]:
    """By item, a rewrite that was once made of this very text, or else a new one. Also why any item has none.

    Of a conversation only the reply is rewritten, so that the two differ in nothing but its style.
    """
    outputs = {row["item_id"]: row["output"] for row in wanted}
    found, causes, asked = {}, Counter[str](), []
    for row in wanted:
        if kept := originals.replaced.get(row["item_id"], {}).get(row["text_hash"]):
            found[row["item_id"]] = kept
        elif (text := last_reply(row["output"])).strip():
            asked.append(OutputToJudge(probe.original, row["item_id"], row["text_hash"], {"output": text}))
        else:
            found[row["item_id"]] = Rewrite(output=row["output"], rewritten_by=writer.model)
    for item_id, reply in rewrite(suite, probe.rewrite, writer, lambda columns: asked, say):
        if isinstance(reply, Cause):
            causes[reply] += 1
        else:
            found[item_id] = Rewrite(output=with_reply(outputs[item_id], reply), rewritten_by=writer.model)
    return found, causes


def _headers(suite: Suite) -> dict[str, str]:
    return {column_name(ours): theirs for ours, theirs in suite.config.columns.items()}


def _lines(suite: Suite, probe: Probe, wanted: list[dict[str, Any]], found: Mapping[str, Rewrite]) -> Iterator[bytes]:
    headers = _headers(suite)
    for row in (row for row in wanted if row["item_id"] in found):
        further = {name: text for name, text in row["extra"].items() if name not in headers}
        cells = {name: row[name] for name in ("item_id", "input", "context", "output")}
        cells |= {"system": probe.rewrite, **found[row["item_id"]].model_dump()}
        yield encode(further | {headers.get(name, name): value for name, value in cells.items()})


def _lines_without(con: sql.Connection, frozen: str, suite: Suite, path: Path, items: Collection[str]) -> list[bytes]:
    """The file's other rows, just as they are."""
    query = f"SELECT row_no FROM {frozen} WHERE file = ? AND item_id IN (SELECT unnest(?::VARCHAR[]))"
    numbers = {row[0] for row in con.execute(query, [suite.project.show(path), list(items)]).fetchall()}
    lines = path.read_bytes().removeprefix(BOM_UTF8).splitlines() if path.exists() else []
    return [line + b"\n" for number, line in enumerate(lines, 1) if line.strip() and number not in numbers]
