"""The ways in which earlier releases asked. A round stays as it began: its verdicts would otherwise be bought again."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from eval_assets.judging.judge import Judge

Verdicts = Iterable[Mapping[str, Any]]


def ways(judge: Judge, texts: Sequence[str]) -> list[Judge]:
    """Each way in which the judge may have been asked."""
    judge = judge.spaced_as(texts)
    return [judge, *[judge.as_json] * bool(judge.conversations), *[judge.as_released] * bool(judge.as_released.omitted)]


def as_asked_in(judge: Judge, verdicts: Verdicts) -> Judge:
    """The judge as release 0.1 had it, if that asked these verdicts in its own way."""
    items: dict[tuple[str, str], str] = {}
    repeated = set()
    for row in (row for row in verdicts if row.get("max_tokens") is None):
        if items.setdefault((row["system"], row["key"]), row["item_id"]) != row["item_id"]:
            repeated.add((row["system"], row["key"]))
    released = judge.as_released
    if items and released.omitted:
        keys = {key for _, key in items}
        return released if any(call.slot.key in keys for call in released.calls()) else judge
    repeats = (call.slot for call in (released.calls() if repeated else ()) if call.repeat)
    return released if any((slot.system, slot.key) in repeated for slot in repeats) else judge


def as_shown_in(judge: Judge, verdicts: Verdicts, paid: Iterable[str]) -> Judge:
    """A round that has graded a conversation as JSON goes on so, and thus grades all systems alike.

    `paid` has the keys of the round's other calls: those in a batch, and those whose verdicts are lost.
    """
    keys, outputs = set(paid), set()
    for row in (row for row in verdicts if not row.get("as_turns")):
        keys.add(row["key"])
        outputs.add((row["system"], row["item_id"], row["output_hash"]))
    if not (judge.shows_turns and keys and judge.conversations):
        return judge
    # A key outlasts a system's name, and an output outlasts a change of `max_tokens`.
    slots = (call.slot for call in judge.as_json.calls() if call.slot[:2] in judge.conversations)
    has_json = any(slot.key in keys or (slot.system, slot.item_id, slot.output_hash) in outputs for slot in slots)
    return judge.as_json if has_json else judge
