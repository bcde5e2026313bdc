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


def refusal_to_go_on(suite: Suite, estimates: Mapping[str, Tally], calls: int, dollars: float) -> str | None:
    """Why a run that has made `calls` and spent `dollars` may not begin a further wave."""
    budget, wave = suite.config.budget, sum(estimates.values(), Tally())
    if calls + wave.calls > budget.calls:
        key, needs, left = "calls", f"{wave.calls:,} more judge calls", f"{max(budget.calls - calls, 0):,}"
    elif budget.dollars is not None and wave.unpriced:
        return refusal(suite, estimates)
    elif budget.dollars is not None and dollars + wave.dollars > budget.dollars:
        key, needs = "dollars", f"about {show_dollars(wave.dollars)} more"
        left = show_dollars(max(budget.dollars - dollars, 0))
    else:
        return None
    return (
        f"Suite {suite.name!r} needs {needs} for its next step, and its budget has {left} left after {calls:,} calls. "
        f"Every reply so far is kept. Raise budget.{key} in {suite.project.show(suite.dir / 'suite.yaml')}, and the "
        "next run goes on from here."
    )
