"""Paired or independent: decided from which items two systems share, before any score is looked at."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from eval_assets import sql
from eval_assets.results import IfAny
from eval_assets.scoring.finding import Difference, Finding
from eval_assets.stats.interval import MIN_ITEMS
from eval_assets.suite import Contrast
from eval_assets.suite.roles import absence

PAIRED_SHARE = 0.95
INDEPENDENT_SHARE = 0.05
Key = Literal["item_hash", "item_id"]
Keys = NDArray[np.uint64]


@dataclass(frozen=True)
class Overlap:
    shared: int
    only_a: int
    only_b: int

    @classmethod
    def of(cls, a: Keys, b: Keys) -> "Overlap":
        shared = len(np.intersect1d(a, b, assume_unique=True))
        return cls(shared, len(a) - shared, len(b) - shared)

    @property
    def says(self) -> str:
        if self.shared >= PAIRED_SHARE * (self.shared + self.only_a + self.only_b) - 1e-9:
            return "paired"
        if self.shared <= INDEPENDENT_SHARE * (self.shared + min(self.only_a, self.only_b)) + 1e-9:
            return "independent"
        return "partly shared"

    @property
    def is_strict_subset(self) -> bool:
        return (self.only_a == 0) != (self.only_b == 0)


@dataclass(frozen=True)
class Design:
    a: str
    b: str
    reason: str
    design: str | None = None
    """None when blocked."""
    basis: str | None = None
    content_says: str | None = None
    shared: int = 0
    only_a: int = 0
    only_b: int = 0
    key: Key = "item_hash"
    not_compared: IfAny[int] = 0
    """The items that only one of the two has, since they were added after the last release."""

    def applied(self, finding: Finding) -> Difference:
        return Difference(
            **finding.core(),
            design=self.design,
            basis=self.basis,
            content_says=self.content_says,
            design_reason=self.reason,
            not_compared=self.not_compared,
        )

    def since_release(self, baseline: str) -> "Design":
        """Where both have all the items that `baseline` was promoted with, those that only one has are just newer."""
        newer = self.only_a + self.only_b
        reason = (
            f"{self.a} and {self.b} are paired on {self.shared:,} items, which include all those of the release "
            f"{baseline}. The test set has grown since, and {newer:,} newer items are not compared."
        )
        basis = "content" if self.key == "item_hash" else "declared"
        return replace(self, design="paired", basis=basis, reason=reason, not_compared=newer)


@dataclass(frozen=True)
class ItemSet:
    """What one system was asked. Each array has the distinct values of a key, as sorted numbers."""

    items: Keys
    inputs: Keys
    ids: Keys
    has_content: bool
    has_input: bool
    """These two hold where nearly all of its outputs have that."""
    has_context: bool

    @classmethod
    def read(cls, con: sql.Connection, outputs: str) -> "ItemSet":
        """`outputs` has the rows of that system alone."""
        # The bundle of an earlier release has no `asked_hash`.
        found = con.execute(
            f"""SELECT hash(item_hash) AS items, hash(coalesce(asked_hash, input_hash)) AS inputs, hash(item_id) AS ids,
                       has_content, input_hash IS NOT NULL AS has_input, context IS NOT NULL AS has_context
                FROM {outputs}"""
        ).fetchnumpy()
        items, inputs, ids, content, has_input, context = map(np.asarray, found.values())
        most = PAIRED_SHARE * len(ids) - 1e-9
        return cls(
            items=_distinct(items),
            inputs=_distinct(inputs[has_input]),
            ids=_distinct(ids),
            has_content=bool(content.sum() >= most),
            has_input=bool(has_input.sum() >= most),
            has_context=bool(context.any()),
        )


def _distinct(keys: Keys) -> Keys:
    # `np.unique` would build a hash table first, which takes ten times as long as sorting.
    ordered = np.sort(keys)
    return np.delete(ordered, np.flatnonzero(ordered[1:] == ordered[:-1]))


@dataclass(frozen=True)
class Designer:
    """Decides the design of any pair of systems."""

    items_of: Callable[[str], ItemSet]
    identity_declared: bool

    def decide(self, a: str, b: str, asked: Contrast, *, derived: bool = False) -> Design:
        """With `derived`, b's outputs were made from some of a's, and pair with those."""
        choose = _choose_derived if derived else _choose
        if absent := [system for system in (a, b) if not len(self.items_of(system).ids)]:
            return Design(a, b, absence(absent[0]))
        if a == b:
            return Design(a, b, f"Both sides are {a}. Add a newer system, or name another with `run --candidate`.")
        ours, theirs = self.items_of(a), self.items_of(b)
        if not (ours.has_content and theirs.has_content):
            return self._by_id(a, b, asked, choose)
        by_input = overlap = Overlap.of(ours.items, theirs.items)
        has_context = ours.has_context or theirs.has_context
        if not self.identity_declared and ours.has_input and theirs.has_input and has_context:
            by_input = Overlap.of(ours.inputs, theirs.inputs)
        found = _counted(a, b, overlap, "items")
        if derived:
            return choose(found, overlap, asked, "content")
        if by_input.says != overlap.says and (asked.design != "independent" or by_input.is_strict_subset):
            return replace(
                found,
                reason=f"{a} and {b} share {by_input.shared} inputs, but {overlap.shared} items once context counts. "
                "Declare `identity: [input]` if the same question is the same item, or `identity: [input, context]`.",
            )
        found = replace(
            found, content_says=overlap.says if by_input.says == overlap.says else f"{by_input.says} by input"
        )
        return _choose(found, overlap, asked, "content")

    def _by_id(self, a: str, b: str, asked: Contrast, choose: Callable[..., Design]) -> Design:
        if asked.design is None:
            return Design(
                a,
                b,
                f"The outputs have no input or context to show whether {a} and {b} saw the same items. "
                "Add an input column, or declare `design:`; with `paired`, items pair by id.",
            )
        if asked.design == "independent":
            return Design(a, b, "Declared independent; there is no content to check.", "independent", "declared")
        ours, theirs = self.items_of(a), self.items_of(b)
        if any(len(side.ids) > len(side.items) for side in (ours, theirs)):
            reason = (
                f"Pairing {a} and {b} by id would count repeats of one input as items. Give every output its input."
            )
            return Design(a, b, reason)
        overlap = Overlap.of(ours.ids, theirs.ids)
        found = replace(_counted(a, b, overlap, "ids"), key="item_id")
        return choose(found, overlap, asked, "declared")


def _counted(a: str, b: str, overlap: Overlap, what: str) -> Design:
    counts = (
        f"{a} and {b} share {overlap.shared} {what}; {overlap.only_a} are only in {a} and {overlap.only_b} only in {b}."
    )
    if not overlap.only_a and not overlap.only_b:
        counts = f"{a} and {b} have the same {overlap.shared} {what}."
    return Design(a, b, counts, shared=overlap.shared, only_a=overlap.only_a, only_b=overlap.only_b)


def _choose_derived(found: Design, overlap: Overlap, asked: Contrast, basis: str) -> Design:
    # Only some originals need be rewritten, but each rewrite needs its original.
    if replace(overlap, only_a=0).says == "paired" or (asked.missing == "drop" and overlap.shared):
        reason = f"{found.reason} The items that were rewritten are used."
        return replace(found, design="paired", basis=basis, reason=reason)
    return replace(found, reason=f"{found.reason} Each rewrite must have its original's input and context.")


def _choose(found: Design, overlap: Overlap, asked: Contrast, basis: str) -> Design:
    def decided(design: str, basis: str, why: str = "") -> Design:
        return replace(found, design=design, basis=basis, reason=f"{found.reason} {why}".strip())

    def blocked(why: str) -> Design:
        return replace(found, reason=f"{found.reason} {why}")

    # Items that one system alone lacks may be its worst, so nothing here offers to treat the sets as unrelated.
    short = found.a if overlap.only_a == 0 else found.b
    restore = f"Restore the items that {short} lacks, or set `missing: drop` to pair the shared ones."
    if overlap.shared < MIN_ITEMS:
        restore = f"Run both on the same items: an interval needs at least {MIN_ITEMS} that they share."
    if asked.design in ("independent", "overlapping") and overlap.is_strict_subset:
        return blocked(f"One set is part of the other, so the declared design cannot hold: remove it. {restore}")
    if asked.design == "independent" or (asked.design == "overlapping" and overlap.only_a):
        return decided(asked.design, "declared", f"Declared {asked.design}.")
    if overlap.says == "paired":
        return decided("paired", basis)
    if overlap.says == "independent":
        if asked.design == "paired":
            return blocked("They are declared paired, but the items differ. Check the files, or remove `design:`.")
        return decided("independent", basis)
    if asked.missing == "drop":
        return decided("paired", basis, "The unshared ones are dropped, as declared.")
    if overlap.is_strict_subset or overlap.shared + min(overlap.only_a, overlap.only_b) < MIN_ITEMS:
        return blocked(restore)
    return blocked("Set `missing: drop` to pair the shared items, or `design: overlapping` to use them all.")
