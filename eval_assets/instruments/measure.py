"""An instrument that reads a number from a column of the outputs, such as a latency, a token count or a cost."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.dataset.frozen import FROZEN, OUTPUTS, output_column, require_column
from eval_assets.dataset.ratings import RATINGS, USABLE, Rated, ratings_asset
from eval_assets.engine import Facts, Inputs, Need, Node, Product, Stage
from eval_assets.instruments.kind import Kind
from eval_assets.readers.limits import quoted
from eval_assets.readers.score_cells import gap_of, score_of
from eval_assets.readers.text import trimmed
from eval_assets.suite import OVERALL, Criterion, Grading, Instrument, OpenScale, Scale, Suite
from eval_assets.suite.base import Name
from eval_assets.suite.rubric import Rubric

# Whole numbers are exact up to here. Beyond it, a value is a marker such as the largest integer.
READABLE = Scale(0, 1e15)
MOST_QUOTED = 3
# Commas that can only mark thousands: there are several, or a decimal point follows.
_GROUPED = r"\s*\d{1,3}(,\d{3})+(,\d{3}|\.\d+)\s*"


class Measured(Instrument):
    kind: Literal["measure"] = "measure"
    """A number that was recorded with each output. It starts at 0 and has no upper end."""
    column: Name
    """The column of the outputs that holds it."""
    better: Literal["higher", "lower"] = "lower"
    """Which way is good. A gate on a comparison needs it stated."""
    unit: Annotated[str, Field(max_length=20, pattern=r"^[^\x00-\x1f]*$")] = ""
    """What it is counted in, such as ms. Thresholds and margins are in this unit."""

    @property
    def asset_prefix(self) -> str:
        return "measure"

    @property
    def role(self) -> str:
        return "measure"

    def grading(self, rubric: Rubric) -> Grading:
        scale = OpenScale(unit=self.unit)
        return Grading({OVERALL: Criterion(None, scale)}, scale, "mean", self.better)

    def describe(self, grading: Grading) -> Iterator[str]:
        unit = f", in {self.unit}" if self.unit else ""
        yield f"A measure, read from the column “{self.column}” of the outputs{unit}; {self.better} is better."

    def columns_read(self) -> list[str]:
        return [self.column]


@dataclass(frozen=True)
class ReadingMeasure(Stage[Rated]):
    name: str
    column: str
    unit: str

    def compute(self, inputs: Inputs) -> Product[Rated]:
        require_column(inputs.con, inputs.table(OUTPUTS), self.column, f"instruments.{self.name}.column")
        read = sql.keep(inputs.con, self._values(inputs.table(OUTPUTS)))
        gaps = f"SELECT cause, count(*) FROM {read} WHERE cause IS NOT NULL GROUP BY 1 ORDER BY 1"
        causes = dict(inputs.con.execute(gaps).fetchall())
        name = sql.literal(self.name)
        ratings = f"""
            SELECT {name} AS instrument, system, item_id, {name} AS rater, '{OVERALL}' AS criterion,
                   score, cause, CASE WHEN score IS NULL THEN cell END AS rationale, output_hash,
                   NULL AS prompt_version, NULL AS returned_model
            FROM {read}"""
        check = USABLE.outcome(not causes, self._about_gaps(read, causes, inputs))
        return Product(Rated([], causes, {}), {RATINGS: ratings}, [check])

    def facts(self, result: Rated) -> Facts:
        return {"column": self.column, "unit": self.unit or None, **result.causes}

    def _values(self, outputs: str) -> str:
        """Of the systems that have the column. An n/a is missing like a blank, since a timeout may be written so."""
        cells = f"SELECT system, item_id, output_hash, {trimmed(output_column(self.column))} AS cell FROM {outputs}"
        unit = sql.literal(self.unit)
        bare = f"""CASE WHEN ends_with(cell, {unit}) THEN left(cell, length(cell) - length({unit}))
                        WHEN starts_with(cell, {unit}) THEN substr(cell, length({unit}) + 1) ELSE cell END"""
        bare = f"CASE WHEN regexp_full_match({bare}, '{_GROUPED}') THEN replace({bare}, ',', '') ELSE {bare} END"
        return f"""
            SELECT *, {score_of("bare", READABLE, "TRY_CAST(bare AS DOUBLE)")} AS score,
                   CASE WHEN score IS NOT NULL THEN NULL WHEN {gap_of("cell")} IS NULL THEN '{Cause.OFF_SCALE}'
                        ELSE '{Cause.BLANK}' END AS cause
            FROM (SELECT *, {bare} AS bare FROM ({cells}) QUALIFY count(cell) OVER (PARTITION BY system) > 0)"""

    def _about_gaps(self, read: str, causes: dict[str, int], inputs: Inputs) -> str:
        if not causes:
            return f"Every value of {self.column} is a number."
        said = f"{sum(causes.values()):,} values of {self.column} count as missing."
        unread = f"SELECT DISTINCT cell FROM {read} WHERE cause = '{Cause.OFF_SCALE}' ORDER BY 1 LIMIT {MOST_QUOTED}"
        if examples := [quoted(row["cell"]) for row in inputs.rows(unread)]:
            said += f" A value must be a plain number from 0 up, unlike {', '.join(examples)}."
        return f"{said} For a call that timed out, record the time at which it gave up."


def measure_nodes(suite: Suite) -> Iterator[Node]:
    for name, measure in suite.config.of_kind(Measured).items():
        yield Node(
            ratings_asset(suite.config, name),
            f"The measure {name}{f', in {measure.unit}' if measure.unit else ''}, from the column {measure.column}.",
            ReadingMeasure(name, measure.column, measure.unit),
            [Need(FROZEN)],
            checks=[USABLE],
        )


MEASURE = Kind(Measured, measure_nodes)
