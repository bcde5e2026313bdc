"""The audit's stage: every judge against people, on all systems at once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from eval_assets import sql
from eval_assets.analyses.audit.disagreements import DISAGREEING, disagreeing
from eval_assets.analyses.audit.loading import Labelled
from eval_assets.analyses.audit.model import ASSET, Audit, Audited, AuditedJudge, FamilyEffect, Match, VersusBest
from eval_assets.analyses.audit.verdict import Chooser
from eval_assets.analyses.audit.wording import label, scale_of_metric
from eval_assets.analyses.measures import Estimating, Measure, Topic
from eval_assets.display.phrases import good_side
from eval_assets.engine import Facts, Inputs, Product
from eval_assets.results import Json, as_row
from eval_assets.scoring.finding import FINDING_COLUMNS, Finding, blocked
from eval_assets.stats import Interval
from eval_assets.stats import audit as statistics
from eval_assets.stats.arrays import Floats, count_distinct
from eval_assets.store.tables import TableSpec, texts
from eval_assets.suite import OVERALL, Scoring

AUDIT_ROWS = TableSpec(
    "audit",
    texts("judge", "people", "criterion", "metric") | FINDING_COLUMNS,
    preview="judge, criterion, metric, estimate, low, high, n",
)
OTHER_SCALE = "The judge and people score on different scales, so only their orders can be compared."


@dataclass(frozen=True)
class Auditing(Estimating[Audited]):
    audit: Audit

    def compute(self, inputs: Inputs) -> Product[Audited]:
        differing = sql.keep(inputs.con, disagreeing(self.scoring, self.audit, inputs))
        counts = dict(inputs.con.execute(f"SELECT judge, count(*) FROM {differing} GROUP BY 1").fetchall())
        result = _Auditor(self.scoring, self.audit, Labelled(self.scoring, self.audit, inputs)).result(counts)
        return Product(result, {AUDIT_ROWS: list(_rows(result)), DISAGREEING: f"FROM {differing}"})

    def not_current(self, reason: str) -> Audited:
        return Audited("cannot_tell", f"The audit is not current. {reason}", **self.audit.model_dump())

    def topics(self, result: Audited) -> Iterator[Topic]:
        people, judges = self.audit.people, self.audit.judges(self.scoring)

        def measure(metric: str, criterion: str | None, finding: Finding) -> Measure:
            scale, signed = scale_of_metric(self.scoring, people, metric, criterion)
            return Measure(label(metric, criterion), finding, scale, signed)

        overall = [measure("family_effect", None, result.family_effect)] if result.family_effect else []
        yield Topic(ASSET, "The audit of the judges", overall, (), [*judges, people], note=("Verdict", result.verdict))
        for name in judges:
            measures = [measure(*part) for part in result.judges[name].measures()] if result.judges else []
            yield Topic(f"{ASSET}/{name}", f"The audit of {name}", measures, (), [name, people])

    def facts(self, result: Audited) -> Facts:
        return {"verdict": result.verdict, **{f"{name} kappa": j.kappa.estimate for name, j in result.judges.items()}}


def _rows(result: Audited) -> Iterator[Json]:
    for name, judge in result.judges.items():
        place = {"judge": name, "people": result.people}
        yield from (as_row(found, metric=metric, criterion=c, **place) for metric, c, found in judge.measures())
        test = judge.alt_test
        numbers = {"winning_rate": test.winning_rate, "advantage_probability": test.advantage_probability}
        for metric, number in (numbers | {"system_tau": judge.system_tau}).items():
            yield {"metric": metric, "estimate": number, **place}
    if result.family_effect:
        yield as_row(result.family_effect, metric="family_effect", people=result.people)


def _ranks_alone(judge: Floats, labels: statistics.Labels) -> dict[str, Interval]:
    return {"spearman": statistics.spearman(judge, labels)}


class _Auditor:
    def __init__(self, config: Scoring, audit: Audit, labelled: Labelled) -> None:
        self._config, self._audit, self._labelled = config, audit, labelled
        self._judges, self._grading = audit.judges(config), config.grading(audit.people)
        self._labels = {criterion: labelled.labels(criterion) for criterion in (None, *self._grading.criteria)}
        self._alike = [name for name in self._judges if config.share_scale([name, audit.people])]

    def result(self, disagreements: dict[str, int]) -> Audited:
        labelled, labels = self._labelled, self._labels[None]
        matches = {name: self._match(name, None) for name in self._judges}
        rivals = {name: labelled.scores(name) for name, match in matches.items() if match.kappa.ok}
        binary, gaps = set(filter(self._is_binary, rivals)), {name: labelled.gaps(name) for name in matches}
        differences = statistics.kappa_differences(rivals, labels, binary)
        guarded = statistics.allowing_for_gaps(differences, rivals, gaps, labels, binary)
        related, effects = self._family_effects()
        judges = {}
        for name in sorted(
            matches, key=lambda name: (not matches[name].kappa.ok, -(matches[name].kappa.estimate or 0))
        ):
            judges[name] = AuditedJudge(
                **vars(matches[name]),
                outputs=int(labels.shared(labelled.scores(name)).sum()),
                unscored=int(gaps[name].sum()),
                unmeasured=labelled.unmeasured(name),
                criteria={criterion: self._match(name, criterion) for criterion in self._shared_criteria(name)},
                system_tau=statistics.system_tau(self._turned(name, None), labels, labelled.systems),
                versus_best=self._versus_best(name, matches[name].kappa, guarded),
                alt_test=self._alt_test(name),
                family_effect=self._family_effect(name, effects.judges.get(name), related),
                differs=disagreements.get(name, 0) if name in self._alike else None,
            )
        items, outputs = count_distinct(labelled.items[labels.shared()]), int(labels.shared().sum())
        vary = len(np.unique(labels.mean[labels.shared()])) > 1
        return Audited(
            **vars(Chooser(self._audit, judges, differences, outputs / max(items, 1), vary).verdict()),
            **self._audit.model_dump(),
            items=items,
            outputs=outputs,
            judges=judges,
            family_effect=self._preference(effects.overall, related) if effects.overall else None,
            unrelated_pairs=effects.unrelated_pairs,
        )

    def _is_binary(self, judge: str, criterion: str | None = None) -> bool:
        return self._grading.is_binary(criterion) and self._config.grading(judge).is_binary(criterion)

    def _shared_criteria(self, judge: str) -> list[str]:
        shared = [name for name in self._grading.criteria if name in self._config.grading(judge).criteria]
        return [] if list(self._grading.criteria) == [OVERALL] else shared

    def _turned(self, judge: str, criterion: str | None) -> Floats:
        """The judge's scores, with the good end where the people have it."""
        scores, scale = self._labelled.scores(judge, criterion), self._config.grading(judge).scale_of(criterion)
        is_alike = good_side(self._config, judge) == good_side(self._config, self._audit.people)
        return scores if is_alike else scale.low + scale.high - scores

    def _match(self, judge: str, criterion: str | None) -> Match:
        labels, weak = self._labels[criterion], self._labelled.weaknesses(judge, criterion=criterion)
        scores, scale, measure = self._labelled.scores(judge, criterion), labels.scale, _ranks_alone
        if self._config.share_scale([judge, self._audit.people], criterion):
            # Where lower is better, as for a flag, the output that passes is the one with a 0.
            passing = int(self._grading.better == "higher")
            measure = partial(statistics.match, binary=self._is_binary(judge, criterion), passing=passing)
        else:
            scores, scale = self._turned(judge, criterion), self._config.grading(judge).scale_of(criterion).bounds
        gaps = self._labelled.gaps_of_either(judge, criterion)
        found = measure(scores, labels) if weak.dropped else gaps.allowed_for(measure, scores, labels, scale)
        undefined = dict.fromkeys(("kappa", "offset"), blocked(OTHER_SCALE))
        return Match(**undefined | {metric: weak.of(interval) for metric, interval in found.items()})

    def _versus_best(self, judge: str, kappa: Finding, differences: statistics.Differences) -> VersusBest:
        if not (kappa.ok and differences):
            return VersusBest.blocked(kappa.reason or "No other judge has a kappa to compare it with.")
        lead = statistics.versus_best(judge, differences)
        # The bounds rest on every rival that is not clearly behind the one that sets the estimate.
        rivals = [
            b for (a, b), found in differences.items() if a == judge and (found.low or 0) <= (lead.interval.high or 0)
        ]
        weak = self._labelled.weaknesses(judge, lead.against)
        for other in (self._labelled.weaknesses(judge, rival) for rival in rivals):
            weak = replace(weak, dropped=weak.dropped or other.dropped, targeted=weak.targeted or other.targeted)
        return VersusBest(**weak.of(lead.interval).core(), against=lead.against)

    def _alt_test(self, judge: str) -> statistics.AltTest:
        if judge not in self._alike:
            return statistics.AltTest(reason=OTHER_SCALE)
        labelled, scores = self._labelled, self._labelled.scores(judge)
        if binary := self._is_binary(judge):
            scores = (1 + np.sign(scores - 0.5)) / 2  # A panel's verdict is that of its majority.
        units = labelled.items if labelled.clusters is None else labelled.clusters
        alignment = self._audit.alignment or ("accuracy" if binary else "neg_rmse")
        gaps, epsilon = labelled.gaps_of_either(judge, None).rows, self._audit.epsilon
        return statistics.alt_test(scores, labelled.votes, units, alignment=alignment, epsilon=epsilon, gaps=gaps)

    def _family_effects(self) -> tuple[list[str], statistics.FamilyEffects]:
        """With the judges that take part. A panel would count its members twice."""
        config, labelled = self._config, self._labelled
        families = {name: config.judge_families(name) for name in self._alike if not config.instruments[name].members}
        related = [name for name in families if families[name]]
        return related, statistics.family_effects(
            {name: labelled.scores(name) for name in related},
            self._labels[None],
            labelled.systems,
            judge_families=families,
            system_families=[config.system_family(system) for system in labelled.system_names],
            gaps={name: labelled.gaps(name) for name in related if not labelled.weaknesses(name).dropped},
        )

    def _family_effect(self, judge: str, effect: Interval | None, related: list[str]) -> FamilyEffect:
        if effect:
            return self._preference(effect, [judge])
        if judge not in self._alike:
            return FamilyEffect.blocked(OTHER_SCALE)
        if self._config.instruments[judge].members:
            return FamilyEffect.blocked("A panel has no family effect of its own. See those of its members.")
        if judge not in related:
            return FamilyEffect.blocked("Its family is not known. Give it a `family`.")
        return FamilyEffect.blocked("No system that it and people scored is declared to be of its family.")

    def _preference(self, effect: Interval, judges: list[str]) -> FamilyEffect:
        found = self._labelled.weaknesses(*judges).of(effect)
        # Outputs that were picked for review can show any effect, by how they were picked.
        favours = found.side == good_side(self._config, self._audit.people) and not found.targeted
        return FamilyEffect(**found.core(), family_preference=favours)
