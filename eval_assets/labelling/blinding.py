"""Ids and orders that tell a rater nothing. Both come from hashes, so no key file has to survive."""

import hashlib
import re

from eval_assets import sql

KEY_LENGTH = 15
_OUTPUT_LENGTH = 22
WELL_FORMED = re.compile(r"L[0-9a-f]{14}-[0-9a-f]{6}(-[0-9a-f]{6})?")


def output_id(suite: str, instrument: str) -> str:
    """SQL for an output's opaque id: a key, then a check of its text. The letter keeps it from being a number."""
    names = f"{sql.literal(suite)}, {sql.literal(instrument)}, system, item_id"
    key, check = f"sha256(json_array({names}))", f"sha256(json_array({names}, output_hash))"
    return f"'L' || left({key}, {KEY_LENGTH - 1}) || '-' || left({check}, 6)"


def label_id(output: str, form: str) -> str:
    """What a row of a sheet carries: the output's id, and the hash of the questions that it asks."""
    return f"{output}-{form}"


def parts(label_id: str) -> tuple[str, str]:
    """The output's id, and the form's hash if there is one."""
    return label_id[:_OUTPUT_LENGTH], label_id[_OUTPUT_LENGTH + 1 :]


def place_in_order(rater: str, label_id: str) -> bytes:
    return hashlib.sha256(f"{label_id}{rater}".encode()).digest()
