"""All systems against each other under each instrument, with intervals that hold together."""

from functools import cache, partial
from itertools import combinations
from typing import Any

from eval_assets import stats
from eval_assets.engine import Inputs, Need, Node, Product, settings
from eval_assets.scoring.design import Design, Designer, Key
from eval_assets.scoring.graders import Graders
from eval_assets.scoring.grid import load_grid
from eval_assets.scoring.measure import Measurer, blocked, measuring_settings
from eval_assets.stages.frozen import FROZEN
from eval_assets.stages.items import items_needs, rated_cells
from eval_assets.stages.scores import SCORES
from eval_assets.suite import Suite, SuiteConfig
from eval_assets.suite.claims import Contrast

LEADERBOARD = "leaderboard"


def leaderboard_node(suite: Suite) -> Node:
    config = suite.config
    declared = [(c.a, c.b, c.design) for c in config.comparisons.values() if c.design]
    return Node(
        LEADERBOARD,
        "Every pair of systems, each with its own design, and the ranks that each system could hold.",
        partial(_compute, config),
        settings(
            declared=declared,
            identity=config.identity,
            skipped=_restyled(config),
            **measuring_settings(config, config.instruments),
        ),
        [Need(FROZEN), Need(SCORES), *items_needs(config)],
    )


def _restyled(config: SuiteConfig) -> str | None:
    """The probe's rewrites are no contender."""
    return config.probe.rewrite if config.probe else None


def _compute(config: SuiteConfig, inputs: Inputs) -> Product:
    designer = Designer(inputs.con, inputs.table("outputs"), identity_declared=bool(config.identity))

    def design(a: str, b: str) -> Design:
        """By content; where that does not decide, as a comparison of the two declares."""
        declared = (Contrast(design=c.design) for c in config.comparisons.values() if c.design and {c.a, c.b} == {a, b})
        by_content = designer.decide(a, b, Contrast())
        return by_content if by_content.design else designer.decide(a, b, next(declared, Contrast()))

    boards = {}
    for name in config.instruments:
        systems = [s for s, instrument in rated_cells(inputs) if instrument == name and s != _restyled(config)]
        if len(systems) > 1 and config.sampling(name) != "targeted":
            boards[name] = _board(config, name, systems, [design(*pair) for pair in combinations(systems, 2)], inputs)
    return Product(
        {
            LEADERBOARD: [{"instrument": name, **row} for name, board in boards.items() for row in board["systems"]],
            "leaderboard_pairs": [
                {"instrument": name, **row} for name, board in boards.items() for row in board["pairs"]
            ],
        },
        {LEADERBOARD: boards},
    )


def _board(config: SuiteConfig, name: str, systems: list[str], designs: list[Design], inputs: Inputs) -> dict[str, Any]:
    confidence = stats.simultaneous_confidence(config.confidence, len(designs))

    @cache
    def measurer(key: Key) -> Measurer:
        grid = load_grid(inputs.con, inputs.table("items"), config, [(system, name) for system in systems], key=key)
        return Measurer(config, grid, confidence=confidence)

    graders = Graders(inputs.con, inputs.table("graders"), config)
    pairs: list[dict[str, Any]] = [
        {"a": d.a, "b": d.b, "design": d.design, "basis": d.basis}
        | (measurer(d.key).between(d, {(d.a, name): 1}, {(d.b, name): 1}) if d.design else blocked(d.reason))
        | graders.flag(name, d.a, d.b)
        for d in designs
    ]
    sign = 1 if config.grading(name).better == "higher" else -1
    # A difference that may be the graders' own separates no ranks.
    intervals = {(p["a"], p["b"]): stats.Interval.from_dict(p) for p in pairs if "mixed_graders" not in p}
    ranks = stats.rank_ranges(systems, intervals, higher_is_better=sign > 0)
    scores = inputs.results[SCORES][SCORES]
    rows = [{"system": s, "best_rank": ranks[s][0], "worst_rank": ranks[s][1], **scores[s][name]} for s in systems]
    rows.sort(key=lambda row: (row["estimate"] is None, -sign * (row["estimate"] or 0)))
    return {"systems": rows, "pairs": pairs}
