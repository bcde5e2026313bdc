"""What agreement and the audit both read beside the scores: each rater's own, and the weaknesses of the rows."""

from dataclasses import dataclass, replace

from eval_assets import stats
from eval_assets.dataset.ratings import RATINGS, ratings_asset
from eval_assets.dataset.rulings import with_rulings
from eval_assets.engine import Inputs
from eval_assets.scoring.combining import exact_mean, rater_scores
from eval_assets.scoring.finding import Finding, as_finding
from eval_assets.suite import Scale, Scoring


@dataclass(frozen=True)
class Weaknesses:
    """What may stop a gate from resting on an agreement, which is still worth showing."""

    missing: int
    targeted: bool
    dropped: bool
    """If so, the bounds are those of the complete outputs. Otherwise they must allow for the gaps."""
    not_applicable: int
    mixed_graders: str | None = None

    def of(self, interval: stats.Interval) -> Finding:
        return replace(as_finding(interval), **vars(self))


def rater_rows(config: Scoring, instrument: str, inputs: Inputs, *, ruled: bool = False) -> str:
    """A query like `rater_scores`, of the raters' own answers or of those as `ruled`. A panel has all its members'."""
    parts = []
    for i, name in enumerate(config.members(instrument)):
        ratings = with_rulings(inputs, config, name) if ruled else inputs.table(RATINGS, ratings_asset(config, name))
        parts.append(f"SELECT {i} AS member, * FROM ({rater_scores(ratings, config.grading(name))})")
    return " UNION ALL ".join(parts)


def mean_square(column: str, scale: Scale) -> str:
    """Of an output's raters. It tells how far apart they are, which their mean hides."""
    return exact_mean(f"{column} * {column}", Scale(0, max(bound**2 for bound in scale.bounds)))
