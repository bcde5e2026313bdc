from support.projects import outputs

PEOPLE = {"kind": "human", "question": "preference", "ratings": "votes.csv"}


def votes(winners, a="new", b="old", **columns):
    """A vote for each winner: a list from item 0 on, or a mapping from item numbers. `a` was shown first."""
    numbered = winners.items() if isinstance(winners, dict) else enumerate(winners)
    return [{"item_id": f"i{item}", "a": a, "b": b, "rater": "ann", "winner": w} | columns for item, w in numbered]


def both_orders(winners, a="new", b="old", **columns):
    """The winners are given by name."""
    return votes(winners, a, b, **columns) + votes(winners, b, a, **columns)


def voted(project, rows, items, systems=("new", "old"), **settings):
    project.write("outputs.jsonl", [row for system in systems for row in outputs(system, range(items))])
    return project.write("votes.csv", rows).configure(**{"rubric": None, "instruments": {"crowd": PEOPLE}} | settings)
