"""Intervals for one score and for the three designs of a comparison. NaN and None are missing scores."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from eval_assets.stats.arrays import Scale, as_floats, joint_codes
from eval_assets.stats.contrast import Term, contrast_interval
from eval_assets.stats.interval import Interval

Key = TypeVar("Key")


def score_interval(
    x: ArrayLike, *, scale: Scale, confidence: float = 0.95, clusters: ArrayLike | None = None
) -> Interval:
    """Give an interval for the mean of one score per item.

    Parameters
    ----------
    x : array_like
        The scores. NaN or None is a missing one.
    scale : (float, float)
        The lowest and the highest score possible. The bounds rely on it.
    confidence : float
        The two-sided level.
    clusters : array_like, optional
        A label for each item. Items with one label are resampled together.

    Returns
    -------
    Interval
        Blocked, with its reason, if there are under 5 items or 10 clusters, or if over 5% of the scores are missing.

    Notes
    -----
    The bounds are guarded quantiles of the Bayesian bootstrap (Rubin 1981), as in `contrast_interval`.

    Examples
    --------
    >>> found = score_interval([1] * 60, scale=(0, 1))
    >>> found.estimate, round(found.low, 2)
    (1.0, 0.94)
    """
    return contrast_interval([Term(1, x)], scale=scale, confidence=confidence, clusters=clusters)


def paired_interval(
    a: ArrayLike, b: ArrayLike, *, scale: Scale, confidence: float = 0.95, clusters: ArrayLike | None = None
) -> Interval:
    """Give an interval for the mean of a minus that of b, where both score the same items.

    Parameters
    ----------
    a, b : array_like
        The scores, in the same order of items. NaN or None is a missing one.
    scale : (float, float)
        The lowest and the highest score possible. The bounds rely on it.
    confidence : float
        The two-sided level.
    clusters : array_like, optional
        A label for each item. Items with one label are resampled together.

    Returns
    -------
    Interval
        Blocked, with its reason, if there are under 5 items or 10 clusters, or if over 5% of the scores are missing.

    Notes
    -----
    Each item's two scores are resampled together.
    The bounds are guarded quantiles of the Bayesian bootstrap (Rubin 1981), as in `contrast_interval`.

    Examples
    --------
    >>> found = paired_interval([5, 4, 4, 3] * 25, [4, 4, 3, 3] * 25, scale=(1, 5))
    >>> found.estimate, found.low > 0
    (0.5, True)
    """
    return contrast_interval([Term(1, a), Term(-1, b)], scale=scale, confidence=confidence, clusters=clusters)


def independent_interval(
    a: ArrayLike,
    b: ArrayLike,
    *,
    scale: Scale,
    confidence: float = 0.95,
    clusters: tuple[ArrayLike, ArrayLike] | None = None,
) -> Interval:
    """Give an interval for the mean of a minus that of b, on separate samples of items.

    Parameters
    ----------
    a, b : array_like
        The scores. The samples may differ in size. NaN or None is a missing score.
    scale : (float, float)
        The lowest and the highest score possible. The bounds rely on it.
    confidence : float
        The two-sided level.
    clusters : (array_like, array_like), optional
        A label for each item of a, and of b. A label that is on both sides is one cluster.

    Returns
    -------
    Interval
        Blocked, with its reason, if there are under 5 items or 10 clusters, or if over 5% of the scores are missing.

    Notes
    -----
    The samples are resampled separately.
    The bounds are guarded quantiles of the Bayesian bootstrap (Rubin 1981), as in `contrast_interval`.

    Examples
    --------
    >>> independent_interval([1, 1, 1, 0] * 25, [1, 0] * 40, scale=(0, 1)).estimate
    0.25
    """
    a, b = as_floats(a, "a"), as_floats(b, "b")
    scores = np.concatenate((a, b))
    in_a = np.arange(len(scores)) < len(a)
    labels = None
    if clusters is not None:
        if len(clusters) != 2:
            raise ValueError("clusters must be a pair: the labels of a's items, and those of b's")
        labels = joint_codes(((clusters[0], len(a)), (clusters[1], len(b))), "clusters")
    terms = [Term(1, scores, member=in_a), Term(-1, scores, member=~in_a)]
    return contrast_interval(terms, scale=scale, confidence=confidence, clusters=labels)


def overlapping_interval(
    a: Mapping[Key, float | None],
    b: Mapping[Key, float | None],
    *,
    scale: Scale,
    confidence: float = 0.95,
    clusters: Mapping[Key, object] | None = None,
) -> Interval:
    """Give an interval for the mean of a minus that of b, where they share some of their items.

    Parameters
    ----------
    a, b : mapping
        From item to score. None is a missing score.
    scale : (float, float)
        The lowest and the highest score possible. The bounds rely on it.
    confidence : float
        The two-sided level.
    clusters : mapping, optional
        From item to the label of its cluster.

    Returns
    -------
    Interval
        Blocked, with its reason, if there are under 5 items or 10 clusters, or if over 5% of the scores are missing.

    Notes
    -----
    The shared items, a's own and b's own are resampled separately.
    The bounds are guarded quantiles of the Bayesian bootstrap (Rubin 1981), as in `contrast_interval`.

    Examples
    --------
    >>> a, b = {item: 4 for item in range(60)}, {item: 3 for item in range(30, 90)}
    >>> overlapping_interval(a, b, scale=(1, 5)).estimate
    1.0
    """
    items = list({**a, **b})
    terms = [
        Term(weight, np.array([side.get(item) for item in items], dtype=float), member=[item in side for item in items])
        for weight, side in ((1, a), (-1, b))
    ]
    labels = None if clusters is None else np.fromiter(map(clusters.get, items), dtype=object)
    return contrast_interval(terms, scale=scale, confidence=confidence, clusters=labels)
