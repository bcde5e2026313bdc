"""DeepEval's saved test runs. Each metric becomes an instrument, and so do the verdicts that thresholds give."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from pydantic.alias_generators import to_camel

from eval_assets.causes import Cause
from eval_assets.errors import InputError
from eval_assets.importers.measures import COST, LATENCY, record
from eval_assets.importers.options import Options
from eval_assets.importers.system_runs import STRING_MATCH, Answer, Recorded, Recount, Scorer, SystemRun, set_apart
from eval_assets.importers.values import (
    Json,
    as_conversation,
    as_text,
    finite,
    numbered,
    plain_name,
    scalars,
    tool_call,
)
from eval_assets.readers import column_name
from eval_assets.readers.documents import expecting, read_json

PASSED = "passed"
_MATCHES = ("exact_match", "pattern_match")
_LATEST = ".latest_test_run.json"


def find(folder: Path) -> list[Path]:
    """A results folder has a file for each run, with no extension in earlier versions. .deepeval/ has the last run."""
    dated = [*folder.rglob("test_run_*.json"), *folder.rglob(f"{'[0-9]' * 8}_{'[0-9]' * 6}")]
    return sorted(filter(Path.is_file, dated)) or [*folder.glob(_LATEST), *folder.glob(f".deepeval/{_LATEST}")]


def read(paths: Iterable[Path], options: Options) -> Iterator[SystemRun]:
    for path in paths:
        with expecting(path, "a DeepEval test run"):
            document = read_json(path)
            if list(document) == ["testRunLink"]:
                raise InputError(f"{path} holds only a link to the run. Set DEEPEVAL_RESULTS_FOLDER and run again.")
            run = _run(path, _fields(document.get("testRunData") or document))
        yield run


def _fields(record: Json) -> Json:
    """DeepEval saves `actualOutput`, and a script that dumps the same object gets `actual_output`."""
    return {to_camel(key) if "_" in key else key: value for key, value in record.items()}


def _instrument(metric: str) -> str:
    name = column_name(plain_name(column_name(metric)))
    return f"metric_{name}" if name == PASSED else name


def _metrics(case: Json) -> list[Json]:
    return [_fields(metric) for metric in case.get("metricsData") or case.get("metricsMetadata") or ()]


def _turns(case: Json) -> list[Json]:
    return [_fields(turn) for turn in case.get("turns") or case.get("testCases") or case.get("messages") or ()]


def _run(path: Path, saved: Json) -> SystemRun:
    stated = _fields(saved.get("hyperparameters") or {})
    model = next(
        (v for v in (stated.get("model"), stated.get("Model"), saved.get("model")) if isinstance(v, str)), None
    )
    run = SystemRun(str(path), model or saved.get("identifier") or path.stem.lstrip("."), model, None, {}, [])
    single = saved["testResults"] if "testResults" in saved else saved["testCases"]
    cases = [_fields(case) for case in [*single, *(saved.get("conversationalTestCases") or ())]]
    # Earlier versions also scored the turns of a conversation, which count towards the metrics and are no tests.
    cases += [turn | {"success": None} for case in cases for turn in _turns(case) if _metrics(turn)]
    names = numbered(as_text(case.get("name")) or "test" for case in cases)
    run.answers = [_answer(name, case) for name, case in zip(names, cases, strict=True)]
    set_apart((answer, as_text(case.get("context"))) for answer, case in zip(run.answers, cases, strict=True))
    passed = run.scorers[PASSED] = Scorer(verdicts={PASSED})
    if saved.get("testPassed") is None:
        run.doubt = "no total"
    elif total := saved["testPassed"] + saved["testFailed"]:
        run.expected, passed.recorded = total, Recorded(saved["testPassed"] / total)
    for answer, case in zip(run.answers, cases, strict=True):
        _mark_case(answer, case)
        # `runDuration` and `evaluationCost` are those of the metrics, and not of the system.
        seconds = finite(case.get("completionTime"))
        record(answer, {LATENCY: seconds and round(1000 * seconds, 3), COST: case.get("tokenCost")})
    by_name: dict[str, dict[int, list[Json]]] = defaultdict(lambda: defaultdict(list))
    for position, case in enumerate(cases):
        for metric in _metrics(case):
            by_name[_instrument(metric.get("name") or metric["metric"])][position].append(metric)
    totals = {_instrument(total["metric"]): total for total in saved.get("metricsScores") or ()}
    for name, results in by_name.items():
        _add_metric(run, name, results, totals.pop(name, {}), _of_spans(saved, name))
    for answer in run.answers:
        for instrument in answer.marks if (expected := answer.extra.get("expected_output")) else ():
            answer.held_to(instrument, expected)
    run.notes += [f"{name} is left out: it scores steps inside a trace, and no whole output." for name in totals]
    metrics = [scorer for name, scorer in run.scorers.items() if name != PASSED]
    passed.judges = {judge for scorer in metrics for judge in scorer.judges}
    deciding = {name: [m for own in results.values() for m in own if _decides(m)] for name, results in by_name.items()}
    passed.settings = "; ".join(f"{name} {_thresholds(own)}" for name, own in sorted(deciding.items()) if own)
    passed.method = STRING_MATCH if metrics and all(scorer.method for scorer in metrics) else None
    return run


def _messages(turn: Json, number: int) -> Iterator[Json]:
    if "role" not in turn:
        yield {"role": "user", "content": as_text(turn.get("input"))}
    for position, call in enumerate(turn.get("toolsCalled") or ()):
        call, call_id = _fields(call) if isinstance(call, dict) else {"name": call}, f"call_{number}_{position}"
        made = tool_call(call_id, call["name"], call.get("inputParameters"))
        yield {"role": "assistant", "content": "", "tool_calls": [made]}
        yield {"role": "tool", "content": as_text(call.get("output")), "tool_call_id": call_id}
    yield {"role": turn.get("role", "assistant"), "content": as_text(turn.get("content") or turn.get("actualOutput"))}


def _answer(item_id: str, case: Json) -> Answer:
    """What a system retrieved is part of its answer, so it does not decide which item this is."""
    kept = {"expected_output": "expectedOutput", "retrieval_context": "retrievalContext", "given_context": "context"}
    extra = scalars(case.get("metadata") or case.get("additionalMetadata"))
    extra |= {ours: as_text(case[theirs]) for ours, theirs in kept.items() if case.get(theirs)}
    asked = as_text(case.get("scenario") or case.get("input") or case.get("multimodalInput"))
    output = as_text(case.get("actualOutput") or case.get("multimodalActualOutput"))
    if turns := _turns(case) or [case] * bool(case.get("toolsCalled")):
        messages = [message for number, turn in enumerate(turns) for message in _messages(turn, number)]
        opening = next((message["content"] for message in messages if message["role"] == "user"), "")
        asked, output = asked or opening, as_conversation(messages)
    return Answer(item_id, asked or None, output, extra=extra)


def _erred(metric: Json) -> bool:
    return bool(metric.get("error")) or finite(metric.get("score")) is None


def _decides(metric: Json) -> bool:
    return metric.get("success") is not None and not metric.get("flaky")


def _mark_case(answer: Answer, case: Json) -> None:
    """A test that failed only because a metric could not be worked out has no verdict."""
    every = [metric for part in [case, *_turns(case)] for metric in _metrics(part)]
    failed = [metric for metric in _metrics(case) if _decides(metric) and not metric["success"]]
    if case.get("success") is None:
        answer.mark(PASSED, Cause.NOT_APPLICABLE)
    elif case["success"] and not case.get("trace") and not any(map(_decides, every)):
        answer.mark(PASSED, Cause.NOT_APPLICABLE, None, [Recount("counts an undecided test as a pass", 1.0)])
    elif not case["success"] and failed and all(map(_erred, failed)):
        answer.failure = failed[0].get("error") or "A metric gave no score."
        answer.mark(PASSED, Cause.ERROR, answer.failure, [Recount("counts a test whose metric erred as a fail", 0.0)])
    else:
        answer.mark(PASSED, float(case["success"]), next((m.get("reason") for m in failed if not _erred(m)), None))


def _direction(metrics: Iterable[Json]) -> Literal["higher", "lower"] | None:
    """Bias, Toxicity and Hallucination are better when lower in some versions and when higher in others."""
    higher = set()
    for metric in metrics:
        if not _erred(metric) and metric.get("success") is not None and metric.get("threshold") is not None:
            if metric["score"] != metric["threshold"]:
                higher.add(metric["success"] == (metric["score"] > metric["threshold"]))
            elif metric.get("strictMode"):  # This puts the threshold at the best score.
                higher.add(metric["threshold"] > 0)
    return "higher" if higher == {True} else "lower" if higher == {False} else None


def _thresholds(metrics: Iterable[Json]) -> str:
    return "at " + ", ".join(sorted({str(finite(metric.get("threshold"))) for metric in metrics}))


def _of_spans(saved: Json, name: str) -> list[Json]:
    """A metric's totals over the steps of traces, which DeepEval adds to those over whole outputs."""
    kinds: Iterable[Any] = (saved.get("traceMetricsScores") or {}).values()
    steps = (span for spans in kinds for span in (spans or {}).values())
    return [total for span in steps for metric, total in span.items() if _instrument(metric) == name]


