"""Arrays in, numbers out. docs/methods.md gives each method, its assumptions and its measured coverage."""

from eval_assets.stats.agreement import krippendorff_alpha, pairwise_agreement
from eval_assets.stats.contrast import Term, contrast_interval, too_many_missing
from eval_assets.stats.corrected import Corrected, corrected_interval
from eval_assets.stats.designs import independent_interval, overlapping_interval, paired_interval, score_interval
from eval_assets.stats.family import Departures, Graded, judge_departures
from eval_assets.stats.interval import Interval
from eval_assets.stats.planning import POWER, MoreItems, items_needed, look_confidence, more_items
from eval_assets.stats.quantiles import Outputs, quantile_interval
from eval_assets.stats.ranking import rank_ranges, simultaneous_confidence
from eval_assets.stats.unbounded import unbounded_interval
from eval_assets.stats.validity import judge_validity

__all__ = [
    "POWER",
    "Corrected",
    "Departures",
    "Graded",
    "Interval",
    "MoreItems",
    "Outputs",
    "Term",
    "contrast_interval",
    "corrected_interval",
    "independent_interval",
    "items_needed",
    "judge_departures",
    "judge_validity",
    "krippendorff_alpha",
    "look_confidence",
    "more_items",
    "overlapping_interval",
    "paired_interval",
    "pairwise_agreement",
    "quantile_interval",
    "rank_ranges",
    "score_interval",
    "simultaneous_confidence",
    "too_many_missing",
    "unbounded_interval",
]
