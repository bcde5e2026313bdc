"""An Inspect sample's scores and graders, and the means in the log's header."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from eval_assets.causes import Cause
from eval_assets.importers.options import Options
from eval_assets.importers.reconciling import replays
from eval_assets.importers.scales import fits
from eval_assets.importers.system_runs import CODE, STRING_MATCH, Answer, Recorded, Recount, Scorer, SystemRun
from eval_assets.importers.values import Json, finite, plain_name
from eval_assets.suite import Scale

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_MATCHERS = ("match", "includes", "exact", "pattern", "answer", "choice", "f1")
_METHODS = dict.fromkeys(_MATCHERS, STRING_MATCH) | {"math": CODE}
_THREE_GRADES = Scale(0.0, 2.0)
"""Incorrect, partial and correct, as numbers."""
_USUAL_SCALES = [*(Scale(0.0, top) for top in (2.0, 3.0, 4.0, 5.0, 10.0, 100.0)), Scale(1.0, 5.0), Scale(1.0, 10.0)]


def _instrument(scorer: str, key: str | None = None) -> str:
    name = scorer.partition("(")[0]  # R's vitals names a scorer by its whole call
    return plain_name(name if key in (None, scorer) else f"{name}_{key}")


def recorded_scorers(log: Json) -> dict[str, Scorer]:
    results, config = log.get("results") or {}, log["eval"].get("config") or {}
    first_logs = [{"metrics": results.get("metrics")} | results["scorer"]] if results.get("scorer") else []
    scorers: dict[str, Scorer] = {}
    for score in results.get("scores") or first_logs:
        scorer = scorers.setdefault(_instrument(score.get("scorer") or score["name"], score["name"]), Scorer())
        metrics = {name.rpartition("/")[2]: metric for name, metric in (score.get("metrics") or {}).items()}
        metric = metrics.get("accuracy") or metrics.get("mean") or _over_groups(metrics.get("all") or {})
        if not metric or (mean := finite(metric["value"])) is None:
            continue
        reducer = score.get("reducer") or next(iter(config.get("epochs_reducer") or ()), "mean")
        package = (metric.get("name") or "").rpartition("/")[0]
        if reducer != "mean" and (config.get("epochs") or 1) > 1:
            otherwise = f"reduces a sample's epochs with {reducer}, and they are averaged here"
            scorer.recorded = scorer.recorded or Recorded(mean, otherwise)
        elif (metric.get("params") or {}).get("all") == "groups":
            scorer.recorded = Recorded(mean, "averages the means of groups, whatever their sizes")
        elif package not in ("", "inspect_ai"):
            scorer.mean, scorer.recorded = mean, Recorded(mean, f"takes that from the task's metric {metric['name']}")
        else:
            scorer.mean, scorer.recorded = mean, Recorded(mean)
    return scorers


def _over_groups(metric: Json) -> Json | None:
    """`grouped` gives the mean over all its groups the name `all`."""
    inner = (metric.get("params") or {}).get("metric")
    return metric if isinstance(inner, dict) and inner.get("name") in ("accuracy", "mean") else None


def find_units(run: SystemRun) -> None:
    """A recorded mean may be a percentage, as from vitals, or a share of a scale that the task gave its metric."""
    for instrument, scorer in run.scorers.items():
        if scorer.recorded and not scorer.recorded.otherwise and len(run.answers) >= (run.expected or 0):
            _find_unit(run, instrument, scorer, scorer.recorded)


def _find_unit(run: SystemRun, instrument: str, scorer: Scorer, recorded: Recorded) -> None:
    means = [mean for _, mean in replays(list(run.marks(instrument)))]
    values = {value for _, value in run.scores(instrument)}

    def is_ours(mean: float) -> bool:
        return any(abs(mean - ours) <= recorded.precision for ours in means)

    if is_ours(recorded.mean) or not values:
        return
    if is_ours(recorded.mean / 100):
        scorer.recorded = replace(recorded, mean=recorded.mean / 100)
    elif instrument not in scorer.verdicts:
        # With only 0 and 1, many a wrong mean would fit some scale by chance.
        for scale in _USUAL_SCALES if max(values) > 1 else [_THREE_GRADES]:
            if fits(values, scale) and is_ours(scale.low + recorded.mean * (scale.high - scale.low)):
                scorer.scale = scale
                scorer.recorded = Recorded(recorded.mean, f"gives the mean as a share of the scale from {scale}")
                return


def _number(value: Any) -> float | None:
    return finite(_GRADES.get(value, _WORDS.get(value.lower(), value)) if isinstance(value, str) else value)


def _value(value: Any, score: Json, options: Options) -> float | Cause:
    """Inspect's own mapping, but for what it cannot read: that is missing here, where Inspect counts a zero."""
    # An edit leaves the grader's reason and explanation in place.
    edits: list[Json] = (score.get("history") or [])[1:]
    edited = any(edit.get("value", "UNCHANGED") != "UNCHANGED" for edit in edits)
    no_grade = score.get("reason") == "grader_failed" or (score.get("explanation") or "").startswith("Grade not found")
    if no_grade and not edited:
        return Cause.UNPARSEABLE
    if (meant := options.meaning(value)) is not None:
        return meant
    if (number := _number(value)) is not None:
        return number
    if isinstance(value, str | list):
        return Cause.UNPARSEABLE
    return Cause.ERROR if score.get("reason") == "scoring_failed" else Cause.BLANK


