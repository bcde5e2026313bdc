"""The records behind `$candidate` and `$released`: the order in which systems arrived, and what was promoted."""

from collections.abc import Collection, Mapping
from pathlib import Path

from eval_assets import sql
from eval_assets.errors import InputError
from eval_assets.files import replacing
from eval_assets.store import ledger
from eval_assets.store.ledger import Ledger
from eval_assets.suite import Suite, SuiteFolder
from eval_assets.suite.names import first_few, suggestion
from eval_assets.suite.roles import CANDIDATE, ROLES, Arrivals, Promotions, Roles

_PROMOTED_COLUMNS = dict.fromkeys(("item_id", "item_hash", "text_hash"), "VARCHAR")


def arrivals_of(folder: SuiteFolder) -> Ledger[Arrivals]:
    return Ledger(folder, folder.arrivals_file.stem, Arrivals)


def promotions_of(folder: SuiteFolder) -> Ledger[Promotions]:
    return Ledger(folder, folder.promotions_file.stem, Promotions)


def promoted_systems(folder: SuiteFolder) -> set[str]:
    return promotions_of(folder).read_or_empty().systems


def _arrivals_with(folder: SuiteFolder, roles: Roles, systems: Collection[str]) -> Arrivals:
    if taken := [role for role in ROLES if role in systems]:
        raise InputError(f"The outputs have a system named {taken[0]!r}. Give it a name of its own, such as v2.")
    before, promotions = arrivals_of(folder).read_or_empty(), promotions_of(folder).read_or_empty()
    # The latest release stands in where the record of arrivals was not committed with it.
    earlier = before.candidates or [[release.system] for release in promotions.releases[-1:]]
    candidates = [kept for batch in earlier if (kept := [system for system in batch if system in systems])]
    new = sorted(set(systems) - {*before.seen, *promotions.systems, *roles.derived})
    if new:
        # A new system that suite.yaml names outright may be a rival or the next version, and only the user knows.
        unnamed = [system for system in new if system not in roles.fixed]
        candidates.append(unnamed or [*(candidates[-1] if candidates else ()), *new])
    return Arrivals(seen=sorted(systems), candidates=candidates, families=before.families)


def _systems_in(con: sql.Connection, outputs: str) -> list[str]:
    return [system for (system,) in con.execute(f"SELECT DISTINCT system FROM {outputs}").fetchall()]


def note_arrivals(con: sql.Connection, suite: Suite, outputs: str) -> None:
    if roles := suite.config.roles:
        arrivals_of(suite).write(_arrivals_with(suite, roles, _systems_in(con, outputs)))
        # Written even while it is empty, so that every branch has the file and its loss means something.
        promotions_of(suite).write(promotions_of(suite).read_or_empty())


def as_it_will_be(con: sql.Connection, suite: Suite, outputs: str) -> Suite:
    """The suite with the candidate that freezing `outputs` would give it. Nothing is written."""
    if not (roles := suite.config.roles):
        return suite
    arrivals = _arrivals_with(suite, roles, _systems_in(con, outputs))
    _require_one(suite, arrivals)
    return suite.recast(arrivals)


def require_candidate(suite: Suite) -> None:
    if suite.config.roles:
        _require_one(suite, arrivals_of(suite).read_or_empty())


def _require_one(folder: SuiteFolder, arrivals: Arrivals) -> None:
    if len(latest := arrivals.latest) != 1:
        listed = first_few(latest)
        why = f"{CANDIDATE} could be any of {listed}" if latest else f"No system is new enough to be {CANDIDATE}"
        raise InputError(f"{why}. Name it: `eval-assets run {folder.name} --candidate NAME`.")


def name_candidate(suite: Suite, system: str) -> None:
    """`system` must have been frozen. It stays the candidate until another is added or named."""
    arrivals = arrivals_of(suite).read_or_empty()
    if system not in arrivals.seen:
        raise InputError(f"{suite.name} has no outputs of a system {system!r}. {suggestion(system, arrivals.seen)}")
    others = [batch for batch in arrivals.candidates if batch != [system]]
    arrivals_of(suite).write(arrivals.model_copy(update={"candidates": [*others, [system]]}))


def note_families(folder: SuiteFolder, families: Mapping[str, str | None]) -> None:
    """None says that a system's family is not known, or no longer."""
    arrivals = arrivals_of(folder).read_or_empty()
    known = {system: family for system, family in sorted({**arrivals.families, **families}.items()) if family}
    arrivals_of(folder).write(arrivals.model_copy(update={"families": known}))


def promoted_file(folder: SuiteFolder, number: int) -> Path:
    """The items and outputs that a release was promoted with."""
    return folder.locks_dir / f"promoted.{number:03}.csv"


def as_promoted(outputs: str) -> str:
    """The rows that `promoted_file` would have. Correcting a reference answer, say, leaves them the same."""
    return f"(SELECT item_id, item_hash, {sql.text_hash('output')} AS text_hash FROM {outputs})"


def keep_promoted(con: sql.Connection, folder: SuiteFolder, number: int, outputs: str) -> None:
    with replacing(path := promoted_file(folder, number)) as scratch:
        sql.write_csv(con, f"FROM {as_promoted(outputs)} ORDER BY ALL", scratch)
    ledger.remember(folder, path)


def promoted_outputs(con: sql.Connection, folder: SuiteFolder, number: int) -> str:
    """Gives a table of `promoted_file`."""
    if not ledger.exists(folder, path := promoted_file(folder, number)):
        raise InputError(f"{folder.project.show(path)} is gone. `promote` wrote it: restore it, and commit it.")
    try:
        table = sql.keep(con, f"FROM {sql.own_csv(path, _PROMOTED_COLUMNS)}")
    except sql.BAD_CSV:
        raise ledger.damaged(folder, path) from None
    ledger.remember(folder, path)
    return table
