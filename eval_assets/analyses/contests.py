"""How a stage gets at the votes between two systems."""

from dataclasses import replace

from eval_assets import sql
from eval_assets.dataset.frozen import FROZEN, OUTPUTS
from eval_assets.dataset.items import items_needs
from eval_assets.dataset.ratings import DRAWN, Rated, ratings_asset
from eval_assets.dataset.votes import VOTES
from eval_assets.engine import Inputs, Need
from eval_assets.scoring.design import Design
from eval_assets.scoring.finding import Finding, blocked
from eval_assets.scoring.votes import Contest
from eval_assets.stats.stopping import confidence_with
from eval_assets.suite import Scoring, SuiteConfig


def sides_needs(config: SuiteConfig, instrument: str, a: str, b: str) -> list[Need]:
    """What it takes to compare two systems under an instrument, of scores or of votes."""
    votes = [Need(ratings_asset(config, instrument))] if instrument in config.voters() else []
    outputs = [Need(FROZEN, (a, b))] if votes or config.lead(instrument).references() else []
    return [*items_needs(config, [a, b]), *outputs, *votes]


def _stopped_at(inputs: Inputs, asset: str) -> tuple[float, int | None] | None:
    """For a judge that stops early: its look's share of the risk, and how many items it drew from if it did stop."""
    if DRAWN.name not in inputs.records[asset].tables:
        return None
    query = f"SELECT min(risk_share), max(of_items) FILTER (items < of_items) FROM {inputs.table(DRAWN, asset)}"
    share, drawn_from = inputs.con.execute(query).fetchall()[0]
    return None if share is None else (share, drawn_from)


def contest(inputs: Inputs, scoring: Scoring, instrument: str, a: str, b: str) -> Contest:
    asset = ratings_asset(scoring, instrument)
    is_sample = bool(scoring.sampling(instrument) or _stopped_at(inputs, asset))
    return Contest(instrument, a, b, inputs.table(VOTES, asset), inputs.table(OUTPUTS), is_sample)


def net_finding(
    inputs: Inputs,
    scoring: Scoring,
    instrument: str,
    design: Design,
    *,
    drop: bool,
    confidence: float | None = None,
    only: str = "true",
) -> Finding:
    """The net preference for the design's a. `only` is a condition on the outputs."""
    asset = ratings_asset(scoring, instrument)
    if invalid := inputs.result(asset, Rated).invalid:
        return blocked(f"The votes of {instrument} cannot be read. {invalid}")
    share, drawn_from = _stopped_at(inputs, asset) or (1.0, None)
    whole = contest(inputs, scoring, instrument, design.a, design.b)
    own = f"list_contains({sql.literals([design.a, design.b])}, system)"
    chosen = f"SELECT {design.key} FROM {whole.outputs} WHERE {own} AND {only}"
    within = f"(FROM {whole.outputs} WHERE {design.key} IN ({chosen}))"
    level = confidence_with(confidence or scoring.confidence, share)
    finding = replace(whole, outputs=within).net(inputs.con, scoring, design, level, drop=drop)
    return replace(finding, risk_share=share, sample_of=drawn_from) if share < 1 else finding
