"""Each analysis is one file or folder here. docs/extending.md shows how to add one."""

from pkgutil import resolve_name
from typing import Any

from eval_assets.analyses.analysis import Analysis

# In the order in which the terminal and the report show them.
_LISTED = [
    "comparison.COMPARISONS",
    "changes.CHANGES",
    "preferences.PREFERENCES",
    "releases.RELEASES",
    "ladder.LADDER",
    "audit.AUDIT",
    "agreement.AGREEMENT",
    "probe.PROBE",
    "scores.SCORES",
    "leaderboard.LEADERBOARD",
    "corrected.CORRECTED",
    "slices.SLICES",
    "drift.DRIFT",
]
ANALYSES: list[Analysis[Any, Any]] = [resolve_name(f"{__name__}.{name}") for name in _LISTED]