def _recounts(key: str | None, value: Any, ours: float | Cause, score: Json, sample: Json) -> Iterator[Recount]:
    if len(history := score.get("history") or []) > 1:
        first = history[0].get("value")
        why = "did not work its mean out again after scores were edited"
        yield Recount(why, _number(first.get(key) if isinstance(first, dict) else first))
    if sample.get("error"):
        yield Recount("leaves out the scores of samples that ended in an error", None)
    if (theirs := _number(value)) is None and not isinstance(value, float):
        yield Recount("counts a value that it cannot read as 0", 0.0)
    elif theirs is not None and theirs != ours:
        if sample.get("invalidation"):
            yield Recount("counts samples that were invalidated", theirs)
        elif ours == Cause.UNPARSEABLE:
            yield Recount("counts a reply in which the grader gave no grade as 0", theirs)
        else:
            yield Recount("does not map the values as --word does", theirs)


def _models_called(sample: Json) -> dict[str, list[str]]:
    """By scorer. Scorers run one after another, each in a span or, in older logs, a step."""
    called: dict[str, list[str]] = {}
    scorer = None
    for event in sample.get("events") or ():
        if event.get("type") == "scorer" and (event.get("event") == "span_begin" or event.get("action") == "begin"):
            scorer = called.setdefault(_instrument(event["name"]), [])
        elif event.get("event") == "model" and scorer is not None:
            scorer.append(event["model"])
    return called


def _names(source: Any) -> list[str]:
    """The models in a setting, which is a name, a model's description, or a list of those."""
    if isinstance(source, list):
        return [name for entry in source for name in _names(entry)]
    return _names(source.get("model")) if isinstance(source, dict) else [source] * isinstance(source, str)


def _judges(score: Json, options: Json, spec: Json, called: list[str]) -> set[str]:
    """Unless told otherwise, Inspect asks the model under test."""
    grading = (score.get("metadata") or {}).get("grading")
    if len(set(called)) > 1 or not isinstance(grading, list):
        return set(called)
    role = (spec.get("model_roles") or {}).get(options.get("model_role") or "grader")
    if len(stated := _names(options) or _names(role)) > 1:
        return set(stated)
    return set([*_names([message for message in grading if isinstance(message, dict)]), *stated, *called][:1])


def _demands(sample: Json, options: Json) -> Json:
    """The sample's targets and the scorer's options, apart from its model, which is the rater."""
    targets = target if isinstance(target := sample.get("target") or [], list) else [target]
    stated = {key: value for key, value in options.items() if value is not None and key not in ("model", "model_role")}
    return {"targets": sorted(map(str, targets)), "options": stated}


def add_scores(run: SystemRun, answer: Answer, sample: Json, spec: Json, options: Options) -> None:
    """A sample that ended in an error has scores only if the task asked for that, and those count."""
    if failure := sample.get("invalidation") or sample.get("error"):
        answer.failure = failure.get("message") or "The sample was invalidated."
    declared = {s.get("score_name") or s["name"]: s for s in spec.get("scorers") or ()}
    only = (next(iter(run.scorers), "score"), sample.get("score"))  # The earliest logs have one scorer.
    called = _models_called(sample)
    for name, score in (sample.get("scores") or dict([only] if only[1] else [])).items():
        settings = declared.get(name, {})
        judges = _judges(score, settings.get("options") or {}, spec, called.get(_instrument(name), []))
        method = _METHODS.get(settings.get("name", name).removeprefix("inspect_ai/").rstrip("0123456789"))
        values = score["value"] if isinstance(score["value"], dict) else {None: score["value"]}
        for key, value in values.items():
            scorer = run.scorers.setdefault(instrument := _instrument(name, key), Scorer())
            scorer.judges |= judges
            scorer.method = None if scorer.judges else method or _METHODS.get(name)
            is_word = isinstance(value, str) and (value in _GRADES or value.lower() in _WORDS)
            if (is_word or isinstance(value, bool)) and options.meaning(value) is None:
                scorer.verdicts.add(instrument)
            ours = Cause.ERROR if sample.get("invalidation") else _value(value, score, options)
            if ours == Cause.UNPARSEABLE and isinstance(value, str) and _number(value) is None and len(value) < 40:
                run.notes.append(f"{instrument}: {value!r} counts as missing. Say what it stands for with --word.")
            answer.mark(instrument, ours, score.get("explanation"), _recounts(key, value, ours, score, sample))
            answer.held_to(instrument, _demands(sample, settings.get("options") or {}))
