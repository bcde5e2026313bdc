"""A loopback server that speaks both judge protocols and their batch APIs, and injects faults.

    with JudgeServer() as server:
        server.answer = lambda request: verdict("fail") if "rude" in request.prompt else verdict("pass")
        ... server.base_url("openai") ...
        assert len(server.requests) == 300

`python -m support.judge_server LATENCY` serves passes from a process of its own, and prints its port.
"""

import asyncio
import inspect
import json
import sys
import threading
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

from aiohttp import web

STOP_REASONS = {
    "openai": {"normal": "stop", "truncated": "length", "refused": "content_filter"},
    "anthropic": {"normal": "end_turn", "truncated": "max_tokens", "refused": "refusal"},
}
INPUT_TOKENS, OUTPUT_TOKENS = 1000, 100


@dataclass
class Request:
    protocol: str
    body: dict
    headers: dict
    number: int
    """Counted from 1."""
    query: dict = field(default_factory=dict)
    time: float = field(default_factory=time.monotonic)

    @property
    def prompt(self):
        content = self.body["messages"][-1]["content"]
        return content if isinstance(content, str) else "".join(part["text"] for part in content)


@dataclass
class Says:
    """A well-formed reply with this text."""

    text: str
    stop: str = "normal"
    model: str | None = None
    input_tokens: int = INPUT_TOKENS
    output_tokens: int = OUTPUT_TOKENS


@dataclass
class Raw:
    """Exactly this HTTP response."""

    status: int
    body: str | dict
    headers: dict = field(default_factory=dict)


HANG_UP = object()


def verdict(value, evidence="It says so.", **more):
    return Says(json.dumps({"evidence": evidence, "verdict": value}), **more)


def error(status, message="Something went wrong.", headers=None, **fields):
    return Raw(status, {"type": "error", "error": {"type": "api_error", "message": message, **fields}}, headers or {})


def _envelope(request, says):
    model, stop = says.model or request.body["model"], STOP_REASONS[request.protocol].get(says.stop, says.stop)
    if request.protocol == "openai":
        choice = {"index": 0, "finish_reason": stop, "message": {"role": "assistant", "content": says.text}}
        usage = {"prompt_tokens": says.input_tokens, "completion_tokens": says.output_tokens}
        usage["total_tokens"] = says.input_tokens + says.output_tokens
        return {
            "id": "c",
            "object": "chat.completion",
            "created": 0,
            "model": model,
            "choices": [choice],
            "usage": usage,
        }
    content = [{"type": "thinking", "thinking": "Hm.", "signature": "s"}, {"type": "text", "text": says.text}]
    usage = {"input_tokens": says.input_tokens, "output_tokens": says.output_tokens}
    message = {"id": "m", "type": "message", "role": "assistant", "model": model}
    return message | {"content": content, "stop_reason": stop, "usage": usage}


