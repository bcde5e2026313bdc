"""Adding the probe's rewrites to the frozen set. This is done once, by a command, and never by the graph."""

from collections import Counter
from functools import partial

from eval_assets import sql
from eval_assets.errors import InputError
from eval_assets.files import replacing
from eval_assets.judging.journal import encode
from eval_assets.judging.progress import Say
from eval_assets.judging.rewriting import rewrite
from eval_assets.readers import column_name
from eval_assets.stages.frozen import FROZEN, frozen_outputs
from eval_assets.stages.verdicts import stream_outputs
from eval_assets.store import Store
from eval_assets.suite import Instrument, Probe, Suite, slug
from eval_assets.suite.editing import SuiteEditor


def _probe(suite: Suite, writer: Instrument) -> Probe:
    config = suite.config
    if not (probe := config.probe):
        raise InputError(
            f"Suite {suite.name!r} has no `probe`. Declare one in suite.yaml; it names the rewrites' system."
        )
    for name in (*config.members(probe.judge), *config.members(probe.control)):
        if config.instruments[name].model == writer.model:
            raise InputError(
                f"{writer.model} is the probe's judge {name!r}, which may favour its own style. Use a third model."
            )
    return probe


def add_rewrites(suite: Suite, writer: Instrument, say: Say) -> tuple[int, Counter[str]]:
    """Rewrite each original that has no rewrite yet. Gives how many were added, and why any were not."""
    probe, store = _probe(suite, writer), Store(suite.project)
    path = suite.dir / "rewrites" / f"{slug(probe.rewrite)}.jsonl"
    with store.lock(suite.name, "rewrite"), sql.connect(store.dir / "spill" / "rewrite") as con:
        suite = _listing(suite.project.suite(suite.name), path.name)
        with store.lock(suite.name, FROZEN):
            frozen_outputs(con, suite)
        original, restyled = sql.literal(probe.original), sql.literal(probe.rewrite)
        if not sql.scalar(con, f"SELECT count(*) FROM outputs WHERE system = {original}"):
            raise InputError(f"The probe's original, {probe.original!r}, has no outputs to rewrite.")
        con.execute(f"""CREATE TABLE originals AS FROM outputs WHERE system = {original}
                        AND item_id NOT IN (SELECT item_id FROM outputs WHERE system = {restyled})""")
        worded = partial(stream_outputs, con, "(FROM originals WHERE trim(output) <> '')")
        replies = {row["item_id"]: row for row in rewrite(suite, probe.rewrite, writer, worded, say)}
        headers = {column_name(ours): theirs for ours, theirs in suite.config.columns.items()}
        lines, causes = [], Counter[str]()
        for row in sql.rows(con, "SELECT item_id, input, context, output, extra FROM originals ORDER BY item_id"):
            reply = replies.get(row["item_id"], {"cause": None, "rationale": row["output"]})
            if reply["cause"]:
                causes[reply["cause"]] += 1
                continue
            further = {name: text for name, text in row.pop("extra").items() if name not in headers}
            row |= {"system": probe.rewrite, "output": reply["rationale"], "rewritten_by": writer.model}
            lines.append(encode(further | {headers.get(name, name): value for name, value in row.items()}))
        if lines:
            with replacing(path) as scratch:
                scratch.write_bytes((path.read_bytes() if path.exists() else b"") + b"".join(lines))
            with store.lock(suite.name, FROZEN):
                frozen_outputs(con, _listing(suite, path.name))
    return len(lines), causes


def _listing(suite: Suite, file: str) -> Suite:
    """The suite, with the rewrites' file among its outputs once that file exists."""
    path = suite.dir / "rewrites" / file
    if not path.exists() or path in suite.files(suite.config.outputs):
        return suite
    editor = SuiteEditor(suite.project, suite.name)
    editor.append(["outputs"], f"rewrites/{file}")
    editor.save()
    return editor.suite()
