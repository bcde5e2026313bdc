"""A pair's items in words, the same on the page, in summary.md and in the terminal."""

from dataclasses import dataclass

from eval_assets.analyses.changes.counting import Changed
from eval_assets.analyses.changes.pairing import Pairing, Status
from eval_assets.analyses.changes.reading import PairedItem, Side
from eval_assets.display import phrases
from eval_assets.display.reasons import in_words
from eval_assets.display.units import count, score_text
from eval_assets.suite import Scoring

_APART = {
    Status.MISSING: "with a missing score",
    Status.NOT_COMPARED: "that only one of them has",
    Status.NOT_RATED: "outside the rated sample, or marked n/a",
}


def tally(changed: Changed) -> str:
    return f"{changed.worse:,} worse, {changed.better:,} better, {changed.same:,} same"


def apart(changed: Changed) -> dict[Status, str]:
    """The kinds of item that are in none of the three counts."""
    return {s: f"{count(changed.count(s), 'item')} {words}" for s, words in _APART.items() if changed.count(s)}


@dataclass(frozen=True)
class Wording:
    config: Scoring
    pair: Pairing | Changed

    def says(self, changed: Changed) -> str:
        graded = phrases.graded(self.config, changed.instrument, changed.criterion)
        said = (
            f"{changed.a} is worse than {changed.b} on {count(changed.count(Status.WORSE), 'item')}, "
            f"better on {changed.better:,} and the same on {changed.same:,}{graded}."
        )
        if held := sum(changed.held_out.values()):
            said += f" The audit holds out {held:,} of the items, and those are counted but not listed."
        return f"{said} Not compared: {'; '.join(others.values())}." if (others := apart(changed)) else said

    def score(self, side: Side | None) -> str:
        if side is None or side.score is None:
            return f"no score ({side.cause})" if side else "no output"
        written = self.number(side.score, self.pair.criterion)
        if scored := sum(repeat.score is not None for repeat in side.repeats):
            return f"{written} over {'' if scored == len(side.repeats) else f'{scored} of '}{len(side.repeats)} repeats"
        return written

    def number(self, score: float | None, criterion: str | None) -> str:
        return score_text(score, phrases.scale_of(self.config, self.pair.instrument, criterion))

    @property
    def has_arrows(self) -> bool:
        """Votes have no before and after."""
        return self.pair.instrument not in self.config.voters()

    @property
    def legend(self) -> str:
        """How to read each item's `change`."""
        if self.has_arrows:
            return f"Each arrow goes from {self.pair.b} to {self.pair.a}."
        return f"Each item says how {self.pair.a} did in the votes against {self.pair.b}."

    def change(self, item: PairedItem) -> str:
        """From b to a, since b is what a is held against."""
        if not self.has_arrows:
            return f"{self.pair.a}: {self.score(item.a)}"
        return f"{self.score(item.b)} → {self.score(item.a)}"

    def moves(self, item: PairedItem) -> list[str]:
        """None where the one criterion would only repeat the score."""
        if self.pair.criterion or len(self.config.grading(self.pair.instrument).criteria) == 1:
            return []
        return [
            f"{m.criterion}: {self.number(m.b, m.criterion)} → {self.number(m.a, m.criterion)}" for m in item.criteria
        ]

    def reasons(self, item: PairedItem, side: Side) -> list[tuple[str, str | None]]:
        """Those on the criteria that moved come first."""
        order = {move.criterion: place for place, move in enumerate(item.criteria)}
        reasons = sorted(side.reasons, key=lambda reason: order.get(reason.criterion, len(order)))
        return in_words(self.config, self.pair.instrument, reasons)
