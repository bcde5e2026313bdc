"""Ids and orders that tell a rater nothing. Both come from hashes, so no key file has to survive."""

import hashlib
import re
from collections.abc import Iterable, Sequence

from eval_assets import sql
from eval_assets.labelling.form import Task
from eval_assets.readers.text import same_person

KEY_LENGTH = 15
_OUTPUT_LENGTH = 22
FOR_RULING = "-r"
"""This ends the ids that a lead is sent, so that a ruling is never taken for a vote, nor a vote for a ruling."""
WELL_FORMED = re.compile(rf"L[0-9a-f]{{14}}-[0-9a-f]{{6}}(-[0-9a-f]{{6}})?({FOR_RULING})?")


def output_id(suite: str, instrument: str, systems: str = "system", hashes: str = "output_hash") -> str:
    """SQL for an opaque id: a key, then a check of its text. The letter keeps it from being a number."""
    names = f"{sql.literal(suite)}, {sql.literal(instrument)}, {systems}, item_id"
    key, check = f"sha256(json_array({names}))", f"sha256(json_array({names}, {hashes}))"
    return f"'L' || left({key}, {KEY_LENGTH - 1}) || '-' || left({check}, 6)"


def label_id(output: str, form: str) -> str:
    """What a row of a sheet carries: the output's id, and the hash of the questions that it asks."""
    return f"{output}-{form}"


def parts(label_id: str) -> tuple[str, str]:
    """The output's id, and the form's hash if there is one."""
    return label_id[:_OUTPUT_LENGTH], label_id.removesuffix(FOR_RULING)[_OUTPUT_LENGTH + 1 :]


def in_order(rater: str, tasks: Iterable[Sequence[Task]]) -> list[Task]:
    """One of the ways to show each task, in this rater's own order. Another export gives them the same of both."""

    def place(task: Task, purpose: str = "") -> bytes:
        return hashlib.sha256(f"{purpose}{task.label_id}{same_person(rater)}".encode()).digest()

    return sorted((min(ways, key=lambda way: place(way, "side")) for ways in tasks), key=place)
