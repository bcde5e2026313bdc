"""The stage that reads the record of releases, and puts the candidate beside them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from eval_assets import sql
from eval_assets.analyses.measures import Estimating, Topic, bounds_facts
from eval_assets.analyses.scores import SCORES, Scored
from eval_assets.dataset.candidates import as_promoted, promoted_file, promoted_outputs, promotions_of
from eval_assets.dataset.frozen import OUTPUTS
from eval_assets.dataset.items import GRADERS, ITEMS
from eval_assets.dataset.ratings import HAS_PROMPT
from eval_assets.display import phrases
from eval_assets.display.charts import Plot, Row
from eval_assets.display.units import count
from eval_assets.engine import CheckSpec, Facts, Inputs, Picture, Product
from eval_assets.results import dump
from eval_assets.scoring.finding import Finding
from eval_assets.store import ledger
from eval_assets.store.hashing import value_hash
from eval_assets.store.tables import TableSpec, counts, numbers, texts
from eval_assets.suite import Scoring
from eval_assets.suite.roles import PastScore, Promotion, Roles, Version

MOST_PLOTTED = 26
# The share of its items that the latest release may gain, as by corrections, and still be shown as that release.
TOLERATED_GAIN = 0.05
HASH_DIGITS = 12
AS_PROMOTED = CheckSpec("as_promoted", "A release's outputs are the ones that it was promoted with.", "error")
RELEASE_ROWS = TableSpec(
    "releases",
    counts("number")
    | texts("system", "promoted_at", "override", "fingerprint", "instrument")
    | numbers("estimate", "low", "high")
    | counts("n"),
    preview="number, system, promoted_at, instrument, low, high",
)


@dataclass(frozen=True)
class History:
    releases: list[Promotion] = field(default_factory=list)
    candidate: Version | None = None
    problems: list[str] = field(default_factory=list)

    def plot(self, scoring: Scoring, instrument: str) -> Plot:
        """A row for each release and then the candidate, flagged where it is not comparable with the one before."""
        scale = phrases.scale_of(scoring, instrument, None)
        is_new = self.candidate and not (self.releases and self.releases[-1].system == self.candidate.system)
        versions = [*self.releases, *filter(None, [self.candidate if is_new else None])]
        scored = [v for v in versions if instrument in v.scores and v.scores[instrument].scale == str(scale)]
        rows = [_row(before, version, instrument) for before, version in pairwise([*scored[:1], *scored])]
        return Plot(rows[-MOST_PLOTTED:], phrases.units_of(scoring, instrument, None), scale=scale)


def _finding(score: PastScore) -> Finding:
    return Finding(estimate=score.estimate, low=score.low, high=score.high, n=score.n)


def _row(before: Version, version: Version, instrument: str) -> Row:
    score, changed = version.scores[instrument], []
    if version.item_set != before.item_set:
        changed.append("items changed")
    if score.grader != before.scores[instrument].grader:
        changed.append("grader changed")
    when = version.promoted_at[:10] if isinstance(version, Promotion) else "candidate"
    overridden = ["override"] if isinstance(version, Promotion) and version.override else []
    tone = "plain" if isinstance(version, Promotion) else "unsure"
    size = count(score.n, "item") + (f" at random from {score.sample_of:,}" if score.sample_of else "")
    level = [f"{phrases.level(score.confidence)} interval"] if score.confidence else []
    note = ", ".join([when, *overridden, size, *level])
    return Row(version.system, _finding(score), tone, note, tag=", ".join(changed))


@dataclass(frozen=True)
class Recalling(Estimating[History]):
    roles: Roles

    def compute(self, inputs: Inputs) -> Product[History]:
        releases = promotions_of(inputs.folder).read_or_empty().releases
        in_use = releases[-2:] if self.roles.promoted else releases[-1:]
        as_shipped = [(release, promoted_outputs(inputs.con, inputs.folder, release.number)) for release in in_use]
        problems = [problem for shipped in as_shipped if (problem := _departure(*shipped, inputs))]
        if self.roles.promoted and (gained := _gained(*as_shipped[-1], inputs)):
            problems.append(gained)
        candidate = self._version(self.roles.candidate, inputs) if self.roles.candidate else None
        rows = [
            {**dump(release), **dump(score), "instrument": instrument}
            for release in releases
            for instrument, score in release.scores.items()
        ]
        check = AS_PROMOTED.outcome(not problems, " ".join(problems) or AS_PROMOTED.description)
        return Product(History(releases, candidate, problems), {RELEASE_ROWS: rows}, [check])

    def _version(self, system: str, inputs: Inputs) -> Version:
        own = f"system = {sql.literal(system)}"
        items, total = inputs.con.execute(
            f"""SELECT count(*), sum({sql.text_number("item_hash")})
                FROM (SELECT DISTINCT item_hash FROM {inputs.table(OUTPUTS)} WHERE {own})"""
        ).fetchall()[0]
        scores = {}
        for name, score in inputs.result(SCORES.key, Scored).scores.get(system, {}).items():
            if score.ok and not score.heavy_tail:
                estimate, low, high = score.numbers
                scale, grader = str(phrases.scale_of(self.scoring, name, None)), self._grader(name, own, inputs)
                scores[name] = PastScore(
                    estimate=estimate,
                    low=low,
                    high=high,
                    n=score.n,
                    scale=scale,
                    grader=grader,
                    confidence=score.confidence if score.risk_share else None,
                    sample_of=score.sample_of,
                )
        return Version(system=system, items=items, item_set=value_hash(total)[:HASH_DIGITS], scores=scores)

    def _grader(self, instrument: str, own: str, inputs: Inputs) -> str:
        members = f"{own} AND list_contains({sql.literals(self.scoring.members(instrument))}, instrument)"
        who = inputs.con.execute(
            f"""SELECT grader FROM {inputs.table(GRADERS)} WHERE {members} UNION
                SELECT prompt_version FROM {inputs.table(ITEMS)} WHERE {members} AND {HAS_PROMPT}
                ORDER BY 1"""
        ).fetchall()
        grading = self.scoring.grading(instrument)
        asked = {name: " ".join((criterion.text or "").split()) for name, criterion in grading.criteria.items()}
        return value_hash([who, asked, grading.combine])[:HASH_DIGITS]

    def not_current(self, reason: str) -> History:
        return History(problems=[reason])

    def topics(self, result: History) -> Iterator[Topic]:
        yield from ()

    def facts(self, result: History) -> Facts:
        facts: dict[str, str | float | Picture | None] = {
            "candidate": self.roles.candidate,
            "baseline": self.roles.released,
            "releases": len(result.releases),
        }
        for name, score in result.candidate.scores.items() if result.candidate else ():
            facts |= bounds_facts(_finding(score), f"{name}: ")
            facts[f"{name} over releases"] = Picture(result.plot(self.scoring, name).svg())
        return facts


def _outputs_of(release: Promotion, inputs: Inputs) -> str:
    return as_promoted(f"(FROM {inputs.table(OUTPUTS)} WHERE system = {sql.literal(release.system)})")


def _gained(release: Promotion, promoted: str, inputs: Inputs) -> str | None:
    """A new version under the old name would otherwise be shown as released, though no gate had compared it."""
    gained = f"SELECT count(*) FROM {_outputs_of(release, inputs)} ANTI JOIN {promoted} USING (item_hash, text_hash)"
    if (outputs := sql.scalar(inputs.con, gained)) <= TOLERATED_GAIN * release.items:
        return None
    return (
        f"{release.system} has {count(outputs, 'output')} that it was not promoted with. If they are of a new version, "
        "give it a system name of its own. If they only extend the baseline, add the next candidate."
    )


def _departure(release: Promotion, promoted: str, inputs: Inputs) -> str | None:
    """An item may be corrected or retired. But other answers to the same items are not the system that was shipped."""
    if sql.scalar(inputs.con, f"SELECT count(DISTINCT item_hash) FROM {promoted}") != release.items:
        raise ledger.damaged(inputs.folder, promoted_file(inputs.folder, release.number))
    present = _outputs_of(release, inputs)
    other = f"""SELECT count(DISTINCT item_hash), min(item_id)
                FROM (FROM {promoted} SEMI JOIN {present} USING (item_hash))
                ANTI JOIN (SELECT item_hash, text_hash FROM {present}) USING (item_hash, text_hash)"""
    changed, example = inputs.con.execute(other).fetchall()[0]
    if not changed:
        return None
    return (
        f"{release.system} was promoted with other outputs on {count(changed, 'item')}, such as {example!r}. Restore "
        "them and run `eval-assets freeze`. New answers belong under a new system name."
    )
