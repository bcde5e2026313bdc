"""`freeze`: accepting a suite's files as they are now."""

import os
from collections.abc import Iterator

from eval_assets import judging, sql
from eval_assets.analyses.probe import PROBE
from eval_assets.analyses.probe.originals import note_originals
from eval_assets.dataset.frozen import FROZEN, ROWS_NAMED, accept_outputs
from eval_assets.dataset.ratings import ratings_asset
from eval_assets.errors import InputError
from eval_assets.instruments import KINDS
from eval_assets.instruments.kind import Lock
from eval_assets.instruments.recorded import recorded_files
from eval_assets.release.graph import stage_nodes
from eval_assets.store import Store, ledger
from eval_assets.suite import Suite


def freeze(suite: Suite, *, reworded: bool = False, afresh: bool = False) -> list[str]:
    """Gives a sentence for each thing that was accepted.

    With `reworded`, ratings of a question's earlier wording keep counting. With `afresh`, lost locks stay lost.
    """
    store = Store(suite.project)
    if afresh:
        ledger.forget_all(suite.project, suite.name)
        for lock in () if suite.lock_file.exists() else suite.locks_dir.glob("ratings.*.csv"):
            lock.unlink()
    in_use = {path for node in stage_nodes(suite).values() for path in node.sources()}
    said = [f"Brought back {suite.project.show(lock)} from the store." for lock in ledger.restore(suite, in_use)]
    with sql.connect(store.dir / "spill" / f"freeze-{os.getpid()}") as con:
        with store.lock(suite.name, FROZEN):
            frozen, differences = accept_outputs(con, suite)
        said += _outputs(suite, frozen.version, differences)
        if probe := PROBE.declared(suite.config):
            note_originals(con, frozen.outputs, suite, probe.systems)
        for name, settings in suite.config.instruments.items():
            if opened := next((kind.lock for kind in KINDS if kind.lock and isinstance(settings, kind.settings)), None):
                with store.lock(suite.name, ratings_asset(suite.config, name)):
                    held = opened(con, suite, name, frozen.outputs, frozen.removed)
                    said += _ratings(suite, name, held, reworded=reworded)
    return [*said, *judging.accept_lost_verdicts(suite)]


def _outputs(suite: Suite, version: int, differences: list[str]) -> list[str]:
    if not differences:
        return [f"No frozen output differs; {suite.name} stays at version {version}."]
    accepted = f"Accepted {len(differences)} as version {version}."
    return [*differences[:ROWS_NAMED], f"{accepted} A rating of a changed output needs its new output_hash."]


def _ratings(suite: Suite, name: str, lock: Lock, *, reworded: bool) -> Iterator[str]:
    wordings = lock.questions.history.wordings
    links = lock.reword() if reworded else []
    for old, new in ((wordings[link.old], wordings[link.new]) for link in links):
        yield f"{name}: ratings of {new.criterion!r} given for {old} now count for {new}."
    try:
        ratings = lock.load(recorded_files(suite, name))
    except InputError as error:
        yield f"{name}: its ratings cannot be read, so no loss among them was accepted. {error.problems[0]}"
        return
    lock.hold(ratings)
    losses = lock.accept_losses()
    for loss in losses[:ROWS_NAMED]:
        yield f"{name}: accepted the loss of {loss.ratings:,} ratings of {loss.system} by {loss.rater}."
    if more := losses[ROWS_NAMED:]:
        yield f"{name}: accepted the loss of {sum(loss.ratings for loss in more):,} further ratings."
    if others := ratings.left_out["other_question"]:
        why = "Outputs have been rated for both wordings" if reworded else "If it means the same, add --reworded"
        yield f"{name}: {others:,} ratings are of an earlier question, and do not count. {why}."
