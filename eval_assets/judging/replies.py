"""What comes back from a call, in terms that both protocols share."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Literal, NamedTuple

from eval_assets.causes import Cause
from eval_assets.judging.cost import Usage

Kind = Literal["fatal", "throttled", "transient", "late", "rejected", "too_long", "filtered", "queue_full"]
LONGEST_EXCERPT = 400
# These speak of the connection, the server's load or its upstream, and not of the request.
PASSING_STATUSES = (408, 409, 421, 423, 424, 425, 498, 499)

_SPENT = re.compile(r"insufficient_quota|spend_limit|usage_limit|billing_hard_limit|credit[_ ]balance|credit_limit")
_SPENT_IN_WORDS = re.compile(r"(spend|usage|credit) limit")
_BAD_KEY = re.compile(r"api_key_invalid|api key not valid|pass a valid api key")
_UNKNOWN_MODEL = re.compile(r"model_not_found|(invalid|unknown) model")
_TOO_LONG = re.compile(r"context[_ ](length|size|window)|prompt is too long|string_above_max_length|maximum model len")
_FILTERED = re.compile(r"content[_ ](filter|policy|management)|invalid_prompt")
_FLAGGED = re.compile(r'flagged|moderation|content[_ ]policy|"refusal"')


class Reply(NamedTuple):
    """An answer that is final for its round, with or without a verdict in it."""

    raw: str
    text: str = ""
    cause: Cause | None = None
    model: str | None = None
    usage: Usage | None = None


class CallFailedError(Exception):
    """A call that brought no answer. Its message never holds the key."""

    def __init__(self, kind: Kind, message: str, retry_after: float | None = None, body: str = "") -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after
        self.body = body
        """The server's own words, where a request can be adapted to them."""
        self.usage: Usage | None = None
        """The tokens that a gateway bills for a reply that broke off."""

    @property
    def reply(self) -> Reply | None:
        """The final answer that this amounts to, where asking again would end the same way."""
        if self.kind in ("too_long", "filtered"):
            return Reply(str(self), cause=Cause.REFUSED if self.kind == "filtered" else Cause.ERROR)
        return None


def excerpt(text: str) -> str:
    return " ".join(text.split())[:LONGEST_EXCERPT]


def classify(status: int, body: str, headers: Mapping[str, str]) -> CallFailedError:
    words = body.lower()
    said = f"HTTP {status}: {excerpt(body)}"
    if status == 403 and _FLAGGED.search(words):  # First, since OpenRouter quotes the flagged text.
        return CallFailedError("filtered", said)
    if "enqueued token" in words:
        return CallFailedError("queue_full", f"the model's queue for batches has no room ({said})", body=body)
    if status == 402 or _SPENT.search(words) or (status == 400 and _SPENT_IN_WORDS.search(words)):
        return CallFailedError("fatal", f"the quota or credit is spent. Add credit or raise the limit ({said})")
    if status not in (401, 404, 405, 413, 429) and status < 500 and words.lstrip().startswith("<"):
        advice = "a proxy or firewall answered in the server's place. If this lasts, check its rules, and the key"
        return CallFailedError("transient", f"{advice} ({said})")
    if status in (401, 403) or _BAD_KEY.search(words):
        return CallFailedError("fatal", f"the key was refused. Check the variable that `api_key_env` names ({said})")
    if status in (404, 405) or _UNKNOWN_MODEL.search(words):
        return CallFailedError("fatal", f"the model or address is unknown. Check `model` and `base_url` ({said})")
    if status == 429 and "request too large" in words:  # It is above the limit for a whole minute.
        return CallFailedError("too_long", said)
    if status == 429:
        return CallFailedError("throttled", f"the rate limit was hit ({said})", _retry_after(headers))
    if status in PASSING_STATUSES or status >= 500:
        return CallFailedError("transient", f"the server failed ({said})", _retry_after(headers))
    if status == 413 or _TOO_LONG.search(words):
        return CallFailedError("too_long", said)
    if _FILTERED.search(words):
        return CallFailedError("filtered", said)
    advice = "Check `model`, `params` and `max_tokens`"
    return CallFailedError("rejected", f"the request was rejected. {advice} ({said})", body=body)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None
