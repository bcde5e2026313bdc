import json
import re

from starlette.testclient import TestClient
from support.projects import outputs, ratings

from eval_assets.viewer.serving import viewer

ITEMS = set(range(80))


def write(project, share=0.5, columns=lambda system: {}, systems="ab", **settings):
    """People pass what the judge fails, and the reverse, so every open item is listed."""
    further = {"doc": lambda i: i // 4, "reference": lambda i: f"Answer {i}"}
    texts = [
        row | {k: f(i) for k, f in columns(s).items()}
        for s in systems
        for i, row in enumerate(outputs(s, range(80), **further))
    ]
    rows = [
        row | {"rationale": f"{rater} on {row['item_id']}."}
        for s in systems
        for rater, score in (("judge", s == "b"), ("people", s != "b"))
        for row in ratings(s, [int(score)] * 80, rater=rater)
    ]
    kinds = {"judge": "model", "people": "human"}
    instruments = {name: {"kind": k, "ratings": "ratings.csv", "where": {"rater": name}} for name, k in kinds.items()}
    audit = {"people": "people", "holdout": share}
    return project.suite(texts, rows, instruments=instruments, audit=audit, **settings)


def split(project):
    """The items that are listed, and how many the figures rest on."""
    counted = project.evaluate()["audit"]["items"]
    return {int(item[1:]) for (item,) in project.query("SELECT item_id FROM disagreements")}, counted


def retrieved(system):
    return {"context": lambda i: f"What {system} found for {i}"}


def test_a_question_is_one_unit_whatever_each_system_retrieved(project):
    listed, counted = split(write(project, columns=retrieved))
    assert 25 <= counted == len(ITEMS - listed) <= 55
    assert split(write(project, columns=retrieved, systems="abc")) == (listed, counted)


def test_an_instruction_that_all_items_share_does_not_make_them_one(project):
    listed, counted = split(write(project, columns=lambda _: {"input": lambda i: "Summarise.", "context": str}))
    assert 25 <= counted == len(ITEMS - listed) <= 55


def test_an_item_that_was_open_never_counts_as_held_out(project):
    first = split(write(project))
    assert split(write(project, 0.8, identity=["input", "reference"], cluster="doc")) == first
    listed, counted = split(write(project, 0.25))
    assert first[0] < listed and 0 < counted == len(ITEMS - listed)
    assert split(write(project)) == (listed, counted)
    assert split(write(project, None)) == (ITEMS, 80)
    assert split(write(project)) == (ITEMS, 0)


def test_peoples_labels_of_held_out_items_are_shown_nowhere_but_a_judges_regressions_are(project):
    compared = {"judge": {"a": "a", "b": "b"}, "people": {"a": "b", "b": "a"}}
    listed, _ = split(write(project, comparisons={n: pair | {"instrument": n} for n, pair in compared.items()}))

    def explained(rater, text):
        return set(map(int, re.findall(rf"{rater} on i(\d+)\.", text)))

    assert explained("judge", project.cli("diff", "demo", "judge", "--all").stdout) == ITEMS
    printed = project.cli("diff", "demo", "people", "--all").stdout
    assert explained("people", printed) == listed and "more, which" not in printed
    document = json.loads(project.cli("diff", "demo", "people", "--json").stdout)
    assert (document["worse"], len(document["items"]), document["held_out"]) == (80, len(listed), 80 - len(listed))
    in_view = dict(project.query("SELECT comparison, list(a_item_id[2:]::INT) FROM changes GROUP BY 1"))
    assert (set(in_view["judge"]), set(in_view["people"])) == (ITEMS, listed)
    for name in ("report.html", "summary.md"):
        assert set() < explained("people", (project.reports / name).read_text(encoding="utf-8")) <= listed
    with viewer(project.root, None) as server, TestClient(server.config.app, "http://localhost") as browser:

        def page(address):
            return browser.get(f"/suites/demo/{address}").text

        for address in ("compare?instrument=people", "outputs?instrument=people"):
            assert set() < set(map(int, re.findall(r"Question (\d+)\?", page(address)))) <= listed
        for item, is_open in ((min(listed), True), (min(ITEMS - listed), False)):
            shown = page(f"item?system=a&id=i{item}")
            assert (explained("judge", shown), "<h4>people" in shown, bool(explained("people", shown))) == (
                {item},
                is_open,
                is_open,
            )
        write(project, 0.6)
        assert not explained("people", page(f"item?system=a&id=i{min(ITEMS - listed)}"))


def test_dagster_previews_no_rows_that_have_peoples_labels_under_a_holdout(project):
    result = write(project).materialize("frozen", "judge/judge", "labels/people", "other_systems")
    made = [event.materialization for event in result.get_asset_materialization_events()]
    assert len(made) == 4 and {m.asset_key.path[-1] for m in made if "preview" in m.metadata} == {"frozen", "judge"}
