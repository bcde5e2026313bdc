"""One request for a page of a suite: what is current at this moment, and what the address asks for."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import ceil

from markupsafe import Markup

from eval_assets.analyses import ANALYSES
from eval_assets.analyses.lists import OutputList
from eval_assets.dataset.frozen import FROZEN, OUTPUTS, FrozenSet
from eval_assets.dataset.holdout import HOLDOUT, has_labels, holdout_of, listable_rows
from eval_assets.dataset.items import ITEMS, OTHER_ITEMS
from eval_assets.display.pieces import Section
from eval_assets.display.rendering import templates
from eval_assets.engine import Inputs
from eval_assets.errors import InputError, RefusedError
from eval_assets.report.accounts import has_run
from eval_assets.report.snapshot import Snapshot
from eval_assets.suite import SuiteConfig
from eval_assets.suite.names import suggestion
from eval_assets.viewer.addresses import address
from eval_assets.viewer.memory import Memory
from eval_assets.viewer.sources import Source


@dataclass(frozen=True)
class Paging:
    total: int
    size: int
    number: int

    @property
    def last(self) -> int:
        return max(ceil(self.total / self.size), 1)

    @property
    def start(self) -> int:
        return (self.number - 1) * self.size

    @property
    def limit(self) -> str:
        return f"LIMIT {self.size} OFFSET {self.start}"


@dataclass(frozen=True)
class Visit:
    source: Source
    snapshot: Snapshot
    inputs: Inputs
    memory: Memory
    page: str
    query: Mapping[str, str]

    @property
    def config(self) -> SuiteConfig:
        return self.snapshot.suite.config

    @property
    def tabs(self) -> dict[str, str]:
        """By page, the titles of those that have something to show."""
        if not has_run(self.snapshot.summary):
            return {"": "Decision"}
        is_alone = FROZEN in self.inputs.records and len(self.systems) < 2
        compare = {} if is_alone else {"compare": "Compare"}
        return {"": "Decision", **compare, "outputs": "Outputs", "report": "Report"}

    def link(self, page: str = "", /, **query: object) -> str:
        return address(self.snapshot.suite.name, page, **query)

    def changed(self, **changes: object) -> str:
        """This address with some of its query changed. Any change but that of the page goes back to the first."""
        return self.link(self.page, **{**self.query, "page": None, **changes})

    def render(self, template: str, /, **values: object) -> str:
        return render(template, self.source, **self._shared, **values)

    def draw(self, section: Section) -> Markup:
        """A part of the report, without its link to the lineage."""
        return Markup(_filled(section.template, self._shared | {"traced": ()} | dict(section.values)))

    @property
    def _shared(self) -> dict[str, object]:
        return {"visit": self, "suite": self.snapshot.suite.name, "config": self.config}

    def choice(self, key: str, known: Collection[str], noun: str | None = None) -> str | None:
        """What the address gives for `key`, if anything. It must be one of `known`."""
        if (value := self.query.get(key)) and value not in known:
            raise InputError(f"There is no {noun or key} {value!r}. {suggestion(value, known)}")
        return value or None

    def paging(self, total: int, size: int) -> Paging:
        """A page past the end is the last, since a list may have shrunk since its address was saved."""
        asked = self.query.get("page", "")
        number = int(asked[:9]) if asked.isdecimal() else 1
        return Paging(total, size, min(max(number, 1), Paging(total, size, 1).last))

    def require(self, *assets: str) -> None:
        for asset in assets:
            if isinstance(reason := self.snapshot.standings[asset], str):
                raise RefusedError(reason)

    @cached_property
    def systems(self) -> list[str]:
        self.require(FROZEN)
        return list(self.inputs.result(FROZEN, FrozenSet).systems)

    @property
    def outputs(self) -> str:
        self.require(FROZEN)
        return self.inputs.table(OUTPUTS)

    def items_asset(self, system: str) -> str:
        return next((f"items/{name}" for name, held in self.config.holders.items() if held == system), OTHER_ITEMS)

    def items(self, systems: Collection[str]) -> str:
        """The per-item tables that hold these systems, which must all be current."""
        self.require(*(assets := dict.fromkeys(map(self.items_asset, systems))))
        return self.inputs.table(ITEMS, *assets)

    def withholds(self, instrument: str) -> bool:
        """Whether its scores of the items that the audit holds out must stay unseen."""
        return bool(holdout_of(self.config)) and has_labels(self.config, instrument)

    def listable(self, systems: Collection[str], instrument: str, key: str = "item_hash") -> str:
        """`items`, without those on which this instrument must stay unseen."""
        if not self.withholds(instrument):
            return self.items(systems)
        self.require(HOLDOUT)
        return listable_rows(self.items(systems), self.inputs, self.config, instrument, key)

    @cached_property
    def declared_lists(self) -> dict[str, OutputList]:
        return {listed.name: listed for analysis in ANALYSES for listed in analysis.lists(self.snapshot.findings)}

    def lists(self, topic: str | None = None) -> list[OutputList]:
        """Those that are current: all, or those that explain one topic."""
        current = (listed for listed in self.declared_lists.values() if listed.asset in self.inputs.records)
        return [listed for listed in current if topic is None or topic in listed.topics]


def render(template: str, source: Source, /, **values: object) -> str:
    return _filled(f"viewer/templates/{template}.html", {"source": source, "visit": None, "address": address} | values)


def _filled(template: str, values: dict[str, object]) -> str:
    parts = templates().get_template("display/parts.html").make_module(values)
    return templates().get_template(template).render(values, parts=parts)
