"""A suite of any size: five systems, two judges, five criteria and twenty comparisons, with invented rows."""

from itertools import combinations
from pathlib import Path

import yaml

from eval_assets import sql

SYSTEMS = [f"system-{i}" for i in range(5)]
JUDGES = ["strict", "lenient"]
CRITERIA = [f"criterion_{i}" for i in range(5)]


def text(seed: str, words: int) -> str:
    """Words from a vocabulary of 4,096, which compress about as prose does."""
    # DuckDB combines hashes by XOR, so without the second one there would be only 4,096 different texts.
    word = f"'w' || hex(hash(hash({seed}, w)) % 4096)"
    return f"array_to_string(list_transform(range({words}), lambda w: {word}), ' ')"


def write_suite(root: Path, items: int, raters: list[str] = JUDGES, **more: object) -> Path:
    """Inputs are about 150 characters long, and outputs 400."""
    folder = root / "frozen" / "large"
    folder.mkdir(parents=True)
    outputs = f"range({items}) i(item), unnest({SYSTEMS}) s(system)"
    with sql.connect() as con:
        con.execute(
            f"""SET enable_progress_bar = false; SET preserve_insertion_order = false;
                COPY (SELECT 'item-' || item AS item_id, system, 'topic-' || item % 8 AS topic,
                             item || {text("item", 30)} AS input, {text("item, system", 80)} AS output
                      FROM {outputs}) TO {sql.literal(str(folder / "outputs.jsonl"))};
                COPY (SELECT 'item-' || item AS item_id, system, rater, criterion,
                             least(5, 1 + hash(item) % 3 + hash(item, system, rater, criterion) % 3) AS score
                      FROM {outputs}, unnest({raters}) j(rater), unnest({CRITERIA}) c(criterion))
                TO {sql.literal(str(folder / "ratings.csv"))}"""
        )
    config = {
        "outputs": "outputs.jsonl",
        "rubric": {"scale": [1, 5], "criteria": CRITERIA},
        "instruments": {j: {"kind": "model", "ratings": "ratings.csv", "where": {"rater": j}} for j in JUDGES},
        "comparisons": {
            f"{a[-1]}_vs_{b[-1]}_{judge}": {"a": a, "b": b, "instrument": judge}
            for judge in JUDGES
            for a, b in combinations(SYSTEMS, 2)
        },
    }
    (folder / "suite.yaml").write_text(yaml.safe_dump(config | more))
    return folder


def write_compared_systems(root: Path, systems: int) -> Path:
    """Each has 100 items, and is compared with the first."""
    folder = root / "frozen" / "large"
    folder.mkdir(parents=True)
    with sql.connect() as con:
        con.execute(
            f"""COPY (SELECT 'item-' || item AS item_id, 'system-' || number AS system, 'Question ' || item AS input,
                             'An answer.' AS output, 1 + hash(item, number) % 5 AS helpful
                      FROM range({systems}) s(number), range(100) i(item))
                TO {sql.literal(str(folder / "rows.csv"))}"""
        )
    config = {
        "outputs": "rows.csv",
        "rubric": {"scale": [1, 5], "criteria": ["helpful"]},
        "instruments": {"judge": {"kind": "model", "ratings": "rows.csv"}},
        "comparisons": {
            f"candidate_{n}": {"a": f"system-{n}", "b": "system-0", "instrument": "judge"} for n in range(1, systems)
        },
    }
    (folder / "suite.yaml").write_text(yaml.safe_dump(config))
    return folder


def write_deliveries(root: Path) -> None:
    """The exported sheet with every score filled in, and a spreadsheet of the outputs with a score each."""
    sheet = sql.path_literal(root / "labelling" / "large", "*.csv")
    scores = ", ".join(f"3 AS {name}" for name in CRITERIA)
    with sql.connect() as con:
        con.execute(
            f"""COPY (SELECT * REPLACE ({scores}) FROM read_csv({sheet})) TO {sql.literal(str(root / "filled.csv"))};
                COPY (SELECT *, 1 + hash(output) % 5 AS score
                      FROM read_json({sql.path_literal(root / "frozen" / "large" / "outputs.jsonl")}))
                TO {sql.literal(str(root / "table.csv"))}"""
        )
