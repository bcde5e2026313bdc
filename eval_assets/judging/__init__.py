"""Live judging: prompts, the two protocols, the journal and its rounds. See docs/judges.md and docs/rounds.md."""

from eval_assets.judging.budget import refusal
from eval_assets.judging.cost import Tally
from eval_assets.judging.judge import Judge, compared_by
from eval_assets.judging.pinned import Pin, coverage
from eval_assets.judging.pinning import accept_lost_verdicts, pin
from eval_assets.judging.rounds import Rounds, begin_rejudging, live_judges, round_to_rejudge
from eval_assets.judging.samples import Sample
from eval_assets.judging.spent import spent
from eval_assets.judging.subjects import OutputToJudge
from eval_assets.judging.updating import estimate, estimate_range, update
from eval_assets.judging.work import Work

__all__ = [
    "Judge",
    "OutputToJudge",
    "Pin",
    "Rounds",
    "Sample",
    "Tally",
    "Work",
    "accept_lost_verdicts",
    "begin_rejudging",
    "compared_by",
    "coverage",
    "estimate",
    "estimate_range",
    "live_judges",
    "pin",
    "refusal",
    "round_to_rejudge",
    "spent",
    "update",
]
