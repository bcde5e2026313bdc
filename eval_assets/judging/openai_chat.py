"""OpenAI's chat completions and Batch API, and any server that speaks them."""

import json
import re
from collections.abc import AsyncIterator
from types import ModuleType
from typing import Any, ClassVar

import openai

from eval_assets.judging.calls import Call
from eval_assets.judging.endpoint import CallResult, Endpoint
from eval_assets.judging.envelopes import Body, batch_rows
from eval_assets.judging.judge import Judge
from eval_assets.judging.replies import CallFailedError, Kind, excerpt

BATCH_URL = "/v1/chat/completions"
TAKES_BREAKPOINTS = re.compile(r"gpt-(5\.([6-9]|\d\d)|[6-9])")
VENDOR_HOSTS = re.compile(r"(.+\.)?api\.openai\.com|.+\.azure\.com")
# Ollama reads only the first and ignores the second. OpenAI's reasoning models reject the first.
CAPS = ("max_tokens", "max_completion_tokens")
CACHING = ("prompt_cache_options", "prompt_cache_breakpoint")


class OpenAIChat(Endpoint):
    sdk: ClassVar[ModuleType] = openai
    path = "/chat/completions"
    client: openai.AsyncOpenAI

    def __init__(self, judge: Judge) -> None:
        super().__init__(judge)
        self.client = openai.AsyncOpenAI(**self.options)
        if VENDOR_HOSTS.fullmatch(self.access.address.host) and "max_completion_tokens" not in judge.settings.params:
            self.left_out.add("max_tokens")
        if not TAKES_BREAKPOINTS.match(judge.model):
            self.left_out.update(CACHING)

    def optional_fields(self) -> list[str]:
        params = self.judge.settings.params
        caps = [name for name in CAPS if params.get(name, name not in self.left_out)]
        fields = ("store", *CACHING, *(caps if len(caps) > 1 else ()))
        return [name for name in fields if name not in self.left_out and name not in params]

    def fields(self, call: Call) -> Body:
        judge = self.judge
        content: Any = call.shared_part + call.own_part
        if self.is_worth_caching(call) and self.left_out.isdisjoint(CACHING):
            content = [
                {"type": "text", "text": call.shared_part, "prompt_cache_breakpoint": {"mode": "explicit"}},
                {"type": "text", "text": call.own_part},
            ]
        schema = {"name": "reply", "strict": True, "schema": call.question.schema}
        optional = {
            **dict.fromkeys(CAPS, judge.max_tokens),
            "store": False,
            # Otherwise each whole prompt is written to the cache, at a higher price, and never read.
            "prompt_cache_options": {"mode": "explicit"},
        }
        return {
            "model": judge.model,
            "messages": [{"role": "user", "content": content}],
            "response_format": {"type": "json_schema", "json_schema": schema},
            **{name: value for name, value in optional.items() if name not in self.left_out},
            **judge.settings.params,
        }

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

    async def results(self, batch_id: str) -> AsyncIterator[tuple[str | None, CallResult]]:
        batch = await self.client.batches.retrieve(batch_id)
        if batch.status == "failed":
            errors = self.access.hide_secrets(batch.errors.to_json(indent=None)) if batch.errors else "no reason given"
            kind: Kind = "queue_full" if "token_limit_exceeded" in errors else "fatal"
            yield None, CallFailedError(kind, f"batch {batch_id} failed ({excerpt(errors)})", body=errors)
        for file_id in filter(None, (batch.output_file_id, batch.error_file_id)):
            for row in batch_rows((await self.client.files.content(file_id)).content):
                response = row.get("response") or {"status_code": 500, "body": row.get("error")}
                status, raw = response["status_code"], json.dumps(response["body"], ensure_ascii=False)
                yield row["custom_id"], self.read(raw) if status == 200 else self.failure(status, raw)
