"""Getting what can be had from a round's stored replies, so that none is bought again."""

from collections import Counter
from dataclasses import replace

from eval_assets.causes import Cause
from eval_assets.judging.calls import Call
from eval_assets.judging.cutting import was_cut
from eval_assets.judging.envelopes import read_envelope
from eval_assets.judging.journal import COPY, Journal, JournalRow
from eval_assets.judging.judge import Judge
from eval_assets.judging.replies import Reply
from eval_assets.suite import Live

DEFAULT_CAP = Live.model_fields["max_tokens"].default
# A reply with one of these causes would have had it under any cap that it fits in.
FINAL_CAUSES = (None, Cause.REFUSED, Cause.UNPARSEABLE)
CAPS_GUESSED = 3


def read_again(judge: Judge, journal: Journal) -> set[str]:
    """Read the replies of release 0.1, which missed wrapped verdicts and cut prompts. Gives the keys that changed."""
    changed = set()
    for call in judge.calls() if None in journal.caps() else ():
        answers = [verdict for verdict in journal.answers(call.slot.key) if verdict.get("max_tokens") is None]
        if answers and (outcome := _other_outcome(judge, call, _paid(answers))):
            for verdict in answers:
                journal.append(verdict | outcome | COPY)
            changed.add(call.slot.key)
    return changed


def _paid(answers: list[JournalRow]) -> JournalRow:
    """Of one call's verdicts, the one with the counts of tokens."""
    return min(answers, key=lambda verdict: bool(verdict.get("shared")))


def _other_outcome(judge: Judge, call: Call, verdict: JournalRow) -> JournalRow | None:
    if verdict["score"] is not None:
        is_cut = was_cut(verdict.get("input_tokens") or 0, call.asked.least_tokens)
        return {"score": None, "cause": Cause.PROMPT_CUT} if is_cut else None
    if verdict.get("cause") == Cause.UNPARSEABLE:
        reply = read_envelope(judge.resource.protocol, str(verdict.get("reply")))
        if isinstance(reply, Reply) and (outcome := call.asked.outcome(reply))["cause"] != Cause.UNPARSEABLE:
            return outcome
    return None


def carry_over(judge: Judge, journal: Journal) -> None:
    """Take the replies that were given under another `max_tokens`, if they ended by themselves within today's."""
    cap = judge.settings.max_tokens
    for other in sorted(_caps(journal) - {cap}, reverse=True):
        then = replace(judge, settings=judge.settings.model_copy(update={"max_tokens": other}))
        for old, call in zip(then.calls(), judge.calls(), strict=True):
            if not journal.has(call.slot.key) and (answers := journal.answers(old.slot.key)):
                paid = _paid(answers)
                if paid.get("cause") in FINAL_CAUSES and (paid.get("output_tokens") or other) <= cap:
                    journal.append(paid | call.slot.as_row() | COPY)


def _caps(journal: Journal) -> set[int]:
    """Release 0.1 did not record the cap, but a reply that was truncated has just that many tokens."""
    caps = journal.caps()
    if None in caps:
        lengths = Counter(row.get("output_tokens") for row in journal.rows() if row.get("cause") == Cause.TRUNCATED)
        caps |= {DEFAULT_CAP, *(length for length, _ in lengths.most_common(CAPS_GUESSED))}
    return {cap for cap in caps if isinstance(cap, int)}
