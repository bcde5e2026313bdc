"""A run's first few calls for a round, which must go well before the rest are bought."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from eval_assets.causes import Cause
from eval_assets.judging.calls import Call
from eval_assets.judging.cost import show_dollars
from eval_assets.judging.journal import JournalRow
from eval_assets.judging.missing_scores import explain
from eval_assets.judging.replies import excerpt
from eval_assets.judging.work import Work

TRIAL_CALLS = 12
# This many verdicts show that the settings work, though not for as many new calls again: those may be of a new system.
PROVING_VERDICTS = 50
COST_FACTOR = 3
NEGLIGIBLE_DOLLARS = 0.1


class Trial:
    def __init__(self, work: Work, usable_before: int) -> None:
        self.unusable: list[JournalRow] = []
        """These are held back, since they are final only if the trial passes."""
        self.replies = 0
        self._work, self._usable_before = work, usable_before
        self._left = work.estimate.calls
        self._cost = self._expected = 0.0
        self._most_tokens = 0
        self._example = ""

    def choose(self, pending: Iterator[Call], most: int = TRIAL_CALLS) -> list[Call]:
        """Calls from all over the round, since one system's or topic's may be unlike the rest."""
        planned = self._work.estimate.calls
        calls = list(islice(islice(pending, 0, None, max(1, planned // most)), most))
        self._left = planned - len(calls)
        return calls

    def add(self, verdict: JournalRow, said: str, expected_cost: float | None) -> None:
        self.replies += 1
        if verdict["cause"]:
            self.unusable.append(verdict)
            self._example = said
        if verdict["cost"] is not None and expected_cost:
            self._cost += verdict["cost"]
            self._expected += expected_cost
            self._most_tokens = max(self._most_tokens, verdict["input_tokens"] + verdict["output_tokens"])

    @property
    def is_conclusive(self) -> bool:
        """Whether it went so well that the run's later waves need no trial of their own."""
        return self.replies - len(self.unusable) >= TRIAL_CALLS and self._cost <= COST_FACTOR * self._expected

    def objection(self) -> str | None:
        """Why nothing more should be bought."""
        return self.bad_replies() or self._overrun()

    def bad_replies(self) -> str | None:
        """Why the unusable replies are to be blamed on the settings, and not on a few outputs."""
        if self._left < PROVING_VERDICTS and self._usable_before >= min(PROVING_VERDICTS, self.replies + self._left):
            return None
        causes = Counter(verdict["cause"] for verdict in self.unusable)
        usable = self.replies - len(self.unusable)
        is_hopeless = len(self.unusable) > usable and (self._left or not usable + self._usable_before)
        if not (is_hopeless or causes[Cause.PROMPT_CUT]):
            return None
        example = f" One said: {excerpt(self._example)!r}." if self._example and not causes[Cause.PROMPT_CUT] else ""
        return f"its first replies were unusable, {len(self.unusable)} of {self.replies}. {explain(causes)}{example}"

    def _overrun(self) -> str | None:
        if self._left <= TRIAL_CALLS or self._cost <= COST_FACTOR * self._expected:
            return None
        suite, estimate = self._work.judge.suite, self._work.estimate.dollars
        projected, cap = estimate * self._cost / self._expected, suite.config.budget.dollars
        if projected <= (estimate + NEGLIGIBLE_DOLLARS if cap is None else cap):
            return None
        above = "" if cap is None else f", and the budget is {show_dollars(cap)}"
        return (
            f"its first {self.replies} replies cost {self._cost / self._expected:.0f} times the estimate, with up to "
            f"{self._most_tokens:,} tokens each, thinking included. The round would cost about "
            f"{show_dollars(projected)} where {show_dollars(estimate)} was estimated{above}. To allow that, set "
            f"`budget: {{dollars: {math.ceil(projected * 1.25)}}}` in {suite.project.show(suite.dir / 'suite.yaml')}; "
            "or ask for less thinking in `params`."
        )
