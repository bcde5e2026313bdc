"""Anthropic's Messages and Message Batches APIs."""

import json
from collections.abc import AsyncIterator
from types import ModuleType
from typing import Any, ClassVar

import anthropic
import httpx2

from eval_assets.judging.calls import Call
from eval_assets.judging.endpoint import CallResult, Endpoint
from eval_assets.judging.envelopes import Body, batch_rows
from eval_assets.judging.judge import Judge
from eval_assets.judging.replies import CallFailedError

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
    headers: ClassVar[dict[str, str]] = {"anthropic-version": "2026-10-21"}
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

    async def results(self, batch_id: str) -> AsyncIterator[tuple[str | None, CallResult]]:
        url = (await self.client.messages.batches.retrieve(batch_id)).results_url
        # Behind a gateway this address is the vendor's, which would not take the gateway's key.
        if not (url and self.access.is_own(httpx2.URL(url))):
            url = f"/v1/messages/batches/{batch_id}/results"
        for row in batch_rows((await self.client.get(url, cast_to=httpx2.Response)).content):
            result = row["result"]
            if result["type"] == "succeeded":
                yield row["custom_id"], self.read(json.dumps(result["message"], ensure_ascii=False))
            elif result["type"] == "errored":
                status = STATUSES.get(result["error"]["error"]["type"], 500)
                yield row["custom_id"], self.failure(status, json.dumps(result["error"], ensure_ascii=False))
            else:
                yield row["custom_id"], CallFailedError("transient", f"the request was {result['type']} in its batch")
