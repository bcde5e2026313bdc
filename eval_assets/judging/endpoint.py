"""What the two protocols have in common: one call, its failures, and the shape of a batch."""

import asyncio
import re
import ssl
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any, ClassVar

import aiohttp
import httpx2

from eval_assets.judging.access import Access
from eval_assets.judging.calls import Call
from eval_assets.judging.envelopes import Body, read_envelope
from eval_assets.judging.judge import Judge
from eval_assets.judging.replies import CallFailedError, Reply, classify, excerpt

CallResult = Reply | CallFailedError
# Vendors cache nothing under about 1,000 tokens, and charge extra for writing a prefix.
SHORTEST_CACHED_PREFIX = 4000


class Endpoint(ABC):
    sdk: ClassVar[ModuleType]
    path: ClassVar[str]
    headers: ClassVar[dict[str, str]] = {}
    client: Any

    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.access = Access(judge, self.headers)
        self.left_out: set[str] = set()
        """The optional fields that this server has rejected."""
        # Retries and the deadline are ours: the SDKs retry a spent quota, and time each read and not the call.
        self.options: dict[str, Any] = {
            "api_key": "set by Access.vet",
            "base_url": self.access.address,
            "default_query": judge.resource.query,
            "max_retries": 0,
            "timeout": httpx2.Timeout(max(600, judge.resource.deadline_seconds), connect=10),
            "http_client": self.sdk.DefaultAioHttpClient(event_hooks={"request": [self.access.vet]}),
        }

    @abstractmethod
    def fields(self, call: Call) -> Body: ...

    @abstractmethod
    async def submit(self, token: str, bodies: dict[str, Body]) -> str:
        """Start a batch of bodies by their custom id, and return its id."""

    @abstractmethod
    async def find(self, token: str, size: int, since: float) -> list[str]:
        """The batches that may be the one whose submission was interrupted."""

    @abstractmethod
    async def has_ended(self, batch_id: str) -> bool: ...

    @abstractmethod
    def results(self, batch_id: str) -> AsyncIterator[tuple[str | None, CallResult]]:
        """Each result with its custom id, which is None for a failure of the whole batch."""

    def optional_fields(self) -> list[str]:
        """The fields that may still be left out without changing what the judge is asked."""
        return []

    def adapts(self, error: CallFailedError, left_out: set[str]) -> bool:
        """Leave out the field that a rejection names. True if a request made without `left_out` should go again."""
        if error.kind != "rejected":
            return False
        optional = self.optional_fields()
        # The first one named is at fault: a message may go on to recommend another.
        words = re.findall(r"\w+", error.body)
        if (named := next((word for word in words if word in optional or word in self.left_out), None)) in optional:
            self.left_out.add(str(named))
        return self.left_out != left_out

    def body(self, call: Call) -> Body:
        """A null in `params` removes a field that the server does not take."""
        return {name: value for name, value in self.fields(call).items() if value is not None}

    def is_worth_caching(self, call: Call) -> bool:
        return len(self.judge.prompt.questions) > 1 and len(call.shared_part) >= SHORTEST_CACHED_PREFIX

    async def ask(self, call: Call) -> Reply:
        left_out = set(self.left_out)
        try:
            with self.failures():
                async with asyncio.timeout(self.judge.resource.deadline_seconds):
                    # The typed methods hide why a reply is unusable, and take several times the CPU.
                    response = await self.client.post(self.path, cast_to=httpx2.Response, body=self.body(call))
            if isinstance(result := self.read(response.content.decode("utf-8-sig", "replace")), CallFailedError):
                raise result
        except CallFailedError as error:
            if not self.adapts(error, left_out):
                raise
            return await self.ask(call)
        return result

    def read(self, raw: str) -> CallResult:
        return read_envelope(self.judge.resource.protocol, self.access.hide_secrets(raw))

    def failure(self, status: int, body: str, headers: Any = None) -> CallFailedError:
        # Vendors echo the two ends of a refused key.
        return classify(status, re.sub(r"\bsk-[\w*.-]+", "[key]", self.access.hide_secrets(body)), headers or {})

    @contextmanager
    def failures(self) -> Iterator[None]:
        """Turn the SDK's exceptions, which hold the request and so the key, into ours."""
        try:
            yield
        except self.sdk.APIStatusError as error:
            raise self.failure(error.status_code, error.response.text, error.response.headers) from None
        except TimeoutError:
            deadline = self.judge.resource.deadline_seconds
            raise CallFailedError("late", f"no reply came within `deadline_seconds` ({deadline:g})") from None
        except (self.sdk.APIError, httpx2.HTTPError, aiohttp.ClientError) as error:
            raise self._connection_failure(error) from None

    def _connection_failure(self, error: BaseException) -> CallFailedError:
        """The SDKs' transport calls most failures a timeout, so the first cause is the one to name."""
        while error.__cause__ and not isinstance(error, CallFailedError):
            error = error.__cause__
        if isinstance(error, CallFailedError):
            return error
        host = self.access.address.netloc.decode()
        if isinstance(error, ssl.SSLCertVerificationError):
            advice = "Check `base_url`, or set SSL_CERT_FILE to the certificate of your own authority"
            return CallFailedError("fatal", f"the certificate of {host} is not trusted. {advice} ({error})")
        # Only the system's own errors are quoted: the libraries' may hold the request.
        why = excerpt(str(error)) if isinstance(error, OSError) and error.errno else type(error).__name__
        return CallFailedError("transient", f"the connection to {host} failed ({why})")
