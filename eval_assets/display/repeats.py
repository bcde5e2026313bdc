"""One cause may block many numbers. A reader needs its explanation only once."""

import re

SEE_ABOVE = "More is said above."
_BETWEEN_CLAUSES = re.compile(r"(?<=[.:] )|(?<=\n)")
# A shorter clause may be a name, and means little without the one before it.
FEWEST_WORDS = 4


class Told:
    """What one page or listing has said so far."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def once(self, text: str) -> str:
        """`text` less the clauses that an earlier text had."""
        clauses = _clauses(text)
        new = [clause for clause in clauses if clause.strip() not in self._said]
        self._said |= {clause.strip() for clause in clauses if len(clause.split()) >= FEWEST_WORDS}
        left = re.sub(":$", ".", "".join(new).rstrip())
        return text if new == clauses else f"{left} {SEE_ABOVE}".lstrip()


def _clauses(text: str) -> list[str]:
    found: list[str] = []
    for part in _BETWEEN_CLAUSES.split(text):
        if found and len(part.split()) < FEWEST_WORDS:
            found[-1] += part
        else:
            found.append(part)
    return found
