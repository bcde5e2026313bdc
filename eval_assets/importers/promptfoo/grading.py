"""The scores of one promptfoo result, apart from what a failed grader left, and how promptfoo counted them."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from eval_assets.causes import Cause
from eval_assets.importers.promptfoo.linked_files import LinkedFiles
from eval_assets.importers.system_runs import ASSERTIONS, CODE, STRING_MATCH, Answer, Recount, Scorer
from eval_assets.importers.values import Json, finite
from eval_assets.store.hashing import value_hash

PASSED, SCORE = "passed", "score"
# What decides an assertion's verdict, apart from its provider, which is the rater.
_DECIDING = ("type", "value", "threshold", "weight", "config", "rubricPrompt", "transform", "contextTransform")
_PROVIDER_ERROR = 2  # This is a result's failureReason. A failed assertion has 1.
_MATCHES = re.compile(r"equals|i?contains(-all|-any)?|regex|starts-with|levenshtein|rouge-.|bleu|gleu|meteor")
_CODE = re.compile(r"(is|contains|trace)-.*|cost|latency|word-count|finish-reason|tool-call-f1|perplexity.*|max-score")
# These may call a model, and the results do not say.
_SCRIPTS = ("javascript", "python", "ruby", "webhook")
# Before the flag `graderError`, only the reason shows that a grader gave no verdict.
_GRADER_ERROR = re.compile(
    r"API (call |response )?error|No output$|Could not (extract JSON|perform remote grading)|Error parsing output"
    r"|llm-rubric produced malformed|Factuality checker output did not match|Invalid select-best verdict"
)
_ERRORS = "counts a test that ended in an error as a fail, with a score of 0"
_GRADERS = "counts an assertion whose grader failed as a fail, with a score of 0"
_UNTESTED = "counts a test with no assertions as a pass"
_COMPARISONS = "added up its totals before the assertions that compare outputs"


def assertions(stated: Iterable[Any] | None, metric: str | None = None) -> Iterator[Json]:
    """The assertions of a test and of its sets; with `metric`, those behind that named metric."""
    for assertion in (entry for entry in stated or () if isinstance(entry, dict)):
        wanted = metric is None or assertion.get("metric") == metric
        if "assert" in assertion:
            yield from assertions(assertion["assert"], None if wanted else metric)
        elif wanted:
            yield assertion


def _type(assertion: Json) -> str:
    return str(assertion.get("type") or "").removeprefix("not-")


def _asks_a_model(assertion: Json) -> bool:
    kind = _type(assertion)
    return not (_MATCHES.fullmatch(kind) or _CODE.fullmatch(kind) or kind in _SCRIPTS)


def _stated(result: Json) -> list[Any]:
    parts = (result.get("gradingResult") or {}).get("componentResults") or ()
    return (result.get("testCase") or {}).get("assert") or [part.get("assertion") for part in parts if part]


def scorer_of(results: Iterable[Json], metric: str | None = None) -> Scorer:
    """Its judges are those that the tests name. promptfoo does not record its default grader."""
    scorer, kinds = Scorer(), set()
    for result in results:
        options = (result.get("testCase") or {}).get("options") or {}
        for assertion in assertions(_stated(result), metric):
            kinds.add(_type(assertion))
            provider = assertion.get("provider") or options.get("provider")
            provider = provider.get("text", provider) if isinstance(provider, dict) else provider
            name = provider.get("id") or provider.get("modelName") if isinstance(provider, dict) else provider
            if isinstance(name, str) and _asks_a_model(assertion):
                scorer.judges.add(name)
    if kinds and all(_MATCHES.fullmatch(kind) or _CODE.fullmatch(kind) for kind in kinds):
        scorer.method = STRING_MATCH if all(map(_MATCHES.fullmatch, kinds)) else CODE
    elif not all(_asks_a_model({"type": kind}) for kind in kinds):
        scorer.method = ASSERTIONS
    return scorer


def _demands(stated: Iterable[Any]) -> list[str]:
    """A hash of each assertion or set. Their order does not matter."""
    entries = (entry for entry in stated if isinstance(entry, dict))
    return sorted(
        value_hash([{key: e[key] for key in _DECIDING if e.get(key) is not None}, _demands(e.get("assert") or ())])
        for e in entries
    )


def note_assertions(
    answer: Answer, result: Json, files: LinkedFiles, instrument: str, metric: str | None = None
) -> None:
    """With `metric`, only those behind that named metric."""
    test = result.get("testCase") or {}
    own = list(assertions(_stated(result), metric))
    options = (any(map(_asks_a_model, own)) and test.get("options")) or {}
    settings = [options.get("rubricPrompt"), options.get("factuality")]
    settings += [] if metric else [test.get("threshold"), test.get("assertScoringFunction")]
    if demands := _demands(own if metric else _stated(result)):
        naming_files = [own, settings, options.get("provider"), None if metric else files.scoring]
        answer.held_to(instrument, [demands, settings], files.versions(result, naming_files))


def _parts(grading: Json) -> list[Json]:
    """promptfoo lists a set's assertions inside the set, and again after it."""
    listed, parts = [part for part in grading.get("componentResults") or () if part], []
    while listed:
        parts.append(part := listed.pop(0))
        inner = [own.get("reason") for own in part.get("componentResults") or () if own]
        if [other.get("reason") for other in listed[: len(inner)]] == inner:
            del listed[: len(inner)]
    return parts


def _erred(part: Json) -> bool:
    if (part.get("metadata") or {}).get("graderError"):
        return True
    by_model = (assertion := part.get("assertion")) and _asks_a_model(assertion)
    return bool(by_model and not part.get("pass") and _GRADER_ERROR.match(str(part.get("reason"))))


