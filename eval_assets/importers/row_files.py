"""Files of rows that an addition writes or edits: JSON Lines, or CSV where the suite's globs take only that."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from eval_assets.importers.held import encodable
from eval_assets.importers.values import Json

ENDINGS = (".jsonl", ".csv")


def json_lines(records: Iterable[Json]) -> str:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    return encodable("".join(encode(record) + "\n" for record in records))


def content_for(path: Path, records: Sequence[Json], like: Sequence[Json] = ()) -> str:
    """A CSV file also gets the columns of the records that it is `like`."""
    if path.suffix != ".csv":
        return json_lines(records)
    text = io.StringIO()
    writer = csv.DictWriter(
        text, list({name: None for record in (*like, *records) for name in record}), lineterminator="\n"
    )
    writer.writeheader()
    writer.writerows(records)
    return encodable(text.getvalue())


def plain_rows(path: Path) -> list[Json]:
    """Empty unless the file is as `content_for` writes one, so that writing its rows again loses nothing."""
    with suppress(ValueError, TypeError, csv.Error), path.open(encoding="utf-8", newline="") as file:
        if path.suffix == ".jsonl":
            return [dict(json.loads(line)) for line in file if line.strip()]
        if path.suffix == ".csv":
            reader = csv.reader(file, strict=True)
            header = next(reader, [])
            if len(set(header)) == len(header):
                return [dict(zip(header, row, strict=True)) for row in reader if row]
    return []
