"""The one definition of what is held out. Whatever lists outputs on which graders differ leaves these out."""

from eval_assets.suite import SuiteConfig


def holdout_of(config: SuiteConfig) -> float | None:
    """The share of the items that the suite's audit holds out."""
    return getattr(getattr(config, "audit", None), "holdout", None)


def is_held_out(share: float | None) -> str:
    """A condition on `cluster` and `item_hash`.

    An item's side depends on nothing else, so it stays as labels and systems are added. The prefix keeps the split
    apart from the samples that are drawn by hash.
    """
    if share is None:
        return "false"
    return f"(md5_number_lower('holdout ' || coalesce(cluster, item_hash)) < {int(share * 2**64)})"
