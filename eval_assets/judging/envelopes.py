"""Reading the body of a reply in either protocol. No SDK is needed, so stored replies can be read again."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from eval_assets.causes import Cause
from eval_assets.judging.cost import Usage
from eval_assets.judging.replies import CallFailedError, Reply, classify, excerpt

Body = dict[str, Any]
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)
# Gateways pass on the reason of whichever vendor answered, so both protocols take them all.
STOP_REASONS: dict[str, Cause | None] = {
    **dict.fromkeys(("", "stop", "end_turn", "eos", "eos_token", "stop_sequence", "tool_calls", "tool_use")),
    **dict.fromkeys(("length", "max_tokens", "model_length", "model_context_window_exceeded"), Cause.TRUNCATED),
    **dict.fromkeys(("content_filter", "refusal", "safety"), Cause.REFUSED),
}


def _cause(reason: str | None) -> Cause | None:
    # Gemini appends a detail, as in "content_filter: OTHER".
    return STOP_REASONS.get((reason or "").partition(":")[0].lower(), Cause.UNPARSEABLE)


def _text(content: Any) -> str:
    """The answer without its thinking blocks. A gateway may deliver it parsed, or as the input of a tool."""
    if isinstance(content, list):
        return "".join(
            block["text"] if block["type"] == "text" else _text(block["input"])
            for block in content
            if block["type"] in ("text", "tool_use")
        )
    return json.dumps(content, ensure_ascii=False) if isinstance(content, dict) else str(content or "")


def _chat(body: Body) -> tuple[str, Cause | None]:
    if body["choices"] == [] and body["usage"]["prompt_tokens"]:
        return "", None  # The model read the prompt and said nothing. That is paid for, so it is not asked again.
    choice = body["choices"][0]
    message = choice.get("message") or {}
    calls = "".join(_text(call["function"]["arguments"]) for call in message.get("tool_calls") or ())
    cause = Cause.REFUSED if message.get("refusal") else _cause(choice.get("finish_reason"))
    return _text(message.get("content")) + calls, cause


def _message(body: Body) -> tuple[str, Cause | None]:
    return _text(body.get("content") if body.get("stop_reason") else body["content"]), _cause(body.get("stop_reason"))


def _chat_usage(counts: Body) -> Usage:
    cache, asked = counts.get("prompt_tokens_details") or {}, counts["prompt_tokens"]
    # Gemini counts its thinking in the total alone.
    answered = max(counts.get("completion_tokens") or 0, (counts.get("total_tokens") or 0) - asked)
    return Usage(asked, answered, cache.get("cached_tokens", 0), cache.get("cache_write_tokens", 0))


def _message_usage(counts: Body) -> Usage:
    read, written = counts.get("cache_read_input_tokens") or 0, counts.get("cache_creation_input_tokens") or 0
    return Usage(counts["input_tokens"] + read + written, counts["output_tokens"], read, written)


READERS: dict[str, tuple[Callable[[Body], tuple[str, Cause | None]], Callable[[Body], Usage]]] = {
    "openai": (_chat, _chat_usage),
    "anthropic": (_message, _message_usage),
}


def _upstream_status(body: Body) -> int | None:
    """A gateway reports its upstream's failure with status 200, in the body or in the choice."""
    choice = (body.get("choices") or [{}])[0]
    if not (error := body.get("error") or choice.get("error") or choice.get("finish_reason") == "error"):
        return None
    code = str(error.get("code")) if isinstance(error, dict) else ""
    return int(code) if code.isdecimal() and 400 <= int(code) < 600 else 502


def _usage(protocol: str, body: Body) -> Usage | None:
    """No prompt is empty, so a server that counts none of its tokens has not said what the call cost."""
    with suppress(*MALFORMED):
        usage = Usage(*(max(0, int(count or 0)) for count in READERS[protocol][1](body["usage"])))
        return usage if usage.input_tokens else None
    return None


def read_envelope(protocol: str, raw: str) -> Reply | CallFailedError:
    """What a body that came with status 200 amounts to."""
    try:
        body = json.loads(raw)
        if status := _upstream_status(body):
            failure = classify(status, raw, {})
            failure.usage = _usage(protocol, body)
            return failure
        text, cause = READERS[protocol][0](body)
    except MALFORMED:
        # No model wrote this: it is a proxy's page or the like, and says nothing about the output.
        advice = f"what came back is no reply in the {protocol} protocol. If this lasts, check `base_url`"
        return CallFailedError("transient", f"{advice} (HTTP 200: {excerpt(raw)})")
    model = body.get("model")
    return Reply(raw, text, cause, model if isinstance(model, str) else None, _usage(protocol, body))


def batch_rows(content: bytes) -> Iterator[Body]:
    """The rows of a batch's results. A proxy's page in their place is a failure that may pass."""
    for line in filter(bytes.strip, content.splitlines()):
        try:
            (row := json.loads(line))["custom_id"]
        except MALFORMED:
            raise CallFailedError("transient", "what came back is not the results of a batch") from None
        yield row
