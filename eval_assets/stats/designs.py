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
    """The mean of one score per item; `scale` is (lowest, highest)."""
    return contrast_interval([Term(1, x)], scale=scale, confidence=confidence, clusters=clusters)


def paired_interval(
    a: ArrayLike, b: ArrayLike, *, scale: Scale, confidence: float = 0.95, clusters: ArrayLike | None = None
) -> Interval:
    """The mean of a minus that of b, where both score the same items in the same order."""
    return contrast_interval([Term(1, a), Term(-1, b)], scale=scale, confidence=confidence, clusters=clusters)


def independent_interval(
    a: ArrayLike,
    b: ArrayLike,
    *,
    scale: Scale,
    confidence: float = 0.95,
    clusters: tuple[ArrayLike, ArrayLike] | None = None,
) -> Interval:
    """The mean of a minus that of b, on separate samples. A cluster label on both sides is one cluster."""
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
    """The mean of a minus that of b, each a mapping from item to score, where they share some of their items."""
    items = list({**a, **b})
    terms = [
        Term(weight, np.array([side.get(item) for item in items], dtype=float), member=[item in side for item in items])
        for weight, side in ((1, a), (-1, b))
    ]
    labels = None if clusters is None else np.fromiter(map(clusters.get, items), dtype=object)
    return contrast_interval(terms, scale=scale, confidence=confidence, clusters=labels)
