"""Anthropic's Messages and Message Batches APIs."""

from collections.abc import AsyncIterator
from types import ModuleType
from typing import Any, ClassVar

import anthropic

from eval_assets.judging.cost import Usage
from eval_assets.judging.endpoint import Body, Endpoint, Result
from eval_assets.judging.judge import Call, Judge
from eval_assets.judging.replies import CallFailedError, Cause

CAUSES: dict[str, Cause | None] = {
    "end_turn": None,
    "max_tokens": "truncated",
    "model_context_window_exceeded": "truncated",
    "refusal": "refused",
}
# A batch gives an error's type without its status.
STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
}


class AnthropicMessages(Endpoint):
    sdk: ClassVar[ModuleType] = anthropic
    path = "/v1/messages"
    client: anthropic.AsyncAnthropic

    def __init__(self, judge: Judge) -> None:
        super().__init__(judge)
        self.client = anthropic.AsyncAnthropic(**self.options, open_telemetry=False)

    def fields(self, call: Call) -> Body:
        settings = self.judge.settings
        content: Any = call.shared_part + call.own_part
        if self.is_worth_caching(call):
            content = [
                {"type": "text", "text": call.shared_part, "cache_control": {"type": "ephemeral"}},
                {"type": "text", "text": call.own_part},
            ]
        output_config = settings.params.get("output_config", {})
        reply_format = {"type": "json_schema", "schema": call.question.schema}
        return {
            "model": settings.model,
            "messages": [{"role": "user", "content": content}],
            "max_tokens": settings.max_tokens,
            **settings.params,
            "output_config": None if output_config is None else {**output_config, "format": reply_format},
        }

    def content(self, body: Body) -> tuple[str, Cause | None]:
        text = "".join(block["text"] for block in body.get("content") or () if block["type"] == "text")
        return text, CAUSES.get(body.get("stop_reason", "end_turn"), "unparseable")

    def usage(self, counts: Body) -> Usage:
        read, written = counts.get("cache_read_input_tokens") or 0, counts.get("cache_creation_input_tokens") or 0
        return Usage(counts["input_tokens"] + read + written, counts["output_tokens"], read, written)

    async def submit(self, token: str, bodies: dict[str, Body]) -> str:
        requests = [{"custom_id": custom_id, "params": body} for custom_id, body in bodies.items()]
        # The typed method would drop or reject `params` that the SDK does not know.
        batch = await self.client.post(
            "/v1/messages/batches", cast_to=anthropic.types.messages.MessageBatch, body={"requests": requests}
        )
        return batch.id

    async def find(self, token: str, size: int, since: float) -> list[str]:
        # A batch carries no metadata here, so only its custom ids will tell whether it is ours.
        found = []
        async for batch in self.client.messages.batches.list(limit=100):  # Newest first.
            if batch.created_at.timestamp() < since:
                break
            counts = batch.request_counts
            if counts.processing + counts.succeeded + counts.errored + counts.canceled + counts.expired == size:
                found.append(batch.id)
        return found

    async def has_ended(self, batch_id: str) -> bool:
        return (await self.client.messages.batches.retrieve(batch_id)).processing_status == "ended"

    async def results(self, batch_id: str) -> AsyncIterator[tuple[str | None, Result]]:
        async for row in await self.client.messages.batches.results(batch_id):
            result = row.result
            if result.type == "succeeded":
                yield row.custom_id, self.read(result.message.to_json(indent=None, warnings=False))
            elif result.type == "errored":
                status = STATUSES.get(result.error.error.type, 500)
                yield row.custom_id, self.failure(status, result.error.to_json(indent=None, warnings=False))
            else:
                yield row.custom_id, CallFailedError("transient", f"the request was {result.type} in its batch")
