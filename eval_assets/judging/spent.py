"""What a judge's last round, and a run, cost."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass

from eval_assets.errors import StoreError
from eval_assets.files import write_text
from eval_assets.judging.cost import Tally, Usage
from eval_assets.judging.journal import JournalRow
from eval_assets.judging.rounds import Rounds, read_state
from eval_assets.suite import Suite


@dataclass(frozen=True)
class Spent:
    run: Tally
    """The calls that the run paid for, in any round, finished or not."""
    round: str | None
    """The round that finished last."""
    round_cost: float | None
    """That round's cost in dollars, or None if the price is unknown."""


def note_spent(rounds: Rounds, run_id: str, verdicts: Iterable[JournalRow]) -> None:
    tally = Tally()
    for verdict in (verdict for verdict in verdicts if not verdict["shared"]):
        tally.add(Usage(verdict["input_tokens"] or 0, verdict["output_tokens"] or 0), verdict["cost"])
    write_text(rounds.dir / "spent.json", json.dumps({run_id: asdict(tally)}))


def spent(suite: Suite, judge: str, run_id: str) -> Spent:
    """Ask right after the judge's asset was materialized: only the last run that paid is remembered."""
    rounds = Rounds(suite, judge)
    name, summary = next(reversed(rounds.finished().items()), (None, None))
    paid = Tally()
    # A run that pays writes this note anew, so a damaged one is an earlier run's and must not stop this one.
    with suppress(StoreError):
        paid = Tally(**read_state(rounds.dir / "spent.json").get(run_id, {}))
    return Spent(paid, name, summary.cost if summary else None)
