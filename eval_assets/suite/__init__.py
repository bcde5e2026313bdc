"""The models of suite.yaml and resources/*.yaml, and where a project keeps its files."""

from eval_assets.suite.gate import Contrast, Gate, Place, Problem, Use
from eval_assets.suite.instrument import Instrument
from eval_assets.suite.judge_resource import Resource
from eval_assets.suite.model import OPERATING_KEYS, Budget, Nightly, Scoring, SuiteConfig
from eval_assets.suite.names import slug
from eval_assets.suite.project import Project, Suite, SuiteFolder
from eval_assets.suite.raters import Live, Panel, Rater, Recorded
from eval_assets.suite.rubric import OVERALL, Criterion, Grading, OpenScale, Quantile, Scale, VoteScale
from eval_assets.suite.voting import LiveVotes, RecordedVotes, Voting

__all__ = [
    "OPERATING_KEYS",
    "OVERALL",
    "Budget",
    "Contrast",
    "Criterion",
    "Gate",
    "Grading",
    "Instrument",
    "Live",
    "LiveVotes",
    "Nightly",
    "OpenScale",
    "Panel",
    "Place",
    "Problem",
    "Project",
    "Quantile",
    "Rater",
    "Recorded",
    "RecordedVotes",
    "Resource",
    "Scale",
    "Scoring",
    "Suite",
    "SuiteConfig",
    "SuiteFolder",
    "Use",
    "VoteScale",
    "Voting",
    "slug",
]
