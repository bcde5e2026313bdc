"""The columns of each stored table. Every file also has `suite`, `version` and `run_id`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    columns: dict[str, str]
    by_system: bool = False
    """Whether each system's rows get a hash of their own."""
    unhashed: tuple[str, ...] = ()
    """Long texts whose hash is in another column."""


def _text(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "VARCHAR")


def _numbers(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "DOUBLE")


def _counts(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "BIGINT")


STAMP = _text("suite", "version", "run_id")
INTERVAL = (
    _text("status")
    | _numbers("estimate", "low", "high")
    | _counts("n", "missing", "n_a", "n_b")
    | {"percentile": "DOUBLE[]"}
    | _numbers("confidence")
    | _text("method", "reason")
)

TABLES = {
    "outputs": Table(
        _text("system", "item_id", "item_hash", "input", "context", "output", "output_hash", "cluster")
        | _text("input_hash", "context_hash", "content_hash")
        | {"has_content": "BOOLEAN", "changed": "BOOLEAN", "extra": "MAP(VARCHAR, VARCHAR)"},
        by_system=True,
        unhashed=("input", "context", "output"),
    ),
    "removed_outputs": Table(_text("system", "item_id"), by_system=True),
    "ratings": Table(
        _text("instrument", "system", "item_id", "rater", "criterion")
        | _numbers("score")
        | _text("cause", "rationale", "output_hash", "prompt_version", "returned_model"),
        by_system=True,
    ),
    "samples": Table(_text("instrument", "system", "item_id"), by_system=True),
    "items": Table(
        _text("system", "item_id", "item_hash", "cluster", "instrument")
        | _numbers("score")
        | {"covered": "BOOLEAN", "changed": "BOOLEAN"}
        | _text("cause")
        | {"criteria": "MAP(VARCHAR, DOUBLE)", "not_applicable": "VARCHAR[]"}
        | _counts("raters", "unfinished_raters", "lost_labels")
        | _text("prompt_version", "output_hash"),
    ),
    "graders": Table(_text("system", "instrument", "grader") | _counts("outputs")),
    "designs": Table(
        _text("name", "a", "b", "design", "basis", "content_says")
        | _counts("shared", "only_a", "only_b")
        | _text("reason")
    ),
    "intervals": Table(_text("kind", "name", "system", "a", "b", "instrument", "design", "basis") | INTERVAL),
    "ladder": Table(
        _text("kind", "criterion", "from", "to")
        | {"changes": "VARCHAR[]", "established": "BOOLEAN"}
        | _counts("down", "up", "more_items")
        | INTERVAL
    ),
    "flips": Table(
        _text("from", "to", "direction", "system", "item_id")
        | _numbers("from_score", "to_score")
        | _text("input", "output", "from_rationale", "to_rationale")
    ),
    "markers": Table(_text("from", "to", "marker") | _numbers("flipped", "others") | INTERVAL),
    "agreement": Table(_text("instrument", "against", "criterion", "metric") | INTERVAL),
    "leaderboard": Table(_text("instrument", "system") | _counts("best_rank", "worst_rank") | INTERVAL),
    "leaderboard_pairs": Table(_text("instrument", "a", "b", "design", "basis") | INTERVAL),
    "slices": Table(_text("column", "value", "comparison", "system", "instrument") | INTERVAL),
    "drift_flips": Table(
        _text("instrument", "round", "system", "item_id", "criterion")
        | _numbers("from_score", "to_score")
        | _text("from_rationale", "to_rationale")
    ),
    "gates": Table(_text("name", "status", "reason") | _counts("more_items", "look")),
}
