"""The table that an instrument of pairs gives, with a row for each vote."""

from eval_assets.store.tables import TableSpec, texts

VOTES = TableSpec(
    "votes",
    texts("instrument", "item_id", "a", "b", "rater", "winner", "cause", "rationale")
    | texts("a_hash", "b_hash", "prompt_version", "returned_model", "b_item_id"),
    preview="item_id, a, b, rater, winner, cause, rationale",
)
"""`a` was shown first. `winner` is 'a', 'b' or 'tie'. A vote that is missing has a `cause` in its place.

`item_id` is the id of a's output. That of b's differs where the two systems number their items differently."""
