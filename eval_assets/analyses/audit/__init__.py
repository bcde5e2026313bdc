"""The audit: every judge against people on all systems at once, and which of them to use."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from eval_assets.analyses.analysis import Analysis, Findings, Setting
from eval_assets.analyses.audit import wording
from eval_assets.analyses.audit.disagreements import DISAGREEING, largest, stored_rows
from eval_assets.analyses.audit.gate import AuditGate
from eval_assets.analyses.audit.measuring import AUDIT_ROWS, Auditing
from eval_assets.analyses.audit.model import ASSET, Audit, Audited
from eval_assets.analyses.drift import DRIFT
from eval_assets.analyses.lists import Opinion, TwoOpinions
from eval_assets.dataset.frozen import FROZEN
from eval_assets.dataset.holdout import HELD_OUT, holdout_needs, holdout_nodes, holdout_of
from eval_assets.dataset.items import items_needs
from eval_assets.dataset.ratings import ratings_assets
from eval_assets.display import figures
from eval_assets.display.pieces import Line, Remark, Section
from eval_assets.engine import Inputs, Need, Node
from eval_assets.errors import InputError, RefusedError
from eval_assets.suite import Problem, Suite, SuiteConfig, Use
from eval_assets.suite.names import suggestion

JUDGES_ON_PAGE, OUTPUTS_ON_PAGE = 3, 10


class AuditOfJudges(Analysis[Audit | None, Audited | None]):
    key, title = "audit", "Which judge to trust"
    setting = Setting(Audit | None, None, "Every judge against people on all systems at once, and which to use.")
    tables, gates = (AUDIT_ROWS, DISAGREEING), (AuditGate,)

    def uses(self, config: SuiteConfig) -> Iterator[Use]:
        if audit := self.declared(config):
            # A live judge that stopped early would leave labelled outputs without its verdict.
            live = [name for name, judge in config.instruments.items() if judge.is_live and judge.rates == "output"]
            yield Use((self.key,), [audit.people, *live])

    def problems(self, config: SuiteConfig) -> Iterator[Problem]:
        if not (audit := self.declared(config)):
            return
        if config.kind(audit.people) != "human" or audit.people not in config.scorers():
            yield (self.key,), f"`people` must name people who score each output, and {audit.people!r} does not."
        elif not audit.judges(config):
            yield (self.key,), "there is no judge to audit. Add an instrument with `kind: model` that scores outputs."

    def nodes(self, suite: Suite) -> Iterator[Node]:
        yield from holdout_nodes(suite)
        if audit := self.declared(config := suite.config):
            yield Node(
                ASSET,
                f"Every judge against {audit.people}, and which of them to use.",
                Auditing(config.about([*audit.judges(config), audit.people], config.systems), audit),
                [
                    *items_needs(config),
                    *holdout_needs(config),
                    *map(Need, [FROZEN, *ratings_assets(config, [audit.people])]),
                ],
            )

    def result(self, found: Findings) -> Audited | None:
        if not self.declared(found.config):
            return None
        # Costs come from the journal, which changes every night. The audit's own asset need not change with it.
        audit = found.result(ASSET, Audited)
        return replace(audit, judges={name: replace(j, cost=_cost(found, name)) for name, j in audit.judges.items()})

    def lines(self, found: Findings) -> Iterator[Line]:
        if audit := found.of(self):
            for name, judge in audit.judges.items():
                favours = "favours its own family" if judge.family_effect.family_preference else None
                yield Line.of(name, judge.kappa, "kappa", wording.standing(judge), favours)
            yield Line("verdict", audit.best or audit.conclusion.replace("_", " "), audit.verdict)

    def headlines(self, found: Findings) -> Iterator[Remark]:
        if (audit := found.of(self)) and audit.judges:
            yield Remark("Which judge to trust.", audit.verdict)

    def sections(self, found: Findings, inputs: Inputs) -> Iterator[Section]:
        if not (audit := found.of(self)):
            return
        tones = {1: "good", 0: "plain", -1: "unsure"}
        rows = [figures.row(name, j.kappa, tone=tones[j.versus_best.side]) for name, j in audit.judges.items()]
        listed = [name for name, judge in audit.judges.items() if judge.differs][:JUDGES_ON_PAGE]
        values = {
            "audit": audit,
            "kappas": figures.figure(rows, None, f"Kappa against “{audit.people}”", signed=False),
            "differing": {name: largest(found.config, audit.people, name, inputs, OUTPUTS_ON_PAGE) for name in listed},
            "wording": wording,
        }
        yield Section(self.key, "Judges", "analyses/audit/section.html", values)

    def remarks(self, found: Findings) -> Iterator[Remark]:
        if audit := found.of(self):
            yield Remark("The audit of the judges.", audit.verdict)

    def lists(self, found: Findings) -> Iterator[TwoOpinions]:
        if audit := found.of(self):
            for name in (name for name, judge in audit.judges.items() if judge.differs is not None):
                yield TwoOpinions(
                    name=f"{self.key}/{name}",
                    title=f"The audit of {name} against {audit.people}",
                    asset=ASSET,
                    topics=[ASSET, f"{ASSET}/{name}"],
                    first=Opinion(name),
                    second=Opinion(audit.people),
                    note=audit.verdict,
                    rows=partial(stored_rows, name),
                )

    def held_back(self, found: Findings, inputs: Inputs, instruments: Sequence[str]) -> str | None:
        """Whoever differs: where two judges do is just as useful for tuning a prompt."""
        return f"SELECT system, item_id FROM {inputs.table(HELD_OUT)}" if holdout_of(found.config) else None


def current_audit(found: Findings, judge: str | None = None) -> Audited:
    """For a command, which may name one of its judges."""
    if not (audit := found.of(AUDIT)):
        people = next((name for name in found.config.scorers() if found.config.kind(name) == "human"), None)
        first = "" if people else "Have people label some outputs (`eval-assets labels export`). "
        raise InputError(f"The suite has no audit. {first}Add `audit: {{people: {people or 'NAME'}}}` to suite.yaml.")
    if isinstance(found.standings[ASSET], str):
        raise RefusedError(audit.verdict)
    if judge is not None and judge not in audit.judges:
        raise InputError(f"The audit has no judge named {judge!r}. {suggestion(judge, audit.judges)}")
    return audit


def _cost(found: Findings, judge: str) -> float | None:
    """That of the pinned round, for a thousand outputs. A panel costs what all its members do."""
    dollars = 0.0
    for member in found.config.members(judge):
        drift = found.of(DRIFT).get(member)
        pinned = next((night for night in drift.trend if night.pinned), None) if drift else None
        if not pinned or pinned.cost is None:
            return None
        dollars += 1000 * pinned.cost * len(found.config.grading(member).criteria) / pinned.verdicts
    return dollars


AUDIT = AuditOfJudges()
