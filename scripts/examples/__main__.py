"""Writes the data of the example suites. Every text, score and rationale is invented.

python scripts/examples [FOLDER]
"""

import csv
import json
import sys
from pathlib import Path

import assistant_suite
import support_suite
import translation_suite


def write(path: Path, rows: list[dict]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        if path.suffix == ".jsonl":
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
        else:
            writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)


frozen = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[2] / "frozen"
suites = {"assistant": assistant_suite, "support": support_suite, "translation": translation_suite}
for suite, module in suites.items():
    for name, rows in module.tables().items():
        write(frozen / suite / name, rows)
