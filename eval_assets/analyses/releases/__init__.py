"""The releases of a suite that uses `$candidate` or `$released`, and their scores over time."""

from collections.abc import Iterator

from eval_assets.analyses.analysis import Analysis, Findings
from eval_assets.analyses.comparison import COMPARISONS, ComparisonGate
from eval_assets.analyses.releases.history import AS_PROMOTED, RELEASE_ROWS, History, Recalling
from eval_assets.analyses.scores import SCORES
from eval_assets.dataset.candidates import promoted_file
from eval_assets.dataset.frozen import FROZEN
from eval_assets.dataset.items import items_needs
from eval_assets.display.figures import Figure
from eval_assets.display.pieces import Line, Section
from eval_assets.display.units import count
from eval_assets.engine import Inputs, Need, Node
from eval_assets.suite import Problem, Suite, SuiteConfig
from eval_assets.suite.roles import CANDIDATE, Promotion

MOST_LINES = 5


class Releases(Analysis[None, list[Promotion]]):
    key, title = "releases", "Releases"
    tables = (RELEASE_ROWS,)

    def problems(self, config: SuiteConfig) -> Iterator[Problem]:
        for name, gate in config.gates.items():
            asked = COMPARISONS.declared(config).get(gate.comparison) if isinstance(gate, ComparisonGate) else None
            if asked and asked.b == CANDIDATE:
                yield ("gates", name), f"a gate vouches for `a`, and its comparison has {CANDIDATE} as `b`. Swap them."

    def nodes(self, suite: Suite) -> Iterator[Node]:
        config = suite.config
        if not (roles := config.roles):
            return
        baseline = roles.baseline_number or 0
        numbers = filter(None, [baseline, baseline + 1 if roles.promoted else 0])
        sources = [suite.promotions_file, *(promoted_file(suite, number) for number in numbers)]
        yield Node(
            self.key,
            "The candidate, the releases before it, and their scores over time.",
            Recalling(config.about(config.instruments), roles),
            [Need(FROZEN), Need(SCORES.key), *items_needs(config)],
            sources=lambda: sources,
            checks=[AS_PROMOTED],
        )

    def history(self, found: Findings) -> History:
        return found.result(self.key, History) if found.config.roles else History()

    def result(self, found: Findings) -> list[Promotion]:
        return self.history(found).releases

    def obstacles(self, found: Findings) -> Iterator[str]:
        yield from self.history(found).problems

    def lines(self, found: Findings) -> Iterator[Line]:
        for release in found.of(self)[-MOST_LINES:]:
            override = f", by override: {release.override}" if release.override else ""
            detail = f"{count(release.items, 'item')}{override}"
            yield Line(f"{release.number}. {release.system}", release.promoted_at[:10], detail)

    def sections(self, found: Findings, inputs: Inputs) -> Iterator[Section]:
        if (history := self.history(found)).releases:
            plots = {name: history.plot(found.config, name) for name in found.config.instruments}
            figures = [Figure(plot, f"“{name}” over releases") for name, plot in plots.items() if plot.rows]
            values = {"figures": figures, "releases": history.releases}
            yield Section(self.key, self.title, "analyses/releases/section.html", values)


RELEASES = Releases()
