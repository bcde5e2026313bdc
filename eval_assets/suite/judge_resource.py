"""A judge endpoint, as declared in resources/NAME.yaml."""

import re
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, PositiveFloat, PositiveInt, field_validator

from eval_assets.suite.base import Model

_HOLDS_A_SECRET = re.compile(r"(?i)authorization|cookie|password|secret|(?<![a-z])(auth|key|apikey|token)(?![a-z])")


def _variable(value: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", value) or re.search(r"[A-Za-z0-9]{24}", value):
        raise ValueError("give the name of an environment variable, such as OPENAI_API_KEY, never the key.")
    return value


def _header_name(value: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]+", value):
        raise ValueError("a header's name has only letters, digits, hyphens and underscores.")
    return value


def _header_value(value: str) -> str:
    if not re.fullmatch(r"[ -~]+", value):
        raise ValueError("a header's value is one line of ASCII.")
    return value


Variable = Annotated[str, AfterValidator(_variable)]
Header = Annotated[str, AfterValidator(_header_name)]


class Resource(Model):
    protocol: Literal["openai", "anthropic"]
    base_url: str | None = None
    """Default: the vendor's own API."""
    api_key_env: Variable | None = None
    """The name of the variable that holds the key, never the key. A local server may need none."""
    headers: dict[Header, Annotated[str, AfterValidator(_header_value)]] = {}
    """Further headers that hold no secret."""
    headers_env: dict[Header, Variable] = {}
    """Header: the name of the variable that holds its value."""
    query: dict[str, str] = {}
    """Parameters of every address, such as Azure's api-version."""
    concurrency: PositiveInt = 16
    requests_per_minute: PositiveFloat | None = None
    tokens_per_minute: PositiveFloat | None = None
    deadline_seconds: PositiveFloat = 120
    """How long one call may take in all."""

    @field_validator("headers", "query")
    @classmethod
    def _holds_no_secret(cls, values: dict[str, str]) -> dict[str, str]:
        if name := next(filter(_HOLDS_A_SECRET.search, values), None):
            raise ValueError(
                f"{name} would put a secret in a file that is committed. Send it as a header from a variable, "
                f"as in `headers_env: {{{name}: MY_VARIABLE}}`."
            )
        return values

    @field_validator("base_url")
    @classmethod
    def _is_a_plain_address(cls, value: str) -> str:
        parts = urlsplit(value)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
            raise ValueError("give an http or https address with no credentials in it.")
        if parts.query:
            raise ValueError("move what follows the ? to a key of its own, as in `query: {api-version: 2024-10-21}`.")
        return value
