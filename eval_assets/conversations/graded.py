"""What of a conversation is graded. Its system message is not: that is part of the system, like the model."""

from eval_assets.conversations.forms import compact, read_steps
from eval_assets.conversations.turns import Turn, as_plain_text, read_turns

SYSTEM_MESSAGE = "system_message"
"""The further column that holds it, for a suite that wants it shown or counted as part of the item."""


def for_graders(text: str | None) -> str | None:
    """A conversation as plain text that does not say which system or vendor had it. None for any other text."""
    turns = graded_turns(text)
    return None if turns is None else as_plain_text(turns)


def as_item(text: str) -> str | None:
    """A text that two conversations share if they ask the same. None for any other text.

    A lone message stands for its text, so it is the same item as that text without the list around it.
    """
    if not (turns := graded_turns(text)):
        return None
    if len(turns) == 1 and turns[0].role == "user":
        return _tidy(turns[0].text)
    return compact(
        [
            [turn.role, _tidy(turn.text), [[call.name, call.arguments] for call in turn.calls], _answered(turn)]
            for turn in turns
        ]
    )


def system_message(text: str) -> str | None:
    return "\n\n".join(step[1] for step in read_steps(text) or () if step[0] == "system").strip() or None


def graded_turns(text: str | None) -> list[Turn] | None:
    """The turns that a judge or a rater is shown. None for a text that is no conversation."""
    if (turns := read_turns(text)) is None:
        return None
    # Where there is nothing else, the system message holds the question.
    return [turn for turn in turns if turn.role != "system"] or turns


def _tidy(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def _answered(turn: Turn) -> int | None:
    return turn.answers.number if turn.answers else None
