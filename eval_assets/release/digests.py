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

    def contradicts(self, other: "Digest") -> bool:
        """Whether a key that both have has another value. Where their keys differ, only the samples can tell."""
        if self.of_keys == other.of_keys:
            return self.of_values != other.of_values
        return not all(self._matches(other))

    def repeats(self, other: "Digest") -> bool:
        return bool(self._matches(other)) and not self.contradicts(other)

    def _matches(self, other: "Digest") -> list[bool]:
        ours, theirs = ({row[:-_VALUE_DIGITS]: row for row in one.sample.split()} for one in (self, other))
        return [ours[key] == theirs[key] for key in ours.keys() & theirs.keys()]


def digests(con: sql.Connection, rows: str, by: str, key: str, value: str) -> dict[str, Digest]:
    """One for each value of the column `by`. `rows` is a query, and `key` and `value` are lists of its columns."""
    hashed = f"""SELECT {by}, {sql.text_number(f"json_array({key})")} AS k,
                        {sql.text_number(f"json_array({key}, {value})")} AS v FROM ({rows})"""
    span = 16**_VALUE_DIGITS
    found = con.execute(
        f"""SELECT {by}, hex(bit_xor(k)), hex(bit_xor(v)), min(k - k % {span} + v % {span}, {SAMPLED})
            FROM ({hashed}) GROUP BY 1 ORDER BY 1"""
    ).fetchall()
    return {
        name: Digest(of_keys=keys, of_values=values, sample=" ".join(f"{row:016x}" for row in sample))
        for name, keys, values, sample in found
    }
