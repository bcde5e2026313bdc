"""Why a live judge's scores are missing, and what to set."""

from collections.abc import Mapping

from eval_assets.causes import Cause

ADVICE = {
    Cause.TRUNCATED: "the reply reached the judge's `max_tokens`, thinking included. Raise it, for a reasoning model "
    "to 25000, and only these are asked again",
    Cause.PROMPT_CUT: "the server cut the prompt to fit its context. Give it a longer one, in Ollama with "
    "OLLAMA_CONTEXT_LENGTH. If these are pinned, raise `max_tokens` by one too, and only they are asked again",
    Cause.UNPARSEABLE: "the reply held no valid verdict. Use a `model` and server that follow a JSON schema, and see "
    "that the `prompt` asks for no other format",
    Cause.REFUSED: "the model or a content filter declined. Use another `model`, or reword the criterion or `prompt`",
    Cause.ERROR: "the server rejected the call, as it does one above its context or its limit of tokens a minute. "
    "Lower `max_tokens`, or use a `model` with more room",
    Cause.SAME_CALL: "an earlier release gave one verdict to different items whose prompts were alike, and it "
    "counts once",
}


def explain(counts: Mapping[str, int]) -> str:
    """A sentence for each cause that is a live judge's own, the commonest first."""
    causes = sorted((cause for cause in ADVICE if counts.get(cause)), key=lambda cause: -counts[cause])
    return " ".join(f"{counts[cause]:,} {cause}: {ADVICE[cause]}." for cause in causes)
