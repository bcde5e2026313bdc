"""A short record of many values, which shows whether one has changed although others have come or gone."""

from dataclasses import dataclass

from pydantic import BaseModel

from eval_assets import sql

SAMPLED = 256
_VALUE_DIGITS = 4


@dataclass(frozen=True)
class Change:
    """How the rows of a digest differ from earlier ones. Where their keys differ, only the samples can tell."""

    kept: int
    altered: int
    """These two count the keys that both samples have."""
    contradicts: bool
    """Whether a key that both have has another value."""
    loses: bool
    """Whether an earlier key is gone."""

    @property
    def mostly_differs(self) -> bool:
        return self.altered > self.kept

    @property
    def edits(self) -> bool:
        """Whether a part of the earlier rows is kept, and the others are replaced or lost."""
        return self.kept > 0 and not self.mostly_differs and (self.contradicts or self.loses)


class Digest(BaseModel, frozen=True):
    of_keys: str
    of_values: str
    """These two are hashes of all the rows."""
    sample: str
    """The rows whose keys have the lowest hashes, each as a word: the hash of its key, and then that of its value."""
    rows: int = 0
    all_alike: bool = False
    by_content: "Digest | None" = None
    """The same rows, with each item's content in the place of its id."""

    def since(self, earlier: "Digest", *, ids_moved: bool = False) -> Change:
        """Where ids have passed to other items or are all new, content pairs the rows instead, if it finds more."""
        by_id = self._since(earlier)
        if not (ids_moved and self.by_content and earlier.by_content):
            return by_id
        return max(by_id, self.by_content._since(earlier.by_content), key=lambda change: change.kept)

    def _since(self, earlier: "Digest") -> Change:
        ours, theirs = self._sampled(), earlier._sampled()
        matches = [ours[key] == theirs[key] for key in ours.keys() & theirs.keys()]
        has_same_keys = self.of_keys == earlier.of_keys
        if self.rows <= earlier.rows:
            loses = not has_same_keys
        else:
            last = max(ours)
            loses = any(key < last or self.rows <= SAMPLED for key in theirs.keys() - ours)
        contradicts = self.of_values != earlier.of_values if has_same_keys else not all(matches)
        return Change(matches.count(True), matches.count(False), contradicts, loses)

    def _sampled(self) -> dict[str, str]:
        return {row[:-_VALUE_DIGITS]: row[-_VALUE_DIGITS:] for row in self.sample.split()}


def digests(con: sql.Connection, rows: str, by: str, key: str, value: str) -> dict[str, Digest]:
    """One for each value of the column `by`. `rows` is a query, and `key` and `value` are lists of its columns."""
    hashed = f"""SELECT {by}, {sql.text_number(f"json_array({key})")} AS k,
                        {sql.text_number(f"json_array({key}, {value})")} AS v, hash({value}) AS alone FROM ({rows})"""
    span = 16**_VALUE_DIGITS
    found = con.execute(
        f"""SELECT {by}, hex(bit_xor(k)), hex(bit_xor(v)), min(k - k % {span} + v % {span}, {SAMPLED}),
                   count(*), min(alone) = max(alone)
            FROM ({hashed}) GROUP BY 1 ORDER BY 1"""
    ).fetchall()
    return {
        name: Digest(
            of_keys=keys, of_values=values, sample=" ".join(f"{row:016x}" for row in sample), rows=n, all_alike=alike
        )
        for name, keys, values, sample, n, alike in found
    }
