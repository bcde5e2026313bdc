"""The columns of scores that ragas and MLflow write, and what their definitions say of them."""

import re
from collections import defaultdict
from collections.abc import Iterator

from eval_assets.importers.scales import COSINE, UNIT, fits
from eval_assets.importers.system_runs import CODE, STRING_MATCH, Scorer
from eval_assets.importers.tabular.cell_grid import CellGrid, as_cell
from eval_assets.importers.tabular.layout import ScoreColumn
from eval_assets.importers.values import Json, finite, plain_name
from eval_assets.readers import column_name
from eval_assets.suite import Scale

_RAGAS_COLUMNS = {"user_input", "retrieved_contexts", "contexts"}
_RAGAS_OWN = re.compile(
    r"(non_|id_based_)?(llm_)?context_(precision|recall|relevancy|utilization|entity_recall).*|nv_.*|non_llm_.*"
    r"|(answer|response)_(relevancy|correctness|similarity)|semantic_similarity|noise_sensitivity.*|string_present"
    r"|factual_correctness.*|summary_score|tool_call_(accuracy|f1)|agent_goal_accuracy|topic_adherence.*"
)
# People use these words for their own criteria too, so they count only beside a sign of ragas.
_RAGAS_COMMON = re.compile(
    r"faithfulness.*|exact_match|(bleu|rouge|chrf)_score.*|harmfulness|maliciousness|coherence|correctness|conciseness"
)
_BY_COSINE = re.compile(r"(answer|response)_(relevancy|similarity|correctness)|semantic_similarity")
_MATCHES = re.compile(r"(non_llm|id_based)_.*|string_present|exact_match|(bleu|rouge|chrf).*")
_LOWER = re.compile(r"noise_sensitivity.*|harmfulness|maliciousness|toxicity")
_MLFLOW = re.compile(r"(?P<name>.+?)(?P<version>/v\d+)?/(?P<last>score|value)")
_MLFLOW_ONE_TO_FIVE = ("answer_similarity", "answer_correctness", "answer_relevance", "relevance", "faithfulness")
_TRACE_COLUMNS = ("trace", "trace_metadata", "tags", "spans", "assessments")


def _scorer(name: str) -> Scorer:
    method = STRING_MATCH if _MATCHES.fullmatch(name) else None
    return Scorer(better="lower" if _LOWER.fullmatch(name) else None, method=method)


def known_metrics(grid: CellGrid) -> list[ScoreColumn]:
    return list(_of_mlflow(grid)) or list(_of_ragas(grid))


def _of_ragas(grid: CellGrid) -> Iterator[ScoreColumn]:
    names = {h: plain_name(column_name(h.rpartition(".")[2])) for h in [*grid.columns, *grid.fields]}
    if not any(name in _RAGAS_COLUMNS or _RAGAS_OWN.fullmatch(name) for name in names.values()):
        return
    for header, name in names.items():
        if _RAGAS_OWN.fullmatch(name) or _RAGAS_COMMON.fullmatch(name):
            cells = ((cell or "").replace(",", ".") for cell in grid[header])
            numbers = [number for number in map(finite, cells) if number is not None]
            if fits(numbers, COSINE) and (numbers or not any(grid[header])):
                scorer = _scorer(name)
                scorer.scale = COSINE if _BY_COSINE.fullmatch(name) and not fits(numbers, UNIT) else UNIT
                if name in ("exact_match", "string_present"):
                    scorer.scale, scorer.verdicts = None, {name}
                unique = name if list(names.values()).count(name) == 1 else plain_name(column_name(header))
                yield ScoreColumn(header, unique, instrument=unique, scorer=scorer)


def _assessments(grid: CellGrid) -> dict[str, list[Json]]:
    """By name. They tell a scorer's results from the expected answers, whose columns are headed alike."""
    by_name = defaultdict(list)
    for row in grid.values("assessments") if "assessments" in grid.columns else ():
        for assessment in row if isinstance(row, list) else ():
            if isinstance(assessment, dict):
                by_name[assessment.get("assessment_name", "")].append(assessment)
    return by_name


def _of_mlflow(grid: CellGrid) -> Iterator[ScoreColumn]:
    assessments = _assessments(grid)
    for header in grid.columns:
        if not (parts := _MLFLOW.fullmatch(header)):
            continue
        name, stem = parts["name"], header.rpartition("/")[0]
        feedback = [own for own in assessments[name] if "feedback" in own]
        if not feedback and (assessments[name] or name.startswith("expected_") or name == "guidelines_context"):
            continue
        scorer, sources = _scorer(name), [own.get("source") or {} for own in feedback]
        kinds = {source.get("source_type") for source in sources}
        scorer.kind = "human" if kinds == {"HUMAN"} else "model"
        scorer.method = CODE if kinds == {"CODE"} else scorer.method
        scorer.judges = {str(s.get("source_id")) for s in sources if s.get("source_type") == "LLM_JUDGE"}
        scorer.scale = Scale(1.0, 5.0) if parts["version"] and name in _MLFLOW_ONE_TO_FIVE else None
        reasons = next((h for h in (f"{stem}/rationale", f"{stem}/justification") if h in grid.columns), None)
        yield ScoreColumn(header, plain_name(name), None, plain_name(name), scorer, reasons)


def tidy_traces(grid: CellGrid) -> None:
    """Drop MLflow's traces, which hold the paths of a machine, and write each request alike in CSV and JSON."""
    if not {"trace_id", "request"} <= grid.columns.keys():
        return
    for header in {"request", "response"} & grid.columns.keys():
        values = (next(iter(v.values())) if isinstance(v, dict) and len(v) == 1 else v for v in grid.values(header))
        grid.columns[header] = list(map(as_cell, values))
    for header in _TRACE_COLUMNS:
        grid.columns.pop(header, None)
    vars(grid).pop("fields", None)
