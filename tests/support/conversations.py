"""One invented conversation, written as each vendor writes it."""

import json


def chat(question, reply, system=None, call_id="call_a1", order=7):
    call = {"name": "lookup_order", "arguments": json.dumps({"order": order, "full": True})}
    return [
        *([{"role": "system", "content": system}] if system else []),
        {"role": "user", "content": question},
        {
            "role": "assistant",
            "content": "One moment.",
            "tool_calls": [{"id": call_id, "type": "function", "function": call}],
        },
        {"role": "tool", "tool_call_id": call_id, "content": "shipped"},
        {"role": "assistant", "content": reply, "refusal": None},
    ]


def responses(question, reply, system=None, call_id="call_b2", order=7):
    def said(text):
        return {
            "type": "message",
            "id": "msg_1",
            "role": "assistant",
            "content": [{"type": "output_text", "text": text}],
        }

    arguments = json.dumps({"full": True, "order": order}, separators=(",", ":"))
    return [
        *([{"role": "developer", "content": system}] if system else []),
        {"role": "user", "content": [{"type": "input_text", "text": question}]},
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAAA"},
        said("One moment."),
        {"type": "function_call", "id": "fc_1", "call_id": call_id, "name": "lookup_order", "arguments": arguments},
        {"type": "function_call_output", "call_id": call_id, "output": "shipped"},
        said(reply),
    ]


def anthropic(question, reply, system=None, call_id="toolu_c3", order=7):
    use = {"type": "tool_use", "id": call_id, "name": "lookup_order", "input": {"full": True, "order": order}}
    thought = {"type": "thinking", "thinking": "Hmm.", "signature": "EqQB"}
    result = {"type": "tool_result", "tool_use_id": call_id, "content": [{"type": "text", "text": "shipped"}]}
    return [
        *([{"role": "system", "content": system}] if system else []),
        {"content": question, "role": "user"},
        {"content": [thought, {"type": "text", "text": "One moment."}, use], "role": "assistant"},
        {"content": [result], "role": "user"},
        {"content": [{"type": "text", "text": reply}], "role": "assistant"},
    ]


FORMS = [chat, responses, anthropic]
