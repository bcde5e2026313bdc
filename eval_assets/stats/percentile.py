"""The percentile bootstrap of a sum of means, by convolution instead of random draws."""

import math
from collections.abc import Sequence

import numpy as np
import scipy

from eval_assets.stats.arrays import Floats, Scale, clip, dot
from eval_assets.stats.samples import Sample

# The grid spans this many standard errors each way; what lies beyond wraps round, and is negligible.
SPAN = 8
# Grid points per standard deviation of one draw, where the values lie on no coarser lattice.
RESOLUTION = 8
# A lattice finer than the grid is worth its cost only up to this many points per standard error.
FINEST_LATTICE = 256


def percentile_bounds(samples: Sequence[Sample], possible: Scale, confidence: float) -> Scale:
    """Quantiles of the sum of the means of the samples, each resampled by itself.

    The distribution of a sum of n draws is the n-th power of the Fourier transform of their histogram. That is exact
    for values on a lattice. Others are shared between two grid points, and the variance that this adds is taken out.
    """
    centre = variance = draws = 0.0
    varying = []
    for sample in samples:
        values, counts = sample.histogram
        centre += sample.mean
        if len(values) > 1:
            n = float(counts.sum())
            heights = (values - values[0]) / n
            variance += dot((values - sample.mean) ** 2, counts) / n**2
            draws += n
            varying.append((heights, counts, n))
    if not varying:
        return clip(centre, possible), clip(centre, possible)

    finest = math.sqrt(variance / max(draws, 64)) / RESOLUTION
    worth_keeping = min(finest, math.sqrt(variance) / FINEST_LATTICE)
    step = _lattice([heights for heights, _, _ in varying], worth_keeping) or finest
    size = scipy.fft.next_fast_len(int(2 * SPAN * math.sqrt(variance) / step) + 8, real=True)
    spectrum, middle, blur = np.ones(size // 2 + 1, dtype=np.complex128), 0.0, 0.0
    for heights, counts, n in varying:
        position = heights / step
        cell = (position + 1e-6).astype(np.intp)
        over = position - cell
        upper = over * counts
        histogram = np.bincount(cell % size, counts - upper, size) + np.bincount((cell + 1) % size, upper, size)
        transform = scipy.fft.rfft(histogram) / n
        matters = np.abs(transform) > math.exp(-40 / n)
        spectrum[matters] *= transform[matters] ** n
        spectrum[~matters] = 0
        middle += dot(position, counts)
        blur += dot(upper, 1 - over)

    first = round(middle) - size // 2
    mass = scipy.fft.irfft(spectrum, size)
    cumulative = np.concatenate((mass[first % size :], mass[: first % size])).cumsum()
    tail = (1 - confidence) / 2
    low, high = cumulative.searchsorted((tail, 1 - tail)).tolist()
    step *= math.sqrt(variance / (variance + blur * step**2))
    start = centre + (first - middle) * step
    return clip(start + low * step, possible), clip(start + high * step, possible)


def _lattice(heights: Sequence[Floats], finest: float) -> float | None:
    """The smallest gap between values, if it is no finer than `finest` and every value is a multiple of it."""
    gap = min(float((part[1:] - part[:-1]).min()) for part in heights)
    if gap < finest:
        return None
    multiples = np.concatenate(heights) / gap
    return gap if np.abs(multiples - np.rint(multiples)).max() < 1e-6 else None
