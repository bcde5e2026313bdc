"""Several judges against people. docs/audit-methods.md gives each method and its measured coverage."""

from eval_assets.stats.audit.alt_test import Alignment, AltTest, Votes, alt_test
from eval_assets.stats.audit.best import Differences, Lead, allowing_for_gaps, kappa_differences, versus_best
from eval_assets.stats.audit.gaps import Gaps, covering
from eval_assets.stats.audit.labels import FEWEST_UNITS, Labels
from eval_assets.stats.audit.matching import METRICS, match, spearman, system_tau, validity
from eval_assets.stats.audit.own_family import FamilyEffects, family_effects

__all__ = [
    "FEWEST_UNITS",
    "METRICS",
    "Alignment",
    "AltTest",
    "Differences",
    "FamilyEffects",
    "Gaps",
    "Labels",
    "Lead",
    "Votes",
    "allowing_for_gaps",
    "alt_test",
    "covering",
    "family_effects",
    "kappa_differences",
    "match",
    "spearman",
    "system_tau",
    "validity",
    "versus_best",
]
