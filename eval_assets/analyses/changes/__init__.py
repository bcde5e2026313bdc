"""Changes: the items of each paired comparison on which a did worse or better than b."""

from collections.abc import Iterator
from dataclasses import dataclass

from eval_assets.analyses.analysis import Analysis, Findings
from eval_assets.analyses.changes import wording
from eval_assets.analyses.changes.counting import CHANGES_ASSET, PAIRINGS, VOTE_ITEMS, Changed, Counted, Counting
from eval_assets.analyses.changes.diffing import first_items
from eval_assets.analyses.changes.pairing import Status
from eval_assets.analyses.changes.reading import PairedItem
from eval_assets.analyses.changes.wording import Wording
from eval_assets.analyses.comparison import COMPARISONS, ComparisonGate
from eval_assets.analyses.contests import sides_needs
from eval_assets.analyses.lists import TwoSystems
from eval_assets.dataset.holdout import holdout_needs
from eval_assets.display.pieces import Line, Listing, Remark, Section
from eval_assets.display.texts import excerpt
from eval_assets.engine import Inputs, Need, Node
from eval_assets.suite import Suite

# Fetching texts is slow beside counting, so only the comparisons that matter most show their items.
COMPARISONS_ON_PAGE, ITEMS_ON_PAGE = 3, {Status.WORSE: 20, Status.MISSING: 5, Status.NOT_COMPARED: 5}
COMPARISONS_IN_SUMMARY, ITEMS_IN_SUMMARY = 2, 5


@dataclass(frozen=True)
class Shown:
    """One comparison's part of the page."""

    name: str
    changed: Changed
    words: Wording
    worse: list[PairedItem]
    apart: dict[Status, list[PairedItem]]


class Changes(Analysis[None, dict[str, Changed]]):
    key, title = "changes", "Items that changed, which `eval-assets diff` lists"
    tables, decides = (VOTE_ITEMS, PAIRINGS), False

    def nodes(self, suite: Suite) -> Iterator[Node]:
        config = suite.config
        if not (declared := COMPARISONS.declared(config)):
            return
        sides = (sides_needs(config, asked.instrument, asked.a, asked.b) for asked in declared.values())
        read = [*(f"design/{name}" for name in declared), *(need.asset for needs in sides for need in needs)]
        yield Node(
            CHANGES_ASSET,
            "For each comparison, the items on which a did worse or better than b, worst first.",
            Counting(config.about(asked.instrument for asked in declared.values()), declared),
            [*map(Need, dict.fromkeys(read)), *holdout_needs(config)],
        )

    def result(self, found: Findings) -> dict[str, Changed]:
        return found.result(CHANGES_ASSET, Counted).comparisons if COMPARISONS.declared(found.config) else {}

    def lines(self, found: Findings) -> Iterator[Line]:
        for name, changed in _listed(found).items():
            yield Line(name, wording.tally(changed), "; ".join(wording.apart(changed).values()))

    def sections(self, found: Findings, inputs: Inputs) -> Iterator[Section]:
        if listed := _listed(found):
            with_items = [name for name, changed in listed.items() if any(map(changed.count, ITEMS_ON_PAGE))]
            shown = [_shown(found, inputs, name, listed.pop(name)) for name in with_items[:COMPARISONS_ON_PAGE]]
            values = {"shown": shown, "others": listed.items(), "wording": wording}
            yield Section(self.key, "What got worse", "analyses/changes/section.html", values)

    def examples(self, found: Findings, inputs: Inputs) -> Iterator[Remark | Listing]:
        with_worse = [(name, changed) for name, changed in _listed(found).items() if changed.listed(Status.WORSE)]
        for name, changed in with_worse[:COMPARISONS_IN_SUMMARY]:
            words = Wording(found.config, changed)
            items = _shown(found, inputs, name, changed).worse[:ITEMS_IN_SUMMARY]
            yield Remark(f"What got worse in {name}, worst first.", words.says(changed))
            header = ["Item", "Input", f"Output of {changed.b}", f"Output of {changed.a}", "Score", "Why"]
            yield Listing(header, [_summary_row(words, item) for item in items])

    def lists(self, found: Findings) -> Iterator[TwoSystems]:
        for name, changed in _listed(found).items():
            yield TwoSystems(
                name=f"{self.key}/{name}",
                title=f"{name}: {wording.tally(changed)}",
                asset=CHANGES_ASSET,
                topics=[name],
                a=changed.a,
                b=changed.b,
                instrument=changed.instrument,
                criterion=changed.criterion,
                design=f"design/{name}",
            )


def _listed(found: Findings) -> dict[str, Changed]:
    """The paired comparisons that are current. Those that stop the release come first, then the other gated ones."""
    config, urgency = found.config, dict[str, int]()
    for gate in config.gates.values():
        if isinstance(gate, ComparisonGate):
            compared = found.of(COMPARISONS)[gate.comparison]
            status = gate.bounds(config).status(*compared.numbers[1:]) if compared.ok else "blocked"
            urgency[gate.comparison] = max(urgency.get(gate.comparison, 0), {"pass": 1, "fail": 3}.get(status, 2))
    listed = [(name, changed) for name, changed in found.of(CHANGES).items() if not changed.reason]
    return dict(sorted(listed, key=lambda entry: -urgency.get(entry[0], 0)))


def _shown(found: Findings, inputs: Inputs, name: str, changed: Changed) -> Shown:
    items = dict(found.once((Shown, name), lambda: first_items(found, inputs, name, ITEMS_ON_PAGE)))
    return Shown(name, changed, Wording(found.config, changed), items.pop(Status.WORSE), items)


def _summary_row(words: Wording, item: PairedItem) -> list[str]:
    assert item.a and item.b
    why = [*(f"{move}." for move in words.moves(item)), *(text or who for who, text in words.reasons(item, item.a)[:1])]
    texts = item.input or item.context, item.b.output, item.a.output
    return [item.item_id, *map(excerpt, texts), words.change(item), excerpt(" ".join(why))]


CHANGES = Changes()
