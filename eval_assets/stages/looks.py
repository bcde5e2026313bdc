"""Looks: each time that a gate's items grow after it was inconclusive, it gets a stricter interval.

A look happens when the number is computed, whether or not the run gets as far as its gates. So the stage that computes
the number keeps the record, in locks/looks.*.json, and adds the stricter bounds to its result.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

from pydantic import BaseModel

from eval_assets import sql, stats
from eval_assets.engine import Inputs, Node, Product, settings
from eval_assets.scoring.measure import Finding
from eval_assets.stages.claims import Claim, claims
from eval_assets.store.ledger import Ledger
from eval_assets.suite import Suite

LOOKS = "looks"
WITNESSES = 16
Witnesses = dict[str, dict[str, str]]


class Look(BaseModel):
    """An interval that left a gate inconclusive."""

    items: int
    low: float
    high: float
    outputs: Witnesses = {}
    """By system, a few item ids with their output's hash. Once most of those differ, it is a new candidate."""


class Looks(BaseModel):
    inconclusive: list[Look] = []


def _ledger(suite: Suite, claim: Claim) -> Ledger[Looks]:
    return Ledger(suite, f"{LOOKS}/{claim.measure}", Looks)


def with_looks(suite: Suite, node: Node, at_confidence: Callable[[float], Node]) -> Node:
    """`at_confidence` gives the same stage at another confidence."""
    gates = claims(suite.config)
    if not (measures := {claim.measure: claim for claim in gates.values() if claim.asset == node.name}):
        return node
    # Two assets may hold the same number. They then write the same record, and neither outdates the other.
    watched = {name: measures[c.measure].bounded_like(c) for name, c in gates.items() if c.measure in measures}
    locks = [_ledger(suite, claim).path for claim in measures.values()]
    return replace(
        node,
        compute=partial(_compute, suite, node, at_confidence, watched),
        config=node.config | settings(gates={name: [c.measure, c.thresholds] for name, c in watched.items()}),
        sources=lambda: [*node.sources(), *locks],
        rewrites=[*node.rewrites, *locks],
    )


def _compute(
    suite: Suite, node: Node, at_confidence: Callable[[float], Node], watched: Mapping[str, Claim], inputs: Inputs
) -> Product:
    @cache
    def stricter(look: int) -> dict[str, Any]:
        with inputs.con.cursor() as con:
            confidence = stats.look_confidence(suite.config.confidence, look)
            return at_confidence(confidence).compute(replace(inputs, con=con)).result

    product, later = node.compute(inputs), {}
    for name, claim in watched.items():
        if (finding := claim.finding(product.result))["status"] != "ok":
            continue
        ledger, size = _ledger(suite, claim), _size(finding)
        record = ledger.read() or Looks()
        sizes = {
            look.items
            for look in record.inconclusive
            if claim.status(look.low, look.high) == "inconclusive" and _is_same_candidate(look, inputs)
        }
        if (look := 1 + sum(earlier < size for earlier in sizes)) > 1:
            finding = claim.finding(stricter(look))
            later[name] = finding | {"look": look}
        if finding["status"] == "ok" and size not in sizes and claim.status(*_bounds(finding)) == "inconclusive":
            low, high = _bounds(finding)
            record.inconclusive.append(Look(items=size, low=low, high=high, outputs=_witnesses(claim, inputs)))
            ledger.write(record)
    return replace(product, result=product.result | {LOOKS: later}) if later else product


def _bounds(finding: Finding) -> tuple[float, float]:
    return finding["low"], finding["high"]


def _size(finding: Finding) -> int:
    """Supplying a missing score adds no item, since the bounds allowed for any score there."""
    return int(finding["n"] + (0 if finding.get("dropped") else finding["missing"]))


def _outputs(inputs: Inputs, system: str) -> str:
    return f"SELECT DISTINCT item_id, output_hash FROM {inputs.table('items')} WHERE system = {sql.literal(system)}"


def _witnesses(claim: Claim, inputs: Inputs) -> Witnesses:
    queries = {s: f"FROM ({_outputs(inputs, s)}) ORDER BY md5(item_id) LIMIT {WITNESSES}" for s in claim.systems}
    return {system: dict(inputs.con.execute(query).fetchall()) for system, query in queries.items()}


def _is_same_candidate(look: Look, inputs: Inputs) -> bool:
    for system, then in look.outputs.items():
        query = f"{_outputs(inputs, system)} AND list_contains({sql.literals(then)}, item_id)"
        replaced = [digest != then[item] for item, digest in inputs.con.execute(query).fetchall()]
        if 2 * sum(replaced) > len(replaced):
            return False
    return True
