"""Opening an instrument of people for `labels export`, `import` or `status`."""

from collections.abc import Iterator
from contextlib import contextmanager

from eval_assets import sql
from eval_assets.dataset.frozen import FROZEN, frozen_outputs
from eval_assets.dataset.ratings import ratings_asset
from eval_assets.errors import InputError
from eval_assets.instruments.rating_lock import RatingLock
from eval_assets.instruments.votes.lock import VoteLock
from eval_assets.labelling.desk import AnyDesk
from eval_assets.labelling.pairs import Pairs
from eval_assets.labelling.singles import Singles
from eval_assets.store import Store
from eval_assets.suite import Recorded, Suite
from eval_assets.suite.names import suggestion


def human_instrument(suite: Suite, name: str) -> Recorded:
    instruments = suite.config.of_kind(Recorded)
    people = [other for other, instrument in instruments.items() if instrument.kind == "human"]
    if name not in people:
        hint = suggestion(name, people) if people else "`labels export` with a new name, such as `people`, starts one."
        raise InputError(f"{suite.name} has no instrument of people named {name!r}. {hint}")
    return instruments[name]


@contextmanager
def opened(suite: Suite, name: str) -> Iterator[AnyDesk]:
    """No run touches the instrument's lock meanwhile."""
    instrument, store = human_instrument(suite, name), Store(suite.project)
    with store.lock(suite.name, ratings_asset(suite.config, name)), sql.connect() as con:
        with store.lock(suite.name, FROZEN):
            frozen = frozen_outputs(con, suite)
        if instrument.rates == "pair":
            yield Pairs(con, suite, name, VoteLock(con, suite, name, frozen.outputs, frozen.removed))
        else:
            yield Singles(con, suite, name, RatingLock(con, suite, name, frozen.outputs, frozen.removed))
