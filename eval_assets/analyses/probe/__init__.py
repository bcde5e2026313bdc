"""The restyling probe: how much more a judge drops than its control, from originals to plainer rewrites."""

from collections.abc import Iterator
from dataclasses import replace

from eval_assets.analyses.analysis import Analysis, Findings, Setting
from eval_assets.analyses.design import DESIGNS, design_node
from eval_assets.analyses.measures import HAS_INTERVAL, INTERVALS
from eval_assets.analyses.probe.measuring import PROBE_DESIGN, Probe, Probed, Probing
from eval_assets.analyses.probe.originals import note_originals, originals_ledger
from eval_assets.dataset.frozen import FROZEN, OUTPUTS
from eval_assets.dataset.items import items_needs
from eval_assets.display import phrases
from eval_assets.display.figures import Figure, effect, figure
from eval_assets.display.pieces import Line, Remark, Section
from eval_assets.engine import Inputs, Need, Node
from eval_assets.suite import Problem, Scoring, Suite, SuiteConfig, Use


class RestylingProbe(Analysis[Probe | None, Probed | None]):
    key, title = "probe", "Probe"
    setting = Setting(Probe | None, None, "Whether a judge rewards form.")
    tables = (DESIGNS, INTERVALS)

    def uses(self, config: SuiteConfig) -> Iterator[Use]:
        if probe := self.declared(config):
            yield Use((self.key,), probe.judges, probe.systems, derived=[probe.rewrite])

    def problems(self, config: SuiteConfig) -> Iterator[Problem]:
        if (probe := self.declared(config)) and (probe.original == probe.rewrite or probe.judge == probe.control):
            yield (self.key,), "a probe needs two different systems and two different judges."
        for name in (name for name in (probe.judges if probe else ()) if config.grading(name).scale.is_measure):
            yield (self.key,), f"a probe compares two judges, and {name!r} is a measure. Use a comparison for it."

    def nodes(self, suite: Suite) -> Iterator[Node]:
        if not (probe := self.declared(suite.config)):
            return

        def note(inputs: Inputs) -> None:
            note_originals(inputs.con, inputs.table(OUTPUTS), suite, probe.systems)

        # The design is reached even when a judge fails, and the probe itself may be materialized alone.
        yield replace(design_node(suite, PROBE_DESIGN, *probe.systems, probe, derived=True), prepare=note)
        yield Node(
            self.key,
            f"Whether {probe.judge} rewards form: its drop on restyled rewrites, less that of {probe.control}.",
            Probing(suite.config.about(probe.judges), probe),
            [Need(PROBE_DESIGN), Need(FROZEN, probe.systems), *items_needs(suite.config, probe.systems)],
            sources=lambda: [originals_ledger(suite).path],
            checks=[HAS_INTERVAL],
            prepare=note,
        )

    def result(self, found: Findings) -> Probed | None:
        return found.result(self.key, Probed) if self.declared(found.config) else None

    def obstacles(self, found: Findings) -> Iterator[str]:
        if (probed := found.of(self)) and not probed.ok:
            yield _says(found.config, probed)

    def lines(self, found: Findings) -> Iterator[Line]:
        if probed := found.of(self):
            yield Line.of(
                "restyling probe", probed, "established" if probed.established else "within noise", signed=True
            )

    def sections(self, found: Findings, inputs: Inputs) -> Iterator[Section]:
        if probed := found.of(self):
            values = {"probed": probed, "says": _says(found.config, probed), "shown": _figure(found.config, probed)}
            yield Section(self.key, self.title, "analyses/probe/section.html", values)

    def remarks(self, found: Findings) -> Iterator[Remark]:
        if probed := found.of(self):
            yield Remark("The probe.", " ".join([_says(found.config, probed), *phrases.flags(probed)]))


def _says(config: Scoring, probed: Probed) -> str:
    if not probed.ok:
        return f"The probe is blocked. {probed.reason}"
    judge, control = f"“{probed.judge}”", f"“{probed.control}”"
    if not probed.side:
        return f"It is not shown that form moves {judge} more than {control}. Nor is that ruled out."
    form = "original" if probed.side == phrases.good_side(config, probed.judge) else "rewritten"
    favours = f"{judge} favours the {form} form more than {control} does{phrases.scope(probed)}"
    return f"{favours}, so form moves their verdicts differently."


def _figure(config: Scoring, probed: Probed) -> Figure:
    scale, units, rows = phrases.scale_of(config, probed.judge), phrases.units_of(config, probed.judge), []
    for judge, parts in probed.judges.items():
        note = f"{units.parts(parts.original)[0]} to {units.parts(parts.rewrite)[0]}"
        rows.append(replace(effect(f"Drop under {judge}", parts.drop), note=note, flags=()))
    rows.append(effect("First drop minus second", probed))
    return figure(rows, scale, "Originals minus rewrites" + (", in percentage points" if scale.pass_fail else ""))


PROBE = RestylingProbe()
