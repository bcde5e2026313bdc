"""What a promptfoo test asked, and what the provider answered."""

import json
from typing import Any

from eval_assets.conversations import read_turns
from eval_assets.importers.system_runs import Answer
from eval_assets.importers.values import Json, as_conversation, as_text


def answer_of(result: Json, item_id: str, stored: set[str], extra: Json) -> Answer:
    """The input leaves out the prompt, which is part of the system, and the `stored` vars, its earlier replies."""
    test = result.get("testCase") or {}
    given = test.get("vars") or result.get("vars") or {}
    variables = {k: as_text(v) for k, v in sorted(given.items()) if not k.startswith("__") and k not in stored}
    asked = next(iter(variables.values())) if len(variables) == 1 else _listed(variables) or test.get("description")
    output = (result.get("response") or {}).get("output")
    answer = Answer(item_id, asked, as_text(output), extra=extra)
    if messages := _history(variables):
        answer.input, answer.plain_input = as_conversation(messages), answer.input
    if message := _with_calls(output):
        answer.output, answer.plain_output = as_conversation([message]), answer.output
    return answer


def _listed(variables: dict[str, str]) -> str:
    return "\n\n".join(f"{name}: {text}" for name, text in variables.items())


def _history(variables: dict[str, str]) -> list[Json]:
    """Where one of several vars is a conversation: its messages, and then the other vars as the user's."""
    found = [name for name, text in variables.items() if text.lstrip().startswith("[") and read_turns(text)]
    if len(found) != 1 or len(variables) == 1:
        return []
    others = {name: text for name, text in variables.items() if name not in found}
    return [*json.loads(variables[found[0]]), {"role": "user", "content": _listed(others)}]


def _with_calls(output: Any) -> Json | None:
    """promptfoo gives OpenAI's tool calls as a bare list, and each of Anthropic's as a paragraph of JSON."""
    if isinstance(output, list) and all(isinstance(call, dict) and call.get("type") == "function" for call in output):
        message: Json = {"role": "assistant", "content": None, "tool_calls": output}
    elif isinstance(output, str) and '{"type":"tool_use"' in output:
        message = {"role": "assistant", "content": list(map(_block, output.split("\n\n")))}
    else:
        return None
    return message if any(turn.calls for turn in read_turns(json.dumps(message)) or ()) else None


def _block(paragraph: str) -> Any:
    try:
        return json.loads(paragraph) if paragraph.startswith('{"type":"tool_use"') else paragraph
    except ValueError:
        return paragraph
