"""What `verify` prints: the outcome, and exactly what was and was not checked."""

from collections.abc import Iterator, Sequence

from eval_assets.display.units import count
from eval_assets.report.verify import Verification
from eval_assets.report.verify.other_build import Comparison

MOST_DIFFERENCES = 30


def account(found: Verification) -> Iterator[str]:
    about, today = found.manifest, found.today
    if found.differences:
        yield f"{about.suite}: verification failed."
        yield from (f"  {difference}" for difference in found.differences[:MOST_DIFFERENCES])
        if (more := len(found.differences) - MOST_DIFFERENCES) > 0:
            yield f"  ... and {more} more."
        yield from changes(today) if today else ()
        if not found.same_build:
            yield f"The bundle says that another build of eval-assets ({about.made_by}) made it."
        return
    if today:
        yield (
            f"{about.suite}: rows, hashes and estimates verified. The bundle says that another build of eval-assets "
            f"({about.made_by}) released it at {about.made_at}."
        )
        yield from changes(today)
        yield from _scope(found, today)
    else:
        yield (
            f"{about.suite}: verified. {found.stages} stages and the page were recomputed from {_given(found)}, "
            f"as released at {about.made_at}."
        )
    if found.held:
        yield f"{found.held} is the same as the page in the bundle."
    else:
        yield "No page outside the bundle was checked. To check one, give --page."
    yield f"Fingerprint: {found.fingerprint}"


def changes(today: Comparison) -> Iterator[str]:
    """In full, since any of them could be a forgery. What matters most comes last, where it stays in sight."""
    yield from _listed("Estimates that today's methods do not make, and so are not checked", today.unchecked)
    by_size = sorted(today.bounds, key=today.bounds.__getitem__)
    yield from _listed("Bounds that today's methods would change, the largest change last", by_size)
    yield from _listed("Decisions that today's methods would change", today.decisions)


def _given(found: Verification) -> str:
    numbers = {"rating": found.ratings, "vote": found.votes}
    return " and ".join(count(number, noun) for noun, number in numbers.items() if number) or "the outputs alone"


def _listed(title: str, lines: Sequence[str]) -> list[str]:
    return [f"{title}:", *(f"  {line}" for line in lines)] if lines else []


def _scope(found: Verification, today: Comparison) -> Iterator[str]:
    listed = today.bounds or today.decisions or today.unchecked
    checked = [
        "Every file, row and text matches its hash, and the page shows the bundle's fingerprint.",
        f"The per-item scores and {count(today.estimates, 'estimate')} were recomputed from {_given(found)}.",
        f"Every {'other ' if listed else ''}bound and decision is what today's methods give.",
        f"The page gives an estimate with its bounds {count(found.page_intervals, 'time')}, each among the results.",
    ]
    unchecked = [
        *(["What is listed above. A change of method and an edit would look alike."] if listed else []),
        "The page's words, charts and other numbers, which only the build that made it can check.",
        *(["The fingerprint of this older format does not cover those either."] if found.manifest.format == 1 else []),
        "The other results and computed tables, beyond their hashes.",
    ]
    yield from _listed("Checked", checked)
    yield from _listed("Not checked", unchecked)
