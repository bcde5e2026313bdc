"""The one interval behind scores, comparisons, ladder steps and probes: a weighted sum of means over items."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from eval_assets.stats.arrays import (
    Codes,
    Floats,
    Mask,
    Scale,
    as_codes,
    as_floats,
    check_confidence,
    check_scale,
    check_shape,
    count_distinct,
    total,
)
from eval_assets.stats.interval import Interval, shortage
from eval_assets.stats.means import Mean, SumOfMeans
from eval_assets.stats.samples import merged, standard_error

MAX_MISSING_SHARE = 0.05


@dataclass(frozen=True, eq=False)
class Term:
    """`weight` times the mean of `scores` over the items that are a `member` (by default, all).

    A missing score is NaN. `unscored` is the share of each item's outputs that have no score.
    """

    weight: float
    scores: ArrayLike
    unscored: ArrayLike | None = None
    member: ArrayLike | None = None


class _Checked(NamedTuple):
    weight: float
    scores: Floats
    unscored: Floats
    member: Mask
    absent: Mask


def contrast_interval(
    terms: Sequence[Term],
    *,
    scale: Scale,
    confidence: float = 0.95,
    clusters: ArrayLike | None = None,
    drop_missing: bool = False,
) -> Interval:
    """Give an interval for a weighted sum of means. Every score and difference is one of these.

    Parameters
    ----------
    terms : sequence of Term
        Each has a weight and an array with one entry per item.
    scale : (float, float)
        The lowest and the highest score possible. The bounds rely on it.
    confidence : float
        The two-sided level.
    clusters : array_like, optional
        A label for each item. Items with one label are resampled together.
    drop_missing : bool
        Whether to use the complete items alone. Otherwise each bound gives every missing score the value that moves it
        furthest out.

    Returns
    -------
    Interval
        Blocked, with its reason, if there are under 5 items or 10 clusters, or if over 5% of the scores are missing.

    Notes
    -----
    Items that belong to the same terms form a stratum, and strata are resampled separately. The estimate uses the
    complete items. The bounds are quantiles of the Bayesian bootstrap (Rubin 1981), found without random numbers and
    widened to allow for values that the sample has missed. docs/methods.md gives the guards and their measured risk.

    Examples
    --------
    >>> contrast_interval([Term(1, [1, 1, 1, 0] * 10), Term(-1, [1, 0, 0, 0] * 10)], scale=(0, 1)).estimate
    0.5
    """
    check_confidence(confidence)
    scale = check_scale(scale)
    checked = checked_terms(terms, scale)
    codes = None if clusters is None else as_codes(clusters, "clusters", len(checked[0].scores))

    members, unscored, facts = complete_items(checked, codes)
    facts["confidence"] = confidence
    sizes = [int(np.count_nonzero(member)) for member in members]

    has_gaps = not drop_missing and bool(np.count_nonzero(unscored))
    if has_gaps and (reason := _shortfall(checked, unscored)):
        return Interval("blocked", reason, **facts)
    means = [Mean(term.weight, term.scores, member) for term, member in zip(checked, members, strict=True)]
    fewest_clusters = None if codes is None else min(count_distinct(codes[member]) for member in members)
    if reason := shortage(min(sizes), fewest_clusters):
        return Interval("blocked", reason, SumOfMeans(means, scale, None).estimate if min(sizes) else None, **facts)

    fit = SumOfMeans(means, scale, codes)
    if has_gaps:
        low = min(_filled(checked, scale, codes, -1).bound(confidence, -1), fit.estimate)
        high = max(_filled(checked, scale, codes, 1).bound(confidence, 1), fit.estimate)
    else:
        low, high = fit.bound(confidence, -1), fit.bound(confidence, 1)
    notes = {"+clusters": codes is not None, "+worst-case-missing": has_gaps}
    return Interval(
        estimate=fit.estimate,
        low=low,
        high=high,
        percentile=fit.percentile(confidence),
        method="guarded-bootstrap" + "".join(note for note, applies in notes.items() if applies),
        standard_error=standard_error(fit.shapes),
        shape=merged(fit.shapes),
        **facts,
    )


def checked_terms(terms: Sequence[Term], scale: Scale) -> list[_Checked]:
    if not terms:
        raise ValueError("a contrast needs at least one term")
    checked, length = [], None
    for term in terms:
        if not math.isfinite(term.weight) or not term.weight:
            raise ValueError(f"a term's weight must be finite and not zero, not {term.weight}")
        scores = as_floats(term.scores, "scores", scale, length)
        length = len(scores)
        member = np.ones(length, dtype=np.bool_) if term.member is None else np.asarray(term.member, dtype=np.bool_)
        check_shape(member, "member", length)
        absent = np.isnan(scores) & member
        unscored = absent.astype(np.float64)
        if term.unscored is not None:
            unscored = np.fmax(unscored, as_floats(term.unscored, "unscored", (0, 1), length) * member)
        checked.append(_Checked(float(term.weight), scores, unscored, member, absent))
    return checked


def complete_items(checked: Sequence[_Checked], codes: Codes | None) -> tuple[list[Mask], Floats, dict[str, Any]]:
    """Each term's complete items, the largest share of each item that lacks a score, and the counts to report."""
    used, incomplete, unscored = checked[0].member, checked[0].absent, checked[0].unscored
    for term in checked[1:]:
        used, incomplete = used | term.member, incomplete | term.absent
        unscored = np.maximum(unscored, term.unscored)
    complete = used & ~incomplete
    members = [term.member & complete for term in checked]
    sizes = [int(np.count_nonzero(member)) for member in members]
    n = int(np.count_nonzero(complete))
    facts: dict[str, Any] = {"n": n, "missing": int(np.count_nonzero(incomplete))}
    other = next((k for k in range(1, len(checked)) if (checked[k].member != checked[0].member).any()), None)
    if other is not None:
        facts.update(n_a=sizes[0], n_b=sizes[other])
    if codes is not None:
        facts.update(clusters=count_distinct(codes[complete]))
    return members, unscored, facts


def too_many_missing(lost: float, size: float) -> bool:
    return bool(lost > MAX_MISSING_SHARE * size + 1e-9)


def _shortfall(terms: Sequence[_Checked], unscored: Floats) -> str | None:
    counts = [(total(unscored[term.member]), int(np.count_nonzero(term.member))) for term in terms]
    return missing_shortfall(*max(counts, key=lambda count: count[0] / max(count[1], 1)))


def missing_shortfall(lost: float, size: int) -> str | None:
    if not too_many_missing(lost, size):
        return None
    return (
        f"{round(lost, 2):g} of {size} items ({lost / size:.1%}) lack a score, more than the {MAX_MISSING_SHARE:.0%} "
        "that an interval can allow for"
    )


def _filled(terms: Sequence[_Checked], scale: Scale, clusters: Codes | None, side: int) -> SumOfMeans:
    """The contrast with every missing score at the end of the scale that moves it towards `side`."""
    means = []
    for term in terms:
        end = scale[side * term.weight > 0]
        scores = np.nan_to_num(term.scores) * (1 - term.unscored) + end * term.unscored
        means.append(Mean(term.weight, scores, term.member))
    return SumOfMeans(means, scale, clusters)
