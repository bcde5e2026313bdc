"""What graders gave an output and why: the ratings, and the same in words."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from eval_assets.dataset.ratings import ratings_assets
from eval_assets.dataset.rulings import EXPLAINS, IS_RULING, beside_standing_rulings
from eval_assets.display import phrases
from eval_assets.display.units import score_text
from eval_assets.engine import Inputs
from eval_assets.suite import Scoring

_VERDICTS = {"pass": "passed it", "fail": "failed it"}
_VERDICTS |= {"won": "preferred it", "lost": "preferred the other", "tied": "called a tie"}


@dataclass(frozen=True)
class Reason:
    """What one grader said of one criterion."""

    criterion: str
    instrument: str
    """In a panel, the member."""
    rater: str
    score: float | None
    text: str | None


def read_reasons(
    inputs: Inputs, config: Scoring, instrument: str, where: str, ratings: str | None = None, *, brief: bool = False
) -> dict[str, list[Reason]]:
    """By `item_id`: rulings first, then the worst score. `where` picks ratings of one system.

    `brief` leaves out the ratings that have no rationale, unless a lead ruled on their question.
    """
    found = defaultdict(list)
    ratings = ratings or beside_standing_rulings(inputs, *ratings_assets(config, [instrument]))
    for row in inputs.rows(
        f"""SELECT item_id, criterion, instrument, rater, score, rationale AS text
            FROM {ratings} WHERE {where} {f"QUALIFY {EXPLAINS}" if brief else ""}
            ORDER BY NOT {IS_RULING}, {phrases.good_side(config, instrument)} * score,
                     criterion, instrument, rater, text"""
    ):
        found[row.pop("item_id")].append(Reason(**row))
    return found


def in_words(config: Scoring, instrument: str, reasons: Iterable[Reason]) -> list[tuple[str, str | None]]:
    """Who gave what, with their rationale. A grader's criteria that share one, or have none, share a line."""
    alike: dict[tuple[str, str | None], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for reason in reasons:
        member = "" if reason.instrument in (instrument, reason.rater) else f" of “{reason.instrument}”"
        score = score_text(reason.score, phrases.scale_of(config, instrument, reason.criterion))
        verdict = _VERDICTS.get(score, f"gave it {score}")
        alike[reason.rater + member, reason.text][verdict].append(f"“{reason.criterion}”")
    return [
        (f"{grader} " + "; ".join(f"{verdict} on {', '.join(names)}" for verdict, names in verdicts.items()), text)
        for (grader, text), verdicts in alike.items()
    ]
