"""The labelled outputs that the audit's figures rest on, with every grader's scores lined up on them."""

from dataclasses import dataclass

import numpy as np

from eval_assets import sql, stats
from eval_assets.analyses.agreement.rows import Weaknesses, mean_square, rater_rows
from eval_assets.analyses.audit.model import Audit
from eval_assets.causes import Cause
from eval_assets.dataset.frozen import OUTPUTS
from eval_assets.dataset.holdout import is_held_out, with_questions
from eval_assets.dataset.items import ITEMS
from eval_assets.dataset.rulings import Disputes
from eval_assets.engine import Inputs
from eval_assets.scoring.clusters import ClusterLinks
from eval_assets.scoring.scored_rows import key_number
from eval_assets.stats.arrays import Floats, Mask
from eval_assets.stats.audit import Gaps, Labels, Votes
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
        self._disputes = Disputes(inputs.con, f"(FROM {items} SEMI JOIN {self._rows} USING (system, item_id))")
        self._squares, self.votes = self._load_squares(), self._load_votes()

    def scores(self, instrument: str, criterion: str | None = None) -> Floats:
        return self._graded[instrument].scores[criterion]

    def labels(self, criterion: str | None = None) -> Labels:
        mean, square = self.scores(self._people, criterion), self._squares[criterion]
        scale = self._config.grading(self._people).scale_of(criterion).bounds
        return Labels(mean, np.maximum(square, mean**2), self.items, self.clusters, scale, self._config.confidence)

    def unmeasured(self, judge: str) -> list[str]:
        """The systems that people scored and this judge did not."""
        return [self.system_names[system] for system in np.unique(self.systems[self._of_unmeasured(judge)])]

    def gaps(self, judge: str) -> Mask:
        """The outputs that people scored and this judge did not, unless they are merely outside its sample."""
        unscored = np.isnan(self.scores(judge)) & ~np.isnan(self.scores(self._people))
        return unscored & self._graded[judge].covered | self._of_unmeasured(judge)

    def gaps_of_either(self, judge: str, criterion: str | None) -> Gaps:
        """Those of the judge and of people. The judge's n/a is one, unless people gave that too."""
        people, judged = self._graded[self._people], self._graded[judge]
        unscored = np.isnan(people.scores[criterion] + judged.scores[criterion])
        return Gaps(
            unscored & judged.covered & ~people.not_applicable[criterion], int((people.lost + judged.lost).sum())
        )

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
        # Ratings that vanished may be the disagreements.
        dropped = any((skipped | one.vanished & meant).any() for one in graded) or any(
            stats.too_many_missing(count, due) for count in (lacking, int(marked.sum()))
        )
        targeted = any(self._config.sampling(name) == "targeted" for name in names)
        partly_ruled = self._disputes.partly_ruled(names, criterion)
        return Weaknesses(lacking, targeted, dropped, len(np.unique(self.items[marked])), partly_ruled)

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

    def _load_squares(self) -> dict[str | None, Floats]:
        """By criterion. Raters whose dispute was ruled on no longer differ."""
        grading = self._config.grading(self._people)
        rated = rater_rows(self._config, self._people, self._inputs, ruled=True)
        columns: dict[str | None, str] = {None: "score"}
        columns |= {name: f"c{i}" for i, name in enumerate(sorted(grading.criteria))}
        squares = (f"coalesce({mean_square(c, grading.scale_of(name))}, 'NaN') AS {c}" for name, c in columns.items())
        found = self._inputs.con.execute(
            f"""SELECT {", ".join(squares)} FROM {self._rows} LEFT JOIN ({rated}) USING (system, item_id)
                GROUP BY place ORDER BY place"""
        ).fetchnumpy()
        return {name: np.asarray(found[column], dtype=np.float64) for name, column in columns.items()}

    def _load_votes(self) -> Votes:
        """The raters' own whole scores, of the outputs that have one."""
        rated = rater_rows(self._config, self._people, self._inputs)
        found = self._inputs.con.execute(
            f"""SELECT place, dense_rank() OVER (ORDER BY member, rater) AS rater, coalesce(score, 'NaN') AS score
                FROM ({rated}) JOIN {self._rows} USING (system, item_id)"""
        ).fetchnumpy()
        outputs, raters = (np.asarray(found[name], dtype=np.intp) for name in ("place", "rater"))
        scores = np.asarray(found["score"], dtype=np.float64)
        counts = ~np.isnan(scores + self.scores(self._people)[outputs])
        return Votes(outputs[counts], raters[counts], scores[counts])
