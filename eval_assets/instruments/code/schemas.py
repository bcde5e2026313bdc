"""Checking replies against a JSON Schema."""

import json
from pathlib import Path

import numpy as np

from eval_assets import sql
from eval_assets.errors import InputError
from eval_assets.instruments.code.built_in import IS_JSON, WHY_NOT_JSON
from eval_assets.instruments.code.patterns import LINEAR_ONLY

ROWS_AT_A_TIME = 20_000
LONGEST_REASON = 200


class Schema:
    def __init__(self, path: Path, shown: str) -> None:
        import jsonschema_rs

        try:
            schema = json.loads(path.read_bytes())
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{shown} is not valid JSON ({error}). Write the schema as plain JSON, in UTF-8."
            ) from None
        if not isinstance(schema, dict | bool):
            raise InputError(f'{shown} is not a JSON Schema. Write an object, such as {{"type": "object"}}.')
        try:
            # This engine for patterns never backtracks.
            self._validator = jsonschema_rs.validator_for(
                schema, pattern_options=jsonschema_rs.RegexOptions(), offline=True, validate_formats=True
            )
        except ValueError as error:
            why = str(error).partition("\n")[0]
            advice = LINEAR_ONLY if '"regex"' in why else "Correct it. A $ref may only point inside this file."
            raise InputError(f"{shown} cannot be used as a JSON Schema: {why}. {advice}") from None

    def verdicts(self, con: sql.Connection, rows: str) -> str:
        """A query for the `score`, `cause` and `rationale` of each of `rows`."""
        replies = sql.keep(con, f"SELECT system, item_id, output_hash, text, {IS_JSON} AS is_json FROM {rows}")
        faults: dict[int, str] = {}
        found = con.execute(f"SELECT rowid, text FROM {replies} WHERE is_json")
        while batch := found.fetchmany(ROWS_AT_A_TIME):
            faults |= {place: fault for place, text in batch if (fault := self._fault(text))}
        misfits = sql.table_name()
        con.register(misfits, {"place": np.fromiter(faults, np.int64), "fault": np.array([*faults.values()], object)})
        return f"""SELECT system, item_id, output_hash, (is_json AND fault IS NULL)::INT AS score, NULL AS cause,
                          CASE WHEN is_json THEN fault::VARCHAR ELSE {WHY_NOT_JSON} END AS rationale
                   FROM {replies} replies LEFT JOIN {misfits} ON replies.rowid = place"""

    def _fault(self, text: str) -> str | None:
        try:
            reply = json.loads(text)
            if self._validator.is_valid(reply):
                return None
            error = next(self._validator.iter_errors(reply))
        except (ValueError, RecursionError):
            return "Is nested too deeply, or has too large a number, to fit the schema."
        message = error.message
        if len(message) > LONGEST_REASON:
            message = f"{message[: LONGEST_REASON // 2]}…{message[-LONGEST_REASON // 2 :]}"
        place = "/".join(map(str, error.instance_path))[:LONGEST_REASON]
        return f"Does not fit the schema{f' at {place}' if place else ''}: {message}."
