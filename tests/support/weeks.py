"""A suite whose file is written once, and the versions that arrive in it week by week."""

import json

from support.projects import outputs, ratings

ITEMS = 120
LOOP = {
    "outputs": "outputs/*.jsonl",
    "instruments": {"judge": {"kind": "model", "ratings": "ratings/*.csv"}},
    "comparisons": {"regression": {"a": "$candidate", "b": "$released", "instrument": "judge"}},
    "gates": {
        "no_regression": {"comparison": "regression", "non_inferior": 0.05},
        "good": {"system": "$candidate", "instrument": "judge", "at_least": 0.5},
    },
}


def start(project, **settings):
    for folder in ("outputs", "ratings"):
        (project.dir / folder).mkdir()
    return project.configure(**LOOP | settings)


def arrive(project, system, failing=range(10), items=range(ITEMS), rater="judge"):
    project.write(f"outputs/{system}.jsonl", outputs(system, items))
    project.write(f"ratings/{system}.csv", ratings(system, {i: int(i not in failing) for i in items}, rater=rater))


def ship(project, system, **options):
    arrive(project, system, **options)
    project.evaluate()
    promoted = project.cli("promote", project.name)
    assert promoted.exit_code == 0, promoted.output


def recorded(project):
    return json.loads((project.dir / "locks" / "releases.json").read_text())["releases"]
