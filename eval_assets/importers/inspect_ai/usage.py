"""What an Inspect sample's model calls took, apart from those of its graders."""

from itertools import takewhile
from typing import Any

from eval_assets.importers.measures import DOLLARS, LATENCY, TOKENS
from eval_assets.importers.values import Json, finite


def _calls(sample: Json) -> list[Json]:
    """A sample's own totals include its grading, which may even use the same model."""
    solving = takewhile(lambda event: event.get("type") not in ("scorer", "scorers"), sample.get("events") or ())
    return [event for event in solving if event.get("event") == "model" and not event.get("error")]


def is_cached(sample: Json) -> bool:
    return any(call.get("cache") == "read" for call in _calls(sample))


def _sum(values: list[Any]) -> float | None:
    numbers = [number for number in map(finite, values) if number is not None]
    return sum(numbers) if values and len(numbers) == len(values) else None


def usage_of(sample: Json) -> dict[str, float | None]:
    """Nothing for a sample that was cut short, since its calls so far would understate it."""
    if is_cached(sample) or sample.get("error") or (sample.get("limit") or {}).get("type") in ("time", "working"):
        return {}
    outputs = [call.get("output") or {} for call in _calls(sample)]
    usages = [output.get("usage") or {} for output in outputs]
    # Other programs write such logs too, with a placeholder for each call's time and none for the sample's.
    seconds = _sum([output.get("time") for output in outputs]) if sample.get("total_time") else None
    return {
        LATENCY: seconds and round(1000 * seconds, 3),
        TOKENS: _sum([usage.get("total_tokens") for usage in usages]),
        DOLLARS: _sum([usage.get("total_cost") for usage in usages]),
    }