def _any_erred(grading: Json) -> bool:
    return _erred(grading) or any(map(_any_erred, _parts(grading)))


def _settings(part: Json) -> Json:
    return (part.get("metadata") or {}).get("assertionSet") or part.get("assertion") or {}


def _combined(outcomes: list[tuple[Json, bool, float]], threshold: Any) -> tuple[bool, float]:
    weights = [1.0 if (weight := finite(_settings(part).get("weight"))) is None else weight for part, _, _ in outcomes]
    score = sum(w * score for w, (_, _, score) in zip(weights, outcomes, strict=True)) / (sum(weights) or 1)
    least = finite(threshold)
    return all(passed for _, passed, _ in outcomes) if least is None else score >= least, score


def _at_best(grading: Json, threshold: Any) -> tuple[bool, float]:
    """The verdict and score, had every grader that failed given full marks."""
    if not _any_erred(grading):
        return bool(grading.get("pass")), finite(grading.get("score")) or 0.0
    if not (parts := _parts(grading)) or not any(map(_any_erred, parts)):
        return True, 1.0
    return _combined([(part, *_at_best(part, _settings(part).get("threshold"))) for part in parts], threshold)


def _before_comparisons(grading: Json, threshold: Any) -> tuple[bool, float] | None:
    parts = _parts(grading)
    earlier = [part for part in parts if _type(_settings(part)) not in ("select-best", "max-score")]
    if len(earlier) == len(parts):
        return None
    outcomes = [(part, bool(part.get("pass")), finite(part.get("score")) or 0.0) for part in earlier]
    return _combined(outcomes, threshold) if earlier else (True, 1.0)


def is_untested(result: Json) -> bool:
    grading = result.get("gradingResult") or {}
    return bool(result["success"]) and (grading.get("reason") == "No assertions" or not (grading or _stated(result)))


def _has_scoring_function(result: Json, files: LinkedFiles) -> bool:
    """Recent results omit it, and a .jsonl has no configuration. There it shows by a reason of its own."""
    if files.scoring or (result.get("testCase") or {}).get("assertScoringFunction"):
        return True
    grading = result["gradingResult"]
    usual = [None, *(part.get("reason") for part in _parts(grading))]
    return grading.get("reason") not in usual and not str(grading["reason"]).startswith("Aggregate score ")


def mark_totals(answer: Answer, result: Json, files: LinkedFiles) -> None:
    """A test fails if it would have failed whatever its failed graders had said."""
    grading, test = result.get("gradingResult") or {}, result.get("testCase") or {}
    passed, score = float(result["success"]), finite(result.get("score", result["success"]))
    reason = grading.get("reason")
    if result.get("failureReason") == _PROVIDER_ERROR or (result.get("error") and not grading):
        answer.failure = result.get("error") or "error"
        answer.mark(PASSED, Cause.ERROR, answer.failure, [Recount(_ERRORS, passed)])
        answer.mark(SCORE, Cause.ERROR, answer.failure, [Recount(_ERRORS, score)])
    elif is_untested(result):
        answer.mark(PASSED, Cause.NOT_APPLICABLE, reason, [Recount(_UNTESTED, passed)])
        answer.mark(SCORE, Cause.NOT_APPLICABLE, None, [Recount(_UNTESTED, score)])
    elif _any_erred(grading):
        if passed or not (_has_scoring_function(result, files) or _at_best(grading, test.get("threshold"))[0]):
            answer.mark(PASSED, passed, reason)
        else:
            answer.failure = result.get("error") or reason or "error"
            answer.mark(PASSED, Cause.ERROR, answer.failure, [Recount(_GRADERS, passed)])
        answer.mark(SCORE, Cause.ERROR, reason, [Recount(_GRADERS, score)])
    else:
        earlier = _before_comparisons(grading, test.get("threshold"))
        answer.mark(PASSED, passed, reason, [Recount(_COMPARISONS, float(earlier[0]))] if earlier else ())
        recounts = [Recount(_COMPARISONS, earlier[1])] if earlier else []
        answer.mark(SCORE, Cause.BLANK if score is None else score, None, recounts)


def contributions(result: Json, metric: str) -> list[Json]:
    parts = (result.get("gradingResult") or {}).get("componentResults") or ()
    return [part for part in parts if part and _settings(part).get("metric") == metric]


def mark_metric(answer: Answer, result: Json, metric: str, instrument: str) -> None:
    """A test's named score is the mean of its assertions in recent versions, and their sum in earlier ones."""
    if (recorded := finite((result.get("namedScores") or {}).get(metric))) is None:
        if not any(assertions(_stated(result), metric)):
            answer.mark(instrument, Cause.NOT_APPLICABLE)
        return
    parts = contributions(result, metric)
    weight = ((result.get("gradingResult") or {}).get("namedScoreWeights") or {}).get(metric)
    summed = len(parts) > 1 and abs(sum(finite(part.get("score")) or 0 for part in parts) - recorded) < 1e-9
    score = recorded / len(parts) if weight is None and summed else recorded
    weight = (len(parts) or 1) if weight is None else weight
    if any(map(_any_erred, parts)):
        recounts = [Recount(_GRADERS, score, weight)]
        answer.mark(instrument, Cause.ERROR, next(part.get("reason") for part in parts if _any_erred(part)), recounts)
    else:
        recounts = [Recount("weighs a test by its assertions", score, weight)] * (weight != 1)
        recounts += [Recount("adds up the assertions of a test", recorded)] * (score != recorded)
        answer.mark(instrument, score, None, recounts)
