"""Live judging: prompts, the two protocols, the journal and its rounds. docs/judges.md describes its behaviour."""

from eval_assets.judging.budget import refusal
from eval_assets.judging.cost import Tally
from eval_assets.judging.judge import Judge, Output, Outputs
from eval_assets.judging.rounds import (
    Rounds,
    begin_rejudging,
    live_judges,
    round_name,
    round_to_rejudge,
    round_to_resume,
)
from eval_assets.judging.updating import estimate, is_pinned_in_full, pin, update

__all__ = [
    "Judge",
    "Output",
    "Outputs",
    "Rounds",
    "Tally",
    "begin_rejudging",
    "estimate",
    "is_pinned_in_full",
    "live_judges",
    "pin",
    "refusal",
    "round_name",
    "round_to_rejudge",
    "round_to_resume",
    "update",
]
