"""All that a page is made from, with nothing in it that is private to this machine."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from eval_assets.engine import Inputs
from eval_assets.report.sharing import written_settings
from eval_assets.stages.items import OTHER_ITEMS
from eval_assets.stages.ladder import LADDER
from eval_assets.store import Record
from eval_assets.suite import SuiteConfig

FLIPS_PER_STEP, FLIPS_IN_ALL = 50, 160
PROMPTS_SHOWN = 5
LONGEST_TEXT = 1500


@dataclass(frozen=True)
class Document:
    suite: str
    config: SuiteConfig
    summary: Mapping[str, Any]
    inputs: Inputs
    """The assets that are current."""
    made_at: str
    made_by: str
    """The version of eval-assets."""
    fingerprint: str = ""
    """That of the bundle, which only a released page has."""

    @property
    def records(self) -> Mapping[str, Record]:
        return self.inputs.records

    @cached_property
    def settings(self) -> dict[str, Any]:
        return written_settings(self.config)

    @cached_property
    def _items(self) -> list[Record]:
        return [record for name, record in self.records.items() if name.startswith("items/") or name == OTHER_ITEMS]

    @cached_property
    def coverage(self) -> list[dict[str, Any]]:
        return [
            {"system": system, "instrument": instrument, **row}
            for record in self._items
            for system, instruments in record.result["coverage"].items()
            for instrument, row in instruments.items()
        ]

    @property
    def gaps(self) -> list[dict[str, Any]]:
        return [row for row in self.coverage if row["scored"] < row["outputs"] or row["unfinished_ratings"]]

    def signature(self, asset: str) -> str:
        """How an asset's rows or numbers were made."""
        record = self.records[asset]
        facts = sorted(set(_methods(record.result)))
        if "ratings" in record.tables:
            facts += [f"round {record.result['round']}"] if record.result.get("round") else []
            facts += [f"prompt {version}" for version in self._prompt_versions(asset)]
        return ", ".join(facts)

    def _prompt_versions(self, asset: str) -> list[str]:
        query = f"""SELECT DISTINCT prompt_version FROM {self.inputs.table("ratings", asset)}
                    WHERE prompt_version IS NOT NULL ORDER BY 1 LIMIT {PROMPTS_SHOWN}"""
        return [row["prompt_version"] for row in self.inputs.rows(query)]

    @cached_property
    def flips(self) -> dict[tuple[str, str], dict[str, Any]]:
        """By step, the `total` of flipped outputs and the `rows` of the largest, from both directions alike."""
        if not self.config.ladder or LADDER not in self.records:
            return {}
        texts = ", ".join(
            f"CASE WHEN length({c}) > {LONGEST_TEXT} THEN left({c}, {LONGEST_TEXT}) || ' […]' ELSE {c} END AS {c}"
            for c in ("input", "output", "from_rationale", "to_rationale")
        )
        flips = self.inputs.table("flips")
        shown = min(FLIPS_PER_STEP, FLIPS_IN_ALL // (len(self.config.ladder.rungs) - 1))
        steps: dict[tuple[str, str], dict[str, Any]] = {}
        for row in self.inputs.rows(
            f"""WITH ranked AS (
                    SELECT "from", "to", item_id, count(*) OVER (PARTITION BY "from", "to") AS total,
                           row_number() OVER (PARTITION BY "from", "to", direction
                                              ORDER BY abs(from_score - to_score) DESC, item_id) AS place, direction
                    FROM {flips}),
                chosen AS (
                    SELECT * EXCLUDE (direction) FROM ranked
                    QUALIFY row_number() OVER (PARTITION BY "from", "to" ORDER BY place, direction) <= {shown})
                SELECT "from", "to", item_id, total, direction, from_score, to_score, {texts}
                FROM chosen JOIN {flips} USING ("from", "to", item_id) ORDER BY direction, place"""
        ):
            steps.setdefault((row["from"], row["to"]), {"total": row["total"], "rows": []})["rows"].append(row)
        return steps


def _methods(result: Any) -> Iterator[str]:
    if isinstance(result, dict) and "estimate" in result and isinstance(result.get("method"), str):
        yield result["method"]
    if isinstance(result, dict | list):
        for part in result.values() if isinstance(result, dict) else result:
            yield from _methods(part)
