"""Checks on arguments, and sums that do not depend on the order of their parts."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
Mask = NDArray[np.bool_]
Scale = tuple[float, float]

# Values closer than this share of their scale are one value: 0.6 - 0.4 and 0.4 - 0.2 differ only by rounding.
TOLERANCE = 1e-9
# The values of a measure, which has no upper end.
FROM_ZERO: Scale = (0.0, math.inf)


def check_confidence(confidence: float) -> None:
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must lie between 0 and 1, such as 0.95, not {confidence}")


def check_scale(scale: Scale) -> Scale:
    if len(scale) != 2 or not -math.inf < scale[0] < scale[1] < math.inf:
        raise ValueError(f"scale must be (lowest, highest), two finite numbers in that order, not {scale}")
    return float(scale[0]), float(scale[1])


def check_shape(array: NDArray[Any], name: str, length: int | None) -> None:
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, not of shape {array.shape}")
    if length is not None and len(array) != length:
        raise ValueError(f"{name} has length {len(array)}, but the arrays that it goes with have length {length}")


def as_floats(values: ArrayLike, name: str, scale: Scale | None = None, length: int | None = None) -> Floats:
    """A vector within `scale`. None and masked entries become NaN."""
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(float), np.nan)
    array = np.asarray(values, dtype=np.float64)
    check_shape(array, name, length)
    is_open = scale is None or math.isinf(scale[1])
    if is_open and np.isinf(array).any():
        raise ValueError(f"{name} must be finite")
    if scale is not None and len(array):
        slack = 0 if is_open else TOLERANCE * (scale[1] - scale[0])
        for extreme in (np.fmin.reduce(array), np.fmax.reduce(array)):
            if extreme < scale[0] - slack or extreme > scale[1] + slack:
                raise ValueError(f"{name} holds {extreme:g}, outside the scale from {scale[0]:g} to {scale[1]:g}")
    return array


def as_codes(labels: ArrayLike, name: str, length: int | None = None) -> Codes:
    """Labels of any kind as integers from 0. A blank label is refused, as it would lump unrelated items together."""
    array = np.asarray(labels) if hasattr(labels, "dtype") else np.asarray(labels, dtype=object)
    check_shape(array, name, length)
    if array.dtype.kind in "iub":
        codes, blank = dense(array), False
    else:
        seen: dict[Any, int] = {}
        codes = np.array([seen.setdefault(label, len(seen)) for label in array.tolist()], dtype=np.intp)
        blank = any(label is None or label != label or not str(label).strip() for label in seen)
    if blank or np.ma.is_masked(labels):
        raise ValueError(f"{name} has a blank label; every entry needs one")
    return codes


def joint_codes(parts: Sequence[tuple[ArrayLike, int]], name: str) -> Codes:
    """Several arrays of labels, each with the length it must have, end to end; equal labels get equal codes."""
    for labels, length in parts:
        as_codes(labels, name, length)
    return as_codes(np.concatenate([np.asarray(labels, dtype=object) for labels, _ in parts]), name)


def dense(codes: NDArray[Any]) -> Codes:
    """The same grouping, numbered from 0 without gaps."""
    return np.unique(codes, return_inverse=True)[1]


def count_distinct(codes: Codes) -> int:
    return int(np.count_nonzero(np.bincount(codes)))


def clip(value: float, scale: Scale) -> float:
    return float(min(max(value, scale[0]), scale[1]))


def total(values: Floats) -> float:
    """A sum whose last digit, too, is the same in any order."""
    return float(np.sort(values).sum())


def dot(a: Floats, b: Floats) -> float:
    """Not `a @ b`: BLAS gives long vectors to threads, whose waiting costs many times the CPU of the sum itself."""
    return float(np.einsum("i,i", a, b))


def average(values: Floats) -> float:
    """A mean that is the same in any order, and that rounding never puts outside the values."""
    ordered = np.sort(values)
    return clip(float(ordered.sum()) / len(ordered), (ordered[0], ordered[-1]))


def group_totals(groups: Codes, values: Floats, count: int = 0) -> Floats:
    """The sum of each group, the same in any order."""
    order = np.argsort(values)
    return np.bincount(groups[order], values[order], count).astype(np.float64, copy=False)


def categories(values: Floats) -> tuple[Floats, Floats, Codes]:
    """The distinct values in order, how often each occurs, and the position of every value among them."""
    distinct, counts = tally(np.sort(values), TOLERANCE * float(np.abs(values).max(initial=0)))
    return distinct, counts, distinct.searchsorted(values, side="right") - 1


def tally(ordered: Floats, tolerance: float) -> tuple[Floats, Floats]:
    """The distinct values of a sorted vector, and how often each occurs."""
    starts = np.empty(len(ordered) + 1, dtype=np.bool_)
    starts[0] = starts[-1] = True
    np.greater(ordered[1:] - ordered[:-1], tolerance, out=starts[1:-1])
    edges = starts.nonzero()[0]
    return ordered[edges[:-1]], (edges[1:] - edges[:-1]).astype(np.float64)
