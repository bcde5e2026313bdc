"""The per-item table: a row for each output and instrument, with its score or the cause of its absence."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.dataset.frozen import FROZEN, OUTPUTS, REMOVED_OUTPUTS, FrozenSet
from eval_assets.dataset.ratings import DRAWN, SAMPLES, ratings_asset, ratings_assets
from eval_assets.dataset.rulings import IS_RULING, beside_rulings, disputes, with_rulings
from eval_assets.engine import CheckSpec, Facts, Inputs, Need, Node, Product, Stage
from eval_assets.errors import InputError
from eval_assets.scoring.combining import output_scores, panel_scores, rater_scores
from eval_assets.scoring.graders import count_graders
from eval_assets.store.tables import TableSpec, counts, numbers, texts
from eval_assets.suite import Live, Recorded, Scoring, Suite, SuiteConfig
from eval_assets.suite.names import suggestion
from eval_assets.suite.roles import ROLES

OTHER_ITEMS = "other_systems"
# The largest bias, as a share of the scale, that uneven repeats may give a sample of single outputs.
TOLERATED_TILT = 0.01
COMPLETE = CheckSpec("complete", "Every output that an instrument was meant to rate has a score.")
_NO_GAPS = "No score is missing."
ITEMS = TableSpec(
    "items",
    texts("system", "item_id", "item_hash", "cluster", "instrument")
    | numbers("score")
    | {"covered": "BOOLEAN", "changed": "BOOLEAN"}
    | texts("cause")
    | {"criteria": "MAP(VARCHAR, DOUBLE)", "not_applicable": "VARCHAR[]", "ruled": "VARCHAR[]", "disputed": "VARCHAR[]"}
    | counts("raters", "unfinished_raters", "lost_labels")
    | texts("prompt_version", "output_hash")
    | numbers("risk_share"),
    preview="system, item_id, instrument, score, cause, raters",
)
GRADERS = TableSpec(
    "graders", texts("system", "instrument", "criterion", "grader") | counts("outputs") | {"is_lead": "BOOLEAN"}
)


@dataclass(frozen=True)
class Coverage:
    """How many outputs of a system an instrument was meant to rate, and the gaps among them."""

    outputs: int
    scored: int
    not_applicable: int
    missing: dict[str, int]
    """By cause."""
    unfinished_ratings: int
    lost_labels: int
    fewest_raters: int
    most_raters: int


@dataclass(frozen=True)
class Covered:
    coverage: dict[str, dict[str, Coverage]]
    """By system and instrument."""

    def cells(self) -> Iterator[tuple[str, str, Coverage]]:
        return ((system, name, cell) for system, by in self.coverage.items() for name, cell in by.items())

    def gaps(self) -> Iterator[str]:
        for system, name, cell in self.cells():
            if cell.missing:
                causes = ", ".join(f"{count} {cause}" for cause, count in cell.missing.items())
                yield f"{name} lacks {sum(cell.missing.values())} of {cell.outputs} outputs of {system} ({causes})"
            if cell.lost_labels:
                yield f"{name} has lost {cell.lost_labels} outputs of {system} from its sample"


@dataclass(frozen=True)
class Tabulating(Stage[Covered]):
    scoring: Scoring
    system: str | None
    """None for all the systems but `others`."""
    others: list[str]
    asked: list[str]
    """The instruments that must score the system."""
    may_be_absent: bool
    standing_in: bool = False
    """As `panel_scores` takes it. Only the check of an old bundle sets it."""

    def compute(self, inputs: Inputs) -> Product[Covered]:
        mine = f"NOT list_contains({sql.literals(self.others)}, system)"
        columns = "system, item_id, item_hash, cluster, output_hash, changed"
        outputs = sql.keep(inputs.con, f"SELECT {columns} FROM {inputs.table(OUTPUTS)} WHERE {mine}")
        self._refuse_misspelt(outputs, inputs)
        # Most suites name every system, and planning the queries below takes longer than a small suite's rows do.
        if not sql.scalar(inputs.con, f"SELECT count(*) FROM {outputs}"):
            return Product(Covered({}), {ITEMS: [], GRADERS: []}, [COMPLETE.outcome(True, _NO_GAPS)])
        if not self.scoring.instruments:
            return Product(Covered({}), {ITEMS: [], GRADERS: []}, [COMPLETE.outcome(True, "No score is due.")])
        items = sql.keep(inputs.con, self._rows(mine, outputs, inputs))
        covered = _coverage(items, inputs)
        gaps = "; ".join(covered.gaps())
        message = f"{gaps}. Rate or restore them: past 5% an interval is blocked." if gaps else _NO_GAPS
        return Product(
            covered,
            {ITEMS: f"FROM {items}", GRADERS: self._graders(mine, inputs)},
            [COMPLETE.outcome(not gaps, message)],
        )

    def facts(self, result: Covered) -> Facts:
        missing = sum(sum(cell.missing.values()) for *_, cell in result.cells())
        return {"systems": ", ".join(result.coverage) or "none", "missing scores": missing}

    def _refuse_misspelt(self, outputs: str, inputs: Inputs) -> None:
        """A system that has lost its rows, or is yet to get them, is blocked later. One never heard of is a slip."""
        rows = f"SELECT (SELECT count(*) FROM {outputs}) + (SELECT count(*) FROM {inputs.table(REMOVED_OUTPUTS)})"
        if self.system and not self.may_be_absent and not sql.scalar(inputs.con, rows):
            hint = suggestion(self.system, inputs.result(FROZEN, FrozenSet).systems)
            raise InputError(f"suite.yaml names the system {self.system!r}, which is not in the outputs. {hint}")

    def _graders(self, mine: str, inputs: Inputs) -> str:
        config, parts = self.scoring, []
        for name in (name for name, instrument in config.instruments.items() if not instrument.members):
            said = f"(SELECT *, {IS_RULING} AS is_lead FROM {self._said(name, mine, inputs)})"
            parts.append(count_graders(said, len(config.grading(name).criteria)))
        return " UNION ALL ".join(parts)

    def _said(self, member: str, mine: str, inputs: Inputs) -> str:
        return f"(FROM {beside_rulings(inputs, ratings_asset(self.scoring, member))} WHERE {mine})"

    def _with_disputes(self, scored: str, instrument: str, mine: str, inputs: Inputs) -> str:
        """With the criteria that a lead has `ruled` on, and those still `disputed`, once for each member."""
        people = [member for member in self.scoring.members(instrument) if self.scoring.kind(member) == "human"]
        if not people:
            return f"SELECT *, []::VARCHAR[] AS ruled, []::VARCHAR[] AS disputed FROM ({scored})"
        questions = " UNION ALL ".join(disputes(self._said(member, mine, inputs)) for member in people)
        return f"""
            SELECT * REPLACE (coalesce(list_sort(ruled), []) AS ruled, coalesce(list_sort(disputed), []) AS disputed)
            FROM ({scored}) LEFT JOIN (
                SELECT system, item_id, list(criterion) FILTER (is_ruled) AS ruled,
                       list(criterion) FILTER (NOT is_ruled) AS disputed
                FROM ({questions}) GROUP BY ALL) USING (system, item_id)"""

    def _rows(self, mine: str, outputs: str, inputs: Inputs) -> str:
        parts = []
        for name in self.scoring.instruments:
            grading = self.scoring.grading(name)
            members = [self._member_rows(member, name, mine, outputs, inputs) for member in self.scoring.members(name)]
            scored = members[0]
            if len(members) > 1:
                together = " UNION ALL ".join(f"({rows})" for rows in members)
                scored = panel_scores(together, len(members), grading, standing_in=self.standing_in)
            scored = self._with_disputes(scored, name, mine, inputs)
            order = {c: i for i, c in enumerate(sorted(grading.criteria))}
            scores = sql.number_map({c: f"c{i}" for c, i in order.items()})
            skipped = ", ".join(f"CASE WHEN na{i} THEN {sql.literal(c)} END" for c, i in order.items())
            parts.append(
                f"""SELECT mine.*, {sql.literal(name)} AS instrument, covered, score,
                           CASE WHEN covered THEN cause END AS cause, {scores} AS criteria,
                           list_filter([{skipped}], lambda name: name IS NOT NULL) AS not_applicable,
                           ruled, disputed, raters, unfinished_raters, lost_labels, prompt_version, risk_share
                    FROM ({scored}) JOIN {outputs} AS mine USING (system, item_id)"""
            )
        return " UNION ALL ".join(parts)

    def _member_rows(self, member: str, instrument: str, mine: str, outputs: str, inputs: Inputs) -> str:
        """Every output, with the score that one instrument's own ratings give it, and whether it was meant to."""
        asset, grading = ratings_asset(self.scoring, member), self.scoring.grading(member)
        ratings = f"(FROM {with_rulings(inputs, self.scoring, member)} WHERE {mine})"
        declared, asked = self.scoring.of_kind(Recorded).get(member), instrument in self.asked
        covered, lost = "true" if asked else f"system IN (SELECT DISTINCT system FROM {ratings})", "0"
        stops, share = (live := self.scoring.of_kind(Live).get(member)) and live.stop, "NULL::DOUBLE"
        if stops:
            share = f"(SELECT min(risk_share) FROM {inputs.table(DRAWN, asset)} d WHERE d.system = due.system)"
        if stops or (declared and declared.sampling):
            covered = f"(system, item_id) IN (SELECT (system, item_id) FROM {inputs.table(SAMPLES, asset)})"
        if declared and declared.sampling == "random":
            covered = _whole_items(covered, outputs)
        if declared and declared.sample_size:
            found = "count(*) FILTER (covered) OVER (PARTITION BY system)"
            drawn = f"least({declared.sample_size}, count(*) OVER (PARTITION BY system))"
            lost = f"CASE WHEN {asked} OR {found} > 0 THEN greatest({drawn} - {found}, 0) ELSE 0 END"
        return f"""
            SELECT system, item_id, scores.* EXCLUDE (system, item_id) REPLACE (
                       CASE WHEN score IS NULL THEN coalesce(cause, '{Cause.ABSENT}') END AS cause,
                       coalesce(raters, 0) AS raters, coalesce(unfinished_raters, 0) AS unfinished_raters),
                   covered, {lost} AS lost_labels, risk_share
            FROM (SELECT system, item_id, {covered} AS covered, {share} AS risk_share FROM {outputs} AS due)
            LEFT JOIN ({output_scores(rater_scores(ratings, grading), grading)}) scores USING (system, item_id)"""


