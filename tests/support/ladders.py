"""Suites with a ladder of two judges and people."""

from support.projects import outputs, ratings

FAMILIES = {"a": {"family": "acme"}, "c": {"family": "third"}}


def instrument(rater, kind="model", **more):
    return {"kind": kind, "ratings": "ratings.csv", "where": {"rater": rater}, **more}


JUDGES = {
    "own": instrument("own", family="acme"),
    "other": instrument("other", family="zenith"),
    "people": instrument("p", "human"),
}


def ladder_of(project, scores, size, instruments=JUDGES, rows=None, settings=None, **ladder):
    """`scores` maps (system, rater) to its scores."""
    rows = rows or [row for system in sorted({s for s, _ in scores}) for row in outputs(system, range(size))]
    rated = [row for (system, rater), values in scores.items() for row in ratings(system, values, rater=rater)]
    systems = FAMILIES if "control" in ladder else {}
    project.suite(
        rows,
        rated,
        systems=systems,
        instruments=instruments,
        ladder={"system": "a", "rungs": list(instruments), **ladder},
        **settings or {},
    )
    return project.evaluate()["ladder"]
