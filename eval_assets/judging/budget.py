"""A suite's limit on one run, checked before anything is spent."""

from collections.abc import Mapping

from eval_assets.judging.cost import Tally, show_dollars
from eval_assets.suite import Suite


def refusal(suite: Suite, estimates: Mapping[str, Tally]) -> str | None:
    """Why the run may not start, given each judge's estimate."""
    budget, total = suite.config.budget, sum(estimates.values(), Tally())
    file = suite.project.show(suite.dir / "suite.yaml")
    if total.calls > budget.calls:
        return (
            f"Suite {suite.name!r} needs {total.calls:,} judge calls, and its budget is {budget.calls:,}. "
            f"Nothing was spent. To allow it, set `budget: {{calls: {total.calls}}}` in {file}."
        )
    if budget.dollars is None:
        return None
    if unpriced := [name for name, estimate in estimates.items() if estimate.unpriced]:
        return (
            f"Suite {suite.name!r} has a budget in dollars, but the price of judge {unpriced[0]!r} is unknown. Nothing "
            f"was spent. Give it `price: {{input: X, output: Y}}`, in dollars for a million tokens, in {file}."
        )
    if total.dollars > budget.dollars:
        return (
            f"Suite {suite.name!r} would cost about {show_dollars(total.dollars)}, and its budget is "
            f"{show_dollars(budget.dollars)}. Nothing was spent. To allow it, raise budget.dollars in {file}."
        )
    return None
