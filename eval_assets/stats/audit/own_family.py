"""What each judge adds for systems of its own family, set against the quirks of unrelated judges and systems.

The table of judge minus people, by judge and family of systems, is fitted with an effect for each row, for each column
and for each judge's own family. What is left over in the unrelated cells says how large a mere quirk can be.
"""

import math
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import scipy

from eval_assets.stats.arrays import TOLERANCE, Codes, Floats, Mask, clip, count_distinct, dot
from eval_assets.stats.audit.gaps import covering
from eval_assets.stats.audit.labels import FEWEST_UNITS, Labels
from eval_assets.stats.interval import Interval
from eval_assets.stats.ranking import simultaneous_confidence

# Judges of one family may share their quirks, so a pair of families is worth at most this many degrees of freedom.
FREEDOM_OF_A_PAIR = 2.5
# Quirks need not be normal, or of one size for all judges. Student's tails with this many allow for that.
MOST_FREEDOM = 12
# People's own errors flatten every judge's slope, so the interval allows for this many times the slope that is seen.
SHARPNESS_ROOM = 1.5
TOO_FEW = (
    "too few unrelated pairs of a judge and a system to tell family from a quirk. It takes judges and systems of about "
    f"three families each, declared with `family`, and {FEWEST_UNITS} labelled items or clusters for each family"
)


@dataclass(frozen=True)
class FamilyEffects:
    judges: dict[str, Interval] = field(default_factory=dict)
    """For each judge that scored a system of its own family."""
    overall: Interval | None = None
    """The mean of those that have an interval. All the intervals hold together."""
    unrelated_pairs: int = 0


@dataclass(frozen=True)
class _Cell:
    """One judge on the systems of one family."""

    judge: str
    kin: frozenset[str]
    """The judge's families."""
    family: str
    offset: float
    pulls: Floats
    """How far each item or cluster moved the offset."""
    units: int
    systems: int
    quality: float
    """The people's mean score of these systems."""
    slope: tuple[float, float]
    """Of judge minus people on the people's score, as the numerator and the denominator of least squares."""

    @property
    def own(self) -> bool:
        return self.family in self.kin

    @property
    def families(self) -> tuple[frozenset[str], str]:
        return self.kin, self.family


def family_effects(
    judges: Mapping[str, Floats],
    labels: Labels,
    systems: Codes,
    *,
    judge_families: Mapping[str, Collection[str]],
    system_families: Sequence[str | None],
    gaps: Mapping[str, Mask] | None = None,
) -> FamilyEffects:
    """`systems` has each output's place in `system_families`. A system of no known family is left out.

    The bounds also hold if each judge would have used its `gaps` wholly for its own family, or wholly against it.
    """
    found = _effects(judges, labels, systems, judge_families, system_families)
    if not (found.overall and gaps and any(rows.any() for rows in gaps.values())):
        return found
    filled = []
    for own, other in (labels.scale, labels.scale[::-1]):
        scores = dict(judges)
        for name, rows in gaps.items():
            ends = np.array([own if family in judge_families[name] else other for family in system_families])
            scores[name] = np.where(rows, ends[systems], judges[name])
        filled.append(_effects(scores, labels, systems, judge_families, system_families))
    return FamilyEffects(
        {name: covering(effect, (one.judges[name] for one in filled)) for name, effect in found.judges.items()},
        covering(found.overall, (one.overall for one in filled if one.overall)),
        found.unrelated_pairs,
    )


def _effects(
    judges: Mapping[str, Floats],
    labels: Labels,
    systems: Codes,
    judge_families: Mapping[str, Collection[str]],
    system_families: Sequence[str | None],
) -> FamilyEffects:
    units, width = labels.items if labels.clusters is None else labels.clusters, labels.scale[1] - labels.scale[0]
    cells, related, used = [], {}, np.zeros(len(units), dtype=np.bool_)
    for family in sorted(set(filter(None, system_families))):
        of_family = np.array([known == family for known in system_families])[systems] & labels.shared()
        for name, scores in judges.items():
            rows, kin = of_family & labels.shared(scores), frozenset(judge_families[name])
            if family in kin and rows.any():
                related[name] = Interval.blocked(TOO_FEW)
            if (count := count_distinct(units[rows])) >= FEWEST_UNITS:
                gaps = (scores[rows] - labels.mean[rows]) / width
                pulls = np.bincount(units[rows], gaps - gaps.mean(), units.max() + 1) / len(gaps) * count / (count - 1)
                size, quality = count_distinct(systems[rows]), labels.mean[of_family].mean() / width
                rated = (labels.mean[rows] - labels.mean[rows].mean()) / width
                slope = dot(gaps, rated), dot(rated, rated)
                cells.append(_Cell(name, kin, family, gaps.mean(), pulls, count, size, quality, slope))
                used |= rows
    if not any(cell.own for cell in cells) or not (fit := _Fit(cells)).contrasts:
        return FamilyEffects(related)
    confidence = simultaneous_confidence(labels.confidence, len(fit.contrasts) + (len(fit.contrasts) > 1))
    counted = labels.units(used)

    def effect(weights: Floats) -> Interval:
        return counted.report(fit.interval(weights, width, confidence), confidence)

    return FamilyEffects(
        related | {name: effect(weights) for name, weights in fit.contrasts.items()},
        effect(np.mean(list(fit.contrasts.values()), axis=0)),
        sum(not cell.own for cell in cells),
    )


