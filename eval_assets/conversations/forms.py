"""The vendors' forms of a conversation, each read into the same run of steps.

The forms are OpenAI's Chat Completions messages, the items of OpenAI's Responses, and Anthropic's Messages.
"""

import hashlib
import json
import re
from typing import Any

from pydantic_core import from_json

Json = dict[str, Any]
Step = tuple[str, str, Any, Any]
"""One of (ROLE, text, None, None), ("call", tool, id, arguments) and ("result", text, id, whether it failed).

Code checks read every output, so these are plain tuples, which are several times quicker to make than named ones.
"""

OPENING = r'^\s*(\[\s*)?\{\s*"'
"""How every conversation starts. It spares most texts from being parsed."""
_OPENS = re.compile(OPENING, re.ASCII).match
_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}
_RESULT_ROLES = ("tool", "function")
_SAID = ("content", "tool_calls", "function_call", "refusal")
_TEXT_PARTS = ("text", "input_text", "output_text")
_REASONING = ("thinking", "redacted_thinking", "reasoning")
# These say how a message was sent, and would tell a reader which vendor it came from.
_ENVELOPE = frozenset(
    ("type", "id", "call_id", "tool_use_id", "status", "caller", "cache_control", "citations", "server_label")
)


class _NotMessagesError(ValueError):
    pass


def read_steps(text: str | None) -> list[Step] | None:
    """None unless the text is a list of messages, or one message from the assistant."""
    if not text or not _OPENS(text):
        return None
    steps: list[Step] = []
    try:
        entries = from_json(text)
        if isinstance(entries, dict):
            entries = [entries] if entries.get("role") == "assistant" else []
        known = [_message(entry, steps) if entry.get("role") else _item(entry, steps) for entry in entries]
    # JSON of any other shape fails somewhere on the way, and is then ordinary text.
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    return steps if any(known) else None


def compact(value: Any) -> str:
    """JSON on one line, the same whatever the order of its keys."""
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def _message(message: Json, steps: list[Step]) -> bool:
    content = message.get("content")
    if content is None and not any(key in message for key in _SAID):
        raise _NotMessagesError
    if message["role"] in _RESULT_ROLES:
        steps.append(("result", _result_text(content), message.get("tool_call_id"), False))
        return True
    role = _ROLES[message["role"]]
    if isinstance(content, list) and content:
        _parts(role, content, steps)
    else:
        steps.append((role, _string(content or message.get("refusal") or ""), None, None))
    for call in message.get("tool_calls") or ():
        made = call.get("function") or call.get("custom") or call
        arguments = made.get("arguments") or made.get("input") or made.get("args")
        steps.append(("call", _string(made["name"]), call.get("id"), arguments))
    if made := message.get("function_call"):
        steps.append(("call", _string(made["name"]), None, made.get("arguments")))
    return True


def _parts(role: str, parts: list[Any], steps: list[Step]) -> None:
    said: list[str] = []
    # Anthropic cuts a reply into blocks wherever a citation starts or ends, even inside a sentence.
    between = "\n"
    for part in parts:
        kind = "text" if isinstance(part, str) else part["type"]
        if kind.endswith("tool_use"):
            step: Step = ("call", _string(part["name"]), part.get("id"), part.get("input"))
        elif kind.endswith("tool_result"):
            step = ("result", _result_text(part.get("content")), part.get("tool_use_id"), bool(part.get("is_error")))
        else:
            if kind not in _REASONING:
                said.append(_part_text(part))
            if kind == "text" and isinstance(part, dict) and part.get("citations"):
                between = ""
            continue
        if said:
            steps.append((role, between.join(said), None, None))
            said = []
        steps.append(step)
    if said:
        steps.append((role, between.join(said), None, None))


def _item(item: Json, steps: list[Step]) -> bool:
    """Read an item of OpenAI's Responses that is no message. Gives whether it is surely one."""
    kind, call_id = item["type"], item.get("call_id") or item.get("id")
    if kind == "reasoning":
        return item.get("summary") is not None
    if kind in ("function_call", "custom_tool_call", "mcp_call"):
        steps.append(("call", _string(item["name"]), call_id, item.get("arguments") or item.get("input")))
        if result := item.get("error") or item.get("output"):
            steps.append(("result", _result_text(result), call_id, bool(item.get("error"))))
    elif kind.endswith("_call_output"):
        steps.append(("result", _result_text(item["output"]), call_id, False))
    elif kind.endswith("_call") and call_id and item.get("status"):
        # A tool of the vendor's own, such as web_search_call.
        asked = {key: item[key] for key in ("queries", "code", "operation") if item.get(key)}
        steps.append(("call", kind.removesuffix("_call"), call_id, item.get("action") or asked))
        if result := item.get("results") or item.get("outputs"):
            steps.append(("result", compact(_bare(result)), call_id, False))
    else:
        steps.append(("result", _part_text(item), None, False))
        return False
    return True


