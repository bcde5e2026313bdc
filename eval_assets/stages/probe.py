"""The restyling probe: how much more the judge drops than its control, from originals to plainer rewrites."""

from functools import partial

from eval_assets.engine import Inputs, Need, Node, Product, settings
from eval_assets.scoring.design import Design
from eval_assets.scoring.grid import load_grid
from eval_assets.scoring.measure import Finding, Measurer, blocked, is_established, measuring_settings
from eval_assets.stages.design import PROBE_DESIGN
from eval_assets.stages.frozen import FROZEN
from eval_assets.stages.interval import has_interval, interval_check
from eval_assets.stages.items import items_needs
from eval_assets.stages.originals import note_originals, originals_ledger, stale_rewrites
from eval_assets.suite import Probe, Suite

PROBE = "probe"


def probe_node(suite: Suite, probe: Probe) -> Node:
    systems = probe.original, probe.rewrite
    return Node(
        PROBE,
        f"Whether {probe.judge} rewards form: its drop on restyled rewrites, less that of {probe.control}.",
        partial(_compute, suite, probe),
        settings(probe=probe, **measuring_settings(suite.config, [probe.judge, probe.control])),
        [Need(PROBE_DESIGN), Need(FROZEN, systems), *items_needs(suite.config, systems)],
        sources=lambda: [originals_ledger(suite).path],
        checks=[interval_check()],
        prepare=lambda inputs: note_originals(inputs.con, inputs.table("outputs"), suite),
    )


def _compute(suite: Suite, probe: Probe, inputs: Inputs) -> Product:
    config, design = suite.config, Design(**inputs.results[PROBE_DESIGN])
    judges, systems = (probe.judge, probe.control), (probe.original, probe.rewrite)
    parts: dict[str, dict[str, Finding]] = {}
    if stale := stale_rewrites(inputs.con, inputs.table("outputs"), suite, probe):
        finding = blocked(
            f"The originals of {len(stale):,} of the rewrites have changed or gone, first that of item "
            f"{stale[0].item_id!r}. Run `eval-assets rewrite` again, or replace the rewrites that you supplied."
        )
    elif not design.design:
        finding = blocked(design.reason)
    elif not config.share_scale(judges):
        finding = blocked("The two judges are on different scales, so their drops cannot be compared. Put them on one.")
    elif not _match_repeats(probe, design, inputs):
        finding = blocked("Only some repeats of an item were rewritten. Give each rewrite its original's item_id.")
    else:
        cells = [(system, judge) for system in systems for judge in judges]
        only = f"{design.key} IN (SELECT item FROM rewritten WHERE NOT by_id) OR item_id IN (FROM same_ids)"
        grid = load_grid(inputs.con, inputs.table("items"), config, cells, key=design.key, only=only, same_outputs=True)
        measurer = Measurer(config, grid, drop=probe.missing == "drop")

        def measure(*weights: float) -> Finding:
            return measurer.paired(dict(zip(cells, weights, strict=True)))

        finding = measure(1, -1, -1, 1)
        parts = {
            probe.judge: {
                "original": measure(1, 0, 0, 0),
                "rewrite": measure(0, 0, 1, 0),
                "drop": measure(1, 0, -1, 0),
            },
            probe.control: {
                "original": measure(0, 1, 0, 0),
                "rewrite": measure(0, 0, 0, 1),
                "drop": measure(0, 1, 0, -1),
            },
        }
    result = {
        **probe.model_dump(include={"original", "rewrite", "judge", "control"}),
        "design": design.design,
        "basis": design.basis,
        **finding,
        "established": is_established(finding),
        "judges": parts,
    }
    row = {**result, "kind": PROBE, "name": PROBE, "a": probe.original, "b": probe.rewrite, "instrument": probe.judge}
    return Product({"intervals": [row]}, result, [has_interval(finding)], finding["reason"])


def _match_repeats(probe: Probe, design: Design, inputs: Inputs) -> bool:
    """Find which outputs were rewritten: by id within an item, or else all of them. False if that is unknown."""
    originals, rewrites = (
        f"(SELECT DISTINCT {design.key} AS item, item_id FROM {inputs.table('items', f'items/{system}')})"
        for system in (probe.original, probe.rewrite)
    )
    inputs.con.execute(
        f"""CREATE TEMP TABLE same_ids AS SELECT item_id FROM {originals} JOIN {rewrites} USING (item, item_id);
            CREATE TEMP TABLE rewritten AS
            SELECT item, bool_and(item_id IN (FROM same_ids)) AS by_id, count(*) < any_value(repeats) AS partly
            FROM {rewrites} LEFT JOIN (SELECT item, count(*) AS repeats FROM {originals} GROUP BY 1) USING (item)
            GROUP BY item"""
    )
    return not inputs.rows("FROM rewritten WHERE partly AND NOT by_id LIMIT 1")
