"""A conversation as turns, which are the same whichever vendor's form it came in."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, cast

from eval_assets.conversations.forms import Step, compact, read_steps, reply_in, tools_in

Role = Literal["system", "user", "assistant", "tool"]
QUOTE = "| "


@dataclass(frozen=True)
class ToolCall:
    number: int
    """Its place among the conversation's calls, from 1. It stands in for the vendor's id."""
    name: str
    arguments: str
    """JSON with its keys sorted, or the text as it was written if that is not JSON."""

    @property
    def heading(self) -> str:
        return f"Assistant calls {_on_one_line(self.name)} (call {self.number})"


@dataclass(frozen=True)
class Turn:
    role: Role
    text: str
    calls: tuple[ToolCall, ...] = ()
    """The tools that the assistant called after saying `text`."""
    answers: ToolCall | None = None
    """For a tool's result, its call, if that is in the conversation."""
    failed: bool = False
    """True for a result that is marked as an error."""

    @property
    def heading(self) -> str:
        if self.role != "tool":
            return self.role.capitalize()
        source = f"{_on_one_line(self.answers.name)} (call {self.answers.number})" if self.answers else "a tool"
        return f"{'Error' if self.failed else 'Result'} from {source}"


def read_turns(text: str | None) -> list[Turn] | None:
    """The turns of a conversation, without the model's private reasoning. None for any other text."""
    steps = read_steps(text)
    return None if steps is None else _as_turns(steps)


def as_plain_text(turns: Iterable[Turn]) -> str:
    """Each turn under its heading. Every line of a message starts with a bar, so none can pass for a heading."""
    blocks = []
    for turn in turns:
        if turn.text or not turn.calls:
            blocks.append(_block(turn.heading, turn.text))
        blocks += [_block(call.heading, call.arguments) for call in turn.calls]
    return "\n\n".join(blocks)


def readable(text: str) -> str:
    """A conversation as plain text, and any other text as it is."""
    turns = read_turns(text)
    return text if turns is None else as_plain_text(turns)


def last_reply(text: str) -> str:
    """The assistant's last words, or "" if it only called tools. Any other text is its own reply."""
    steps = read_steps(text)
    return text if steps is None else reply_in(steps)


def tools_called(text: str) -> list[str]:
    """The name of the tool in each call, in order."""
    return tools_in(read_steps(text) or [])


def _as_turns(steps: list[Step]) -> list[Turn]:
    turns: list[Turn] = []
    calls = 0
    waiting: list[tuple[Any, ToolCall]] = []
    for kind, text, call_id, detail in steps:
        if kind == "call":
            calls += 1
            call = ToolCall(calls, text, _arguments(detail))
            waiting.append((call_id, call))
            # One vendor puts calls in the message that they follow, and another lists them after it.
            said = turns.pop() if turns and turns[-1].role == "assistant" else Turn("assistant", "")
            turns.append(replace(said, calls=(*said.calls, call)))
        elif kind == "result":
            place = next((place for place, (known, _) in enumerate(waiting) if known == call_id), None)
            turns.append(Turn("tool", text, answers=None if place is None else waiting.pop(place)[1], failed=detail))
        else:
            turns.append(Turn(cast(Role, kind), text))
    return turns


def _arguments(given: Any) -> str:
    try:
        return compact(json.loads(given) if isinstance(given, str) else {} if given is None else given)
    except (ValueError, RecursionError):
        return str(given)


def _on_one_line(name: str) -> str:
    """A tool's name comes from the model too, so an odd one is quoted."""
    return name if name and all(letter.isalnum() or letter in "_-./" for letter in name) else json.dumps(name)


def _block(heading: str, text: str) -> str:
    return "\n".join([f"{heading}:", *((QUOTE + line).rstrip() for line in text.strip("\n").splitlines() or [""])])