class JudgeServer:
    def __init__(self, latency=0.0, *, keep_requests=True, tls=None):
        self.answer = lambda request: verdict("pass")
        """Request -> Says, Raw or HANG_UP. It may be async."""
        self.latency = latency
        self.requests = []
        self.most_in_flight = 0
        self.batches = []
        self.batches_end = True
        self.drop_batch_receipt = False
        """Start the batch, but hang up instead of saying so."""
        self.queue_limit = None
        """An OpenAI batch fails whole if it would take the tokens in unfinished batches past this."""
        self.results_host = None
        """Where Anthropic's batches say that their results are, as they do behind a gateway."""
        self.visits = []
        """The method, path and headers of every HTTP request."""
        self._queued, self._results = {}, {}
        self._keep_requests, self._tls = keep_requests, tls
        self._count = self._in_flight = 0
        self._files = {}

    def base_url(self, protocol="openai"):
        return f"http://127.0.0.1:{self.port}" + ("/v1" if protocol == "openai" else "")

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self):
        @web.middleware
        async def note_visit(http, handler):
            if self._keep_requests:
                self.visits.append((http.method, http.path, dict(http.headers)))
            return await handler(http)

        app = web.Application(client_max_size=2**28, middlewares=[note_visit])
        app.router.add_post("/{prefix:.+}/chat/completions", self._call)
        app.router.add_get("/v1/messages/batches/{id}/results", self._download_results)
        app.router.add_post("/v1/messages", self._call)
        app.router.add_post("/v1/files", self._upload)
        app.router.add_get("/v1/files/{id}/content", self._download)
        for path in ("/v1/batches", "/v1/messages/batches"):
            app.router.add_post(path, self._create_batch)
            app.router.add_get(path, self._list_batches)
            app.router.add_get(path + "/{id}", self._show_batch)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=self._tls).start()
        self.port = self._runner.addresses[0][1]

    async def _answer(self, http, body):
        self._count += 1
        protocol = "anthropic" if "messages" in http.path else "openai"
        request = Request(protocol, body, dict(http.headers), self._count, dict(http.query))
        if self._keep_requests:
            self.requests.append(request)
        answer = self.answer(request)
        answer = await answer if inspect.isawaitable(answer) else answer
        return Raw(200, _envelope(request, answer)) if isinstance(answer, Says) else answer

    async def _call(self, http):
        self._in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self._in_flight)
        try:
            answer = await self._answer(http, await http.json())
            await asyncio.sleep(self.latency)
        finally:
            self._in_flight -= 1
        if answer is HANG_UP:
            return _hang_up(http)
        if isinstance(answer.body, str):
            return web.Response(
                status=answer.status, text=answer.body, content_type="text/html", headers=answer.headers
            )
        return web.json_response(answer.body, status=answer.status, headers=answer.headers)

    def _keep(self, content):
        self._files[name := f"file-{len(self._files)}"] = content
        return name

    def _keep_rows(self, rows):
        return self._keep("".join(json.dumps(row) + "\n" for row in reversed(rows)).encode()) if rows else None

    async def _upload(self, http):
        with (await http.post())["file"].file as file:
            return web.json_response({"id": self._keep(file.read()), "object": "file"})

    async def _download(self, http):
        return web.Response(body=self._files[http.match_info["id"]])

    async def _download_results(self, http):
        return web.Response(body=self._files[self._results[http.match_info["id"]]])

    def _overflows(self, batch_id, rows):
        tokens = sum(len(row["body"]["messages"][-1]["content"]) // 4 for row in rows)
        if self.queue_limit and tokens + sum(self._queued.values()) > self.queue_limit:
            return True
        self._queued[batch_id] = tokens
        return False

    async def _create_batch(self, http):
        body = await http.json()
        batch = {"id": f"batch_{len(self.batches)}"}
        if "requests" in body:
            rows = []
            for row in body["requests"]:
                answer = await self._answer(http, row["params"])
                result = {"type": "succeeded", "message": answer.body}
                result = result if answer.status == 200 else {"type": "errored", "error": answer.body}
                rows.append({"custom_id": row["custom_id"], "result": result})
            counts = {"processing": len(rows), "succeeded": 0, "errored": 0, "canceled": 0, "expired": 0}
            batch |= {"created_at": datetime.now(UTC).isoformat(), "request_counts": counts}
            self._results[batch["id"]] = self._keep_rows(rows)
            host = self.results_host or self.base_url("anthropic")
            batch["results_url"] = f"{host}/v1/messages/batches/{batch['id']}/results"
        else:
            good, bad = [], []
            rows = list(map(json.loads, self._files[body["input_file_id"]].splitlines()))
            if self._overflows(batch["id"], rows):
                message = f"Enqueued token limit reached for this model. Limit: {self.queue_limit:,} enqueued tokens."
                batch |= {
                    "status": "failed",
                    "errors": {"data": [{"code": "token_limit_exceeded", "message": message}]},
                }
                rows = []
            for row in rows:
                answer = await self._answer(http, row["body"])
                response = {"status_code": answer.status, "body": answer.body}
                (good if answer.status == 200 else bad).append({"custom_id": row["custom_id"], "response": response})
            batch |= {"created_at": int(time.time()), "metadata": body.get("metadata")}
            batch |= {"output_file_id": self._keep_rows(good), "error_file_id": self._keep_rows(bad)}
        self.batches.append(batch)
        return _hang_up(http) if self.drop_batch_receipt else web.json_response(self._shown(batch))

    def _shown(self, batch):
        status = ("completed", "ended") if self.batches_end else ("in_progress", "in_progress")
        return {"status": status[0], "processing_status": status[1]} | batch

    async def _show_batch(self, http):
        self._queued.pop(http.match_info["id"], None)
        return web.json_response(self._shown(self.batches[int(http.match_info["id"].removeprefix("batch_"))]))

    async def _list_batches(self, http):
        return web.json_response({"data": [self._shown(batch) for batch in self.batches[::-1]], "has_more": False})


def _hang_up(http):
    http.transport.close()
    return web.Response()


if __name__ == "__main__":
    with JudgeServer(float(sys.argv[1]), keep_requests=False) as served:
        print(served.port, flush=True)
        sys.stdin.read()
