"""Arrays in, numbers out. docs/methods.md gives each method, its assumptions and its measured coverage."""

from eval_assets.stats.agreement import krippendorff_alpha, pairwise_agreement
from eval_assets.stats.contrast import Term, contrast_interval
from eval_assets.stats.designs import independent_interval, overlapping_interval, paired_interval, score_interval
from eval_assets.stats.interval import Interval

__all__ = [
    "Interval",
    "Term",
    "contrast_interval",
    "independent_interval",
    "krippendorff_alpha",
    "overlapping_interval",
    "paired_interval",
    "pairwise_agreement",
    "score_interval",
]