def _string(value: Any) -> str:
    if not isinstance(value, str):
        raise _NotMessagesError
    return value


def _result_text(content: Any) -> str:
    """A tool's result is text, parts as in a message, or whatever data the tool gave."""
    if content is None or isinstance(content, str):
        return content or ""
    parts = content if isinstance(content, list) else [content]
    if parts and all(isinstance(part, dict) and _is_part(part) for part in parts):
        return "\n".join(map(_part_text, parts))
    return compact(content)


def _is_part(part: Json) -> bool:
    kind = str(part.get("type"))
    if kind in _TEXT_PARTS:
        return isinstance(part.get("text"), str)
    return _attachment(part) is not None or kind.endswith(("_result", "_result_error"))


def _part_text(part: Json | str) -> str:
    if isinstance(part, str):
        return part
    kind = part["type"]
    if kind in _TEXT_PARTS:
        return _string(part["text"])
    if kind == "refusal":
        return _string(part["refusal"])
    return _attachment(part) or f"[{kind} {compact(_bare(part))}]"


def _attachment(part: Json) -> str | None:
    """An image, a sound or a file by the hash of its data or address, which is the same in every form."""
    match part:
        case {"type": "document", "source": {"type": "text", "data": str(text)}}:
            return text
        case {"type": "image" | "document", "source": dict(source)}:
            held = source.get("data") or source.get("url") or source.get("file_id")
        case {"type": "image_url", "image_url": {"url": held}} | {"type": "input_audio", "input_audio": {"data": held}}:
            pass
        case {"type": "file", "file": dict(file)}:
            held = file.get("file_data") or file.get("file_id")
        case {"type": "image_url" | "input_image" | "input_file" | "computer_screenshot"}:
            held = next(filter(None, map(part.get, ("image_url", "file_data", "file_url", "file_id"))), None)
        case _:
            return None
    if not isinstance(held, str):
        return None
    data = held.partition(",")[2] if held.startswith("data:") else held
    kind = next((kind for kind in ("audio", "file") if kind in part["type"].replace("document", "file")), "image")
    return f"[{kind} {hashlib.sha256(data.encode()).hexdigest()[:16]}]"


def _bare(value: Any) -> Any:
    """A vendor's own structure, without its ids and the parts that only the vendor can read."""
    if isinstance(value, list):
        return [_bare(inner) for inner in value]
    if not isinstance(value, dict):
        return value
    kept = (key for key in value if key not in _ENVELOPE and not key.startswith("encrypted_"))
    return {key: _bare(value[key]) for key in kept if value[key] is not None}


def reply_in(steps: list[Step]) -> str:
    """The last text that the assistant wrote in its last go, which began when the user last spoke before it."""
    answering = False
    for kind, text, _, _ in reversed(steps):
        if kind == "assistant" and text.strip():
            return text
        if kind == "user" and answering:
            break
        answering = answering or kind in ("assistant", "call")
    return ""


def with_reply(text: str, reply: str) -> str:
    """A conversation with `reply` in place of its last one. Any other text is replaced whole."""
    if (steps := read_steps(text)) is None:
        return reply
    whole, old = from_json(text), ("assistant", reply_in(steps), None, None)
    for message in reversed(whole if isinstance(whole, list) else [whole]):
        own: list[Step] = []
        if message.get("role") == "assistant":
            _message({key: message.get(key) for key in ("role", "content", "refusal")}, own)
        if old in own:
            own[len(own) - 1 - own[::-1].index(old)] = "assistant", reply, None, None
            message.pop("refusal", None)
            message["content"] = list(map(_as_part, own)) if own[1:] else reply
            break
    return json.dumps(whole, ensure_ascii=False)


def _as_part(step: Step) -> Json:
    """Only Anthropic's messages hold several steps in their content."""
    kind, text, call_id, detail = step
    if kind == "call":
        return {"type": "tool_use", "id": call_id, "name": text, "input": detail}
    if kind == "result":
        return {"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": detail}
    return {"type": "text", "text": text}


def tools_in(steps: list[Step]) -> list[str]:
    return [step[1] for step in steps if step[0] == "call"]
