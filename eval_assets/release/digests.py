"""A short record of many values, which shows whether one has changed although others have come or gone."""

from pydantic import BaseModel

from eval_assets import sql

SAMPLED = 256
_VALUE_DIGITS = 4


class Digest(BaseModel, frozen=True):
    of_keys: str
    of_values: str
    """These two are hashes of all the rows."""
    sample: str
    """The rows whose keys have the lowest hashes, each as a word: the hash of its key, and then that of its value."""
    rows: int = 0
    all_alike: bool = False

    def contradicts(self, other: "Digest") -> bool:
        """Whether a key that both have has another value. Where their keys differ, only the samples can tell."""
        if self.of_keys == other.of_keys:
            return self.of_values != other.of_values
        return not all(self._matches(other))

    def repeats(self, other: "Digest") -> bool:
        """Values that are all alike, such as outputs whose texts were not kept, tell no two tables apart."""
        return not self.all_alike and bool(self._matches(other)) and not self.contradicts(other)

    def mostly_differs(self, other: "Digest") -> bool:
        matches = self._matches(other)
        return 2 * sum(matches) < len(matches)

    def edits(self, earlier: "Digest") -> bool:
        """Whether it keeps a part of the earlier rows, and has replaced or lost the others."""
        keeps_part = any(self._matches(earlier)) and not self.mostly_differs(earlier)
        return keeps_part and (self.contradicts(earlier) or self._lacks_keys_of(earlier))

    def _lacks_keys_of(self, earlier: "Digest") -> bool:
        if self.rows <= earlier.rows:
            return self.of_keys != earlier.of_keys
        ours = self._sampled()
        last = max(ours)
        return any(key < last or self.rows <= SAMPLED for key in earlier._sampled().keys() - ours)

    def _matches(self, other: "Digest") -> list[bool]:
        ours, theirs = self._sampled(), other._sampled()
        return [ours[key] == theirs[key] for key in ours.keys() & theirs.keys()]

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
