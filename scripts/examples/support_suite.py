"""The `support` example: pass counts are fixed, and a seeded draw decides which tickets get them."""

import random
from itertools import pairwise

from support_texts import WHY_IT_FAILS, Ticket

TICKETS = [Ticket(number) for number in range(60)]
CRITERIA = list(WHY_IT_FAILS)
RATERS = {"same_family": ["judge-a"], "cross_family": ["judge-b"]} | {
    rung: ["invented-1", "invented-2", "invented-3"] for rung in ("literal", "own", "overall")
}
# For each instrument, how many tickets are passed by none of its raters, by one, and so on.
V2 = {
    "same_family": [4, 56],
    "cross_family": [8, 52],
    "literal": [3, 5, 8, 44],
    "own": [6, 7, 11, 36],
    "overall": [8, 8, 12, 32],
}
RIVAL = {"same_family": [17, 43], "cross_family": [18, 42], "literal": [11, 8, 9, 32]}
PROBED = 20
ORIGINALS_PASSED = {"same_family": 17, "cross_family": 14}
REWRITES = {"same_family": [8, 12], "cross_family": [7, 13]}
Passes = dict[str, dict[int, int]]


def deal(rng: random.Random, quality: dict[int, float], counts: dict[str, list[int]]) -> Passes:
    """Each instrument sees a ticket's quality through noise of its own, and fails the worst that it sees."""
    dealt = {}
    for name, tally in counts.items():
        worst_first = sorted(quality, key=lambda ticket: quality[ticket] + rng.gauss(0, 0.4))
        dealt[name] = dict(zip(worst_first, [n for n, count in enumerate(tally) for _ in range(count)], strict=True))
    return dealt


def flips_both_ways(passes: Passes) -> bool:
    shares = [[passes[name][t] / len(RATERS[name]) for t in range(len(TICKETS))] for name in passes]
    return all(any(a < b for a, b in zip(upper, lower, strict=True)) for upper, lower in pairwise(shares))


def tables() -> dict[str, list[dict]]:
    rng = random.Random(7)
    quality = {ticket: rng.gauss(0, 1) for ticket in range(len(TICKETS))}
    while not flips_both_ways(v2 := deal(rng, quality, V2)):
        pass
    probed: list[int] = []
    while any(sum(v2[judge][t] for t in probed) != passed for judge, passed in ORIGINALS_PASSED.items()):
        probed = sorted(rng.sample(list(quality), PROBED))
    plain = deal(rng, {t: quality[t] for t in probed}, REWRITES)
    rival = deal(rng, {t: 0.7 * q + rng.gauss(0, 0.7) for t, q in quality.items()}, RIVAL)

    files: dict[str, list[dict]] = {"outputs.jsonl": [], **{f"{name}.csv": [] for name in RATERS}}
    for number, ticket in enumerate(TICKETS):
        # A rewrite makes the same claims as its original, so it shares its flaw.
        for author in ({"v2": v2, "v2_plain": plain}, {"rival": rival}):
            rated = {system: passes for system, passes in author.items() if number in passes["same_family"]}
            faulted = any(p[name][number] < len(RATERS[name]) for p in rated.values() for name in p)
            flaw = rng.choices(CRITERIA, [4, 3, 3, 1, 1])[0] if faulted else None
            flattered = v2["same_family"][number] > v2["cross_family"][number] or rng.random() < 0.3
            styles = {"v2": "polished" if flattered or number in probed else "friendly", "rival": "friendly"}
            for system, passes in rated.items():
                row = {"item_id": ticket.id, "system": system}
                text = {"input": ticket.question, "context": ticket.context, "plan": ticket.plan}
                files["outputs.jsonl"].append(
                    {**row, **text, "output": ticket.answer(flaw, styles.get(system, "plain"))}
                )
                for name in passes:
                    passing = rng.sample(RATERS[name], passes[name][number])
                    files[f"{name}.csv"] += ratings(row, name, passing, ticket, flaw)
    return files


def ratings(row: dict, instrument: str, passing: list[str], ticket: Ticket, flaw: str | None) -> list[dict]:
    rows = []
    for rater in RATERS[instrument]:
        for criterion in ["overall"] if instrument == "overall" else CRITERIA:
            at_issue = flaw is not None and criterion in (flaw, "overall")
            failed = at_issue and rater not in passing
            said = (
                ticket.rationale(flaw)
                if failed
                else "Clear, well organised and in line with the help page."
                if at_issue
                else ""
            )
            rows.append(
                {
                    **row,
                    "rater": rater,
                    "criterion": criterion,
                    "score": "fail" if failed else "pass",
                    "rationale": said,
                }
            )
    return rows
