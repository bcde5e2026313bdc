"""A judge endpoint, as declared in resources/NAME.yaml."""

import re
from typing import Literal
from urllib.parse import urlsplit

from pydantic import PositiveFloat, PositiveInt, field_validator

from eval_assets.suite.base import Model


class Resource(Model):
    protocol: Literal["openai", "anthropic"]
    base_url: str | None = None
    """Default: the vendor's own API."""
    api_key_env: str | None = None
    """The name of the variable that holds the key, never the key. A local server may need none."""
    concurrency: PositiveInt = 16
    requests_per_minute: PositiveFloat | None = None
    tokens_per_minute: PositiveFloat | None = None
    deadline_seconds: PositiveFloat = 120
    """How long one call may take in all."""

    @field_validator("api_key_env")
    @classmethod
    def _is_a_name(cls, value: str) -> str:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", value) or re.search(r"[A-Za-z0-9]{24}", value):
            raise ValueError("give the name of an environment variable, such as OPENAI_API_KEY, never the key.")
        return value

    @field_validator("base_url")
    @classmethod
    def _is_a_plain_address(cls, value: str) -> str:
        parts = urlsplit(value)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.username or parts.query:
            raise ValueError("give an http or https address with no credentials or query in it.")
        return value
