"""Checks a page: against the bundle's copy, against a fresh rendering, or against the results alone."""

import html
import json
import re
from collections.abc import Iterator
from functools import cache
from itertools import zip_longest
from pathlib import Path

from eval_assets import sql
from eval_assets.display.units import MINUS
from eval_assets.engine import Inputs, Need, Run
from eval_assets.errors import InputError
from eval_assets.release.decision import summarize
from eval_assets.report.bundle import RESULTS
from eval_assets.report.document import Document
from eval_assets.report.folder import BUNDLE, PAGE, writable
from eval_assets.report.pages import render
from eval_assets.report.verify.differences import MALFORMED, NAMED_PER_ASSET, brief
from eval_assets.report.verify.other_build import parts
from eval_assets.report.verify.release import Release
from eval_assets.store import Store
from eval_assets.suite import Suite

PAGE_SUFFIXES = (".html", ".htm")
_CONTEXT = 50
# Style, tags, and the blocks that quote outputs and rationales.
_NOT_PROSE = re.compile(r"<(style|pre)\b[^<]*|<[^<>]*>")
_NUMBER = rf"([+{MINUS}]?\d[\d,]{{0,20}}\.\d{{1,12}})%?"
_RANGE = re.compile(rf"(?<![\d.,]){_NUMBER} to {_NUMBER}")
# As in "+40.0 points (+27.1 to +53.2)", or the same without the brackets.
_INTERVAL = re.compile(rf"(?<![\d.,]){_NUMBER}(?: points)? \(?{_RANGE.pattern}\)?")
Numbers = tuple[float, ...]


def is_page(path: Path) -> bool:
    return path.suffix.lower() in PAGE_SUFFIXES and path.is_file()


def bundle_beside(page: Path) -> Path:
    if not (path := page.with_name(BUNDLE)).exists():
        raise InputError(
            f"{page} has no {BUNDLE} beside it. Name the bundle itself. To check a page that is kept elsewhere, give "
            "both: `eval-assets verify BUNDLE --page PAGE`."
        )
    return path


def against_bundle(held: Path, release: Release) -> Iterator[str]:
    """Line endings aside, which version control and mail may change and a browser ignores."""
    page = held.read_bytes().decode(errors="replace")
    has, should = (text.replace("\r\n", "\n") for text in (page, release.page))
    if has != should and release.manifest.made_at not in has:
        yield f"{held} is not this bundle's page. If it is of another release, move it away or give --page."
    elif has != should:
        yield _first_difference(str(held), has, should, "the bundle's page has")


def against_rendering(con: sql.Connection, released: Store, release: Release) -> Iterator[str]:
    about, records = release.manifest, release.records
    suite = Suite(released.project, about.suite, release.config)
    inputs = Inputs(con, released, suite, Run("verify", may_spend=False), [Need(name) for name in records], records)
    try:
        page = writable(
            render(Document(summarize(suite, records), inputs, about.made_at, about.made_by, about.fingerprint))
        )
    except MALFORMED as error:
        yield f"{PAGE} cannot be made from this bundle: {brief(error)}"
        return
    if page != release.page:
        yield _first_difference(PAGE, release.page, page, "the rest of the bundle gives")


def _first_difference(name: str, page: str, expected: str, source: str) -> str:
    lines = enumerate(zip_longest(page.split("\n"), expected.split("\n")), 1)
    number, (has, should) = next((number, pair) for number, pair in lines if pair[0] != pair[1])
    same = next((i for i, pair in enumerate(zip_longest(has or "", should or "")) if pair[0] != pair[1]), 0)
    has, should = ((line or "")[max(same - _CONTEXT, 0) : same + _CONTEXT] for line in (has, should))
    return f"{name}, line {number}, has {has!r}, where {source} {should!r}."


def shown_intervals(release: Release) -> list[re.Match[str]]:
    """Each estimate that the page gives with its bounds, but for ranges in the user's own words, such as a slice's."""
    quoted = json.dumps([release.settings, release.lineage], ensure_ascii=False)
    own_words = set(_RANGE.findall(" ".join(quoted.replace("\\n", " ").split())))
    text = " ".join(html.unescape(_NOT_PROSE.sub(" ", release.page)).split())
    return [found for found in _INTERVAL.finditer(text) if found.groups()[1:] not in own_words]


def against_results(shown: list[re.Match[str]], release: Release) -> Iterator[str]:
    """Another build words its page differently, but every interval on it must be one of its results, rounded."""
    intervals: set[Numbers] = set()
    for place, part in parts(release.results):
        estimate, low, high = (part.get(key) for key in ("estimate", "low", "high"))
        if isinstance(estimate, int | float) and isinstance(low, int | float) and isinstance(high, int | float):
            intervals.add((estimate, low, high))
            # A ladder's step may be shown as a fall.
            if place[:1] == ("ladder",):
                intervals.add((-estimate, -high, -low))

    @cache
    def rounded(digits: int) -> set[Numbers]:
        return {tuple(round(unit * x, digits) for x in numbers) for numbers in intervals for unit in (1, 100)}

    def is_known(found: re.Match[str]) -> bool:
        numbers = tuple(float(text.replace(MINUS, "-").replace(",", "")) for text in found.groups())
        return numbers in rounded(len(found[1].partition(".")[2]))

    for text in list(dict.fromkeys(found[0] for found in shown if not is_known(found)))[:NAMED_PER_ASSET]:
        yield f"{PAGE} shows {text!r}, which is no interval of {RESULTS}."
