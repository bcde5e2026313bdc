"""Paired or independent: decided from which items two systems share, before any score is looked at."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from eval_assets import sql
from eval_assets.results import IfAny
from eval_assets.scoring.finding import Difference, Finding
from eval_assets.stats.interval import MIN_ITEMS
from eval_assets.suite import Contrast
from eval_assets.suite.roles import absence

PAIRED_SHARE = 0.95
INDEPENDENT_SHARE = 0.05
Key = Literal["item_hash", "item_id"]
# The bundle of an earlier release has no `asked_hash`.
_INPUT = "coalesce(asked_hash, input_hash)"


@dataclass(frozen=True)
class Overlap:
    shared: int
    only_a: int
    only_b: int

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


class Designer:
    """Decides the design of any pair among the systems of `outputs`, from one pass over them."""

    def __init__(self, con: sql.Connection, outputs: str, *, identity_declared: bool) -> None:
        self._con, self._outputs, self._identity_declared = con, outputs, identity_declared
        self._patterns: dict[str, list[tuple[frozenset[str], int]]] = {}
        shares = con.execute(
            f"""SELECT system, avg(has_content::INT), avg((input_hash IS NOT NULL)::INT), count(context) > 0
                FROM {outputs} GROUP BY 1"""
        ).fetchall()
        self._systems = {system for system, *_ in shares}
        self._with_content = {system for system, content, *_ in shares if content >= PAIRED_SHARE}
        self._with_input = {system for system, _, inputs, _ in shares if inputs >= PAIRED_SHARE}
        self._with_context = {system for system, *_, context in shares if context}

    def _overlap(self, key: str, a: str, b: str) -> Overlap:
        if key not in self._patterns:
            found = self._con.execute(
                f"""SELECT systems, count(*) FROM (
                        SELECT list_sort(list(system)) AS systems
                        FROM (SELECT DISTINCT {key} AS key, system FROM {self._outputs} WHERE key IS NOT NULL)
                        GROUP BY key)
                    GROUP BY 1"""
            )
            self._patterns[key] = [(frozenset(systems), count) for systems, count in found.fetchall()]

        def count(in_a: bool, in_b: bool) -> int:
            return sum(n for systems, n in self._patterns[key] if (a in systems, b in systems) == (in_a, in_b))

        return Overlap(count(True, True), count(True, False), count(False, True))

    def decide(self, a: str, b: str, asked: Contrast, *, derived: bool = False) -> Design:
        """With `derived`, b's outputs were made from some of a's, and pair with those."""
        choose = _choose_derived if derived else _choose
        if absent := [system for system in (a, b) if system not in self._systems]:
            return Design(a, b, absence(absent[0]))
        if a == b:
            return Design(a, b, f"Both sides are {a}. Add a newer system, or name another with `run --candidate`.")
        if not {a, b} <= self._with_content:
            return self._by_id(a, b, asked, choose)
        overlap = self._overlap("item_hash", a, b)
        by_input = overlap
        if not self._identity_declared and {a, b} <= self._with_input and {a, b} & self._with_context:
            by_input = self._overlap(_INPUT, a, b)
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
        repeats = f"""SELECT count(*) > count(DISTINCT (system, item_hash)) FROM {self._outputs}
                      WHERE list_contains({sql.literals([a, b])}, system)"""
        if sql.scalar(self._con, repeats):
            reason = (
                f"Pairing {a} and {b} by id would count repeats of one input as items. Give every output its input."
            )
            return Design(a, b, reason)
        overlap = self._overlap("item_id", a, b)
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
