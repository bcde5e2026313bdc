"""Bounds on agreement that hold whatever the missing scores would have been, since they may be the hard cases."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from eval_assets.stats.arrays import Codes, Floats, Mask, Scale
from eval_assets.stats.audit.labels import Labels
from eval_assets.stats.interval import Interval


def covering(found: Interval, others: Iterable[Interval]) -> Interval:
    """The interval, with bounds that also take in those of the others, in which its gaps were filled."""
    bounds = [bound for one in others for bound in (one.low, one.high) if bound is not None]
    if found.low is None or found.high is None or not bounds:
        return found
    method = f"{found.method}+worst-case-missing"
    return replace(found, low=min(found.low, *bounds), high=max(found.high, *bounds), method=method)


@dataclass(frozen=True, eq=False)
class Gaps:
    rows: Mask
    """The outputs that lack the judge's score, the people's or both, and should have them."""
    lost: int = 0
    """How many more were drawn for a sample, and are not known."""

    def allowed_for(
        self, measure: Callable[[Floats, Labels], dict[str, Interval]], judge: Floats, labels: Labels, scale: Scale
    ) -> dict[str, Interval]:
        """The estimates of the complete outputs, with bounds for any scores in the gaps. `scale` is the judge's."""
        filled = [measure(*scores) for scores in self._fillings(judge, labels, scale)]
        return {key: covering(found, (one[key] for one in filled)) for key, found in measure(judge, labels).items()}

    def _fillings(self, judge: Floats, labels: Labels, scale: Scale) -> Iterator[tuple[Floats, Labels]]:
        if not (self.lost or self.rows.any()):
            return
        rows, unknown = np.append(self.rows, [True] * self.lost).astype(np.bool_), np.full(self.lost, np.nan)
        judge, mean, square = (np.append(known, unknown) for known in (judge, labels.mean, labels.square))
        items, clusters = self._with_lost(labels.items), labels.clusters
        labels = replace(labels, items=items, clusters=None if clusters is None else self._with_lost(clusters))
        shares = np.interp(judge[rows], scale, (0, 1)), np.interp(mean[rows], labels.scale, (0, 1))
        for judged, rated in np.unique(list(_extremes(*shares)), axis=0):
            scores, means = judge.copy(), mean.copy()
            scores[rows], means[rows] = np.interp(judged, (0, 1), scale), np.interp(rated, (0, 1), labels.scale)
            yield scores, replace(labels, mean=means, square=np.where(np.isnan(mean), means**2, square))

    def _with_lost(self, codes: Codes) -> Codes:
        return np.append(codes, codes.max(initial=0) + 1 + np.arange(self.lost))


def _extremes(judge: Floats, people: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Scores run from 0 to 1. Each gap is filled to agree, to disagree, and to put the judge above or below people."""

    def filled(scores: Floats, values: Floats | Mask | int) -> Floats:
        return np.where(np.isnan(scores), values, scores)

    for end in (0, 1):
        alike, apart = filled(people, filled(judge, end)), filled(people, filled(judge, end) < 0.5)
        yield filled(judge, alike), alike
        yield filled(judge, apart < 0.5), apart
        yield filled(judge, end), filled(people, 1 - end)
