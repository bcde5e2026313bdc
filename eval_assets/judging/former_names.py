"""Finding a judge's files after it, or its suite's folder, was renamed.

A call's key does not depend on either name. So a judge that has no files of its own takes over those that answer its
calls, provided that no other judge has a use for them.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from eval_assets.errors import InputError
from eval_assets.judging.journal import read_journal
from eval_assets.judging.judge import Judge
from eval_assets.judging.older_rounds import ways
from eval_assets.judging.pinned import Pin, PinLock
from eval_assets.judging.rounds import Rounds, journal_dir, live_judges, read_state
from eval_assets.judging.spending_progress import Say
from eval_assets.suite import Recorded, Suite, slug


def locate(judges: Sequence[Judge]) -> list[Rounds]:
    """Each judge's rounds, under the name and in the folder that they have now."""
    former = _former_names(judges)
    found = {judge.name: Rounds(judge.suite, former.get(judge.name, judge.name)) for judge in judges}
    # A judge with a pinned file can prove which journal is its own, so it chooses first.
    for judge in sorted(judges, key=lambda judge: not found[judge.name].pinned_file.exists()):
        rounds, own = found[judge.name], Rounds(judge.suite, judge.name).dir
        if own.exists() and judge.name not in former.values():
            found[judge.name] = replace(rounds, kept_in=own)
        elif not rounds.dir.exists():
            taken = {other.dir for other in found.values()}
            free = (replace(rounds, kept_in=folder) for folder in _unowned_journals(judge.suite) if folder not in taken)
            found[judge.name] = next((other for other in free if _is_journal_of(judge, other)), rounds)
    return list(found.values())


def follow_renames(judges: Sequence[Judge], say: Say) -> None:
    """Move each judge's files to its present name. If this is cut short, what is left is found again."""
    suite, found = judges[0].suite, dict(zip((judge.name for judge in judges), locate(judges), strict=True))
    former = {name: old.instrument for name, old in found.items() if old.instrument != name}
    # Where names were exchanged, all the files step aside first, so that each name is free when its turn comes.
    for name in former if former.keys() & former.values() else ():
        found[name] = _move_rounds(found[name], Rounds(suite, f"{name}-moving"))
    for name, old in found.items():
        new = _move_rounds(old, Rounds(suite, name))
        if name in former:
            say(
                f"{suite.name}: judge {name} asks what {former[name]} did, and takes over its verdicts. "
                f"They are now in {suite.project.show(new.pinned_file)}."
            )


def _move_rounds(old: Rounds, new: Rounds) -> Rounds:
    if old.dir != new.dir and old.dir.exists():
        _move(old.dir, new.dir)
        # The store would otherwise miss a lock that was renamed elsewhere and pulled.
        if not (ledger := Pin(new.suite, old.dir.name).ledger).path.exists() and old.dir.name != new.dir.name:
            ledger.forget()
    if old.instrument != new.instrument:
        _move(old.pin.earlier_file, new.pin.earlier_file)
        _move(old.pin.file, new.pin.file)
        _move(old.pin.ledger.path, new.pin.ledger.path)
        old.pin.ledger.forget()
    return new


def _move(old: Path, new: Path) -> None:
    if old.exists() and not new.exists():
        new.parent.mkdir(parents=True, exist_ok=True)
        old.rename(new)


def _shared_calls(judge: Judge, pin: Pin, keys: set[str]) -> int:
    """How many of the judge's calls would be among `keys` if it had this pin."""
    texts = pin.texts() if pin.ledger.path.exists() else ()
    return sum(call.slot.key in keys for way in ways(judge, texts) for call in way.calls()) if keys else 0


def _former_names(judges: Sequence[Judge]) -> dict[str, str]:
    if not (newcomers := [judge for judge in judges if not _has_own_lock(judge)]):
        return {}
    suite = judges[0].suite
    locked = {judge.name for judge in newcomers if Pin(suite, judge.name).ledger.path.exists()}
    unowned = {pin.instrument: _keys(pin) for pin in _pins(suite) if not _is_in_use(pin, newcomers[0])}
    shares = {
        (judge.name, name): count
        for judge in newcomers
        for name, keys in unowned.items()
        if _may_take(judge, name) and (count := _shared_calls(judge, Pin(judge.suite, name), keys))
    }
    former: dict[str, str] = {}
    while shares:
        most = max(shares.values())
        best = [pair for pair, count in shares.items() if count == most]
        judge, name = best[0]
        choices, takers = [n for j, n in best if j == judge], [j for j, n in best if n == name]
        if len(choices) > len(takers) and judge not in locked:
            raise _ambiguous(suite, judge, choices)
        former[judge] = name
        shares = {(j, n): count for (j, n), count in shares.items() if j != judge and n != name}
    # A judge with a lock gives up its files only to another judge, so that none are overwritten.
    if kept := (locked & former.keys()) - set(former.values()):
        return _former_names([judge for judge in judges if judge.name not in kept])
    return former


