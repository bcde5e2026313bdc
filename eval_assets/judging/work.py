"""One judge's work on one round: the calls that it lacks, and the record of each reply."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache, cached_property, partial
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from eval_assets.causes import Cause
from eval_assets.judging.calls import Call, SentCall
from eval_assets.judging.cost import TYPICAL_REPLY_TOKENS, Tally, Usage
from eval_assets.judging.journal import ASIDE, Journal, JournalRow
from eval_assets.judging.judge import Judge
from eval_assets.judging.older_rounds import as_asked_in, as_shown_in
from eval_assets.judging.replies import Reply
from eval_assets.judging.rounds import Rounds, RoundSummary, read_state
from eval_assets.judging.samples import Sample
from eval_assets.judging.stored import carry_over, read_again

LONGEST_RAW_REPLY = 100_000
REPLIES_TO_LEARN_FROM = 200
# Some servers add a chat template and the schema to the prompt.
MOST_ADDED_TOKENS = 500


@dataclass(eq=False)
class Work:
    judge: Judge
    rounds: Rounds
    round: str
    journal: Journal
    pins: bool = False
    """Whether this is the pinned round."""
    is_written: bool = False
    """Whether the pinned file is up to date already."""
    is_replaced: bool = False
    """Whether the same run judges a fresh round, which must go on if this one's model is gone."""
    has_passed_trial: bool = False
    run_id: str = ""
    size: int = 0
    """The ratings that are due, once `plan` has counted them."""
    estimate: Tally = field(default_factory=Tally)

    def take_stock(self) -> set[str]:
        """Get all that the stored replies hold, before `plan`. Gives the keys whose verdicts now read differently."""
        if None in self.journal.caps():
            self.judge = as_asked_in(self.judge, self.journal.rows())
        elif self.judge.as_released.omitted and any(
            "tokens" not in note for _, note in replace(self, judge=self.judge.as_released).batches()
        ):  # A batch of release 0.1 is all that the round has.
            self.judge = self.judge.as_released
        paid = [*self.journal.lost(), *(key for _, note in self.batches() for key in note["slots"])]
        self.judge = as_shown_in(self.judge, self.journal.rows(), paid)
        changed = read_again(self.judge, self.journal)
        # With verdicts lost, carrying the others over would ask again for just those.
        if not self.journal.lost():
            carry_over(self.judge, self.journal)
        return changed

    def plan(self) -> None:
        """Count what is still to be paid for."""
        self.size, self.estimate = 0, Tally()
        self.journal.release_claims()
        for _, batch in self.batches():
            if batch["ids"]:  # Submitted, and so paid for.
                for key in batch["slots"]:
                    self.journal.claim(key)
        for call in self.judge.due_calls():
            self.size += 1
            if self.journal.claim(call.slot.key):
                usage = self.expected_usage(call.input_tokens)
                self.estimate.add(usage, self._price(usage))

    def turn_to(self, sample: Sample | None) -> None:
        self.judge = self.judge.at(sample)
        self.plan()

    @property
    def needs_endpoint(self) -> bool:
        return bool(self.estimate.calls or next(self.batches(), None))

    def batches(self) -> Iterator[tuple[Path, dict[str, Any]]]:
        """The notes of uncollected batches. One for another model or endpoint keeps, in case of a change back."""
        for path in self.rounds.batch_files(self.round):
            if (note := read_state(path))["setup"] == self.judge.setup:
                yield path, note

    @cached_property
    def _price(self) -> Callable[[Usage], float | None]:
        return cache(partial(self.judge.prices.of, batch=self.judge.settings.batch))

    @cached_property
    def _reply_tokens(self) -> int:
        """The pinned round shows how long this model thinks."""
        pinned = islice(self.rounds.pinned_verdicts(), REPLIES_TO_LEARN_FROM)
        alike = (row for row in pinned if row.get("requested_model") == self.judge.model)
        seen = [tokens for row in alike if isinstance(tokens := row.get("output_tokens"), int) and tokens]
        return min(max(TYPICAL_REPLY_TOKENS, sum(seen) // max(1, len(seen))), self.judge.max_tokens)

    def expected_usage(self, input_tokens: int) -> Usage:
        return Usage(input_tokens, self._reply_tokens)

    def expected_cost(self, input_tokens: int) -> float | None:
        return self._price(self.expected_usage(input_tokens)) if input_tokens else None

    def most_cost(self, input_tokens: int, longest_reply: int) -> float:
        """The price of a token for each byte of the prompt, and of a reply that runs to the cap."""
        usage = Usage(input_tokens * 7 // 2 + MOST_ADDED_TOKENS, max(self.judge.max_tokens, longest_reply))
        return self._price(usage) or 0.0

    def so_far(self) -> tuple[int, set[str]]:
        """How many usable verdicts the round has, and the models that gave its scores."""
        usable, models = 0, set[str]()
        for verdict in self.verdicts() if self.journal.path.exists() else ():
            usable += not verdict.get("cause")
            models |= _scorer(verdict)
        return usable, models.union(*map(_scorer, self.witnesses))

    @cached_property
    def witnesses(self) -> list[JournalRow]:
        """A verdict of each model and server in the round. Those that are not due bind it as much as the others."""
        is_asked = self.judge.is_selective and self.journal.path.exists()
        verdicts = self.verdicts_to_pin() if is_asked else ()
        return list({(*_scorer(verdict), verdict.get("server")): verdict for verdict in verdicts}.values())

    def how_to_replace(self, *, is_begun: bool = False) -> str:
        suite = self.judge.suite.name
        pin = f"`eval-assets pin {suite} {self.judge.name}`"
        if is_begun:
            return f"Make the fresh round the one that counts, with {pin}."
        return f"Judge everything again with `eval-assets run {suite} --rejudge`, and then run {pin}."

    def pending(self) -> Iterator[Call]:
        """The unanswered calls, each once.

        A prefix is cached only once a reply to it has begun, so an output's criteria are spread apart.
        """
        self.journal.release_claims()
        calls = (call for call in self.judge.due_calls() if self.journal.claim(call.slot.key))
        outputs = (list(group) for _, group in groupby(calls, lambda call: call.slot[:2]))
        while window := list(islice(outputs, 2 * self.judge.resource.concurrency)):
            yield from sorted((call for group in window for call in group), key=lambda call: call.slot.criterion)

    def read(self, asked: SentCall, reply: Reply, seconds: float | None) -> JournalRow:
        """A reply as a row of the journal. A batch's replies have no `seconds`."""
        slot, usage = asked.slot, reply.usage
        outcome = asked.outcome(reply)
        if outcome["cause"] == Cause.UNPARSEABLE and usage and usage.output_tokens == self.judge.max_tokens:
            outcome["cause"] = Cause.TRUNCATED  # Some servers give no stop reason, or the usual one, at the cap.
        return {
            "item_id": slot.item_id,
            "system": slot.system,
            "rater": self.judge.model,
            "criterion": slot.criterion,
            **outcome,
            "output_hash": slot.output_hash,
            "prompt_version": self.judge.prompt.version,
            "reply": reply.raw[:LONGEST_RAW_REPLY] if outcome["cause"] else reply.text,
            "requested_model": self.judge.model,
            "returned_model": reply.model,
            "server": self.judge.server,
            "max_tokens": None if self.judge.is_as_released else self.judge.settings.max_tokens,
            "as_turns": self.judge.shows_turns,
            "input_tokens": usage.input_tokens if usage else None,
            "output_tokens": usage.output_tokens if usage else None,
            "cost": self.judge.prices.of(usage, batch=seconds is None),
            "shared": False,
            "seconds": seconds,
            "judged_at": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "run_id": self.run_id,
            "suite": self.judge.suite.name,
            "instrument": self.judge.name,
            "round": self.round,
        } | slot.as_row()

    def set_aside(self, verdict: JournalRow) -> None:
        """Keep a reply and its cost on record, while its call stays unanswered."""
        self.journal.append(verdict | {"key": ASIDE + verdict["key"], "score": None})

    def verdicts(self) -> Iterator[JournalRow]:
        """The round's verdicts on the calls that are due, sorted by system, item and criterion."""
        return filter(None, (self.journal.verdict(call.slot) for call in self.judge.due_calls()))

    def verdicts_to_pin(self) -> Iterator[JournalRow]:
        """These include what it has on today's other outputs: of earlier systems, or beyond the sample."""
        return filter(None, (self.journal.verdict(call.slot) for call in self.judge.calls()))


def _scorer(verdict: JournalRow) -> set[str]:
    """The model that gave the score, if there is one and it is known."""
    return {model} if verdict["score"] is not None and (model := verdict.get("returned_model")) else set()


class RoundCounter:
    """Adds up a round's summary while its verdicts stream past."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._scales = {question.name: question.scale for question in judge.prompt.questions}
        self._counts: Counter[str] = Counter()
        self._models: set[str] = set()
        self._total = self._dollars = 0.0

    def counting(self, verdicts: Iterator[JournalRow]) -> Iterator[JournalRow]:
        for verdict in verdicts:
            self._counts["verdicts"] += 1
            self._counts["unpriced"] += verdict.get("cost") is None and verdict["score"] is not None
            self._counts["as_turns"] += bool(verdict.get("as_turns"))
            self._dollars += verdict.get("cost") or 0
            if model := verdict.get("returned_model"):
                self._models.add(model)
            if verdict["score"] is None:
                self._counts["missing"] += 1
            else:
                scale = self._scales[verdict["criterion"]]
                self._total += (verdict["score"] - scale.low) / (scale.high - scale.low)
            yield verdict

    def summary(self, lost: int) -> RoundSummary:
        verdicts, missing = self._counts["verdicts"], self._counts["missing"]
        mean = self._total / (verdicts - missing) if verdicts > missing else None
        cost = None if self._counts["unpriced"] or verdicts == missing else self._dollars
        setup, models = self._judge.setup, sorted(self._models)
        return RoundSummary(
            setup=setup,
            verdicts=verdicts,
            missing=missing,
            mean=mean,
            cost=cost,
            models=models,
            lost=lost,
            as_turns=self._counts["as_turns"] > 0,
        )
