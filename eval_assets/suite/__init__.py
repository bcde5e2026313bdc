"""The models of suite.yaml and resources/*.yaml, and where a project keeps its files."""

from eval_assets.suite.claims import Comparison, Correction, Gate, Ladder, Probe
from eval_assets.suite.instrument import Instrument
from eval_assets.suite.model import Budget, Nightly, SuiteConfig
from eval_assets.suite.names import slug
from eval_assets.suite.project import Project, Suite
from eval_assets.suite.resource import Resource
from eval_assets.suite.rubric import OVERALL, Criterion, Grading, Scale

__all__ = [
    "OVERALL",
    "Budget",
    "Comparison",
    "Correction",
    "Criterion",
    "Gate",
    "Grading",
    "Instrument",
    "Ladder",
    "Nightly",
    "Probe",
    "Project",
    "Resource",
    "Scale",
    "Suite",
    "SuiteConfig",
    "slug",
]
