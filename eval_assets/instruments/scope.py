"""What a live judge is asked to judge: which systems, and for one that stops early, which items at each look."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from eval_assets import judging, sql
from eval_assets.dataset.ratings import Rated
from eval_assets.engine import Inputs, Product
from eval_assets.scoring.clusters import ClusterLinks
from eval_assets.scoring.scored_rows import key_number
from eval_assets.stats.arrays import Codes
from eval_assets.stats.stopping import planned_looks
from eval_assets.store.hashing import value_hash
from eval_assets.suite import SuiteConfig

RatingsAtLook = Callable[[Inputs], Product[Rated]]


@dataclass(frozen=True)
class StoppingRule:
    """What the gates say about stopping. They are defined above the instruments, so the graph hands this down."""

    judges: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Each judge that stops early, with all the instruments whose ratings decide when."""
    judge_all: Mapping[str, str] = field(default_factory=dict)
    """Why each of the others that has `stop` judges everything."""
    basis: str = ""
    """A hash of the settings that the answers of `still_open` rest on."""
    still_open: Callable[[Inputs, Mapping[str, RatingsAtLook]], Mapping[str, Sequence[str]]] = lambda *_: {}
    """Given the judges' ratings so far, names by judge what is not settled."""

    @property
    def reads_others(self) -> bool:
        """Whether it also rests on ratings that can change without any of these judges' files doing so."""
        return any(name not in self.judges for deciding in self.judges.values() for name in deciding)


@dataclass(frozen=True)
class Scope:
    systems: list[str] | None = None
    """None for all."""
    basis: str | None = None
    """The rule's, if the judge stops early."""
    drawn_from: list[str] | None = None
    """The systems whose items are drawn. All of a suite's judges draw alike, so that a panel's samples are nested."""
    compared: Sequence[tuple[str, str]] = ()
    """The systems that a judge of pairs sets against each other."""

    @classmethod
    def of(cls, config: SuiteConfig, judge: str, rule: StoppingRule) -> "Scope":
        own = cls(judged_systems(config, judge), compared=judging.compared_by(config, judge))
        if judge not in rule.judges:
            return own
        each = [judged_systems(config, name) for name in rule.judges]
        drawn_from = sorted({system for systems in each for system in systems or ()}) if all(each) else None
        return replace(own, basis=rule.basis, drawn_from=drawn_from)

    def samples(self, con: sql.Connection, outputs: str) -> list[judging.Sample]:
        if self.basis is None:
            return []
        in_use = f"list_contains({sql.literals(self.drawn_from)}, system)" if self.drawn_from else "true"
        items = con.execute(
            f"""SELECT item_hash, {key_number("item_hash")} AS item, bool_or({in_use}) AS in_use,
                       min({sql.text_number("cluster")}) AS cluster
                FROM {outputs} GROUP BY item_hash ORDER BY item"""
        ).fetchnumpy()
        hashes, used = np.asarray(items["item"], dtype=np.uint64), np.asarray(items["in_use"], dtype=bool)
        if is_clustered := not np.ma.is_masked(items["cluster"]):
            links = ClusterLinks.load(con, f"SELECT {key_number('item_hash')} AS item, cluster FROM {outputs}", hashes)
            hashes = _cluster_hashes(links.codes(), np.asarray(items["cluster"], dtype=np.uint64))
        order, size = np.unique(hashes[used]), int(used.sum())
        place = np.searchsorted(order, hashes)
        places = dict(zip(items["item_hash"].tolist(), place.tolist(), strict=True))
        basis = value_hash([self.basis, items["item_hash"][used].tolist(), place[used].tolist()])
        return [
            judging.Sample(look, int(np.count_nonzero(place[used] < units)), size, share, basis, units, places)
            for look, (units, share) in enumerate(planned_looks(size, len(order) if is_clustered else None), 1)
        ]


def _cluster_hashes(codes: Codes, names: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Each item's cluster as a hash. Merged clusters take their least name, hashed again so as not to come early."""
    least = np.full(codes.max() + 1, np.iinfo(np.uint64).max, dtype=np.uint64)
    np.minimum.at(least, codes, names)
    return np.array([int(value_hash(name)[:16], 16) for name in least.tolist()], dtype=np.uint64)[codes]


def judged_systems(config: SuiteConfig, judge: str) -> list[str] | None:
    """None for all. A suite with roles keeps every past version, and judges only those that it uses now."""
    paired = {system for pair in judging.compared_by(config, judge) for system in pair}
    if listed := config.live(judge).systems or paired:
        return sorted(listed)
    return sorted({*config.named_systems, *config.roles.systems.values()}) if config.roles else None
