"""Results of version 2 and before, which come in the order that they finished and do not number tests or prompts."""

from collections import Counter

from eval_assets.importers.values import Json, as_text


def label(prompt: Json) -> str:
    return as_text(prompt.get("label") or prompt.get("display") or prompt.get("raw"))


def numbered_results(summary: Json) -> tuple[list[Json], list[Json]]:
    """The results as version 3 has them, and their columns."""
    results, table = summary["results"], summary.get("table") or {}
    columns = (table.get("head") or {}).get("prompts") or []
    cells = [(t, c, cell) for t, row in enumerate(table.get("body") or ()) for c, cell in enumerate(row["outputs"])]
    waiting: dict[tuple[str | None, str, str], list[Json]] = {}
    for result in results:
        provider = result.get("provider") or {}
        key = provider.get("label") or provider.get("id"), label(result["prompt"]), result["prompt"].get("raw")
        waiting.setdefault(key, []).append(result)
    placed = []
    for test, column, cell in (entry for entry in cells if entry[2]):
        alike = waiting.get((cell.get("provider"), label(columns[column]), cell.get("prompt"))) or []
        if not alike:
            break
        # The table alone has the verdicts of assertions that compare outputs.
        final = {"success": cell["pass"], "score": cell["score"], "testCase": table["body"][test].get("test")}
        result = alike.pop(max(range(len(alike)), key=lambda i: _likeness(alike[i], cell)))
        placed.append(result | final | {"testIdx": test, "promptIdx": column})
    if len(placed) == len(results):
        return placed, columns
    return _by_content(results), []


def _likeness(result: Json, cell: Json) -> tuple[bool, bool, bool]:
    output = as_text((result.get("response") or {}).get("output"))
    same_grading = result.get("gradingResult") == cell.get("gradingResult")
    return same_grading, result.get("latencyMs") == cell.get("latencyMs"), as_text(cell.get("text")).endswith(output)


def _by_content(results: list[Json]) -> list[Json]:
    columns: dict[tuple[str, str], int] = {}
    tests: dict[tuple[str, int], int] = {}
    repeats: Counter[tuple[int, str]] = Counter()
    placed = []
    for result in results:
        column = columns.setdefault((as_text(result.get("provider")), label(result["prompt"])), len(columns))
        repeats[column, (asked := as_text(result.get("vars")))] += 1
        test = tests.setdefault((asked, repeats[column, asked]), len(tests))
        placed.append(result | {"testIdx": test, "promptIdx": column})
    return placed