def _whole_items(sampled: str, outputs: str) -> str:
    """Drawing single outputs would favour the items with most repeats, so where those vary, whole items are due."""
    uneven = f"""
        SELECT system FROM (
            SELECT system, count(*) AS repeats, avg(count(*)) OVER (PARTITION BY system) AS usual
            FROM {outputs} GROUP BY system, item_hash)
        GROUP BY 1 HAVING sum(abs(repeats - usual)) / 2 > {TOLERATED_TILT} * sum(repeats)"""
    touched = f"SELECT (system, item_hash) FROM {outputs} WHERE {sampled} AND system IN ({uneven})"
    return f"({sampled} OR (system, item_hash) IN ({touched}))"


def _coverage(items: str, inputs: Inputs) -> Covered:
    coverage: dict[str, dict[str, Coverage]] = {}
    for row in inputs.rows(
        f"""SELECT system, instrument, count(*) AS outputs, count(score) AS scored,
                   count(*) FILTER (cause = '{Cause.NOT_APPLICABLE}') AS not_applicable,
                   coalesce(histogram(nullif(cause, '{Cause.NOT_APPLICABLE}')), MAP {{}}) AS missing,
                   sum(unfinished_raters)::BIGINT AS unfinished_ratings,
                   max(lost_labels) AS lost_labels, min(raters) AS fewest_raters, max(raters) AS most_raters
            FROM {items} WHERE covered GROUP BY 1, 2 ORDER BY 1, 2"""
    ):
        system, instrument = row.pop("system"), row.pop("instrument")
        coverage.setdefault(system, {})[instrument] = Coverage(**row)
    return Covered(coverage)


