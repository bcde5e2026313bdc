"""Scores and comparisons within each value of a column of the outputs, corrected for the number of values."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from eval_assets import sql, stats
from eval_assets.analyses.analysis import Analysis, Findings, Setting
from eval_assets.analyses.comparison import COMPARISONS, Comparison, ComparisonGate
from eval_assets.analyses.measures import Estimating, Topic
from eval_assets.analyses.scores import SCORES, Scored
from eval_assets.dataset.frozen import FROZEN, OUTPUTS, output_column, require_column
from eval_assets.dataset.items import GRADERS, ITEMS, items_needs
from eval_assets.dataset.ratings import ratings_asset
from eval_assets.display import phrases
from eval_assets.display.figures import Figure, figure, row
from eval_assets.display.pieces import Section
from eval_assets.engine import Inputs, Need, Node, Product
from eval_assets.errors import InputError
from eval_assets.results import Json, as_row
from eval_assets.scoring.design import Design, Key
from eval_assets.scoring.finding import FINDING_COLUMNS, Finding
from eval_assets.scoring.graders import Graders
from eval_assets.scoring.grid import Grid, load_grid
from eval_assets.scoring.measurer import Measurer
from eval_assets.store.tables import TableSpec, texts
from eval_assets.suite import Suite, SuiteConfig, Use
from eval_assets.suite.base import OneOrMore

MOST_VALUES = 100
MOST_ROWS_DRAWN = 600
BLANK = "(blank)"
SLICE_ROWS = TableSpec(
    "slices",
    texts("column", "value", "comparison", "system", "instrument") | FINDING_COLUMNS,
    preview='"column", "value", comparison, system, instrument, estimate, low, high, n',
)


@dataclass(frozen=True, kw_only=True)
class SliceScore(Finding):
    column: str
    value: str
    system: str
    instrument: str


@dataclass(frozen=True, kw_only=True)
class SliceComparison(Finding):
    column: str
    value: str
    comparison: str
    instrument: str
    design: str


@dataclass(frozen=True)
class Slice:
    scores: dict[str, dict[str, SliceScore]]
    comparisons: dict[str, SliceComparison]

    def each_score(self) -> list[SliceScore]:
        return [score for by in self.scores.values() for score in by.values()]


@dataclass(frozen=True)
class Sliced:
    slices: dict[str, dict[str, Slice]]
    """By column and value."""


@dataclass(frozen=True)
class Slicing(Estimating[Sliced]):
    columns: list[str]
    comparisons: dict[str, Comparison]

    def compute(self, inputs: Inputs) -> Product[Sliced]:
        values = [(column, value) for column in self.columns for value in _values(column, inputs)]
        confidence = stats.simultaneous_confidence(self.scoring.confidence, len(values))
        overall, result = inputs.result(SCORES.key, Scored), Sliced({column: {} for column in self.columns})
        rows: list[Json] = []
        graders = Graders(inputs.con, inputs.table(GRADERS), self.scoring)
        for column, value in values:
            part = self._slice(column, value, confidence, overall, graders, inputs)
            if findings := [*part.each_score(), *part.comparisons.values()]:
                result.slices[column][value] = part
                rows += map(as_row, findings)
        return Product(result, {SLICE_ROWS: rows})

    def _slice(
        self, column: str, value: str, confidence: float, overall: Scored, graders: Graders, inputs: Inputs
    ) -> Slice:
        # Outputs of the same items that are outside the slice stay, so that they do not look absent.
        items = sql.keep(
            inputs.con,
            f"""WITH inside AS (
                    SELECT system, item_id, item_hash FROM {inputs.table(OUTPUTS)}
                    WHERE {slice_value(column)} = {sql.literal(value)})
                SELECT *, (system, item_id) IN (SELECT (system, item_id) FROM inside) AS is_inside
                FROM {inputs.table(ITEMS)}
                WHERE item_hash IN (SELECT item_hash FROM inside) OR item_id IN (SELECT item_id FROM inside)""",
        )
        config, part, cells = self.scoring, Slice({}, {}), overall.cells()

        @cache
        def grid(instrument: str, criterion: str | None, key: Key) -> Grid:
            own = [cell for cell in cells if cell[1] == instrument]
            return load_grid(inputs.con, items, config, own, criterion=criterion, key=key, only="is_inside")

        def compare(asked: Comparison, design: Design) -> Finding | None:
            if asked.instrument in config.voters():
                net = asked.of_votes(
                    inputs, config, design, confidence, f"{slice_value(column)} = {sql.literal(value)}"
                )
                return net if net.n or net.missing else None
            pair = asked.measurer(config, grid(asked.instrument, asked.criterion, design.key), confidence)
            a, b = (asked.a, asked.instrument), (asked.b, asked.instrument)
            if not (pair.grid.columns[a].due | pair.grid.columns[b].due).any():
                return None
            difference = pair.between(design, {a: 1}, {b: 1})
            return graders.flagged(difference, asked.instrument, asked.a, asked.b, asked.criterion)

        for system, name in (cell for cell, score in cells.items() if score.ok):
            scores = Measurer(config, grid(name, None, "item_hash"), confidence=confidence)
            if scores.meant([(system, name)]).any():
                part.scores.setdefault(system, {})[name] = SliceScore(
                    **scores.paired({(system, name): 1}).core(),
                    column=column,
                    value=value,
                    system=system,
                    instrument=name,
                )
        for name, asked in self.comparisons.items():
            design = inputs.result(f"design/{name}", Design)
            if design.design and (finding := compare(asked, design)):
                part.comparisons[name] = SliceComparison(
                    **finding.core(),
                    column=column,
                    value=value,
                    comparison=name,
                    instrument=asked.instrument,
                    design=design.design,
                )
        inputs.con.execute(f"DROP TABLE {items}")
        return part

    def not_current(self, reason: str) -> Sliced:
        return Sliced({})

    def topics(self, result: Sliced) -> Iterator[Topic]:
        yield from ()


def slice_value(column: str) -> str:
    return f"coalesce({output_column(column)}, {sql.literal(BLANK)})"


def _values(column: str, inputs: Inputs) -> list[str]:
    outputs = inputs.table(OUTPUTS)
    require_column(inputs.con, outputs, column, SLICES.key)
    found = inputs.rows(
        f"SELECT DISTINCT {slice_value(column)} AS value FROM {outputs} ORDER BY 1 LIMIT {MOST_VALUES + 1}"
    )
    if len(found) > MOST_VALUES:
        raise InputError(
            f"suite.yaml: the slice {column!r} has over {MOST_VALUES} values. Add a column that groups them."
        )
    return [row["value"] for row in found]


class Slices(Analysis[list[str] | None, dict[str, dict[str, Slice]]]):
    key, title = "slices", "Slices"
    setting = Setting(OneOrMore | None, None, "Columns of the outputs to break scores and comparisons down by.")
    tables, decides = (SLICE_ROWS,), False

    def uses(self, config: SuiteConfig) -> Iterator[Use]:
        yield Use((self.key,), columns=self.declared(config) or ())

    def nodes(self, suite: Suite) -> Iterator[Node]:
        config, comparisons = suite.config, COMPARISONS.declared(suite.config)
        if columns := self.declared(config):
            yield Node(
                self.key,
                f"Scores and comparisons by {', '.join(columns)}.",
                Slicing(config.about(config.instruments), columns, comparisons),
                [
                    Need(FROZEN),
                    Need(SCORES.key),
                    *items_needs(config),
                    *(Need(ratings_asset(config, name)) for name in config.voters()),
                    *(Need(f"design/{name}") for name in comparisons),
                ],
            )

    def result(self, found: Findings) -> dict[str, dict[str, Slice]]:
        return found.result(self.key, Sliced).slices if self.declared(found.config) else {}

    def sections(self, found: Findings, inputs: Inputs) -> Iterator[Section]:
        if columns := [
            (column, list(_figures(found.config, parts)), [s for part in parts.values() for s in part.each_score()])
            for column, parts in found.of(self).items()
        ]:
            yield Section(self.key, self.title, "analyses/slices.html", {"columns": columns})


def _figures(config: SuiteConfig, parts: dict[str, Slice]) -> Iterator[Figure]:
    """Each comparison within the values of one column. Where there is no room for all, gated ones come first."""
    gated = {gate.comparison for gate in config.gates.values() if isinstance(gate, ComparisonGate)}
    room = MOST_ROWS_DRAWN // len(SLICES.declared(config) or [None])
    for name, asked in sorted(COMPARISONS.declared(config).items(), key=lambda entry: entry[0] not in gated):
        compared = (part.comparisons[name] for part in parts.values() if name in part.comparisons)
        if rows := [row(found.value, found, tone=phrases.tone(config, asked.instrument, found)) for found in compared]:
            unit = phrases.difference_in(config, asked.instrument, asked.criterion, asked.quantile)
            shown = figure(rows[:room], asked.scale(config), f"{name}: {asked.a} minus {asked.b}, {unit}")
            yield replace(shown, left_out=len(rows) - len(shown.plot.rows))
            room -= len(shown.plot.rows)


SLICES = Slices()
