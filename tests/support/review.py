"""A small suite under human review, and raters who fill in its CSV sheets."""

import csv

from support.projects import Project, outputs, passes, ratings

RUBRIC = {
    "scale": "pass_fail",
    "criteria": {"good": "Every claim is in the context."},
    "overall": {"text": "Would you send it?", "scale": [1, 5]},
}


class Review(Project):
    """Two systems, alpha and beta, on the same items. A rater can tell them apart only by the outputs' words."""

    def start(self, items=12, rows=None, **settings):
        words = {"alpha": "Fine", "beta": "Poor"}
        rows = rows or [
            row | {"output": f"{words[system]} answer {n}.", "judge_verdict": "secret"}
            for system in words
            for n, row in enumerate(outputs(system, range(items)))
        ]
        judged = ratings("alpha", passes(1, 1))
        return self.suite(rows, judged, **{"rubric": RUBRIC} | settings)

    def labels(self, command, *arguments, exit_code=0):
        """What the command printed."""
        result = self.cli("labels", command, self.name, *arguments)
        assert result.exit_code == exit_code, result.output
        return result.output

    def exported(self, name):
        return self.root / "labelling" / self.name / name

    def sheet(self, instrument="people", rater="ann", *options):
        """Export a CSV sheet, and give its rows."""
        printed = self.labels("export", instrument, "--rater", rater, "--format", "csv", *options)
        return read_csv(next(line for line in printed.splitlines() if line.endswith(("outputs)", "pairs)"))).split()[1])

    def deliver(self, rows, *options, instrument="people", exit_code=0):
        self.write("returned.csv", rows)
        return self.labels("import", instrument, self.dir / "returned.csv", *options, exit_code=exit_code)

    def stored(self, name="people"):
        return read_csv(self.dir / "labels" / f"{name}.csv")


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as file:  # noqa: PTH123
        return list(csv.DictReader(file))


def honestly(rows):
    return [row | {"good": "Pass" if row["output"].startswith("Fine") else "no"} for row in rows]
