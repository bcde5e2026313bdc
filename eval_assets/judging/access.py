"""Where a resource's requests may go, and the only key and headers that go with them."""

import os
import re
from contextlib import suppress

import httpx2

from eval_assets.errors import InputError
from eval_assets.judging.judge import Judge
from eval_assets.judging.replies import CallFailedError

# A shorter key is a local server's placeholder, and hiding it would garble ordinary words.
SHORTEST_SECRET = 8
PLAIN_HEADERS = {"Accept": "*/*", "Accept-Encoding": "gzip, deflate", "User-Agent": "eval-assets"}
BODY_HEADERS = ("Content-Type", "Content-Length", "Transfer-Encoding")


def _secret(judge: Judge, variable: str, allowed: str) -> str:
    if not (secret := os.environ.get(variable, "").strip()):
        raise CallFailedError("fatal", f"{variable} is not set. Export the key for {judge.settings.resource!r} in it")
    if not re.fullmatch(allowed, secret):
        raise CallFailedError("fatal", f"{variable} holds spaces or characters that no key has. Copy the key again")
    return secret


def _address(judge: Judge) -> httpx2.URL:
    with suppress(httpx2.InvalidURL):
        if (url := httpx2.URL(judge.base_url)).scheme in ("http", "https") and url.host:
            return url
    source = f"`base_url` of {judge.settings.resource!r}" if judge.resource.base_url else judge.address_variable
    raise InputError(f"{source} is not an http or https address. Give one such as http://127.0.0.1:8080/v1.")


def _echo(secret: str) -> str:
    """A secret as a server may repeat it: JSON and URL encoders escape its punctuation, each in their own way."""
    return "".join(c if c.isalnum() else rf"(?i:\\*{re.escape(c)}|(?:\\+u00|%){ord(c):x})" for c in secret)


class Access:
    def __init__(self, judge: Judge, protocol_headers: dict[str, str]) -> None:
        resource = judge.resource
        secrets = {name: _secret(judge, variable, "[ -~]+") for name, variable in resource.headers_env.items()}
        # A server of one's own is never sent the vendor's key unless the resource names it.
        if variable := resource.api_key_env or (None if resource.base_url else f"{resource.protocol.upper()}_API_KEY"):
            secrets = {"Authorization": f"Bearer {_secret(judge, variable, '[!-~]+')}"} | secrets
        self.address = _address(judge)
        layers = (PLAIN_HEADERS, protocol_headers, resource.headers, secrets)
        self._headers = {name.lower(): value for layer in layers for name, value in layer.items()}
        words = {word for secret in secrets.values() for word in secret.split() if len(word) >= SHORTEST_SECRET}
        self._echoes = re.compile("|".join(map(_echo, sorted(words, key=len, reverse=True)))) if words else None

    def is_own(self, url: httpx2.URL) -> bool:
        """Whether this is the resource's server. One that moves from http to https still is."""
        own = self.address
        return (url.host, url.port) == (own.host, own.port) and url.scheme in (own.scheme, "https")

    async def vet(self, request: httpx2.Request) -> None:
        """Replace the headers of each request, redirects included: the SDKs add their own from the environment."""
        is_own, host = self.is_own(request.url), request.url.netloc.decode()
        if not is_own and request.method != "GET":  # A download may come from a file host, and needs no key.
            raise CallFailedError(
                "fatal", f"the server redirects to {host}, where nothing was sent. If that is right, set `base_url`"
            )
        kept = {name: request.headers[name] for name in BODY_HEADERS if name in request.headers}
        request.headers = httpx2.Headers({"Host": host} | (self._headers if is_own else PLAIN_HEADERS) | kept)

    def hide_secrets(self, text: str) -> str:
        return self._echoes.sub("[key]", text) if self._echoes else text
