"""What the two protocols have in common: the key, one call, and the shape of a batch."""

import asyncio
import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import Any, ClassVar

import aiohttp
import httpx2

from eval_assets.errors import InputError
from eval_assets.judging.cost import Usage
from eval_assets.judging.judge import Call, Judge
from eval_assets.judging.replies import CallFailedError, Cause, Reply, classify

Body = dict[str, Any]
Result = Reply | CallFailedError
# Vendors cache nothing under about 1,000 tokens, and charge extra for writing a prefix.
SHORTEST_CACHED_PREFIX = 4000
# A shorter key is a local server's placeholder, and hiding it would garble ordinary words.
SHORTEST_SECRET = 8
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def api_key(judge: Judge) -> str:
    """The resource's key. A server of one's own is never sent the vendor's key unless the resource names it."""
    resource = judge.resource
    variable = resource.api_key_env or (None if resource.base_url else f"{resource.protocol.upper()}_API_KEY")
    if variable is None:
        return "none"
    if not (key := os.environ.get(variable, "").strip()):
        raise CallFailedError("fatal", f"{variable} is not set. Export the key for {judge.settings.resource!r} in it")
    if not re.fullmatch(r"[!-~]+", key):
        raise CallFailedError("fatal", f"{variable} holds spaces or characters that no key has. Copy the key again")
    return key


def _address(judge: Judge) -> httpx2.URL:
    with suppress(httpx2.InvalidURL):
        if (url := httpx2.URL(judge.base_url)).scheme in ("http", "https") and url.host:
            return url
    source = f"`base_url` of {judge.settings.resource!r}" if judge.resource.base_url else judge.address_variable
    raise InputError(f"{source} is not an http or https address. Give one such as http://127.0.0.1:8080/v1.")


def _echoes(key: str) -> re.Pattern[str]:
    """The key as a server may repeat it: JSON and URL encoders escape its punctuation, each in their own way."""
    spellings = (c if c.isalnum() else rf"(?i:\\*{re.escape(c)}|(?:\\+u00|%){ord(c):x})" for c in key)
    return re.compile("".join(spellings))


class Endpoint(ABC):
    sdk: ClassVar[ModuleType]
    path: ClassVar[str]
    client: Any

    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        key = api_key(judge)
        self._echoes = _echoes(key) if len(key) >= SHORTEST_SECRET else None
        # Retries and the deadline are ours: the SDKs retry a spent quota, and time each read and not the call.
        self.options: dict[str, Any] = {
            "api_key": key,
            "base_url": _address(judge),
            "max_retries": 0,
            "timeout": httpx2.Timeout(max(600, judge.resource.deadline_seconds), connect=10),
            "http_client": self.sdk.DefaultAioHttpClient(),
        }

    @abstractmethod
    def fields(self, call: Call) -> Body: ...

    @abstractmethod
    def content(self, body: Body) -> tuple[str, Cause | None]:
        """The reply's text, and why it cannot hold a verdict unless the model stopped normally."""

    @abstractmethod
    def usage(self, counts: Body) -> Usage: ...

    @abstractmethod
    async def submit(self, token: str, bodies: dict[str, Body]) -> str:
        """Start a batch of bodies by their custom id, and return its id."""

    @abstractmethod
    async def find(self, token: str, size: int, since: float) -> list[str]:
        """The batches that may be the one whose submission was interrupted."""

    @abstractmethod
    async def has_ended(self, batch_id: str) -> bool: ...

    @abstractmethod
    def results(self, batch_id: str) -> AsyncIterator[tuple[str | None, Result]]:
        """Each result with its custom id, which is None for a failure of the whole batch."""

    def body(self, call: Call) -> Body:
        """A null in `params` removes a field that the server does not take."""
        return {name: value for name, value in self.fields(call).items() if value is not None}

    def is_worth_caching(self, call: Call) -> bool:
        return len(self.judge.prompt.questions) > 1 and len(call.shared_part) >= SHORTEST_CACHED_PREFIX

    async def ask(self, call: Call) -> Reply:
        with self.failures():
            async with asyncio.timeout(self.judge.resource.deadline_seconds):
                # The typed methods hide why a reply is unusable, and take several times the CPU.
                response = await self.client.post(self.path, cast_to=httpx2.Response, body=self.body(call))
        if isinstance(result := self.read(response.content.decode(errors="replace")), CallFailedError):
            raise result
        return result

    def read(self, raw: str) -> Result:
        """What a body that came with status 200 amounts to."""
        raw = self.hide_key(raw)
        model = usage = None
        try:
            body = json.loads(raw)
            if body.get("error"):  # Some gateways report their upstream's failure this way.
                return self.failure(502, raw)
            model = body["model"] if isinstance(body.get("model"), str) else None
            with suppress(*MALFORMED):
                usage = Usage(*(max(0, int(count or 0)) for count in self.usage(body["usage"])))
            text, cause = self.content(body)
        except MALFORMED:
            text, cause = "", "unparseable"
        return Reply(raw, text, cause, model, usage)

    def hide_key(self, text: str) -> str:
        return self._echoes.sub("[key]", text) if self._echoes else text

    def failure(self, status: int, body: str, headers: Any = None) -> CallFailedError:
        # Vendors echo the two ends of a refused key.
        return classify(status, re.sub(r"\bsk-[\w*.-]+", "[key]", self.hide_key(body)), headers or {})

    @contextmanager
    def failures(self) -> Iterator[None]:
        """Turn the SDK's exceptions, which hold the request and so the key, into ours."""
        try:
            yield
        except self.sdk.APIStatusError as error:
            raise self.failure(error.status_code, error.response.text, error.response.headers) from None
        except TimeoutError:
            deadline = self.judge.resource.deadline_seconds
            raise CallFailedError("transient", f"no reply came within `deadline_seconds` ({deadline:g})") from None
        except (self.sdk.APIError, httpx2.HTTPError, aiohttp.ClientError) as error:
            host = self.client.base_url.netloc.decode()
            why = type(error.__cause__ or error).__name__
            raise CallFailedError("transient", f"the connection to {host} failed ({why})") from None


def connect(judge: Judge) -> Endpoint:
    """Each SDK takes up to a second to import, so only the one in use is loaded."""
    if judge.resource.protocol == "openai":
        from eval_assets.judging.openai_chat import OpenAIChat

        return OpenAIChat(judge)
    from eval_assets.judging.anthropic_messages import AnthropicMessages

    return AnthropicMessages(judge)
