"""What an analysis declares. The command line, the report and Dagster know analyses only through this."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar, cast

from eval_assets.analyses.claims import AnalysisGate
from eval_assets.analyses.lists import OutputList
from eval_assets.analyses.measures import Estimating, Topic
from eval_assets.display.figures import figure, row
from eval_assets.display.pieces import Line, Listing, Remark, Section
from eval_assets.engine import Inputs, Node, Standing
from eval_assets.store import TableSpec
from eval_assets.suite import Problem, Suite, SuiteConfig, Use

D = TypeVar("D")
R = TypeVar("R")


class Setting(NamedTuple):
    """An analysis's key in suite.yaml."""

    annotation: Any
    default: Any
    description: str


class Analysis(ABC, Generic[D, R]):
    """D is what suite.yaml declares under `key`, and R is what `run --json` has under the same key."""

    key: ClassVar[str]
    title: ClassVar[str]
    setting: ClassVar[Setting | None] = None
    tables: ClassVar[Sequence[TableSpec]] = ()
    gates: ClassVar[Sequence[type[AnalysisGate]]] = ()
    decides: ClassVar[bool] = True
    """False if neither a gate nor the release can rest on it."""

    def declared(self, config: SuiteConfig) -> D:
        return cast(D, getattr(config, self.key))

    def uses(self, config: SuiteConfig) -> Iterator[Use]:
        yield from ()

    def problems(self, config: SuiteConfig) -> Iterator[Problem]:
        yield from ()

    @abstractmethod
    def nodes(self, suite: Suite) -> Iterable[Node]: ...

    @abstractmethod
    def result(self, found: "Findings") -> R: ...

    def obstacles(self, found: "Findings") -> Iterator[str]:
        """Reasons to withhold the release that are no gate's."""
        yield from ()

    def lines(self, found: "Findings") -> Iterator[Line]:
        """For the terminal. By default, each of its measures."""
        for topic in found.topics(self):
            yield from (Line.of(f"{topic.name}, {m.label}", m.finding, signed=m.signed) for m in topic.measures)

    def sections(self, found: "Findings", inputs: Inputs) -> Iterator[Section]:
        """For the page. By default, a figure of each topic's measures. `inputs` has the assets that are current."""
        figures = [
            figure(
                [row(m.label, m.finding) for m in measures], measures[0].scale, topic.title, signed=measures[0].signed
            )
            for topic in found.topics(self)
            if (measures := topic.measures)
        ]
        if figures:
            values = {"title": self.title, "lineage": found.nodes[self.key][0].kind, "figures": figures}
            yield Section(self.key, self.title, "display/figures.html", values)

    def headlines(self, found: "Findings") -> Iterator[Remark]:
        """For the page's first screen: its main findings, each a short `lead` with the evidence as `text`."""
        yield from ()

    def remarks(self, found: "Findings") -> Iterator[Remark | Listing]:
        """For summary.md."""
        yield from ()

    def examples(self, found: "Findings", inputs: Inputs) -> Iterator[Remark | Listing]:
        """For summary.md too: the few rows that a reader should see."""
        yield from ()

    def lists(self, found: "Findings") -> Iterator[OutputList]:
        """For the viewer: the outputs behind its numbers."""
        yield from ()

    def held_back(self, found: "Findings", inputs: Inputs, instruments: Sequence[str]) -> str | None:
        """A query for the `system` and `item_id` of outputs that no list may show these instruments to differ on."""
        return None


@dataclass
class Findings:
    """The typed results of a suite's analyses. Whatever is not current is there too, as blocked."""

    config: SuiteConfig
    nodes: Mapping[str, Sequence[Node]]
    """By analysis."""
    standings: Mapping[str, Standing]
    _made: dict[Hashable, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        stages = ((node.name, node.stage) for nodes in self.nodes.values() for node in nodes)
        self.stages: dict[str, Estimating[Any]] = {name: s for name, s in stages if isinstance(s, Estimating)}

    def once(self, key: Hashable, make: Callable[[], R]) -> R:
        """What `make` gives, kept for all that is shown of these findings."""
        if key not in self._made:
            self._made[key] = make()
        return cast(R, self._made[key])

    def result(self, asset: str, shape: type[R]) -> R:
        stage, standing = self.stages[asset], self.standings[asset]
        found = self.once(
            asset, lambda: stage.not_current(standing) if isinstance(standing, str) else stage.result_of(standing)
        )
        return cast(R, found)

    def of(self, analysis: Analysis[Any, R]) -> R:
        return self.once(analysis, lambda: analysis.result(self))

    def topics_of(self, asset: str) -> Iterator[Topic]:
        return self.stages[asset].topics(self.result(asset, object))

    def topics(self, analysis: Analysis[Any, Any]) -> Iterator[Topic]:
        assets = (node.name for node in self.nodes[analysis.key] if node.name in self.stages)
        return (topic for asset in assets for topic in self.topics_of(asset))
