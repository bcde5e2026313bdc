"""The labelled outputs that the audit's figures rest on, with every grader's scores lined up on them."""

from dataclasses import dataclass

import numpy as np

from eval_assets import sql, stats
from eval_assets.analyses.agreement.measuring import Weaknesses
from eval_assets.analyses.audit.model import Audit
from eval_assets.causes import Cause
from eval_assets.dataset.frozen import OUTPUTS
from eval_assets.dataset.holdout import is_held_out, with_questions
from eval_assets.dataset.items import ITEMS
from eval_assets.dataset.ratings import RATINGS, ratings_asset
from eval_assets.engine import Inputs
from eval_assets.scoring.clusters import ClusterLinks
from eval_assets.scoring.combining import rater_scores
from eval_assets.scoring.grid import key_number
from eval_assets.stats.arrays import Floats, Mask, group_totals
from eval_assets.stats.audit import Labels, Votes
from eval_assets.suite import Scoring


@dataclass(frozen=True)
class _Graded:
    """One instrument. The mappings are by criterion, with None for the whole score."""

    scores: dict[str | None, Floats]
    not_applicable: dict[str | None, Mask]
    covered: Mask
    vanished: Mask
    lost: Floats
    """By system, the outputs that are gone from a sample of known size."""


class Labelled:
    """Every array has one entry for each output that people were meant to rate."""

    def __init__(self, config: Scoring, audit: Audit, inputs: Inputs) -> None:
        self._config, self._people, self._inputs = config, audit.people, inputs
        items = inputs.table(ITEMS)
        theirs = f"FROM {items} WHERE instrument = {sql.literal(audit.people)}"
        counts = f"covered AND {is_held_out(inputs)}" if audit.holdout else "covered"
        draws = f"""SELECT system, item_id, if(contexts_differ, question, item_hash) AS item_hash
                    FROM {with_questions(inputs.table(OUTPUTS))}"""
        self._rows = sql.keep(
            inputs.con,
            f"""SELECT system, item_id, cluster, {key_number("item_hash")} AS item,
                       row_number() OVER (ORDER BY system, item_id) - 1 AS place,
                       dense_rank() OVER (ORDER BY system) - 1 AS system_place
                FROM (SELECT system, item_id, cluster {theirs} AND {counts}) JOIN ({draws}) USING (system, item_id)""",
        )
        found = inputs.con.execute(f"SELECT item, system_place FROM {self._rows} ORDER BY place").fetchnumpy()
        keys, self.items = np.unique(np.asarray(found["item"], dtype=np.uint64), return_inverse=True)
        self.systems = np.asarray(found["system_place"], dtype=np.intp)
        self.system_names = [r["system"] for r in inputs.rows(f"SELECT DISTINCT system FROM {self._rows} ORDER BY 1")]
        links = ClusterLinks.load(inputs.con, f"FROM {self._rows}", keys) if config.cluster and len(keys) else None
        self.clusters = links.codes()[self.items] if links else None
        self._graded = {name: self._load(name) for name in (audit.people, *audit.judges(config))}
        self._votes = self._load_votes()

    def scores(self, instrument: str, criterion: str | None = None) -> Floats:
        return self._graded[instrument].scores[criterion]

    def votes(self) -> Votes:
        return self._votes[None]

    def labels(self, criterion: str | None = None) -> Labels:
        mean, (outputs, _, scores) = self.scores(self._people, criterion), self._votes[criterion]
        square = group_totals(outputs, scores**2, len(mean)) / np.bincount(outputs, minlength=len(mean)).clip(1)
        scale = self._config.grading(self._people).scale_of(criterion).bounds
        return Labels(mean, np.maximum(square, mean**2), self.items, self.clusters, scale, self._config.confidence)

    def unmeasured(self, judge: str) -> list[str]:
        """The systems that people scored and this judge did not."""
        return [self.system_names[system] for system in np.unique(self.systems[self._of_unmeasured(judge)])]

    def gaps(self, judge: str) -> Mask:
        """The outputs that people scored and this judge did not, unless they are merely outside its sample."""
        unscored = np.isnan(self.scores(judge)) & ~np.isnan(self.scores(self._people))
        return unscored & self._graded[judge].covered | self._of_unmeasured(judge)

    def _of_unmeasured(self, judge: str) -> Mask:
        measured = np.unique(self.systems[~np.isnan(self.scores(judge))])
        return ~np.isnan(self.scores(self._people)) & ~np.isin(self.systems, measured)

    def weaknesses(self, *judges: str, criterion: str | None = None) -> Weaknesses:
        """Of a figure that rests on the outputs which people and all these judges scored."""
        names = [self._people, *judges]
        graded = [self._graded[name] for name in names]
        meant = np.all([one.covered for one in graded], axis=0)
        marked = meant & np.any([one.not_applicable[criterion] for one in graded], axis=0)
        unscored = meant & ~marked & np.any([np.isnan(one.scores[criterion]) for one in graded], axis=0)
        lost = int(sum(one.lost.sum() for one in graded))
        # The audit speaks for all labelled systems, so a judge is due on those that nothing else asks it about.
        skipped = ~meant & np.any([self._of_unmeasured(name) for name in names], axis=0)
        lost += int(skipped.sum())
        lacking, due = int(unscored.sum()) + lost, int(meant.sum()) + lost
        # No bound allows for missing ratings here, and those that vanished may be the disagreements.
        dropped = any((skipped | one.vanished & meant).any() for one in graded) or any(
            stats.too_many_missing(count, due) for count in (lacking, int(marked.sum()))
        )
        targeted = any(self._config.sampling(name) == "targeted" for name in names)
        return Weaknesses(lacking, targeted, dropped, len(np.unique(self.items[marked])))

    def _load(self, instrument: str) -> _Graded:
        criteria = list(self._config.grading(instrument).criteria)
        columns = "".join(
            f", coalesce(criteria[{name}], 'NaN') AS c{i}, list_contains(not_applicable, {name}) AS na{i}"
            for i, name in enumerate(map(sql.literal, criteria))
        )
        found = self._inputs.con.execute(
            f"""SELECT covered, coalesce(score, 'NaN') AS c, lost_labels,
                       cause IS NOT DISTINCT FROM {sql.literal(Cause.NOT_APPLICABLE)} AS na,
                       cause IS NOT DISTINCT FROM '{Cause.VANISHED}' AS vanished {columns}
                FROM {self._inputs.table(ITEMS)} JOIN {self._rows} USING (system, item_id)
                WHERE instrument = {sql.literal(instrument)} ORDER BY place"""
        ).fetchnumpy()
        covered, vanished = (np.asarray(found[name], dtype=np.bool_) for name in ("covered", "vanished"))
        suffixes: dict[str | None, int | str] = {None: "", **{name: i for i, name in enumerate(criteria)}}
        lost = np.zeros(len(self.system_names))
        lost[self.systems] = found["lost_labels"]
        return _Graded(
            {name: np.where(covered, found[f"c{suffix}"], np.nan) for name, suffix in suffixes.items()},
            {name: np.asarray(found[f"na{suffix}"], dtype=np.bool_) for name, suffix in suffixes.items()},
            covered,
            vanished,
            lost,
        )

    def _load_votes(self) -> dict[str | None, Votes]:
        """The raters of a panel of people are those of all its members."""
        config, inputs = self._config, self._inputs
        rated = " UNION ALL ".join(
            f"""SELECT {i} AS member, *
                FROM ({rater_scores(inputs.table(RATINGS, ratings_asset(config, name)), config.grading(name))})"""
            for i, name in enumerate(config.members(self._people))
        )
        criteria = sorted(config.grading(self._people).criteria)
        columns: dict[str | None, str] = {None: "score", **{name: f"c{i}" for i, name in enumerate(criteria)}}
        found = inputs.con.execute(
            f"""SELECT place, dense_rank() OVER (ORDER BY member, rater) AS rater,
                       {", ".join(f"coalesce({column}, 'NaN') AS {column}" for column in columns.values())}
                FROM ({rated}) JOIN {self._rows} USING (system, item_id)"""
        ).fetchnumpy()
        outputs, raters = (np.asarray(found[name], dtype=np.intp) for name in ("place", "rater"))
        votes = {}
        for criterion, column in columns.items():
            scores = np.asarray(found[column], dtype=np.float64)
            counts = ~np.isnan(scores + self.scores(self._people, criterion)[outputs])
            votes[criterion] = Votes(outputs[counts], raters[counts], scores[counts])
        return votes