def items_nodes(suite: Suite) -> Iterator[Node]:
    """An asset for each system that suite.yaml names, and one for the rest, which are known only from the outputs."""
    config = suite.config
    scoring, read = config.about(config.scorers()), [FROZEN, *ratings_assets(config, config.scorers())]
    # The per-item rows are the same at any confidence.
    scoring = scoring.without("confidence", "cluster")
    awaited = {*ROLES, *config.systems, *(system for use in config.uses for system in use.derived)}
    for name, system in config.holders.items():
        yield Node(
            f"items/{name}",
            f"Each output of {system}, scored by each instrument.",
            Tabulating(scoring, system, [], config.asked.get(system, []), system in awaited),
            [Need(asset, (system,)) for asset in read],
            checks=[COMPLETE],
            # Dagster's graph cannot know that a role will stand for this system, so it may reach a reader first.
            on_demand=bool(config.roles) and name not in ROLES,
        )
    yield Node(
        OTHER_ITEMS,
        "The per-item table of the systems that suite.yaml does not name.",
        Tabulating(scoring, None, config.named_systems, [], True),
        list(map(Need, read)),
        checks=[COMPLETE],
    )


def items_needs(config: SuiteConfig, systems: Iterable[str] | None = None) -> list[Need]:
    """The per-item tables of `systems`, or of all."""
    if systems is None:
        return [*(Need(f"items/{name}") for name in config.holders), Need(OTHER_ITEMS)]
    return [Need(_items_asset(config, system)) for system in dict.fromkeys(systems) if not config.reported(system)]


def _items_asset(config: SuiteConfig, system: str) -> str:
    return f"items/{config.written_as(system)}"


def items_of(inputs: Inputs, *systems: str) -> str:
    """The per-item tables among `inputs` that can hold these systems' rows, so that no other is opened."""
    own = [f"items/{system}" for system in systems]
    shared = [] if inputs.records.keys() >= set(own) else [*(f"items/{role}" for role in ROLES), OTHER_ITEMS]
    return inputs.table(ITEMS, *own, *shared)


def rated_cells(inputs: Inputs) -> list[tuple[str, str]]:
    """The (system, instrument) pairs that are meant to have scores, among the per-item tables of `inputs`."""
    return sorted(cell[:2] for covered in inputs.results_with(ITEMS, Covered) for cell in covered.cells())