class _Fit:
    """Offsets are shares of the scale's width."""

    def __init__(self, cells: Sequence[_Cell]) -> None:
        self._fewest, self._offsets = min(cell.units for cell in cells), np.array([cell.offset for cell in cells])
        judges, families = _indicators([cell.judge for cell in cells]), _indicators([cell.family for cell in cells])
        related = list(dict.fromkeys(cell.judge for cell in cells if cell.own))
        design = np.hstack(
            [[[cell.own and cell.judge == name for name in related] for cell in cells], judges, families]
        )
        inverse = np.linalg.pinv(design, rcond=TOLERANCE)
        self._leftover = np.eye(len(cells)) - design @ inverse
        self._free_pairs = _free_pairs(cells)
        # An effect that the other columns could stand in for has no estimate.
        determined = np.isclose(np.diag(inverse @ design), 1) & (self._free_pairs > 0)
        self.contrasts = {name: inverse[i] for i, name in enumerate(related) if determined[i]}

        pulls, quality = np.array([cell.pulls for cell in cells]), np.array([cell.quality for cell in cells])
        self._sampling = pulls @ pulls.T
        pairs = _indicators([cell.families for cell in cells])
        slopes = judges * (quality - quality.mean())[:, None] / (quality.std() + TOLERANCE)
        # A quirk may be a judge's about one system or about a whole family, or be shared by the judge's family. And a
        # sharper judge sets good and poor systems further apart.
        kinds = [np.diag([1 / cell.systems for cell in cells]), np.eye(len(cells)), pairs @ pairs.T, slopes @ slopes.T]
        self._covariance = self._sampling + sum(self._fitted(kinds))
        # Single outputs show each judge's sharpness far better than a small table does.
        moved, varied = (judges.T @ sums for sums in np.array([cell.slope for cell in cells]).T)
        self._of_sharpness = judges @ (moved / (varied + TOLERANCE)) * (quality - quality.mean())

    def _fitted(self, kinds: Sequence[Floats]) -> list[Floats]:
        """The multiples of these covariances that best explain the residuals, beyond what sampling the items does."""
        residuals = self._leftover @ self._offsets
        excess = np.outer(residuals, residuals) - self._left(self._sampling)
        shown = np.array([self._left(kind).ravel() for kind in kinds]).T.round(9)
        return [size * kind for size, kind in zip(scipy.optimize.nnls(shown, excess.ravel())[0], kinds, strict=True)]

    def _left(self, covariance: Floats) -> Floats:
        return np.asarray(self._leftover @ covariance @ self._leftover)

    def interval(self, weights: Floats, width: float, confidence: float) -> Interval:
        tail, left = (1 - confidence) / 2, self._left(self._covariance)
        # Satterthwaite's degrees of freedom, of the residuals' sum of squares.
        freedom = np.trace(left) ** 2 / (left**2).sum() if left.any() else np.inf
        freedom = clip(freedom, (1, min(FREEDOM_OF_A_PAIR * self._free_pairs, MOST_FREEDOM)))
        error = math.sqrt(max(float(weights @ self._covariance @ weights), 0))
        # Where no output differs, the rule of three takes the place of a standard error.
        half = max(
            -scipy.special.stdtrit(freedom, tail) * error, -np.expm1(np.log(tail) / self._fewest) * (error < TOLERANCE)
        )
        estimate = float(weights @ self._offsets)
        # The interval also holds the effect without the part that the judge's sharpness explains.
        low, high = sorted([estimate, estimate - SHARPNESS_ROOM * float(weights @ self._of_sharpness)])
        return Interval(
            estimate=estimate * width,
            low=float(low - half) * width,
            high=float(high + half) * width,
            method="unrelated-pairs",
            standard_error=error * width,
        )


def _free_pairs(cells: Sequence[_Cell]) -> int:
    """How many unrelated pairs of families there are beyond those that the effects of rows and columns use up."""
    pairs = {cell.families for cell in cells if not cell.own}
    sides = [_indicators(side) for side in zip(*pairs, strict=True)]
    return len(pairs) - int(np.linalg.matrix_rank(np.hstack(sides))) if pairs else 0


def _indicators(names: Sequence[Hashable]) -> Floats:
    """A column for each distinct name."""
    return np.array([[name == column for column in dict.fromkeys(names)] for name in names], dtype=np.float64)
