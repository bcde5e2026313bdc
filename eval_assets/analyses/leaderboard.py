"""All systems against each other under each instrument, with intervals that hold together."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import combinations

from eval_assets import stats
from eval_assets.analyses.analysis import Analysis, Findings
from eval_assets.analyses.comparison import COMPARISONS
from eval_assets.analyses.design import designer_of
from eval_assets.analyses.measures import Estimating, Topic
from eval_assets.analyses.scores import SCORES, Score, Scored
from eval_assets.analyses.standings import Standings, plain_count
from eval_assets.dataset.frozen import FROZEN
from eval_assets.dataset.grids import whole_grid
from eval_assets.dataset.items import GRADERS, items_needs, rated_cells
from eval_assets.display import phrases
from eval_assets.display.pieces import Line, Listing, Remark, Section
from eval_assets.engine import Inputs, Need, Node, Product
from eval_assets.results import as_row
from eval_assets.scoring.design import Design, Key
from eval_assets.scoring.finding import FINDING_COLUMNS, Finding, blocked
from eval_assets.scoring.graders import Graders
from eval_assets.scoring.measurer import Measurer
from eval_assets.store.tables import TableSpec, counts, texts
from eval_assets.suite import Contrast, Suite

RANKS = TableSpec(
    "leaderboard",
    texts("instrument", "system") | counts("best_rank", "worst_rank") | FINDING_COLUMNS,
    preview="instrument, system, best_rank, worst_rank, estimate, low, high",
)
PAIRS = TableSpec("leaderboard_pairs", texts("instrument", "a", "b", "design", "basis") | FINDING_COLUMNS)


@dataclass(frozen=True, kw_only=True)
class Ranked(Score):
    system: str
    best_rank: int
    worst_rank: int


@dataclass(frozen=True, kw_only=True)
class Pair(Finding):
    a: str
    b: str
    design: str | None
    basis: str | None


@dataclass(frozen=True)
class Board:
    systems: list[Ranked]
    """The best first."""
    pairs: list[Pair]


@dataclass(frozen=True)
class Boards:
    leaderboard: dict[str, Board]
    """By instrument."""


@dataclass(frozen=True)
class Ranking(Estimating[Boards]):
    declared: list[tuple[str, str, Contrast]]
    """The pairs whose design a comparison declares."""
    identity_declared: bool
    derived: list[str]
    """Systems that were made from another's outputs, and are no contenders."""

    def compute(self, inputs: Inputs) -> Product[Boards]:
        designer = designer_of(inputs, identity_declared=self.identity_declared)
        declared = {frozenset((a, b)): asked for a, b, asked in reversed(self.declared)}

        def design(a: str, b: str) -> Design:
            """By content; where that does not decide, as a comparison of the two declares."""
            by_content = designer.decide(a, b, Contrast())
            return (
                by_content if by_content.design else designer.decide(a, b, declared.get(frozenset((a, b)), Contrast()))
            )

        boards, rated = {}, rated_cells(inputs)
        for name in self.scoring.instruments:
            systems = [system for system, instrument in rated if instrument == name and system not in self.derived]
            if len(systems) > 1 and self.scoring.sampling(name) != "targeted":
                boards[name] = self._board(name, systems, [design(*pair) for pair in combinations(systems, 2)], inputs)
        ranks = [as_row(ranked, instrument=name) for name, board in boards.items() for ranked in board.systems]
        pairs = [as_row(pair, instrument=name) for name, board in boards.items() for pair in board.pairs]
        return Product(Boards(boards), {RANKS: ranks, PAIRS: pairs})

    def _board(self, name: str, systems: list[str], designs: list[Design], inputs: Inputs) -> Board:
        config = self.scoring
        confidence = stats.simultaneous_confidence(config.confidence, len(designs))
        graders = Graders(inputs.con, inputs.table(GRADERS), config)

        @cache
        def measurer(key: Key) -> Measurer:
            grid = whole_grid(inputs, config, [(system, name) for system in systems], key=key)
            return Measurer(config, grid, confidence=confidence)

        def pair(d: Design) -> Pair:
            finding = measurer(d.key).between(d, {(d.a, name): 1}, {(d.b, name): 1}) if d.design else blocked(d.reason)
            known = graders.flagged(finding, name, d.a, d.b).core()
            return Pair(**known, a=d.a, b=d.b, design=d.design, basis=d.basis)

        pairs, sign = list(map(pair, designs)), phrases.good_side(config, name)
        # A difference that may be the graders' own separates no ranks.
        separating = {(pair.a, pair.b): pair for pair in pairs if not pair.mixed_graders}
        ranks = stats.rank_ranges(systems, separating, higher_is_better=sign > 0)
        scores = inputs.result(SCORES.key, Scored).scores
        ranked = [
            Ranked(**vars(scores[s][name]), system=s, best_rank=ranks[s][0], worst_rank=ranks[s][1]) for s in systems
        ]
        return Board(sorted(ranked, key=lambda row: (row.estimate is None, -sign * (row.estimate or 0))), pairs)

    def not_current(self, reason: str) -> Boards:
        return Boards({})

    def topics(self, result: Boards) -> Iterator[Topic]:
        yield from ()


class Leaderboards(Analysis[None, dict[str, Board]]):
    key, title = "leaderboard", "Scores"
    tables, decides = (RANKS, PAIRS), False

    def nodes(self, suite: Suite) -> Iterator[Node]:
        config = suite.config
        yield Node(
            self.key,
            "Every pair of systems, each with its own design, and the ranks that each system could hold.",
            Ranking(
                config.about(config.scorers()),
                [(c.a, c.b, Contrast(design=c.design)) for c in COMPARISONS.declared(config).values() if c.design],
                bool(config.identity),
                [system for use in config.uses for system in use.derived],
            ),
            [Need(FROZEN), Need(SCORES.key), *items_needs(config)],
        )

    def result(self, found: Findings) -> dict[str, Board]:
        return found.result(self.key, Boards).leaderboard

    def _standings(self, found: Findings) -> Standings:
        ranks = {
            name: {ranked.system: (ranked.best_rank, ranked.worst_rank) for ranked in board.systems}
            for name, board in found.of(self).items()
        }
        return Standings.of(found.config, found.result(SCORES.key, Scored), ranks)

    def lines(self, found: Findings) -> Iterator[Line]:
        return self._standings(found).lines()

    def headlines(self, found: Findings) -> Iterator[Remark]:
        if not any(compared.ok for compared in found.of(COMPARISONS).values()):
            yield from self._standings(found).headlines()

    def sections(self, found: Findings, inputs: Inputs) -> Iterator[Section]:
        if (standings := self._standings(found)).by_instrument:
            boards = {name: board for name, board in found.of(self).items() if any(pair.ok for pair in board.pairs)}
            values = {"standings": standings, "boards": boards, "plain_count": plain_count}
            yield Section("scores", self.title, "analyses/leaderboard.html", values)

    def remarks(self, found: Findings) -> Iterator[Listing]:
        if (listing := self._standings(found).listing()).rows:
            yield listing


LEADERBOARD = Leaderboards()
