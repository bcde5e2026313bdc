"""What each of promptfoo's calls took."""

from eval_assets.importers.measures import DOLLARS, LATENCY, TOKENS, about_cached, record
from eval_assets.importers.system_runs import SystemRun
from eval_assets.importers.values import Json


def _is_cached(response: Json) -> bool:
    """Earlier versions show it only by counting every token as cached."""
    usage = response.get("tokenUsage") or {}
    return bool(response.get("cached", usage.get("cached") and usage["cached"] == usage.get("total")))


def add_usage(run: SystemRun, results: list[Json]) -> None:
    """A call that failed has none, since a quick error would pass for a quick answer."""
    responses = [result.get("response") or {} for result in results]
    for answer, result, response in zip(run.answers, results, responses, strict=True):
        if response and not (response.get("error") or _is_cached(response)):
            # promptfoo writes 0 for a count or a price that it does not know.
            tokens, cost = (response.get("tokenUsage") or {}).get("total"), result.get("cost") or response.get("cost")
            record(answer, {LATENCY: result.get("latencyMs"), TOKENS: tokens or None, DOLLARS: cost or None})
    if any(map(_is_cached, responses)):
        run.notes.append(about_cached("run promptfoo with --no-cache"))