def _add_metric(run: SystemRun, name: str, results: dict[int, list[Json]], total: Json, spans: list[Json]) -> None:
    every = [metric for own in results.values() for metric in own]
    judges = {metric["evaluationModel"] for metric in every if metric.get("evaluationModel")}
    method = STRING_MATCH if name in _MATCHES and not judges else None
    scorer = run.scorers[name] = Scorer(better=_direction(every), judges=judges, method=method)
    if (count := len(total.get("scores") or ()) - sum(len(span["scores"]) for span in spans)) > 0:
        mean = finite((sum(total["scores"]) - sum(sum(span["scores"]) for span in spans)) / count)
        scorer.recorded = None if mean is None else Recorded(mean)
    elif (mean := finite(total.get("score"))) is not None:
        scorer.recorded = Recorded(mean)
    _mark_metric(run, name, "score", results)
    if name not in _MATCHES and any(metric.get("success") is not None for metric in every):
        verdicts = f"{name}_{PASSED}"
        scorer = run.scorers[verdicts] = Scorer(judges=judges, verdicts={verdicts}, settings=_thresholds(every))
        passes, fails = (total.get(key, 0) - sum(span[key] for span in spans) for key in ("passes", "fails"))
        scorer.recorded = Recorded(passes / (passes + fails)) if passes + fails > 0 else None
        _mark_metric(run, verdicts, "success", results)


def _mark_metric(run: SystemRun, instrument: str, key: str, results: dict[int, list[Json]]) -> None:
    for position, answer in enumerate(run.answers):
        own = results.get(position, [])
        values = [float(metric[key]) for metric in own if not _erred(metric) and metric.get(key) is not None]
        if not values:
            error = next((metric.get("error") or "No score." for metric in own if _erred(metric)), None)
            stale = [metric.get(key) for metric in own if finite(metric.get("score")) is not None]
            recounts = [Recount("counts the scores of metrics that erred", finite(v)) for v in stale[:1] if error]
            answer.mark(instrument, Cause.ERROR if error else Cause.NOT_APPLICABLE, error, recounts)
            continue
        recounts = []
        if all(metric.get("success") is None for metric in own):
            recounts.append(Recount("leaves out scores that have no threshold", None))
        if len(values) > 1:
            recounts.append(Recount("counts a metric each time that a test has it", fmean(values), len(values)))
        answer.mark(instrument, fmean(values), own[0].get("reason"), recounts)
