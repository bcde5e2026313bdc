"""The values in other tools' files as names, texts and numbers."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

Json = dict[str, Any]


def numbered(names: Iterable[str]) -> Iterator[str]:
    """The names, with #2 and so on after those that came before."""
    seen: Counter[str] = Counter()
    for name in names:
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}#{seen[name]}"


def plain_name(name: str) -> str:
    """A name that is easy to type in suite.yaml and on the command line."""
    return re.sub(r"\W+", "_", name).strip("_") or "score"


def as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, sort_keys=True, indent=1)


def as_conversation(messages: Iterable[Json]) -> str:
    """Messages in OpenAI's form."""
    return json.dumps(list(messages), ensure_ascii=False, indent=1)


def tool_call(call_id: str, name: str, arguments: Any) -> Json:
    function = {"name": name, "arguments": json.dumps(arguments or {}, ensure_ascii=False, sort_keys=True)}
    return {"id": call_id, "type": "function", "function": function}


def finite(value: Any) -> float | None:
    """None for what is not a number, or text that spells one."""
    try:
        return number if math.isfinite(number := float(value)) else None
    except (TypeError, ValueError, OverflowError):
        return None


def scalars(metadata: dict[str, Any] | None) -> dict[str, Any]:
    """The entries that could serve as a `cluster` or a slice."""
    return {k: v for k, v in (metadata or {}).items() if isinstance(v, str | int | float) and len(str(v)) <= 200}
