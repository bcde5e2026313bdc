"""The systems in the order of their ratings, with the reason for whatever one of them lacks."""

import math
from dataclasses import dataclass

from eval_assets.analyses.preferences.ballots import Ballots
from eval_assets.results import IfKnown
from eval_assets.scoring.finding import Finding, blocked
from eval_assets.stats.ratings import Standing, ratings_from_votes
from eval_assets.store.tables import TableSpec, counts, numbers, texts

RANKING = TableSpec(
    "preference_ranking",
    texts("instrument", "system")
    | numbers("rating", "low", "high")
    | counts("best_rank", "worst_rank")
    | texts("reason"),
    preview="system, rating, low, high, best_rank, worst_rank",
)
# The last digits of a fit depend on the machine.
DIGITS = 6
_UNRATED = {
    Standing.NEVER_LOST: "It never lost or tied, so no rating is high enough to fit its votes.",
    Standing.NEVER_WON: "It never won or tied, so no rating is low enough to fit its votes.",
    Standing.ABOVE: "It is in a group that never lost to the rated systems, so no rating is high enough.",
    Standing.BELOW: "It is in a group that never beat the rated systems, so no rating is low enough.",
    Standing.APART: "No chain of wins and losses connects it with the rated systems. Add votes against them.",
}
_FEW = "The votes that place it are on too few items for an interval."
_CONFOUNDED = "The order in which the systems were shown may explain it, so it separates no ranks."
_TARGETED = "It rests on a targeted sample, and describes those pairs only."


@dataclass(frozen=True)
class Place:
    system: str
    rating: float | None
    """In Elo points: 400 more stands for tenfold odds. The rated systems' mean is 0."""
    low: float | None
    high: float | None
    best_rank: int
    worst_rank: int
    reason: IfKnown[str] = None
    """Why it has no rating or no bounds, or why they must be read with care."""

    @property
    def ranks(self) -> str:
        return f"rank {' to '.join(map(str, dict.fromkeys((self.best_rank, self.worst_rank))))}"

    def finding(self, items: int, confidence: float) -> Finding:
        if self.low is None:
            return blocked(str(self.reason), self.rating)
        return Finding(
            estimate=self.rating, low=self.low, high=self.high, n=items, confidence=confidence, method="jackknife"
        )


@dataclass(frozen=True)
class Ranking:
    places: list[Place]
    """The best first."""
    items: int
    leans: bool


def rank(ballots: Ballots, confidence: float, *, targeted: bool) -> Ranking:
    found = ratings_from_votes(*ballots.games(), confidence=confidence)
    shortfall = found.shortfall and f"{found.shortfall[0].upper()}{found.shortfall[1:]}."

    def place(index: int) -> Place:
        values = (float(column[index]) for column in (found.rating, found.low, found.high))
        rating, low, high = (None if math.isnan(value) else round(value, DIGITS) + 0.0 for value in values)
        doubt = _CONFOUNDED if found.confounded else _TARGETED if targeted else None
        reason = _UNRATED.get(Standing(found.standing[index])) or shortfall or (_FEW if low is None else doubt)
        ranks = int(found.best_rank[index]), int(found.worst_rank[index])
        return Place(ballots.systems[index], rating, low, high, *ranks, reason)

    places = {index: place(index) for index in range(len(ballots.systems))}
    order = sorted(places, key=lambda index: (found.standing[index], -(places[index].rating or 0)))
    return Ranking([places[index] for index in order], found.items, found.leans)
