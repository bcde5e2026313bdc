"""The stage that sums up one instrument's votes: its habits, its agreement with people, and its ranking."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from eval_assets import sql
from eval_assets.analyses.measures import Estimating, Measure, Topic
from eval_assets.analyses.preferences.ballots import Ballots
from eval_assets.analyses.preferences.ranking import RANKING, Place, Ranking, rank
from eval_assets.dataset.frozen import OUTPUTS
from eval_assets.dataset.ratings import Rated, ratings_asset
from eval_assets.dataset.votes import VOTES
from eval_assets.display.units import SHARE
from eval_assets.engine import CheckSpec, Inputs, Product
from eval_assets.results import IfAny, as_row
from eval_assets.scoring.finding import FINDING_COLUMNS, Finding, as_finding, blocked
from eval_assets.stats.preferences import vote_share
from eval_assets.store.tables import TableSpec, texts
from eval_assets.suite import Scale

RATE = Scale(0, 1, pass_fail=True)
SHARES = TableSpec("preferences", texts("instrument", "measure", "against") | FINDING_COLUMNS)
FAIR_TO_PLACES = CheckSpec("fair_to_places", "The order in which two outputs were shown does not decide the votes.")
LABELS = {"first_wins": "First shown wins", "consistency": "Same in both orders", "longer_wins": "Longer wins"}


@dataclass(frozen=True)
class Preferred:
    first_wins: Finding
    """The share of the decided votes that the output shown first won."""
    consistency: Finding
    """How often a rater gave the same answer in both orders."""
    longer_wins: Finding
    """The share that the longer output won, of the decided votes between two lengths."""
    ranking: list[Place]
    items: int = 0
    """How many independent items, or clusters, have votes."""
    against: IfAny[dict[str, Finding]] = field(default_factory=dict)
    """For a judge, by instrument of people: how often its vote is that of a person on the same pair."""
    position_bias: IfAny[str | None] = None
    """How the order of the two outputs taints the votes, if it does."""

    def habits(self) -> dict[str, Finding]:
        return {name: getattr(self, name) for name in LABELS}

    def shares(self) -> dict[str, Finding]:
        """By label."""
        agreeing = {f"Agrees with {people}": finding for people, finding in self.against.items()}
        return {LABELS[name]: finding for name, finding in self.habits().items()} | agreeing


@dataclass(frozen=True)
class Tallying(Estimating[Preferred]):
    name: str
    people: list[str]

    def compute(self, inputs: Inputs) -> Product[Preferred]:
        asset = ratings_asset(self.scoring, self.name)
        votes, invalid = inputs.table(VOTES, asset), inputs.result(asset, Rated).invalid
        if sql.scalar(inputs.con, f"SELECT count(winner) FROM {votes}"):
            result = self._tally(Ballots(inputs.con, votes, inputs.table(OUTPUTS)), inputs)
        else:
            result = self.not_current(invalid or f"{self.name} has no votes that count.")
        shares = [as_row(found, instrument=self.name, measure=name) for name, found in result.habits().items()]
        for people, found in result.against.items():
            shares.append(as_row(found, instrument=self.name, measure="agreement", against=people))
        places = [as_row(place, instrument=self.name) for place in result.ranking]
        check = FAIR_TO_PLACES.outcome(not result.position_bias, result.position_bias or "Neither place is favoured.")
        return Product(result, {SHARES: shares, RANKING: places}, [check])

    def _tally(self, ballots: Ballots, inputs: Inputs) -> Preferred:
        def share(query: str, otherwise: str) -> Finding:
            values, units = ballots.values(query)
            if np.isnan(values).all():
                return blocked(otherwise)
            found = vote_share(values, units, confidence=self.scoring.confidence)
            return as_finding(found, targeted=self.scoring.sampling(self.name) == "targeted")

        ranking = rank(ballots, self.scoring.confidence, targeted=self.scoring.sampling(self.name) == "targeted")
        theirs = {people: inputs.table(VOTES, ratings_asset(self.scoring, people)) for people in self.people}
        result = Preferred(
            share(ballots.first_wins(), "Every vote is a tie."),
            share(ballots.consistency(), "No rater saw a pair in both orders."),
            share(ballots.longer_wins(), "No vote was decided between outputs of different lengths."),
            ranking.places,
            ranking.items,
            {name: share(ballots.agreement(votes), "They share no pair.") for name, votes in theirs.items()},
        )
        return replace(result, position_bias=_position_bias(self.name, result.first_wins, ranking))

    def not_current(self, reason: str) -> Preferred:
        return Preferred(blocked(reason), blocked(reason), blocked(reason), [])

    def topics(self, result: Preferred) -> Iterator[Topic]:
        shares = [Measure(label, finding, RATE) for label, finding in result.shares().items()]
        yield Topic(f"preferences/{self.name}", f"The votes of {self.name}", shares, (), [self.name, *self.people])
        ratings = [
            Measure(place.system, place.finding(result.items, self.scoring.confidence)) for place in result.ranking
        ]
        yield Topic(f"ranking/{self.name}", f"The ratings by {self.name}, in Elo points", ratings, (), [self.name])


def _position_bias(name: str, first_wins: Finding, ranking: Ranking) -> str | None:
    if first_wins.estimate is None:
        return None
    place, share = ("first", first_wins.estimate) if first_wins.estimate > 0.5 else ("second", 1 - first_wins.estimate)
    is_clear = first_wins.ok and not first_wins.numbers[1] <= 0.5 <= first_wins.numbers[2]
    if is_clear and share == 1:
        return f"{name} always picks the output that is shown {place}, so its votes say nothing about the systems."
    wins = f"the output shown {place} wins {SHARE.number(share)} of the decided votes"
    if ranking.leans:
        return (
            f"Under {name}, some systems were shown first far more often than others, and {wins}. That may be the "
            "place's doing or the systems'. Ask in both orders, or draw the order at random."
        )
    return f"{name} favours one place: {wins}, which pulls every difference towards 0." if is_clear else None
