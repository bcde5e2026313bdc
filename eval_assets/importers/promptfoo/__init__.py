"""promptfoo results, .json or .jsonl. Each provider and prompt is a system, and each test's vars an input."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import prod
from pathlib import Path

from eval_assets.errors import InputError
from eval_assets.importers.options import Options
from eval_assets.importers.promptfoo import grading
from eval_assets.importers.promptfoo.grading import PASSED, SCORE
from eval_assets.importers.promptfoo.linked_files import LinkedFiles
from eval_assets.importers.promptfoo.messages import answer_of
from eval_assets.importers.promptfoo.usage import add_usage
from eval_assets.importers.promptfoo.version_2 import label, numbered_results
from eval_assets.importers.system_runs import PARTS, Recorded, SystemRun, set_apart
from eval_assets.importers.values import Json, as_text, finite, numbered, plain_name, scalars
from eval_assets.readers.documents import expecting, read_json, read_json_lines

LONGEST_LABEL = 60
_CONVERSATION = "conversationId"


def find(folder: Path) -> list[Path]:
    """A run that wrote both formats counts once."""
    lines = [path for path in folder.glob("*.jsonl") if not path.with_suffix(".json").exists()]
    return sorted(path for path in [*folder.glob("*.json"), *lines] if not path.name.startswith("promptfooconfig"))


def read(paths: Iterable[Path], options: Options) -> Iterator[SystemRun]:
    for path in paths:
        with expecting(path, "a promptfoo results file"):
            document: Json = {"results": _read_lines(path)} if path.suffix.lower() == ".jsonl" else read_json(path)
            summary: Json = document if isinstance(document["results"], list) else document["results"]
            results, columns = summary["results"], summary.get("prompts") or []
            if results and "promptIdx" not in results[0]:
                results, columns = numbered_results(summary)
            elif not columns:
                columns = ((summary.get("table") or {}).get("head") or {}).get("prompts") or []
            totals = _totals(results, columns, summary.get("stats") or {})
            files = LinkedFiles(path, document.get("config") or {}, summary.get("timestamp"))
            runs = list(_runs(path, results, columns, totals, files))
            for run in runs:  # The lines of a .jsonl are written as tests finish, and a summary only at the end.
                run.doubt = _doubt(document, results) if totals or "version" in summary else "no total"
                run.notes += files.notes
        yield from runs


def _read_lines(path: Path) -> list[Json]:
    results = list(read_json_lines(path))
    if len({(result["promptIdx"], result["testIdx"]) for result in results}) < len(results):
        raise InputError(f"{path} holds some tests twice, so it may be of several runs. Export one run as .json.")
    return results


def _doubt(document: Json, results: list[Json]) -> str | None:
    """The totals of a run that was stopped and then exported count only the tests that ran."""
    config = document.get("config") or {}
    repeat = ((document.get("runtimeOptions") or config.get("evaluateOptions") or {}).get("repeat")) or 1
    # A var that lists texts makes a test of each, unless the results show that it was passed on whole.
    given = ((result.get("testCase") or {}).get("vars") or result.get("vars") or {} for result in results)
    whole = {name for variables in given for name, value in variables.items() if isinstance(value, list)}
    tests = _objects(config.get("tests"))
    for scenario in _objects(config.get("scenarios")):
        tests += [own | test for own in _objects(scenario.get("config")) for test in _objects(scenario.get("tests"))]
    ran = {result["testIdx"] for result in results}
    listed = max(sum(_times(test, repeat, whole) for test in tests), max(ran, default=-1) + 1)
    return f"only {len(ran)} of the {listed} tests that its configuration lists" if len(ran) < listed else None


def _objects(entries: object) -> list[Json]:
    """An entry that only names a file stands for at least one."""
    return [entry if isinstance(entry, dict) else {} for entry in entries] if isinstance(entries, list) else []


def _times(test: Json, repeat: int, whole: set[str]) -> int:
    """How many tests promptfoo makes of one that is listed."""
    variables = test["vars"] if isinstance(test.get("vars"), dict) else {}
    lists = (value for name, value in variables.items() if isinstance(value, list) and name not in whole)
    expanded = prod(len(values) for values in lists if values and isinstance(values[0], str))
    return expanded * int((test.get("options") or {}).get("repeat") or repeat)


def _totals(results: list[Json], columns: list[Json], stats: Json) -> dict[int, Json]:
    """promptfoo's counts for each column. Some files have them only for all the columns together."""
    if totals := {index: column["metrics"] for index, column in enumerate(columns) if column.get("metrics")}:
        return totals
    if "successes" not in stats:
        return {}
    indices = {result["promptIdx"] for result in results}
    overall = {"testPassCount": stats["successes"], "testFailCount": stats["failures"]}
    overall["testErrorCount"] = stats.get("errors") or 0
    if len(indices) > 1 and (sum(r["success"] for r in results), len(results)) == (
        stats["successes"],
        sum(overall.values()),
    ):
        return {index: {} for index in indices}
    return {index: {name: -(-count // len(indices)) for name, count in overall.items()} for index in indices}


def _system(provider: str, prompt: str, prompts: list[str]) -> str:
    if len(prompts) == 1:
        return provider
    readable = len(prompt) <= LONGEST_LABEL and not any(mark in prompt for mark in ("\n", "{{"))
    return provider + PARTS + (prompt if readable else f"prompt {prompts.index(prompt) + 1}")


def _runs(
    path: Path, results: list[Json], columns: list[Json], totals: dict[int, Json], files: LinkedFiles
) -> Iterator[SystemRun]:
    by_column: dict[int, list[Json]] = defaultdict(list)
    for result in sorted(results, key=lambda result: (result["promptIdx"], result["testIdx"])):
        by_column[result["promptIdx"]].append(result)
    labels = {index: label(group[0]["prompt"]) for index, group in by_column.items()}
    labels |= {index: label(column) for index, column in enumerate(columns)}
    prompts = list(dict.fromkeys(labels[index] for index in sorted(labels)))
    with_score = any(result.get("score", result["success"]) != result["success"] for result in results)
    for index in sorted(labels):
        group, own = by_column[index], totals.get(index) or {}
        provider = (group[0].get("provider") or {"id": path.stem}) if group else {"id": columns[index]["provider"]}
        system = _system(provider.get("label") or provider["id"], labels[index], prompts)
        passes, fails, errors = (own.get(f"test{kind}Count") or 0 for kind in ("Pass", "Fail", "Error"))
        if group or passes + fails:
            run = SystemRun(str(path), system, provider["id"], None, {}, [], passes + fails + errors, passes + fails)
            passed = run.scorers[PASSED] = grading.scorer_of(group)
            passed.verdicts, passed.mean = {PASSED}, passes / run.items if run.items else None
            passed.recorded = _recorded(passes, run.expected)
            if with_score and group:
                run.scorers[SCORE] = grading.scorer_of(group)
                run.scorers[SCORE].recorded = _recorded(own.get("score"), run.expected)
            _add_answers(run, group, files)
            _add_metrics(run, group, own, files)
            add_usage(run, group)
            yield run


def _recorded(total: object, count: float | None) -> Recorded | None:
    return Recorded(number / count) if count and (number := finite(total)) is not None else None


def _add_answers(run: SystemRun, results: list[Json], files: LinkedFiles) -> None:
    tests = [result.get("testCase") or {} for result in results]
    stored = {"_conversation", *(str((test.get("options") or {}).get("storeOutputAs")) for test in tests)}
    turns: dict[str, list[str | None]] = defaultdict(list)
    particulars = []
    for item_id, test, result in zip(numbered(f"test-{r['testIdx']}" for r in results), tests, results, strict=True):
        extra = scalars(test.get("metadata")) | {"description": test.get("description")}
        run.answers.append(answer := answer_of(result, item_id, stored, extra))
        grading.mark_totals(answer, result, files)
        for instrument in (PASSED, SCORE):
            grading.note_assertions(answer, result, files, instrument)
        if _CONVERSATION in extra or "_conversation" in (result.get("vars") or ()):
            earlier = turns[conversation := str(extra.get(_CONVERSATION, ""))]
            asked = answer.plain_input or answer.input
            if earlier[-1:] != [asked]:  # The repeats of a test follow it directly.
                earlier.append(asked)
            place = {"conversation": conversation, "turn": len(earlier), "after": earlier[-2:-1]}
            particulars.append((answer, as_text(place)))
        else:
            particulars.append((answer, ""))
    # One question that follows on from different turns is not one item.
    set_apart(particulars)
    run.cluster = _CONVERSATION if set(turns) - {""} else None
    if untested := sum(map(grading.is_untested, results)):
        run.notes.append(
            f"{untested:,} of the {len(results):,} tests of {run.system} have no assertions, and so no score. "
            "promptfoo counts them as passes."
        )


def _add_metrics(run: SystemRun, results: list[Json], totals: Json, files: LinkedFiles) -> None:
    metrics = sorted({name for result in results for name in result.get("namedScores") or ()})
    for derived in sorted(set(totals.get("namedScores") or ()) - set(metrics)):
        run.notes.append(f"{derived} is left out: the file has its total, and no test's score.")
    names = numbered(plain_name(f"metric_{name}" if name in (PASSED, SCORE) else name) for name in metrics)
    for metric, instrument in zip(metrics, map(plain_name, names), strict=True):
        scorer = run.scorers[instrument] = grading.scorer_of(results, metric)
        for answer, result in zip(run.answers, results, strict=True):
            grading.mark_metric(answer, result, metric, instrument)
            grading.note_assertions(answer, result, files, instrument, metric)
        counts = ((totals.get(key) or {}).get(metric) for key in ("namedScoreWeights", "namedScoresCount"))
        scored = (result for result in results if metric in (result.get("namedScores") or ()))
        count = next(filter(None, counts), None) or sum(len(grading.contributions(r, metric)) or 1 for r in scored)
        scorer.recorded = _recorded((totals.get("namedScores") or {}).get(metric), count)
