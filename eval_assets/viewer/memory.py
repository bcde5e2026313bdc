"""The viewer's database, which keeps the rows of its slower queries from one page to the next."""

from pathlib import Path

from eval_assets import sql

MOST_KEPT = 24


class Memory:
    """A query names its files by their versions, and only current ones, so its rows can never be out of date."""

    def __init__(self, scratch: Path) -> None:
        self.database = sql.connect(scratch / "spill")
        self._tables: dict[str, str] = {}

    def table(self, query: str) -> str:
        """The name of a table with the query's rows."""
        if not (name := self._tables.pop(query, None)):
            self.database.execute(f"CREATE TABLE {(name := sql.table_name())} AS {query}")
        self._tables[query] = name
        if len(self._tables) > MOST_KEPT:
            self.database.execute(f"DROP TABLE {self._tables.pop(next(iter(self._tables)))}")
        return name
