"""Replacing a system whole while its author iterates.

Ratings of a text that changes stay where they are, and count again if that text comes back. The old outputs, and
ratings that the same rater now gives anew for the same text, move to replaced/ in the suite's folder.
"""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.dataset.candidates import promoted_systems
from eval_assets.errors import InputError
from eval_assets.importers.values import Json, finite
from eval_assets.readers import column_name
from eval_assets.readers.headers import squashed
from eval_assets.readers.ratings import UNNAMED_RATER
from eval_assets.suite import Recorded, Suite


def replaceable(suite: Suite, systems: Sequence[str], present: Collection[str]) -> set[str]:
    """A promoted system may come along with others, as a baseline does. It is then held to what the suite has."""
    promoted = promoted_systems(suite)
    if promoted.issuperset(systems):
        raise InputError(
            f"{systems[0]} was promoted, and its release rests on its outputs, so they cannot be replaced. "
            "Add these under a new name."
        )
    return set(systems).intersection(present) - promoted


def own_files(con: sql.Connection, suite: Suite, outputs: str, systems: Collection[str]) -> set[Path]:
    """The files of the systems' outputs. Raises unless they hold nothing else, and are in the suite's folder."""
    theirs = f"list_contains({sql.literals(systems)}, system)"
    files = con.execute(f"SELECT file, bool_and({theirs}) FROM {outputs} GROUP BY 1 HAVING bool_or({theirs})")
    found = {suite.project.root / file: is_own for file, is_own in files.fetchall()}
    for path, is_own in found.items():
        if not (is_own and path.is_relative_to(suite.dir)):
            raise not_its_own(suite, path)
    return set(found)


def not_its_own(suite: Suite, path: Path) -> InputError:
    return InputError(
        f"The outputs to replace are in {suite.project.show(path)}, which suite.yaml names or another system shares. "
        f"Use another name, or edit that file and run `eval-assets freeze {suite.name}`."
    )


def refuse_losses(con: sql.Connection, suite: Suite, earlier: str, now: str, systems: Collection[str]) -> None:
    """The outputs that a replacement lacks may be the ones that failed. An item may come under a new id."""
    lacking = f"""
        WITH gone AS (FROM {earlier} ANTI JOIN {now} USING (system, item_id)),
             came AS (FROM {now} ANTI JOIN {earlier} USING (system, item_id))
        SELECT system, item_id FROM gone LEFT JOIN (SELECT system, item_hash, count(*) AS again FROM came GROUP BY ALL)
        USING (system, item_hash)
        QUALIFY row_number() OVER (PARTITION BY system, item_hash ORDER BY item_id) > coalesce(again, 0) ORDER BY ALL"""
    if not (lost := con.execute(lacking).fetchall()):
        return
    if (system := lost[0][0]) not in systems:
        raise InputError("The suite's outputs have no `system` column to tell them from these. Add one first.")
    raise InputError(
        f"The replacement of {system} lacks {sum(own == system for own, _ in lost):,} of the items that it had, such "
        f"as {lost[0][1]!r}. Supply them. To remove them on purpose, delete their rows from its file and run "
        f"`eval-assets freeze {suite.name}`."
    )


class Superseding:
    """One system's new ratings, set against those in an instrument's files.

    `first_hashes` has the outputs that are as first frozen, by item. A rating without an `output_hash` is of those.
    """

    def __init__(self, name: str, settings: Recorded, records: Sequence[Json], first_hashes: Mapping[str, str]) -> None:
        self.name, self.settings, self._first_hashes = name, settings, first_hashes
        self._new = {self._key(record): record for record in records}
        self._rated, self._raters = {key[0] for key in self._new}, {key[1] for key in self._new}

    @property
    def news(self) -> list[Json]:
        """The records that no file which was `split` has already."""
        return list(self._new.values())

    def split(self, rows: Sequence[Json]) -> tuple[list[Json], list[Json]]:
        """A file's rows that stay, and those that a new answer by the same rater takes the place of."""
        ours = {squashed(theirs): name for name, theirs in self.settings.columns.items()}
        staying: list[Json] = []
        gone: list[Json] = []
        for row in rows:
            old = {column_name(ours.get(squashed(name), name)): cell for name, cell in row.items() if cell != ""}
            is_ours = all(str(old.get(column_name(name))) in values for name, values in self.settings.where.items())
            (gone if is_ours and self._replaces(old) else staying).append(row)
        return staying, gone

    def _replaces(self, old: Json) -> bool:
        if new := self._new.get(key := self._key(old)):
            if _said(new) != _said(old) and (_is_answer(new) or not _is_answer(old)):
                return True
            del self._new[key]
        elif self.settings.kind != "human" and key[0] in self._rated and key[1] not in self._raters and _is_answer(old):
            raise InputError(
                f"Under {self.name}, {old.get('rater')} has scored outputs of {old['system']} that stay the same, and "
                "these scores are another judge's. They would be averaged, so add this run under a new name."
            )
        return False

    def _key(self, row: Json) -> tuple[tuple[object, ...], str]:
        """What was rated, and by whom."""
        item, criterion = str(row.get("item_id")), squashed(str(row.get("criterion")))
        output_hash = row.get("output_hash") or self._first_hashes.get(item)
        return (str(row.get("system")), item, output_hash, criterion), squashed(str(row.get("rater", UNNAMED_RATER)))


def _said(row: Json) -> list[object]:
    return [finite(row.get("score")), row.get("cause"), row.get("rationale"), row.get("prompt_version")]


def _is_answer(row: Json) -> bool:
    return row.get("score") is not None or row.get("cause") == Cause.NOT_APPLICABLE


def kept_at(folder: Path, path: Path, content: bytes) -> Path:
    """Where to keep what `path` loses. The name ends in a hash, so that no glob of data takes it."""
    return folder / "replaced" / f"{path.relative_to(folder)}.{hashlib.sha256(content).hexdigest()[:8]}"
