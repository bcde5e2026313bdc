"""One judge's work on one round: the calls that it lacks, and the record of each reply."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache, partial
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from eval_assets.judging.cost import TYPICAL_REPLY_TOKENS, Tally, Usage
from eval_assets.judging.journal import Journal, Verdict
from eval_assets.judging.judge import Call, Judge, Slot
from eval_assets.judging.prompt import Question
from eval_assets.judging.replies import Reply
from eval_assets.judging.rounds import Rounds, read_state

LONGEST_RAW_REPLY = 100_000


@dataclass
class Work:
    judge: Judge
    rounds: Rounds
    round: str
    journal: Journal
    pins: bool = False
    """Whether this is the pinned round."""
    is_written: bool = False
    """Whether the pinned file is up to date already."""
    run_id: str = ""
    size: int = 0
    """The ratings in the whole round, once `plan` has counted them."""
    estimate: Tally = field(default_factory=Tally)

    def plan(self) -> None:
        """Count what is still to be paid for."""
        self.journal.release_claims()
        for _, batch in self.batches():
            if batch["ids"]:  # Submitted, and so paid for.
                for key in batch["slots"]:
                    self.journal.claim(key)
        price = cache(partial(self.judge.prices.of, batch=self.judge.settings.batch))
        for call in self.judge.calls():
            self.size += 1
            if self.journal.claim(call.slot.key):
                usage = self.expected_usage(call)
                self.estimate.add(usage, price(usage))

    @property
    def needs_endpoint(self) -> bool:
        return bool(self.estimate.calls or next(self.batches(), None))

    def batches(self) -> Iterator[tuple[Path, dict[str, Any]]]:
        """The notes of uncollected batches. One for another model or endpoint keeps, in case of a change back."""
        for path in self.rounds.batch_files(self.round):
            if (note := read_state(path))["setup"] == self.judge.setup:
                yield path, note

    def expected_usage(self, call: Call) -> Usage:
        return Usage(call.input_tokens, min(TYPICAL_REPLY_TOKENS, self.judge.settings.max_tokens))

    def pending(self) -> Iterator[Call]:
        """The unanswered calls, each once.

        A prefix is cached only once a reply to it has begun, so an output's criteria are spread apart.
        """
        self.journal.release_claims()
        calls = (call for call in self.judge.calls() if self.journal.claim(call.slot.key))
        outputs = (list(group) for _, group in groupby(calls, lambda call: call.slot[:2]))
        while window := list(islice(outputs, 2 * self.judge.resource.concurrency)):
            yield from sorted((call for group in window for call in group), key=lambda call: call.slot.criterion)

    def record(self, slot: Slot, question: Question, reply: Reply, *, seconds: float | None = None) -> float | None:
        """Write a reply to the journal, and return its cost. A batch's replies have no `seconds`."""
        score, evidence, cause = None, None, reply.cause
        if cause is None:
            try:
                score, evidence = question.read(reply.text)
            except (ValueError, RecursionError):
                cause = "unparseable"
        usage = reply.usage
        cost = self.judge.prices.of(usage, batch=seconds is None)
        self.journal.append(
            {
                "item_id": slot.item_id,
                "system": slot.system,
                "rater": self.judge.model,
                "criterion": slot.criterion,
                "score": score,
                "cause": cause,
                "rationale": evidence,
                "output_hash": slot.output_hash,
                "prompt_version": self.judge.prompt.version,
                "reply": reply.raw[:LONGEST_RAW_REPLY] if cause else reply.text,
                "requested_model": self.judge.model,
                "returned_model": reply.model,
                "server": self.judge.server,
                "input_tokens": usage.input_tokens if usage else None,
                "output_tokens": usage.output_tokens if usage else None,
                "cost": cost,
                "shared": False,
                "seconds": seconds,
                "judged_at": datetime.now(UTC).isoformat(timespec="milliseconds"),
                "run_id": self.run_id,
                "suite": self.judge.suite.name,
                "instrument": self.judge.name,
                "round": self.round,
                "key": slot.key,
            }
        )
        return cost

    def verdicts(self) -> Iterator[Verdict]:
        """The round's verdicts on today's outputs and rubric, sorted by system, item and criterion."""
        return filter(None, (self.journal.verdict(call.slot) for call in self.judge.calls()))


class Summary:
    """What the trend shows of a round."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._scales = {question.name: question.scale for question in judge.prompt.questions}
        self._counts: Counter[str] = Counter()
        self._models: set[str] = set()
        self._total = self._dollars = 0.0

    def counting(self, verdicts: Iterator[Verdict]) -> Iterator[Verdict]:
        for verdict in verdicts:
            self._counts["verdicts"] += 1
            self._counts["unpriced"] += verdict.get("cost") is None and verdict["score"] is not None
            self._dollars += verdict.get("cost") or 0
            if model := verdict.get("returned_model"):
                self._models.add(model)
            if verdict["score"] is None:
                self._counts["missing"] += 1
            else:
                scale = self._scales[verdict["criterion"]]
                self._total += (verdict["score"] - scale.low) / (scale.high - scale.low)
            yield verdict

    def as_dict(self) -> dict[str, Any]:
        verdicts, missing = self._counts["verdicts"], self._counts["missing"]
        return {
            "setup": self._judge.setup,
            "verdicts": verdicts,
            "missing": missing,
            "mean": self._total / (verdicts - missing) if verdicts > missing else None,
            "cost": None if self._counts["unpriced"] or verdicts == missing else self._dollars,
            "models": sorted(self._models),
        }
