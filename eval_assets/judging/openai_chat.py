"""OpenAI's chat completions and Batch API, and any server that speaks them."""

import json
import re
from collections.abc import AsyncIterator
from types import ModuleType
from typing import Any, ClassVar

import openai

from eval_assets.judging.cost import Usage
from eval_assets.judging.endpoint import Body, Endpoint, Result
from eval_assets.judging.judge import VENDORS, Call, Judge
from eval_assets.judging.replies import CallFailedError, Cause

BATCH_URL = "/v1/chat/completions"
CAUSES: dict[str, Cause | None] = {
    **dict.fromkeys(("stop", "eos", "eos_token")),  # Some compatible servers name a normal stop after its token.
    "length": "truncated",
    "content_filter": "refused",
}
TAKES_BREAKPOINTS = re.compile(r"gpt-(5\.[6-9]|[6-9])")


class OpenAIChat(Endpoint):
    sdk: ClassVar[ModuleType] = openai
    path = "/chat/completions"
    client: openai.AsyncOpenAI

    def __init__(self, judge: Judge) -> None:
        super().__init__(judge)
        self.client = openai.AsyncOpenAI(**self.options)

    def fields(self, call: Call) -> Body:
        judge = self.judge
        content: Any = call.shared_part + call.own_part
        # Other servers and older models may reject the breakpoint.
        if self.is_worth_caching(call) and judge.base_url == VENDORS["openai"] and TAKES_BREAKPOINTS.match(judge.model):
            content = [
                {"type": "text", "text": call.shared_part, "prompt_cache_breakpoint": {"mode": "explicit"}},
                {"type": "text", "text": call.own_part},
            ]
        schema = {"name": "reply", "strict": True, "schema": call.question.schema}
        return {
            "model": judge.model,
            "messages": [{"role": "user", "content": content}],
            "response_format": {"type": "json_schema", "json_schema": schema},
            "max_completion_tokens": judge.settings.max_tokens,
            "store": False,
            **judge.settings.params,
        }

    def content(self, body: Body) -> tuple[str, Cause | None]:
        choice = body["choices"][0]
        message = choice.get("message") or {}
        cause = "refused" if message.get("refusal") else CAUSES.get(choice.get("finish_reason", "stop"), "unparseable")
        return str(message.get("content") or ""), cause

    def usage(self, counts: Body) -> Usage:
        cache = counts.get("prompt_tokens_details") or {}
        cached = cache.get("cached_tokens", 0), cache.get("cache_write_tokens", 0)
        return Usage(counts["prompt_tokens"], counts["completion_tokens"], *cached)

    async def submit(self, token: str, bodies: dict[str, Body]) -> str:
        lines = (
            json.dumps({"custom_id": custom_id, "method": "POST", "url": BATCH_URL, "body": body}) + "\n"
            for custom_id, body in bodies.items()
        )
        file = await self.client.files.create(file=(f"{token}.jsonl", "".join(lines).encode()), purpose="batch")
        batch = await self.client.batches.create(
            input_file_id=file.id,
            endpoint="/v1/chat/completions",
            completion_window="24h",
            metadata={"eval_assets": token},
        )
        return batch.id

    async def find(self, token: str, size: int, since: float) -> list[str]:
        async for batch in self.client.batches.list(limit=100):  # Newest first.
            if (batch.metadata or {}).get("eval_assets") == token:
                return [batch.id]
            if batch.created_at < since:
                break
        return []

    async def has_ended(self, batch_id: str) -> bool:
        return (await self.client.batches.retrieve(batch_id)).status in ("completed", "failed", "expired", "cancelled")

    async def results(self, batch_id: str) -> AsyncIterator[tuple[str | None, Result]]:
        batch = await self.client.batches.retrieve(batch_id)
        if batch.status == "failed":
            errors = self.hide_key(batch.errors.to_json(indent=None)[:400]) if batch.errors else "no reason given"
            yield None, CallFailedError("transient", f"batch {batch_id} failed ({errors})")
        for file_id in filter(None, (batch.output_file_id, batch.error_file_id)):
            for line in (await self.client.files.content(file_id)).content.splitlines():
                row = json.loads(line)
                response = row.get("response") or {"status_code": 500, "body": row.get("error")}
                status, raw = response["status_code"], json.dumps(response["body"], ensure_ascii=False)
                yield row["custom_id"], self.read(raw) if status == 200 else self.failure(status, raw)
