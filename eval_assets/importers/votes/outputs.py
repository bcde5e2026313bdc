"""The outputs that imported votes are about: the suite's own, those of further files, or those beside each vote."""

from collections import defaultdict
from itertools import count

from eval_assets import sql
from eval_assets.errors import InputError
from eval_assets.importers.system_runs import Answer
from eval_assets.importers.votes.reading import Read, Row
from eval_assets.readers.limits import quoted
from eval_assets.store.hashing import value_hash

ID_DIGITS = 12
NO_TEXTS = (
    "The votes come without the outputs' texts, so there is no length bias to measure and nothing for `diff` to show. "
    "To have those, import them into a new suite with a table of the outputs."
)


class Gathering:
    """Finds the outputs that the suite lacks, and gives each vote its `item_id`."""

    def __init__(self, con: sql.Connection, held: str) -> None:
        rows = con.execute(f"SELECT system, item_id, input, output FROM {held}").fetchall()
        self._texts = {(system, item): (asked, output) for system, item, asked, output in rows}
        self.new: dict[str, list[Answer]] = defaultdict(list)
        """By system."""

    def gather(self, read: Read, notes: list[str]) -> None:
        for system, answer, place in read.outputs:
            if not self._fits(system, answer):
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
        known = {item for _, item in self._texts}
        for row in bare:
            if "item_id" not in row:
                # A column such as `prompt` may hold the item's id, or its text.
                asked = row["input"] and row["input"].strip()
                own = [None if asked in known else ids.get((row[side], row["input"])) for side in "ab"]
                row["item_id"], row["b_item_id"] = own[0] or asked, row.get("b_item_id") or own[1]
            for name, own_id in (row["a"], row["item_id"]), (row["b"], row.get("b_item_id") or row["item_id"]):
                if name and own_id and not has_texts:
                    self._add(name, Answer(own_id, row.get("input") or row["item_id"] or own_id, ""))
        notes += [NO_TEXTS] if bare and not has_texts else []

    def _add_beside(self, row: Row) -> None:
        """A system that answers one input in two ways has two repeats of that item, each with its own id."""
        stem = row.get("item_id") or (row.get("input") and "q" + value_hash(row["input"])[:ID_DIGITS])
        row["item_id"] = stem
        if not (stem and row["a"] and row["b"] and row["a"] != row["b"]):
            return
        for number in count(1):
            row["item_id"] = row["b_item_id"] = item = stem if number == 1 else f"{stem}#{number}"
            sides = {
                str(row[side]): Answer(item, row.get("input") or stem, row[f"{side}_output"] or "") for side in "ab"
            }
            if all(self._fits(*side) for side in sides.items()):
                break
        for side in sides.items():
            self._add(*side)

    def _fits(self, system: str, answer: Answer) -> bool:
        _, output = self._texts.get((system, answer.item_id), (None, answer.output))
        return bool(output == answer.output)

    def _add(self, system: str, answer: Answer) -> None:
        if (system, answer.item_id) not in self._texts:
            self._texts[system, answer.item_id] = answer.input, answer.output
            self.new[system].append(answer)
