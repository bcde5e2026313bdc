"""One call to a judge, and the reading of its reply."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from eval_assets.causes import Cause
from eval_assets.judging.answers import decoys_in
from eval_assets.judging.cutting import least_tokens, was_cut
from eval_assets.judging.prompt import JudgeQuestion
from eval_assets.judging.replies import Reply
from eval_assets.judging.subjects import Slot


class SentCall(NamedTuple):
    """What is needed of a call to read its reply. A batch keeps this, and not the prompts."""

    slot: Slot
    question: JudgeQuestion
    input_tokens: int = 0
    least_tokens: int = 0
    decoys: Sequence[object] = ()

    def outcome(self, reply: Reply) -> dict[str, Any]:
        """The score with its evidence, or the cause of there being none."""
        score, evidence, cause = None, None, reply.cause
        if reply.usage and was_cut(reply.usage.input_tokens, self.least_tokens):
            cause = Cause.PROMPT_CUT
        if cause is None:
            try:
                score, evidence = self.question.read(reply.text, self.decoys)
            except ValueError:
                cause = Cause.UNPARSEABLE
        return {"score": score, "cause": cause, "rationale": evidence}


class Call(NamedTuple):
    slot: Slot
    question: JudgeQuestion
    shared_part: str
    own_part: str
    repeat: int = 0
    """How many other items of this system have had the very same prompt."""
    item: str = ""
    """The hash of its item, by which samples are drawn."""

    @property
    def input_tokens(self) -> int:
        """This is estimated from bytes, since scripts that take more bytes also take more tokens."""
        return len((self.shared_part + self.own_part).encode(errors="replace")) * 2 // 7 + 50

    @property
    def asked(self) -> SentCall:
        prompt = self.shared_part + self.own_part
        return SentCall(self.slot, self.question, self.input_tokens, least_tokens(prompt), decoys_in(prompt))