def _has_own_lock(judge: Judge) -> bool:
    """Whether the lock under its name has any of its calls."""
    pin = Pin(judge.suite, judge.name)
    if not (pin.ledger.path.exists() and (lock := pin.ledger.read())):
        return False
    return any(call.slot.key in lock.verdicts for way in ways(judge, lock.texts) for call in way.calls())


def _may_take(judge: Judge, name: str) -> bool:
    """A judge whose pinned file was moved for it by hand takes only the lock that was left behind."""
    own, other = Pin(judge.suite, judge.name), Pin(judge.suite, name)
    if own.ledger.path.exists() or not own.file.exists():
        return name != judge.name
    return not other.file.exists() and other.round() == own.round()


def _ambiguous(suite: Suite, judge: str, names: Sequence[str]) -> InputError:
    files = " and ".join(suite.project.show(suite.verdicts_file(name)) for name in names)
    return InputError(
        f"Judge {judge!r} has no verdicts yet, and those in {files} would each answer its calls. Nothing was spent. "
        f"Rename the file that is its own to {suite.verdicts_file(judge).name}."
    )


def _pins(suite: Suite) -> Iterable[Pin]:
    """All that have a pinned file or a lock in the suite's folder."""
    files, locks = sorted(suite.dir.glob("verdicts/*.jsonl")), sorted(suite.locks_dir.glob("verdicts.*.json"))
    names = [path.stem.removeprefix("verdicts.") for path in [*files, *locks]]
    # A long name is shortened in a file's name. The lock has it in full, and so has a verdict unless it was renamed.
    names += [str(first.get("instrument")) for path in files if (first := next(read_journal(path), None))]
    for path in locks:
        with suppress(ValueError):
            names.append(PinLock.model_validate_json(path.read_bytes()).judge)
    pins = {slug(name): Pin(suite, name) for name in [*names, *suite.config.instruments]}
    return [pin for pin in pins.values() if pin.file.exists() or pin.ledger.path.exists()]


def _is_in_use(pin: Pin, asker: Judge) -> bool:
    """Whether an instrument reads the file as recorded ratings, or its own judge still asks any of its calls."""
    suite = pin.suite
    if any(
        pin.file.match(pattern) for other in suite.config.of_kind(Recorded).values() for pattern in other.ratings or ()
    ):
        return True
    if pin.instrument not in live_judges(suite):
        return False
    return bool(_shared_calls(Judge.of(suite, pin.instrument, asker.outputs, pairs=asker.pairs), pin, _keys(pin)))


def _keys(pin: Pin) -> set[str]:
    keys = {verdict["key"] for path in (pin.file, pin.earlier_file) for verdict in read_journal(path)}
    lock = pin.ledger.read() if pin.ledger.path.exists() else None
    return keys.union(lock.verdicts if lock else ())


def _unowned_journals(suite: Suite) -> Iterator[Path]:
    """Those of judges that this suite no longer has, and of suites that the project no longer has."""
    own = journal_dir(suite)
    owned = {own.parent / slug(name) for name in suite.project.suite_names() if name != suite.name}
    owned |= {Rounds(suite, name).dir for name in live_judges(suite)}
    folders = (path.parent for path in sorted(own.parent.glob("*/*/pinned.json")))
    return (folder for folder in folders if not {folder, folder.parent} & owned)


def _is_journal_of(judge: Judge, rounds: Rounds) -> bool:
    if first := next(rounds.pinned_verdicts(), None):
        return first in read_journal(rounds.file(first["round"]))
    if not (name := rounds.pinned()):
        return False
    keys = {verdict["key"] for verdict in read_journal(rounds.file(name))}
    for path in rounds.batch_files(name):
        keys.update(read_state(path)["slots"])
    return bool(_shared_calls(judge, rounds.pin, keys))
