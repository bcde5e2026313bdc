"""Preferences: what each instrument's votes say about the systems, and about the voters."""

from collections.abc import Iterator

from eval_assets.analyses.analysis import Analysis, Findings
from eval_assets.analyses.preferences.measuring import FAIR_TO_PLACES, RATE, SHARES, Preferred, Tallying
from eval_assets.analyses.preferences.ranking import RANKING, Place
from eval_assets.dataset.frozen import FROZEN
from eval_assets.dataset.ratings import ratings_assets
from eval_assets.display.charts import Plot, Row
from eval_assets.display.figures import MOST_ROWS, Figure, row
from eval_assets.display.pieces import Line, Remark, Section
from eval_assets.display.units import SHARE, Units, count
from eval_assets.engine import Inputs, Need, Node
from eval_assets.scoring.finding import Finding
from eval_assets.suite import Suite

MOST_LINES = 10
POINTS = Units(1, signed=True)


class Preferences(Analysis[None, dict[str, Preferred]]):
    key, title = "preferences", "Preferences"
    tables, decides = (SHARES, RANKING), False

    def nodes(self, suite: Suite) -> Iterator[Node]:
        config = suite.config
        humans = [name for name in config.voters() if config.kind(name) == "human"]
        for name in config.voters():
            people = [] if name in humans else humans
            yield Node(
                f"{self.key}/{name}",
                f"Preferences: the ranking by the votes of {name}, and how place and length sway them.",
                Tallying(config.about([name, *people]), name, people),
                [Need(FROZEN), *map(Need, ratings_assets(config, [name, *people]))],
                checks=[FAIR_TO_PLACES],
            )

    def result(self, found: Findings) -> dict[str, Preferred]:
        return {name: found.result(f"{self.key}/{name}", Preferred) for name in found.config.voters()}

    def lines(self, found: Findings) -> Iterator[Line]:
        for name, preferred in found.of(self).items():
            if not preferred.ranking:
                yield Line.of(name, preferred.first_wins)
            for label, share in _known_shares(preferred).items():
                yield Line.of(f"{name}, {label[0].lower()}{label[1:]}", share)
            if preferred.position_bias:
                yield Line(name, "position bias", preferred.position_bias)
            for place in preferred.ranking[:MOST_LINES]:
                rating = "no rating" if place.rating is None else f"{place.rating:+.1f}"
                bounds = "" if place.low is None else f" [{place.low:+.1f}, {place.high:+.1f}]"
                detail = ". ".join(filter(None, [place.ranks, _own_reason(preferred, place)]))
                yield Line(f"{name} rates {place.system}", rating + bounds, detail)
            if more := preferred.ranking[MOST_LINES:]:
                yield Line(f"and {len(more)} more", "", "in the report and in --json")
            if reason := _common_reason(preferred):
                yield Line(f"{name}, each rating", "", reason)

    def headlines(self, found: Findings) -> Iterator[Remark]:
        for name, preferred in found.of(self).items():
            if len(preferred.ranking) > 2:
                yield _leader(name, preferred)

    def remarks(self, found: Findings) -> Iterator[Remark]:
        for name, preferred in found.of(self).items():
            if preferred.position_bias:
                yield Remark(f"The order of the outputs may sway “{name}”.", preferred.position_bias, is_alarm=True)

    def sections(self, found: Findings, inputs: Inputs) -> Iterator[Section]:
        if shown := [
            (name, preferred, _ranking_figure(preferred, found.config.confidence), _shares_figure(preferred))
            for name, preferred in found.of(self).items()
        ]:
            values = {"shown": shown, "common_reason": _common_reason}
            yield Section(self.key, self.title, "analyses/preferences/section.html", values)


def _known_shares(preferred: Preferred) -> dict[str, Finding]:
    return {label: share for label, share in preferred.shares().items() if share.estimate is not None}


def _common_reason(preferred: Preferred) -> str | None:
    """The one that all the rated systems share, which is said once."""
    reasons = {place.reason for place in preferred.ranking if place.rating is not None}
    return reasons.pop() if len(reasons) == 1 else None


def _own_reason(preferred: Preferred, place: Place) -> str:
    return place.reason if place.reason and place.reason != _common_reason(preferred) else ""


def _leader(name: str, preferred: Preferred) -> Remark:
    contenders = [place.system for place in preferred.ranking if place.best_rank == 1]
    among = f"of the {len(preferred.ranking)} systems, by the votes of “{name}” on {count(preferred.items, 'item')}"
    if len(contenders) == 1:
        return Remark(f"{contenders[0]} is preferred to all the others.", f"It ranks first {among}.")
    lead = f"No system is shown to be best under “{name}”."
    return Remark(lead, f"First place is open to {len(contenders)} {among}.")


def _ranking_figure(preferred: Preferred, confidence: float) -> Figure:
    def drawn(place: Place) -> Row:
        finding = place.finding(preferred.items, confidence)
        rating = "no rating" if place.rating is None else POINTS.number(place.rating)
        value = None if finding.ok else (rating, "" if place.rating is None else "no interval")
        return Row(place.system, finding, note=place.ranks, says=_own_reason(preferred, place), value=value)

    rows = list(map(drawn, preferred.ranking[:MOST_ROWS]))
    return Figure(Plot(rows, POINTS), "Rating, in Elo points", len(preferred.ranking) - len(rows))


def _shares_figure(preferred: Preferred) -> Figure:
    def drawn(label: str, share: Finding) -> Row:
        if share.ok or share.estimate is None:
            return row(label, share)
        return Row(label, share, says=str(share.reason), value=(SHARE.number(share.estimate), "no interval"))

    rows = [drawn(label, share) for label, share in _known_shares(preferred).items()]
    return Figure(Plot(rows, SHARE, [0.5], RATE, reach=RATE.bounds), "Share of the votes")


PREFERENCES = Preferences()
