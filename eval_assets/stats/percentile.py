"""The percentile bootstrap of a sum of means, by convolution instead of random draws."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import fft

from eval_assets.stats.arrays import Floats, Scale

# The grid spans this many standard errors each way; what lies beyond wraps round, and is negligible.
SPAN = 8
# Grid points per standard deviation of one draw, where the values lie on no coarser lattice.
RESOLUTION = 8


def percentile_bounds(strata: Sequence[tuple[Floats, Floats]], confidence: float) -> Scale:
    """Quantiles of the sum, over strata, of the mean of a resample. A stratum is its sorted values and their counts.

    The distribution of a sum of n draws is the n-th power of the Fourier transform of their histogram. That is exact
    for values on a lattice. Others are shared between two grid points, and the variance that this adds is taken out.
    """
    centre = variance = draws = 0.0
    varying = []
    for values, counts in strata:
        n = float(counts.sum())
        mean = float(values @ counts) / n
        centre += mean
        if len(values) > 1:
            heights = (values - values[0]) / n
            variance += float((values - mean) ** 2 @ counts) / n**2
            draws += n
            varying.append((heights, counts, n))
    if not varying:
        return centre, centre

    finest = math.sqrt(variance / max(draws, 64)) / RESOLUTION
    step = _lattice([heights for heights, _, _ in varying], finest / 4) or finest
    size = fft.next_fast_len(int(2 * SPAN * math.sqrt(variance) / step) + 8, real=True)
    spectrum, middle, blur = np.ones(size // 2 + 1, dtype=np.complex128), 0.0, 0.0
    for heights, counts, n in varying:
        position = heights / step
        cell = (position + 1e-6).astype(np.intp)
        over = position - cell
        upper = over * counts
        histogram = np.bincount(cell % size, counts - upper, size) + np.bincount((cell + 1) % size, upper, size)
        transform = fft.rfft(histogram) / n
        matters = np.abs(transform) > math.exp(-40 / n)
        spectrum[matters] *= transform[matters] ** n
        spectrum[~matters] = 0
        middle += float(position @ counts)
        blur += float(upper @ (1 - over))

    first = round(middle) - size // 2
    mass = fft.irfft(spectrum, size)
    cumulative = np.concatenate((mass[first % size :], mass[: first % size])).cumsum()
    tail = (1 - confidence) / 2
    low, high = cumulative.searchsorted((tail, 1 - tail)).tolist()
    step *= math.sqrt(variance / (variance + blur * step**2))
    return centre + (first + low - middle) * step, centre + (first + high - middle) * step


def _lattice(heights: Sequence[Floats], finest: float) -> float | None:
    """The smallest gap between values, if it is no finer than `finest` and every value is a multiple of it."""
    gap = min(float((part[1:] - part[:-1]).min()) for part in heights)
    if gap < finest:
        return None
    multiples = np.concatenate(heights) / gap
    return gap if np.abs(multiples - np.rint(multiples)).max() < 1e-6 else None
