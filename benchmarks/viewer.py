"""The viewer in Chromium: beside `inspect view` on the same samples, and at ten times the items.

Usage: viewer.py [peer] [tenfold] [--inspect VENV] [--log FILE]

It needs what `make test-browser` installs. `peer` also needs Inspect AI, as `make test-tools` installs it.
Inspect takes minutes to write its log, so give --log a path to keep it for the next run.
"""

import argparse
import compileall
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import yaml
from playwright.sync_api import Browser, Page, sync_playwright
from processes import command
from synthetic import text

import eval_assets
from eval_assets import sql

SAMPLES, REPEATS = 20_000, 3
OURS = [sys.executable, "-m", "eval_assets", "view"]
PAGES = {
    "suite": "",
    "compare": "compare",
    "compare, page 20": "compare?page=20",
    "compare, by slice": "compare?slice.topic=topic-3",
    "compare, by text": "compare?q=wABC",
    "outputs": "outputs",
    "item": "item?system=new&id=item-7777",
    "judge against people": "list?name=agreement/judge/people",
    "number": "number?name=regression",
}


@contextmanager
def serving(browser: Browser, arguments: list[object], scratch: Path) -> Iterator[tuple[Page, str, float]]:
    """A page with an empty cache, the server's address once it accepts connections, and when it was started."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with browser.new_context() as context:
        page, began = context.new_page(), time.perf_counter()
        page.set_default_timeout(180_000)
        own = os.environ | {"XDG_DATA_HOME": str(scratch)}
        with subprocess.Popen(
            [*map(str, arguments), "--port", str(port)], stdout=subprocess.DEVNULL, env=own
        ) as server:
            try:
                while server.poll() is None:
                    with socket.socket() as client:
                        if not client.connect_ex(("127.0.0.1", port)):
                            break
                    time.sleep(0.01)
                yield page, f"http://127.0.0.1:{port}", began
            finally:
                server.terminate()


def until(page: Page, words: str, since: float) -> float:
    """Playwright's own waiting backs off to half a second, so this looks on every frame."""
    page.wait_for_function("words => document.body?.innerText.includes(words)", arg=words)
    return time.perf_counter() - since


def first_rows_and_item(browser: Browser, arguments: list[object], path: str, link: str, scratch: Path) -> list[float]:
    with serving(browser, arguments, scratch) as (page, url, began):
        page.goto(url + path, wait_until="commit")
        rows = until(page, "QUESTION", began)
        # Neither is timed on an item while it may still be busy with the list.
        page.wait_for_timeout(3000)
        box = page.locator(link).nth(2).bounding_box()
        clicked = time.perf_counter()
        page.mouse.click(box["x"] + 4, box["y"] + 8)
        return [rows, until(page, "ANSWERED", clicked)]


def peer(browser: Browser, scratch: Path, venv: Path, log: Path | None) -> None:
    log = (log or scratch / "logs" / "2026-01-01T00-00-00_invented_a.eval").resolve()
    if not log.exists():
        writer = Path(__file__).with_name("inspect_log.py")
        subprocess.run([venv / "bin" / "python", writer, log, str(SAMPLES)], check=True)
    command("import", "inspect", log, "--suite", "large", "--project", root := scratch / "imported")
    command("run", "--project", root)
    ours = "/suites/large/outputs", ".outputs a"
    viewers = {
        "inspect view": (
            [venv / "bin" / "inspect", "view", "start", "--log-dir", log.parent],
            f"/#/logs/{log.name}",
            "text=QUESTION",
        ),
        "view": ([*OURS, "--project", root], *ours),
        "view BUNDLE": ([*OURS, root / "reports" / "large" / "bundle.zip"], *ours),
    }
    rounds = [
        {name: first_rows_and_item(browser, *how, scratch) for name, how in viewers.items()} for _ in range(REPEATS)
    ]
    for i, what in enumerate(("From the command to the first rows", "Opening one item")):
        theirs, *_ = seconds = [median(found[name][i] for found in rounds) for name in viewers]
        print(
            f"{what}:", "; ".join(f"{n} {s:.2f} s ({theirs / s:.1f}x)" for n, s in zip(viewers, seconds, strict=True))
        )


def write_pair(root: Path, items: int) -> Path:
    """Two systems. A judge gives a reason for every output, and people score them all too."""
    (folder := root / "frozen" / "large").mkdir(parents=True)
    with sql.connect() as con:
        con.execute(
            f"""SET enable_progress_bar = false;
                CREATE VIEW rows AS SELECT item, 'item-' || item AS item_id, system
                    FROM range({items}) i(item), unnest(['new', 'old']) s(system);
                COPY (SELECT item_id, system, 'topic-' || item % 8 AS topic, item || {text("item", 30)} AS input,
                             {text("item, system", 80)} AS output FROM rows)
                TO {sql.literal(str(folder / "outputs.jsonl"))};
                COPY (SELECT item_id, system, rater, 'good' AS criterion,
                             (hash(item, system, rater) % 4 > 0)::INT AS score,
                             CASE WHEN rater = 'judge' THEN {text("system, item", 20)} END AS rationale
                      FROM rows, unnest(['judge', 'people']) r(rater)) TO {sql.literal(str(folder / "ratings.csv"))}"""
        )
    kinds = {"judge": "model", "people": "human"}
    config = {
        "outputs": "outputs.jsonl",
        "rubric": {"scale": "pass_fail", "criteria": ["good"]},
        "instruments": {
            n: {"kind": kind, "ratings": "ratings.csv", "where": {"rater": n}} for n, kind in kinds.items()
        },
        "comparisons": {"regression": {"a": "new", "b": "old", "instrument": "judge"}},
        "slices": ["topic"],
    }
    (folder / "suite.yaml").write_text(yaml.safe_dump(config))
    return root


def page_times(browser: Browser, root: Path, scratch: Path) -> dict[str, list[float]]:
    """Each page's first load in a new viewer, and then its second."""
    with serving(browser, [*OURS, "--project", root], scratch) as (page, url, _):

        def load(path: str) -> float:
            began = time.perf_counter()
            assert page.goto(f"{url}/suites/large/{path}").ok
            return time.perf_counter() - began

        # The first request also waits for the command to start, which `peer` times.
        page.goto(f"{url}/nowhere")
        return {name: [load(path), load(path)] for name, path in PAGES.items()}


def tenfold(browser: Browser, scratch: Path) -> None:
    roots = [write_pair(scratch / str(items), items) for items in (SAMPLES // 2, 10 * SAMPLES // 2)]
    for root in roots:
        command("run", "--project", root)
    rounds = [[page_times(browser, root, scratch) for root in roots] for _ in range(REPEATS)]
    for name in PAGES:
        said = []
        for i, load in enumerate(("first load", "again")):
            small, large = (median(found[size][name][i] for found in rounds) for size in (0, 1))
            said.append(f"{load} {small:.2f} s and {large:.2f} s ({large / small:.1f}x)")
        print(f"{name}: {'; '.join(said)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["peer", "tenfold"])
    parser.add_argument("--inspect", type=Path, default=Path(__file__).parents[1] / ".tools" / "inspect")
    parser.add_argument("--log", type=Path)
    asked = parser.parse_args()
    compileall.compile_dir(Path(eval_assets.__file__).parent, quiet=2)
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=chromium, args=[offline])
        if "peer" in asked.cases:
            peer(browser, Path(scratch), asked.inspect, asked.log)
        if "tenfold" in asked.cases:
            tenfold(browser, Path(scratch))


if __name__ == "__main__":
    main()
