"""Each system's scores with its rank, best first, as the page, the terminal and summary.md show them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

from eval_assets.analyses.scores import Score, Scored
from eval_assets.digits import TIE
from eval_assets.display import phrases
from eval_assets.display.charts import Row
from eval_assets.display.figures import MOST_ROWS, Figure, figure, row
from eval_assets.display.pieces import Line, Listing, Remark
from eval_assets.display.repeats import Told
from eval_assets.display.units import Units, count
from eval_assets.scoring.finding import Finding
from eval_assets.stats.interval import shortage
from eval_assets.suite import Scale, SuiteConfig

MOST_LINES, FEWEST_LINES_EACH, MOST_HEADLINES = 40, 5, 3
TOO_FEW = "too few for an interval"
Ranks = Mapping[str, tuple[int, int]]
"""By system, the best and the worst rank that it could hold."""


def plain_count(score: Finding, scale: Scale) -> str | None:
    """What a score with too few items for an interval comes to, such as `3 of 4 pass`. None for any other."""
    if score.ok or score.reported or score.estimate is None or not shortage(score.n, score.clusters):
        return None
    passed, gaps = score.estimate * score.n, f", {score.missing:,} missing" if score.missing else ""
    if scale.pass_fail and abs(passed - round(passed)) < score.n * TIE:
        return f"{round(passed):,} of {score.n:,} pass{gaps}"
    return f"{Units.of(scale).number(score.estimate)} on {count(score.n, 'item')}{gaps}"


def score_text(score: Finding, scale: Scale) -> str:
    plain = plain_count(score, scale)
    return f"{plain} ({TOO_FEW})" if plain else Units.of(scale).interval(score)


@dataclass(frozen=True)
class Standing:
    system: str
    score: Score
    rank: str
    """Such as `1 to 3`. Empty for a system that has no interval or no rivals."""


@dataclass(frozen=True)
class Standings:
    config: SuiteConfig
    by_instrument: dict[str, list[Standing]]

    @classmethod
    def of(cls, config: SuiteConfig, scored: Scored, ranks: Mapping[str, Ranks]) -> Self:
        """`ranks` are by instrument, each with its best system first. Systems without a rank come last."""
        cells, found = scored.cells(), {}
        for name in config.scorers():
            ranked = ranks.get(name, {})
            spans = {system: " to ".join(map(str, dict.fromkeys(span))) for system, span in ranked.items()}
            systems = dict.fromkeys([*ranked, *(system for system, instrument in cells if instrument == name)])
            if own := [(system, cells[system, name]) for system in systems]:
                found[name] = [Standing(system, score, spans.get(system, "") * score.ok) for system, score in own]
        return cls(config, found)

    def _at_stake(self, name: str) -> list[Standing]:
        """In a release loop, the candidate and then the others that are compared. A year has too many versions."""
        roles, standings = self.config.roles, self.by_instrument[name]
        if not (roles and roles.candidate):
            return standings
        named = {roles.candidate, roles.released, *roles.named}
        # A rank among all versions would say less than the comparison of these two does.
        unranked = (replace(standing, rank="") for standing in standings if standing.system in named)
        return sorted(unranked, key=lambda standing: standing.system != roles.candidate)

    def _leading(self) -> Iterator[tuple[str, list[Standing], int]]:
        """For a short listing: each instrument, its leading systems, and how many others there are."""
        chosen = {name: self._at_stake(name) for name in self.by_instrument}
        everything = sum(map(len, chosen.values())) <= MOST_LINES
        for name, standings in chosen.items():
            shown = standings if everything else standings[: max(MOST_LINES // len(chosen), FEWEST_LINES_EACH)]
            yield name, shown, len(self.by_instrument[name]) - len(shown)

    def lines(self) -> Iterator[Line]:
        for name, standings, more in self._leading():
            for standing in standings:
                label, score = f"{standing.system}, {name}", standing.score
                if plain := plain_count(score, phrases.scale_of(self.config, name)):
                    yield Line(label, plain, TOO_FEW)
                    continue
                rank = standing.rank and f"rank {standing.rank}"
                yield Line.of(label + ", mean" * bool(score.quantiles), score, rank)
                quantiles = ((key, found) for key, found in score.statistics().items() if found is not score)
                yield from (Line.of(f"{label}, {key}", found) for key, found in quantiles if found.ok)
            if more:
                yield Line(f"and {more:,} more under {name}", "", "in the report and in --json")

    def listing(self) -> Listing:
        rows, told = [], Told()
        for name, standings, more in self._leading():
            scale = phrases.scale_of(self.config, name)
            label = f"{name}, mean" if scale.is_measure else name
            for standing in standings:
                score = standing.score
                notes = [phrases.size(score), *phrases.flags(score)] if score.ok else [told.once(score.reason or "")]
                said = "" if plain_count(score, scale) else ". ".join(note.rstrip(".") for note in notes)
                rows.append([standing.system, label, score_text(score, scale), standing.rank, said])
            rows += [[f"and {more:,} more", name, "", "", ""]] if more else []
        level = phrases.level(self.config.confidence)
        return Listing(["System", "Instrument", f"Score ({level} interval)", "Rank", "Rests on"], rows)

    def headlines(self) -> Iterator[Remark]:
        """The leading scores under the first instrument."""
        for name in list(self.by_instrument)[:1]:
            scale, standings = phrases.scale_of(self.config, name), self._at_stake(name)
            told = [s for s in standings if s.score.ok or plain_count(s.score, scale)][:MOST_HEADLINES]
            for standing in told:
                score, plain = standing.score, plain_count(standing.score, scale)
                size = f"{TOO_FEW.capitalize()}. It is a plain count" if plain else f"On {phrases.size(score)}"
                said = f"{size}{phrases.graded(self.config, name, None)}."
                if standing is told[-1] and (more := len(standings) - len(told)):
                    said += f" The section on scores has {count(more, 'more system')}."
                lead = f"{standing.system}: {plain or Units.of(scale).interval(score)}."
                yield Remark(lead, said, flags=phrases.flags(score))

    def figures(self) -> Iterator[Figure]:
        """One for each instrument. Those on one scale share an axis."""
        config, reach = self.config, defaultdict[Scale, list[float]](list)
        for name, standings in self.by_instrument.items():
            reach[phrases.scale_of(config, name)] += (x for s in standings for x in Row(name, s.score).whisker)
        for name, standings in self.by_instrument.items():
            scale, lower = phrases.scale_of(config, name), "; lower is better" * (phrases.good_side(config, name) < 0)
            title = f"Mean of “{name}”" if scale.is_measure else f"Graded by {phrases.grader(config, name)}"
            shown = figure([self._row(name, standing) for standing in standings], scale, title + lower, signed=False)
            yield replace(shown, plot=replace(shown.plot, reach=reach[scale]))

    def _row(self, name: str, standing: Standing) -> Row:
        if plain := plain_count(standing.score, phrases.scale_of(self.config, name)):
            return Row(standing.system, standing.score, value=(plain, TOO_FEW))
        drawn = row(standing.system, standing.score)
        if standing.rank:
            drawn = replace(drawn, note=f"rank {standing.rank} · {drawn.note}")
        if drawn.whisker and self.config.system_family(standing.system) in self.config.judge_families(name):
            drawn = replace(drawn, tag="judged by its own family")
        return drawn

    def by_criterion(self) -> dict[str, list[Standing]]:
        """The instruments that have several criteria."""
        several = (name for name in self.by_instrument if len(self.config.grading(name).criteria) > 1)
        rated = {name: [s for s in self._at_stake(name) if s.score.criteria][:MOST_ROWS] for name in several}
        return {name: standings for name, standings in rated.items() if standings}
