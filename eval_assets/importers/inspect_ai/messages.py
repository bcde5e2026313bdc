"""What an Inspect sample asked and answered."""

import hashlib
from collections.abc import Mapping
from typing import Any

from eval_assets.importers.system_runs import Answer
from eval_assets.importers.values import Json, as_conversation, as_text, scalars, tool_call

_ATTACHMENT = "attachment://"


def _resolved(value: Any, attachments: Mapping[str, str]) -> Any:
    """Inspect stores long texts apart, wherever they stand."""
    if isinstance(value, dict):
        return {key: _resolved(item, attachments) for key, item in value.items()}
    if isinstance(value, list):
        return [_resolved(item, attachments) for item in value]
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return attachments.get(value.removeprefix(_ATTACHMENT), value)
    return value


def _text(content: str | list[Json] | None) -> str:
    def part(piece: Json) -> str:
        if piece["type"] == "text":
            return as_text(piece["text"])
        if piece["type"] == "tool_use":  # The vendor's server ran this tool.
            return f"[{piece.get('name')} {as_text(piece.get('arguments'))}: {as_text(piece.get('result'))}]"
        media = as_text(piece.get(piece["type"])).encode(errors="replace")
        return f"[{piece['type']} {hashlib.sha256(media).hexdigest()[:16]}]"

    if not isinstance(content, list):
        return content or ""
    return "\n".join(part(piece) for piece in content if piece["type"] != "reasoning")


def _in_openai_form(message: Json) -> Json:
    turn: Json = {"role": message["role"], "content": _text(message.get("content"))}
    if calls := message.get("tool_calls"):
        turn["tool_calls"] = [tool_call(call["id"], call["function"], call.get("arguments")) for call in calls]
    if message["role"] == "tool":
        turn["tool_call_id"] = message.get("tool_call_id")
        if error := message.get("error"):
            turn["content"] = f"Error: {error['message']}"
    return turn


def _conversation(messages: list[Json], reply: str) -> str | None:
    """None where the one reply is all that the model said."""
    said = [message for message in messages if message["role"] == "assistant"]
    if len(said) < 2 and not any(message.get("tool_calls") for message in said):
        return None
    turns = [_in_openai_form(message) for message in messages]
    if reply.strip() not in _text(said[-1].get("content")):  # An agent's submitted answer is no message.
        turns.append({"role": "assistant", "content": reply})
    return as_conversation(turns)


def answer_of(sample: Json, item_id: str, task: str) -> Answer:
    parts = [sample["input"], sample.get("output") or {}, sample.get("messages") or []]
    asked, output, messages = _resolved(parts, sample.get("attachments") or {})
    asked = [{"content": asked}] if isinstance(asked, str) else asked
    turns = [(f"{message['role']}: " if len(asked) > 1 else "") + _text(message["content"]) for message in asked]
    # Sorted, since a run may shuffle the choices and still ask the same question.
    choices = [f"- {choice}" for choice in sorted(sample.get("choices") or ())]
    last = [{"role": "assistant"} | choice["message"] for choice in output.get("choices") or ()][:1]
    reply = _text(output.get("completion") or (last[0].get("content") if last else None))
    extra = scalars(sample.get("metadata")) | {"task": task, "target": as_text(sample.get("target"))}
    answer = Answer(item_id, "\n\n".join(turns + choices), reply, extra=extra, sample=str(sample["id"]))
    if len(asked) > 1:
        listed = [{"role": "user", "content": "\n\n".join(choices)}] if choices else []
        answer.input, answer.plain_input = as_conversation([*map(_in_openai_form, asked), *listed]), answer.input
    if whole := _conversation(messages or [*({"role": "user"} | message for message in asked), *last], reply):
        answer.output, answer.plain_output = whole, reply
    return answer
