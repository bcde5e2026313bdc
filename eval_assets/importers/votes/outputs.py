"""The outputs that imported votes are about: the suite's own, those of further files, or those beside each vote."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from itertools import count

from eval_assets import sql
from eval_assets.errors import InputError
from eval_assets.importers.reading_back import Outputs
from eval_assets.importers.system_runs import Answer
from eval_assets.importers.votes.reading import Read, Row
from eval_assets.readers.limits import quoted
from eval_assets.store.hashing import value_hash

ID_DIGITS = 12
NO_TEXTS = (
    "The votes come without the outputs' texts, so there is no length bias to measure and nothing for `diff` to show. "
    "To have those, import them into a new suite with a table of the outputs."
)


def _first_ids(con: sql.Connection, held: Outputs) -> dict[tuple[str | None, str | None], str]:
    """By system and input, the id of an output whose place another text has taken under a new id."""
    if not held.unfrozen:
        return {}
    lock = held.unfrozen.lock
    query = f"""SELECT system, input, arg_min(gone.item_id, gone.version)
                FROM {held.table} JOIN {lock.table} present USING (system, item_id)
                JOIN {lock.removed} gone USING (system)
                WHERE input IS NOT NULL AND gone.content_hash = present.content_hash
                      AND gone.output_hash <> present.output_hash AND gone.version <= present.version GROUP BY ALL"""
    return {(system, asked): item for system, asked, item in con.execute(query).fetchall()}


class Gathering:
    """Finds the outputs that the suite lacks, and gives each vote its `item_id`."""

    def __init__(self, con: sql.Connection, held: Outputs) -> None:
        rows = con.execute(f"SELECT system, item_id, input, output FROM {held.table}").fetchall()
        self._texts = {(system, item): (asked, output) for system, item, asked, output in rows}
        self._revised = set(con.execute(f"SELECT system, item_id FROM {held.known} WHERE changed").fetchall())
        """The outputs that were changed or removed."""
        self._first_ids = _first_ids(con, held)
        self.new: dict[str, list[Answer]] = defaultdict(list)
        """By system."""

    def gather(self, read: Read, notes: list[str]) -> None:
        for system, answer, place in read.outputs:
            if (key := (system, answer.item_id)) in self._texts and self._texts[key][1] != answer.output:
                raise InputError(
                    f"{place}: {quoted(system)} has another output for item {quoted(answer.item_id)} already. Give "
                    "this one another id, or the system another name."
                )
            self._add(system, answer)
        for row in (row for file in read.votes if file.has_texts for row in file.rows):
            self._add_beside(row)
        bare = [row for file in read.votes if not file.has_texts for row in file.rows]
        # Outputs with no text stand in only where the suite has no texts at all, so that a misspelt name is noticed.
        has_texts = any(output for _, output in self._texts.values())
        ids = {(system, asked): item for (system, item), (asked, _) in sorted(self._texts.items(), reverse=True)}
        first_ids = ids | self._first_ids  # A vote that names no texts is on those that were frozen first.
        known = {item for _, item in self._texts}
        for row in bare:
            if "item_id" not in row:
                # A column such as `prompt` may hold the item's id, or its text.
                asked = row["input"] and row["input"].strip()
                by_text = ids if row.get("a_hash") else first_ids
                own = [None if asked in known else by_text.get((row[side], row["input"])) for side in "ab"]
                row["item_id"], row["b_item_id"] = own[0] or asked, row.get("b_item_id") or own[1]
            for name, own_id in (row["a"], row["item_id"]), (row["b"], row.get("b_item_id") or row["item_id"]):
                if name and own_id and not has_texts:
                    self._add(name, Answer(own_id, row.get("input") or row["item_id"] or own_id, ""))
        notes += [NO_TEXTS] if bare and not has_texts else []

    def _add_beside(self, row: Row) -> None:
        """A system that answers one input in two ways has two repeats of that item, each with its own id.

        Where its output was changed or removed, another text is taken for an earlier one, which must not come back.
        """
        stem = row.get("item_id") or (row.get("input") and "q" + value_hash(row["input"])[:ID_DIGITS])
        row["item_id"] = stem
        if not (stem and row["a"] and row["b"] and row["a"] != row["b"]):
            return
        texts = {str(row[side]): row[f"{side}_output"] or "" for side in "ab"}
        row["item_id"] = row["b_item_id"] = item = self._id_for(stem, texts)
        for side, (system, text) in zip("ab", texts.items(), strict=True):
            row[f"{side}_hash"] = row.get(f"{side}_hash") or hashlib.sha256(text.encode()).hexdigest()[:16]
            if (system, item) not in self._revised:
                self._add(system, Answer(item, row.get("input") or stem, text))

    def _id_for(self, stem: str, texts: Mapping[str, str]) -> str:
        earlier = None
        for number in count(1):
            item = stem if number == 1 else f"{stem}#{number}"
            if not (others := {(system, item) for system in texts if self._is_other(system, item, texts[system])}):
                break
            if others <= self._revised:
                earlier = earlier or item
        return item if not earlier or all((system, item) in self._texts for system in texts) else earlier

    def _is_other(self, system: str, item: str, text: str) -> bool:
        """Whether the id is taken by another text, or by an output that was removed."""
        held = self._texts.get((system, item))
        return held[1] != text if held else (system, item) in self._revised

    def _add(self, system: str, answer: Answer) -> None:
        if (system, answer.item_id) not in self._texts:
            self._texts[system, answer.item_id] = answer.input, answer.output
            self.new[system].append(answer)
