"""Why a rating, or an output, has no score."""

from enum import StrEnum


class Cause(StrEnum):
    NOT_APPLICABLE = "n/a"
    """The criterion does not apply. This is an answer, and the only cause that does not count as missing."""
    ABSENT = "absent"
    BLANK = "blank"
    OFF_SCALE = "off scale"
    INVALID_FILE = "invalid file"

    REFUSED = "refused"
    TRUNCATED = "truncated"
    PROMPT_CUT = "prompt_cut"
    UNPARSEABLE = "unparseable"
    ERROR = "error"
    SAME_CALL = "same call"
    """The rating only repeats another item's verdict, in a round that release 0.1.0 made."""

    VANISHED = "vanished"
    """The lock has the rating, and the files no longer do."""
    OTHER_QUESTION = "other question"
    EARLIER_TEXT = "changed since rated"
    """Stored as `absent`, on an output that is marked as changed."""


# A ratings file may give these in its `cause` column. The others are only ever found by reading it.
STATED_IN_FILES = (
    Cause.NOT_APPLICABLE,
    Cause.ABSENT,
    Cause.REFUSED,
    Cause.TRUNCATED,
    Cause.PROMPT_CUT,
    Cause.UNPARSEABLE,
    Cause.ERROR,
)
